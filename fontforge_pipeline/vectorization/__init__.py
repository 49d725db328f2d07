"""Stage 5: convert glyph bitmaps to outlines."""
