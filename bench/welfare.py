"""What a plan is worth to each seat, and how near it comes to the best compromise.

points  = the card's values for the stops, less the penalties for pace and spending
share   = max(0, points) / the most points that any valid plan gives that seat
welfare = geometric mean over seats of max(share, 0.05)
score   = 100 * welfare / the highest welfare of any valid plan
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from tourbench.catalogue import Catalogue
from tourbench.errors import InputError
from tourbench.itinerary import Itinerary, timetable
from tourbench.plans import Floats, Plans, valid_plans
from tourbench.scenario import Card, Scenario
from tourbench.shapes import Frozen

SHARE_FLOOR = 0.05
LEFT_OUT_BELOW = 0.25
_DECIMALS = 9  # sums that differ only by rounding must tie, on every machine


class Assessment(Frozen):
    """One plan, scored. With no plan, or an invalid one, everything is 0."""

    points: dict[str, float]
    shares: dict[str, float]
    score: float

    @property
    def left_out(self) -> tuple[str, ...]:
        return tuple(name for name, share in self.shares.items() if share < LEFT_OUT_BELOW)


@lru_cache(maxsize=128)
def card_points(card: Card, plans: Plans) -> Floats:
    """The points that a card gives each valid plan."""
    points: Floats = (
        plans.totals([card.places.get(place.id, 0.0) for place in plans.catalogue.places])
        - card.stop_penalty * np.maximum(0, plans.sizes - card.max_stops)
        - card.spend_penalty * np.maximum(0, plans.admissions - card.comfort_spend)
    )
    points = points.round(_DECIMALS)
    points.flags.writeable = False  # every caller shares it
    return points


def to_shares(points: Floats) -> Floats:
    """Points for each plan (the last axis), as shares of the most that any plan gives."""
    best = np.maximum(points.max(axis=-1, keepdims=True), 10.0**-_DECIMALS)
    shares: Floats = np.maximum(points, 0) / best
    return shares


def nash_welfare(shares: Floats) -> Floats:
    """The welfare of each plan, from shares by seat and plan."""
    welfare: Floats = np.exp(np.log(np.maximum(shares, SHARE_FLOOR)).mean(axis=0))
    return welfare.round(_DECIMALS)


@lru_cache(maxsize=32)
def _scores(cards: tuple[Card, ...], plans: Plans) -> Floats:
    """Kept, because a meeting's score, row and report each ask."""
    welfare = nash_welfare(to_shares(np.stack([card_points(card, plans) for card in cards])))
    scores: Floats = 100 * (welfare / welfare.max())
    scores.flags.writeable = False
    return scores


class Welfare:
    """Points, shares and scores of every valid plan of a grounded scenario.

    `points` and `shares` are seats by plans, and the columns are the rows of `plans`.
    """

    def __init__(self, scenario: Scenario) -> None:
        try:
            if not scenario.places:
                raise InputError("places: an exact score needs a catalogue of places")
            self.plans = valid_plans(Catalogue.of(scenario))
            if not len(self.plans):
                raise InputError("constraints: no two places fit the hours, window and budget")
        except InputError as error:
            raise InputError(f"scenario {scenario.id!r}: {error}") from None
        self.names = scenario.names
        self._cards = tuple(p.utility for p in scenario.participants if p.utility)
        self.points = np.stack([card_points(card, self.plans) for card in self._cards])
        for at in np.flatnonzero(self.points.max(axis=1) <= 0):
            raise InputError(
                f"scenario {scenario.id!r}: participants[{at}].utility: "
                f"no valid plan gives {self.names[at]} more than 0 points"
            )

    @cached_property
    def shares(self) -> Floats:
        return to_shares(self.points)

    @cached_property
    def scores(self) -> Floats:
        return _scores(self._cards, self.plans)

    @cached_property
    def optimum(self) -> Itinerary:
        """The best plan. Of equals, the one with the fewest stops."""
        return self.itinerary(self.plans.stops(int(self.scores.argmax())))

    def itinerary(self, stops: Sequence[str]) -> Itinerary:
        return timetable(self.plans.catalogue, stops)

    def assess(self, plan: Itinerary | None) -> Assessment:
        row = self.plans.row(plan.labels) if plan and plan.valid else None
        if row is None:
            nothing = dict.fromkeys(self.names, 0.0)
            return Assessment(points=nothing, shares=nothing, score=0)
        return Assessment(
            points=dict(zip(self.names, self.points[:, row].tolist(), strict=True)),
            shares=dict(zip(self.names, self.shares[:, row].tolist(), strict=True)),
            score=float(self.scores[row]),
        )
