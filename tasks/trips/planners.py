"""Who may plan: a model, or the one scripted policy that knows trips."""

from tourbench.errors import InputError
from tourbench.planner.scripted import SCRIPTED
from tourbench.seats.policies import is_scripted


def is_scripted_planner(model: str) -> bool:
    """Raises `InputError` for the scripted policies that only sit in meetings."""
    if is_scripted(model) and model != SCRIPTED:
        raise InputError(f"model {model!r}: only {SCRIPTED} can plan a trip by script")
    return is_scripted(model)
