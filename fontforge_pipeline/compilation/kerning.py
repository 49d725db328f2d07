"""Compute pair kerning from the letters' side profiles."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.vectorization.sidebearings import BODY_HEIGHT_MASK, PROFILE_HEIGHTS_UNITS

Kerning = Mapping[tuple[str, str], int]
_TARGET_GAP_UNITS = 150
_MIN_GAP_UNITS = 45
_SOFT_MINIMUM_SCALE_UNITS = 45
_CORRECTION_FRACTION = 0.7  # Of the difference between the perceived gap and the target.
_DIAGONAL_WEIGHT = 0.5  # Horizontal distance that one unit of vertical distance counts as.
_EMPTY_MARGIN_UNITS = 1e4  # Replaces NaN at a height without ink.
_MIN_KERNING_UNITS = -110
_MIN_MAGNITUDE_UNITS = 20  # Pairs with a smaller adjustment are omitted.
_ROUNDING_UNITS = 5
_EPSILON = 1e-30


def compute_kerning(margins: Mapping[str, FloatArray]) -> Kerning:
    """Return the adjustments that equalize the gaps between letters.

    `margins` has, for each letter, its left and right margin at each profile height.
    """
    if not margins:
        return {}
    profiles = np.nan_to_num(np.array(list(margins.values())), nan=_EMPTY_MARGIN_UNITS)
    # Ink diagonally above and below a height also narrows the margin there.
    vertical_distances = np.abs(PROFILE_HEIGHTS_UNITS[:, None] - PROFILE_HEIGHTS_UNITS)
    distances = profiles[:, :, None] + _DIAGONAL_WEIGHT * vertical_distances
    left, right = distances.min(3).swapaxes(0, 1)
    gaps = right[:, None] + left[None]
    closeness = np.exp(-gaps[..., BODY_HEIGHT_MASK] / _SOFT_MINIMUM_SCALE_UNITS).mean(2)
    perceived_gaps = -_SOFT_MINIMUM_SCALE_UNITS * np.log(closeness + _EPSILON)
    corrections = _CORRECTION_FRACTION * (_TARGET_GAP_UNITS - perceived_gaps)
    adjustments = np.maximum(corrections.clip(_MIN_KERNING_UNITS, 0), _MIN_GAP_UNITS - gaps.min(2))
    return {
        pair: round(value / _ROUNDING_UNITS) * _ROUNDING_UNITS
        for pair, value in zip(product(margins, margins), adjustments.ravel().tolist(), strict=True)
        if abs(value) >= _MIN_MAGNITUDE_UNITS
    }
