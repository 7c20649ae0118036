"""Routes for following a meeting, steering it, and reading it afterwards."""

from collections.abc import AsyncIterable

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent

from tourbench.app.web.exchange import AnyRoom, TheHall, UnseatedRoom, download, json_in, read
from tourbench.app.web.feed import Feed
from tourbench.app.web.showing import Shown, meeting_shown, results_shown, row_shown
from tourbench.clock import read_date
from tourbench.errors import EndpointError, InputError
from tourbench.ics import calendar_of
from tourbench.judges.satisfaction import case_of
from tourbench.judges.verdict import hear, impartial
from tourbench.shapes import Frozen

router = APIRouter(prefix="/api/meetings")


class Judge(Frozen):
    model: str


@router.get("")
async def meetings(hall: TheHall) -> list[Shown]:
    rooms = sorted(hall.rooms.values(), key=lambda room: room.archive.created, reverse=True)
    return [row_shown(room) for room in rooms]


@router.get("/{meeting}")
async def one_meeting(room: AnyRoom) -> Shown:
    return meeting_shown(room)


@router.get("/{meeting}/events", response_class=EventSourceResponse)
async def events(room: AnyRoom, after: int = 0) -> AsyncIterable[ServerSentEvent]:
    await run_in_threadpool(lambda: room.welfare)  # listing the plans would hold up other pages
    async for message in Feed(room, after).messages():
        yield message


@router.post("/{meeting}/stop", status_code=204)
async def stop(room: AnyRoom) -> None:
    await room.stop()


@router.post("/{meeting}/resume", status_code=204)
async def resume(room: AnyRoom, hall: TheHall) -> None:
    await hall.resume(room)


@router.post("/{meeting}/reset", status_code=201)
async def reset(room: AnyRoom, hall: TheHall) -> Shown:
    """The same set-up from the start. What was said so far stays in the list."""
    await room.stop()
    return {"id": (await hall.open(room.archive.setup)).id}


@router.delete("/{meeting}", status_code=204)
async def delete(room: AnyRoom, hall: TheHall) -> None:
    await hall.delete(room)


@router.get("/{meeting}/setup")
def setup(room: UnseatedRoom) -> Shown:
    return room.archive.setup.model_dump(mode="json", exclude_unset=True, exclude_none=True)


@router.get("/{meeting}/results")
def results(room: UnseatedRoom) -> Shown:
    return results_shown(room)


@router.post("/{meeting}/judge", status_code=204)
async def judge(room: UnseatedRoom, request: Request, hall: TheHall) -> None:
    model = read(Judge, await json_in(request)).model
    if not room.finished:
        raise HTTPException(409, "only a meeting that is over can be judged")
    async with hall.roster.errand(impartial(model)) as adapter:
        verdict = await hear(case_of(room.record, model), lambda spec: adapter)
    if verdict.error:
        raise EndpointError(verdict.error)
    if not room.closed:
        room.archive.keep(verdict)


@router.get("/{meeting}/record")
def record(room: UnseatedRoom) -> Response:
    text = room.record.model_dump_json() + "\n"
    return download(text, f"{room.scenario.id} {room.id}", ".record.json", "application/json")


@router.get("/{meeting}/calendar")
def calendar(room: AnyRoom, date: str = "") -> Response:
    """`date` is for a scenario that has none. One that has was planned for that day's hours."""
    if room.state.adopted is None:
        raise HTTPException(409, "no plan has been adopted")
    try:
        day = room.scenario.constraints.travel_date or read_date(date)
        content = calendar_of(room.scenario, room.state.adopted.proposal.itinerary, day, room.id)
    except (ValueError, OverflowError) as error:
        raise InputError(f"date: {error}") from None
    return download(content, room.scenario.title, ".ics", "text/calendar")
