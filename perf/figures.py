"""What a measurement gives, and the table that shows it."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from multiprocessing import get_context
from typing import TypeVar

from rich.table import Table
from rich.text import Text

T = TypeVar("T")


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


def least_cpu(*jobs: Callable[[], object], rounds: int) -> list[float]:
    """Each job's least CPU seconds. They take turns, so that a busy spell falls on all alike."""
    seconds: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds):
        for job, taken in zip(jobs, seconds, strict=True):
            started = time.process_time()
            job()
            taken.append(time.process_time() - started)
    return [min(taken) for taken in seconds]


def in_own_process(job: Callable[..., T], *arguments: object) -> T:
    """So that no import, cache, garbage or peak of memory carries over from other work."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(job, *arguments).result()


def take(measurement: str, quick: bool) -> list[Figure]:
    return import_module(f"perf.{measurement}").measure(quick)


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
