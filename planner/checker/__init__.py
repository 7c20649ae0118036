"""TravelPlanner's thirteen constraints and six rates, in `official` and `strict` modes."""

from tourbench.planner.checker.modes import MODES, Mode
from tourbench.planner.checker.verdicts import (
    COMMONSENSE,
    HARD,
    Checked,
    Rate,
    Rates,
    check_plan,
    rates,
)

__all__ = [
    "COMMONSENSE",
    "HARD",
    "MODES",
    "Checked",
    "Mode",
    "Rate",
    "Rates",
    "check_plan",
    "rates",
]
