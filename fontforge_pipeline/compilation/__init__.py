"""Stage 6: compile outlines into font files."""
