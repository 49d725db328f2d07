"""Traditional and simplified forms of one character."""

from collections import defaultdict
from functools import cache

from opencc import OpenCC

from fontforge_pipeline.charsets.reference import get_stroke_counts, has_reference


def get_variants(label: str) -> list[str]:
    """Return the forms that a sample with `label` may show and that have reference strokes.

    `label` itself comes first. Users label 會 as 会, and historical calligraphers wrote 将 for 將.
    A simplified label has every traditional form that it merges: 发 gives 發 and 髮.
    """
    variants = [
        label,
        *(_get_converter(config).convert(label) for config in ("s2t", "t2s")),
        *_get_traditional_forms().get(label, ()),
    ]
    return [char for char in dict.fromkeys(variants) if has_reference(char)]


@cache
def _get_converter(config: str) -> OpenCC:
    return OpenCC(config)


@cache
def _get_traditional_forms() -> dict[str, list[str]]:
    """Invert the traditional-to-simplified conversion, as the opposite one gives only one form."""
    chars = list(get_stroke_counts())
    # One character to a line, so that no two are converted as a phrase.
    simplified_chars = _get_converter("t2s").convert("\n".join(chars)).split("\n")
    forms = defaultdict(list)
    for char, simplified in zip(chars, simplified_chars, strict=True):
        if simplified != char:
            forms[simplified].append(char)
    return dict(forms)
