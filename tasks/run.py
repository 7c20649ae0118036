"""Holding many meetings through inspect, into a folder from which the same call resumes."""

import asyncio
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import inspect_ai

from tourbench.errors import EndpointError
from tourbench.events import Event
from tourbench.models.adapter import Adapter, open_model
from tourbench.models.journal import Journal
from tourbench.models.schemas import dialect_of
from tourbench.record import Record
from tourbench.seating import seat_specs
from tourbench.seats.policies import is_scripted
from tourbench.settings import SeatSpec
from tourbench.tasks import registry  # noqa: F401  (registers the providers)
from tourbench.tasks.fixtures import TASK_VERSION, Fixture
from tourbench.tasks.folder import Manifest, RunFolder, file_stem
from tourbench.tasks.meeting import task_for
from tourbench.tasks.rows import Row, row_for
from tourbench.tasks.solver import Host
from tourbench.tasks.verdicts import Panel, VerdictStore


@dataclass(frozen=True)
class Connection:
    """How the run's main model is reached. It moves no score, so it may change on resuming."""

    base_url: str | None = None
    model_args: Mapping[str, Any] = field(default_factory=dict)
    max_connections: int | None = None


class Watcher:
    """Told of a run's progress. Override what you need."""

    def on_start(self, done: int, planned: int) -> None:
        pass

    def on_event(self, fixture: Fixture, event: Event) -> None:
        pass

    def on_row(self, row: Row) -> None:
        pass


@dataclass(frozen=True)
class Run:
    folder: RunFolder
    manifest: Manifest
    rows: list[Row]
    failure: str | None = None
    """Why some meetings are unscored, where that is known."""

    @property
    def complete(self) -> bool:
        return all(row.scored for row in self.rows)


class _KeepingHost(Host):
    def __init__(
        self,
        fixtures: Sequence[Fixture],
        seats: Mapping[str, SeatSpec],
        folder: RunFolder,
        rows: dict[str, Row],
        watcher: Watcher,
    ) -> None:
        super().__init__(fixtures, seats)
        self.folder, self.rows, self.watcher = folder, rows, watcher
        self.verdicts = VerdictStore(folder.path)

    def journal(self, fixture: Fixture) -> Journal:
        return self.folder.journal(fixture.id)

    def on_event(self, fixture: Fixture, event: Event) -> None:
        self.watcher.on_event(fixture, event)

    def on_record(self, fixture: Fixture, record: Record) -> None:
        self.folder.keep(fixture.id, record)
        self.rows[fixture.id] = self.verdicts.judged(row_for(fixture, record), record)
        self.watcher.on_row(self.rows[fixture.id])


def run_meetings(
    fixtures: Sequence[Fixture],
    model: str | None,
    seats: Mapping[str, SeatSpec] = {},
    *,
    out: str | Path | None = None,
    connection: Connection | None = None,
    watcher: Watcher | None = None,
    panel: Panel | None = None,
) -> Run:
    """Hold every fixture that `out` has no finished record of, and write its `meetings.jsonl`.

    `panel` is to judge the run afterwards, so its models are checked before any meeting is held.
    """
    for fixture in fixtures:
        seat_specs(fixture.scenario, fixture.settings, model, seats)
    manifest = Manifest(
        task_version=TASK_VERSION,
        model=model,
        seats=dict(seats),
        settings=fixtures[0].settings,
        meetings={fixture.id: fixture.scenario.hash for fixture in fixtures},
    )
    judges = panel.models(manifest.models) if panel else []
    folder = RunFolder(out or default_folder(manifest))
    watcher = watcher or Watcher()
    with folder.locked():
        folder.adopt(manifest)
        verdicts, rows = VerdictStore(folder.path), {}
        for fixture in fixtures:
            record = folder.record(fixture.id)
            rows[fixture.id] = verdicts.judged(row_for(fixture, record), record)
        folder.write_rows(list(rows.values()))
        waiting = [fixture for fixture in fixtures if not rows[fixture.id].scored]
        watcher.on_start(len(fixtures) - len(waiting), len(fixtures))
        failure = None
        try:
            if waiting:
                connection = connection or Connection()
                asyncio.run(check_endpoints([*manifest.models, *judges], connection))
                host = _KeepingHost(waiting, seats, folder, rows, watcher)
                failure = _evaluate(host, manifest, connection)
        except EndpointError as error:
            failure = str(error)
        except KeyboardInterrupt:
            failure = "interrupted"
        finally:
            folder.write_rows(list(rows.values()))
    return Run(folder, manifest, list(rows.values()), failure)


def default_folder(manifest: Manifest) -> Path:
    """Named after all that decides the results, so that only the same command resumes it."""
    digest = hashlib.sha256(manifest.model_dump_json().encode()).hexdigest()[:6]
    label = file_stem(manifest.models[0].rstrip("/").rpartition("/")[2].lower().replace(".", "-"))
    return Path("runs", f"{label}-{digest}")


def _evaluate(host: _KeepingHost, manifest: Manifest, connection: Connection) -> str | None:
    main = manifest.models[0]
    embedded = any(dialect_of(name) == "embedded" for name in manifest.models)
    (log,) = inspect_ai.eval(
        task_for(host, name="tourbench/meeting"),
        model=open_model(main, connection.base_url, memoize=False, **connection.model_args),
        log_dir=str(host.folder.path / "logs"),
        max_connections=connection.max_connections,
        # Meetings side by side would push each other out of the embedded engine's prefix cache.
        max_samples=1 if embedded else None,
        display="none",
        log_level="error",
        log_realtime=False,
        log_model_api=False,
        ctl_server=False,
    )
    if host.fatal:
        return str(host.fatal)
    if log.status == "cancelled":
        return "interrupted"
    errors = (row.error for row in host.rows.values() if row.error)
    return next(errors, log.error.message if log.error else None)


async def check_endpoints(models: Sequence[str], connection: Connection) -> None:
    """One cheap call to each model. `connection` is the first one's."""
    for name in dict.fromkeys(models):
        if not is_scripted(name):
            own = connection if name == models[0] else Connection()
            # Not shared with the run, because a client belongs to the event loop it was used in.
            async with open_model(name, own.base_url, memoize=False, **own.model_args) as model:
                await Adapter(model).check()
