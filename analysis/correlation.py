"""Rank correlations, with 95% intervals that leave out one group of ratings at a time."""

import math
from collections.abc import Callable, Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from tourbench.analysis.intervals import Estimate, critical_t, numbered

FEWEST_GROUPS = 5
MOST_BLOCKS = 200
"""Beyond this, groups are left out a block at a time, so that the cost stays linear."""

_Statistic = Callable[[NDArray[np.bool_]], float]
"""A figure over the ratings that a mask keeps. NaN where it has no meaning."""


def rank_correlation(
    xs: Sequence[float], ys: Sequence[float], groups: Sequence[Hashable]
) -> Estimate:
    """Spearman's rho, with a jackknife interval on Fisher's scale.

    It has no value where either side is the same throughout.
    """
    rho = _spearman(xs, ys)
    found = _jackknife(lambda kept: math.atanh(rho(kept) * (1 - 1e-12)), groups)
    ends = found.model_dump(exclude={"n"}, exclude_none=True)
    return Estimate(**{end: math.tanh(z) for end, z in ends.items()}, n=found.n)


def correlation_gain(
    xs: Sequence[float], rivals: Sequence[float], ys: Sequence[float], groups: Sequence[Hashable]
) -> Estimate:
    """By how much `xs` correlate better with `ys` than `rivals` do, on the same ratings."""
    own, rival = _spearman(xs, ys), _spearman(rivals, ys)
    return _jackknife(lambda kept: own(kept) - rival(kept), groups)


def _spearman(xs: Sequence[float], ys: Sequence[float]) -> _Statistic:
    levels = [np.unique(np.asarray(side), return_inverse=True)[1] for side in (xs, ys)]

    def rho(kept: NDArray[np.bool_]) -> float:
        x, y = (_centred_ranks(side[kept]) for side in levels)
        spread = math.sqrt((x * x).sum() * (y * y).sum())
        return float((x * y).sum()) / spread if spread else math.nan

    return rho


def _centred_ranks(levels: NDArray[np.intp]) -> NDArray[np.float64]:
    """Ties share the mean of their ranks."""
    counts = np.bincount(levels)
    return (np.cumsum(counts) - counts / 2 - len(levels) / 2)[levels]


def _jackknife(statistic: _Statistic, groups: Sequence[Hashable]) -> Estimate:
    value = statistic(np.ones(len(groups), dtype=bool))
    if math.isnan(value):
        return Estimate(n=len(groups))
    block = numbered(groups) % MOST_BLOCKS
    count = int(block.max()) + 1
    without = np.array([statistic(block != left_out) for left_out in range(count)])
    if count < FEWEST_GROUPS or np.isnan(without).any():
        return Estimate(value=value, n=len(groups))
    margin = critical_t(count) * math.sqrt((count - 1) * without.var())
    return Estimate(value=value, low=value - margin, high=value + margin, n=len(groups))
