"""Load a named character set or a character list file."""

import re
from pathlib import Path

from fontforge_pipeline.charsets import sets
from fontforge_pipeline.charsets.normalization import unify_ideographs
from fontforge_pipeline.charsets.reference import has_reference
from fontforge_pipeline.charsets.symbols import has_symbol
from fontforge_pipeline.core.errors import CalliFontError, describe_char
from fontforge_pipeline.core.files import read_bytes
from fontforge_pipeline.inputs.code_points import expand_code_points
from fontforge_pipeline.inputs.text import (
    MAX_TEXT_BYTES,
    decode_text,
    describe_encoding_choices,
    get_bom_encoding,
)

MAX_CHARSET_SIZE = 60_000
# A line that holds only a hanzi's code point, with a letter in it and no prefix.
_BARE_CODE_PATTERN = re.compile(r"^(?=\d*[a-f])[4-9][0-9a-f]{3}(?=\s*$)", re.I | re.MULTILINE)


def load_charset(charset: str | Path, encoding: str | None = None) -> str:
    """Return the characters of a named set, or the distinct characters of a text file."""
    if str(charset).lower() in sets.NAMED_CHARSETS:
        return sets.NAMED_CHARSETS[str(charset).lower()]()
    if not Path(charset).exists():
        raise CalliFontError(
            f"There is no character set {str(charset)!r}. "
            f"Give a text file or one of: {', '.join(sets.NAMED_CHARSETS)}."
        )
    return _read_character_list(Path(charset), encoding)


def _read_character_list(path: Path, encoding: str | None) -> str:
    data = read_bytes(path, MAX_TEXT_BYTES)
    text = decode_text(data, path, encoding)
    literal_chars = sets.get_unique_chars(text)
    has_hanzi = any(map(sets.is_hanzi, unify_ideographs(literal_chars)))
    if not (has_hanzi or encoding or get_bom_encoding(data)):
        _reject_misdecoded_list(literal_chars, data, path)
    try:
        expanded = expand_code_points(
            text if has_hanzi else _BARE_CODE_PATTERN.sub(r"U+\g<0>", text)
        )
    except ValueError as error:
        raise CalliFontError(f"{path} has too many characters: {error}.") from error
    # Prose that mentions U+6C38 needs glyphs for that notation too.
    chars = sets.get_unique_chars(literal_chars + "\n" + expanded if has_hanzi else expanded)
    if len(chars) > MAX_CHARSET_SIZE:
        raise CalliFontError(f"{path} has over {MAX_CHARSET_SIZE:,} different characters.")
    return chars


def _reject_misdecoded_list(chars: str, data: bytes, path: Path) -> None:
    """Reject a list without hanzi that has an undrawable character.

    The bytes of a short GBK list can be valid UTF-8: those of 水墨 decode to U+02EE and ī.
    """
    for char in chars:
        if not (char.isspace() or has_symbol(char) or has_reference(char)):
            raise CalliFontError(
                f"As UTF-8, {path} has no hanzi, and nothing can draw {describe_char(char)}. "
                f"{describe_encoding_choices(data)} If it is UTF-8, pass --encoding utf-8."
            )
