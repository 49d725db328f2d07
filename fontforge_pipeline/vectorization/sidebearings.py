"""Compute a proportional glyph's side bearings from its side profiles."""

import numpy as np

from fontforge_pipeline.core.array_types import FloatArray

PROFILE_HEIGHTS_UNITS = np.arange(-220, 900, 20)  # The y coordinates of a side profile's samples.
BODY_HEIGHT_MASK = (PROFILE_HEIGHTS_UNITS >= 0) & (PROFILE_HEIGHTS_UNITS <= 700)
_BEARING_UNITS = 52  # For a straight vertical side.
_MAX_RECESS_UNITS = 130
_RECESS_WEIGHT = 0.4  # The fraction of a side's mean recess that is subtracted from its bearing.


def compute_sidebearings(profiles: FloatArray) -> tuple[int, int]:
    """Return the x translation and the advance, in font units.

    `profiles` is (2, heights): the x of the left and right edge, or NaN at a height without ink.
    """
    has_ink = ~np.isnan(profiles[0])
    rows = has_ink & BODY_HEIGHT_MASK if (has_ink & BODY_HEIGHT_MASK).any() else has_ink
    left = _compute_left_boundary(profiles[0, rows])
    right = -_compute_left_boundary(-profiles[1, rows])
    return round(-left), round(right - left)


def _compute_left_boundary(profile: FloatArray) -> float:
    mean_recess = (profile - profile.min()).clip(max=_MAX_RECESS_UNITS).mean()
    return profile.min() - _BEARING_UNITS + _RECESS_WEIGHT * mean_recess
