from pathlib import Path

import pytest
from fontTools.colorLib.builder import buildCOLR, buildCPAL
from fontTools.fontBuilder import FontBuilder
from fontTools.ttLib import TTCollection, TTFont
from fontTools.ttLib.tables._c_m_a_p import CmapSubtable

from fontforge_pipeline import CalliFontError
from fontforge_pipeline.inputs import fonts
from fontforge_pipeline.inputs.fonts import FontFace
from support.drawing import write_kai_font


def test_render_glyph_returns_none_for_blank_and_placeholder_glyphs():
    face = FontFace(str(write_kai_font("a.ttf", "永", blank="和", boxed="九年岁在癸丑")))
    assert [face.render_glyph(char) is not None for char in "永和九一"] == [
        True,
        False,
        False,
        False,
    ]


def test_font_face_selects_a_collection_member_by_index():
    collection = TTCollection()
    collection.fonts = [TTFont(write_kai_font(f"{char}.ttf", char)) for char in "永和"]
    collection.save("both.ttc")
    assert [FontFace(name).hanzi for name in ("both.ttc", "both.ttc#1")] == [["永"], ["和"]]


def convert_to_woff2(font):
    font.flavor = "woff2"


def add_variation_tables(font):
    builder = FontBuilder(font=font)
    builder.setupFvar([("wght", 100, 400, 900, "Weight")], [])
    builder.setupGvar({})


def make_first_subtable_latin(font):
    first = font["cmap"].getcmap(0, 3)
    first.cmap = {ord("A"): "u6C38"}


def map_character_to_notdef(font):
    for table in font["cmap"].tables:
        table.cmap[ord("和")] = ".notdef"


@pytest.mark.parametrize(
    "modify_font",
    [convert_to_woff2, add_variation_tables, make_first_subtable_latin, map_character_to_notdef],
)
def test_font_face_renders_the_same_glyph_for_every_font_structure(modify_font):
    font = TTFont(write_kai_font("a.ttf", "永"))
    modify_font(font)
    font.save("b.ttf")
    face = FontFace("b.ttf")
    assert (face.render_glyph("永") == FontFace("a.ttf").render_glyph("永")).all()
    assert not face.has_glyph("和")


def open_with_shared_glyph(owner, sharing_chars, **options):
    """Open a font in which `sharing_chars` are mapped to the glyph of `owner`."""
    font = TTFont(write_kai_font("a.ttf", "永国口", **options))
    for table in font["cmap"].tables:
        table.cmap |= dict.fromkeys(map(ord, sharing_chars), f"u{ord(owner):X}")
    font.save("b.ttf")
    return FontFace("b.ttf")


def test_has_glyph_rejects_a_single_solid_box():
    face = FontFace(str(write_kai_font("a.ttf", "永口一十", boxed="木■")))
    assert "".join(filter(face.has_glyph, "永口一十木■")) == "永口一十■"


def test_has_glyph_rejects_a_glyph_that_three_unrelated_hanzi_share():
    face = open_with_shared_glyph("永", "木林森")
    assert "".join(filter(face.has_glyph, "木林森国")) == "国"


def test_has_glyph_rejects_a_hanzi_that_shares_the_glyph_of_a_placeholder_symbol():
    face = open_with_shared_glyph("口", "□木")
    assert "".join(filter(face.has_glyph, "口□木")) == "口□"


def test_has_glyph_accepts_a_glyph_that_variants_share():
    assert all(map(open_with_shared_glyph("国", "國囯圀").has_glyph, "国國囯圀"))


@pytest.mark.parametrize(("encoding_id", "encoding"), [(2, "cp932"), (3, "gbk"), (4, "big5")])
def test_font_face_reads_a_legacy_cmap(encoding_id, encoding):
    font = TTFont(write_kai_font("a.ttf", "永和"))
    table = CmapSubtable.newSubtable(4)
    table.platformID = 3
    table.platEncID = encoding_id
    table.language = 0
    table.cmap = {int.from_bytes(char.encode(encoding)): f"u{ord(char):X}" for char in "永和"}
    font["cmap"].tables = [table]
    font.save("b.ttf")
    face = FontFace("b.ttf")
    assert face.hanzi == ["和", "永"]
    assert (face.render_glyph("永") == FontFace("a.ttf").render_glyph("永")).all()


def write_color_font(blank):
    font = TTFont(write_kai_font("a.ttf", "永和".replace(blank, "") + "一", blank=blank))
    for table in font["cmap"].tables:
        table.cmap = {ord("永"): "u6C38"}
    font["COLR"] = buildCOLR({"u6C38": [("u4E00", 0)]})
    font["CPAL"] = buildCPAL([[(1, 0, 0, 1)]])
    font.save("color.ttf")
    return "color.ttf"


def test_font_face_rejects_a_font_with_only_color_layers():
    with pytest.raises(CalliFontError, match="only as color layers"):
        FontFace(write_color_font(blank="永"))


def test_font_face_reads_a_color_font_that_also_has_outlines():
    assert FontFace(write_color_font(blank="和")).has_glyph("永")


def test_locate_font_searches_the_macos_asset_directories(monkeypatch):
    directory = Path("assets/com_apple_MobileAsset_Font7/54a2ad3d.asset/AssetData")
    directory.mkdir(parents=True)
    write_kai_font(directory / "OnDemand.ttc", "永")
    monkeypatch.setattr(fonts, "_MACOS_ASSETS_DIRECTORY", Path("assets"))
    monkeypatch.setitem(fonts.SYSTEM_FONT_FILES, "kaiti", ("Absent.ttf", "OnDemand.ttc"))
    assert fonts.locate_font("kaiti") == (directory / "OnDemand.ttc", 0)
