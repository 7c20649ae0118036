"""Each role's queue, and the advantages within the groups that it gives."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from tourbench.planner.training.turns import Turn

STEADYING = 1e-4
"""Added to the standard deviation, as in TRL."""


class Attempt(NamedTuple):
    """One episode, as it is learnt from."""

    role: str
    day: int | None
    reward: float
    turns: list[Turn]


class Group(NamedTuple):
    """What one update learns from."""

    role: str
    episodes: list[list[Turn]]
    advantages: list[float]


def advantages_of(rewards: Sequence[float]) -> list[float]:
    if max(rewards) - min(rewards) < 1e-9:  # sums that are equal but for rounding
        return [0.0] * len(rewards)
    mean, spread = fmean(rewards), stdev(rewards)
    return [(reward - mean) / (spread + STEADYING) for reward in rewards]


def queued(attempts: Iterable[Attempt], size: int) -> Iterator[list[Attempt]]:
    """One query's attempts in groups, each as soon as it is full, and then what is left over.

    An executor waits with those of the same day, since days differ in how hard they are.
    """
    queues: dict[tuple[str, int | None], list[Attempt]] = {}
    for attempt in attempts:
        task = attempt.role, attempt.day
        queues.setdefault(task, []).append(attempt)
        if len(queues[task]) == size:
            yield queues.pop(task)
    yield from queues.values()


def compared(attempts: Iterable[Attempt], size: int) -> list[Group]:
    """The groups that teach something: one whose rewards are all equal is left out."""
    groups = (
        Group(full[0].role, [a.turns for a in full], advantages_of([a.reward for a in full]))
        for full in queued(attempts, size)
    )
    return [group for group in groups if any(group.advantages)]


def imitated(attempts: Iterable[Attempt], size: int) -> list[Group]:
    """Groups in which every episode is to be made likelier, whatever its day."""
    alike = (attempt._replace(day=None) for attempt in attempts)
    return [
        Group(full[0].role, [a.turns for a in full], [1.0] * len(full))
        for full in queued(alike, size)
    ]
