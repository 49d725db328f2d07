"""Write the WOFF2 container (W3C, WOFF File Format 2.0, sections 3 to 7).

fontTools' writer has no option for Brotli's quality. Its fixed quality of 11 gives files that are
4% smaller and takes 25 times as long, which a review would spend at every save.
"""

import io
import struct

import brotli
from fontTools.ttLib import TTFont
from fontTools.ttLib.sfnt import WOFFFlavorData
from fontTools.ttLib.woff2 import WOFF2DirectoryEntry, WOFF2GlyfTable, getKnownTagIndex

_BROTLI_QUALITY = 9
# The `glyf` transform saves 8%, and takes many seconds for a whole Chinese font.
_MAX_TRANSFORMED_GLYPHS = 1000
_HEADER = struct.Struct(">4s4sLHHLL4s5L")
_SFNT_HEADER_BYTES = 12
_SFNT_ENTRY_BYTES = 16
_HEAD_REVISION = slice(4, 8)
_HEAD_FLAGS_OFFSET = 16
_LOSSLESS_TRANSFORM_FLAG = 1 << 11


def compress_to_woff2(sfnt: bytes, flavor_data: WOFFFlavorData | None = None) -> bytes:
    """Compress `sfnt`, and keep the metadata and private blocks of `flavor_data`."""
    font = TTFont(io.BytesIO(sfnt), recalcBBoxes=False)
    tables = {tag: font.reader[tag] for tag in sorted(font.reader.keys()) if tag != "DSIG"}
    head = bytearray(tables["head"])
    head[_HEAD_FLAGS_OFFSET] |= _LOSSLESS_TRANSFORM_FLAG >> 8
    tables["head"] = bytes(head)
    transformed = _transform_tables(font)
    directory = b"".join(
        _encode_directory_entry(tag, table, transformed.get(tag)) for tag, table in tables.items()
    )
    stream = b"".join((tables | transformed).values())
    compressed = brotli.compress(stream, mode=brotli.MODE_FONT, quality=_BROTLI_QUALITY)

    body = _pad_to_word(directory + compressed)
    metadata_fields = (0, 0, 0)
    private_fields = (0, 0)
    if flavor_data and flavor_data.metaData:
        metadata = brotli.compress(flavor_data.metaData, mode=brotli.MODE_TEXT)
        metadata_fields = (_HEADER.size + len(body), len(metadata), len(flavor_data.metaData))
        body += metadata
    if flavor_data and flavor_data.privData:
        body = _pad_to_word(body)
        private_fields = (_HEADER.size + len(body), len(flavor_data.privData))
        body += flavor_data.privData

    table_bytes = sum(_SFNT_ENTRY_BYTES + len(_pad_to_word(table)) for table in tables.values())
    header = _HEADER.pack(
        b"wOF2",
        sfnt[:4],
        _HEADER.size + len(body),
        len(tables),
        0,  # Reserved.
        _SFNT_HEADER_BYTES + table_bytes,
        len(compressed),
        head[_HEAD_REVISION],
        *metadata_fields,
        *private_fields,
    )
    return header + body


def _transform_tables(font: TTFont) -> dict[str, bytes]:
    """Return the transformed `glyf` and `loca`, or nothing if they are stored as they are."""
    if "glyf" not in font or font["maxp"].numGlyphs > _MAX_TRANSFORMED_GLYPHS:
        return {}
    if any(offset % 4 for offset in font["loca"].locations):
        return {}  # A decoder's aligned offsets might overflow a short `loca`.
    table = WOFF2GlyfTable()
    table.decompile(font.reader["glyf"], font)
    data = table.transform(font)
    return {} if data is None else {"glyf": data, "loca": b""}


def _encode_directory_entry(tag: str, table: bytes, transformed_table: bytes | None) -> bytes:
    entry = WOFF2DirectoryEntry()
    entry.tag = tag
    entry.flags = getKnownTagIndex(tag)
    entry.transformed = transformed_table is not None
    entry.origLength = len(table)
    entry.length = len(transformed_table or b"")
    return entry.toString()


def _pad_to_word(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)
