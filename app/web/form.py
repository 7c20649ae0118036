"""The set-up form's fields, read from the declarations that the command line also uses."""

import re
from typing import Any

from pydantic import BaseModel

from tourbench.rules.turns import PARALLEL, TURN_RULES
from tourbench.rules.voting import VOTING_RULES
from tourbench.scenario import Card, Constraints, Persona
from tourbench.settings import PRESETS, SeatSpec, Settings


def form_fields() -> dict[str, Any]:
    rules = {
        "turn_rule": [*TURN_RULES],
        "vote_order": [PARALLEL, *TURN_RULES],
        "voting_rule": [*VOTING_RULES],
    }
    settings = _fields(Settings)
    for name, choices in rules.items():
        settings[name]["choices"] = choices
    return {
        "settings": settings,
        "presets": PRESETS,
        "seat": _fields(SeatSpec, without="model"),
        "constraints": _fields(Constraints),
        "persona": _fields(Persona, without="utility"),
        "card": _fields(Card, without="places"),
    }


def _fields(shape: type[BaseModel], without: str = "") -> dict[str, dict[str, Any]]:
    fields = {}
    for name, schema in shape.model_json_schema()["properties"].items():
        if name != without:
            value = schema | schema.get("anyOf", [{}])[0]  # an optional field is its type, or null
            fields[name] = {
                "name": name,
                "type": value.get("format", value.get("type")),
                "help": _in_words(schema.get("description", "")),
                "default": schema.get("default"),
                "choices": value.get("enum"),
                "min": value.get("minimum"),
                "max": value.get("maximum"),
            }
    return fields


def _in_words(description: str) -> str:
    """A declaration names things as code does, and the form as its labels do."""
    text = re.sub("`(.+?)`", r"“\1”", " ".join(description.replace("_", " ").split()))
    return text[:1].upper() + text[1:]
