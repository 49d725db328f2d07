import os
import shutil
import threading
from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server

import fontforge_pipeline as api
from fontforge_pipeline.review.server import create_app
from fontforge_pipeline.review.session import ReviewSession
from support.reviewing import CHARS, FONT_PATH, open_session

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
BROWSER_TIMEOUT_MS = 60_000


@pytest.fixture(scope="session")
def built_font_directory(tmp_path_factory):
    """One build as TTF, OTF and WOFF2. Its common characters have alternates."""
    directory = tmp_path_factory.mktemp("review")
    outputs = [directory / FONT_PATH.with_suffix(suffix) for suffix in (".ttf", ".otf", ".woff2")]
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")  # 2023-11-14
        api.build("wangxizhi", outputs, text=CHARS, settings=api.Settings(min_score=0))
    return directory


@pytest.fixture
def font_copy(built_font_directory, tmp_path):
    shutil.copytree(built_font_directory, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def session(font_copy):
    with open_session() as session:
        yield session


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium, on the PATH or named by CHROMIUM")
    expect.set_options(timeout=BROWSER_TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def server_factory(font_copy):
    """A function that returns the URL of a new server in this process, which has torch loaded."""
    with ExitStack() as stack:

        def start_server(earlier_font_path=None):
            session = stack.enter_context(closing(ReviewSession(FONT_PATH, earlier_font_path)))
            server = make_server("127.0.0.1", 0, create_app(session, "secret"), threaded=True)
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.port}/secret/"

        yield start_server


@pytest.fixture
def tab_factory(browser, server_factory):
    """A function that opens a tab. A script error, alert or outside request fails the test."""
    context = browser.new_context(viewport={"width": 1440, "height": 1000})
    context.set_default_timeout(BROWSER_TIMEOUT_MS)
    problems = []

    def handle_dialog(dialog):
        if dialog.type != "beforeunload":
            problems.append(dialog.message)
        dialog.accept()

    def open_tab(url):
        page = context.new_page()
        server_url = url.partition("#")[0]
        page.on("dialog", handle_dialog)
        page.on("pageerror", problems.append)
        page.on(
            "request",
            lambda request: request.url.startswith(server_url) or problems.append(request.url),
        )
        page.goto(url)
        expect(page.locator("#saving")).to_have_text("The font is up to date.")
        expect(page.locator("#accept")).to_be_enabled()
        return page

    yield open_tab
    context.close()
    assert problems == []


@pytest.fixture
def server_url(server_factory):
    return server_factory()


@pytest.fixture
def page(tab_factory, server_url):
    return tab_factory(server_url)
