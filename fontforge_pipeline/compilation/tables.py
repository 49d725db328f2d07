"""Combine compiled outlines and the tables that a Chinese font needs into one font."""

import io
from collections.abc import Mapping

from fontTools.fontBuilder import FontBuilder
from fontTools.misc.psCharStrings import T2CharString
from fontTools.ttLib import TTFont, newTable
from fontTools.ttLib.tables._g_l_y_f import Glyph
from fontTools.ttLib.tables.ttProgram import Program

from fontforge_pipeline.compilation.cmap import map_code_points
from fontforge_pipeline.compilation.extents import update_extents
from fontforge_pipeline.compilation.features import add_features
from fontforge_pipeline.compilation.font_data import FontData
from fontforge_pipeline.compilation.kerning import Kerning
from fontforge_pipeline.compilation.metrics import (
    LATIN_1_CODE_PAGE,
    LineExtents,
    add_metrics_tables,
    compute_line_extents,
    get_chinese_code_pages,
    has_traditional_chinese,
    scale_to_em,
)
from fontforge_pipeline.compilation.names import FontNames
from fontforge_pipeline.compilation.woff2 import compress_to_woff2
from fontforge_pipeline.core.font_metrics import ASCENT, UNITS_PER_EM
from fontforge_pipeline.core.glyph_keys import get_glyph_name
from fontforge_pipeline.vectorization.compiled_outline import CompiledOutline, CurveType

FONT_FORMATS: dict[str, CurveType] = {".ttf": "quadratic", ".otf": "cubic", ".woff2": "quadratic"}
DROPOUT_CONTROL_ASSEMBLY = ("PUSHW[]", "511", "SCANCTRL[]", "PUSHB[]", "4", "SCANTYPE[]")
GASP_RANGES = {0xFFFF: 0b1111}  # Grid-fit and antialias at every size.


def compile_font(
    outlines: Mapping[str, CompiledOutline], names: FontNames, kerning: Kerning, suffix: str
) -> bytes:
    """Return the font file. `outlines` is keyed by glyph key, and includes NOTDEF."""
    font = build_font_tables(FontData(outlines, names, kerning), FONT_FORMATS[suffix])
    return serialize_font(font, suffix)


def build_font_tables(
    data: FontData,
    curve_type: CurveType,
    units_per_em: int = UNITS_PER_EM,
    line: LineExtents | None = None,
) -> TTFont:
    """Return the font of `data`. By default, `line` is computed from its outlines."""
    outlines = {get_glyph_name(key): data.outlines[key] for key in data.glyph_keys}
    ascent = scale_to_em(ASCENT, units_per_em)
    builder = FontBuilder(units_per_em, isTTF=curve_type == "quadratic")
    font: TTFont = builder.font
    font.recalcBBoxes = False  # It would decompile every glyph again.
    builder.setupGlyphOrder(list(outlines))
    font["cmap"] = newTable("cmap")
    font["cmap"].tableVersion = 0
    font["cmap"].tables = []
    map_code_points(
        font, {ord(char): get_glyph_name(key) for char, key in data.character_map.items()}
    )
    builder.setupNameTable(data.names.get_name_records(), mac=False)
    line = line or compute_line_extents(outlines.values(), units_per_em)
    code_pages = LATIN_1_CODE_PAGE | get_chinese_code_pages(data.outlines)
    add_metrics_tables(builder, outlines, data.names, line, code_pages)
    if curve_type == "quadratic":
        _add_truetype_tables(font, outlines)
    else:
        _add_cff_table(builder, outlines, data.names)
        builder.setupVerticalOrigins({}, ascent)
    update_extents(font, outlines.values(), ascent, reset=True)
    add_features(font, data.outlines, data.kerning, units_per_em - ascent)
    scripts = "Hans, Hant" if has_traditional_chinese(data.outlines) else "Hans"
    font["meta"] = newTable("meta")
    font["meta"].data = {"dlng": scripts, "slng": scripts}
    return font


def serialize_font(font: TTFont, suffix: str) -> bytes:
    """Return `font` as a WOFF2 file if `suffix` is ".woff2", or else as an sfnt file."""
    if suffix == ".woff2" and "glyf" in font and font.isLoaded("glyf"):
        font["glyf"].padding = 4  # Decoders align to 4 bytes, which `loca` must be able to address.
    file = io.BytesIO()
    font.flavor = None
    font.save(file)
    if suffix == ".woff2":
        return compress_to_woff2(file.getvalue(), font.flavorData)
    return file.getvalue()


def _add_truetype_tables(font: TTFont, outlines: Mapping[str, CompiledOutline]) -> None:
    for tag in ("loca", "glyf", "gasp", "prep"):
        font[tag] = newTable(tag)
    font["glyf"].glyphs = {name: Glyph(outline.program) for name, outline in outlines.items()}
    font["glyf"].glyphOrder = list(outlines)
    font["glyf"].padding = 2
    font["maxp"].maxStackElements = 1
    font["gasp"].gaspRange = dict(GASP_RANGES)
    font["prep"].program = Program()
    font["prep"].program.fromAssembly(list(DROPOUT_CONTROL_ASSEMBLY))


def _add_cff_table(
    builder: FontBuilder, outlines: Mapping[str, CompiledOutline], names: FontNames
) -> None:
    builder.setupCFF(
        names.postscript,
        {"version": names.revision, "Weight": names.style},
        {name: T2CharString(bytecode=outline.program) for name, outline in outlines.items()},
        {"defaultWidthX": UNITS_PER_EM, "nominalWidthX": 0},
    )
