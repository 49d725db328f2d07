"""Restore the truncated tables that rasterizers tolerate and fontTools rejects."""

from fontTools.ttLib import TTFont, newTable

_OS2_BYTES_BY_VERSION = {0: 78, 1: 86, 2: 96, 3: 96, 4: 96, 5: 100}
_LAST_VERSION_WITHOUT_OPTICAL_SIZES = 4
_METRICS_HEADERS = {"hmtx": ("hhea", "numberOfHMetrics"), "vmtx": ("vhea", "numberOfVMetrics")}


def repair_truncated_tables(font: TTFont) -> list[str]:
    """Pad the truncated tables of a newly parsed `font` with zeros, and return their tags."""
    repaired_tags = [tag for tag in _METRICS_HEADERS if tag in font and _repair_metrics(font, tag)]
    if "OS/2" in font and _repair_os2(font):
        repaired_tags.append("OS/2")
    return repaired_tags


def _repair_metrics(font: TTFont, tag: str) -> bool:
    """Supply missing side bearings. A table that lacks advances is left to be rejected."""
    header_tag, count_field = _METRICS_HEADERS[tag]
    if header_tag not in font:
        return False
    advance_count = getattr(font[header_tag], count_field)
    size = 2 * advance_count + 2 * font["maxp"].numGlyphs
    if not 4 * advance_count <= len(font.reader[tag]) < size:
        return False
    _load_padded_table(font, tag, size)
    return True


def _repair_os2(font: TTFont) -> bool:
    data = font.reader["OS/2"]
    size = _OS2_BYTES_BY_VERSION.get(int.from_bytes(data[:2]), 0)
    if len(data) >= size:
        return False
    _load_padded_table(font, "OS/2", size)
    os2 = font["OS/2"]
    os2.version = min(os2.version, _LAST_VERSION_WITHOUT_OPTICAL_SIZES)
    if len(data) < _OS2_BYTES_BY_VERSION[0]:  # Line metrics of zero would clip every glyph.
        hhea = font["hhea"]
        os2.sTypoAscender = os2.usWinAscent = hhea.ascent
        os2.sTypoDescender = hhea.descent
        os2.usWinDescent = abs(hhea.descent)
        os2.sTypoLineGap = hhea.lineGap
    return True


def _load_padded_table(font: TTFont, tag: str, size: int) -> None:
    table = newTable(tag)
    table.decompile(font.reader[tag].ljust(size, b"\0"), font)
    font[tag] = table
