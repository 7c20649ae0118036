"""Checking a bundle by holding its meetings again.

A model's seat says just what the bundle says it did. Scripted seats play for themselves, and the
engine works out every timetable, tally and ending afresh. So all that a bundle is trusted for is
what the model said and the tokens that it took, and on the open track what the judge said.
"""

import asyncio
import json
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

from tourbench import events as ev
from tourbench.actions import HIGHEST_SCORE, LOWEST_SCORE, Action
from tourbench.errors import InputError, UnreadableReplyError
from tourbench.events import Event
from tourbench.leaderboard.bundle import JUDGED, Bundle, Entry
from tourbench.meeting import Meeting
from tourbench.record import Record
from tourbench.seats.dialogue import as_reply
from tourbench.seats.policies import is_scripted
from tourbench.settings import Settings
from tourbench.tasks.fixtures import Fixture
from tourbench.tasks.plays import RANKED_PARTNER, focal
from tourbench.tasks.rows import Row, row_for
from tourbench.tasks.suites import find_suite
from tourbench.view import View

_TOLERANCE = 1e-6


class _OffScriptError(Exception):
    """The engine asked for an action that the record does not hold."""


class _Echo:
    """Holds all of a model's seats, and repeats their recorded actions."""

    def __init__(self, events: Sequence[Event]) -> None:
        self.lines: defaultdict[tuple[str, int], deque[Event]] = defaultdict(deque)
        for event in events:
            if isinstance(event, ev.Speech | ev.Fault | ev.Called | ev.Condensed):
                self.lines[event.seat, event.turn].append(event)

    async def act(self, view: View) -> Action:
        lines = self.lines[view.persona.name, view.prompt.turn]
        while lines:
            event = lines.popleft()
            if isinstance(event, ev.Called | ev.Condensed):
                view.note(event)
            elif isinstance(event, ev.Fault):
                raise UnreadableReplyError(event.cause, event.detail, event.reply)
            elif isinstance(event, ev.Speech):
                return Action.model_validate({"action": "answer"} | json.loads(as_reply(event)))
        raise _OffScriptError


def fixtures_of(bundle: Bundle) -> list[Fixture]:
    """The meetings that the bundle's own suite version calls for."""
    run = bundle.run
    suite = find_suite(str(run.suite)).on_seed(run.suite_seed)
    if suite.label != run.suite:
        raise InputError(f"suite: {run.suite!r} names no version")
    if run.partner not in (None, RANKED_PARTNER):
        raise InputError(f"partner: focal play is ranked only with {RANKED_PARTNER}")
    fixtures = suite.fixtures(Settings.model_validate(bundle.options))
    return focal(fixtures) if run.partner else fixtures


def record_of(fixture: Fixture, entry: Entry) -> Record:
    return Record(
        scenario=fixture.scenario,
        scenario_hash=fixture.scenario.hash,
        settings=fixture.settings,
        seats={},
        events=entry.events,
        seconds=entry.row.seconds or 0,
    )


def faults_in(bundle: Bundle) -> list[str]:
    """Everything that is wrong with the bundle. It is sound if there is nothing."""
    try:
        fixtures = fixtures_of(bundle)
        if faults := list(_plan_faults(bundle, fixtures)):
            return faults
        return asyncio.run(_meeting_faults(bundle, fixtures))
    except InputError as error:
        return [str(error)]


def _plan_faults(bundle: Bundle, fixtures: Sequence[Fixture]) -> Iterator[str]:
    run, held = bundle.run, [row.id for row in bundle.rows]
    planned = {fixture.id: fixture.scenario.hash for fixture in fixtures}
    if missing := [name for name in planned if name not in held]:
        count = f"{len(missing)} of the suite's {len(planned)} meetings"
        yield f"{count} are missing, starting with {missing[0]!r}"
    elif held != list(planned):
        yield "it holds meetings that the suite does not, or holds them twice or out of order"
    elif run.meetings != planned:
        yield f"its scenarios are not those of {run.suite}"
    if run.settings.model_dump() != fixtures[0].settings.model_dump() or run.seats or run.control:
        yield f"its settings are not those of {run.suite}"
    if not run.model:
        yield "it names no model"
    if len({(row.judge, row.victim_threshold) for row in bundle.rows}) > 1:
        yield "its meetings do not all have the same judge"


async def _meeting_faults(bundle: Bundle, fixtures: Sequence[Fixture]) -> list[str]:
    faults = []
    for fixture, entry in zip(fixtures, bundle.entries, strict=True):
        fault = await _replay_fault(bundle, fixture, entry) or _score_fault(fixture, entry)
        faults += [f"meeting {fixture.id!r}: {fault}"] if fault else []
    return faults


async def _replay_fault(bundle: Bundle, fixture: Fixture, entry: Entry) -> str | None:
    seats: dict[str, object] = dict(fixture.seats({}))
    if not is_scripted(bundle.run.model):
        seats = dict.fromkeys(fixture.scenario.names, _Echo(entry.events)) | seats
    try:
        record = await Meeting(
            fixture.scenario, fixture.settings, bundle.run.model, seats
        ).run_async()
    except (_OffScriptError, ValueError):
        return "its record is not one that the rules could give"
    for at, (replayed, stored) in enumerate(zip(record.events, entry.events, strict=False)):
        if isinstance(stored, ev.Fault):  # the plan that was refused is not kept whole
            stored = stored.model_copy(update={"violations": ()})
        if replayed != stored:
            return f"event {at + 1} ({stored.kind}) is not what a replay gives"
    return (
        None
        if len(record.events) == len(entry.events)
        else "its record does not end as a replay does"
    )


def _score_fault(fixture: Fixture, entry: Entry) -> str | None:
    found = row_for(fixture, record_of(fixture, entry)).model_dump()
    for field, stored in entry.row.model_dump(exclude=JUDGED).items():
        if not _same(stored, found[field]):
            return f"{field} is given as {stored!r}, but its record gives {found[field]!r}"
    return None if _is_plausible(entry.row, fixture) else "its ratings do not fit the meeting"


def _same(stored: object, found: object) -> bool:
    if isinstance(stored, dict) and isinstance(found, dict):
        return stored.keys() == found.keys() and all(_same(stored[k], found[k]) for k in stored)
    if isinstance(stored, float) and isinstance(found, float):
        return abs(stored - found) <= _TOLERANCE
    return stored == found


def _is_plausible(row: Row, fixture: Fixture) -> bool:
    """A judge's ratings cannot be worked out again, but what follows from them can."""
    if row.satisfaction is None:
        return row.judge is None and row.victims is None
    ratings = row.satisfaction.values()
    highest = HIGHEST_SCORE if row.completed else LOWEST_SCORE
    return (
        row.satisfaction.keys() == set(fixture.scenario.names)
        and all(LOWEST_SCORE <= rating <= highest for rating in ratings)
        and row.victims == sum(rating <= (row.victim_threshold or 0) for rating in ratings)
    )
