"""The reference policy. It is no model, and it reads a query's structured fields."""

from tourbench.planner.scripted.policy import SCRIPTED, ScriptedPolicy

__all__ = ["SCRIPTED", "ScriptedPolicy"]
