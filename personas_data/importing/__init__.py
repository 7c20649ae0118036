"""Making a catalogue from a user's own file of places."""
