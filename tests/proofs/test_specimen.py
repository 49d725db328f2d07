import numpy as np
import pypdfium2
import pytest
from fontTools.ttLib import TTFont
from PIL import Image

import fontforge_pipeline as api
from support.drawing import write_kai_font


def read_mask(path):
    return np.asarray(Image.open(path).convert("L")) < 128


def test_long_specimen_is_pdf_of_several_pages(cli, font_directory):
    cli("specimen", font_directory / "a.woff2", "-o", "a.pdf", "--text", "永之的，" * 100)
    document = pypdfium2.PdfDocument("a.pdf")
    assert len(document) == 2
    assert 0.05 < (document[0].render(grayscale=True).to_numpy() < 128).mean() < 0.4


def test_vertical_specimen_is_one_column(cli, font_directory):
    cli("specimen", font_directory / "a.ttf", "-o", "a.png", "--text", "永之的，", "--vertical")
    rows, columns = np.nonzero(read_mask("a.png"))
    assert np.ptp(rows) > 3 * np.ptp(columns)


def test_specimen_reports_blank_glyph_and_draws_notdef():
    font = TTFont(write_kai_font("a.ttf", "永和", blank="水"))
    font["glyf"][".notdef"] = font["glyf"]["u548C"]
    font.save("a.ttf")
    assert api.specimen("a.ttf", "blank.png", "永水") == "水"
    assert api.specimen("a.ttf", "unmapped.png", "永山") == "山"
    assert np.array_equal(read_mask("blank.png"), read_mask("unmapped.png"))


def test_default_specimen_omits_blank_glyphs():
    api.specimen(write_kai_font("a.ttf", "永和", blank="一"), "a.png")
    api.specimen(write_kai_font("b.ttf", "永和"), "b.png")
    assert read_mask("a.png").any()
    assert np.array_equal(read_mask("a.png"), read_mask("b.png"))


def test_specimen_rejects_font_without_visible_glyphs():
    with pytest.raises(api.CalliFontError, match="no visible glyphs"):
        api.specimen(write_kai_font("a.ttf", "", blank="永"), "a.png")


def test_specimen_draws_font_with_big5_cmap():
    font = TTFont(write_kai_font("unicode.ttf", "永和"))
    table = font["cmap"].getcmap(3, 1)
    table.cmap = {
        int.from_bytes(chr(code).encode("big5")): name for code, name in table.cmap.items()
    }
    table.platEncID = 4
    font["cmap"].tables = [table]
    font.save("big5.ttf")
    assert api.specimen("big5.ttf", "big5.png", "永和") == ""
    api.specimen("unicode.ttf", "unicode.png", "永和")
    assert np.array_equal(read_mask("big5.png"), read_mask("unicode.png"))
