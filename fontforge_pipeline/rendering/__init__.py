"""Stage 2: render the source glyph of each character."""
