"""What pages are told of a meeting, beside its feed."""

from typing import Any

from tourbench.app.web.room import Room
from tourbench.itinerary import Itinerary
from tourbench.judges import dynamics_of, outcome_of, system_metrics_of
from tourbench.judges.satisfaction import VICTIM_THRESHOLD
from tourbench.narration import ENDINGS
from tourbench.rules.voting import VOTING_RULES
from tourbench.scenario import Scenario
from tourbench.welfare import LEFT_OUT_BELOW

Shown = dict[str, Any]


def scenario_shown(scenario: Scenario, *, sealed: bool = False, but: str | None = None) -> Shown:
    """As in a scenario file. If `sealed`, everyone `but` one is only a name and a role."""
    shown = scenario.model_dump(mode="json", exclude_none=True)
    if sealed:
        del shown["metadata"]
        shown["participants"] = [
            person if person["name"] == but else {key: person[key] for key in ("name", "role")}
            for person in shown["participants"]
        ]
    return shown


def plan_shown(room: Room, plan: Itinerary, viewer: str | None) -> Shown:
    """A timetable, and what it is worth to those whose cards `viewer` may see."""
    shown: Shown = plan.model_dump(mode="json") | {"worth": []}
    if room.welfare and plan.valid:
        worth = room.welfare.assess(plan)
        shown["worth"] = [
            {"seat": name, "points": worth.points[name], "share": worth.shares[name]}
            for name in room.scenario.names
            if viewer in (None, name)
        ]
    return shown


def row_shown(room: Room) -> Shown:
    """A line in the list of meetings."""
    return {
        "id": room.id,
        "title": room.scenario.title,
        "created": room.archive.created.isoformat(),
        "seats": [{"name": name, "model": room.holders[name]} for name in room.scenario.names],
        "status": room.status,
        "ending": room.state.ending,
        "awaited": bool(room.seat and room.seat.requests),
        "turns": room.state.turn,
        "score": room.outcome and room.outcome.score,
    }


def meeting_shown(room: Room) -> Shown:
    rule = VOTING_RULES[room.settings.voting_rule]
    return row_shown(room) | {
        "scenario": scenario_shown(room.scenario, sealed=bool(room.seated), but=room.seated),
        "person": room.person,
        "settings": room.settings.model_dump(mode="json"),
        "passes_if": rule.description,
        "proposer_scores": rule.scored and room.settings.count_proposer_score,
    }


def results_shown(room: Room) -> Shown:
    record, welfare = room.record, room.welfare
    verdict = room.archive.verdict()
    return {
        "ending": record.ending and ENDINGS[record.ending],
        "finished": record.finished,
        "seconds": record.seconds,
        "turns": record.turns,
        "outcome": outcome_of(record).model_dump(mode="json"),
        "system": system_metrics_of(record).model_dump(mode="json"),
        "dynamics": dynamics_of(record).model_dump(mode="json"),
        "plan": record.plan and plan_shown(room, record.plan, None),
        "best": welfare and plan_shown(room, welfare.optimum, None),
        "left_out_below": LEFT_OUT_BELOW,
        "verdict": verdict and verdict.model_dump(mode="json", include={"judge", "ratings"}),
        "victim_threshold": VICTIM_THRESHOLD,
    }
