"""Tables, the drift plot and the page for runs of the trip planner."""
