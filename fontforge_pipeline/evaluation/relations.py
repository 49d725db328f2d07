"""Gaps, contacts and crossings between every two strokes of a glyph."""

from dataclasses import dataclass

import numpy as np

from fontforge_pipeline.core.array_types import FloatArray, IntArray, Strokes
from fontforge_pipeline.core.geometry import POINTS_PER_STROKE, get_stroke_lengths
from fontforge_pipeline.core.jit import jit_compile

MAX_GAP_EM = 0.2  # Larger gaps are clamped to this value.


@dataclass(frozen=True, eq=False)
class StrokeRelations:
    """Matrices that are indexed by [stroke, other stroke]. Lengths are in em."""

    gap: FloatArray  # The smallest distance between their edges; negative if they overlap.
    overhang: FloatArray  # How far the stroke extends past the other's edge; -1 if no crossing.
    contact: FloatArray  # The fraction of the stroke's points that touch the other.
    end_gap: FloatArray  # The gap from the stroke's nearer end to the other.


def compute_relations(strokes: Strokes) -> StrokeRelations:
    # Numba would compile the loops again for a read-only or non-contiguous array.
    strokes = np.array(strokes, np.float32, order="C")
    _, gaps = find_nearest_points(strokes)
    return StrokeRelations(
        gap=gaps.min(2),
        overhang=_compute_overhangs(strokes, get_stroke_lengths(strokes)),
        contact=(gaps < 0).mean(2),
        end_gap=gaps[..., [0, -1]].min(2),
    )


@jit_compile
def find_nearest_points(strokes: Strokes) -> tuple[IntArray, FloatArray]:
    """Return, for [stroke, other, point], the other's nearest segment and the gap to it in em."""
    stroke_count = len(strokes)
    shape = (stroke_count, stroke_count, POINTS_PER_STROKE)
    nearest_segments = np.zeros(shape, np.int32)
    gaps = np.full(shape, MAX_GAP_EM, np.float32)
    xs = strokes[..., 0].copy()
    ys = strokes[..., 1].copy()
    radii = strokes[..., 2].copy()
    min_gaps = np.empty(POINTS_PER_STROKE, np.float32)
    for stroke, other in np.ndindex(stroke_count, stroke_count):
        if stroke == other:
            continue
        min_gaps[:] = MAX_GAP_EM
        segment_indices = nearest_segments[stroke, other]
        point_xs = xs[stroke]
        point_ys = ys[stroke]
        point_radii = radii[stroke]
        for segment in range(POINTS_PER_STROKE - 1):
            x0 = xs[other, segment]
            y0 = ys[other, segment]
            r0 = radii[other, segment]
            dx = xs[other, segment + 1] - x0
            dy = ys[other, segment + 1] - y0
            dr = radii[other, segment + 1] - r0
            inverse_square_length = np.float32(1) / (dx * dx + dy * dy + np.float32(1e-12))
            for point in range(len(min_gaps)):  # Branch-free, so that LLVM vectorizes it.
                px = point_xs[point] - x0
                py = point_ys[point] - y0
                t = (px * dx + py * dy) * inverse_square_length
                t = min(max(t, np.float32(0)), np.float32(1))
                px = px - t * dx
                py = py - t * dy
                gap = np.sqrt(px * px + py * py) - r0 - t * dr - point_radii[point]
                previous_gap = min_gaps[point]
                previous_index = segment_indices[point]
                segment_indices[point] = np.int32(segment) if gap < previous_gap else previous_index
                min_gaps[point] = min(gap, previous_gap)
        gaps[stroke, other] = min_gaps
    return nearest_segments, gaps


@jit_compile
def _compute_overhangs(strokes: Strokes, lengths: FloatArray) -> FloatArray:
    """Intersect every segment `a` of each stroke `i` with every segment `b` of each stroke `j`."""
    stroke_count = len(strokes)
    segment_count = POINTS_PER_STROKE - 1
    overhang = np.full((stroke_count, stroke_count), -1, np.float32)
    for j in range(stroke_count):
        left = strokes[j, :, 0].min()
        right = strokes[j, :, 0].max()
        top = strokes[j, :, 1].min()
        bottom = strokes[j, :, 1].max()
        for i, a in np.ndindex(j, segment_count):
            x0 = strokes[i, a, 0]
            y0 = strokes[i, a, 1]
            x1 = strokes[i, a + 1, 0]
            y1 = strokes[i, a + 1, 1]
            if max(x0, x1) < left or min(x0, x1) > right:
                continue
            if max(y0, y1) < top or min(y0, y1) > bottom:
                continue
            for b in range(segment_count):
                px = strokes[j, b, 0] - x0
                py = strokes[j, b, 1] - y0
                dx = strokes[j, b + 1, 0] - strokes[j, b, 0]
                dy = strokes[j, b + 1, 1] - strokes[j, b, 1]
                cross = (x1 - x0) * dy - (y1 - y0) * dx
                s = px * dy - py * dx
                t = px * (y1 - y0) - py * (x1 - x0)
                if cross == 0 or not (0 <= s / cross <= 1 and 0 <= t / cross <= 1):
                    continue
                # The intersection's position along each whole stroke, from 0 to 1.
                s = (a + s / cross) / segment_count
                t = (b + t / cross) / segment_count
                overhang[i, j] = max(overhang[i, j], min(s, 1 - s) * lengths[i] - strokes[j, b, 2])
                overhang[j, i] = max(overhang[j, i], min(t, 1 - t) * lengths[j] - strokes[i, a, 2])
    return overhang
