"""One module for each API function, and the glyph pipeline that they share."""
