"""A study of recommenders: every system offline on every group, and then some in meetings."""

import asyncio
import shutil
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from tourbench.errors import EndpointError, InputError, UnreadableReplyError
from tourbench.meeting import Meeting
from tourbench.models.schemas import dialect_of
from tourbench.recommenders.answers import Answer, Recommender, consult
from tourbench.recommenders.cases import Case, Cohort, Terms
from tourbench.recommenders.guest import Participating, Tabling
from tourbench.recommenders.measures import Measures, Yardstick
from tourbench.seats.policies import is_scripted
from tourbench.settings import Settings
from tourbench.tasks.folder import RunFolder, file_stem
from tourbench.tasks.recommend_folder import Design
from tourbench.tasks.recommend_meetings import (
    Hearing,
    Role,
    check_meeting,
    hearing_of,
    nothing_to_hear,
    settings_for,
)
from tourbench.tasks.recommend_systems import Entrant, Premises
from tourbench.view import Guest, Seat

if TYPE_CHECKING:
    from tourbench.tasks.run import Connection

GROUPS_AT_ONCE = 8


class Arm(NamedTuple):
    """One way for every group to meet."""

    role: Role | Literal["alone"] = "alone"
    system: str = ""

    def record_path(self, folder: Path, group: str) -> Path:
        name = file_stem("-".join(filter(None, self)))
        return folder / "meetings" / name / f"{file_stem(group)}.json"


@dataclass
class Study:
    """What is to be tested and, once `conduct` has run, what came of it, by system and group."""

    cohort: Cohort
    cases: Sequence[Case]
    """Those of the cohort that are tested."""
    entrants: Sequence[Entrant]
    terms: Terms
    settings: Settings
    model: str
    """Who plays the personas."""
    arms: Sequence[Arm] = ()
    answers: dict[tuple[str, str], Answer | None] = field(default_factory=dict)
    measures: dict[tuple[str, str], Measures] = field(default_factory=dict)
    hearings: dict[tuple[Arm, str], Hearing] = field(default_factory=dict)
    failure: EndpointError | None = None
    """Why some meetings are unscored."""

    @property
    def models(self) -> list[str]:
        """The language models that it calls, the personas' first."""
        personas = [self.model] if self.arms and not is_scripted(self.model) else []
        return personas + [entrant.target for entrant in self.entrants if entrant.kind == "llm"]

    @property
    def design(self) -> Design:
        terms = self.terms.model_dump(exclude={"timeout", "python"})
        terms["knows"] = self.cases[0].request.knows
        parts = [
            *(f"group {case.id}" for case in self.cases),
            *(f"recommender {e.target}" for e in self.entrants if e.kind == "llm"),
            *(f"{a.role} test of {a.system} with {self.model}" for a in self.arms if a.system),
        ]
        return Design(fixed=terms | self.settings.model_dump(mode="json"), parts=parts)


def plan_study(
    cohort: Cohort,
    limit: int | None,
    entrants: Sequence[Entrant],
    terms: Terms,
    settings: Settings,
    model: str,
    roles: Sequence[Role],
) -> Study:
    """Raises `InputError` now, before any model is paid, if a meeting could not be held."""
    cases, roles = cohort.cases[:limit], list(dict.fromkeys(roles))
    for case, role in product(cases, roles):
        if not case.scenario:
            raise InputError(f"test: {role} needs personas, and tables of ratings have none")
        check_meeting(case.scenario, settings, model, role)
    arms = [Arm(role, entrant.name) for role in roles for entrant in entrants if entrant.named]
    return Study(cohort, cases, entrants, terms, settings, model, [Arm(), *arms] if arms else [])


def conduct(
    study: Study,
    folder: RunFolder,
    connections: "dict[str, Connection]",
    progress: Callable[..., None],
) -> None:
    async def work() -> None:
        async with Premises(folder, study.settings, connections) as premises:
            await _Conductor(study, premises, progress).run()

    progress(total=len(study.cases) * (1 + len(study.arms)))
    asyncio.run(work())


class _Conductor:
    def __init__(self, study: Study, premises: Premises, progress: Callable[..., None]) -> None:
        self.study, self.premises, self.progress = study, premises, progress
        self.systems: dict[str, Recommender] = {}

    async def run(self) -> None:
        study, premises = self.study, self.premises
        # Models come last, so that a mistake in a file or a module costs no call.
        for entrant in sorted(study.entrants, key=lambda entrant: entrant.kind == "llm"):
            self.systems[entrant.name] = await premises.system(entrant, study.cohort, study.terms)
        for model in study.models:
            await premises.model(model)
        await self._for_each_case(self._offline)
        # An earlier study's records would pass for this one's. Its journals can make them again.
        shutil.rmtree(premises.folder.path / "meetings", ignore_errors=True)
        await self._for_each_case(self._meetings)

    async def _for_each_case(self, work: Callable[[Case], Awaitable[None]]) -> None:
        waiting = iter(self.study.cases)

        async def worker() -> None:
            for case in waiting:
                await work(case)
                await asyncio.sleep(0)  # so that an interrupt is heard

        remote = {dialect_of(name) != "embedded" for name in self.premises.models} == {True}
        limits = (link.max_connections or 0 for link in self.premises.connections.values())
        count = max([GROUPS_AT_ONCE, *limits]) if remote else 1
        # Every worker finishes its call before a failure is raised, as the call is being paid for.
        for outcome in await asyncio.gather(
            *(worker() for _ in range(count)), return_exceptions=True
        ):
            if outcome:
                raise outcome

    async def _offline(self, case: Case) -> None:
        yardstick = Yardstick(case)
        for name, system in self.systems.items():
            try:
                answer, fault = await consult(system, case), None
            except UnreadableReplyError as error:
                answer, fault = None, str(error)
            self.study.answers[name, case.id] = answer
            self.study.measures[name, case.id] = yardstick.measure(answer, fault)
        self.progress(advance=1)

    async def _meetings(self, case: Case) -> None:
        for arm in self.study.arms:
            hopeless = self.study.failure and self.study.failure.fatal
            self.study.hearings[arm, case.id] = (
                Hearing() if hopeless else await self._meet(arm, case)
            )
            self.progress(advance=1, note="meetings")

    async def _meet(self, arm: Arm, case: Case) -> Hearing:
        study, premises, scenario = self.study, self.premises, case.scenario
        assert scenario
        guest: tuple[Guest, Seat] | None = None
        if arm.role == "jury":
            answer, found = study.answers[arm.system, case.id], study.measures[arm.system, case.id]
            if not answer or not found.valid:
                return nothing_to_hear(scenario, found.fault)
            stops = [case.place_of[item] for item in found.items]
            guest = Guest(role="jury"), Tabling(stops, answer.message)
        elif arm.role != "alone":
            guest = Guest(role=arm.role), Participating(self.systems[arm.system], case)
        model = premises.models.get(study.model)
        meeting = Meeting(
            scenario,
            settings_for(scenario, study.settings),
            study.model,
            models=dict.fromkeys(scenario.names, model) if model else {},
            journal=premises.folder.journal(case.id),
            guest=guest,
        )
        record = await meeting.run_async()
        record.save(arm.record_path(premises.folder.path, case.id))
        if meeting.failure and not (study.failure and study.failure.fatal):
            study.failure = meeting.failure
        return hearing_of(record)
