"""The em square of every font that is built, in font units with y up."""

UNITS_PER_EM = 1000
ASCENT = 880
DESCENT = -120
