"""Select installed fonts that substitute for missing ones."""

from fontforge_pipeline.charsets.reference import has_reference
from fontforge_pipeline.charsets.sets import is_hanzi
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.inputs.fonts import SYSTEM_FONT_FILES, find_installed_font

_FREE_HEI_FONT_FILES = ("wqy-zenhei.ttc", "NotoSansCJK-Regular.ttc#2", "NotoSansSC-Regular.otf")


def select_source_font(name: str | None) -> tuple[str | None, str]:
    """Return the font to use, or None for the built-in Kai, and a note if it is a substitute."""
    system_name = (name or "").lower()
    if system_name not in SYSTEM_FONT_FILES or find_installed_font(SYSTEM_FONT_FILES[system_name]):
        return name, ""
    if system_name == "kaiti":
        return None, "KaiTi is not installed, so the built-in Kai is used instead."
    if substitute := find_installed_font(_FREE_HEI_FONT_FILES):
        return substitute, f"SimHei is not installed, so {substitute} is used instead."
    raise CalliFontError(
        "SimHei is not installed. Install WenQuanYi Zen Hei or Noto Sans CJK as a substitute, "
        "or give the path of a font file."
    )


def find_fallback_fonts(chars: str, source_font: str | None) -> tuple[str, ...]:
    """List the fonts that supply skeletons for hanzi without reference strokes, best first."""
    if all(has_reference(char) for char in chars if is_hanzi(char)):
        return ()
    families = (
        SYSTEM_FONT_FILES["kaiti"],
        ["ukai.ttc"],
        SYSTEM_FONT_FILES["simhei"],
        _FREE_HEI_FONT_FILES,
    )
    return tuple(filter(None, (source_font, *map(find_installed_font, families))))
