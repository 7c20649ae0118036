"""Scenarios by the name of a shipped set or by the path of a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tourbench.errors import InputError
from tourbench.files import read_scenarios
from tourbench.scenario import Scenario

DEFAULT_SET = "demo"

_SETS = Path(__file__).parent / "sets"


def load_scenarios(source: str | Path, constraints: Mapping[str, Any] = {}) -> list[Scenario]:
    """`constraints` replace those of the same name in each scenario."""
    if source == "demo":
        return read_scenarios(_SETS / "demo.json", constraints)
    if not Path(source).exists():
        raise InputError(f"{source}: no such file, and no shipped set of that name")
    return read_scenarios(source, constraints)
