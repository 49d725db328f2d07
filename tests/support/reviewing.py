"""Fonts, uploads and session calls that the review tests share."""

import errno
import json
import os
from contextlib import closing
from pathlib import Path

from fontTools.ttLib import TTFont

import fontforge_pipeline as api
from fontforge_pipeline.review.session import ReviewSession
from fontforge_pipeline.vectorization.outline import get_glyph_outline, to_path_data

# Where the file system allows it, the name is HTML, which the page must show as text.
FONT_PATH = Path("<img src=x onerror=alert(1)>.ttf" if os.name == "posix" else "a.ttf")
CHARS = "永之语说这林"
# The rectangle spans x 100 to 700 and, in font units with y up, y 180 to 680.
RECTANGLE_SVG = b'<svg viewBox="0 0 100 100"><rect x="10" y="20" width="60" height="50"/></svg>'
RECTANGLE_BOUNDS = (100, 180, 700, 680)


def build_font(outputs, style="wangxizhi", text="永", **settings):
    settings = api.Settings(attempts=1, alternates=0, **settings)
    return api.build(style, outputs, text=text, settings=settings)


def read_outline(key, font_path=FONT_PATH):
    with TTFont(font_path) as font:
        return get_glyph_outline(font, font.getBestCmap()[ord(key[0])] + key[1:])


def read_path_data(key, font_path=FONT_PATH):
    return to_path_data(read_outline(key, font_path))


def read_decision_rows(font_path=FONT_PATH):
    path = Path(font_path).with_suffix(".decisions.json")
    return json.loads(path.read_bytes())["decisions"] if path.exists() else []


def read_actions(font_path=FONT_PATH):
    """Return the saved action of each glyph key."""
    return {
        row["char"] + (f".{row['variant']}" if "variant" in row else ""): row["action"]
        for row in read_decision_rows(font_path)
    }


def get_revision_id(session, key):
    return session.store.load_snapshot().get_revision_id(key)


def accept_glyph(session, key):
    session.save_decision(key, get_revision_id(session, key))


def upload_rectangle(session, key):
    draft = session.create_upload(key, RECTANGLE_SVG, "rectangle.svg")
    session.save_decision(key, get_revision_id(session, key), draft.id)


def restore_glyph(session, key):
    session.delete_decision(key, get_revision_id(session, key))


def open_session(font_path=FONT_PATH):
    return closing(ReviewSession(Path(font_path)))


def fail_writes(monkeypatch, suffix):
    """Simulate a full disk for the files whose name ends in `suffix`."""
    original_replace = Path.replace

    def replace_or_fail(source, destination):
        if destination.name.endswith(suffix):
            raise OSError(errno.ENOSPC, "No space left on device")
        return original_replace(source, destination)

    monkeypatch.setattr(Path, "replace", replace_or_fail)
