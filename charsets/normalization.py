"""Map other code points of a hanzi to its unified ideograph.

Text that is copied from a PDF often has the Kangxi radical U+2F08 in place of 人, and text that is
converted from a legacy encoding has compatibility ideographs. Both are called aliases here.
"""

import re
import unicodedata
from collections.abc import Iterable

from fontforge_pipeline.charsets.reference import has_reference
from fontforge_pipeline.charsets.sets import remove_variation_selectors

_ALIAS_PATTERN = re.compile("[\u2e80-\u2ef3\u2f00-\u2fd5\uf900-\ufaff\U0002f800-\U0002fa1f]")
_SUPPLEMENT_START = 0x2E80
# Unicode 14's Equivalent_Unified_Ideograph for the CJK Radicals Supplement, which NFKC does not
# cover, in code-point order. "?" marks a code point that has no equivalent.
_SUPPLEMENT_EQUIVALENTS = (
    "?厂乛乚乙亻冂𠘨刀刂卜㔾小小兀尣尢𡯂巳幺彑彐忄心扌攵?旡日月歺母"
    "民氵氺灬爫爫丬牛犭王𤴔目示礻𥫗糹纟罓罒㓁冗𦉫羊𦍌𦍋耂肀聿肉𦥑艹艹"
    "艹虎衤覀西见角𧢲讠贝𧾷车辶辶辶邑钅長镸长门𨸏阝雨青韦页风飞食𩙿飠"
    "饣𩠐马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀龟"
)


def unify_ideographs(text: str) -> str:
    """Replace each alias in `text` with its unified ideograph, and remove variation selectors."""
    return _ALIAS_PATTERN.sub(
        lambda match: _resolve_alias(match[0]), remove_variation_selectors(text)
    )


def get_aliases(chars: Iterable[str]) -> dict[str, str]:
    """Map each alias in `chars` to the unified ideograph whose glyph it shares."""
    aliases = _ALIAS_PATTERN.findall("".join(chars))
    return {alias: unified for alias in aliases if (unified := _resolve_alias(alias)) != alias}


def _resolve_alias(char: str) -> str:
    index = ord(char) - _SUPPLEMENT_START
    if index >= len(_SUPPLEMENT_EQUIVALENTS):
        return unicodedata.normalize("NFKC", char)
    equivalent = _SUPPLEMENT_EQUIVALENTS[index]
    # A few radical forms, such as U+2EAE, have reference strokes of their own.
    return char if equivalent == "?" or has_reference(char) else equivalent
