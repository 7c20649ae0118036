"""What scripted seats score on the same scenarios, for reading a model's score against."""

import asyncio
from collections.abc import Sequence
from statistics import fmean

from tourbench.meeting import Meeting
from tourbench.scenario import Scenario
from tourbench.settings import Settings

BASELINES = ("random", "dictator", "pool", "negotiator", "oracle")
FEWEST_DRAWS = 30


def baseline_scores(scenarios: Sequence[Scenario]) -> dict[str, float]:
    """Mean scores by model name, under the default settings. Open-track scenarios are skipped."""
    grounded = [scenario for scenario in scenarios if scenario.places]
    return asyncio.run(_play(grounded)) if grounded else {}


async def _play(scenarios: Sequence[Scenario]) -> dict[str, float]:
    means = {}
    for policy in BASELINES:
        # One random meeting says nothing about chance, so few scenarios get many seeds.
        seeds = -(-FEWEST_DRAWS // len(scenarios)) if policy == "random" else 1
        records = [
            await Meeting(scenario, Settings(seed=seed), f"scripted/{policy}").run_async()
            for scenario in scenarios
            for seed in range(seeds)
        ]
        means[f"scripted/{policy}"] = fmean(r.assessment.score for r in records if r.assessment)
    return means
