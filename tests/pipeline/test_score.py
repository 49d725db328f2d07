import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fontforge_pipeline as api
from support.drawing import compute_iou, render_kai, save_sample, write_kai_font


def test_score_prints_three_metric_levels(cli):
    output = cli("score", save_sample(render_kai("林"), Path("林.png"))).stdout
    assert output.startswith("林  0.9")
    assert all(word in output for word in ("pass", "Whole", "Radical", "Stroke", "curvature"))


def test_json_output_names_the_file_and_the_stroke(cli):
    save_sample(render_kai("林", without=[4]), Path("photo.png"))
    (glyph,) = json.loads(cli("score", "photo.png", "--char", "林", "--json").stdout)["glyphs"]
    assert (glyph["char"], glyph["file"], glyph["status"]) == ("林", "photo.png", "flagged")
    assert glyph["findings"][0] == {
        "rule": "missing-stroke",
        "stroke": 4,
        "message": "Stroke 4 (dot, left) is missing.",
    }
    assert glyph["confidence"][3] < 0.2 < glyph["confidence"][0]


def test_directory_report_includes_every_image(cli):
    for name, coverage in (
        ("永", render_kai("永")),
        ("𠮷", render_kai("吉")),
        ("白", 0 * render_kai("白")),
        ("IMG_1", render_kai("一")),
    ):
        save_sample(coverage, Path(f"in/{name}.png"))
    output = cli("score", "in").stdout
    for expected in (
        "1 passed, 0 flagged, 3 unchecked",
        "no reference strokes for 𠮷",
        "is blank",
        "has no label",
    ):
        assert expected in output


def test_score_accepts_a_font():
    write_kai_font("a.ttf", "永和", blank="九")
    assert {glyph.char: glyph.status for glyph in api.score("a.ttf").glyphs} == {
        "永": "pass",
        "和": "pass",
        "九": "unchecked",
    }
    assert [glyph.status for glyph in api.score("a.ttf", char="永", min_score=1).glyphs] == [
        "flagged"
    ]


def test_reference_image_sets_the_target_and_weak_strokes_are_marked(cli):
    model = render_kai("三")
    copy = np.roll(model, 20, 1)
    copy[:95, :155] = 0  # Half of the first stroke.
    save_sample(model, Path("三.png"))
    save_sample(copy, Path("copy.png"))
    assert api.score("三.png", model="三.png").glyphs[0].score == pytest.approx(1)
    result = cli("score", "copy.png", "--reference", "三.png", "--picture", "marks.png", "--json")
    measures = json.loads(result.stdout)["glyphs"][0]["measures"]
    assert measures["whole"]["position"][0] < 0.5
    assert measures["stroke"]["length"][0] < 0.5 < min(measures["stroke"]["length"][1:])
    red = (np.asarray(Image.open("marks.png")) == (215, 0, 0)).all(2)
    assert red.shape == (512, 1024)
    assert red[:200, :512].sum() == red.sum() > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("白.png",), "is blank"),
        (("破.png",), "not an image"),
        (("absent.png",), "no file"),
        (("永.png", "--char", "永和"), "one character"),
        (("永.png", "--reference", "破.png"), "not an image"),
        (("永.png", "--picture", "永.png"), "also an input"),
        ((".", "--picture", "a.png"), "one glyph"),
    ],
)
def test_invalid_input_gives_its_cause(cli, arguments, message):
    save_sample(render_kai("永"), Path("永.png"))
    save_sample(0 * render_kai("白"), Path("白.png"))
    Path("破.png").write_text("text")
    assert message in cli("score", *arguments, code=1).stderr


def test_strokes_writes_masks_in_order_at_the_input_size(cli):
    def pad_coverage(coverage):
        return np.pad(coverage, ((10, 300), (80, 0)))

    cli("strokes", save_sample(pad_coverage(render_kai("木", 600)), Path("木_1.png")), "-o", "out")
    files = sorted(Path("out/木_1").iterdir())
    assert [file.name for file in files] == ["01.png", "02.png", "03.png", "04.png"]
    for number, file in enumerate(files, 1):
        expected_mask = pad_coverage(render_kai("木", 600, without={1, 2, 3, 4} - {number}))
        assert compute_iou(np.asarray(Image.open(file)) > 127, expected_mask > 0.5) > 0.8


def test_strokes_separates_images_with_equal_stems():
    for char in "一二":
        save_sample(render_kai(char), Path(f"in/{char}/1.png"))
    for _ in range(2):
        result = api.strokes("in", "in/out")
        assert [len(list(directory.iterdir())) for directory in result.folders] == [1, 2]
        assert result.notes == []
