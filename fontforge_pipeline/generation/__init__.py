"""Stage 3: generate glyph bitmaps in a style."""
