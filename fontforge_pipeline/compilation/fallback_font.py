"""Build a font of new glyphs that can be listed after another font as its fallback."""

from collections.abc import Mapping

from fontTools.ttLib import TTFont

from fontforge_pipeline.charsets.symbols import get_symbol_outline
from fontforge_pipeline.compilation.font_data import FontData
from fontforge_pipeline.compilation.names import FontNames
from fontforge_pipeline.compilation.tables import build_font_tables
from fontforge_pipeline.core.font_metrics import UNITS_PER_EM
from fontforge_pipeline.core.glyph_keys import NOTDEF
from fontforge_pipeline.core.settings import WEIGHT_CLASSES
from fontforge_pipeline.vectorization.compiled_outline import (
    CompiledOutline,
    CurveType,
    compile_outline,
)

_MAX_FAMILY_PREFIX_LENGTH = 16  # In UTF-16 code units. " Extra Semibold" must fit after it.
_USE_TYPO_METRICS = 1 << 7
_HHEA_LINE_FIELDS = ("ascent", "descent", "lineGap")
_OS2_LINE_FIELDS = (
    "sTypoAscender",
    "sTypoDescender",
    "sTypoLineGap",
    "usWinAscent",
    "usWinDescent",
)


def build_fallback_font(
    original: TTFont,
    outlines: Mapping[str, CompiledOutline],
    aliases: Mapping[str, str],
    curve_type: CurveType,
) -> TTFont:
    """Return a font of `outlines`, with the em, weight and line height of `original`."""
    units_per_em = original["head"].unitsPerEm
    scale = units_per_em / UNITS_PER_EM
    notdef = get_symbol_outline(NOTDEF)[0].transform(scale, 0, 0, scale)
    outlines = {**outlines, NOTDEF: compile_outline(notdef, [curve_type], units_per_em)[curve_type]}
    data = FontData(outlines, _derive_names(original), {}, aliases)
    font = build_font_tables(data, curve_type, units_per_em)
    for field in _HHEA_LINE_FIELDS:
        setattr(font["hhea"], field, getattr(original["hhea"], field))
    if "OS/2" in original:
        for field in _OS2_LINE_FIELDS:
            setattr(font["OS/2"], field, getattr(original["OS/2"], field))
        font["OS/2"].fsSelection |= original["OS/2"].fsSelection & _USE_TYPO_METRICS
    return font


def _derive_names(original: TTFont) -> FontNames:
    family = "".join(filter(str.isprintable, original["name"].getBestFamilyName() or "Font"))
    prefix = family.encode("utf-16-le")[: 2 * _MAX_FAMILY_PREFIX_LENGTH]
    family = f"{prefix.decode('utf-16-le', 'ignore').strip()} Extra"
    weight = original["OS/2"].usWeightClass if "OS/2" in original else WEIGHT_CLASSES["regular"]
    nearest_weight = min(WEIGHT_CLASSES.values(), key=lambda candidate: abs(candidate - weight))
    return FontNames(family, family, weight=nearest_weight)
