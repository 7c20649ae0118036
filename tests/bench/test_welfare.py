import itertools
import json
import math

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tourbench import InputError, Scenario, Welfare, plans
from tourbench.catalogue import Catalogue
from tourbench.itinerary import timetable
from tourbench.scenario import MAX_PLACES
from tourbench.welfare import card_points

from support import HARBOUR, ROOT, harbour_data, random_scenario

ROWS = (ROOT / "examples" / "harbour_town_scores.jsonl").read_text().splitlines()


@pytest.mark.parametrize("row", list(map(json.loads, ROWS)), ids=lambda row: "-".join(row["stops"]))
def test_the_worked_example_is_reproduced(row):
    welfare = Welfare(HARBOUR)
    plan = welfare.itinerary(row["stops"])
    assessment = welfare.assess(plan)
    assert plan.valid == row["valid"]
    assert assessment.score == pytest.approx(row["score"], abs=0.005)
    if plan.valid:
        assert plan.cost == row["cost"]
        assert assessment.points == pytest.approx(row["points"])
        assert assessment.shares == pytest.approx(row["shares"], abs=5e-5)
    else:
        assert [violation.kind for violation in plan.violations] == [row["violation"]]


def every_valid_set(scenario):
    catalogue = Catalogue.of(scenario)
    ids = list(catalogue.index)
    orders = (o for size in range(2, len(ids) + 1) for o in itertools.permutations(ids, size))
    return {frozenset(order) for order in orders if timetable(catalogue, order).valid}


def points_by_hand(card, stops, scenario):
    admissions = sum(place.cost for place in scenario.places if place.id in stops)
    return (
        sum(card.places.get(stop, 0) for stop in stops)
        - card.stop_penalty * max(0, len(stops) - card.max_stops)
        - card.spend_penalty * max(0, admissions - card.comfort_spend)
    )


@settings(max_examples=40)
@given(st.integers(0, 10**6))
def test_the_optimum_equals_a_brute_force_over_all_orders(seed):
    scenario = random_scenario(seed)
    sets = list(every_valid_set(scenario))
    listed = plans.valid_plans(Catalogue.of(scenario))
    orders = [listed.stops(row) for row in range(len(listed))]
    assert sorted(map(sorted, orders)) == sorted(map(sorted, sets))
    assert all(timetable(listed.catalogue, order).valid for order in orders)

    points = [[points_by_hand(p.utility, s, scenario) for s in sets] for p in scenario.participants]
    assume(sets and all(max(row) > 1e-6 for row in points))
    welfares = {
        stops: math.prod(max(row[at] / max(row), 0.05) for row in points) ** (1 / len(points))
        for at, stops in enumerate(sets)
    }
    welfare, best = Welfare(scenario), max(welfares.values())
    assert welfares[frozenset(welfare.optimum.labels)] == pytest.approx(best)
    for order in orders:
        score = welfare.assess(welfare.itinerary(order)).score
        assert score == pytest.approx(100 * welfares[frozenset(order)] / best)


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_the_valid_plans_are_the_same_in_a_currency_of_vast_amounts(seed):
    scenario = random_scenario(seed, places=8)
    data = scenario.model_dump()
    data["constraints"]["budget"] *= 10**7
    data["travel"]["cost"] = [[fare * 10**7 for fare in row] for row in data["travel"]["cost"]]
    data["places"] = [place | {"cost": place["cost"] * 10**7} for place in data["places"]]
    usual, vast = (plans.valid_plans(Catalogue.of(s)) for s in (scenario, Scenario(**data)))
    assert usual.orders.tolist() == vast.orders.tolist()


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.integers(11, MAX_PLACES))
def test_a_plans_points_count_every_place_of_a_large_catalogue(seed, places):
    scenario = random_scenario(seed, places)
    listed, card = plans.valid_plans(Catalogue.of(scenario)), scenario.participants[0].utility
    for row in range(0, len(listed), 1 + len(listed) // 50):
        by_hand = points_by_hand(card, listed.stops(row), scenario)
        assert card_points(card, listed)[row] == pytest.approx(by_hand)


def test_a_slower_order_is_kept_when_only_it_fits_the_budget():
    data = harbour_data()
    data["places"] = [
        {"id": name, "name": name, "cost": cost, "stay_minutes": 60, "opening_hours": hours}
        for name, cost, hours in [
            ("a", 0, "09:00-13:00"),
            ("b", 0, "09:00-13:00"),
            ("c", 0, "13:00-14:30"),
            ("d", 55, "15:00-18:00"),
        ]
    ]
    fast_and_dear, slow_and_free = (5, 10), (90, 0)
    data["travel"] = {
        field: [
            [0, fast_and_dear[at], 0, 0],
            [slow_and_free[at], 0, 30 * (1 - at), 0],
            [0] * 4,
            [0] * 4,
        ]
        for at, field in enumerate(("minutes", "cost"))
    }
    for person in data["participants"]:
        person["utility"] = {"places": dict.fromkeys("abcd", 1)}
    assert Welfare(Scenario(**data)).optimum.labels == ("b", "a", "c", "d")


def test_no_plan_scores_nothing_and_leaves_everyone_out():
    assessment = Welfare(HARBOUR).assess(None)
    assert (assessment.score, assessment.left_out) == (0, HARBOUR.names)


def test_a_scenario_that_cannot_be_scored_is_refused():
    data = harbour_data()
    data["participants"][1]["utility"]["places"] = {"castle": -3}
    with pytest.raises(InputError, match=r"participants\[1\].utility: no valid plan gives Bo"):
        Welfare(Scenario(**data))
    data["constraints"]["budget"] = 1
    with pytest.raises(InputError, match="no two places fit"):
        Welfare(Scenario(**data))


def test_a_catalogue_with_too_many_arrangements_is_refused(monkeypatch):
    monkeypatch.setattr(plans, "MAX_LABELS", 50)
    with pytest.raises(InputError, match="too many ways"):
        Welfare(random_scenario(1, places=12))
