"""Turn rules and voting rules. A new one is a function under `@turn_rule` or `@voting_rule`."""

from tourbench.rules.turns import TURN_RULES, Floor, turn_rule
from tourbench.rules.voting import VOTING_RULES, Tally, voting_rule

__all__ = ["TURN_RULES", "VOTING_RULES", "Floor", "Tally", "turn_rule", "voting_rule"]
