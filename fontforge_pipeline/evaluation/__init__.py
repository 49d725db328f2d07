"""Stage 4: evaluate glyphs with ten metrics and five structural rules."""
