"""Inspect font files, and write fonts with unusual tables."""

from pathlib import Path

import ots
import uharfbuzz
from fontTools.cffLib import FDArrayIndex, FDSelect, FontDict
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.recordingPen import RecordingPen
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.ttLib import TTFont
from fontTools.ttLib.tables.DefaultTable import DefaultTable

from fontforge_pipeline.compilation.font_data import FontData
from fontforge_pipeline.compilation.names import FontNames
from fontforge_pipeline.core.glyph_keys import NOTDEF
from fontforge_pipeline.vectorization.compiled_outline import compile_outline
from fontforge_pipeline.vectorization.outline import Placement, from_path_data, get_glyph_outline
from fontforge_pipeline.vectorization.tracing import rasterize_outline


def shape_text(path, text, direction="ltr", **features):
    """Return the glyph names and the advances that HarfBuzz gives `text`."""
    font = uharfbuzz.Font(uharfbuzz.Face(Path(path).read_bytes()))
    buffer = uharfbuzz.Buffer()
    buffer.add_str(text)
    buffer.guess_segment_properties()
    buffer.direction = direction
    uharfbuzz.shape(font, buffer, features)
    names = [font.glyph_to_string(info.codepoint) for info in buffer.glyph_infos]
    return names, [position.x_advance - position.y_advance for position in buffer.glyph_positions]


def read_char_outline(path, char, suffix=""):
    font = TTFont(path)
    return get_glyph_outline(font, font.getBestCmap()[ord(char)] + suffix)


def render_char_mask(path, char, suffix=""):
    outline = read_char_outline(path, char, suffix)
    return rasterize_outline(outline.transform(*Placement().to_screen)) > 0.5


def assert_sanitizer_accepts(path):
    result = ots.sanitize(str(path), capture_output=True)
    assert result.returncode == 0, result.stderr


def assert_glyphs_unchanged(old_path, new_path):
    """Compare the outline and the horizontal metrics of each glyph of `old_path`, by glyph ID."""
    old_glyphs = _record_glyphs(old_path)
    assert _record_glyphs(new_path)[: len(old_glyphs)] == old_glyphs


def _record_glyphs(path):
    font = uharfbuzz.Font(uharfbuzz.Face(Path(path).read_bytes()))
    records = []
    for glyph_id in range(font.face.glyph_count):
        pen = RecordingPen()
        font.draw_glyph_with_pen(glyph_id, pen)
        records.append((pen.value, font.get_glyph_h_advance(glyph_id)))
    return records


def compile_rectangle(curve_type, top_units=700):
    outline = from_path_data(f"M100 0H900V{top_units}H100Z")
    return compile_outline(outline, [curve_type])[curve_type]


def make_font_data(keys, curve_type, **aliases):
    """Return a font in which each of `keys` is a rectangle."""
    outlines = dict.fromkeys([NOTDEF, *keys], compile_rectangle(curve_type))
    return FontData(outlines, FontNames("Test", "测试"), {}, aliases)


def truncate_table(path, tag, end):
    font = TTFont(path, recalcBBoxes=False)
    table = DefaultTable(tag)
    table.data = font.reader[tag][:end]
    font[tag] = table
    font.save(path)


def convert_to_cid_keyed(source_path, path):
    """Write a CID-keyed CFF font with even CIDs, and with widths relative to a nominal width."""
    source = TTFont(source_path)
    names = {name: f"cid{2 * index:05}" for index, name in enumerate(source.getGlyphOrder())}
    names[NOTDEF] = NOTDEF
    private = {"defaultWidthX": 500, "nominalWidthX": 600}
    charstrings = {}
    for name, cid_name in names.items():
        pen = T2CharStringPen(source["hmtx"][name][0] - private["nominalWidthX"], None)
        source.getGlyphSet()[name].draw(pen)
        charstrings[cid_name] = pen.getCharString()
    builder = FontBuilder(1000, isTTF=False)
    builder.setupGlyphOrder(list(charstrings))
    builder.setupCharacterMap({code: names[name] for code, name in source.getBestCmap().items()})
    builder.setupCFF("Test", {}, charstrings, private)
    builder.setupHorizontalMetrics({names[name]: source["hmtx"][name] for name in names})
    builder.setupHorizontalHeader(ascent=880, descent=-120)
    builder.setupNameTable({"familyName": "Test", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost(keepGlyphNames=False)
    top_dict = builder.font["CFF "].cff.topDictIndex[0]
    font_dict = FontDict()
    font_dict.Private = top_dict.Private
    del top_dict.Private
    top_dict.ROS = ("Adobe", "Identity", 0)
    top_dict.CIDCount = 2 * len(names)
    top_dict.FDArray = FDArrayIndex()
    top_dict.FDArray.append(font_dict)
    top_dict.FDSelect = FDSelect(format=3)
    top_dict.FDSelect.gidArray = [0] * len(names)
    builder.save(path)
