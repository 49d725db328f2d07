import json
import re
from pathlib import Path

import numpy as np
import pytest
from fontTools.ttLib import TTFont
from PIL import Image

import fontforge_pipeline as api
from fontforge_pipeline.pipeline import glyph_pipeline
from fontforge_pipeline.vectorization import potrace
from support.drawing import write_kai_font

BUILD = ("build", "--style", "wangxizhi")


def read_coordinates(path, char):
    font = TTFont(path)
    return list(font["glyf"][font.getBestCmap()[ord(char)]].coordinates)


def read_report_json(path):
    return json.loads(Path(path).read_bytes())


def test_build_writes_a_font_and_a_report_with_its_settings(cli):
    result = cli(
        *BUILD, "--text", "钢琴A", "--seed", 7, "--name", "我的 Font", "-o", "新 folder/a.b.ttf"
    )
    report = read_report_json("新 folder/a.b.qa.json")
    assert (
        report["format"],
        report["seed"],
        report["style"]["name"],
        len(report["style"]["sha256"]),
    ) == (
        1,
        7,
        "wangxizhi",
        64,
    )
    assert [glyph["char"] for glyph in report["glyphs"]] == ["琴", "钢"]
    assert all(
        0 < glyph["score"] <= 1 and glyph["status"] in ("pass", "repaired")
        for glyph in report["glyphs"]
    )
    assert TTFont("新 folder/a.b.ttf")["name"].getDebugName(1) == "我的 Font"
    assert "install" in result.stdout


def test_text_alone_writes_a_proof(cli):
    cli(*BUILD, "--text", "钢")
    assert sorted(path.name for path in Path().iterdir()) == [
        "wangxizhi-proof.qa.html",
        "wangxizhi-proof.qa.json",
        "wangxizhi-proof.ttf",
    ]


def test_equal_seeds_give_equal_bytes(cli):
    for name in "ab":
        cli(*BUILD, "--text", "钢琴", "-o", f"{name}.ttf", "-o", f"{name}.otf")
    for suffix in ("ttf", "otf", "qa.json"):
        assert Path(f"a.{suffix}").read_bytes() == Path(f"b.{suffix}").read_bytes()


def test_proof_glyphs_equal_those_of_a_parallel_build(monkeypatch):
    many_chars = "".join(map(chr, range(0x9490, 0x9520)))
    api.build("wangxizhi", "few.ttf", text="铁钢")
    monkeypatch.setattr(glyph_pipeline, "_MIN_BATCHES_PER_PROCESS", 1)
    api.build("wangxizhi", "many.ttf", text=many_chars)
    assert [read_coordinates("few.ttf", char) for char in "铁钢"] == [
        read_coordinates("many.ttf", char) for char in "铁钢"
    ]


@pytest.mark.parametrize(
    "option",
    [("--seed", 1), ("--flair", 0), ("--weight", "light"), ("--source-font", "narrow.ttf")],
)
def test_each_option_changes_the_glyphs(cli, option):
    write_kai_font("narrow.ttf", "钢琴", squeeze=0.7)
    cli(*BUILD, "--text", "钢琴", "-o", "a.ttf")
    cli(*BUILD, "--text", "钢琴", "-o", "b.ttf", *option)
    assert read_coordinates("a.ttf", "钢") + read_coordinates("a.ttf", "琴") != read_coordinates(
        "b.ttf", "钢"
    ) + read_coordinates("b.ttf", "琴")


def test_source_font_changes_the_proportions(cli):
    write_kai_font("narrow.ttf", "钢", squeeze=0.6)
    cli(*BUILD, "--text", "钢琴", "-o", "a.ttf")
    cli(*BUILD, "--text", "钢琴", "-o", "b.ttf", "--source-font", "narrow.ttf")
    default_ratio, narrow_ratio = (
        np.divide(*np.ptp(read_coordinates(name, "钢"), axis=0)) for name in ("a.ttf", "b.ttf")
    )
    assert narrow_ratio < 0.9 * default_ratio
    assert read_coordinates("a.ttf", "琴") == read_coordinates("b.ttf", "琴")


def test_failed_glyph_is_flagged_and_fails_a_strict_build(cli):
    result = cli(*BUILD, "--text", "钢", "-o", "a.ttf", "--min-score", 1, "--strict", code=1)
    assert "Flagged: 钢" in result.stdout
    assert read_report_json("a.qa.json")["glyphs"][0]["status"] == "flagged"
    assert read_coordinates("a.ttf", "钢")


def test_undrawable_character_is_reported_and_unmapped(cli):
    assert "𪚥 (U+2A6A5)" in cli(*BUILD, "--text", "钢𪚥", "-o", "a.ttf").stderr
    assert read_report_json("a.qa.json")["missing"] == ["𪚥"]
    assert 0x2A6A5 not in TTFont("a.ttf").getBestCmap()


def test_charset_file_in_gbk_and_text_are_combined(cli):
    Path("list.txt").write_bytes("钢\r\n\r\n琴钢".encode("gbk"))
    cli(*BUILD, "--charset", "list.txt", "--encoding", "gbk", "--text", "會", "-o", "a.ttf")
    assert set(map(chr, TTFont("a.ttf").getBestCmap())) == set("钢琴會 \u00a0")


def test_build_without_libpotrace_succeeds_with_an_install_hint(cli, monkeypatch):
    monkeypatch.setattr(potrace, "load_library", lambda: None)
    assert "libpotrace0" in cli(*BUILD, "--text", "钢", "-o", "a.ttf").stderr
    assert read_coordinates("a.ttf", "钢")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--style", "nobody"), "wangxizhi"),
        (("--style", "file"), "not a calli-font style"),
        (("--device", "cuda:99"), "no device"),
        (("--charset", "klingon"), "gb2312"),
        (("--charset", "."), "Cannot read"),
        (("--source-font", "file"), "as a font"),
        (("--source-font", "absent.ttf"), "Cannot read"),
        (("--source-font", "source.ttf", "-o", "source.ttf"), "also an input"),
        (("-o", "a.pdf"), ".ttf"),
        (("-o", "file/a.ttf"), "Cannot write"),
        (("--text", "\n"), "no characters"),
        (("--text", "😀"), "U+1F600"),
        (("--name", "x" * 24), "cannot name a font"),
        (("--flair", "nan"), "from 0 to 1"),
        (("--seed", -1), "seed"),
        (("--version", "one"), "like 1.002"),
        (("--vendor", "Foundry"), "four"),
    ],
)
def test_invalid_input_gives_one_error_line(cli, arguments, message):
    Path("file").write_text("not what it should be")
    write_kai_font("source.ttf", "永")
    (line,) = (
        cli(*BUILD, *arguments, code=1).stderr.replace(potrace.INSTALL_HINT + "\n", "").splitlines()
    )
    assert message in line


def test_specimen_scales_with_size_and_reports_missing_characters(cli):
    write_kai_font("a.ttf", "永")
    cli("specimen", "a.ttf")
    foreground_px = (np.asarray(Image.open("a.png")) < 128).sum()
    assert "和" in cli("specimen", "a.ttf", "--text", "永和", "--size", 192, "-o", "b.png").stderr
    assert (np.asarray(Image.open("b.png")) < 128).sum() == pytest.approx(
        4 * foreground_px, rel=0.1
    )


def test_styles_lists_the_bundled_styles(cli):
    assert [line.split()[0] for line in cli("styles").stdout.splitlines()] == [
        "wangxizhi",
        "yanzhenqing",
        "zhiyong",
    ]


def test_plain_rare_affects_only_rare_characters(cli):
    rare = "鲮蔌阌槔"
    cli(*BUILD, "--text", rare + "钢", "-o", "a.ttf", "--plain-rare")
    cli(*BUILD, "--text", rare + "钢", "-o", "b.ttf", "--no-plain-rare")
    conservative_score, unrestricted_score = (
        sum(g["score"] for g in read_report_json(f"{n}.qa.json")["glyphs"]) for n in "ab"
    )
    assert conservative_score > unrestricted_score
    assert read_coordinates("a.ttf", "钢") == read_coordinates("b.ttf", "钢")


def test_alternates_cover_the_most_frequent_characters(cli):
    for count, keys in ((1, {"一"}), (0, set())):
        cli(*BUILD, "--text", "一是钢", "-o", "a.ttf", "--alternates", count)
        assert {glyph["char"] for glyph in read_report_json("a.qa.json")["alternates"]} == keys


def test_radical_and_compatibility_ideograph_share_the_unified_glyph():
    result = api.build("wangxizhi", "a.ttf", text="\u2f08\uf9f4\ufe00")
    cmap = TTFont("a.ttf").getBestCmap()
    assert cmap[0x2F08] == cmap[ord("人")]
    assert cmap[0xF9F4] == cmap[ord("林")]
    assert result.report.missing == ""


def test_verbose_logs_the_duration_of_each_stage(cli):
    log = cli(*BUILD, "--text", "钢", "--verbose").stderr
    stages = re.findall(r"^Stages? (\d).*: \d+\.\d\d s", log, re.MULTILINE)
    assert stages == ["1", "2", "3", "5", "6"]
    assert "Stage" not in cli(*BUILD, "--text", "钢").stderr


def test_verbose_logs_the_cause_of_an_error(cli):
    arguments = (*BUILD, "--text", "钢", "--source-font", "absent.ttf")
    assert "FileNotFoundError" in cli(*arguments, "--verbose", code=1).stderr
    assert "FileNotFoundError" not in cli(*arguments, code=1).stderr


def test_invalid_source_date_epoch_gives_an_error_message(cli, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "2027-01-01")
    assert "SOURCE_DATE_EPOCH" in cli(*BUILD, "--text", "钢", code=1).stderr
