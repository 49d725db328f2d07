"""Split a font into WOFF2 slices, with a stylesheet that loads each on demand."""

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

from fontforge_pipeline.charsets.sets import get_frequency_rank, is_hanzi
from fontforge_pipeline.compilation.font_data import FontData
from fontforge_pipeline.compilation.metrics import compute_line_extents
from fontforge_pipeline.compilation.tables import build_font_tables, serialize_font
from fontforge_pipeline.core.glyph_keys import NOTDEF

_HANZI_PER_SLICE = 150  # About 120 kB.
# Latin and common punctuation. They share a slice, because kerning cannot cross fonts.
_FIRST_SLICE_RANGES = (("\0", "\u024f"), ("\u2010", "\u2026"), ("、", "〗"), ("！", "？"))


def export_web_slices(data: FontData, path: Path) -> Iterator[tuple[Path, bytes]]:
    """Yield each slice, then the stylesheet at `path`."""
    line = compute_line_extents(data.outlines.values())  # The same in every slice.
    rules = ['@charset "UTF-8";']
    for index, chars in enumerate(
        _partition_chars([key for key in data.outlines if len(key) == 1])
    ):
        outlines = {
            key: outline
            for key, outline in data.outlines.items()
            if key == NOTDEF or key[0] in chars
        }
        subset = replace(data, outlines=outlines)
        relative_path = Path(f"{path.stem}-woff2", f"{index:03}.woff2")
        font = build_font_tables(subset, "quadratic", line=line)
        yield path.parent / relative_path, serialize_font(font, ".woff2")
        rules.append(_format_font_face(subset, relative_path))
    yield path, "\n".join([*rules, ""]).encode()


def _partition_chars(chars: Collection[str]) -> list[set[str]]:
    """Group hanzi by frequency, so that a typical page loads few slices."""
    hanzi = sorted(filter(is_hanzi, chars), key=get_frequency_rank)
    symbols = set(chars) - set(hanzi)
    common_symbols = {
        char for char in symbols if any(low <= char <= high for low, high in _FIRST_SLICE_RANGES)
    }
    slices = [common_symbols, symbols - common_symbols]
    for start in range(0, len(hanzi), _HANZI_PER_SLICE):
        slices.append(set(hanzi[start : start + _HANZI_PER_SLICE]))
    return [members for members in slices if members]


def _format_font_face(data: FontData, relative_path: Path) -> str:
    family = "".join(
        char if char.isalnum() or char == " " else f"\\{ord(char):06x} "
        for char in data.names.family
    )
    url = quote(os.fsencode(relative_path.as_posix()))
    return (
        "@font-face {\n"
        f'  font-family: "{family}";\n'
        f"  font-weight: {data.names.weight};\n"
        "  font-display: swap;\n"
        f'  src: url("{url}") format("woff2");\n'
        f"  unicode-range: {_format_unicode_range(data.character_map)};\n"
        "}"
    )


def _format_unicode_range(chars: Iterable[str]) -> str:
    ranges = []
    for _, run in groupby(enumerate(sorted(map(ord, chars))), lambda pair: pair[1] - pair[0]):
        first, *rest = (code for _, code in run)
        ranges.append(f"U+{first:X}-{rest[-1]:X}" if rest else f"U+{first:X}")
    return ", ".join(ranges)
