"""Write data/symbols.ttf: a subset of AR PL KaitiM GB, with GBK's and Big5's others from UKai.

python -m fontforge_pipeline.charsets.subset_symbols gkai00mp.ttf ukai.ttc
"""

import sys
from datetime import date
from pathlib import Path

import pathops
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.recordingPen import DecomposingRecordingPen
from fontTools.pens.roundingPen import RoundingPen
from fontTools.pens.transformPen import TransformPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTFont

from fontforge_pipeline.charsets.sets import NAMED_CHARSETS, is_hanzi
from fontforge_pipeline.charsets.symbols import SYMBOL_FONT_PATH
from fontforge_pipeline.core.font_metrics import ASCENT, DESCENT, UNITS_PER_EM

_SPACE_UNITS = 280
_SUBSTITUTES = {"\u30fb": "\u00b7", "\u2015": "\u2014", "\u00a0": " ", "〇": "○", "\u2010": "－"}


def _extract_outline(font: TTFont, char: str) -> tuple[pathops.Path, int]:
    glyph = font.getGlyphSet()[font.getBestCmap()[ord(_SUBSTITUTES.get(char, char))]]
    scale = UNITS_PER_EM / font["head"].unitsPerEm
    advance = round(glyph.width * scale)
    shift_y = 0.0
    if char in " \u00a0":
        advance = _SPACE_UNITS
    elif "\u2500" <= char <= "\u259f":
        shift_y = ASCENT - font["hhea"].ascent * scale
    recording = DecomposingRecordingPen(font.getGlyphSet())
    path = pathops.Path()
    glyph.draw(recording)
    recording.replay(TransformPen(RoundingPen(path.getPen()), (scale, 0, 0, scale, 0, shift_y)))
    path.simplify(clockwise=True)
    return path, advance


def _has_glyph(font: TTFont, char: str) -> bool:
    """Whether `char` has an outline. KaitiM GB maps some vertical forms to blank glyphs."""
    name = font.getBestCmap().get(ord(_SUBSTITUTES.get(char, char)))
    return name is not None and (char.isspace() or font["glyf"][name].numberOfContours != 0)


def _draw_notdef() -> pathops.Path:
    path = pathops.Path()
    for corners in (
        [(150, 0), (150, 760), (850, 760), (850, 0)],
        [(200, 50), (800, 50), (800, 710), (200, 710)],
    ):
        path.moveTo(*corners[0])
        for corner in corners[1:]:
            path.lineTo(*corner)
        path.close()
    return path


def subset_symbols(sources: list[Path]) -> None:
    fonts = [TTFont(source, fontNumber=0) for source in sources]
    fonts_by_char = {
        char: font
        for font in reversed(fonts)
        for char in NAMED_CHARSETS["gbk"]() + NAMED_CHARSETS["big5"]()
        if not is_hanzi(char) and _has_glyph(font, char)
    }
    cmap = {ord(char): f"uni{ord(char):04X}" for char in sorted(fonts_by_char)}
    outlines = {".notdef": (_draw_notdef(), UNITS_PER_EM)}
    outlines |= {
        name: _extract_outline(fonts_by_char[chr(code)], chr(code)) for code, name in cmap.items()
    }
    glyphs = {}
    for name, (path, _) in outlines.items():
        pen = TTGlyphPen(None)
        path.draw(pen)
        glyphs[name] = pen.glyph()
    builder = FontBuilder(UNITS_PER_EM)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(cmap)
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(
        {name: (advance, glyphs[name].xMin) for name, (_, advance) in outlines.items()}
    )
    builder.setupHorizontalHeader(ascent=ASCENT, descent=DESCENT)
    notice = (
        "Copyright (C) 1999 Arphic Technology Co., Ltd. Cut from AR PL KaitiM GB and UKai, and "
        f"changed on {date.today()}: hanzi removed, scaled to 1000 units, overlaps removed, "
        "five characters and .notdef added. Arphic Public License: see ARPHICPL.TXT."
    )
    builder.setupNameTable(
        {"familyName": "calli-font symbols", "styleName": "Regular", "copyright": notice}
    )
    builder.setupPost()
    builder.save(SYMBOL_FONT_PATH)


if __name__ == "__main__":
    subset_symbols(list(map(Path, sys.argv[1:])))
