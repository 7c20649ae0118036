"""The coordinator's outline of a trip: one leg for each day."""

import datetime as dt
from collections.abc import Sequence
from typing import Literal

from tourbench.shapes import Frozen

Kind = Literal["departure", "stay", "transfer", "return"]
Mode = Literal["flight", "taxi", "self-driving"]


class Leg(Frozen):
    """One day as the coordinator hands it to an executor."""

    number: int
    """From 1."""
    kind: Kind
    date: dt.date
    origin: str
    """Where the day begins."""
    city: str
    """Where it ends."""
    hint: float | None = None
    """The day's share of the budget. It is advice: a monitor holds only the total."""
    transport: Mode | None = None
    """Also advice."""
    cuisines: tuple[str, ...] = ()

    @property
    def travels(self) -> bool:
        return self.kind != "stay"

    @property
    def sleeps(self) -> bool:
        return self.kind != "return"

    @property
    def scene(self) -> str:
        """Where the day's meals and sights are, unless the executor looks elsewhere."""
        return self.city if self.sleeps else self.origin

    @property
    def route(self) -> tuple[dt.date, Kind, str, str]:
        """What must be unchanged for a day's bookings to be kept."""
        return self.date, self.kind, self.origin, self.city


Outline = tuple[Leg, ...]


def kind_of(number: int, days: int, origin: str, city: str) -> Kind:
    if number == 1:
        return "departure"
    if number == days:
        return "return"
    return "stay" if origin == city else "transfer"


def stay_of(leg: Leg, outline: Sequence[Leg]) -> list[Leg]:
    """The unbroken run of nights in one city that this day's night belongs to."""
    if not leg.sleeps:
        return []
    first = last = leg.number - 1
    while not outline[first].travels:
        first -= 1
    while not outline[last + 1].travels:
        last += 1
    return list(outline[first : last + 1])
