"""The metrics tables: head, hhea, hmtx, vhea, vmtx, OS/2 and post."""

from collections.abc import Collection, Container, Mapping
from typing import NamedTuple

from fontTools.fontBuilder import FontBuilder

from fontforge_pipeline.compilation.names import FontNames, get_head_timestamp
from fontforge_pipeline.core.font_metrics import ASCENT, UNITS_PER_EM
from fontforge_pipeline.core.glyph_keys import NOTDEF, get_glyph_name
from fontforge_pipeline.vectorization.compiled_outline import CompiledOutline

# Bits of OS/2.ulCodePageRange1. fontTools calculates a GB2312 font as Traditional Chinese or
# Japanese, and Word may then substitute another font.
LATIN_1_CODE_PAGE = 1 << 0
_SIMPLIFIED_CHINESE_CODE_PAGE = 1 << 18
_TRADITIONAL_CHINESE_CODE_PAGE = 1 << 20
_TRADITIONAL_MARKER_CHARS = "這個們來說為國"  # Frequent, and absent from GB2312.
# Bits of OS/2.fsSelection. USE_TYPO_METRICS stays clear: the typographic metrics describe the
# ideographic em, and a line of that height leaves no room for Latin descenders.
_BOLD_SELECTION = 1 << 5
_REGULAR_SELECTION = 1 << 6

# Lengths for an em of 1,000 units. The line covers every weight, so a family has one line height.
_LINE_ASCENT_UNITS = 920
_LINE_DESCENT_UNITS = -260
_POST_UNITS = {"underlinePosition": -130, "underlineThickness": 40}
_OS2_UNITS = {
    "yStrikeoutPosition": 300,
    "yStrikeoutSize": 40,
    "ySubscriptXSize": 650,
    "ySubscriptYSize": 600,
    "ySubscriptYOffset": 75,
    "ySuperscriptXSize": 650,
    "ySuperscriptYSize": 600,
    "ySuperscriptYOffset": 350,
}


class LineExtents(NamedTuple):
    """The y of a line's top and bottom. Word clips the ink outside them."""

    ascent_units: int
    descent_units: int


def scale_to_em(length_units: int, units_per_em: int) -> int:
    """Convert a length from the 1,000-unit em to one of `units_per_em`."""
    return round(length_units * units_per_em / UNITS_PER_EM)


def compute_line_extents(
    outlines: Collection[CompiledOutline], units_per_em: int = UNITS_PER_EM
) -> LineExtents:
    tops = [outline.bounds[3] for outline in outlines]
    bottoms = [outline.bounds[1] for outline in outlines]
    return LineExtents(
        max(scale_to_em(_LINE_ASCENT_UNITS, units_per_em), *tops),
        min(scale_to_em(_LINE_DESCENT_UNITS, units_per_em), *bottoms),
    )


def has_traditional_chinese(chars: Container[str]) -> bool:
    return all(char in chars for char in _TRADITIONAL_MARKER_CHARS)


def get_chinese_code_pages(chars: Container[str]) -> int:
    """Return the bits of OS/2.ulCodePageRange1 that a Chinese font of `chars` needs."""
    traditional = _TRADITIONAL_CHINESE_CODE_PAGE if has_traditional_chinese(chars) else 0
    return _SIMPLIFIED_CHINESE_CODE_PAGE | traditional


def add_metrics_tables(
    builder: FontBuilder,
    outlines: Mapping[str, CompiledOutline],
    names: FontNames,
    line: LineExtents,
    code_pages: int,
) -> None:
    """Set up the tables for `outlines`, which are keyed by glyph name."""
    units_per_em = builder.font["head"].unitsPerEm
    ascent = scale_to_em(ASCENT, units_per_em)
    is_bold = names.style == "Bold"
    timestamp = get_head_timestamp(names.build_date)
    builder.updateHead(
        fontRevision=float(names.version),
        created=timestamp,
        modified=timestamp,
        macStyle=int(is_bold),
    )
    builder.setupHorizontalMetrics(
        {name: (outline.advance_units, outline.bounds[0]) for name, outline in outlines.items()}
    )
    builder.setupHorizontalHeader(ascent=line.ascent_units, descent=line.descent_units)
    builder.setupVerticalMetrics(
        {name: (units_per_em, ascent - outline.bounds[3]) for name, outline in outlines.items()}
    )
    builder.setupVerticalHeader(
        ascent=units_per_em // 2,
        descent=-units_per_em // 2,
        advanceHeightMax=units_per_em,
        caretSlopeRun=1,
    )
    builder.setupOS2(
        version=4,
        fsType=0,
        fsSelection=_BOLD_SELECTION if is_bold else _REGULAR_SELECTION,
        usWeightClass=names.weight,
        achVendID=names.vendor.ljust(4),
        sTypoAscender=ascent,
        sTypoDescender=ascent - units_per_em,
        sTypoLineGap=0,
        usWinAscent=line.ascent_units,
        usWinDescent=-line.descent_units,
        ulCodePageRange1=code_pages,
        sxHeight=outlines.get(get_glyph_name("x"), outlines[NOTDEF]).bounds[3],
        sCapHeight=outlines.get(get_glyph_name("H"), outlines[NOTDEF]).bounds[3],
        **{field: scale_to_em(value, units_per_em) for field, value in _OS2_UNITS.items()},
    )
    builder.setupPost(
        keepGlyphNames=builder.isTTF,
        **{field: scale_to_em(value, units_per_em) for field, value in _POST_UNITS.items()},
    )
