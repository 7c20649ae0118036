"""Every set of stops that some order makes a valid day, listed once for a catalogue.

The search is dynamic programming over (set of stops, last stop). A label is one way to reach such
a state, with its end time and its cost. Fares make order matter, so every label is kept that no
other beats on both.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tourbench.catalogue import Catalogue
from tourbench.errors import InputError
from tourbench.itinerary import MIN_STOPS
from tourbench.money import to_mills

MAX_LABELS = 4_000_000

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Plans:
    """The valid sets, a row each, from the fewest stops to the most."""

    catalogue: Catalogue
    masks: Integers
    """Bit `i` is set if the row visits place `i`."""
    orders: NDArray[np.int8]
    """For each row, the valid order that ends earliest, padded with -1."""

    def __len__(self) -> int:
        return len(self.masks)

    @cached_property
    def visits(self) -> Floats:
        """Rows by places: 1 where the row visits the place."""
        return ((self.masks[:, None] >> np.arange(len(self.catalogue.places))) & 1).astype(float)

    @cached_property
    def sizes(self) -> Floats:
        return np.bitwise_count(self.masks).astype(float)

    @cached_property
    def admissions(self) -> Floats:
        costs: Floats = np.array([place.cost for place in self.catalogue.places])
        return self.visits @ costs

    def stops(self, row: int) -> tuple[str, ...]:
        return tuple(self.catalogue.places[at].id for at in self.orders[row] if at >= 0)

    def row(self, stops: Iterable[str]) -> int | None:
        """The row with just these place ids, or None if no order of them is valid."""
        mask = sum(1 << self.catalogue.index[stop] for stop in set(stops))
        rows = np.flatnonzero(self.masks == mask)
        return int(rows[0]) if len(rows) else None


class _Labels(NamedTuple):
    mask: Integers
    last: Integers
    time: Integers
    cost: Integers
    parent: Integers

    def take(self, rows: Integers) -> "_Labels":
        return _Labels(*(column[rows] for column in self))


@lru_cache(maxsize=32)
def valid_plans(catalogue: Catalogue) -> Plans:
    layers = _search(catalogue)
    masks = [np.empty(0, np.int64)]
    orders = [np.empty((0, len(layers)), np.int8)]
    for size in range(MIN_STOPS, len(layers) + 1):
        labels = layers[size - 1]
        by_set = np.lexsort((labels.cost, labels.time, labels.mask))
        rows = by_set[_starts(labels.mask[by_set])]
        masks.append(labels.mask[rows])
        orders.append(np.full((len(rows), len(layers)), -1, np.int8))
        for position in reversed(range(size)):
            orders[-1][:, position] = layers[position].last[rows]
            rows = layers[position].parent[rows]
    return Plans(catalogue, np.concatenate(masks), np.concatenate(orders))


def _search(catalogue: Catalogue) -> list[_Labels]:
    """The unbeaten labels with one stop, with two, and so on."""
    count = len(catalogue.places)
    start, end = catalogue.window
    budget = catalogue.constraints.budget
    limit = np.iinfo(np.int64).max if budget is None else to_mills(budget)
    # An extra origin, from which every place is reached at once and for nothing, starts the day.
    minutes = np.array([[leg.minutes for leg in row] for row in catalogue.legs] + [[0] * count])
    prices = np.array(
        [[to_mills(leg.fare) for leg in row] for row in catalogue.legs] + [[0] * count]
    )
    prices += [to_mills(place.cost) for place in catalogue.places]
    if budget is None:
        prices[:] = (
            0  # cost decides nothing, so only the earliest label of a state is worth keeping
        )
    leaves = _leaving_times(catalogue)

    layers: list[_Labels] = []
    labels = _Labels(*np.array([[0], [count], [start], [0], [0]]))
    while True:
        grown = []
        for place in range(count):
            time = leaves[place][np.minimum(labels.time + minutes[labels.last, place], end)]
            cost = labels.cost + prices[labels.last, place]
            rows = np.flatnonzero((time <= end) & (cost <= limit) & (labels.mask >> place & 1 == 0))
            mask, last = labels.mask[rows] | 1 << place, np.full(len(rows), place)
            grown.append(_unbeaten(_Labels(mask, last, time[rows], cost[rows], rows)))
            if sum(len(part.mask) for part in (*layers, *grown)) > MAX_LABELS:
                raise InputError(
                    f"places: the day can be arranged in too many ways to score exactly (over "
                    f"{MAX_LABELS:,} partial plans); use fewer places or longer visits"
                )
        labels = _Labels(*map(np.concatenate, zip(*grown, strict=True)))
        if not len(labels.mask):
            return layers
        layers.append(labels)


def _leaving_times(catalogue: Catalogue) -> Integers:
    """When a visit ends, by place and minute of arrival. Past the window if it does not fit."""
    end = catalogue.window[1]
    arrivals = np.arange(end + 1)
    leaves = np.full((len(catalogue.places), end + 1), end + 1)
    for at, place in enumerate(catalogue.places):
        for opens, closes in reversed(catalogue.spells[at]):
            done = np.maximum(arrivals, opens) + place.stay_minutes
            leaves[at] = np.where(done <= closes, done, leaves[at])
    return leaves


def _unbeaten(labels: _Labels) -> _Labels:
    """Of labels with the same last stop, those that none of their set beats on time and cost."""
    if not len(labels.mask):
        return labels
    # Ranks, unlike amounts, are small enough to share one sort key with the set and the time.
    costs, rank = np.unique(labels.cost, return_inverse=True)
    order = np.argsort((labels.mask << 11 | labels.time) * len(costs) + rank, kind="stable")
    # Each set is shifted below the one before, so one running minimum serves them all.
    shifted = rank[order] - labels.mask[order] * len(costs)
    return labels.take(order[_starts(np.minimum.accumulate(shifted))])


def _starts(values: Integers) -> NDArray[np.bool_]:
    """True wherever a value differs from the one before it."""
    return np.concatenate(([True], values[1:] != values[:-1]))
