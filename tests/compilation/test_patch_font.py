from pathlib import Path

import pytest
from fontTools.ttLib import TTFont

from fontforge_pipeline.compilation.patch_font import add_glyphs, parse_font, replace_glyphs
from fontforge_pipeline.compilation.table_repair import repair_truncated_tables
from fontforge_pipeline.compilation.tables import build_font_tables, serialize_font
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.ownership import is_own_output
from support.drawing import write_kai_font
from support.font_files import (
    assert_sanitizer_accepts,
    compile_rectangle,
    make_font_data,
    truncate_table,
)

SECONDS_PER_DAY = 86_400


def reopen_font(font):
    return parse_font(serialize_font(font, ".ttf"))


def add_rectangles(font, chars):
    add_glyphs(font, dict.fromkeys(chars, compile_rectangle("quadratic")), {}, "u6C38")
    return reopen_font(font)


def advance_date(monkeypatch, day_count):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(1_800_000_000 + day_count * SECONDS_PER_DAY))


@pytest.fixture
def foreign_font():
    return parse_font(Path(write_kai_font("old.ttf", "永和")).read_bytes())


@pytest.mark.parametrize("curve_type", ["quadratic", "cubic"])
def test_replace_glyphs_updates_metrics_and_date_of_change(monkeypatch, curve_type):
    font = reopen_font(build_font_tables(make_font_data("永和", curve_type), curve_type))
    assert "Changed on 2027-01-15" in font["name"].getDebugName(0)
    advance_date(monkeypatch, 3)
    replace_glyphs(font, {"uni6C38": compile_rectangle(curve_type, top_units=800)})
    font = reopen_font(font)
    assert "Changed on 2027-01-18" in font["name"].getDebugName(0)
    assert font["head"].modified == font["head"].created + 3 * SECONDS_PER_DAY
    assert (font["vmtx"]["uni6C38"], font["vmtx"]["uni548C"]) == ((1000, 80), (1000, 180))
    assert font["head"].yMax == 800


def test_add_glyphs_twice_leaves_one_notice_with_latest_date(foreign_font, monkeypatch):
    foreign_font["name"].setName("Its own description.", 10, 3, 1, 0x409)
    font = add_rectangles(foreign_font, "林")
    advance_date(monkeypatch, 1)
    add_rectangles(font, "森").save("new.ttf")
    description = TTFont("new.ttf")["name"].getDebugName(10)
    assert description.startswith("Its own description.\n\nAdded glyphs")
    assert description.count("Changed on") == description.count("Changed on 2027-01-16") == 1
    assert is_own_output(Path("new.ttf"))


@pytest.mark.parametrize(
    ("version", "code_pages", "expected"), [(0, 0, 1 | 1 << 18), (4, 1 << 17, 1 << 17 | 1 << 18)]
)
def test_add_glyphs_sets_simplified_chinese_code_page(foreign_font, version, code_pages, expected):
    foreign_font["OS/2"].version = version
    foreign_font["OS/2"].ulCodePageRange1 = code_pages
    assert add_rectangles(reopen_font(foreign_font), "林")["OS/2"].ulCodePageRange1 == expected


def test_add_glyphs_keeps_old_entries_in_overflowing_format_4(foreign_font):
    chars = "".join(map(chr, range(0x4E01, 0x9FA5, 2)))
    font = add_rectangles(foreign_font, chars)
    assert set(font.getBestCmap()) == set(map(ord, chars + "永和"))
    assert set(map(ord, "永和")) < set(font["cmap"].getcmap(3, 1).cmap)
    replace_glyphs(font, {"uni4E01": compile_rectangle("quadratic", top_units=800)})
    font.save("new.ttf")
    assert_sanitizer_accepts("new.ttf")


def test_add_glyphs_rejects_more_than_65535_glyphs(foreign_font):
    with pytest.raises(CalliFontError, match=r"65,535\. Use --separate"):
        add_rectangles(foreign_font, map(chr, range(0x20000, 0x20000 + 65_533)))


def test_repair_of_short_os2_table_takes_line_metrics_from_hhea():
    truncate_table(write_kai_font("old.ttf", "永"), "OS/2", 68)
    font = parse_font(Path("old.ttf").read_bytes())
    assert repair_truncated_tables(font) == ["OS/2"]
    os2 = reopen_font(font)["OS/2"]
    assert (os2.usWinAscent, os2.usWinDescent) == (880, 120)


def test_repair_leaves_intact_font_unchanged(foreign_font):
    assert repair_truncated_tables(foreign_font) == []
    assert serialize_font(foreign_font, ".ttf") == Path("old.ttf").read_bytes()
