"""Correct the ends of registered strokes, where no edge pulls them into position."""

import numpy as np

from fontforge_pipeline.core.array_types import FloatArray, IntArray
from fontforge_pipeline.core.geometry import POINTS_PER_STROKE, resample_paths
from fontforge_pipeline.core.jit import jit_compile
from fontforge_pipeline.core.raster import rasterize_strokes

MIN_RADIUS_PX = 0.5
_STEP_PX = 2
_MAX_STEP_COUNT = 15
_MIN_LOOKAHEAD_PX = 3.0
_MAX_STEP_TURN = 0.8  # In radians.
_TURN_COUNT = 9
_TURN_COST_PX = 0.5  # For a turn of one radian.
_MAX_TOTAL_TURN = 2.0  # With any more, the path is circling inside a blunt end.
_FOLD_RADIUS_RATIO = 0.9


def extend_tips(strokes_px: FloatArray, sdf_px: FloatArray) -> FloatArray:
    """Cut off folded ends, and extend the others along their hook or tip."""
    raster = rasterize_strokes(strokes_px / len(sdf_px), len(sdf_px))
    fields = (sdf_px, raster.stroke_index, raster.sdf_px)
    paths = []
    for index, stroke in enumerate(strokes_px):
        first = _count_folded_points(stroke)
        end = POINTS_PER_STROKE - _count_folded_points(stroke[::-1].copy())
        parts = [stroke[first:end]]
        if first == 0:
            parts.insert(0, _trace_tip(stroke[0], stroke[2], index, *fields)[::-1])
        if end == POINTS_PER_STROKE:
            parts.append(_trace_tip(stroke[-1], stroke[-3], index, *fields))
        paths.append(np.concatenate(parts))
    resampled = resample_paths(np.concatenate(paths), np.array([len(path) for path in paths]))
    return resampled.astype(np.float64)


@jit_compile
def _count_folded_points(stroke: FloatArray) -> int:
    """Count the points by which a start doubles back inside its own ink, as no hook does."""
    half = POINTS_PER_STROKE // 2
    inner = stroke[half + 3]
    apex = int(np.argmax(np.hypot(stroke[:half, 0] - inner[0], stroke[:half, 1] - inner[1])))
    rest = stroke[apex:]
    for point in stroke[:apex]:
        distances = np.hypot(rest[:, 0] - point[0], rest[:, 1] - point[1])
        if (distances > _FOLD_RADIUS_RATIO * rest[:, 2]).all():
            return 0
    return apex


@jit_compile
def _get_pixel(x: float, y: float, size: int) -> tuple[int, int]:
    return min(max(int(y), 0), size - 1), min(max(int(x), 0), size - 1)


@jit_compile
def _trace_tip(
    end: FloatArray,
    inner: FloatArray,
    stroke_index: int,
    sdf: FloatArray,
    owners: IntArray,
    drawn_sdf: FloatArray,
) -> FloatArray:
    """Follow the ink's ridge from `end`. One that enters another stroke is a connector, no tip."""
    path = np.empty((_MAX_STEP_COUNT, 3))
    size = len(sdf)
    x, y, end_radius = end
    heading = np.arctan2(y - inner[1], x - inner[0])
    is_uncovered = False
    total_turn = 0.0
    for count in range(len(path)):
        lookahead = max(_MIN_LOOKAHEAD_PX, sdf[_get_pixel(x, y, size)])
        best_score = -1.0
        best_turn = 0.0
        for turn in np.linspace(-_MAX_STEP_TURN, _MAX_STEP_TURN, _TURN_COUNT):
            row = int(y + lookahead * np.sin(heading + turn))
            column = int(x + lookahead * np.cos(heading + turn))
            if 0 <= row < size and 0 <= column < size:
                score = sdf[row, column] - _TURN_COST_PX * turn * turn
                if score > best_score:
                    best_score = score
                    best_turn = turn
        total_turn += best_turn
        if best_score < 0 or abs(total_turn) > _MAX_TOTAL_TURN:
            return path[: count if is_uncovered else 0].copy()
        heading += best_turn
        x += _STEP_PX * np.cos(heading)
        y += _STEP_PX * np.sin(heading)
        pixel = _get_pixel(x, y, size)
        if owners[pixel] not in (-1, stroke_index):
            return path[:0].copy()
        is_uncovered = is_uncovered or drawn_sdf[pixel] < -1
        path[count] = (x, y, max(MIN_RADIUS_PX, min(sdf[pixel], end_radius)))
    return path
