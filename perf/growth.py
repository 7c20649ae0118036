"""What ten times the meetings cost `tourbench run` and `tourbench report`."""

from functools import partial
from tempfile import TemporaryDirectory

from perf.command import TOURBENCH, Cost, cost_of, scripted_run
from perf.figures import Figure


def measure(quick: bool) -> list[Figure]:
    bare, logged = (20, 5) if quick else (1000, 200)
    with TemporaryDirectory() as cwd:
        # Its meetings are the shortest, so what a run adds to each counts the most.
        run = partial(scripted_run, "dictator", cwd=cwd)
        sizes = (bare, 10 * bare)
        runs = [run(size, f"bare{size}", "--no-logs") for size in sizes]
        reports = [cost_of(TOURBENCH, "report", f"bare{size}", cwd=cwd) for size in sizes]
        logs = [run(size, f"logged{size}") for size in (logged, 10 * logged)]
    return [
        *_figures("run --no-logs", bare, *runs),
        *_figures("run", logged, *logs),
        *_figures("report", bare, *reports),
    ]


def _figures(command: str, size: int, few: Cost, many: Cost) -> list[Figure]:
    name = f"`{command}`, {10 * size:,} scripted meetings over {size:,}"
    seconds = f"{many.cpu_seconds:.1f} s and {few.cpu_seconds:.1f} s"
    memory = f"{many.megabytes:.0f} MB and {few.megabytes:.0f} MB"
    return [
        Figure(f"{name}: CPU time", many.cpu_seconds / few.cpu_seconds, seconds, at_most=11),
        Figure(f"{name}: peak memory", many.megabytes / few.megabytes, memory, at_most=1.5),
    ]
