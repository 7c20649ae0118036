"""One group's meetings in a study of recommenders, in the study's own process or in a worker."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from tourbench.errors import EndpointError
from tourbench.meeting import Meeting
from tourbench.models.journal import Journal
from tourbench.recommenders.answers import Recommender
from tourbench.recommenders.cases import Case
from tourbench.recommenders.guest import Participating, Tabling
from tourbench.settings import Settings
from tourbench.tasks.folder import file_stem
from tourbench.tasks.recommend_meetings import Hearing, Role, hearing_of, settings_for
from tourbench.view import Guest, Seat

if TYPE_CHECKING:
    from inspect_ai.model import Model


class Arm(NamedTuple):
    """One way for every group to meet."""

    role: Role | Literal["alone"] = "alone"
    system: str = ""

    def record_path(self, folder: Path, group: str) -> Path:
        name = file_stem("-".join(filter(None, self)))
        return folder / "meetings" / name / f"{file_stem(group)}.json"


class Met(NamedTuple):
    arm: Arm
    hearing: Hearing
    record: str
    """As JSON."""
    failure: EndpointError | None


class Agenda(NamedTuple):
    """The meetings of one group. They share a journal, so they are held one after another."""

    case: Case
    arms: dict[Arm, Tabling | None]
    """With the plan that is put before each jury."""
    model: str
    settings: Settings

    async def meet(
        self,
        arm: Arm,
        system_for: Callable[[str], Recommender],
        model: "Model | None",
        journal: Journal,
    ) -> Met:
        scenario = self.case.scenario
        assert scenario
        guest: tuple[Guest, Seat] | None = None
        if arm.role != "alone":
            seat = self.arms[arm] or Participating(system_for(arm.system), self.case)
            guest = Guest(role=arm.role), seat
        meeting = Meeting(
            scenario,
            settings_for(scenario, self.settings),
            self.model,
            models=dict.fromkeys(scenario.names, model) if model else {},
            journal=journal,
            guest=guest,
        )
        record = await meeting.run_async()
        return Met(arm, hearing_of(record), record.model_dump_json(), meeting.failure)
