"""Embed a checksum of a file in the file itself, where its format allows a comment.

A file with a valid signature was written by calli-font and has not been edited since.
"""

import hashlib
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass

_PREFIX = b"calli-font sha256:"
_DIGEST_LENGTH = 16
_SIGNATURE_PATTERN = re.compile(_PREFIX + b"[0-9a-f]{%d}" % _DIGEST_LENGTH)
_PNG_END_CHUNK = b"\0\0\0\0IEND"


@dataclass(frozen=True)
class _CommentSyntax:
    """The signed file has `wrap(signature)` in place of the last occurrence of `anchor`."""

    wrap: Callable[[bytes], bytes]
    anchor: bytes = b""  # The end of the file.


def _wrap_png_text(text: bytes) -> bytes:
    data = b"Software\0" + text
    chunk = b"tEXt" + data
    return len(data).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + _PNG_END_CHUNK


_XML_SYNTAX = _CommentSyntax(lambda text: b"\n<!-- %s -->\n" % text)
_SYNTAX_BY_SUFFIX = {
    ".css": _CommentSyntax(lambda text: b"/* %s */\n" % text),
    ".html": _XML_SYNTAX,
    ".pdf": _CommentSyntax(lambda text: b"%% %s\nstartxref" % text, b"startxref"),
    ".png": _CommentSyntax(_wrap_png_text, _PNG_END_CHUNK),
    ".svg": _XML_SYNTAX,
    # An archive ends with the length of its comment.
    ".zip": _CommentSyntax(lambda text: len(text).to_bytes(2, "little") + text, b"\0\0"),
}
SIGNED_SUFFIXES = frozenset(_SYNTAX_BY_SUFFIX)


def add_signature(data: bytes, suffix: str) -> bytes:
    """Return `data` with its signature. `suffix` is one of SIGNED_SUFFIXES."""
    syntax = _SYNTAX_BY_SUFFIX[suffix]
    signature = _PREFIX + hashlib.sha256(data).hexdigest()[:_DIGEST_LENGTH].encode()
    return _replace_last(data, syntax.anchor, syntax.wrap(signature))


def has_valid_signature(data: bytes, suffix: str) -> bool:
    signatures = _SIGNATURE_PATTERN.findall(data)
    if not signatures:
        return False
    syntax = _SYNTAX_BY_SUFFIX[suffix]
    unsigned_data = _replace_last(data, syntax.wrap(signatures[-1]), syntax.anchor)
    return unsigned_data != data and add_signature(unsigned_data, suffix) == data


def _replace_last(data: bytes, old: bytes, new: bytes) -> bytes:
    index = data.rfind(old)
    return data if index < 0 else data[:index] + new + data[index + len(old) :]
