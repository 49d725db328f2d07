"""Remove dirt from the coverage of a template's box."""

import numpy as np
from scipy import ndimage

from fontforge_pipeline.charsets.symbols import get_symbol_outline, has_symbol
from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.font_metrics import UNITS_PER_EM
from fontforge_pipeline.sample_import.template_layout import BOX_MM

# A written character's longest component, relative to that of the printed one at the box's size.
_MIN_EXTENT_RATIO = 0.15
_HANZI_EXTENT_EM = 0.55
_MAX_NOISE_EXTENT_MM = 1.3
_MIN_NOISE_DISTANCE_MM = 3.0
_MIN_NOISE_DISTANCE_RATIO = 0.5  # Of the extent of the character's longest component.
_DOTTED_CHARS = "ij!?;:！？；：%"  # Their dots may be far from the other ink.


def remove_box_noise(char: str, coverage: FloatArray, px_per_mm: float) -> FloatArray:
    """Clear the components that are too small to be `char`, or small and far from its strokes.

    A dot in the box of a period cannot be told from dirt, so it stays.
    """
    labels, _ = ndimage.label(coverage > 0.5, np.ones((3, 3)))
    extents_px = [
        max(span.stop - span.start for span in box) for box in ndimage.find_objects(labels)
    ]
    extents_mm = np.array([0, *extents_px]) / px_per_mm
    min_extent_mm = _MIN_EXTENT_RATIO * _get_printed_extent_em(char) * BOX_MM
    if extents_mm.max() < min_extent_mm:
        return np.zeros_like(coverage)
    is_stroke = extents_mm > _MAX_NOISE_EXTENT_MM
    if is_stroke[1:].all() or min_extent_mm <= _MAX_NOISE_EXTENT_MM or char in _DOTTED_CHARS:
        return coverage
    distances_mm = ndimage.distance_transform_edt(~is_stroke[labels]) / px_per_mm
    max_distance_mm = max(_MIN_NOISE_DISTANCE_MM, _MIN_NOISE_DISTANCE_RATIO * extents_mm.max())
    is_attached = np.isin(labels, labels[distances_mm < max_distance_mm])
    is_noise = ndimage.binary_dilation((labels > 0) & ~is_attached, iterations=2)
    return np.where(is_noise, 0, coverage)


def _get_printed_extent_em(char: str) -> float:
    """Return the longer side of the largest contour of the built-in glyph of `char`."""
    if not has_symbol(char):
        return _HANZI_EXTENT_EM
    outline, _ = get_symbol_outline(char)
    boxes = (contour.bounds for contour in outline.contours)
    extents = (max(right - left, top - bottom) for left, bottom, right, top in boxes)
    return max(extents, default=0) / UNITS_PER_EM
