"""inspect tasks, and runs of them. Only the modules that need inspect import it."""
