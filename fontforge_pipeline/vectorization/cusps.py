"""Find the sharp tips that hide a loop, or that FontForge's validation reports as one."""

import math

import numpy as np

from fontforge_pipeline.core.array_types import BoolArray, ComplexArray, IntArray
from fontforge_pipeline.core.jit import jit_compile

_CUSP_COSINE = math.cos(math.radians(174))  # A turn by a larger angle is a cusp.
# Rounding can put a control point just beyond its curve's end. A smaller turn is then a cusp too.
_SHORT_HANDLE_COSINE = math.cos(math.radians(150))
_SHORT_HANDLE_UNITS = 1.5
_EPSILON = 1e-6


@jit_compile
def find_cusps(
    curves: ComplexArray,
    is_line: BoolArray,
    contour_ends: IntArray,
    edges: ComplexArray,
    first_edges: IntArray,
) -> ComplexArray:
    """Return their positions. `edges` and `first_edges` are the flattened `curves`."""
    cusps = np.empty(2 * len(curves), np.complex128)
    count = contour_start = 0
    for contour_end in contour_ends:
        for index in range(contour_start, contour_end):
            previous = index - 1 if index > contour_start else contour_end - 1
            before = curves[previous, ::-1]  # Both curves now start at the joint.
            after = curves[index]
            start_tangent = _get_tangent(after[0], after[1], after[2], after[3])
            back_tangent = _get_tangent(before[0], before[1], before[2], before[3])
            back_edge = edges[first_edges[previous + 1] - 1, 0] - after[0]
            start_edge = edges[first_edges[index], 1] - after[0]
            is_curved = not is_line[previous] and not is_line[index]
            is_acute = (start_tangent * back_tangent.conjugate()).real > _EPSILON
            if (
                _is_reversal(-back_tangent, start_tangent, _CUSP_COSINE)
                or _has_swapped_sides(back_tangent, start_tangent, back_edge, start_edge)
                or (is_curved and is_acute and _is_ill_conditioned(before, after))
            ):
                cusps[count] = after[0]
                count += 1
            end_tangent = -_get_tangent(after[3], after[2], after[1], after[0])
            is_short = min(abs(start_tangent), abs(end_tangent)) < _SHORT_HANDLE_UNITS
            cosine = _SHORT_HANDLE_COSINE if is_short else _CUSP_COSINE
            if _is_reversal(start_tangent, end_tangent, cosine):
                vertices = edges[first_edges[index] : first_edges[index + 1], 1]
                extents = ((vertices - after[0]) * start_tangent.conjugate()).real
                cusps[count] = vertices[extents.argmax()] if extents.max() > 0 else after[0]
                count += 1
        contour_start = contour_end
    return cusps[:count]


@jit_compile
def _get_tangent(start: complex, first: complex, second: complex, end: complex) -> complex:
    """Return a cubic's direction at `start`, on which its control points may lie."""
    for point in (first, second):
        if abs(point.real - start.real) + abs(point.imag - start.imag) > _EPSILON:
            return point - start
    return end - start


@jit_compile
def _is_reversal(incoming: complex, outgoing: complex, cosine: float) -> bool:
    turn = outgoing * incoming.conjugate()
    return turn.real <= 0 and turn.real**2 >= cosine**2 * (turn.real**2 + turn.imag**2)


@jit_compile
def _has_swapped_sides(
    tangent: complex, other_tangent: complex, edge: complex, other_edge: complex
) -> bool:
    """Return whether two curves from an acute tip cross within their first edges."""
    tangent_angle = other_tangent * tangent.conjugate()
    edge_angle = other_edge * edge.conjugate()
    return edge_angle.real > 0 and tangent_angle.imag * edge_angle.imag <= 0


@jit_compile
def _is_ill_conditioned(curve: ComplexArray, other: ComplexArray) -> bool:
    """Return whether FontForge can mistake the common start of two curves for a crossing.

    It solves both curves along the longer axis of the overlap of their bounds. The solution is
    imprecise at the start if a curve has no derivative along that axis.
    """
    chord = curve[3] - curve[0]
    other_chord = other[3] - other[0]
    if chord.real * other_chord.real <= 0 or chord.imag * other_chord.imag <= 0:
        return False
    width = min(abs(chord.real), abs(other_chord.real))
    height = min(abs(chord.imag), abs(other_chord.imag))
    handle = curve[1] - curve[0]
    other_handle = other[1] - other[0]
    if width > height:
        return min(abs(handle.real), abs(other_handle.real)) < _EPSILON
    return min(abs(handle.imag), abs(other_handle.imag)) < _EPSILON
