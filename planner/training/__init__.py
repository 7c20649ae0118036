"""Training one model to play both of the planner's roles. Start at `run.py`."""
