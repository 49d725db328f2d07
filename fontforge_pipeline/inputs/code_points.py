"""Expand the notations in which a character list may give code points in place of characters."""

import re
import sys

_MAX_EXPANDED_LENGTH = 2 * (sys.maxunicode + 1)
_NOTATION_PATTERN = re.compile(
    r"""
      (?:U\+|\b0x(?=[0-9a-f]{4,5}\b)|\buni(?=[0-9a-f]{4}\b))(?P<first>[0-9a-f]{2,6})
      (?:(?:[ ]?[-~–][ ]?(?:U\+|0x)|-|\.\.(?:U\+|0x)?)(?P<last>[0-9a-f]{2,6}))?(?![0-9a-z])
    | \\u(?P<high>d[89ab][0-9a-f]{2})\\u(?P<low>d[c-f][0-9a-f]{2})
    | (?:\\u|&\#x)(?P<escaped>(?<=x)[0-9a-f]{2,6};|(?<=u)000[0-9a-f]{5}|[0-9a-f]{4})
    | &\#(?P<decimal>\d{2,7});
    """,
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)


def expand_code_points(text: str) -> str:
    r"""Replace U+6C38, U+4E00-9FFF, 0x6C38, uni6C38, \u6c38 and &#x6C38; with their characters.

    Raise ValueError if the ranges add up to more than Unicode holds twice over.
    """
    expanded_length = 0

    def expand_match(match: re.Match[str]) -> str:
        nonlocal expanded_length
        if match["high"]:
            return bytes.fromhex(match["high"] + match["low"]).decode("utf-16-be")
        digits = match["first"] or match["escaped"]
        first = int(digits.rstrip(";"), 16) if digits else int(match["decimal"])
        last = int(match["last"], 16) if match["last"] else first
        if not first <= last <= sys.maxunicode:
            return match[0]
        expanded_length += last - first
        if expanded_length > _MAX_EXPANDED_LENGTH:
            raise ValueError(f"the ranges up to {match[0]} are too long")
        return "".join(map(chr, range(first, last + 1)))

    return _NOTATION_PATTERN.sub(expand_match, text)
