"""Prepare cubic segments for a CFF font: points at the extrema, and integer coordinates."""

import numpy as np

from fontforge_pipeline.core.array_types import BoolArray, ComplexArray, FloatArray, IntArray
from fontforge_pipeline.core.jit import jit_compile
from fontforge_pipeline.vectorization.cleanup import EXTREMUM_END_MARGIN
from fontforge_pipeline.vectorization.segments import (
    Segments,
    evaluate_cubic,
    evaluate_derivative,
    store_line,
)

_MAX_PIECES = 5  # A cubic has up to two extrema in x and two in y.
_EPSILON = 1e-9


def fit_cubics(segments: Segments, min_length_units: float) -> Segments:
    """Split `segments` at their extrema and round them.

    A piece that stays within `min_length_units` of its start is merged into the next one.
    """
    return Segments(*_fit_contours(*segments, min_length_units))


@jit_compile
def _round_point(point: complex) -> complex:
    return complex(round(point.real), round(point.imag))


@jit_compile
def _clamp_point(point: complex, start: complex, end: complex) -> complex:
    """Move `point` into the box that `start` and `end` span, which makes the piece monotonic."""
    return complex(
        min(max(point.real, min(start.real, end.real)), max(start.real, end.real)),
        min(max(point.imag, min(start.imag, end.imag)), max(start.imag, end.imag)),
    )


@jit_compile
def _find_extrema(curve: ComplexArray, parameters: FloatArray) -> int:
    """Store in `parameters` the ascending ends of the monotonic pieces, and return their count."""
    square_term = curve[3] - curve[0] + 3 * (curve[1] - curve[2])
    linear_term = 2 * (curve[0] - 2 * curve[1] + curve[2])
    constant_term = curve[1] - curve[0]
    count = 0
    for a, b, c in (
        (square_term.real, linear_term.real, constant_term.real),
        (square_term.imag, linear_term.imag, constant_term.imag),
    ):
        discriminant = b * b - 4 * a * c
        if discriminant <= 0:
            continue
        # The roots are q / a and c / q, which is stable when a is near 0.
        q = -(b + np.copysign(discriminant**0.5, b)) / 2
        for t in (q / a if abs(a) > _EPSILON else 0.0, c / q):
            if EXTREMUM_END_MARGIN < t < 1 - EXTREMUM_END_MARGIN:
                index = count
                while index and parameters[index - 1] > t:
                    parameters[index] = parameters[index - 1]
                    index -= 1
                parameters[index] = t
                count += 1
    parameters[count] = 1.0
    return count + 1


@jit_compile
def _fit_contours(
    curves: ComplexArray, is_line: BoolArray, contour_ends: IntArray, min_length: float
) -> tuple[ComplexArray, BoolArray, IntArray]:
    pieces = np.empty((_MAX_PIECES * len(curves), 4), np.complex128)
    piece_is_line = np.empty(len(pieces), np.bool_)
    piece_ends = np.empty_like(contour_ends)
    parameters = np.empty(_MAX_PIECES)
    count = contour_count = contour_start = 0
    for contour_end in contour_ends:
        first_piece = count
        origin = current = _round_point(curves[contour_start, 0])
        for index in range(contour_start, contour_end):
            curve = curves[index]
            start_t = 0.0
            for end_t in parameters[: _find_extrema(curve, parameters)]:
                end = _round_point(evaluate_cubic(curve, end_t) if end_t < 1 else curve[3])
                if abs(end - current) > min_length:
                    scale = (end_t - start_t) / 3
                    first = evaluate_cubic(curve, start_t)
                    first += scale * evaluate_derivative(curve, start_t)
                    second = evaluate_cubic(curve, end_t)
                    second -= scale * evaluate_derivative(curve, end_t)
                    pieces[count, 0] = current
                    pieces[count, 1] = _round_point(first)
                    pieces[count, 2] = _round_point(second)
                    pieces[count, 3] = current = end
                    piece_is_line[count] = is_line[index]
                    count += 1
                start_t = end_t
        contour_start = contour_end
        if count - first_piece < 2:
            count = first_piece
            continue
        pieces[count - 1, 3] = origin
        piece_ends[contour_count] = count
        contour_count += 1
    for index in range(count):
        piece = pieces[index]
        if piece_is_line[index]:
            store_line(piece, piece[0], piece[3])
        else:
            piece[1] = _clamp_point(piece[1], piece[0], piece[3])
            piece[2] = _clamp_point(piece[2], piece[0], piece[3])
    return pieces[:count], piece_is_line[:count], piece_ends[:contour_count]
