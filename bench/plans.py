"""Every set of stops that some order makes a valid day, listed once for a catalogue.

The search is dynamic programming over (set of stops, last stop). A label is one way to reach such
a state, with its end time and its cost. Fares make order matter, so every label is kept that no
other beats on both.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tourbench.catalogue import Catalogue
from tourbench.errors import InputError
from tourbench.itinerary import MIN_STOPS
from tourbench.money import to_mills
from tourbench.scenario import MAX_PLACES

MAX_LABELS = 4_000_000

_HALF = MAX_PLACES // 2
# A label's set, time and cost share one sort key of 63 bits.
_TIME_BITS = 11
_COST_BITS = 63 - MAX_PLACES - _TIME_BITS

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
    def sizes(self) -> Floats:
        return np.bitwise_count(self.masks).astype(float)

    @cached_property
    def admissions(self) -> Floats:
        return self.totals([place.cost for place in self.catalogue.places])

    def totals(self, values: Sequence[float]) -> Floats:
        """For each row, the sum of `values` over its places."""
        # A table for each half of the mask, of every subset's sum, leaves two look-ups a row.
        low, high = _subset_sums(values[:_HALF]), _subset_sums(values[_HALF:])
        totals: Floats = low[self.masks & (1 << _HALF) - 1] + high[self.masks >> _HALF]
        return totals

    def stops(self, row: int) -> tuple[str, ...]:
        return tuple(self.catalogue.places[at].id for at in self.orders[row] if at >= 0)

    def row(self, stops: Iterable[str]) -> int | None:
        """The row with just these place ids, or None if no order of them is valid."""
        mask = sum(1 << self.catalogue.index[stop] for stop in set(stops))
        rows = np.flatnonzero(self.masks == mask)
        return int(rows[0]) if len(rows) else None


def _subset_sums(values: Sequence[float]) -> Floats:
    sums = np.zeros(1)
    for value in values:
        sums = np.concatenate((sums, sums + value))
    return sums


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
        by_set = np.argsort(_sort_keys(labels), kind="stable")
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
        prices[:] = 0  # cost decides nothing, so only a state's earliest label is worth keeping
    leaves = _leaving_times(catalogue)
    # The last minute at which one may set out from a stop, and still fit in a visit to another.
    last_call = (leaves <= end).sum(axis=1) - 1 - minutes

    layers: list[_Labels] = []
    labels = _Labels(*np.array([[0], [count], [start], [0], [0]]))
    while True:
        going_on = np.flatnonzero(labels.time <= last_call.max(axis=1)[labels.last])
        early = labels.take(going_on)
        grown = []
        for place in range(count):
            in_time = early.time <= last_call[:, place][early.last]
            cost = early.cost + prices[:, place][early.last]
            rows = np.flatnonzero(in_time & (cost <= limit) & (early.mask & 1 << place == 0))
            time = leaves[place][early.time[rows] + minutes[:, place][early.last[rows]]]
            mask, last = early.mask[rows] | 1 << place, np.full(len(rows), place)
            grown.append(_unbeaten(_Labels(mask, last, time, cost[rows], going_on[rows])))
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
    keys = _sort_keys(labels)
    order = np.argsort(keys, kind="stable")
    # Each set is shifted below the one before, so one running minimum serves them all.
    shifted = ((keys & (1 << _COST_BITS) - 1) - (labels.mask << _COST_BITS))[order]
    return labels.take(order[_starts(np.minimum.accumulate(shifted))])


def _sort_keys(labels: _Labels) -> Integers:
    """They order labels by set, then time, then cost."""
    cost = labels.cost
    if cost.max() >> _COST_BITS:  # ranks always fit, but take a sort of their own
        cost = np.unique(cost, return_inverse=True)[1]
    keys: Integers = (labels.mask << _TIME_BITS | labels.time) << _COST_BITS | cost
    return keys


def _starts(values: Integers) -> NDArray[np.bool_]:
    """True wherever a value differs from the one before it."""
    return np.concatenate(([True], values[1:] != values[:-1]))
