"""Who may plan: a model, or the one scripted policy that knows trips."""

from tourbench.errors import InputError
from tourbench.planner.scripted import SCRIPTED
from tourbench.seats.policies import is_scripted


def is_scripted_planner(model: str, *, knows_request: bool = True) -> bool:
    """Raises `InputError` for a script that cannot do the job."""
    if is_scripted(model) and model != SCRIPTED:
        raise InputError(f"model {model!r}: only {SCRIPTED} can plan a trip by script")
    if is_scripted(model) and not knows_request:
        raise InputError(f"{SCRIPTED} reads the queries' constraints, which the test split lacks")
    return is_scripted(model)
