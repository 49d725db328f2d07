from pathlib import Path

import pytest
from fontTools.pens.areaPen import AreaPen
from fontTools.ttLib import TTFont

import fontforge_pipeline as api
from fontforge_pipeline.charsets import sets
from fontforge_pipeline.charsets.symbols import get_symbol_outline
from fontforge_pipeline.compilation.exporters import export_font
from fontforge_pipeline.compilation.names import FontNames
from support.drawing import compute_iou
from support.font_files import (
    assert_sanitizer_accepts,
    make_font_data,
    read_char_outline,
    render_char_mask,
    shape_text,
)

USE_TYPO_METRICS = 1 << 7
CJK_UNIFIED_IDEOGRAPHS_BIT = 59


@pytest.fixture(params=["ttf", "otf", "woff2"])
def font_path(font_directory, request):
    return font_directory / f"a.{request.param}"


def test_built_font_passes_opentype_sanitizer(font_path):
    assert_sanitizer_accepts(font_path)


def test_every_glyph_except_spaces_has_positive_area(font_path):
    font = TTFont(font_path)
    glyphs = font.getGlyphSet()
    areas = {}
    for code, name in font.getBestCmap().items():
        pen = AreaPen(glyphs)
        glyphs[name].draw(pen)
        areas[chr(code)] = pen.value if "CFF " in font else -pen.value
    assert set(sets.get_symbol_chars()) <= set(areas)
    assert {char for char, area in areas.items() if area <= 0} == set(" \u00a0\u3000")


def test_tables_declare_simplified_chinese(font_path):
    font = TTFont(font_path)
    assert font["OS/2"].ulCodePageRange1 == 1 | 1 << 18
    assert font["OS/2"].fsType == 0
    assert CJK_UNIFIED_IDEOGRAPHS_BIT in font["OS/2"].getUnicodeRanges()
    assert font["cmap"].getcmap(3, 1).format == 4
    assert font["meta"].data["dlng"] == "Hans"
    assert "王羲之" in font["name"].getName(1, 3, 1, 0x804).toUnicode()
    assert "ARPHIC PUBLIC LICENSE" in font["name"].getDebugName(13)
    assert ("gasp" in font) == ("prep" in font) == ("glyf" in font)


def test_line_height_is_equal_on_every_platform_and_covers_all_glyphs(font_path):
    font = TTFont(font_path)
    os2 = font["OS/2"]
    assert not os2.fsSelection & USE_TYPO_METRICS
    assert (os2.sTypoAscender, os2.sTypoDescender, os2.sTypoLineGap) == (880, -120, 0)
    assert font["head"].yMax <= font["hhea"].ascent == os2.usWinAscent < 950
    assert font["head"].yMin >= font["hhea"].descent == -os2.usWinDescent > -280
    assert font["hhea"].lineGap == 0


def test_hanzi_keep_natural_size_in_full_width_advance(font_directory):
    font = TTFont(font_directory / "a.ttf")
    flat, small, dense = (font["glyf"][f"uni{ord(char):04X}"] for char in "一口疆")
    assert flat.yMax - flat.yMin < 300
    assert small.yMax - small.yMin < 0.85 * (dense.yMax - dense.yMin)
    assert abs((dense.xMin + dense.xMax) / 2 - 500) < 50
    assert font["hmtx"]["uni4E00"] == (1000, flat.xMin)


def test_chinese_families_get_distinct_ascii_postscript_names():
    names = {FontNames(family, family).postscript for family in ("我的字", "你的字", "My 字")}
    assert len(names) == 3
    assert all(name.isascii() and len(name) <= 31 for name in names)


@pytest.mark.parametrize("epoch", ["2027-01-01", "9" * 20])
def test_invalid_source_date_epoch_raises_error_that_names_it(monkeypatch, epoch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", epoch)
    with pytest.raises(api.CalliFontError, match=f"SOURCE_DATE_EPOCH.*{epoch}"):
        FontNames("A", "A")


def test_format_4_overflow_adds_complete_format_12_subtable():
    # Each isolated code point takes 8 bytes of the 65,535 that format 4 can have.
    chars = "A" + "".join(map(chr, range(0x4E00, 0x9FA5, 2)))
    path = Path("a.ttf")
    path.write_bytes(export_font(make_font_data(chars, "quadratic"), path)[path])
    cmap = TTFont(path)["cmap"]
    assert set(cmap.getcmap(3, 10).cmap) == set(map(ord, chars))
    bmp_chars = set(map(chr, cmap.getcmap(3, 1).cmap))
    assert set("A的一") <= bmp_chars
    assert 8000 < len(bmp_chars) < len(chars)
    assert shape_text(path, chars[-1])[0] == ["uni9FA4"]
    assert_sanitizer_accepts(path)


def test_supplementary_plane_character_is_mapped_by_format_12():
    path = Path("a.otf")
    path.write_bytes(export_font(make_font_data("永𠮷", "cubic"), path)[path])
    assert shape_text(path, "永𠮷")[0] == ["uni6C38", "u20BB7"]
    assert set(TTFont(path)["cmap"].getcmap(3, 1).cmap) == {ord("永")}


def test_symbols_follow_style_weight_except_geometric_ones(font_directory):
    api.build("zhiyong", "heavy.ttf", text="Aあ，┼■")
    for char in "Aあ":
        regular_area = render_char_mask(font_directory / "a.ttf", char).sum()
        assert render_char_mask("heavy.ttf", char).sum() > 1.05 * regular_area
    for char in "┼■":
        expected_area = get_symbol_outline(char)[0].area
        assert read_char_outline("heavy.ttf", char).area == pytest.approx(expected_area)


def test_weights_form_one_family_with_the_same_structure(cli):
    options = ("--style", "wangxizhi", "--text", "永钢g", "--version", "2.1", "--vendor", "AB")
    for weight in ("regular", "Bold", "300"):
        cli("build", *options, "--weight", weight)
    paths = [f"wangxizhi{name}-proof.ttf" for name in ("", "-bold", "-light")]
    fonts = list(map(TTFont, paths))
    regular, bold, light = fonts
    assert regular["name"].getDebugName(1) == bold["name"].getDebugName(1)
    assert light["name"].getDebugName(16) == bold["name"].getDebugName(1)
    assert [font["name"].getDebugName(2) for font in fonts] == ["Regular", "Bold", "Regular"]
    assert [font["OS/2"].usWeightClass for font in fonts] == [400, 700, 300]
    assert (bold["OS/2"].fsSelection, bold["head"].macStyle) == (0x20, 1)
    assert len({(font["hhea"].ascent, font["hhea"].descent) for font in fonts}) == 1
    assert (bold["name"].getDebugName(5), bold["OS/2"].achVendID) == ("Version 2.100", "AB  ")
    for char in "永钢g":
        regular_mask, bold_mask, light_mask = (render_char_mask(path, char) for path in paths)
        assert bold_mask.sum() > 1.12 * regular_mask.sum() > 1.12**2 * light_mask.sum()
        assert char == "g" or compute_iou(regular_mask, bold_mask) > 0.55
