"""Group recommenders: the baselines, and the ways in for your own."""
