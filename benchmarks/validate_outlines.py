"""List the glyphs in which FontForge finds a wrong direction, an intersection or an open contour.

fontforge -lang=py -script benchmarks/validate_outlines.py FONT...
"""

import sys

import fontforge

DEFECTS_BY_BIT = {0x2: "open contour", 0x4: "self-intersection", 0x8: "wrong direction"}

has_defects = False
for path in sys.argv[1:]:
    states = {glyph.glyphname: glyph.validate(True) for glyph in fontforge.open(path).glyphs()}
    for bit, defect in DEFECTS_BY_BIT.items():
        names = [name for name, state in states.items() if state & bit]
        print(f"{path}: {defect} in {len(names)} of {len(states)} glyphs", *names[:20])
        has_defects = has_defects or bool(names)
sys.exit(has_defects)
