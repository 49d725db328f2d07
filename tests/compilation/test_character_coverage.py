"""Characters beyond GB2312 reach the font."""

import pytest
from fontTools.ttLib import TTFont

import fontforge_pipeline as api
from fontforge_pipeline.charsets import sets
from fontforge_pipeline.core.geometry import get_stroke_lengths
from fontforge_pipeline.core.raster import rasterize_strokes
from fontforge_pipeline.registration.skeleton import extract_skeleton_strokes
from support.drawing import compute_iou, render_kai, write_kai_font
from support.font_files import render_char_mask


@pytest.mark.parametrize(("charset", "hanzi_count"), [("gbk", 20_923), ("big5", 13_070)])
def test_build_draws_every_symbol_of_large_charsets(charset, hanzi_count):
    chars = sets.get_unique_chars(sets.NAMED_CHARSETS[charset]())
    assert sum(map(sets.is_hanzi, chars)) == hanzi_count
    gb2312_symbols = sets.get_symbol_chars()
    symbols = "".join(
        char for char in chars if not sets.is_hanzi(char) and char not in gb2312_symbols
    )
    assert api.build("zhiyong", "a.ttf", text=symbols).report.missing == ""
    font = TTFont("a.ttf")
    assert all(font["glyf"][font.getBestCmap()[ord(char)]].numberOfContours for char in symbols)


def test_hanzi_without_reference_strokes_is_rendered_from_source_font_skeleton():
    font = TTFont(write_kai_font("source.ttf", "林"))
    for table in font["cmap"].tables:
        table.cmap[ord("㐀")] = table.cmap[ord("林")]
    font.save("source.ttf")
    settings = api.Settings(source_font="source.ttf")
    (glyph,) = api.build("yanzhenqing", "a.ttf", text="㐀", settings=settings).report.glyphs
    assert (glyph.status, glyph.score, glyph.origin) == ("unchecked", None, "skeleton")
    assert 0.3 < compute_iou(render_char_mask("a.ttf", "㐀"), render_kai("林") > 0.5) < 0.9


@pytest.mark.parametrize(("char", "stroke_count"), [("十", 2), ("三", 3), ("井", 4), ("小", 3)])
def test_extract_skeleton_strokes_continues_through_crossings(char, stroke_count):
    strokes = extract_skeleton_strokes(render_kai(char))
    assert (get_stroke_lengths(strokes) > 0.1).sum() == stroke_count
    assert compute_iou(rasterize_strokes(strokes).foreground, render_kai(char) > 0.5) > 0.75
