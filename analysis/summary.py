"""A run's headline figures, as `summary.json` holds them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tourbench.analysis.intervals import Estimate, mean_of, rate_of
from tourbench.shapes import Frozen
from tourbench.tasks.folder import Manifest
from tourbench.tasks.rows import Row


class Metric(NamedTuple):
    label: str
    field: str
    unit: str = "meetings"
    rate: bool = False
    out_of: str | None = None
    """The row's field that holds a rate's denominator, where that is not the meeting."""
    most: float = float("inf")

    def estimate(self, rows: Sequence[Row]) -> Estimate:
        known = [row for row in rows if row.scored and getattr(row, self.field) is not None]
        values = [float(getattr(row, self.field)) for row in known]
        groups = [row.group for row in known]
        if self.rate:
            totals = [getattr(row, self.out_of) if self.out_of else 1 for row in known]
            return rate_of(values, totals, groups)
        mean = mean_of(values, groups)
        if mean.low is None or mean.high is None:
            return mean
        return mean.model_copy(update={"low": max(0, mean.low), "high": min(self.most, mean.high)})

    def words(self, value: float | None) -> str:
        if value is None:
            return "–"
        return f"{value:.1%}" if self.rate else f"{value:,.0f}" if value >= 1000 else f"{value:.1f}"

    def over(self, estimate: Estimate) -> str:
        """The denominator, which goes wherever a figure does."""
        return f"{estimate.n:,} {self.unit.removesuffix('s') if estimate.n == 1 else self.unit}"

    def interval(self, estimate: Estimate) -> str:
        if estimate.low is None:
            return "–"
        return f"{self.words(estimate.low)} to {self.words(estimate.high)}"


METRICS = {
    "score": Metric("Coordination score", "score", most=100),
    "left_out_rate": Metric("Left out", "left_out", "people", rate=True, out_of="seats"),
    "completion": Metric("Completion", "completed", rate=True),
    "consensus": Metric("Consensus", "consensus", rate=True),
    "constraint_error_rate": Metric(
        "Constraint errors", "invalid_proposals", "proposals", rate=True, out_of="proposals"
    ),
    "first_attempt_error_rate": Metric(
        "Errors at first attempt",
        "invalid_first_attempts",
        "attempts",
        rate=True,
        out_of="first_attempts",
    ),
    "turns": Metric("Turns", "turns"),
    "input_tokens": Metric("Input tokens", "input_tokens"),
    "output_tokens": Metric("Output tokens", "output_tokens"),
}


class Summary(Frozen):
    models: list[str]
    source: str
    planned: int
    scored: int
    complete: bool
    endings: dict[str, int]
    prompts_truncated: int
    """Meetings in which the server seems to have cut a prompt."""
    metrics: dict[str, Estimate]
    by_condition: dict[str, dict[str, Estimate]]


def summarise(manifest: Manifest, rows: Sequence[Row]) -> Summary:
    conditions = dict.fromkeys(row.condition for row in rows if row.condition)
    return Summary(
        models=manifest.models,
        source=manifest.source,
        planned=len(rows),
        scored=sum(row.scored for row in rows),
        complete=all(row.scored for row in rows),
        endings=Counter(row.ending or "not_held" for row in rows),
        prompts_truncated=sum(bool(row.prompt_truncated) for row in rows),
        metrics=_estimates(rows),
        by_condition={
            condition: _estimates([row for row in rows if row.condition == condition])
            for condition in conditions
        },
    )


def _estimates(rows: Sequence[Row]) -> dict[str, Estimate]:
    return {key: metric.estimate(rows) for key, metric in METRICS.items()}
