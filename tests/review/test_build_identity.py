"""A decision belongs to the style, weight and em of the build in which it was made."""

import shutil
from pathlib import Path

import pytest
from fontTools.ttLib import TTFont
from fontTools.ttLib.scaleUpem import scale_upem

import fontforge_pipeline as api
from fontforge_pipeline.models.style_registry import locate_style
from fontforge_pipeline.review.decision_store import RevisionConflictError
from support.drawing import write_kai_font
from support.reviewing import (
    RECTANGLE_BOUNDS,
    RECTANGLE_SVG,
    accept_glyph,
    build_font,
    get_revision_id,
    open_session,
    read_decision_rows,
    read_outline,
    read_path_data,
    restore_glyph,
    upload_rectangle,
)

STORED_DIRECTORY = Path(__file__).parents[1] / "stored"


def build_and_replace_glyph(output="a.ttf", style="wangxizhi"):
    build_font(output, style)
    with open_session(output) as session:
        upload_rectangle(session, "永")


@pytest.mark.parametrize(
    "options", [{"style": "zhiyong"}, {"weight": 700}], ids=["style", "weight"]
)
def test_decision_of_another_build_is_kept_and_reported_but_not_applied(options):
    build_and_replace_glyph()
    result = build_font("a.ttf", **options)
    assert result.report.glyphs[0].origin != "review"
    assert any(
        "1 decision for another build (style wangxizhi, weight 400" in note for note in result.notes
    )
    built_outline = read_path_data("永", "a.ttf")
    assert read_outline("永", "a.ttf").bounds != RECTANGLE_BOUNDS

    with open_session("a.ttf") as session:
        accept_glyph(session, "永")
        assert len(read_decision_rows("a.ttf")) == 2
        restore_glyph(session, "永")
    assert read_path_data("永", "a.ttf") == built_outline

    assert build_font("a.ttf", seed=5).report.glyphs[0].origin == "review"
    assert read_outline("永", "a.ttf").bounds == RECTANGLE_BOUNDS


def test_retrained_style_keeps_its_decisions_and_restore_gives_its_new_glyph():
    shutil.copy(locate_style("wangxizhi"), "mine.safetensors")
    build_and_replace_glyph(style="mine.safetensors")
    shutil.copy(locate_style("zhiyong"), "mine.safetensors")
    build_font(["a.ttf", "unreviewed.ttf"], "mine.safetensors")
    assert read_outline("永", "a.ttf").bounds == RECTANGLE_BOUNDS
    with open_session("a.ttf") as session:
        restore_glyph(session, "永")
    assert read_path_data("永", "a.ttf") == read_path_data("永", "unreviewed.ttf")


@pytest.mark.parametrize("output", ["a.ttf", "a.otf"])
def test_identical_rebuild_leaves_the_decisions_file_unchanged(output):
    build_and_replace_glyph(output)
    decisions_data = Path("a.decisions.json").read_bytes()
    build_font(output)
    assert Path("a.decisions.json").read_bytes() == decisions_data


@pytest.mark.parametrize("otf_style", ["zhiyong", "wangxizhi"])
def test_separately_built_sibling_changes_only_if_it_has_the_same_style(otf_style):
    build_font("m.ttf")
    build_font("m.otf", otf_style)
    built_data = Path("m.otf").read_bytes()
    with open_session("m.ttf") as session:
        upload_rectangle(session, "永")
    assert read_outline("永", "m.ttf").bounds == RECTANGLE_BOUNDS
    assert (Path("m.otf").read_bytes() == built_data) == (otf_style == "zhiyong")


def test_rebuild_with_another_style_during_a_review_rejects_stale_drafts():
    build_font("a.ttf")
    with open_session("a.ttf") as session:
        stale_revision_id = get_revision_id(session, "永")
        draft = session.create_upload("永", RECTANGLE_SVG, "rectangle.svg")
        build_font("a.ttf", "zhiyong")
        with pytest.raises(RevisionConflictError):
            session.save_decision("永", stale_revision_id)
        with pytest.raises(api.CalliFontError, match="for an earlier build"):
            session.save_decision("永", get_revision_id(session, "永"), draft.id)
    assert read_decision_rows("a.ttf") == []


def test_complete_ignores_decisions_for_another_em_and_keeps_its_own():
    build_and_replace_glyph("new.ttf")
    write_kai_font(Path("mine.ttf"), "一二三十人大天口日月木水火土山川")
    scale_font_em("mine.ttf", 2048)
    Path("chars.txt").write_text("永", "utf-8")
    result = api.complete("mine.ttf", "new.ttf", charset="chars.txt", minutes=0.01)
    assert any("1000 units per em" in note for note in result.notes)
    assert result.report.glyphs[0].origin != "review"

    with open_session("new.ttf") as session:
        upload_rectangle(session, "永")
    left, _, right, _ = read_outline("永", "new.ttf").bounds
    assert right - left > 1.5 * (RECTANGLE_BOUNDS[2] - RECTANGLE_BOUNDS[0])
    assert {row["build"]["units_per_em"] for row in read_decision_rows("new.ttf")} == {1000, 2048}


def scale_font_em(path, units_per_em):
    font = TTFont(path)
    scale_upem(font, units_per_em)
    font.save(path)


def test_format_1_decisions_apply_to_a_build_and_a_review_assigns_them_to_it():
    shutil.copy(STORED_DIRECTORY / "decisions-1.json", "a.decisions.json")
    report = build_font("a.ttf", "zhiyong", "一二永").report
    assert [row.char for row in report.glyphs if row.origin == "review"] == ["一", "二"]
    assert read_outline("二", "a.ttf").bounds == (100, 100, 900, 620)

    with open_session("a.ttf") as session:
        restore_glyph(session, "二")
    assert read_outline("二", "a.ttf").bounds == (100, 100, 900, 170)
    (row,) = read_decision_rows("a.ttf")
    assert (row["char"], row["build"]["style"]) == ("一", "zhiyong")


def test_font_with_a_format_1_report_can_be_reviewed():
    build_font("a.ttf", text="永和九年妥")
    shutil.copy(STORED_DIRECTORY / "report-1.qa.json", "a.qa.json")
    with open_session("a.ttf") as session:
        assert len(session.create_candidates("永")) == 6
        upload_rectangle(session, "永")
    build_font("a.ttf")
    assert read_outline("永", "a.ttf").bounds == RECTANGLE_BOUNDS
