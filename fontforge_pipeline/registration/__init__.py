"""Find the reference strokes in a picture of a character."""
