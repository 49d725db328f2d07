import os
import sys
from pathlib import Path

import pytest
from PIL import Image

import fontforge_pipeline as api
from fontforge_pipeline.inputs.samples import list_image_files, parse_label
from support.drawing import render_kai, save_sample


@pytest.mark.parametrize(
    "name",
    [
        "永.png",
        "永_2.JPG",
        "永 (2).jpeg",
        "永/1.png",
        "U+6C38.png",
        "uni6C38.png",
        "6C38.png",
        "a/b/012_永.png",
        "永 - 副本.png",
    ],
)
def test_parse_label_reads_a_character_or_code_point(name):
    assert parse_label(Path(name)) == "永"


@pytest.mark.parametrize("name", ["IMG_0042.jpg", "5012.png", "兰亭序.png", "\udcd3\udcc0.png"])
def test_parse_label_returns_none_for_other_names(name):
    assert parse_label(Path(name)) is None


def test_list_image_files_ignores_system_files_and_link_cycles(tmp_path):
    for name in (".DS_Store", "._永.png", "Thumbs.db", "notes.txt", "永.png"):
        Path(name).touch()
    Path("loop").symlink_to(tmp_path)
    assert list_image_files(Path()) == ([Path("永.png")], [Path("notes.txt")])


@pytest.mark.skipif(sys.platform != "linux", reason="other platforms reject such names")
def test_score_lists_a_raw_gbk_file_name_as_unlabeled(cli):
    save_sample(render_kai("永"), Path("samples/永.png"))
    save_sample(render_kai("永"), Path(os.fsdecode("samples/永.png".encode("gbk"))))
    assert "has no label. Name it" in cli("score", "samples").stdout


@pytest.mark.parametrize("name", ["\u2fa6.png", "\uf90a_1.png", "U+F90A.png", "金\U000e0100.png"])
def test_parse_label_resolves_an_alias_to_its_unified_ideograph(name):
    assert parse_label(Path(name)) == "金"


def test_score_names_a_degenerate_image_and_scores_the_others(cli):
    save_sample(render_kai("永"), Path("samples/永.png"))
    Image.new("L", (1200, 2), 128).save("samples/一.png")
    assert "一.png is 1,200 × 2 px" in cli("score", "samples").stdout
    glyphs = api.score("samples").glyphs
    assert [glyph.char for glyph in glyphs if glyph.score is not None] == ["永"]
