"""Scenario sets: the shipped ones, and the user's own."""

from tourbench.personas_data.loading import DEFAULT_SET, load_scenarios

__all__ = ["DEFAULT_SET", "load_scenarios"]
