"""Group recommenders: the baselines, the ways in for a user's own, and their exact measures."""
