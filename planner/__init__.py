"""Multi-day trips: the hierarchical planner, with its sandbox, checker and training."""
