"""Stage 1: character sets, variant forms, reference strokes and symbols."""
