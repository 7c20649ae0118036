"""The statistics, against SciPy where it has them and against simulation where it has not."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tourbench.analysis.differences import (
    Difference,
    corrected,
    holm,
    paired_difference,
    pooled_difference,
)
from tourbench.analysis.intervals import mean_of, rate_of

TRIALS = 2000


def coverage(estimate, truth):
    dice = np.random.default_rng(5)
    return np.mean([(e := estimate(dice)).low <= truth <= e.high for _ in range(TRIALS)])


def grouped(dice, groups):
    """Each meeting's group, for groups of uneven size."""
    return np.repeat(np.arange(groups), dice.integers(3, 10, groups))


@pytest.mark.parametrize("groups", [12, 50])
def test_a_means_interval_covers_clustered_data(groups):
    def estimate(dice):
        group = grouped(dice, groups)
        return mean_of(dice.normal(70, 10, groups)[group] + dice.normal(0, 8, len(group)), group)

    assert 0.93 <= coverage(estimate, 70) <= 0.97


def test_it_covers_scores_that_crowd_under_100_with_a_few_far_below():
    def estimate(dice):
        return mean_of(100 - dice.gamma(0.4, 12.5, 50), range(50))

    assert 0.93 <= coverage(estimate, 95) <= 0.97


def test_coverage_is_lost_if_meetings_pass_as_independent():
    def estimate(dice):
        group = grouped(dice, 50)
        values = dice.normal(70, 10, 50)[group] + dice.normal(0, 8, len(group))
        return mean_of(values, range(len(group)))

    assert coverage(estimate, 70) < 0.75


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_a_rates_interval_covers_clustered_data(rate):
    def estimate(dice):
        group = grouped(dice, 50)
        totals = dice.integers(1, 6, len(group))
        counts = dice.binomial(totals, dice.beta(4 * rate, 4 * (1 - rate), 50)[group])
        return rate_of(counts.tolist(), totals.tolist(), group)

    assert 0.93 <= coverage(estimate, rate) <= 0.97


def test_a_paired_differences_interval_covers_clustered_data():
    def estimate(dice):
        group = grouped(dice, 50)
        second = dice.normal(70, 15, 50)[group] + dice.normal(0, 5, len(group))
        first = second + dice.normal(3, 4, 50)[group] + dice.normal(0, 5, len(group))
        return paired_difference(first, second, group)

    assert 0.93 <= coverage(estimate, 3) <= 0.97


def test_the_interval_of_a_difference_of_rates_covers_clustered_data():
    def estimate(dice):
        group = grouped(dice, 50)
        ease = dice.beta(2, 2, 50)[group]
        sides = [
            (dice.binomial(n := dice.integers(0, 4, len(group)), ease * k), n) for k in (1, 0.8)
        ]
        return pooled_difference(*[(c.tolist(), n.tolist()) for c, n in sides], group, rate=True)

    assert 0.93 <= coverage(estimate, 0.1) <= 0.97


def test_with_one_pair_a_group_and_no_skew_it_is_students_paired_test():
    second = np.random.default_rng(1).normal(50, 9, 20)
    first = second + np.linspace(-6, 10, 20)
    found, expected = paired_difference(first, second, range(20)), stats.ttest_rel(first, second)
    assert found.p == pytest.approx(expected.pvalue)
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval()))


@given(st.lists(st.integers(-30, 100), min_size=6, max_size=30))
def test_a_difference_is_real_just_when_its_interval_leaves_out_zero(gaps):
    found = paired_difference(gaps, [0] * len(gaps), range(len(gaps)))
    assert found.real == (found.low > 0 or found.high < 0)


def test_repeating_every_meeting_adds_no_certainty():
    first, second, groups = [5, 9, 4, 7, 8, 3, 9], [4, 5, 5, 1, 6, 3, 2], list("abcdefg")
    once = paired_difference(first, second, groups)
    tenfold = paired_difference(first * 10, second * 10, groups * 10)
    assert (tenfold.low, tenfold.p) == pytest.approx((once.low, once.p))


def test_a_few_groups_that_agree_exactly_prove_nothing():
    assert paired_difference([9] * 3, [1] * 3, "abc").p == 0.25
    assert paired_difference([9] * 8, [1] * 8, "abcdefgh").real
    assert paired_difference([9] * 8, [9] * 8, "abcdefgh").p == 1
    assert paired_difference([9] * 8, [1] * 8, "a" * 8).p is None


def test_equal_rates_in_a_small_sample_leave_room_for_a_difference():
    side = ([1] * 30, [1] * 30)
    assert pooled_difference(side, side, range(30), rate=True).high == pytest.approx(0.1, abs=0.01)


def test_holm_steps_down_and_leaves_out_what_was_not_tested():
    assert holm([0.04, 0.01, 0.03, 0.005]) == pytest.approx([0.06, 0.03, 0.06, 0.02])
    family = corrected({"a": Difference(p=0.004), "b": Difference(), "c": Difference(p=0.2)})
    assert [(d.p, d.marks) for d in family.values()] == [(0.008, "**"), (None, ""), (0.2, "")]


@given(st.lists(st.floats(0, 1), max_size=9))
def test_holm_lies_between_no_correction_and_bonferronis(p_values):
    for p, adjusted in zip(p_values, holm(p_values), strict=True):
        assert p <= adjusted <= min(1, p * len(p_values))


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(0, 4)), min_size=1))
def test_a_rate_lies_inside_its_interval(meetings):
    counts, misses, groups = zip(*meetings, strict=True)
    found = rate_of(counts, np.add(counts, misses).tolist(), groups)
    assert found.low is None or 0 <= found.low <= found.value <= found.high <= 1
