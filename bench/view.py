"""What a seat may see, and what a seat is."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, runtime_checkable

from tourbench import events as ev
from tourbench.actions import Action
from tourbench.catalogue import Catalogue
from tourbench.events import Event
from tourbench.scenario import Card, Constraints, Persona, Scenario
from tourbench.settings import Settings
from tourbench.state import Ballot, State, Wishes


class Briefing(NamedTuple):
    """The part of a scenario that is common knowledge."""

    id: str
    title: str
    global_goals: str
    names: tuple[str, ...]
    facilitator: str | None
    constraints: Constraints
    catalogue: Catalogue | None
    cards: Mapping[str, Card]
    """Empty, except in the control with `open_cards`."""

    @classmethod
    def of(cls, scenario: Scenario, settings: Settings) -> "Briefing":
        shown = scenario.participants if settings.open_cards else ()
        return cls(
            scenario.id,
            scenario.title,
            scenario.global_goals,
            scenario.names,
            scenario.facilitator,
            scenario.constraints,
            Catalogue.of(scenario) if scenario.places else None,
            {persona.name: persona.utility for persona in shown if persona.utility},
        )


@dataclass(frozen=True)
class View:
    """The meeting as one seat knows it, at the moment when it must act."""

    persona: Persona
    briefing: Briefing
    settings: Settings
    prompt: ev.Prompted
    """What is asked of the seat, and the actions allowed."""
    question: ev.Asked | None
    ballot: Ballot | None
    ballots: tuple[Ballot, ...]
    adopted: Ballot | None
    satisfied: frozenset[str]
    wishes: Mapping[str, Wishes]
    conversation_turns: int
    condensed: ev.Condensed | None
    history: Callable[[int], Sequence[Event]]
    """The events that the seat may see, from a given turn on."""
    note: Callable[[ev.Called | ev.Condensed], None]
    """Puts the seat's own bookkeeping on the record."""


@runtime_checkable
class Seat(Protocol):
    """Anything that can take part: a model, a scripted policy, a person or a recommender."""

    async def act(self, view: View) -> Action:
        """One action from `view.prompt.allowed`. Raise `UnreadableReplyError` to be asked again."""
        ...


def view_of(
    persona: Persona, briefing: Briefing, settings: Settings, state: State, prompt: ev.Prompted
) -> View:
    """The one way by which anything reaches a seat."""

    def history(since: int) -> list[Event]:
        recent = state.events[bisect_left(state.events, since, key=lambda event: event.turn) :]
        return [seen for event in recent if (seen := as_seen_by(persona.name, event, settings))]

    return View(
        persona=persona,
        briefing=briefing,
        settings=settings,
        prompt=prompt,
        question=state.question,
        ballot=state.ballot,
        ballots=state.ballots,
        adopted=state.adopted,
        satisfied=state.satisfied,
        wishes=state.wishes,
        conversation_turns=state.conversation_turns,
        condensed=state.condensed.get(persona.name),
        history=history,
        note=state.add,
    )


def as_seen_by(seat: str, event: Event, settings: Settings) -> Event | None:
    """The event with whatever `seat` may not know taken out, or None if nothing is left."""
    match event:
        case ev.Called() | ev.Condensed():
            return None
        case ev.Deadlocked():
            return event if event.mediated else None
        case ev.SeatEvent() if event.seat == seat:
            return event
        case ev.Prompted() | ev.Retried():
            return None
        case ev.Failed():
            return ev.Failed(turn=event.turn, seat=event.seat, duty=event.duty, cause="", detail="")
        case ev.Reflected() | ev.Searched() if not settings.share_reflections:
            wishes = event.model_dump(include={"turn", "seat", "wants", "avoids"})
            return ev.Reflected(**wishes) if event.wants or event.avoids else None
    return event
