"""What scripted seats score on the same scenarios, for reading a model's score against."""

import asyncio
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

from tourbench.analysis.intervals import Estimate
from tourbench.analysis.metrics import METRICS
from tourbench.analysis.runs import SavedRun
from tourbench.meeting import Meeting
from tourbench.scenario import Scenario
from tourbench.settings import Settings
from tourbench.tasks.rows import Row

BASELINES = {
    "scripted/random": "Proposes and votes at random",
    "scripted/dictator": "One seat gets its own best day",
    "scripted/pool": "Pools every card, and takes the top places",
    "scripted/negotiator": "Bargains, knowing only its own card",
    "scripted/oracle": "Knows every card, and proposes the best plan",
}
FEWEST_DRAWS = 30
TURNS_A_SEAT = 30

Progress = Callable[..., None]
"""Is given `completed` and `total`."""


class Baselines(NamedTuple):
    run: Estimate
    """The run's own score, on just the scenarios that the baselines played."""
    scores: dict[str, Estimate]


def baseline_scores(scenarios: Sequence[Scenario]) -> dict[str, float]:
    """Mean scores by model name, under the default settings. Open-track scenarios are skipped."""
    found = asyncio.run(_play([scenario for scenario in scenarios if scenario.places]))
    return {name: score.value for name, score in found.items() if score.value is not None}


def baselines_for(run: SavedRun, most: int, progress: Progress | None = None) -> Baselines | None:
    """On up to `most` of the run's scenarios, a group at a time. None if none has a score."""
    by_group: dict[str, dict[str, list[Row]]] = {}
    for row in run.rows:
        if row.score is not None:
            repeats = by_group.setdefault(row.group, {})
            repeats.setdefault(run.manifest.meetings[row.id], []).append(row)
    chosen = [rows for group in by_group.values() for rows in group.values()][:most]
    if not chosen:
        return None
    scenarios = [record.scenario for _, record in run.records(rows[0] for rows in chosen)]
    own = METRICS["score"].estimate([row for rows in chosen for row in rows])
    return Baselines(own, asyncio.run(_play(scenarios, progress)))


async def _play(
    scenarios: Sequence[Scenario], progress: Progress | None = None
) -> dict[str, Estimate]:
    scores: dict[str, list[tuple[float, int]]] = {name: [] for name in BASELINES}
    for done, scenario in enumerate(scenarios):
        if progress:
            progress(completed=done, total=len(scenarios))
        turns = max(Settings().max_turns, TURNS_A_SEAT * len(scenario.names))
        for name, readings in scores.items():
            # One random meeting says nothing about chance, so few scenarios get many seeds.
            seeds = -(-FEWEST_DRAWS // len(scenarios)) if name == "scripted/random" else 1
            records = [
                await Meeting(scenario, Settings(seed=seed, max_turns=turns), name).run_async()
                for seed in range(seeds)
            ]
            readings.append((fmean(r.assessment.score for r in records if r.assessment), 1))
    groups = [scenario.cluster for scenario in scenarios]
    return {name: METRICS["score"].scale.estimate(own, groups) for name, own in scores.items()}
