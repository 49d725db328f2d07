"""No command replaces a file that it did not write, unless it is given --force."""

import json
import shutil
from pathlib import Path

import pytest
from fontTools.ttLib import TTFont

import fontforge_pipeline as api
from fontforge_pipeline.formats.build_identity import BuildIdentity
from fontforge_pipeline.formats.qa_report import (
    find_sibling_fonts,
    get_build_identity,
    get_report_path,
    read_report,
)
from fontforge_pipeline.models.style_registry import locate_style
from support.drawing import render_kai, save_sample, write_kai_font

BUILD = ("build", "--style", "wangxizhi")
PROOF = (*BUILD, "--text", "钢")
TRAIN = ("train", "samples.ttf", "--steps", 1, "--method", "direct", "--size", 64)
USER_DATA = b"the user's own file"


@pytest.fixture(autouse=True)
def input_files():
    write_kai_font("samples.ttf", "永和九年在春之初山林")
    save_sample(render_kai("永"), Path("永.png"))


def read_report_chars(font):
    return "".join(glyph.char for glyph in read_report(get_report_path(Path(font))).glyphs)


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (PROOF, "wangxizhi-proof.ttf"),
        ((*PROOF, "-o", "site.css"), "site.css"),
        ((*PROOF, "-o", "site.css"), "site-woff2/000.woff2"),
        ((*PROOF, "-o", "logo.svg"), "logo.svg"),
        ((*PROOF, "-o", "photos.zip"), "photos.zip"),
        ((*PROOF, "-o", "a.woff2"), "a.woff2"),
        ((*PROOF, "-o", "a.otf"), "a.qa.json"),
        ((*PROOF, "-o", "a.otf"), "a.qa.html"),
        ((*TRAIN, "-o", "keep.ttf"), "keep.ttf"),
        ((*TRAIN, "-o", "a.safetensors"), "a.loss.csv"),
        (("specimen", "samples.ttf"), "samples.png"),
        (("specimen", "samples.ttf", "-o", "a.pdf"), "a.pdf"),
        (("template", "--text", "永", "-o", "a.pdf"), "a.pdf"),
        (("score", "永.png", "--picture", "a.png"), "a.png"),
        (("strokes", "永.png", "-o", "out"), "out/永/01.png"),
        (("eval", "zhiyong", "钢.png"), "zhiyong.eval.png"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_foreign_file_needs_force_and_own_output_does_not(cli, arguments, name):
    save_sample(render_kai("钢"), Path("钢.png"))
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(USER_DATA)

    message = cli(*arguments, code=1).stderr
    assert str(path) in message
    assert "--force" in message
    assert path.read_bytes() == USER_DATA

    cli(*arguments, "--force")
    assert path.read_bytes() != USER_DATA
    cli(*arguments)


def test_default_output_keeps_the_font_that_the_style_was_trained_from(cli):
    original = Path(write_kai_font("mine.ttf", "永和")).read_bytes()
    shutil.copy(locate_style("zhiyong"), "mine.safetensors")
    result = cli("build", "--style", "mine.safetensors", "--charset", "ascii", code=1)
    assert "mine.ttf" in result.stderr
    assert Path("mine.ttf").read_bytes() == original


def test_complete_rejects_a_foreign_output_before_training(cli):
    original = Path(write_kai_font("other.ttf", "永")).read_bytes()
    Path("list.txt").write_text("钢", "utf-8")
    arguments = ("samples.ttf", "-o", "other.ttf", "--charset", "list.txt", "--minutes", 0.01)
    assert "--force" in cli("complete", *arguments, code=1).stderr
    assert Path("other.ttf").read_bytes() == original
    assert not list(Path().glob("other.style*"))


def test_train_keeps_a_built_font(cli):
    cli(*PROOF, "-o", "a.ttf")
    assert "--force" in cli(*TRAIN, "-o", "a.ttf", code=1).stderr


def test_force_never_replaces_an_input(cli):
    arguments = ("--source-font", "samples.ttf", "-o", "samples.ttf", "--force")
    assert "also an input" in cli(*PROOF, *arguments, code=1).stderr


def test_built_font_that_an_editor_saved_needs_force(cli, monkeypatch):
    cli(*PROOF, "-o", "a.ttf")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1800001234")
    font = TTFont("a.ttf")
    font["hmtx"]["uni94A2"] = (900, 0)
    font.save("a.ttf")
    assert "--force" in cli(*PROOF, "-o", "a.ttf", code=1).stderr


def test_edited_stylesheet_needs_force(cli):
    cli(*PROOF, "-o", "a.css")
    Path("a.css").write_bytes(b"body { color: red }\n" + Path("a.css").read_bytes())
    assert "--force" in cli(*PROOF, "-o", "a.css", code=1).stderr


def test_unsigned_output_that_an_older_report_lists_is_replaced(cli):
    cli(*PROOF, "-o", "a.svg")
    report = json.loads(Path("a.qa.json").read_bytes())
    del report["identity"]
    Path("a.qa.json").write_text(json.dumps(report))
    Path("a.svg").write_text("<svg/>")
    Path("a.qa.html").write_text("<title>QA report</title>")
    cli(*PROOF, "-o", "a.svg")
    assert "uni94A2" in Path("a.svg").read_text("utf-8")


def test_character_list_builds_a_proof_beside_the_full_font(cli):
    cli(*BUILD, "--text", "钢琴", "-o", "wangxizhi.ttf")
    Path("list.txt").write_text("天", "utf-8")
    cli(*BUILD, "--charset", "list.txt")
    assert read_report_chars("wangxizhi.ttf") == "琴钢"
    assert read_report_chars("wangxizhi-proof.ttf") == "天"


def test_default_output_keeps_a_larger_font(cli):
    cli(*BUILD, "--charset", "ascii", "--text", "钢")
    assert "--force" in cli(*BUILD, "--charset", "ascii", code=1).stderr
    assert read_report_chars("wangxizhi.ttf") == "钢"
    cli(*BUILD, "--charset", "ascii", "--force")
    assert read_report_chars("wangxizhi.ttf") == ""


def test_smaller_proof_replaces_only_a_proof_of_text_or_of_the_same_list(cli):
    cli(*BUILD, "--text", "钢琴铁锅")
    for chars in ("钢琴铁", "钢琴"):
        Path("list.txt").write_text(chars, "utf-8")
        cli(*BUILD, "--charset", "list.txt")
    assert "--force" in cli(*PROOF, code=1).stderr
    assert read_report_chars("wangxizhi-proof.ttf") == "琴钢"


def test_fonts_with_one_stem_keep_their_own_reports():
    api.build("wangxizhi", "a.ttf", text="钢琴")
    first_report = Path("a.qa.json").read_bytes()
    result = api.build("wangxizhi", "a.otf", text="天")
    assert Path("a.qa.json").read_bytes() == first_report
    assert result.reports == [Path("a.otf.qa.json")]
    assert read_report_chars("a.otf") == "天"

    api.build("wangxizhi", ["a.ttf", "a.otf"], text="铁")
    assert sorted(path.name for path in Path().glob("*.qa.*")) == ["a.qa.html", "a.qa.json"]
    assert read_report_chars("a.otf") == "铁"


def test_siblings_are_the_fonts_with_the_same_identity():
    api.build("wangxizhi", ["m.ttf", "m.otf", "m.woff2"], text="钢")
    assert find_sibling_fonts(Path("m.ttf")) == [Path("m.otf"), Path("m.woff2")]
    api.build("zhiyong", "m.otf", text="钢")
    assert find_sibling_fonts(Path("m.ttf")) == [Path("m.woff2")]
    bold = api.build("wangxizhi", "m.woff2", text="钢", settings=api.Settings(weight=700))
    assert get_build_identity(bold.report) == BuildIdentity("wangxizhi", 700, 1000)
    assert find_sibling_fonts(Path("m.ttf")) == []


def test_strokes_removes_the_masks_of_a_previous_run(cli):
    for char in "永二":
        cli("strokes", save_sample(render_kai(char), Path("a.png")), "--char", char, "-o", "out")
    assert sorted(path.name for path in Path("out/a").iterdir()) == ["01.png", "02.png"]
