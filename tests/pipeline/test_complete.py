import io
from pathlib import Path

import numpy as np
import pytest
from fontTools.feaLib.builder import addOpenTypeFeaturesFromString
from fontTools.fontBuilder import FontBuilder
from fontTools.ttLib import TTFont, newTable
from fontTools.ttLib.scaleUpem import scale_upem
from fontTools.ttLib.tables.ttProgram import Program

import fontforge_pipeline as api
from support.drawing import write_kai_font
from support.font_files import (
    assert_glyphs_unchanged,
    assert_sanitizer_accepts,
    convert_to_cid_keyed,
    read_char_outline,
    shape_text,
    truncate_table,
)

OLD_CHARS = "永和九年在春之初山林明月松间照清泉石上流"
FEW_CHARS = OLD_CHARS[:5]
NEW_CHARS = "钢琴"


@pytest.fixture
def unfinished_font():
    """A narrow, hinted font of 2,048 units with a ligature, a blank 琴 and its own license."""
    font = TTFont(write_kai_font("old.ttf", OLD_CHARS, 0.8, blank="琴"))
    scale_upem(font, 2048)
    font["name"].setName("Its own license", 13, 3, 1, 0x409)
    font["glyf"]["u6C38"].program = Program()
    font["glyf"]["u6C38"].program.fromAssembly(["SVTCA[0]"])
    addOpenTypeFeaturesFromString(font, "feature liga { sub u6C38 u548C by u4E5D; } liga;")
    font.save("old.ttf")
    return "old.ttf"


@pytest.fixture
def run_complete(cli):
    def run_command(font, output, *options, chars=NEW_CHARS + "A", code=0):
        Path("list.txt").write_text(FEW_CHARS + chars, "utf-8")
        arguments = (font, "-o", output, "--charset", "list.txt", "--minutes", 0.05, *options)
        return cli("complete", *arguments, code=code)

    return run_command


def read_bounds(path, chars):
    return np.array([read_char_outline(path, char).bounds for char in chars])


def write_vertical_font(path, chars):
    font = TTFont(write_kai_font(path, chars))
    builder = FontBuilder(font=font)
    bearings = {name: 880 - getattr(font["glyf"][name], "yMax", 0) for name in font.getGlyphOrder()}
    builder.setupVerticalMetrics({name: (1000, bearing) for name, bearing in bearings.items()})
    builder.setupVerticalHeader()
    font.save(path)
    return path


def test_complete_keeps_old_glyphs_and_tables_and_matches_their_size(run_complete, unfinished_font):
    assert "3 new characters" in run_complete(unfinished_font, "new.ttf").stdout
    old = TTFont(unfinished_font)
    new = TTFont("new.ttf")
    assert new.getGlyphOrder()[:-3] == old.getGlyphOrder()
    for name in old.getGlyphOrder():
        assert new["glyf"][name] == old["glyf"][name]
        assert new["hmtx"][name] == old["hmtx"][name]
    assert new.reader["GSUB"] == old.reader["GSUB"]
    assert (new["hhea"].ascent, new["hhea"].descent) == (old["hhea"].ascent, old["hhea"].descent)
    assert new["name"].getDebugName(13) == "Its own license"
    assert "ARPHIC PUBLIC LICENSE" in new["name"].getDebugName(10)
    assert new["OS/2"].ulCodePageRange1 & 1 << 18
    assert new["hmtx"][new.getBestCmap()[ord("钢")]][0] == 2048
    expected_bounds = 2.048 * read_bounds(write_kai_font("truth.ttf", NEW_CHARS, 0.8), NEW_CHARS)
    assert read_bounds("new.ttf", NEW_CHARS) == pytest.approx(expected_bounds, abs=170)
    assert_sanitizer_accepts("new.ttf")


def test_separate_font_has_only_new_glyphs_and_metrics_scaled_to_em(run_complete):
    old = TTFont(write_kai_font("old.ttf", FEW_CHARS))
    scale_upem(old, 256)
    old.save("old.ttf")
    run_complete("old.ttf", "extra.otf", "--separate")
    extra = TTFont("extra.otf")
    assert set(map(chr, extra.getBestCmap())) == set(NEW_CHARS + "A")
    assert (extra["head"].unitsPerEm, extra["hhea"].ascent) == (256, old["hhea"].ascent)
    assert extra["name"].getDebugName(1) == "Test Extra"
    assert extra.getGlyphSet()["uni94A2"].width == 256
    assert (extra["post"].underlinePosition, extra["post"].underlineThickness) == (-33, 10)
    assert (extra["OS/2"].yStrikeoutPosition, extra["OS/2"].yStrikeoutSize) == (77, 10)
    assert_sanitizer_accepts("extra.otf")


def test_complete_extends_cff_font_with_vertical_metrics(run_complete):
    api.build("yanzhenqing", "old.otf", text=FEW_CHARS)
    run_complete("old.otf", "new.otf")
    assert_glyphs_unchanged("old.otf", "new.otf")
    new = TTFont("new.otf")
    charstring = new["CFF "].cff.topDictIndex[0].CharStrings["uni0041"]
    charstring.calcBounds(None)
    assert charstring.width == new["hmtx"]["uni0041"][0] < 1000
    expected_bearing = 880 - read_bounds("new.otf", "钢")[0, 3]
    assert new["vmtx"]["uni94A2"][1] == pytest.approx(expected_bearing, abs=2)
    assert_sanitizer_accepts("new.otf")


def test_complete_extends_cid_keyed_font_beyond_its_last_cid(run_complete):
    convert_to_cid_keyed(write_kai_font("source.ttf", FEW_CHARS), "old.otf")
    run_complete("old.otf", "new.otf")
    assert_glyphs_unchanged("old.otf", "new.otf")
    new = TTFont("new.otf")
    assert new.getGlyphOrder()[-3:] == ["cid00012", "cid00013", "cid00014"]
    charstring = new["CFF "].cff.topDictIndex[0].CharStrings[new.getBestCmap()[ord("钢")]]
    assert charstring.calcBounds(None)[2] > 700
    assert charstring.width == 1000
    assert_sanitizer_accepts("new.otf")


def test_complete_accepts_glyphs_that_are_learned_as_their_variant(run_complete):
    font = TTFont(write_kai_font("old.ttf", FEW_CHARS + "国会门"))
    for table in font["cmap"].tables:
        for simplified, traditional in zip("国会门", "國會門", strict=True):
            if ord(simplified) in table.cmap:
                table.cmap[ord(traditional)] = table.cmap.pop(ord(simplified))
    font.save("old.ttf")
    assert "learned as 国" in run_complete("old.ttf", "new.ttf").stderr
    assert set(map(chr, TTFont("new.ttf").getBestCmap())) == set(FEW_CHARS + "國會門钢琴A")


def test_complete_pads_truncated_os2_and_vmtx_tables(run_complete):
    write_vertical_font("old.ttf", FEW_CHARS)
    truncate_table("old.ttf", "vmtx", -2)
    truncate_table("old.ttf", "OS/2", 78)
    messages = run_complete("old.ttf", "new.ttf").stderr
    assert "vmtx table" in messages and "OS/2 table" in messages
    assert_glyphs_unchanged("old.ttf", "new.ttf")
    assert shape_text("new.ttf", NEW_CHARS, "ttb")[1] == [1000, 1000]
    assert_sanitizer_accepts("new.ttf")


def test_complete_reads_big5_cmap_replaces_placeholders_and_maps_aliases(run_complete):
    font = TTFont(write_kai_font("old.ttf", FEW_CHARS + "人", boxed="■木林"))
    table = font["cmap"].getcmap(3, 1)
    table.cmap = {
        int.from_bytes(chr(code).encode("big5")): name for code, name in table.cmap.items()
    }
    table.platEncID = 4
    font["cmap"].tables = [table]
    font.save("old.ttf")
    result = run_complete("old.ttf", "new.ttf", chars="木林\u2f08\u2f42")
    assert "5 new characters" in result.stdout
    cmap = TTFont("new.ttf")["cmap"].getcmap(3, 1).cmap
    names = [cmap[ord(char)] for char in "永木林\u2f08\u2f42文"]
    assert names == ["u6C38", "uni6728", "uni6797", "u4EBA", "uni6587", "uni6587"]
    assert_glyphs_unchanged("old.ttf", "new.ttf")


def test_complete_rejects_unwritable_table_before_training(run_complete):
    truncate_table(write_vertical_font("old.ttf", FEW_CHARS), "vmtx", 2)
    message = run_complete("old.ttf", "new.ttf", code=1).stderr
    assert "old.ttf" in message and "vmtx" in message and "--separate" in message
    assert not list(Path().glob("new.*"))


def test_complete_rejects_invalid_request_before_training(run_complete, unfinished_font):
    assert "also an input" in run_complete(unfinished_font, unfinished_font, code=1).stderr
    assert "must end in .ttf" in run_complete(unfinished_font, "a.otf", code=1).stderr
    assert "already" in run_complete(unfinished_font, "a.ttf", chars="", code=1).stderr
    assert "U+1F600" in run_complete(unfinished_font, "a.ttf", chars="😀", code=1).stderr
    font = TTFont(io.BytesIO(Path(unfinished_font).read_bytes()))
    font["fvar"] = newTable("fvar")
    font.save("variable.ttf")
    assert "--separate" in run_complete("variable.ttf", "a.ttf", code=1).stderr
    Path("a.ttf").write_bytes(Path(unfinished_font).read_bytes())
    assert "--force" in run_complete(unfinished_font, "a.ttf", code=1).stderr
    assert list(Path().glob("a.*")) == [Path("a.ttf")]
