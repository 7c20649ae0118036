"""What a measurement gives, and the table that shows it."""

from collections.abc import Iterable
from dataclasses import dataclass

from rich.table import Table
from rich.text import Text


@dataclass(frozen=True)
class Figure:
    """A ratio from one run. With neither bound it has no target, and is only shown."""

    name: str
    ratio: float
    detail: str = ""
    """The two amounts that the ratio came from, with their units."""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def target(self) -> str:
        if self.at_most is not None:
            return f"≤ {self.at_most:g}×"
        return "" if self.at_least is None else f"≥ {self.at_least:g}×"

    @property
    def missed(self) -> bool:
        too_high = self.at_most is not None and not self.ratio <= self.at_most
        return too_high or (self.at_least is not None and not self.ratio >= self.at_least)


def table_of(figures: Iterable[Figure]) -> Table:
    table = Table("Measure", "Ratio", "Target", "", "From", box=None, pad_edge=False)
    for figure in figures:
        verdict = Text("missed", "red") if figure.missed else Text("met", "green")
        table.add_row(
            Text(figure.name),
            f"{figure.ratio:.2f}×",
            figure.target,
            verdict if figure.target else "",
            Text(figure.detail),
        )
    return table
