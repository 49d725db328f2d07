"""Determine which characters `complete` has to add to a font."""

from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from fontforge_pipeline.charsets.normalization import get_aliases, unify_ideographs
from fontforge_pipeline.charsets.reference import has_reference
from fontforge_pipeline.charsets.sets import get_unique_chars, is_hanzi
from fontforge_pipeline.charsets.symbols import has_symbol
from fontforge_pipeline.core.errors import CalliFontError, describe_char
from fontforge_pipeline.inputs.charset import load_charset
from fontforge_pipeline.inputs.fonts import FontFace
from fontforge_pipeline.rendering.font_fallback import find_fallback_fonts

_MAX_LISTED_CHARS = 5


@dataclass(frozen=True)
class Additions:
    missing_chars: str  # Requested characters that no old glyph can serve, drawable or not.
    new_chars: str  # The characters to generate for them.
    old_glyph_aliases: dict[str, str]  # Missing aliases of characters that the font has.
    fallback_fonts: tuple[str, ...]

    def select_aliases(self, generated_chars: Container[str]) -> dict[str, str]:
        """Return the aliases that can be mapped once `generated_chars` have glyphs."""
        aliases = get_aliases(self.missing_chars).items()
        new_glyph_aliases = {alias: char for alias, char in aliases if char in generated_chars}
        return self.old_glyph_aliases | new_glyph_aliases


def list_additions(
    face: FontFace, charset: str | Path, encoding: str | None, is_separate: bool
) -> Additions:
    """Raise CalliFontError unless `face` lacks a character of `charset` that can be drawn."""
    requested = get_unique_chars(load_charset(charset, encoding))
    unmapped = [char for char in requested if not face.has_glyph(char)]
    old_glyph_aliases = {
        alias: char
        for alias, char in get_aliases(unmapped).items()
        if face.has_glyph(char) and not is_separate  # A separate font has no old glyphs.
    }
    missing_chars = "".join(char for char in unmapped if char not in old_glyph_aliases)
    if not missing_chars:
        raise CalliFontError(f"{face.path} already has a glyph for every character of {charset}.")

    unified_chars = "".join(dict.fromkeys(unify_ideographs(missing_chars)))
    fallback_fonts = find_fallback_fonts(unified_chars, None)
    fallback_faces = list(map(FontFace, fallback_fonts))
    new_chars = "".join(char for char in unified_chars if _is_drawable(char, fallback_faces))
    if not new_chars:
        examples = ", ".join(map(describe_char, missing_chars[:_MAX_LISTED_CHARS]))
        raise CalliFontError(f"Nothing can draw what {face.path} lacks, such as {examples}.")
    return Additions(missing_chars, new_chars, old_glyph_aliases, fallback_fonts)


def _is_drawable(char: str, fallback_faces: list[FontFace]) -> bool:
    if has_reference(char) or has_symbol(char):
        return True
    return is_hanzi(char) and any(face.has_glyph(char) for face in fallback_faces)
