"""Routes for the person who holds a seat."""

from fastapi import APIRouter, Request
from pydantic import Field

from tourbench.actions import Action
from tourbench.app.web.exchange import AnyRoom, TheHall, json_in, read
from tourbench.app.web.room import Room
from tourbench.app.web.showing import Shown, plan_shown
from tourbench.seats.human import HumanSeat, OutOfTurnError, plan_in
from tourbench.settings import SeatSpec
from tourbench.shapes import Frozen
from tourbench.view import Briefing

router = APIRouter(prefix="/api/meetings/{meeting}")


class Revision(Frozen):
    model: str
    draft: Action
    instruction: str = Field("", max_length=2000)


@router.post("/requests/{asked}", status_code=204)
async def act(room: AnyRoom, asked: str, request: Request) -> None:
    action = read(Action, await json_in(request))
    _seat_in(room).hand_in(asked, action)


@router.post("/requests/{asked}/draft")
async def draft(room: AnyRoom, asked: str, request: Request, hall: TheHall) -> Shown:
    wanted = read(Revision, await json_in(request))
    view = _seat_in(room).view(asked)
    async with hall.roster.errand(SeatSpec(model=wanted.model)) as adapter:
        from tourbench.seats.ghostwriter import draft_plan

        proposal = await draft_plan(adapter, view, wanted.draft, wanted.instruction)
    return proposal.model_dump(mode="json", include={"message", "stops", "itinerary"})


@router.post("/check")
async def check(room: AnyRoom, request: Request) -> Shown:
    """The timetable of a draft, with its violations and its worth to the person."""
    proposal = read(Action, await json_in(request))
    plan = plan_in(proposal, Briefing.of(room.scenario, room.settings))
    return plan_shown(room, plan, room.seated)


def _seat_in(room: Room) -> HumanSeat:
    if room.seat is None:
        raise OutOfTurnError("the meeting is not waiting for you")
    return room.seat
