"""Decisions reach the right files, and survive failures and concurrent writers."""

import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from fontTools.ttLib import TTFont

from fontforge_pipeline import CalliFontError
from fontforge_pipeline.formats.qa_report import get_report_path, read_report
from fontforge_pipeline.models.style_registry import locate_style
from fontforge_pipeline.review.decision_store import RevisionConflictError
from fontforge_pipeline.review.font_glyphs import FontGlyphs
from support.drawing import compute_outline_difference
from support.reviewing import (
    CHARS,
    FONT_PATH,
    RECTANGLE_BOUNDS,
    RECTANGLE_SVG,
    accept_glyph,
    build_font,
    fail_writes,
    get_revision_id,
    open_session,
    read_actions,
    read_outline,
    read_path_data,
    restore_glyph,
    upload_rectangle,
)

FONT_PATHS = [FONT_PATH.with_suffix(suffix) for suffix in (".ttf", ".otf", ".woff2")]
# Saves a decision on 永, and is killed at the given call of those that make a write durable.
KILLED_SAVE_SCRIPT = """
import itertools, os, signal, sys
from dataclasses import replace
from pathlib import Path
from fontforge_pipeline.formats.decisions import Decision
from fontforge_pipeline.review.decision_store import DecisionStore

store = DecisionStore(Path(sys.argv[1]))
snapshot = store.load_snapshot()
built = snapshot.get_revision("\\u6c38")
decision = Decision("upload", replace(built, outline="M100 180V680H700V180Z"), built)
call_numbers = itertools.count(1)

def wrap_with_kill(function):
    def call_or_kill(*arguments):
        if next(call_numbers) == int(sys.argv[2]):
            os.kill(os.getpid(), signal.SIGKILL)
        return function(*arguments)
    return call_or_kill

os.fsync = wrap_with_kill(os.fsync)
os.replace = wrap_with_kill(os.replace)
store.replace_decision(decision.key, snapshot.get_revision_id(decision.key), decision)
store.update_fonts()
"""


def read_origin(char, font_path=FONT_PATH):
    report = read_report(get_report_path(Path(font_path)))
    return next(row.origin for row in report.glyphs if row.char == char)


def test_decision_and_restore_reach_the_otf_and_woff2_siblings(session):
    built_outline = read_outline("永")
    other_outlines = [read_path_data("林", path) for path in FONT_PATHS]
    upload_rectangle(session, "永")
    session.wait_for_font_update()
    assert [read_outline("永", path).bounds for path in FONT_PATHS] == [RECTANGLE_BOUNDS] * 3
    assert read_origin("永") == "review"

    restore_glyph(session, "永")
    for path in FONT_PATHS:
        assert compute_outline_difference(built_outline, read_outline("永", path)) < 0.05
    assert [read_path_data("林", path) for path in FONT_PATHS] == other_outlines
    assert read_origin("永") != "review"


@pytest.mark.parametrize("suffix", [".otf", ".woff2"])
def test_review_of_a_sibling_updates_the_ttf(font_copy, suffix):
    with open_session(FONT_PATH.with_suffix(suffix)) as session:
        upload_rectangle(session, "永")
    assert [read_outline("永", path).bounds for path in FONT_PATHS] == [RECTANGLE_BOUNDS] * 3


def test_review_edit_updates_the_license_notices_date(session):
    assert "2027-01-15" not in TTFont(FONT_PATH)["name"].getDebugName(0)
    upload_rectangle(session, "永")
    session.wait_for_font_update()
    for path in FONT_PATHS:
        assert "2027-01-15" in TTFont(path)["name"].getDebugName(0)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize("kill_call_number", [1, 2, 3, 4, 6, 10])
def test_kill_during_a_save_loses_no_saved_decision(font_copy, kill_call_number):
    """Each file takes two calls: the decisions file, then three fonts, then the report."""
    with open_session() as session:
        accept_glyph(session, "林")
    command = [sys.executable, "-c", KILLED_SAVE_SCRIPT, FONT_PATH, str(kill_call_number)]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    for path in FONT_PATHS:
        TTFont(path).ensureDecompiled()

    with open_session() as session:
        session.wait_for_font_update()
    is_saved = kill_call_number > 2
    assert set(read_actions()) == set("林永" if is_saved else "林")
    assert (read_origin("永") == "review") == is_saved
    for path in FONT_PATHS:
        assert (read_outline("永", path).bounds == RECTANGLE_BOUNDS) == is_saved


@pytest.mark.parametrize("failing_suffix", [".otf", ".qa.json", ".decisions.json"])
def test_failed_restore_keeps_the_decision_and_the_built_outline(
    session, monkeypatch, failing_suffix
):
    built_outline = read_path_data("永")
    upload_rectangle(session, "永")
    session.wait_for_font_update()
    with monkeypatch.context() as patch:
        fail_writes(patch, failing_suffix)
        with pytest.raises(CalliFontError, match="No space left on device"):
            restore_glyph(session, "永")
    session.wait_for_font_update()
    assert read_actions() == {"永": "upload"}
    assert [read_outline("永", path).bounds for path in FONT_PATHS] == [RECTANGLE_BOUNDS] * 3
    restore_glyph(session, "永")
    assert read_path_data("永") == built_outline


def test_two_servers_keep_each_others_concurrent_decisions(session):
    with open_session() as other_session, ThreadPoolExecutor(2) as executor:
        list(executor.map(upload_rectangle, [session, other_session] * 3, CHARS))
    session.wait_for_font_update()
    assert set(read_actions()) == set(CHARS)
    assert {read_outline(char, path).bounds for char in CHARS for path in FONT_PATHS} == {
        RECTANGLE_BOUNDS
    }


def test_second_server_cannot_overwrite_a_decision_that_it_has_not_seen(session):
    stale_revision_id = get_revision_id(session, "永")
    with open_session() as other_session:
        upload_rectangle(other_session, "永")
    with pytest.raises(RevisionConflictError):
        session.delete_decision("永", stale_revision_id)
    assert read_actions() == {"永": "upload"}


def test_font_update_does_not_reapply_a_decision_that_another_server_removed(session, monkeypatch):
    built_outline = read_path_data("永")
    serialize_with_revisions = FontGlyphs.serialize_with_revisions
    with open_session() as other_session:
        other_session.wait_for_font_update()
        session.wait_for_font_update()

        def restore_then_serialize(*arguments):
            monkeypatch.setattr(FontGlyphs, "serialize_with_revisions", serialize_with_revisions)
            restore_glyph(other_session, "永")
            return serialize_with_revisions(*arguments)

        monkeypatch.setattr(FontGlyphs, "serialize_with_revisions", restore_then_serialize)
        upload_rectangle(session, "永")
        session.wait_for_font_update()
    assert read_actions() == {}
    assert read_path_data("永") == built_outline


def test_accepting_and_uploading_work_without_the_style_file():
    style_path = Path(shutil.copy(locate_style("zhiyong"), "mine.safetensors"))
    build_font("a.ttf", style_path, "永林")
    style_path.unlink()
    with open_session("a.ttf") as session:
        revision = session.attach_strokes(session.store.load_snapshot(), "永")
        assert len(revision.get_stroke_array()) == 5
        accept_glyph(session, "永")
        upload_rectangle(session, "林")
        with pytest.raises(CalliFontError, match=r"mine\.safetensors"):
            session.create_candidates("林")
    assert read_actions("a.ttf") == {"永": "accept", "林": "upload"}


def test_upload_is_flagged_below_the_builds_min_score():
    build_font("a.ttf", text="一", min_score=1)
    with open_session("a.ttf") as session:
        line_svg = RECTANGLE_SVG.replace(b'height="50"', b'height="6"')
        result = session.create_upload("一", line_svg, "line.svg").revision.result
    assert result.findings == ()
    assert result.status == "flagged"


def test_report_of_another_font_is_rejected(font_copy):
    report_path = get_report_path(FONT_PATH)
    report_path.write_text(json.dumps(json.loads(report_path.read_bytes()) | {"outputs": [".otf"]}))
    with pytest.raises(CalliFontError, match="describes another font"):
        open_session()
