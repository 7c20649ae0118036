"""Scenarios by the name of a shipped set or by the path of a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tourbench.errors import InputError
from tourbench.files import constrain, read_scenarios
from tourbench.personas_data.shipped import SET_NAMES, load_shipped
from tourbench.scenario import Scenario
from tourbench.shapes import suggestion

DEFAULT_SET = "v1"


def load_scenarios(source: str | Path, constraints: Mapping[str, Any] = {}) -> list[Scenario]:
    """`constraints` replace those of the same name in each scenario."""
    if isinstance(source, str) and source in SET_NAMES:
        return constrain(load_shipped(source), constraints)
    if not Path(source).exists():
        hint = suggestion(str(source), SET_NAMES)
        raise InputError(f"{source}: no such file, and no shipped set of that name{hint}")
    return read_scenarios(source, constraints)
