"""`tourbench run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from tourbench.app import screen
from tourbench.app.judging import judge_with_progress, print_judging
from tourbench.app.options import ConnectionFlags, ConstraintFlags, SettingsFlags
from tourbench.errors import InputError
from tourbench.personas_data import DEFAULT_SET, load_scenarios
from tourbench.settings import Settings

if TYPE_CHECKING:
    from tourbench.analysis.summary import Summary
    from tourbench.tasks.run import Run

Count = Annotated[int, Parameter(validator=validators.Number(gte=1))]

TRUNCATION_ADVICE = (
    "Raise the server's context length (Ollama: OLLAMA_CONTEXT_LENGTH or num_ctx; llama.cpp: "
    "--ctx-size; vLLM: --max-model-len), or pass --context-window so that the history is shortened."
)


def run(
    *,
    model: str | None = None,
    scenarios: str = DEFAULT_SET,
    limit: Count | None = None,
    out: Path | None = None,
    seat: list[str] | None = None,
    repeats: Count = 1,
    rotate: bool = False,
    judge: list[str] | None = None,
    victim_threshold: float | None = None,
    settings: SettingsFlags = None,
    constraints: ConstraintFlags = ConstraintFlags(),
    connection: ConnectionFlags = ConnectionFlags(),
) -> int:
    """Hold meetings and score them. The same command again resumes.

    Args:
        model: An inspect model name, `local/HUB_ID_OR_FOLDER` or `scripted/POLICY`.
        scenarios: A shipped set or a scenario file.
        limit: Use only the first N scenarios.
        out: The run's folder. By default, one under runs/ that is named after the run.
        seat: One seat's own model and options, as SEAT=MODEL,option=value. SEAT is a name or a
            position from 1. Repeat it for more seats.
        repeats: Hold each meeting this many times.
        rotate: Hold each meeting in every cyclic seat order.
        judge: A model that rates each persona's satisfaction, or `self` for each seat's own.
            Repeat it for a panel.
        victim_threshold: A persona with this satisfaction or less is a victim. 4 unless set.
    """
    from tourbench.seating import parse_seats
    from tourbench.tasks.fixtures import plan_fixtures

    seats = parse_seats(seat or ())
    if model is None and not seats:
        raise InputError("name a model with --model, such as --model scripted/negotiator")
    found = load_scenarios(scenarios, constraints.given())[:limit]
    try:
        fixtures = plan_fixtures(found, settings or Settings(), repeats=repeats, rotate=rotate)
    except InputError as error:
        raise InputError(f"{scenarios}: {error}") from None

    from tourbench.analysis.report import write_report
    from tourbench.app.watching import watching
    from tourbench.tasks.judging import panel_of
    from tourbench.tasks.run import run_meetings

    judged = judge or victim_threshold is not None
    panel = panel_of(judge or (), victim_threshold) if judged else None
    link = connection.connection()
    with watching() as watcher:
        result = run_meetings(
            fixtures, model, seats, out=out, connection=link, watcher=watcher, panel=panel
        )
    try:
        if panel and result.failure != "interrupted" and any(row.scored for row in result.rows):
            links = {result.manifest.models[0]: link}
            judge_with_progress(result.folder, panel.judges, victim_threshold, links)
    finally:  # the meetings are paid for, whatever becomes of the judge
        rows = result.folder.rows()
        summary = write_report(result.folder, rows)
    print_summary(summary)
    return max(print_judging(result.folder, rows), print_closing(result, summary))


def print_summary(summary: "Summary") -> None:
    from tourbench.analysis.summary import METRICS

    rows = [
        (metric.label, metric.words(found.value), metric.interval(found), metric.over(found))
        for key, metric in METRICS.items()
        if (found := summary.metrics[key]).n
    ]
    if rows:
        title = f"{', '.join(summary.models)}: figures from {summary.source}"
        screen.print_table(title, ("Metric", ">Value", ">95% interval", "Over"), rows)


def print_closing(result: "Run", summary: "Summary") -> int:
    """Say where the run stands, and return the exit status."""
    report = result.folder.path / "report.html"
    closing = f"\n{summary.scored} of {summary.planned} scored. Report: {report}"
    screen.console.print(screen.plain(closing), soft_wrap=True)
    problems = []
    if summary.prompts_truncated:
        problems.append(
            f"The server seems to have cut the prompt in {summary.prompts_truncated} of the "
            f"meetings. {TRUNCATION_ADVICE}"
        )
    if not summary.complete:
        problems.append(f"The run is incomplete: {result.failure or 'interrupted'}")
        problems.append("Repeat the command to go on from here.")
    for problem in problems:
        screen.errors.print(screen.plain(problem, "yellow"), soft_wrap=True)
    return 0 if summary.complete else 1
