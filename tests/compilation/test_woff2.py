import io
from pathlib import Path

import pytest
from fontTools.ttLib import TTFont
from fontTools.ttLib.woff2 import WOFF2FlavorData

from fontforge_pipeline.compilation.patch_font import parse_font
from fontforge_pipeline.compilation.tables import build_font_tables, serialize_font
from support.font_files import assert_sanitizer_accepts, make_font_data


@pytest.mark.parametrize(
    ("curve_type", "glyph_count", "expected_transforms"),
    [("quadratic", 20, {"glyf", "loca"}), ("quadratic", 1100, set()), ("cubic", 20, set())],
)
def test_woff2_decodes_to_the_same_tables(curve_type, glyph_count, expected_transforms):
    data = make_font_data(map(chr, range(0x4E00, 0x4E00 + glyph_count)), curve_type)
    font = build_font_tables(data, curve_type)
    Path("a.woff2").write_bytes(serialize_font(font, ".woff2"))
    expected = TTFont(io.BytesIO(serialize_font(font, ".ttf")))
    actual = TTFont("a.woff2")
    assert actual.flavorData.transformedTables == expected_transforms
    for tag in set(expected.reader.keys()) - {"head", *expected_transforms}:
        assert actual.reader[tag] == expected.reader[tag]
    if curve_type == "quadratic":
        assert actual["glyf"]["uni4E01"] == expected["glyf"]["uni4E01"]
    assert_sanitizer_accepts("a.woff2")


def test_woff2_keeps_metadata_and_private_data():
    font = build_font_tables(make_font_data("永", "quadratic"), "quadratic")
    font.flavorData = WOFF2FlavorData()
    font.flavorData.metaData = b'<metadata version="1.0"/>'
    font.flavorData.privData = b"private"
    Path("a.woff2").write_bytes(
        serialize_font(parse_font(serialize_font(font, ".woff2")), ".woff2")
    )
    flavor_data = TTFont("a.woff2").flavorData
    assert flavor_data.metaData == font.flavorData.metaData
    assert flavor_data.privData == b"private"
    assert_sanitizer_accepts("a.woff2")
