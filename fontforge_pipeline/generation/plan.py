"""A glyph's strokes before they are rendered, and their position in the em."""

from dataclasses import dataclass, field, replace

import numpy as np

from fontforge_pipeline.core.array_types import FloatArray, Strokes
from fontforge_pipeline.core.geometry import (
    POINTS_PER_STROKE,
    get_bounds,
    get_stroke_lengths,
    transform_strokes,
)
from fontforge_pipeline.models.attributes import get_optical_center, get_size

MARGIN_EM = 0.025
_FULL_SIZE_RATIO = 0.97  # Of the reference's size.
# Calligraphers write a character with less than this length of stroke smaller than print does.
_FULL_SIZE_LENGTH_EM = 3.5
_MIN_LENGTH_RATIO = 0.35
_SIZE_EXPONENT = 0.1


@dataclass(frozen=True, eq=False)
class StrokePlan:
    """Strokes in the font's em."""

    strokes: Strokes
    connectors: Strokes = field(
        default_factory=lambda: np.zeros((0, POINTS_PER_STROKE, 3), np.float32)
    )
    is_from_sample: bool = False  # The writer wrote this very character.
    sdf_px: FloatArray | None = None  # That sample's own ink, if the style has kept it.

    @property
    def all_strokes(self) -> Strokes:
        return np.concatenate([self.strokes, self.connectors])

    def transform(self, scale: float, shift: FloatArray, radius_scale: float = 1) -> "StrokePlan":
        """Move the strokes and connectors, then multiply their radii by `radius_scale`."""
        factors = np.array([1, 1, radius_scale], np.float32)
        return replace(
            self,
            strokes=transform_strokes(self.strokes, scale, shift) * factors,
            connectors=transform_strokes(self.connectors, scale, shift) * factors,
        )


def get_size_ratio(reference: Strokes) -> float:
    """Return a glyph's size in the font over its reference's size."""
    length_ratio = float(get_stroke_lengths(reference).sum()) / _FULL_SIZE_LENGTH_EM
    return _FULL_SIZE_RATIO * min(max(length_ratio, _MIN_LENGTH_RATIO), 1) ** _SIZE_EXPONENT


def get_placement_transform(strokes: Strokes, reference: Strokes) -> tuple[float, FloatArray]:
    """Return the scale and shift that size a glyph, center it optically and keep it in the em."""
    low, high = get_bounds(strokes)
    scale = min(
        get_size_ratio(reference) * get_size(reference) / get_size(strokes),
        (1 - 2 * MARGIN_EM) / float((high - low).max()),
    )
    shift = get_optical_center(reference) - scale * get_optical_center(strokes)
    return scale, np.minimum(
        np.maximum(shift, MARGIN_EM - scale * low), 1 - MARGIN_EM - scale * high
    )
