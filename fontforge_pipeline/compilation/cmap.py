"""Map code points to glyphs, within the size limit of a format 4 subtable."""

import struct
from bisect import bisect_left
from collections.abc import Collection, Mapping

from fontTools.ttLib import TTFont
from fontTools.ttLib.tables._c_m_a_p import CmapSubtable

from fontforge_pipeline.charsets.sets import get_frequency_rank, is_hanzi

_MAX_BMP_CODE_POINT = 0xFFFF
# Platform and encoding IDs.
_UNICODE_BMP = (0, 3)
_WINDOWS_SYMBOL = (3, 0)
_WINDOWS_BMP = (3, 1)
_WINDOWS_FULL = (3, 10)
_CONTIGUOUS_FORMATS = (0, 6)  # One array for a range of codes, too small for a Chinese font.


def map_code_points(font: TTFont, glyph_names: Mapping[int, str]) -> None:
    """Add `glyph_names`, by code point, to each Unicode subtable of `font`.

    Format 4 holds only the BMP, in at most 64 KiB. If that is not enough, it keeps its previous
    entries and the most frequent new ones, and a format 12 subtable holds them all.
    """
    cmap = font["cmap"]
    previous = dict(font.getBestCmap() or {})
    if not cmap.tables:
        cmap.tables.append(_create_subtable(4, _UNICODE_BMP, {}))
    if cmap.getcmap(*_WINDOWS_BMP) is None:
        cmap.tables.append(_create_subtable(4, _WINDOWS_BMP, previous))
    is_complete = True
    for index, table in enumerate(cmap.tables):
        encoding = (table.platformID, table.platEncID)
        if not table.isUnicode() or encoding == _WINDOWS_SYMBOL:
            continue
        if table.format == 12:
            table.cmap = table.cmap | dict(glyph_names)  # A copy: subtables may share their dict.
        elif table.format == 4 or table.format in _CONTIGUOUS_FORMATS:
            mapping = table.cmap | dict(glyph_names)
            retained = _select_format_4_entries(font, mapping, previous)
            cmap.tables[index] = _create_subtable(4, encoding, retained)
            is_complete &= len(retained) == len(mapping)
    if not is_complete and cmap.getcmap(*_WINDOWS_FULL) is None:
        cmap.tables.append(_create_subtable(12, _WINDOWS_FULL, previous | dict(glyph_names)))


def _create_subtable(
    format_number: int, encoding: tuple[int, int], mapping: dict[int, str]
) -> CmapSubtable:
    table = CmapSubtable.newSubtable(format_number)
    table.platformID, table.platEncID = encoding
    table.language = 0
    table.cmap = mapping
    return table


def _select_format_4_entries(
    font: TTFont, mapping: dict[int, str], preferred: Collection[int]
) -> dict[int, str]:
    code_points = [code for code in mapping if code <= _MAX_BMP_CODE_POINT]

    def select_entries(count: int) -> dict[int, str]:
        return {code: mapping[code] for code in code_points[:count]}

    def is_overflow(count: int) -> bool:
        try:
            _create_subtable(4, _WINDOWS_BMP, select_entries(count)).compile(font)
        except (struct.error, OverflowError):
            return True
        return False

    count = len(code_points)
    if is_overflow(count):
        code_points.sort(
            key=lambda code: (
                code not in preferred,
                is_hanzi(chr(code)),
                get_frequency_rank(chr(code)),
            )
        )
        count = bisect_left(range(count), True, key=is_overflow) - 1
    return select_entries(count)
