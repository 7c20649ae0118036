"""Every meeting of one server, and the limits on them."""

import asyncio
import logging
from pathlib import Path

from fastapi import HTTPException
from fastapi.concurrency import run_in_threadpool

from tourbench.app.web.archive import Archive, Setup
from tourbench.app.web.room import Room
from tourbench.app.web.roster import HUMAN, SCRIPTED, Roster, load_inspect
from tourbench.errors import InputError
from tourbench.meeting import check_playable
from tourbench.seating import by_name, seat_specs

logger = logging.getLogger(__name__)

MAX_RUNNING = 32
MAX_KEPT = 1000


class Hall:
    def __init__(self, folder: Path, roster: Roster) -> None:
        self.folder = folder
        self.roster = roster
        self.rooms: dict[str, Room] = {}
        self._door = asyncio.Lock()
        """Held while a meeting starts or goes, so that two clicks cannot both get through."""
        for cover in folder.glob("*/meeting.json"):
            try:
                self.rooms[cover.parent.name] = Room(Archive(cover.parent))
            except (ValueError, OSError) as error:
                logger.warning("Left out of the list of meetings: %s", error)

    def room(self, meeting: str) -> Room:
        if meeting not in self.rooms:
            raise HTTPException(404, "there is no such meeting; it may have been deleted")
        return self.rooms[meeting]

    def is_being_played(self, scenario_id: str) -> bool:
        """Whether a person holds a seat in a meeting on that scenario."""
        return any(room.seated and room.scenario.id == scenario_id for room in self.rooms.values())

    async def open(self, setup: Setup) -> Room:
        setup = setup.model_copy(update={"seats": by_name(setup.scenario, setup.seats)})
        await run_in_threadpool(self._check, setup)
        async with self._door:
            self._check_space()
            if len(self.rooms) >= MAX_KEPT:
                raise HTTPException(429, f"{MAX_KEPT:,} meetings are kept; delete some first")
            room = Room(Archive.create(self.folder, setup))
            try:
                await room.start()
            except Exception:
                room.archive.delete()
                raise
            self.rooms[room.id] = room
        return room

    async def resume(self, room: Room) -> None:
        await run_in_threadpool(self._check, room.archive.setup)
        async with self._door:
            if not (room.running or room.finished or room.closed):
                self._check_space()
                await room.start()

    async def delete(self, room: Room) -> None:
        async with self._door:
            if self.rooms.pop(room.id, None):
                await room.close()
                room.archive.delete()

    async def recover(self) -> None:
        """Go on with the meetings that were running when the last server was killed."""
        for room in [room for room in self.rooms.values() if room.state.ending is None]:
            try:
                await self.resume(room)
            except (InputError, HTTPException) as error:
                room.trouble = str(getattr(error, "detail", error))

    async def close(self) -> None:
        await asyncio.gather(*(room.close() for room in self.rooms.values()))

    def _check(self, setup: Setup) -> None:
        holders = {name: spec.model for name, spec in setup.seats.items()}
        for name, model in holders.items():
            if model not in (HUMAN, *SCRIPTED):
                self.roster.check(model, f"seat {name}")
                load_inspect()
        if list(holders.values()).count(HUMAN) > 1:
            raise InputError("seats: a person can hold only one seat of a meeting")
        seat_specs(setup.scenario, setup.settings, None, setup.seats)
        check_playable(setup.scenario, setup.settings)

    def _check_space(self) -> None:
        if sum(room.running for room in self.rooms.values()) >= MAX_RUNNING:
            raise HTTPException(429, f"{MAX_RUNNING} meetings are running; stop one first")
