"""`summary.json` and `report.html`: one self-contained page about a run."""

from collections.abc import Mapping, Sequence

from tourbench.analysis.pages import pages_of
from tourbench.analysis.summary import METRICS, Summary, summarise
from tourbench.files import write_text
from tourbench.narration import narrate
from tourbench.tasks.folder import RunFolder
from tourbench.tasks.rows import Row
from tourbench.welfare import LEFT_OUT_BELOW, Welfare

MAX_TRANSCRIPTS = 300


def write_report(
    folder: RunFolder, rows: Sequence[Row], baselines: Mapping[str, float] = {}
) -> Summary:
    summary = summarise(folder.manifest(), rows)
    write_text(folder.path / "summary.json", summary.model_dump_json(indent=1) + "\n")
    page = (
        pages_of("tourbench.analysis")
        .get_template("report.html")
        .generate(
            summary=summary,
            metrics=METRICS,
            baselines=baselines,
            meetings=((row, folder.record(row.id)) for row in rows[:MAX_TRANSCRIPTS]),
            shown=min(len(rows), MAX_TRANSCRIPTS),
            narrate=narrate,
            optimum_of=lambda record: Welfare(record.scenario).optimum,
            left_out_below=LEFT_OUT_BELOW,
        )
    )
    write_text(folder.path / "report.html", page)
    return summary
