"""Means and rates with 95% intervals that respect paired groups."""

import math
from collections.abc import Hashable, Sequence

import numpy as np
from scipy.special import stdtrit

from tourbench.shapes import Frozen


class Estimate(Frozen):
    value: float | None = None
    low: float | None = None
    """None, like `high`, with fewer than two groups."""
    high: float | None = None
    n: int = 0
    """The denominator: meetings, proposals or people."""


def mean_of(values: Sequence[float], groups: Sequence[Hashable]) -> Estimate:
    """A mean, with a cluster-robust t interval."""
    if not len(values):
        return Estimate()
    value, variance, clusters = _ratio(values, [1] * len(values), groups)
    if clusters < 2:
        return Estimate(value=value, n=len(values))
    margin = _t(clusters) * math.sqrt(variance)
    return Estimate(value=value, low=value - margin, high=value + margin, n=len(values))


def rate_of(counts: Sequence[float], totals: Sequence[int], groups: Sequence[Hashable]) -> Estimate:
    """A pooled rate, with Wilson's interval on the sample size that the clustering leaves."""
    n = sum(totals)
    if not n:
        return Estimate()
    rate, variance, clusters = _ratio(counts, totals, groups)
    if clusters < 2:
        return Estimate(value=rate, n=n)
    # At 0% or 100% the data say nothing of the clustering, so each group counts once.
    size = min(n, rate * (1 - rate) / variance) if variance > 1e-15 else clusters
    spread = _t(clusters) ** 2 / size
    centre = (rate + spread / 2) / (1 + spread)
    margin = math.sqrt(spread * (rate * (1 - rate) + spread / 4)) / (1 + spread)
    return Estimate(value=rate, low=max(0, centre - margin), high=min(1, centre + margin), n=n)


def _ratio(
    tops: Sequence[float], bottoms: Sequence[float], groups: Sequence[Hashable]
) -> tuple[float, float, int]:
    """sum(tops) / sum(bottoms), its cluster-robust variance, and the number of clusters."""
    numbers: dict[Hashable, int] = {}
    cluster = [numbers.setdefault(group, len(numbers)) for group in groups]
    top, bottom = np.bincount(cluster, tops), np.bincount(cluster, bottoms)
    ratio, count = top.sum() / bottom.sum(), int(np.count_nonzero(bottom))
    residuals = ((top - ratio * bottom) ** 2).sum() / bottom.sum() ** 2
    return float(ratio), float(residuals * count / max(1, count - 1)), count


def _t(clusters: int) -> float:
    return float(stdtrit(clusters - 1, 0.975))
