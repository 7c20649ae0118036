"""The names that `scripted/<policy>` can take."""

from collections.abc import Callable

from tourbench.catalogue import Catalogue
from tourbench.errors import InputError
from tourbench.scenario import Persona, Scenario
from tourbench.seats import scripted
from tourbench.seats.negotiator import NegotiatorSeat
from tourbench.shapes import suggestion
from tourbench.view import Seat

PREFIX = "scripted/"

Policy = Callable[[Scenario, Persona], Seat]


def _own_card_only(seat: Callable[[Persona, Catalogue], Seat]) -> Policy:
    return lambda scenario, persona: seat(persona, Catalogue.of(scenario))


POLICIES: dict[str, Policy] = {
    "random": _own_card_only(scripted.RandomSeat),
    "agreeable": _own_card_only(scripted.AgreeableSeat),
    "dictator": scripted.dictator,
    "negotiator": _own_card_only(NegotiatorSeat),
    "pool": scripted.pool,
    "oracle": scripted.oracle,
}


def is_scripted(model: str | None) -> bool:
    return bool(model and model.startswith(PREFIX))


def policy_for(model: str, scenario: Scenario) -> Policy:
    name = model.removeprefix(PREFIX)
    if name not in POLICIES:
        raise InputError(f"model {model!r}: no such policy{suggestion(name, POLICIES)}")
    if not scenario.places:
        raise InputError(
            f"scenario {scenario.id!r}: {model} needs a catalogue of places; "
            "only models can play the open track"
        )
    return POLICIES[name]
