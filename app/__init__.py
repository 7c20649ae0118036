"""The command line. It composes the other packages, and holds no logic of its own."""
