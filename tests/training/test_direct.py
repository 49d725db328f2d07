import json
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from fontTools.ttLib import TTFont
from PIL import Image

import fontforge_pipeline as api
from fontforge_pipeline.inputs import fonts
from fontforge_pipeline.models.generator import PAPER_ARCHITECTURE, Generator
from fontforge_pipeline.models.involution import Involution
from fontforge_pipeline.rendering import font_fallback
from fontforge_pipeline.training.style_loading import load_style
from support.drawing import render_kai, save_sample, write_kai_font

CHARS = "永和九年在春之初山林大小中王"
HELD_OUT_CHARS = "天人木"
DIRECT_OPTIONS = ("--method", "direct", "--size", 64)


@pytest.fixture
def sample_font():
    return write_kai_font("samples.ttf", CHARS)


def test_direct_style_reduces_its_loss_generalizes_and_builds(cli, sample_font):
    cli("train", sample_font, "-o", "a.safetensors", *DIRECT_OPTIONS, "--steps", 700)
    losses = np.loadtxt("a.loss.csv", delimiter=",", skiprows=1)
    assert losses[-1, 0] == 700
    assert losses[-20:, 1].mean() < 0.5 * losses[:20, 1].mean()

    for char in HELD_OUT_CHARS + "永":
        save_sample(render_kai(char), Path(f"test/{char}.png"))
    result = api.evaluate("a.safetensors", "test", sheet="sheet.png")
    assert result.samples == len(HELD_OUT_CHARS)
    assert "learned from" in result.notes[0]
    assert result.source.iou > result.style.iou > 0.7 > result.blank.iou == 0
    assert Image.open("sheet.png").height == 3 * 128

    cli("build", "--style", "a.safetensors", "--text", "天人A", "-o", "a.ttf", "--min-score", 1)
    glyphs = json.loads(Path("a.qa.json").read_bytes())["glyphs"]
    assert [(glyph["origin"], glyph["status"]) for glyph in glyphs] == [("direct", "flagged")] * 2
    assert all(glyph["score"] > 0.5 for glyph in glyphs)
    assert {*map(ord, "天人A")} < set(TTFont("a.ttf").getBestCmap())


@pytest.mark.parametrize("options", [(), ("--no-involution",), ("--no-involution", "--no-res-sa")])
def test_ablation_options_remove_layers_from_the_paper_preset(cli, sample_font, options):
    cli(
        "train",
        sample_font,
        "-o",
        "a",
        *DIRECT_OPTIONS,
        "--preset",
        "paper",
        "--steps",
        1,
        *options,
    )
    generator = load_style("a").generator
    assert generator.architecture.widths == PAPER_ARCHITECTURE.widths
    assert sum(isinstance(module, Involution) for module in generator.modules()) == 8 * (
        not options
    )
    assert len(generator.middle) == 7 * ("--no-res-sa" not in options)


def test_building_a_direct_style_requires_its_source_font(cli, sample_font):
    Path("fonts").mkdir()
    write_kai_font("fonts/print.ttf", CHARS[1:], squeeze=0.8)
    result = cli(
        "train",
        sample_font,
        "-o",
        "a",
        *DIRECT_OPTIONS,
        "--steps",
        1,
        "--source-font",
        "fonts/print.ttf",
    )
    assert "source font does not draw 永" in result.stderr
    assert "print.ttf#0" in cli("build", "--style", "a", "--text", "和", code=1).stderr
    cli("build", "--style", "a", "--text", "和", "--source-font", "fonts/print.ttf", "-o", "a.ttf")
    assert ord("和") in TTFont("a.ttf").getBestCmap()


def test_select_source_font_substitutes_for_missing_simhei_and_kaiti(monkeypatch, sample_font):
    monkeypatch.setitem(fonts.SYSTEM_FONT_FILES, "simhei", ())
    monkeypatch.setitem(fonts.SYSTEM_FONT_FILES, "kaiti", ())
    monkeypatch.setattr(font_fallback, "_FREE_HEI_FONT_FILES", ("absent.ttf", sample_font))
    font, note = font_fallback.select_source_font("SimHei")
    assert font == "samples.ttf#0"
    assert "samples.ttf#0 is used instead" in note
    assert font_fallback.select_source_font("kaiti")[0] is None
    monkeypatch.setattr(font_fallback, "_FREE_HEI_FONT_FILES", ())
    with pytest.raises(api.CalliFontError, match="WenQuanYi"):
        font_fallback.select_source_font("simhei")


def test_eval_compares_a_guided_style_the_source_glyph_and_a_blank_page(cli):
    save_sample(render_kai("钢"), Path("test/钢.png"))
    rows = [line.rsplit(None, 3) for line in cli("eval", "zhiyong", "test").stdout.splitlines()]
    assert [row[0] for row in rows[1:4]] == ["Style", "Source glyph", "Blank page"]
    assert float(rows[2][3]) > float(rows[1][3]) > float(rows[3][3]) == 0
    assert Path("zhiyong.eval.png").exists()


@pytest.mark.parametrize("message", ["CUDA error: out of memory", "MPS backend out of memory"])
def test_out_of_memory_is_an_error_message_in_training_and_building(
    cli, sample_font, monkeypatch, message
):
    cli("train", sample_font, "-o", "a", *DIRECT_OPTIONS, "--steps", 1)
    monkeypatch.setattr(Generator, "forward", Mock(side_effect=RuntimeError(message)))
    training = cli("train", sample_font, "-o", "b", *DIRECT_OPTIONS, "--steps", 1, code=1)
    building = cli("build", "--style", "a", "--text", "和", code=1)
    assert "--device cpu" in training.stderr
    assert "--device cpu" in building.stderr
