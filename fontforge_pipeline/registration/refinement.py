"""Refine roughly placed strokes, so that their edges become the ink's edges.

Gauss-Newton on every point's x, y and radius. Each point of the ink's edge pulls the nearest
stroke's side or tip that faces its way; no stroke may stick out of the ink; and displacements must
be smooth, which carries a stroke through crossings where it has no edge of its own.
"""

import numpy as np
from scipy.linalg import solveh_banded

from fontforge_pipeline.core.array_types import FloatArray, Strokes
from fontforge_pipeline.core.geometry import POINTS_PER_STROKE, get_stroke_lengths
from fontforge_pipeline.core.jit import jit_compile
from fontforge_pipeline.core.raster import sample_field
from fontforge_pipeline.registration.tips import MIN_RADIUS_PX, extend_tips

_BAND_COUNT = 9  # A point is coupled to the two after it, with three unknowns each.
_SEARCH_RADII_PX = (7.0, 6.0, 5.0, 4.0, 3.0, 3.0, 2.5, 2.5)  # One for each iteration.
_TIP_ITERATION = 4
_EDGE_BAND_PX = 0.4
_MIN_SPACING_PX = 0.3
_MIN_FACING_COSINE = 0.35  # Between an edge's normal and the direction from the stroke to it.
_FACING_COST_PX = 6.0
_MAX_PROTRUSION_PX = 0.7
_PROTRUSION_WEIGHT = 0.5
_PROTRUSION_FALLOFF_PX = 6.0
# Weights for x, y and radius: on the displacement, on its slope, and on the stroke's curvature.
_DISPLACEMENT_WEIGHTS = (0.004, 0.004, 0.015)
_SLOPE_WEIGHTS = (4.0, 4.0, 3.0)
_CURVATURE_WEIGHTS = (150.0, 150.0, 60.0)


def refine_strokes(strokes: Strokes, sdf_px: FloatArray) -> Strokes:
    size = len(sdf_px)
    gradient_y, gradient_x = np.array(np.gradient(sdf_px))
    y, x = np.nonzero((sdf_px > -_EDGE_BAND_PX) & (sdf_px <= _EDGE_BAND_PX))
    normals = -np.stack([gradient_x[y, x], gradient_y[y, x]], 1)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-6
    edge_points = np.stack([x, y], 1) + 0.5 + normals * sdf_px[y, x, None]
    edges = np.hstack([edge_points, normals], dtype=np.float32)
    initial: FloatArray = strokes.astype(np.float64) * size
    spacing = get_stroke_lengths(initial) / (POINTS_PER_STROKE - 1) + _MIN_SPACING_PX
    current = initial.copy()
    for iteration, search_radius_px in enumerate(_SEARCH_RADII_PX):
        if iteration == _TIP_ITERATION:
            initial = extend_tips(current, sdf_px)
            current = initial.copy()
        matrix = np.zeros((_BAND_COUNT, current.size))
        vector = np.zeros(current.size)
        _add_edge_terms(current.astype(np.float32), edges, search_radius_px, matrix, vector)
        fields = (gradient_x, gradient_y, sdf_px)
        samples = np.stack([sample_field(field, current / size) for field in fields], -1)
        _add_shape_terms(current, initial, spacing, samples, matrix, vector)
        step = solveh_banded(matrix, vector, lower=True, check_finite=False)
        current += step.reshape(current.shape)
        current[..., 2] = current[..., 2].clip(MIN_RADIUS_PX)
    return (current / size).astype(np.float32)


@jit_compile
def _add_equation(
    matrix: FloatArray,
    vector: FloatArray,
    first: int,
    slopes: tuple[float, ...],
    residual: float,
    weight: float,
) -> None:
    """Add `slopes` · step = `residual` to the normal equations, from unknown `first` on."""
    for i in range(len(slopes)):
        vector[first + i] += weight * slopes[i] * residual
        for j in range(i, len(slopes)):
            matrix[j - i, first + i] += weight * slopes[i] * slopes[j]


@jit_compile
def _find_nearest_segments(stroke: FloatArray, xs: FloatArray, ys: FloatArray) -> FloatArray:
    """Return, for each point, the index plus fraction of the segment whose edge is nearest."""
    residuals = np.full(len(xs), np.float32(1e9))
    positions = np.zeros(len(xs), np.float32)
    for segment in range(POINTS_PER_STROKE - 1):
        x0, y0, r0 = stroke[segment]
        dx = stroke[segment + 1, 0] - x0
        dy = stroke[segment + 1, 1] - y0
        dr = stroke[segment + 1, 2] - r0
        inverse = np.float32(1) / (dx * dx + dy * dy + np.float32(1e-9))
        for index in range(len(xs)):
            px = xs[index] - x0
            py = ys[index] - y0
            t = min(max((px * dx + py * dy) * inverse, np.float32(0)), np.float32(1))
            px -= t * dx
            py -= t * dy
            residual = np.sqrt(px * px + py * py) - r0 - t * dr
            best = residuals[index]
            position = positions[index]
            positions[index] = np.float32(segment) + t if residual < best else position
            residuals[index] = min(residual, best)
    return positions


@jit_compile
def _add_edge_terms(
    strokes: FloatArray,
    edges: FloatArray,
    search_radius_px: float,
    matrix: FloatArray,
    vector: FloatArray,
) -> None:
    """`edges` is (points, 4): the position and the outward normal."""
    max_cost = 4 * search_radius_px
    costs = np.full(len(edges), max_cost)
    matches = np.zeros((len(edges), 5))
    nearby = np.empty(len(edges), np.int64)
    xs = np.empty(len(edges), np.float32)
    ys = np.empty(len(edges), np.float32)
    for stroke_index in range(len(strokes)):
        stroke = strokes[stroke_index]
        margin = stroke[:, 2].max() + 3 * search_radius_px
        left = stroke[:, 0].min() - margin
        right = stroke[:, 0].max() + margin
        top = stroke[:, 1].min() - margin
        bottom = stroke[:, 1].max() + margin
        count = 0
        for edge in range(len(edges)):
            if left < edges[edge, 0] < right and top < edges[edge, 1] < bottom:
                nearby[count] = edge
                xs[count] = edges[edge, 0]
                ys[count] = edges[edge, 1]
                count += 1
        positions = _find_nearest_segments(stroke, xs[:count], ys[:count])
        for index in range(count):
            edge = nearby[index]
            i = min(int(positions[index]), POINTS_PER_STROKE - 2)
            t = positions[index] - i
            px = xs[index] - stroke[i, 0] * (1 - t) - stroke[i + 1, 0] * t
            py = ys[index] - stroke[i, 1] * (1 - t) - stroke[i + 1, 1] * t
            distance = np.sqrt(px * px + py * py) + 1e-6
            residual = distance - stroke[i, 2] * (1 - t) - stroke[i + 1, 2] * t
            facing = (px * edges[edge, 2] + py * edges[edge, 3]) / distance
            cost = abs(residual) + _FACING_COST_PX * (1 - facing)
            if facing > _MIN_FACING_COSINE and cost < costs[edge]:
                costs[edge] = cost
                matches[edge, 0] = stroke_index * POINTS_PER_STROKE + i
                matches[edge, 1] = t
                matches[edge, 2] = residual
                matches[edge, 3] = px / distance
                matches[edge, 4] = py / distance
    for edge in range(len(edges)):
        if costs[edge] >= max_cost:
            continue
        point, t, residual, nx, ny = matches[edge]
        slopes = ((1 - t) * nx, (1 - t) * ny, 1 - t, t * nx, t * ny, t)
        weight = 1 / (1 + (costs[edge] / search_radius_px) ** 2) ** 2
        _add_equation(matrix, vector, 3 * int(point), slopes, residual, weight)


@jit_compile
def _add_shape_terms(
    strokes: FloatArray,
    initial: FloatArray,
    spacing: FloatArray,
    samples: FloatArray,
    matrix: FloatArray,
    vector: FloatArray,
) -> None:
    """Keep each stroke inside the ink, smooth, and near `initial`.

    `samples` has the SDF's gradient and value at each point.
    """
    for index, i in np.ndindex(strokes.shape[:2]):
        step = float(spacing[index])
        first = 3 * (index * POINTS_PER_STROKE + i)
        gradient_x, gradient_y, distance = samples[index, i]
        protrusion = strokes[index, i, 2] - distance
        if protrusion > _MAX_PROTRUSION_PX:
            weight = _PROTRUSION_WEIGHT * step / (1 + protrusion / _PROTRUSION_FALLOFF_PX)
            inward = (1.0 * gradient_x, 1.0 * gradient_y, -1.0)
            _add_equation(matrix, vector, first, inward, protrusion - _MAX_PROTRUSION_PX, weight)
        for axis in range(3):
            now = strokes[index, :, axis]
            before = initial[index, :, axis]
            weight = step * _DISPLACEMENT_WEIGHTS[axis]
            _add_equation(matrix, vector, first + axis, (1.0,), float(before[i] - now[i]), weight)
            if i + 1 < POINTS_PER_STROKE:
                residual = before[i + 1] - before[i] - (now[i + 1] - now[i])
                weight = _SLOPE_WEIGHTS[axis] / step
                _add_equation(matrix, vector, first + axis, (-1.0, 0.0, 0.0, 1.0), residual, weight)
            if i + 2 < POINTS_PER_STROKE:
                residual = -(now[i] - 2 * now[i + 1] + now[i + 2])
                weight = _CURVATURE_WEIGHTS[axis] / step**3
                curvature = (1.0, 0.0, 0.0, -2.0, 0.0, 0.0, 1.0)
                _add_equation(matrix, vector, first + axis, curvature, residual, weight)
