"""The built-in symbols: a subset of Arphic's Kai fonts, written by `subset_symbols`."""

from functools import cache

import pathops
from fontTools.ttLib import TTFont

from fontforge_pipeline.charsets.sets import DATA_DIRECTORY

SYMBOL_FONT_PATH = DATA_DIRECTORY / "symbols.ttf"


@cache
def _load_font() -> TTFont:
    return TTFont(SYMBOL_FONT_PATH)


def has_symbol(char: str) -> bool:
    return ord(char) in _load_font().getBestCmap()


def is_geometric_symbol(char: str) -> bool:
    """Whether `char` keeps its exact outline: a space, rule, box, block or geometric shape."""
    return char.isspace() or "\u2500" <= char <= "\u25ff" or char in "☆★〓＿￣︳︴﹉﹊﹋﹌﹍﹎﹏"


def get_symbol_outline(char: str) -> tuple[pathops.Path, int]:
    """Return the outline and advance of a character, or of the glyph named ".notdef"."""
    name = _load_font().getBestCmap()[ord(char)] if len(char) == 1 else char
    outline = pathops.Path()
    _load_font()["glyf"][name].draw(outline.getPen(), None)
    return outline, _load_font()["hmtx"][name][0]
