import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from tourbench.analysis.correlation import correlation_gain, rank_correlation


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(0, 9), st.integers(0, 7)), max_size=30))
def test_it_is_spearmans_rho_with_ties_and_never_nan(ratings):
    xs, ys, groups = ([rating[at] for rating in ratings] for at in range(3))
    found = rank_correlation(xs, ys, groups)
    assert found.n == len(ratings)
    if min(len(set(xs)), len(set(ys))) < 2:
        assert (found.value, found.low) == (None, None)
    else:
        assert found.value == pytest.approx(spearmanr(xs, ys).statistic, abs=1e-9)
        assert found.low is None or -1 <= found.low <= found.value <= found.high <= 1


def clustered(dice, groups):
    """Four ratings to a group, which share most of their noise."""
    truth, own, rival = dice.normal(size=(3, groups, 1)) + dice.normal(0, 0.4, (3, groups, 4))
    sides = (np.round(truth + own), truth + 2 * rival, truth)
    return *(side.ravel() for side in sides), np.repeat(np.arange(groups), 4).tolist()


def test_intervals_cover_the_truth_95_times_in_100_on_clustered_ratings():
    dice = np.random.default_rng(0)
    xs, rivals, ys, _ = clustered(dice, 100_000)
    rho = spearmanr(xs, ys).statistic
    gain, hits = rho - spearmanr(rivals, ys).statistic, []
    for _ in range(600):
        xs, rivals, ys, groups = clustered(dice, 30)
        own, over = rank_correlation(xs, ys, groups), correlation_gain(xs, rivals, ys, groups)
        hits.append((own.low <= rho <= own.high, over.low <= gain <= over.high))
    assert np.mean(hits, axis=0) == pytest.approx([0.95, 0.95], abs=0.025)


def test_repeating_a_groups_ratings_does_not_narrow_the_interval():
    xs, _, ys, groups = clustered(np.random.default_rng(1), 300)
    once = rank_correlation(xs, ys, groups)
    thrice = rank_correlation(np.tile(xs, 3), np.tile(ys, 3), groups * 3)
    assert (thrice.low, thrice.high) == pytest.approx((once.low, once.high))
