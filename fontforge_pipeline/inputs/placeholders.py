"""Recognize the glyphs that a font maps to characters which it does not really draw."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np
from PIL import ImageFont

from fontforge_pipeline.charsets.normalization import unify_ideographs
from fontforge_pipeline.charsets.reference import has_reference
from fontforge_pipeline.charsets.sets import is_hanzi
from fontforge_pipeline.charsets.variants import get_variants

_FINGERPRINT_SIZE_PX = 24
_MAX_RENDERED_SAMPLES = 2000
# Real fonts share one glyph among a few variants of a character at most.
_MIN_SHARING_COUNT = 6
_MIN_UNRELATED_SHARING_COUNT = 3
_PLACEHOLDER_SYMBOLS = "■□●○〓☐☒×?？\ufffd"
_BOX_SHAPED_HANZI = "口囗"
_NONCHARACTER = "\uffff"  # No font maps it, so it renders the .notdef glyph.
_MIN_SHAPE_SIDE_PX = 8
_MIN_SOLID_FILL = 0.7  # Of the bounding box. A disk fills 0.79.
_MAX_ASYMMETRY = 0.04  # The fraction of pixels that differ from their mirror image.

Fingerprint = tuple[tuple[int, int], bytes]  # The size and pixels of a small grayscale bitmap.


class PlaceholderDetector:
    """Compares small renderings, because a font may repeat an outline under many glyph names."""

    def __init__(self, face: ImageFont.FreeTypeFont, glyph_names: Mapping[str, str]) -> None:
        """`glyph_names` maps each character of `face` to the name of its glyph."""
        self._face = face.font_variant(size=_FINGERPRINT_SIZE_PX)
        self._shared = self._find_shared_fingerprints(glyph_names)
        self._notdef = self._render_fingerprint(_NONCHARACTER)
        symbols = [char for char in _PLACEHOLDER_SYMBOLS if char in glyph_names]
        self._symbols = set(map(self._render_fingerprint, symbols))

    def is_missing(self, char: str) -> bool:
        """Whether the glyph of `char` is blank, cannot be loaded, or is a placeholder."""
        fingerprint = self._render_fingerprint(char)
        if not any(fingerprint[1]):
            return True
        if char in _PLACEHOLDER_SYMBOLS:
            return False
        if fingerprint in self._shared:
            return True
        if char in _BOX_SHAPED_HANZI or not is_hanzi(char):
            return False
        return fingerprint == self._notdef or fingerprint in self._symbols or _is_solid(fingerprint)

    def _render_fingerprint(self, char: str) -> Fingerprint:
        try:
            mask = self._face.getmask(char)
        except OSError:  # FreeType cannot load this outline.
            return (0, 0), b""
        return mask.size, bytes(mask)

    def _find_shared_fingerprints(self, glyph_names: Mapping[str, str]) -> set[Fingerprint]:
        """Return the fingerprints that more hanzi share than variants of one character would."""
        chars_by_name = defaultdict(list)
        for char in sorted(filter(is_hanzi, glyph_names)):
            chars_by_name[glyph_names[char]].append(char)
        stride = len(chars_by_name) // _MAX_RENDERED_SAMPLES + 1
        chars_by_fingerprint: dict[Fingerprint, list[str]] = defaultdict(list)
        for index, chars in enumerate(chars_by_name.values()):
            if len(chars) > 1 or index % stride == 0:
                chars_by_fingerprint[self._render_fingerprint(chars[0])] += chars
        return {
            fingerprint
            for fingerprint, chars in chars_by_fingerprint.items()
            if len(chars) >= _MIN_UNRELATED_SHARING_COUNT and not _may_be_variants(chars)
        }


def _may_be_variants(chars: Collection[str]) -> bool:
    unified = set(unify_ideographs("".join(chars)))
    if len(unified) >= _MIN_SHARING_COUNT:
        return False
    families: list[set[str]] = []
    for char in sorted(filter(has_reference, unified)):
        variants = set(get_variants(char))
        if not any(variants & family for family in families):
            families.append(variants)
    return len(families) < _MIN_UNRELATED_SHARING_COUNT


def _is_solid(fingerprint: Fingerprint) -> bool:
    """Whether the bitmap is a filled, symmetric shape without counters, such as ■ or ●."""
    (width, height), pixels = fingerprint
    mask = np.frombuffer(pixels, np.uint8).reshape(height, width) > 127
    mask = mask[np.ix_(mask.any(1), mask.any(0))]
    if min(mask.shape) < _MIN_SHAPE_SIDE_PX or mask.mean() < _MIN_SOLID_FILL:
        return False
    for rows in (mask, mask.T):
        run_counts = np.count_nonzero(np.diff(rows, prepend=False) & rows, axis=1)
        if run_counts.max() > 1 or (rows != rows[::-1]).mean() > _MAX_ASYMMETRY:
            return False
    return True
