"""Filters, progress, explanations, uploads and downloads, in Chromium."""

import json
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from fontforge_pipeline.proofs.explanations import (
    ORIGIN_DESCRIPTIONS,
    SCORE_DESCRIPTION,
    STATUS_DESCRIPTIONS,
)
from fontforge_pipeline.review.server import MAX_UPLOAD_BYTES
from support.drawing import render_kai, save_sample
from support.processes import start_cli_process
from support.review_page import (
    accept_glyph,
    get_listed_keys,
    get_preview_outline,
    get_tile,
    nudge_stroke,
    select_glyph,
    upload_file,
    wait_for_decision,
    wait_for_draft,
    wait_for_glyph,
    wait_until_saved,
)
from support.reviewing import (
    CHARS,
    FONT_PATH,
    RECTANGLE_BOUNDS,
    RECTANGLE_SVG,
    read_actions,
    read_outline,
    read_path_data,
)

REPORT_PATH = FONT_PATH.with_suffix(".qa.json")
SCRIPTED_SVG = b"""<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100" onload="alert(1)">
<script>alert(2)</script><style>.hole { fill: #fff }</style>
<rect width="100" height="100" fill="white"/>
<g transform="translate(10 20)"><rect width="60" height="50"/>
<rect class="hole" x="10" y="10" width="10" height="10"/></g></svg>"""


def edit_report_rows(fields_by_char):
    """Set every row to a plain pass, then apply the given fields, whatever was generated."""
    report = json.loads(REPORT_PATH.read_bytes())
    for row in report["glyphs"] + report["alternates"]:
        row.update(status="pass", findings=[], origin="plan")
    for row in report["glyphs"]:
        row.update(fields_by_char.get(row["char"], {}))
    REPORT_PATH.write_text(json.dumps(report))


def get_listed_chars(page):
    return {key[0] for key in get_listed_keys(page)}


def test_command_serves_the_page_and_a_decision_survives_a_kill(tab_factory):
    with start_cli_process("review", FONT_PATH, "--no-browser") as server:
        page = tab_factory(server.stdout.readline().decode().split()[-1])
        expect(page.locator("#font")).to_have_text(FONT_PATH.name)
        key = get_listed_keys(page)[0]
        accept_glyph(page, key)
    assert read_actions() == {key: "accept"}
    page.click("#undo")
    expect(page.locator("#message")).to_contain_text("The review server does not respond")


def test_dragged_stroke_and_uploads_reach_the_font_and_the_proof(page):
    built_outlines = {char: read_path_data(char) for char in CHARS}
    page.fill("#proof", "永")
    page.keyboard.press("Escape")
    built_proof = page.locator("#horizontal-proof").screenshot()

    select_glyph(page, "永")
    page.locator("#glyph circle").last.hover()
    page.mouse.down()
    box = page.locator("#glyph").bounding_box()
    page.mouse.move(box["x"] + box["width"], box["y"] + box["height"], steps=3)
    page.mouse.up()
    wait_for_draft(page)
    page.click("#accept")
    wait_for_decision(page, "永", "edit")
    assert page.locator("#horizontal-proof").screenshot() != built_proof
    expect(page.locator("#vertical-proof")).to_have_text("永")

    image_data = save_sample(render_kai("林"), Path("mine.png")).read_bytes()
    for char, data, name in (("说", SCRIPTED_SVG, "mine.svg"), ("林", image_data, "mine.png")):
        select_glyph(page, char)
        upload_file(page, data, name)
        wait_for_draft(page)
        accept_glyph(page, char, "upload")

    assert {char for char in CHARS if read_path_data(char) != built_outlines[char]} == set("永说林")
    assert read_outline("永").bounds[2] > 900
    assert read_outline("说").bounds == RECTANGLE_BOUNDS
    assert read_outline("说").area == 600 * 500 - 100 * 100


def test_progress_moves_and_a_reload_keeps_filters_position_and_proof(page):
    glyph_count = len(get_listed_keys(page))
    page.select_option("#order", "common")
    page.select_option("#show", "undecided")
    page.fill("#text", "永林语之")
    page.fill("#proof", "永林 & <b>#")
    page.keyboard.press("Escape")
    keys = get_listed_keys(page)
    accept_glyph(page, keys[0])
    accept_glyph(page, keys[1])
    expect(page.locator("#count")).to_have_text(f"{len(keys) - 2} of {glyph_count}")
    expect(page.locator("#progress-text")).to_have_text("2 decided")

    select_glyph(page, keys[-1])
    page.wait_for_function(
        "key => new URLSearchParams(location.hash.slice(1)).get('glyph') === key", arg=keys[-1]
    )
    page.reload()
    wait_for_glyph(page, keys[-1])
    assert get_listed_keys(page) == keys[2:]
    expect(page.locator("#horizontal-proof")).to_have_text("永林 & <b>#")


def test_random_sample_is_the_same_after_a_reload(page):
    page.select_option("#order", "sample")
    page.wait_for_function("() => location.hash.includes('order=sample')")
    keys = get_listed_keys(page)
    assert len(keys) > 1
    page.reload()
    wait_until_saved(page)
    assert get_listed_keys(page) == keys


def test_svg_upload_keeps_only_visible_shapes_and_fits_a_drawing_without_size(page):
    select_glyph(page, "永")
    hidden_shapes = (
        b'<rect width="100" height="100" opacity="0"/>'
        b'<rect width="100" height="100" visibility="hidden"/>'
    )
    upload_file(page, RECTANGLE_SVG.replace(b"</svg>", hidden_shapes + b"</svg>"))
    wait_for_draft(page)
    accept_glyph(page, "永", "upload")
    assert read_outline("永").bounds == RECTANGLE_BOUNDS

    left, bottom, right, top = read_outline("林").bounds
    select_glyph(page, "林")
    upload_file(page, b'<svg><rect width="20" height="10"/></svg>')
    wait_for_draft(page)
    accept_glyph(page, "林", "upload")
    new_left, _, new_right, _ = read_outline("林").bounds
    assert new_right - new_left == pytest.approx(max(right - left, top - bottom), abs=2)


def test_upload_over_the_limit_names_the_file_and_the_limit(page):
    Path("large.png").write_bytes(bytes(MAX_UPLOAD_BYTES + 1))
    page.set_input_files("#file", "large.png")
    expect(page.locator("#message")).to_have_text(
        "large.png is larger than the upload limit of 20 MB."
    )
    expect(page.locator("#state")).to_have_text("As built")


def test_component_filter_and_empty_state(page):
    select_glyph(page, "永")
    accept_glyph(page, "永")
    page.fill("#component", "讠")
    expect(get_tile(page, "永")).to_have_count(0)
    assert get_listed_chars(page) == set("语说")

    page.fill("#text", "日, of course")
    expect(page.locator("#empty")).to_be_visible()
    expect(page.locator("#forms")).to_be_hidden()
    expect(page.locator("#horizontal-proof")).to_be_visible()
    expect(page.locator("#accept")).to_be_disabled()
    page.click("#undo")
    expect(page.locator("#progress-text")).to_have_text("0 decided")
    page.click("#clear-filters")
    expect(page.locator("#empty")).to_be_hidden()
    assert get_listed_chars(page) == set(CHARS)


def test_flagged_glyph_comes_first_shows_its_finding_and_passes_once_accepted(
    tab_factory, server_factory
):
    finding = {"rule": "broken-stroke", "stroke": 2, "message": "Stroke 2 has a <b>gap</b>."}
    edit_report_rows({"林": {"status": "flagged", "findings": [finding]}})
    page = tab_factory(server_factory())
    wait_for_glyph(page, "林")
    expect(page.locator("#findings")).to_have_text(finding["message"])
    expect(page.locator("#glyph polyline").nth(1)).to_have_class("flagged")
    for category in ("flagged", "broken-stroke"):
        page.select_option("#show", category)
        assert get_listed_keys(page) == ["林"]
    accept_glyph(page, "林")
    assert json.loads(REPORT_PATH.read_bytes())["counts"]["flagged"] == 0
    page.keyboard.press("u")
    expect(page.locator("#tiles .flagged")).to_have_count(1)
    assert json.loads(REPORT_PATH.read_bytes())["counts"]["flagged"] == 1


def test_origin_status_and_low_scores_are_explained(tab_factory, server_factory):
    edit_report_rows({"永": {"origin": "sample"}, "林": {"status": "repaired"}})
    page = tab_factory(server_factory())
    expect(page.locator("#tiles .tile", has_text="★")).to_have_attribute("data-key", "永")
    select_glyph(page, "永")
    expect(page.locator("#summary")).to_contain_text(ORIGIN_DESCRIPTIONS["sample"])
    select_glyph(page, "林")
    expect(page.locator("#summary")).to_contain_text(STATUS_DESCRIPTIONS["repaired"])
    expect(page.locator("#score-help")).to_have_text(SCORE_DESCRIPTION)

    expect(page.locator("#glyph circle").first).to_be_visible()
    for _ in range(20):
        page.keyboard.press("=")
    expect(page.locator("#low-scores")).to_contain_text("The width of stroke 1 is far from")
    assert page.locator("#low-scores li").count() == page.locator("#levels .low").count()


def test_save_as_svg_downloads_the_draft(page):
    select_glyph(page, "永")
    built_outline = get_preview_outline(page)
    nudge_stroke(page)
    with page.expect_download() as download:
        page.click("#download")
    wait_for_draft(page)
    assert download.value.suggested_filename == "uni6C38.svg"
    svg_text = download.value.path().read_text("utf-8")
    assert get_preview_outline(page) != built_outline
    assert f'd="{get_preview_outline(page)}"' in svg_text
    assert "Arphic" in svg_text


def test_since_filter_follows_a_decision_and_its_undo(tab_factory, server_factory):
    page = tab_factory(server_factory(Path(shutil.copy(FONT_PATH, "old.ttf"))))
    select_glyph(page, "永")
    expect(page.locator("#earlier")).to_be_visible()
    upload_file(page, RECTANGLE_SVG)
    wait_for_draft(page)
    accept_glyph(page, "永", "upload")
    page.select_option("#show", "changed")
    assert get_listed_keys(page) == ["永"]
    page.click("#undo")
    expect(page.locator("#count")).to_contain_text("0 of")
    page.wait_for_function("() => location.hash.includes('show=changed')")
    page.reload()
    expect(page.locator("#empty")).to_be_visible()


def test_alternates_are_shown_with_their_character(page):
    alternate_key = next(key for key in get_listed_keys(page) if len(key) > 1)
    char = alternate_key[0]
    select_glyph(page, char)
    expect(page.locator("#forms")).to_contain_text("A decision changes only the form on show.")
    upload_file(page, RECTANGLE_SVG)
    wait_for_draft(page)
    accept_glyph(page, char, "upload")
    select_glyph(page, char)
    page.click(f'#forms [data-form="{alternate_key}"]')
    wait_for_glyph(page, alternate_key)
    expect(page.locator(f'#forms [data-form="{char}"]')).to_contain_text("upload")
    upload_file(page, RECTANGLE_SVG)
    wait_for_draft(page)
    accept_glyph(page, alternate_key, "upload")
    assert read_outline(alternate_key).bounds == RECTANGLE_BOUNDS
