"""Give a Unicode cmap to a font that has only one in an East Asian legacy encoding."""

from contextlib import suppress

from fontTools.ttLib import TTFont
from fontTools.ttLib.tables._c_m_a_p import CmapSubtable

# By OpenType's platform and encoding IDs. Windows subtables come first, as they are preferred.
_LEGACY_ENCODINGS = {
    (3, 2): "cp932",
    (3, 3): "gb18030",
    (3, 4): "cp950",
    (3, 5): "cp949",
    (3, 6): "johab",
    (1, 1): "shift_jis",
    (1, 2): "big5",
    (1, 3): "euc_kr",
    (1, 25): "gb2312",
}


def add_unicode_cmap(font: TTFont) -> bool:
    """Add a Unicode subtable if `font` has only legacy ones. Return whether `font` changed."""
    if font.getBestCmap():
        return False
    for (platform_id, encoding_id), encoding in _LEGACY_ENCODINGS.items():
        legacy_table = font["cmap"].getcmap(platform_id, encoding_id)
        if legacy_table and (mapping := _decode_mapping(legacy_table.cmap, encoding)):
            # Format 4 can overflow, as glyphs in a legacy order make one segment each.
            table = CmapSubtable.newSubtable(12)
            table.platformID = 3
            table.platEncID = 10
            table.language = 0
            table.cmap = mapping
            font["cmap"].tables = [
                *(other for other in font["cmap"].tables if not other.isUnicode()),
                table,
            ]
            return True
    return False


def _decode_mapping(legacy_mapping: dict[int, str], encoding: str) -> dict[int, str]:
    """Return glyph names by Unicode code point, without the codes that `encoding` lacks."""
    mapping = {}
    for code, glyph_name in legacy_mapping.items():
        with suppress(UnicodeDecodeError):
            text = code.to_bytes(4).lstrip(b"\0").decode(encoding)
            if len(text) == 1:
                mapping[ord(text)] = glyph_name
    return mapping
