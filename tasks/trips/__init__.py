"""TravelPlanner and its changing requests, as inspect tasks and as runs that resume."""
