import random
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
import ufo2ft
import ufoLib2
from fontTools.ttLib import TTFont

from fontforge_pipeline.compilation.exporters import OUTPUT_FORMATS, export_font
from fontforge_pipeline.compilation.names import FontNames
from fontforge_pipeline.core.files import write_files
from fontforge_pipeline.inputs.svg import read_svg
from support.font_files import (
    assert_sanitizer_accepts,
    compile_rectangle,
    make_font_data,
    read_char_outline,
    shape_text,
)

RADICAL_MAN = "\u2f08"


def write_font(data, name):
    write_files(export_font(data, Path(name)))


def compile_ufo(ufo_path, output_path):
    """Compile as `fontmake -o ttf` does."""
    ufo2ft.compileTTF(ufoLib2.Font.open(ufo_path)).save(output_path)


def read_name_records(font):
    return {(record.nameID, record.langID): str(record) for record in font["name"].names}


def parse_unicode_range(text):
    ranges = [[int(code, 16) for code in part[2:].split("-")] for part in text.split(", ")]
    return [code for bounds in ranges for code in range(bounds[0], bounds[-1] + 1)]


@pytest.mark.parametrize("weight", [300, 400, 700])
def test_compiled_ufo_has_the_tables_of_the_built_font(weight):
    names = FontNames("Test", "测试", "A credit.", weight, "2.1", "AB")
    for output, curve_type in (("a.ufo", "cubic"), ("a.ttf", "quadratic")):
        data = make_font_data(["永", "A", "V", "，", "，.vert"], curve_type)
        write_font(replace(data, names=names, kerning={("A", "V"): -50}), output)
    compile_ufo("a.ufo", "compiled.ttf")
    expected = TTFont("a.ttf")
    actual = TTFont("compiled.ttf")
    assert actual.getGlyphOrder() == expected.getGlyphOrder()
    assert read_name_records(actual) == read_name_records(expected)
    for tag in ("cmap", "hmtx", "vmtx", "BASE", "gasp", "prep", "meta"):
        assert actual.reader[tag] == expected.reader[tag], tag
    for field, value in vars(expected["OS/2"]).items():
        assert field == "panose" or getattr(actual["OS/2"], field) == value, field
    for tag in ("hhea", "vhea"):
        assert (actual[tag].ascent, actual[tag].descent, actual[tag].lineGap) == (
            expected[tag].ascent,
            expected[tag].descent,
            expected[tag].lineGap,
        )
    for direction in ("ltr", "ttb"):
        expected_run = shape_text("a.ttf", "AV，永", direction)
        assert shape_text("compiled.ttf", "AV，永", direction) == expected_run


@pytest.mark.parametrize(
    "alternates", [["之.1"], ["之.1", "之.2", "的.2", "一.1", "一.2", "人.1", "人.2", "大.1"]]
)
def test_compiled_ufo_selects_the_alternates_of_the_built_font(alternates):
    chars = "之的一人大永和"
    write_font(make_font_data([*chars, *alternates], "cubic"), "a.ufo")
    write_font(make_font_data([*chars, *alternates], "quadratic"), "a.ttf")
    compile_ufo("a.ufo", "compiled.ttf")
    text = "".join(random.Random(0).choices(chars, [3, 2, 1, 1, 1, 10, 10], k=2000))
    expected_names, _ = shape_text("a.ttf", text)
    assert len(set(expected_names)) == len(chars) + len(alternates)
    assert shape_text("compiled.ttf", text)[0] == expected_names
    assert_sanitizer_accepts("compiled.ttf")


def test_ufo_and_svg_exports_have_the_outlines_of_the_font(font_directory):
    expected = read_char_outline(font_directory / "a.otf", "永")
    ufo = ufoLib2.Font.open(font_directory / "a.ufo")
    assert set(ufo.keys()) == set(TTFont(font_directory / "a.otf").getGlyphOrder())
    assert tuple(ufo["uni6C38"].getBounds()) == pytest.approx(expected.bounds)
    assert ufo["uni6C38"].unicode == ord("永")
    assert ufo.kerning["uni0041", "uni0056"] < 0
    image = zipfile.ZipFile(font_directory / "a.zip").read("uni6C38.svg")
    outline, is_square = read_svg(image, "a")
    assert is_square
    assert outline.area == pytest.approx(expected.area, rel=0.01)
    assert 'unicode="&lt;"' in (font_directory / "a.svg").read_text("utf-8")


def test_build_rejects_existing_ufo(cli):
    Path("a.ufo").mkdir()
    assert "may hold edits" in cli("build", "--style", "zhiyong", "-o", "a.ufo", code=1).stderr


def test_every_file_of_svg_archive_has_dated_arphic_notice():
    write_font(make_font_data("永和", "cubic"), "a.zip")
    with zipfile.ZipFile("a.zip") as archive:
        texts = [archive.read(name).decode() for name in archive.namelist()]
    assert len(texts) == 4
    for text in texts:
        assert "Changed on 2027-01-15" in text
        assert "arphic public license" in text.lower()


def test_web_slices_cover_each_character_once(font_directory):
    stylesheet = (font_directory / "a.css").read_text("utf-8")
    covered = []
    for url, text in re.findall(r'url\("(.+?)"\).*?unicode-range: (.+?);', stylesheet, re.DOTALL):
        code_points = parse_unicode_range(text)
        assert code_points == sorted(TTFont(font_directory / url).getBestCmap())
        covered += code_points
    assert sorted(covered) == sorted(TTFont(font_directory / "a.ttf").getBestCmap())


def test_web_slices_share_one_line_height():
    data = make_font_data("A永", "quadratic")
    outlines = {**data.outlines, "A": compile_rectangle("quadratic", top_units=990)}
    write_font(replace(data, outlines=outlines), "a.css")
    assert [TTFont(path)["hhea"].ascent for path in Path("a-woff2").iterdir()] == [990, 990]


def test_stylesheet_escapes_family_and_file_name():
    name = '"}</style><script>'
    data = replace(make_font_data("永", "quadratic"), names=FontNames(name, name))
    path = Path("<img src=x>.css")
    stylesheet = export_font(data, path)[path].decode()
    assert "style" in stylesheet
    assert not re.search('[<>]|"}', stylesheet)


def test_every_export_maps_alias_to_glyph_of_unified_ideograph():
    aliases = {RADICAL_MAN: "人", "\u2f42": "文"}  # The font lacks 文.
    for suffix in (".ttf", ".css", ".ufo", ".svg"):
        write_font(make_font_data("人", OUTPUT_FORMATS[suffix], **aliases), f"a{suffix}")
    expected_cmap = dict.fromkeys(map(ord, "人" + RADICAL_MAN), "uni4EBA")
    assert TTFont("a.ttf").getBestCmap() == expected_cmap
    assert TTFont("a-woff2/000.woff2").getBestCmap() == expected_cmap
    assert "U+2F08, U+4EBA;" in Path("a.css").read_text("utf-8")
    assert ufoLib2.Font.open("a.ufo")["uni4EBA"].unicodes == list(expected_cmap)
    glyphs = ElementTree.parse("a.svg").findall(".//{*}glyph")
    assert {glyph.get("unicode") for glyph in glyphs} == {"人", RADICAL_MAN}
