"""Drafts, undo, conflicts and key handling, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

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
    RECTANGLE_BOUNDS,
    RECTANGLE_SVG,
    fail_writes,
    read_actions,
    read_outline,
    read_path_data,
)


def save_rectangle(page, key):
    select_glyph(page, key)
    upload_file(page, RECTANGLE_SVG)
    wait_for_draft(page)
    accept_glyph(page, key, "upload")


def test_undo_and_redo_apply_only_to_their_own_tab(tab_factory, server_url):
    first_tab = tab_factory(server_url)
    second_tab = tab_factory(server_url)
    select_glyph(first_tab, "永")
    accept_glyph(first_tab, "永")
    save_rectangle(second_tab, "林")

    first_tab.keyboard.press("u")
    expect(get_tile(first_tab, "永")).not_to_contain_text("accept")
    expect(first_tab.locator("#undo")).to_be_disabled()
    assert read_actions() == {"林": "upload"}
    assert read_outline("林").bounds == RECTANGLE_BOUNDS

    first_tab.reload()
    expect(first_tab.locator("#redo")).to_be_enabled()
    first_tab.keyboard.press("Control+Shift+Z")
    wait_for_decision(first_tab, "永", "accept")
    assert read_actions() == {"永": "accept", "林": "upload"}


def test_tab_shows_the_other_tabs_decision_and_reports_conflicts(tab_factory, server_url):
    first_tab = tab_factory(server_url)
    second_tab = tab_factory(server_url)
    select_glyph(first_tab, "永")
    nudge_stroke(first_tab)
    wait_for_draft(first_tab)
    save_rectangle(second_tab, "永")
    save_rectangle(second_tab, "林")

    select_glyph(first_tab, "林")
    expect(first_tab.locator("#state")).to_have_text("Decided: upload")

    select_glyph(first_tab, "永")
    first_tab.keyboard.press("Enter")
    expect(first_tab.locator("#message")).to_contain_text(
        "another tab, review or build has changed"
    )
    assert read_actions()["永"] == "upload"
    wait_for_draft(first_tab)
    expect(first_tab.locator("#saved-state")).to_have_text("Decided: upload")
    accept_glyph(first_tab, "永", "edit")

    second_tab.keyboard.press("u")
    second_tab.keyboard.press("u")
    expect(second_tab.locator("#message")).to_contain_text("has changed 永")
    assert read_actions() == {"永": "edit"}


def test_focusing_a_tab_loads_another_servers_decisions(tab_factory, server_factory):
    first_tab = tab_factory(server_factory())
    second_tab = tab_factory(server_factory())
    select_glyph(first_tab, "永")
    save_rectangle(second_tab, "永")
    first_tab.evaluate("dispatchEvent(new Event('focus'))")  # Headless tabs never lose focus.
    expect(first_tab.locator("#state")).to_have_text("Decided: upload")
    expect(first_tab.locator("#progress-text")).to_have_text("1 decided")


def test_enter_before_a_nudge_is_rendered_saves_the_edit(page):
    built_outline = read_path_data("永")
    select_glyph(page, "永")
    expect(page.locator("#glyph circle").first).to_be_visible()
    page.evaluate(  # One task, so that the render delay cannot elapse between the keys.
        """for (const key of [...Array(6).fill("ArrowLeft"), "Enter"]) {
          const options = { key, shiftKey: key !== "Enter", bubbles: true };
          document.body.dispatchEvent(new KeyboardEvent("keydown", options));
        }"""
    )
    wait_for_decision(page, "永", "edit")
    assert read_path_data("永") != built_outline


def test_draft_survives_navigation_and_reload_and_ctrl_z_undoes_one_nudge(page):
    first_key, second_key = get_listed_keys(page)[:2]
    accept_glyph(page, first_key)
    wait_for_glyph(page, second_key)
    nudge_stroke(page, 1)
    wait_for_draft(page)
    first_handle = page.locator("#glyph circle").first
    x_after_one_nudge = first_handle.get_attribute("cx")
    page.keyboard.press("Shift+ArrowRight")
    expect(first_handle).not_to_have_attribute("cx", x_after_one_nudge)
    x_after_two_nudges = first_handle.get_attribute("cx")

    page.keyboard.press("ArrowLeft")
    wait_for_glyph(page, first_key)
    expect(get_tile(page, second_key)).to_contain_text("draft")
    page.keyboard.press("ArrowRight")
    wait_for_draft(page)
    page.wait_for_function(
        "key => new URLSearchParams(location.hash.slice(1)).get('glyph') === key", arg=second_key
    )
    with page.expect_event("dialog"):
        page.reload()
    wait_for_draft(page)
    expect(first_handle).to_have_attribute("cx", x_after_two_nudges)

    page.keyboard.press("Control+z")
    expect(first_handle).to_have_attribute("cx", x_after_one_nudge)
    page.keyboard.press("Control+z")
    expect(page.locator("#state")).to_have_text("As built")
    assert read_actions() == {first_key: "accept"}


def test_discarded_upload_comes_back_with_undo(page):
    upload_file(page, RECTANGLE_SVG)
    wait_for_draft(page)
    draft_outline = get_preview_outline(page)
    page.keyboard.press("Escape")
    expect(page.locator("#state")).to_have_text("As built")
    page.reload()
    page.click("#undo")
    wait_for_draft(page)
    assert get_preview_outline(page) == draft_outline


def test_enter_on_a_focused_tile_selects_it_before_it_can_accept(page):
    keys = get_listed_keys(page)
    get_tile(page, keys[1]).focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    wait_for_glyph(page, keys[2])
    assert read_actions() == {}
    accept_glyph(page, keys[2])
    accept_glyph(page, keys[3])
    assert set(read_actions()) == {keys[2], keys[3]}


def test_double_click_and_held_enter_accept_one_glyph_each(page):
    keys = get_listed_keys(page)
    page.hover("#accept")
    page.mouse.down()
    page.mouse.up()
    wait_for_decision(page, keys[0], "accept")
    page.mouse.down(click_count=2)  # The second click, after the next glyph has become acceptable.
    page.mouse.up(click_count=2)

    wait_for_glyph(page, keys[1])
    page.keyboard.down("Enter")
    wait_for_decision(page, keys[1], "accept")
    for _ in range(5):
        page.keyboard.down("Enter")  # Playwright marks these as auto-repeat events.
    page.keyboard.up("Enter")
    wait_until_saved(page)
    assert set(read_actions()) == set(keys[:2])


def test_enter_is_ignored_while_the_next_glyph_loads(page):
    keys = get_listed_keys(page)
    held_requests = []
    page.route(re.compile(r"/api/glyphs/[^/]+$"), lambda route: held_requests.append(route))
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(get_tile(page, keys[1])).to_have_attribute("aria-current", "true")
    page.keyboard.press("Enter")
    expect(page.locator("#saving")).to_have_text("The font is up to date.")
    (request,) = held_requests
    request.continue_()
    wait_for_glyph(page, keys[1])
    assert read_actions() == {keys[0]: "accept"}


def test_candidate_is_previewed_and_then_kept_with_enter(page):
    select_glyph(page, "林")
    page.keyboard.press("c")
    candidate_paths = page.locator("#candidates path")
    expect(candidate_paths).to_have_count(6)
    outlines = [path.get_attribute("d") for path in candidate_paths.all()]
    assert len(set(outlines)) > 1
    page.keyboard.press("2")
    wait_for_draft(page)
    assert get_preview_outline(page) == outlines[1]
    assert read_actions() == {}
    accept_glyph(page, "林", "candidate")
    assert read_actions() == {"林": "candidate"}
    assert get_tile(page, "林").locator("path").get_attribute("d") == outlines[1]


def test_restore_removes_a_decision_and_can_be_undone(page):
    built_outline = read_path_data("永")
    save_rectangle(page, "永")
    select_glyph(page, "永")
    page.keyboard.press("r")
    expect(page.locator("#state")).to_have_text("As built")
    assert read_path_data("永") == built_outline
    assert read_actions() == {}
    page.keyboard.press("u")
    wait_for_decision(page, "永", "upload")
    assert read_outline("永").bounds == RECTANGLE_BOUNDS


@pytest.mark.parametrize("failing_suffix", [".json", ".ttf"])
def test_failed_disk_write_is_shown_and_loses_nothing(page, monkeypatch, failing_suffix):
    select_glyph(page, "永")
    upload_file(page, RECTANGLE_SVG)
    wait_for_draft(page)
    with monkeypatch.context() as patch:
        fail_writes(patch, failing_suffix)
        page.keyboard.press("Enter")
        expect(page.locator("#message")).to_contain_text("No space left on device")
    if failing_suffix == ".json":
        assert read_actions() == {}
        wait_for_draft(page)
        accept_glyph(page, "永", "upload")
    else:
        expect(page.locator("#saving")).to_contain_text("the font is not updated")
        page.reload()
        wait_until_saved(page)
    assert read_outline("永").bounds == RECTANGLE_BOUNDS
