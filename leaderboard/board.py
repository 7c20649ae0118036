"""The folder of bundles: adding to it, and ranking what it holds."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from tourbench.analysis.differences import corrected, paired_difference
from tourbench.analysis.metrics import METRICS, Metric
from tourbench.analysis.runs import SavedRun
from tourbench.errors import InputError
from tourbench.judges.satisfaction import SELF
from tourbench.leaderboard.bundle import SUFFIX, Bundle
from tourbench.leaderboard.verifying import faults_in
from tourbench.seats.policies import is_scripted

RERUNS = "reruns"
"""The subfolder for maintainers' runs on fresh seeds. Review is what keeps others out of it."""


class Division(NamedTuple):
    """Results that may be ranked together."""

    suite: str
    focal: bool
    judge: str | None

    @classmethod
    def of(cls, bundle: Bundle) -> "Division":
        judge = bundle.entries[0].row.judge
        if judge:  # a model that rates itself is a judge that no other run has
            judge += f" ({bundle.run.model})" * (SELF in judge.split("+"))
            judge += f", prompt version {bundle.heading.judge_prompt_version}"
        return cls(str(bundle.run.suite), bool(bundle.run.partner), judge)


class Standing(NamedTuple):
    bundle: Bundle
    rank: int
    """One more than the number of entries that are really better, so near results tie."""
    rerun: Bundle | None

    @property
    def is_baseline(self) -> bool:
        return is_scripted(self.bundle.run.model)

    @property
    def status(self) -> str:
        if self.is_baseline:
            return "scripted baseline"
        if self.rerun is None:
            return "self-reported"
        metric = ranked_by(self.bundle)
        claimed, found = (metric.estimate(bundle.rows) for bundle in (self.bundle, self.rerun))
        holds = (found.high or 0) >= (claimed.low or 0)
        return (
            f"{'confirmed' if holds else 'not borne out'} by a rerun: {metric.words(found.value)}"
        )


def add_run(run: Path, board: Path, name: str | None = None) -> Path:
    """Bundle a run into `board`, and return the file. A run on a fresh seed is a rerun."""
    bundle = Bundle.of(SavedRun.load(run), name)
    if faults := faults_in(bundle):
        raise InputError(f"{run}: cannot be ranked: {faults[0]}")
    path = (board if bundle.run.suite_seed is None else board / RERUNS) / bundle.file_name
    if path.exists() and Bundle.load(path).entries != bundle.entries:
        raise InputError(f"{path}: holds another run of this model; remove it to replace it")
    bundle.save(path)
    return path


def bundles_in(paths: Sequence[Path]) -> list[Path]:
    found = []
    for path in paths:
        filed = (*path.glob(f"*{SUFFIX}"), *path.glob(f"{RERUNS}/*{SUFFIX}"))
        inside = sorted(filed) if path.is_dir() else [path]
        if not inside:
            raise InputError(f"{path}: holds no bundle")
        found += inside
    return found


def faults_at(path: Path, bundle: Bundle) -> list[str]:
    """The bundle's own faults, and whether it is filed where its seed says."""
    if (path.parent.name == RERUNS) != (bundle.run.suite_seed is not None):
        return [f"runs on a fresh seed, and only those, belong in {RERUNS}/"]
    return faults_in(bundle)


def ranked_by(bundle: Bundle) -> Metric:
    row = bundle.entries[0].row
    return METRICS[
        "score" if row.score is not None else "satisfaction" if row.judge else "consensus"
    ]


def divisions_of(bundles: Sequence[Bundle]) -> dict[Division, list[Standing]]:
    """Each division's standings, the best first."""
    entered: defaultdict[Division, list[Bundle]] = defaultdict(list)
    reruns = {}
    for bundle in sorted(bundles, key=lambda bundle: bundle.heading.date):
        if bundle.run.suite_seed is None:
            entered[Division.of(bundle)].append(bundle)
        else:
            reruns[_identity(bundle)] = bundle
    return {
        division: [Standing(b, rank, reruns.get(_identity(b))) for b, rank in _ranked(members)]
        for division, members in entered.items()
    }


def _identity(bundle: Bundle) -> tuple[object, ...]:
    return Division.of(bundle), bundle.run.model, *sorted(bundle.options.items())


def _ranked(bundles: Sequence[Bundle]) -> list[tuple[Bundle, int]]:
    """By paired tests of every two entries, corrected together."""
    metric = ranked_by(bundles[0])
    order = sorted(bundles, key=lambda b: (-(metric.estimate(b.rows).value or 0), b.file_name))
    values = [[total / cases for total, cases in map(metric.reading, b.rows)] for b in order]
    groups = [row.group for row in order[0].rows]
    gaps = corrected(
        {
            (above, below): paired_difference(values[above], values[below], groups)
            for above, below in combinations(range(len(order)), 2)
        }
    )
    ranks = [1 + sum(gaps[above, at].real for above in range(at)) for at in range(len(order))]
    # A noisy entry may be beaten by fewer than a steadier one above it. It still ranks no higher.
    return [(bundle, max(ranks[: at + 1])) for at, bundle in enumerate(order)]
