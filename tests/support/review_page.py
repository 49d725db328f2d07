"""Drive the review page in a browser."""

from playwright.sync_api import expect


def get_tile(page, key):
    return page.locator(f'#tiles .tile[data-key="{key}"]')


def get_listed_keys(page):
    return page.locator("#tiles .tile").evaluate_all("tiles => tiles.map(tile => tile.dataset.key)")


def get_preview_outline(page):
    return page.locator("#preview path").get_attribute("d")


def wait_for_glyph(page, key):
    """Wait until the glyph is on show and can be decided."""
    expect(page.locator("#title")).to_contain_text(f"{key} ")
    expect(page.locator("#accept")).to_be_enabled()


def select_glyph(page, key):
    get_tile(page, key).click()
    wait_for_glyph(page, key)


def nudge_stroke(page, press_count=4):
    """Move the first stroke's selected point, without waiting for the draft's rendering."""
    expect(page.locator("#glyph circle").first).to_be_visible()
    for _ in range(press_count):
        page.keyboard.press("Shift+ArrowLeft")


def wait_for_draft(page):
    expect(page.locator("#state")).to_have_text("Draft")
    expect(page.locator("#accept")).to_be_enabled()


def upload_file(page, data, name="drawing.svg"):
    page.set_input_files("#file", {"name": name, "mimeType": "image/svg+xml", "buffer": data})


def wait_for_decision(page, key, action):
    """Wait until the decision is in the font, and the page has opened the next glyph."""
    expect(get_tile(page, key)).to_contain_text(action)
    wait_until_saved(page)


def wait_until_saved(page):
    expect(page.locator("#saving")).to_have_text("The font is up to date.")
    expect(page.locator("#accept")).to_be_enabled()


def accept_glyph(page, key, action="accept"):
    wait_for_glyph(page, key)
    page.keyboard.press("Enter")
    wait_for_decision(page, key, action)
