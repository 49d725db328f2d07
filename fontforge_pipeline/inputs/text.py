"""Read a text file with one decode call. The encoding is never guessed from the content."""

import codecs
from pathlib import Path

from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.files import read_bytes

MAX_TEXT_BYTES = 16_000_000
# UTF-32's little-endian byte order mark starts with UTF-16's, so it comes first.
_ENCODINGS_BY_BOM = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Windows saves these supersets under the shorter names.
_SUPERSET_ENCODINGS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950"}
_PREVIEW_BYTES = 64
_PREVIEW_LENGTH = 8


def read_text(path: Path, encoding: str | None = None) -> str:
    """Decode `path` in the encoding that its BOM names, else in `encoding`, else in UTF-8."""
    return decode_text(read_bytes(path, MAX_TEXT_BYTES), path, encoding)


def decode_text(data: bytes, path: Path, encoding: str | None = None) -> str:
    """Decode `data` as `read_text` does. `path` is for error messages."""
    encoding = get_bom_encoding(data) or encoding or "UTF-8"
    try:
        text = data.decode(_SUPERSET_ENCODINGS.get(encoding.lower(), encoding))
    except LookupError as error:
        raise CalliFontError(
            f"There is no text encoding {encoding!r}. Use a name such as utf-8, gbk or big5."
        ) from error
    except UnicodeError as error:
        raise CalliFontError(
            f"{path} is not text in {encoding}. {describe_encoding_choices(data)}"
        ) from error
    if "\0" in text:
        raise CalliFontError(
            f"{path} is not text in {encoding}: it has NUL bytes. Save it as plain text in UTF-8 "
            "or, if it is UTF-16 without a BOM, pass --encoding utf-16-le."
        )
    return text


def get_bom_encoding(data: bytes) -> str | None:
    """Return the encoding that the byte order mark of `data` names, if it has one."""
    return next((name for bom, name in _ENCODINGS_BY_BOM.items() if data.startswith(bom)), None)


def describe_encoding_choices(data: bytes) -> str:
    """Show the first non-ASCII characters of `data` as GBK and as Big5, for the user to choose."""
    start = data.lstrip(bytes(range(128)))[:_PREVIEW_BYTES]
    gbk, big5 = (_decode_preview(start, _SUPERSET_ENCODINGS[name]) for name in ("gbk", "big5"))
    return (
        f'It reads "{gbk}" as GBK and "{big5}" as Big5. '
        "Pass --encoding gbk or --encoding big5, or save it as UTF-8."
    )


def _decode_preview(data: bytes, encoding: str) -> str:
    return "".join(filter(str.isprintable, data.decode(encoding, "replace")))[:_PREVIEW_LENGTH]
