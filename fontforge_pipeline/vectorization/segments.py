"""Outlines as arrays of cubic Bezier segments, the form that the compiled loops work on."""

from typing import NamedTuple

import numpy as np
import pathops

from fontforge_pipeline.core.array_types import BoolArray, ComplexArray, IntArray
from fontforge_pipeline.core.jit import jit_compile

_MOVE = int(pathops.PathVerb.MOVE)
_LINE = int(pathops.PathVerb.LINE)
_QUADRATIC = int(pathops.PathVerb.QUAD)
_CLOSE = int(pathops.PathVerb.CLOSE)


class Segments(NamedTuple):
    """Closed contours. Lines and quadratic curves are stored as the equivalent cubic curves."""

    points: ComplexArray  # (n, 4) complex: start, two control points, end.
    is_line: BoolArray  # (n,)
    contour_ends: IntArray  # For each contour, the index after its last segment.


def extract_segments(outline: pathops.Path) -> Segments:
    """Convert `outline`, whose contours are closed. Segments of zero length are dropped."""
    verbs = np.array(outline.verbs, np.int64)
    points = np.array(outline.points, np.float64).reshape(-1).view(np.complex128)
    return Segments(*_extract_segments(verbs, points))


@jit_compile
def evaluate_cubic(curve: ComplexArray, t: float) -> complex:
    """Return the point at parameter `t` of the cubic with the four points `curve`."""
    s = 1 - t
    return s * s * (s * curve[0] + 3 * t * curve[1]) + t * t * (3 * s * curve[2] + t * curve[3])


@jit_compile
def evaluate_derivative(curve: ComplexArray, t: float) -> complex:
    """Return the derivative at parameter `t` of the cubic with the four points `curve`."""
    s = 1 - t
    first = curve[1] - curve[0]
    second = curve[2] - curve[1]
    third = curve[3] - curve[2]
    return 3 * (s * s * first + 2 * s * t * second + t * t * third)


@jit_compile
def store_line(curve: ComplexArray, start: complex, end: complex) -> None:
    """Set the four points of `curve` to the straight line from `start` to `end`."""
    curve[0] = start
    curve[1] = (2 * start + end) / 3
    curve[2] = (start + 2 * end) / 3
    curve[3] = end


@jit_compile
def store_quadratic(curve: ComplexArray, start: complex, control: complex, end: complex) -> None:
    """Set the four points of `curve` to the given quadratic curve, by degree elevation."""
    curve[0] = start
    curve[1] = (start + 2 * control) / 3
    curve[2] = (end + 2 * control) / 3
    curve[3] = end


@jit_compile
def _extract_segments(
    verbs: IntArray, points: ComplexArray
) -> tuple[ComplexArray, BoolArray, IntArray]:
    curves = np.empty((len(verbs), 4), np.complex128)
    is_line = np.empty(len(verbs), np.bool_)
    contour_ends = np.empty(len(verbs), np.int64)
    count = contour_count = contour_start = point_index = 0
    origin = current = 0j
    for verb in verbs:
        curve = curves[count]
        if verb == _MOVE:
            origin = current = points[point_index]
            point_index += 1
            continue
        if verb == _CLOSE:
            store_line(curve, current, origin)
        elif verb == _LINE:
            store_line(curve, current, points[point_index])
            point_index += 1
        elif verb == _QUADRATIC:
            store_quadratic(curve, current, points[point_index], points[point_index + 1])
            point_index += 2
        else:
            curve[0] = current
            for offset in range(3):
                curve[offset + 1] = points[point_index + offset]
            point_index += 3
        is_line[count] = verb in (_LINE, _CLOSE)
        has_control_points = not is_line[count] and (curve[1] != current or curve[2] != current)
        if curve[3] != current or has_control_points:
            count += 1
        current = curve[3]
        if verb == _CLOSE and count > contour_start:
            contour_ends[contour_count] = contour_start = count
            contour_count += 1
    return curves[:count], is_line[:count], contour_ends[:contour_count]
