"""Holding many meetings through inspect, into a folder from which the same call resumes."""

import asyncio
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import inspect_ai

from tourbench.errors import EndpointError, InputError
from tourbench.events import Called, Event
from tourbench.meeting import Meeting
from tourbench.models.adapter import Adapter, open_model
from tourbench.models.journal import Journal
from tourbench.models.schemas import dialect_of
from tourbench.record import Record
from tourbench.seating import seat_specs
from tourbench.seats.policies import is_scripted
from tourbench.settings import SeatSpec
from tourbench.shapes import Frozen
from tourbench.tasks import registry  # noqa: F401  (registers the providers)
from tourbench.tasks.fixtures import TASK_VERSION, Fixture
from tourbench.tasks.folder import Folder, Manifest, RunFolder, file_stem
from tourbench.tasks.meeting import task_for
from tourbench.tasks.plays import Control
from tourbench.tasks.rows import Row, row_for
from tourbench.tasks.solver import Host
from tourbench.tasks.spending import MeteredJournal, Purse
from tourbench.tasks.suites import Suite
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
    """Starts from what the folder holds, and keeps each meeting there as it ends."""

    def __init__(
        self,
        fixtures: Sequence[Fixture],
        seats: Mapping[str, SeatSpec],
        folder: RunFolder,
        watcher: Watcher,
        purse: Purse | None,
    ) -> None:
        self.folder, self.watcher, self.purse = folder, watcher, purse
        self.verdicts = VerdictStore(folder.path)
        self.rows: dict[str, Row] = {}
        for fixture in fixtures:
            record = folder.record(fixture.id)
            self.rows[fixture.id] = self.verdicts.judged(row_for(fixture, record), record)
            if purse and record and record.finished:
                purse.count(event.usage for event in record.events if isinstance(event, Called))
            elif purse:
                purse.count(MeteredJournal(folder.journal_path(fixture.id), purse).calls())
        super().__init__([f for f in fixtures if not self.rows[f.id].scored], seats)

    def journal(self, fixture: Fixture) -> Journal:
        if self.purse:
            return MeteredJournal(self.folder.journal_path(fixture.id), self.purse)
        return self.folder.journal(fixture.id)

    def on_event(self, fixture: Fixture, event: Event) -> None:
        self.watcher.on_event(fixture, event)

    def on_record(self, fixture: Fixture, record: Record) -> None:
        self.folder.keep(fixture.id, record)
        self.rows[fixture.id] = self.verdicts.judged(row_for(fixture, record), record)
        self.watcher.on_row(self.rows[fixture.id])

    def write_rows(self) -> None:
        self.folder.write_rows(list(self.rows.values()))


def manifest_for(
    fixtures: Sequence[Fixture],
    model: str | None,
    seats: Mapping[str, SeatSpec] = {},
    suite: Suite | None = None,
    control: Control | None = None,
) -> Manifest:
    """Raises `InputError` unless every seat of every meeting can be filled."""
    if seats and (suite or fixtures[0].focal):
        raise InputError("seats: a suite, focal play and the controls fill the seats themselves")
    for fixture in fixtures:
        seat_specs(fixture.scenario, fixture.settings, model, fixture.seats(seats))
    return Manifest(
        task_version=TASK_VERSION,
        model=model,
        seats=dict(seats),
        settings=fixtures[0].settings,
        suite=suite.label if suite else None,
        suite_seed=suite.seed if suite else None,
        partner=fixtures[0].partner,
        control=control,
        meetings={fixture.id: fixture.scenario.hash for fixture in fixtures},
    )


def run_meetings(
    fixtures: Sequence[Fixture],
    model: str | None,
    seats: Mapping[str, SeatSpec] = {},
    *,
    out: str | Path | None = None,
    suite: Suite | None = None,
    control: Control | None = None,
    connection: Connection | None = None,
    watcher: Watcher | None = None,
    panel: Panel | None = None,
    purse: Purse | None = None,
    logs: bool = True,
) -> Run:
    """Hold every fixture that `out` has no finished record of, and write its `meetings.jsonl`.

    `suite` and `control` say what the fixtures are. `panel` is to judge the run afterwards, so
    its models are checked before any meeting is held. Without `logs`, a run of scripted seats
    alone goes without inspect, which is several times faster.
    """
    manifest = manifest_for(fixtures, model, seats, suite, control)
    judges = panel.models(manifest.models) if panel else []
    folder = RunFolder(out or default_folder(manifest.models[0], manifest))
    watcher, connection = watcher or Watcher(), connection or Connection()
    with folder.locked():
        folder.adopt(manifest)
        host = _KeepingHost(fixtures, seats, folder, watcher, purse)
        host.write_rows()
        watcher.on_start(len(fixtures) - len(host.fixtures), len(fixtures))
        failure = None
        try:
            if host.fixtures:
                if purse:
                    purse.check()
                asyncio.run(check_endpoints([*manifest.models, *judges], connection))
                if logs or not all(map(is_scripted, manifest.models)):
                    failure = _evaluate(host, manifest, connection)
                else:
                    asyncio.run(_hold_scripted(host, model))
        except EndpointError as error:
            failure = str(error)
        except KeyboardInterrupt:
            failure = "interrupted"
        finally:
            host.write_rows()
    return Run(folder, manifest, list(host.rows.values()), failure)


async def _hold_scripted(host: Host, model: str | None) -> None:
    for fixture in host.fixtures.values():
        meeting = Meeting(fixture.scenario, fixture.settings, model, fixture.seats(host.seats))
        host.on_record(fixture, await meeting.run_async(partial(host.on_event, fixture)))


def default_folder(model: str, manifest: Frozen) -> Path:
    """Named after all that decides the results, so that only the same command resumes it."""
    digest = hashlib.sha256(manifest.model_dump_json().encode()).hexdigest()[:6]
    label = file_stem(model.rstrip("/").rpartition("/")[2].lower().replace(".", "-"))
    return Path("runs", f"{label}-{digest}")


def _evaluate(host: _KeepingHost, manifest: Manifest, connection: Connection) -> str | None:
    task = task_for(host, name="tourbench/meeting")
    failure = evaluate_into(host.folder, task, manifest.models, connection)
    if host.fatal:
        return str(host.fatal)
    errors = (row.error for row in host.rows.values() if row.error)
    return failure if failure == "interrupted" else next(errors, failure)


def evaluate_into(
    folder: Folder, task: inspect_ai.Task, models: Sequence[str], connection: Connection
) -> str | None:
    """Run `task` quietly on the first of `models`. Returns why it failed, if it did."""
    embedded = any(dialect_of(name) == "embedded" for name in models)
    logs = inspect_ai.eval(
        task,
        model=open_model(models[0], connection.base_url, memoize=False, **connection.model_args),
        log_dir=str(folder.path / "logs"),
        max_connections=connection.max_connections,
        # Samples side by side would push each other out of the embedded engine's prefix cache.
        max_samples=1 if embedded else None,
        display="none",
        log_level="error",
        log_realtime=False,
        log_model_api=False,
        ctl_server=False,
    )
    if not logs or logs[0].status == "cancelled":  # a second Ctrl-C leaves no log
        return "interrupted"
    return logs[0].error.message if logs[0].error else None


async def check_endpoints(models: Sequence[str], connection: Connection) -> None:
    """One cheap call to each model. `connection` is the first one's."""
    for name in dict.fromkeys(models):
        if not is_scripted(name):
            own = connection if name == models[0] else Connection()
            # Not shared with the run, because a client belongs to the event loop it was used in.
            async with open_model(name, own.base_url, memoize=False, **own.model_args) as model:
                await Adapter(model).check()
