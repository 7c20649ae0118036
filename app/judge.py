"""`tourbench judge`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tourbench.app import screen
from tourbench.app.progress import progress_bar

if TYPE_CHECKING:
    from tourbench.tasks.folder import RunFolder
    from tourbench.tasks.rows import Row
    from tourbench.tasks.run import Connection


def judge_with_progress(
    folder: "RunFolder",
    judges: Sequence[str],
    victim_threshold: float | None,
    connections: Mapping[str, "Connection"],
) -> list["Row"]:
    from tourbench.tasks.judging import judge_run

    with progress_bar("Verdicts") as update:
        return judge_run(
            folder,
            judges,
            victim_threshold=victim_threshold,
            connections=connections,
            progress=update,
        )


def print_unjudged(folder: Path, rows: Sequence["Row"]) -> int:
    """Say why some meetings have no verdict, and return the exit status."""
    unjudged = [row for row in rows if row.judge_error]
    if unjudged:
        problem = (
            f"{len(unjudged)} of {sum(row.scored for row in rows)} meetings are not judged. "
            f"{unjudged[0].id}: {unjudged[0].judge_error}\n"
            f"To go on from here: tourbench judge {folder}"
        )
        screen.errors.print(screen.plain(problem, "yellow"), soft_wrap=True)
    return 1 if unjudged else 0
