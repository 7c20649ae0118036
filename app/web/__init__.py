"""The web app: set up a meeting, watch it, and take a seat."""
