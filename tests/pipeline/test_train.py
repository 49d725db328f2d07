import json
from pathlib import Path

import numpy as np
import pytest
import torch
from fontTools.ttLib import TTFont
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors.numpy import load
from scipy import ndimage

import fontforge_pipeline as api
from fontforge_pipeline.core.geometry import get_mean_radius
from fontforge_pipeline.core.raster import sdf_to_coverage
from fontforge_pipeline.generation.guided_generator import GuidedGlyphGenerator
from fontforge_pipeline.models.style_file import decode_style, encode_style
from fontforge_pipeline.models.style_registry import BASE_STYLE_PATH, locate_style
from fontforge_pipeline.registration.square_crop import crop_to_square
from fontforge_pipeline.training import adaptation
from support.drawing import render_kai, save_sample, write_kai_font

CHARS = "永和九年在春之初山林"
QUICK = ("--minutes", 0.02)


def read_style(path):
    return decode_style(Path(path).read_bytes(), str(path))


@pytest.fixture
def samples():
    for char in CHARS:
        save_sample(render_kai(char), Path(f"samples/{char}.png"))
    return Path("samples")


def test_train_reports_skipped_samples_and_its_style_builds(cli, samples):
    save_sample(render_kai("會"), samples / "会.png")
    save_sample(render_kai("一"), samples / "IMG_0042.png")
    save_sample(render_kai("疆"), samples / "人.png")
    save_sample(0 * render_kai("一"), samples / "白.png")
    (samples / "破.png").write_bytes(b"\x89PNG")
    result = cli("train", samples, "-o", "out/我.safetensors", "--credit", "Mine", *QUICK)
    for expected in (
        "learned as 會",
        "IMG_0042.png has no label",
        "strokes of 人",
        "白.png is blank",
        "破.png: it is damaged",
    ):
        assert expected in result.stderr
    assert {sample.char for sample in read_style("out/我.safetensors").samples} == set(CHARS + "會")
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "我.loss.csv",
        "我.loss.png",
        "我.preview.png",
        "我.safetensors",
    ]
    assert Image.open("out/我.preview.png").height == 512
    suggested = result.stdout.split("written next: ")[1].split()[0]
    assert len(set(suggested) - set(CHARS)) == 30

    cli("build", "--style", "out/我.safetensors", "--text", "永会", "-o", "a.ttf")
    glyphs = json.loads(Path("a.qa.json").read_bytes())["glyphs"]
    assert {glyph["char"]: glyph["origin"] for glyph in glyphs} == {"永": "sample", "会": "plan"}
    assert [TTFont("a.ttf")["name"].getDebugName(n) for n in (1, 10)] == ["我", "Mine"]


def test_train_accepts_a_font_and_can_omit_sample_bitmaps(cli):
    cli(
        "train",
        write_kai_font("hand.ttf", CHARS),
        "-o",
        "a",
        "--no-originals",
        "--start",
        "nothing",
        *QUICK,
    )
    assert [sample.bitmap_png for sample in read_style("a").samples] == [b""] * len(CHARS)


def test_heavy_samples_give_heavy_glyphs_and_are_reused(samples):
    api.train(samples, "light", api.TrainingSettings(minutes=0.02))
    for char in CHARS:
        save_sample(ndimage.grey_dilation(render_kai(char), (7, 7)), samples / f"{char}.png")
    api.train(samples, "heavy", api.TrainingSettings(minutes=0.02))
    (light, _), (heavy, own) = (
        GuidedGlyphGenerator(read_style(name), api.Settings()).generate_glyphs("钢永")
        for name in ("light", "heavy")
    )
    assert get_mean_radius(heavy.plan.strokes) > 1.25 * get_mean_radius(light.plan.strokes)
    assert own.sdf_px is own.plan.sdf_px
    expected = crop_to_square(ndimage.grey_dilation(render_kai("永"), (7, 7))).coverage
    actual = crop_to_square(sdf_to_coverage(own.sdf_px)).coverage
    assert np.corrcoef(actual.ravel(), expected.ravel())[0, 1] > 0.85


def test_training_resumes_only_with_equal_settings(samples):
    def interrupt(stage, fraction):
        if stage == "Learning the brush":
            raise KeyboardInterrupt

    for seed, resumed in ((0, True), (1, False)):
        with pytest.raises(KeyboardInterrupt):
            api.train(samples, "a", api.TrainingSettings(minutes=0.02), interrupt)
        assert Path("a.checkpoint").exists()
        result = api.train(samples, "a", api.TrainingSettings(minutes=0.02, seed=seed))
        assert result.resumed == resumed
        assert not Path("a.checkpoint").exists()


def test_style_can_be_retrained_inside_its_sample_directory(samples):
    for _ in range(2):
        result = api.train(samples, samples / "a", api.TrainingSettings(minutes=0.02))
        assert result.samples == len(CHARS)


def test_training_starts_from_the_base_weights(samples):
    api.train(samples, "a", api.TrainingSettings(minutes=0.02))
    before, after = (read_style(path).stroke_model.head.weight for path in (BASE_STYLE_PATH, "a"))
    assert torch.allclose(before, after, atol=0.02)


def test_training_learns_the_slant_of_the_samples(samples, monkeypatch):
    monkeypatch.setattr(adaptation, "_MIN_RATE_SCALE", 1)  # The full rate needs fewer steps.
    for char in CHARS:
        slanted = ndimage.affine_transform(
            render_kai(char), [[1, 0], [0.3, 0.9]], (0, -26), order=1
        )
        save_sample(slanted, samples / f"{char}.png")
    slants = []
    for steps in (1, 25):
        api.train(samples, "a", api.TrainingSettings(steps=steps))
        generator = GuidedGlyphGenerator(read_style("a"), api.Settings(attempts=1))
        verticals = [glyph.plan.strokes[-1] for glyph in generator.generate_glyphs("十干丰")]
        slants.append(np.mean([np.polyfit(s[4:-4, 1], s[4:-4, 0], 1)[0] for s in verticals]))
    assert slants[1] < -0.15 < slants[0]


def test_renderer_of_another_architecture_is_trained_from_scratch(samples):
    api.train(samples, "a", api.TrainingSettings(steps=2, involution=False))
    assert not read_style("a").renderer.config.involution
    losses = np.genfromtxt("a.loss.csv", delimiter=",", names=True)
    assert losses["discriminator"].min() > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("absent", "-o", "a"), "no file or directory"),
        (("samples", "-o", "samples/永.png"), "also an input"),
        (("samples", "-o", "samples"), "is a directory"),
        (("samples", "-o", "a", "--device", "tpu"), "no device"),
        (("samples", "-o", "a", "--minutes", 0), "minutes"),
        (("samples", "-o", "a", "--start", "nobody"), "no style"),
        (("samples/永.png", "-o", "a"), "needs 5"),
    ],
)
def test_invalid_input_is_rejected(cli, samples, arguments, message):
    assert message in cli("train", *arguments, code=1).stderr
    assert not Path("a").exists()


def test_style_survives_a_round_trip():
    original = locate_style("wangxizhi").read_bytes()
    style = decode_style(original, "a")
    np.testing.assert_equal(load(encode_style(style, BASE_STYLE_PATH.read_bytes())), load(original))
    again = encode_style(style)
    assert encode_style(decode_style(again, "a")) == again


def test_newer_or_truncated_style_gives_its_cause():
    data = locate_style("wangxizhi").read_bytes()
    with pytest.raises(api.CalliFontError, match="newer format"):
        decode_style(data.replace(rb"format\": 3", rb"format\": 4"), "a")
    for size in (300, len(data) - 1):
        with pytest.raises(api.CalliFontError, match="truncated"):
            decode_style(data[:size], "a")


@given(st.integers(0, 5_000), st.integers(0, 255))
def test_style_with_a_changed_byte_is_rejected_or_complete(index, byte):
    data = bytearray(locate_style("zhiyong").read_bytes())
    count = len(decode_style(bytes(data), "a").samples)
    data[index] = byte
    try:
        assert len(decode_style(bytes(data), "a").samples) == count
    except api.CalliFontError as error:
        assert str(error).startswith("a is ")
