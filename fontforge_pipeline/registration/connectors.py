"""Find the connectors: the thin lines by which running script goes from one stroke to the next."""

from itertools import product

import numpy as np

from fontforge_pipeline.core.array_types import BoolArray, FloatArray, Strokes
from fontforge_pipeline.core.geometry import POINTS_PER_STROKE, to_complex_paths
from fontforge_pipeline.core.raster import GLYPH_SIZE_PX, rasterize_strokes, sample_field
from fontforge_pipeline.models.stroke_code import BOW_SHAPES

_PROGRESS = np.linspace(0, 1, POINTS_PER_STROKE)
# Cubic curves from 0 to 1 in the complex plane, bowed either way at either end.
_CURVES = _PROGRESS + 1j * np.array(list(product(np.linspace(-0.9, 0.9, 7), repeat=2))) @ BOW_SHAPES
_MIN_UNCOVERED_PX = 3  # How much of a connector must lie outside every stroke.
_EDGE_TOLERANCE_PX = 0.5
_RADIUS_BIAS_PX = 0.3  # Smoothing lowers the SDF on the ridge of a thin line by this much.
_MEAN_DISTANCE_WEIGHT = 0.3
_MAX_REWARDED_DISTANCE_PX = 3
_MIN_WAIST_RATIO = 0.8


def find_connectors(strokes: Strokes, present: BoolArray, sdf_px: FloatArray) -> Strokes:
    """For each stroke, find an unbroken line of ink from its end to the next one's start."""
    connectors = np.zeros_like(strokes)
    paths = to_complex_paths(strokes)
    chords = paths[1:, 0] - paths[:-1, -1]
    curves = paths[:-1, -1, None, None] + chords[:, None, None] * _CURVES
    points = np.stack([curves.real, curves.imag], -1)
    distances = sample_field(sdf_px, points)
    mean_distances = distances.clip(max=_MAX_REWARDED_DISTANCE_PX).mean(2)
    best_curves = (distances.min(2) + _MEAN_DISTANCE_WEIGHT * mean_distances).argmax(1)
    drawn_sdf = rasterize_strokes(strokes[present]).sdf_px
    for index in np.flatnonzero(present[:-1] & present[1:]):
        path = points[index, best_curves[index]]
        distance = distances[index, best_curves[index]]
        if distance.min() <= -_EDGE_TOLERANCE_PX:
            continue
        is_uncovered = sample_field(drawn_sdf, path) < -_EDGE_TOLERANCE_PX
        if is_uncovered.mean() * abs(chords[index]) * GLYPH_SIZE_PX > _MIN_UNCOVERED_PX:
            radii = (distance + _RADIUS_BIAS_PX) / GLYPH_SIZE_PX
            waist = max(1 / GLYPH_SIZE_PX, float(np.median(radii[is_uncovered])))
            blend = strokes[index, -1, 2] * (1 - _PROGRESS) ** 3
            blend += strokes[index + 1, 0, 2] * _PROGRESS**3
            radii = radii.clip(_MIN_WAIST_RATIO * waist, np.maximum(waist, blend))
            connectors[index] = np.column_stack([path, radii])
    return connectors
