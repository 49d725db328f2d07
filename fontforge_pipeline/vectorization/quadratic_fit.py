"""Fit quadratic splines with integer coordinates to cubic segments, as fontTools' cu2qu does."""

from typing import NamedTuple

import numpy as np

from fontforge_pipeline.core.array_types import BoolArray, ComplexArray, IntArray
from fontforge_pipeline.core.jit import jit_compile
from fontforge_pipeline.vectorization.segments import (
    Segments,
    evaluate_cubic,
    evaluate_derivative,
    store_line,
    store_quadratic,
)

_MAX_PIECES = 8  # Quadratic curves for one cubic.
_ERROR_PARAMETERS = (0.22, 0.5, 0.78, 1.0)  # Where each piece is compared with the cubic.
_PARALLEL_THRESHOLD = 1e-6


class TrueTypeContours(NamedTuple):
    """Contours as `glyf` stores them: between two control points, an on-curve point is implied."""

    points: IntArray  # (n, 3): x, y, and 1 for an on-curve point.
    contour_ends: IntArray  # For each contour, the index after its last point.

    def to_segments(self) -> Segments:
        return Segments(*_expand_contours(*self))


def fit_quadratics(
    segments: Segments, tolerance_units: float, min_length_units: float
) -> TrueTypeContours:
    """Approximate `segments` within `tolerance_units`, and reverse the contours' direction.

    A segment that ends within `min_length_units` of the previous point is dropped.
    """
    return TrueTypeContours(*_fit_contours(*segments, tolerance_units, min_length_units))


@jit_compile
def _fit_contours(
    curves: ComplexArray,
    is_line: BoolArray,
    contour_ends: IntArray,
    tolerance: float,
    min_length: float,
) -> tuple[IntArray, IntArray]:
    points = np.empty((len(curves) * (_MAX_PIECES + 2), 3), np.int64)
    point_ends = np.empty_like(contour_ends)
    controls = np.empty(_MAX_PIECES, np.complex128)
    count = contour_count = contour_start = 0
    for contour_end in contour_ends:
        first = count
        origin = current = curves[contour_start, 0]
        count = _append_point(points, first, count, origin, True)
        for index in range(contour_start, contour_end):
            if abs(curves[index, 3] - current) <= min_length:
                continue
            control_count = 0 if is_line[index] else _fit_spline(curves[index], tolerance, controls)
            for control in controls[:control_count]:
                count = _append_point(points, first, count, control, False)
            current = curves[index, 3]
            count = _append_point(points, first, count, current, True)
        contour_start = contour_end
        if abs(current - origin) <= min_length:
            count -= 1  # The first point closes the contour.
        if count - first < 3:
            count = first
            continue
        for offset in range((count - first) // 2):
            for column in range(3):
                value = points[first + offset, column]
                points[first + offset, column] = points[count - 1 - offset, column]
                points[count - 1 - offset, column] = value
        point_ends[contour_count] = count
        contour_count += 1
    return points[:count], point_ends[:contour_count]


@jit_compile
def _append_point(
    points: IntArray, first: int, count: int, point: complex, is_on_curve: bool
) -> int:
    """Round `point`, append it to the contour `points[first:count]`, and return the new count."""
    x = round(point.real)
    y = round(point.imag)
    if count > first and points[count - 1, 0] == x and points[count - 1, 1] == y:
        points[count - 1, 2] = 1  # Two coincident points are equivalent to one on-curve point.
        return count
    points[count, 0] = x
    points[count, 1] = y
    points[count, 2] = is_on_curve
    return count + 1


@jit_compile
def _fit_spline(curve: ComplexArray, tolerance: float, controls: ComplexArray) -> int:
    """Store in `controls` the fewest control points that follow `curve`, and return their count."""
    start_tangent = curve[1] - curve[0]
    end_tangent = curve[3] - curve[2]
    cross_product = (start_tangent.conjugate() * end_tangent).imag
    for count in range(1, _MAX_PIECES + 1):
        for index in range(count):
            start_t = index / count
            end_t = (index + 1) / count
            from_start = evaluate_cubic(curve, start_t)
            from_start += evaluate_derivative(curve, start_t) / (2 * count)
            from_end = evaluate_cubic(curve, end_t)
            from_end -= evaluate_derivative(curve, end_t) / (2 * count)
            weight = index / (count - 1) if count > 1 else 0.5
            controls[index] = from_start + (from_end - from_start) * weight
        if count == 1 and abs(cross_product) > _PARALLEL_THRESHOLD:
            # The intersection of the tangents preserves both directions.
            chord_product = ((curve[3] - curve[0]).conjugate() * end_tangent).imag
            controls[0] = curve[0] + start_tangent * chord_product / cross_product
        if _is_within_tolerance(curve, controls[:count], tolerance):
            break
    return count


@jit_compile
def _is_within_tolerance(curve: ComplexArray, controls: ComplexArray, tolerance: float) -> bool:
    count = len(controls)
    for index in range(count):
        control = controls[index]
        start = (controls[index - 1] + control) / 2 if index else curve[0]
        end = (control + controls[index + 1]) / 2 if index + 1 < count else curve[3]
        for t in _ERROR_PARAMETERS:
            fitted = (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t * t * end
            error = fitted - evaluate_cubic(curve, (index + t) / count)
            if error.real**2 + error.imag**2 > tolerance**2:
                return False
    return True


@jit_compile
def _expand_contours(
    points: IntArray, point_ends: IntArray
) -> tuple[ComplexArray, BoolArray, IntArray]:
    curves = np.empty((len(points), 4), np.complex128)
    is_line = np.empty(len(points), np.bool_)
    contour_ends = np.empty_like(point_ends)
    count = first = 0
    for contour, point_end in enumerate(point_ends):
        for index in range(first, point_end):
            before = points[index - 1 if index > first else point_end - 1]
            after = points[index + 1 if index + 1 < point_end else first]
            point = complex(points[index, 0], points[index, 1])
            start = complex(before[0], before[1])
            end = complex(after[0], after[1])
            if not points[index, 2]:
                start = start if before[2] else (start + point) / 2
                end = end if after[2] else (end + point) / 2
                store_quadratic(curves[count], start, point, end)
            elif after[2]:
                store_line(curves[count], point, end)
            else:
                continue
            is_line[count] = points[index, 2]
            count += 1
        contour_ends[contour] = count
        first = point_end
    return curves[:count], is_line[:count], contour_ends
