"""Trace and space symbols, and derive their vertical forms."""

import unicodedata
from dataclasses import dataclass

import numpy as np
import pathops
from scipy import ndimage

from fontforge_pipeline.charsets.alphabet import is_proportional
from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.font_metrics import ASCENT, DESCENT, UNITS_PER_EM
from fontforge_pipeline.core.raster import GLYPH_SIZE_PX
from fontforge_pipeline.vectorization.sidebearings import (
    PROFILE_HEIGHTS_UNITS,
    compute_sidebearings,
)
from fontforge_pipeline.vectorization.tracing import trace_bitmap

_ROTATED_CHARS = "（）〔〕〈〉《》「」『』〖〗【】［］｛｝—―…‥～＿￣｜‖＝－ー“”‘’"
_UPPER_RIGHT_CHARS = "、。，．"
_RIGHT_ALIGNED_CHARS = "：；！？"
_SMALL_KANA = "ぁぃぅぇぉっゃゅょゎァィゥェォッャュョヮヵヶ"
_KERNED_PUNCTUATION = ".,'\""
_DIGIT_ADVANCE_UNITS = 500  # Digits are tabular.
_EM_CENTER_Y_UNITS = (ASCENT + DESCENT) / 2
_PROFILE_WINDOW_PX = 5  # The rows of the bitmap that one sample of a side profile covers.

# Positions of the vertical forms.
_SMALL_KANA_OFFSET_UNITS = (110, 130)
_PUNCTUATION_CENTER_X_UNITS = 740
_UPPER_RIGHT_CENTER_Y_UNITS = 640
_RIGHT_ALIGNED_CENTER_Y_UNITS = _EM_CENTER_Y_UNITS + 60
_PUNCTUATION_MAX_Y_UNITS = ASCENT - 20


@dataclass(frozen=True, eq=False)
class SymbolOutline:
    """A symbol's outline, in font units."""

    outline: pathops.Path
    advance_units: int
    margins: FloatArray | None = None  # If it is kerned: the left and right margin at each height.


def make_vertical_form(char: str, outline: pathops.Path) -> pathops.Path | None:
    """Return the outline of `char` for vertical text, or None if `outline` serves there too."""
    if char in _ROTATED_CHARS:
        center_x = UNITS_PER_EM / 2
        return outline.transform(
            0, -1, 1, 0, center_x - _EM_CENTER_Y_UNITS, center_x + _EM_CENTER_Y_UNITS
        )
    if char in _SMALL_KANA:
        return outline.transform(1, 0, 0, 1, *_SMALL_KANA_OFFSET_UNITS)
    if char in _UPPER_RIGHT_CHARS:
        center_y: float = _UPPER_RIGHT_CENTER_Y_UNITS
    elif char in _RIGHT_ALIGNED_CHARS:
        center_y = _RIGHT_ALIGNED_CENTER_Y_UNITS
    else:
        return None
    left, bottom, right, top = outline.bounds
    return outline.transform(
        translateX=_PUNCTUATION_CENTER_X_UNITS - (left + right) / 2,
        translateY=min(center_y - (bottom + top) / 2, _PUNCTUATION_MAX_Y_UNITS - top),
    )


def trace_symbol(char: str, sdf_px: FloatArray, offset_em: FloatArray) -> SymbolOutline:
    """Trace `sdf_px`, translate it by `offset_em` (y down), and space it if it is proportional."""
    offset_x, offset_y = offset_em * UNITS_PER_EM
    outline = trace_bitmap(sdf_px).transform(translateX=offset_x, translateY=-offset_y)
    if not is_proportional(char):
        return SymbolOutline(outline, UNITS_PER_EM)
    profiles = _measure_profiles(sdf_px, offset_y) + offset_x
    shift_x, advance = compute_sidebearings(profiles)
    if char.isdecimal():
        shift_x += (_DIGIT_ADVANCE_UNITS - advance) // 2
        advance = _DIGIT_ADVANCE_UNITS
    margins = None
    if unicodedata.name(char).startswith("LATIN") or char in _KERNED_PUNCTUATION:
        margins = np.array([profiles[0] + shift_x, advance - shift_x - profiles[1]])
    return SymbolOutline(outline.transform(translateX=shift_x), advance, margins)


def _measure_profiles(sdf_px: FloatArray, offset_y_units: float) -> FloatArray:
    """Return the x of the left and right edge at each profile height, or NaN without ink."""
    depths_units = ASCENT - offset_y_units - PROFILE_HEIGHTS_UNITS
    rows = (depths_units * GLYPH_SIZE_PX / UNITS_PER_EM).astype(int)
    clipped_rows = rows.clip(0, GLYPH_SIZE_PX - 1)
    mask = (ndimage.maximum_filter1d(sdf_px, _PROFILE_WINDOW_PX, 0) > 0)[clipped_rows]
    edges_px = np.array([mask.argmax(1), GLYPH_SIZE_PX - mask[:, ::-1].argmax(1)])
    profiles = edges_px * UNITS_PER_EM / GLYPH_SIZE_PX
    profiles[:, ~mask.any(1) | (rows != clipped_rows)] = np.nan
    return profiles
