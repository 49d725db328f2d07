"""Named character sets, hanzi frequency ranks, and text normalization."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from itertools import groupby
from pathlib import Path

DATA_DIRECTORY = Path(__file__).parent / "data"
ASCII = "".join(map(chr, range(0x20, 0x7F)))
# Python's codec gives U+30FB and U+2015 where people type U+00B7 and U+2014.
_EXTRA_SYMBOLS = "\u00a0\u00b7\u2014\u2013〇" + "āáǎàēéěèīíǐìōóǒòūúǔùǖǘǚǜüê".upper()
_INVISIBLE_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp")
_VARIATION_SELECTOR_PATTERN = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]")


def _decode_rows(codec: str, rows: Iterable[int]) -> str:
    chars = []
    for row in rows:
        for cell in range(0x40, 0xFF):
            with suppress(UnicodeDecodeError):
                chars.append(bytes([row, cell]).decode(codec))
    return "".join(chars)


@cache
def get_symbol_chars() -> str:
    """Return ASCII, GB2312's 682 symbols, their typed equivalents, and pinyin capitals."""
    return ASCII + _EXTRA_SYMBOLS + _decode_rows("gb2312", range(0xA1, 0xAA))


@cache
def _get_encoding_chars(codec: str, rows: range) -> str:
    return "".join(dict.fromkeys(get_symbol_chars() + _decode_rows(codec, rows)))


NAMED_CHARSETS: dict[str, Callable[[], str]] = {
    "gb2312": partial(_get_encoding_chars, "gb2312", range(0xB0, 0xF8)),
    "gb2312-level1": partial(_get_encoding_chars, "gb2312", range(0xB0, 0xD8)),
    "gbk": partial(_get_encoding_chars, "gbk", range(0x81, 0xFF)),
    "big5": partial(_get_encoding_chars, "cp950", range(0xA1, 0xFA)),
    "ascii": lambda: ASCII,
}


def is_common(char: str) -> bool:
    """Whether `char` is among the 3,755 common hanzi of GB2312's first level."""
    return b"\xb0" <= char.encode("gb2312", "ignore") < b"\xd8"


@cache
def _load_frequency_ranks() -> dict[str, int]:
    lines = (DATA_DIRECTORY / "frequency.txt").read_text("utf-8").splitlines()
    ordered = "".join(line for line in lines if not line.startswith("#"))
    return {char: rank for rank, char in enumerate(ordered)}


def get_frequency_rank(char: str) -> int:
    """Return the number of hanzi that are more frequent than `char`."""
    return _load_frequency_ranks().get(char, len(_load_frequency_ranks()))


def is_hanzi(char: str) -> bool:
    # By block, as Python's own tables lag behind Unicode.
    code = ord(char)
    return (
        0x3400 <= code <= 0x4DBF
        or 0x4E00 <= code <= 0x9FFF
        or 0xF900 <= code <= 0xFAFF
        or 0x20000 <= code <= 0x3FFFF
    )


def compose_text(text: str) -> str:
    """Apply NFC to everything but hanzi, as it would replace the compatibility ideographs."""
    return "".join(
        "".join(run) if is_hanzi_run else unicodedata.normalize("NFC", "".join(run))
        for is_hanzi_run, run in groupby(text, is_hanzi)
    )


def remove_variation_selectors(text: str) -> str:
    return _VARIATION_SELECTOR_PATTERN.sub("", text)


def get_unique_chars(text: str) -> str:
    """Return the distinct characters that need a glyph, in code-point order."""
    distinct = set(compose_text(remove_variation_selectors(text)))
    return "".join(
        sorted(char for char in distinct if unicodedata.category(char) not in _INVISIBLE_CATEGORIES)
    )
