"""Find where an outline crosses itself, touches itself or runs in the wrong direction.

The test is stricter than FontForge's validation, which is numerical and also reports cusps and
near misses.
"""

import numpy as np

from fontforge_pipeline.core.array_types import ComplexArray, FloatArray, IntArray
from fontforge_pipeline.core.jit import jit_compile
from fontforge_pipeline.vectorization.cusps import find_cusps
from fontforge_pipeline.vectorization.segments import Segments, evaluate_cubic

_FLATNESS_UNITS = 0.1  # The largest distance between a curve and the polyline that replaces it.
_CLEARANCE_UNITS = 0.5  # The smallest distance between two edges. It exceeds twice the flatness.
# Edges that are close along their contour need only this fraction of that path length between
# them, so that a sharp tip is valid.
_CLEARANCE_PER_PATH_UNIT = 0.08
_EPSILON = 1e-9


def find_defects(segments: Segments, is_clockwise: bool) -> ComplexArray:
    """Return the positions of the defects; none if the outline is valid.

    `is_clockwise` is the required direction of outer contours.
    """
    curves, is_line, contour_ends = segments
    edges, first_edges = _flatten_curves(curves)
    return np.concatenate(
        [
            find_cusps(curves, is_line, contour_ends, edges, first_edges),
            _find_contacts(edges, first_edges, contour_ends),
            _find_reversed_contours(edges, first_edges[contour_ends], is_clockwise),
        ]
    )


@jit_compile
def _flatten_curves(curves: ComplexArray) -> tuple[ComplexArray, IntArray]:
    """Return the edges of a polyline, (m, 2), and the index of each curve's first edge, then m."""
    first_edges = np.zeros(len(curves) + 1, np.int64)
    for index in range(len(curves)):
        curve = curves[index]
        # Wang's formula bounds the error of uniform subdivision by the second differences.
        bend = max(abs(curve[0] - 2 * curve[1] + curve[2]), abs(curve[1] - 2 * curve[2] + curve[3]))
        first_edges[index + 1] = (
            first_edges[index] + 1 + int((0.75 * bend / _FLATNESS_UNITS) ** 0.5)
        )
    edges = np.empty((first_edges[-1], 2), np.complex128)
    for index in range(len(curves)):
        edge_count = first_edges[index + 1] - first_edges[index]
        vertex = curves[index, 0]
        for step in range(edge_count):
            edges[first_edges[index] + step, 0] = vertex
            vertex = evaluate_cubic(curves[index], (step + 1) / edge_count)
            edges[first_edges[index] + step, 1] = vertex
    return edges, first_edges


@jit_compile
def _compute_boxes(edges: ComplexArray, first_edges: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return (left, bottom, right, top) of the edges and of the curves, grown by the clearance."""
    edge_boxes = np.empty((len(edges), 4))
    curve_boxes = np.empty((len(first_edges) - 1, 4))
    for curve in range(len(curve_boxes)):
        for edge in range(first_edges[curve], first_edges[curve + 1]):
            start = edges[edge, 0]
            end = edges[edge, 1]
            edge_boxes[edge, 0] = min(start.real, end.real)
            edge_boxes[edge, 1] = min(start.imag, end.imag)
            edge_boxes[edge, 2] = max(start.real, end.real) + _CLEARANCE_UNITS
            edge_boxes[edge, 3] = max(start.imag, end.imag) + _CLEARANCE_UNITS
            known = edge_boxes[edge] if edge == first_edges[curve] else curve_boxes[curve]
            for side in range(2):
                curve_boxes[curve, side] = min(known[side], edge_boxes[edge, side])
                curve_boxes[curve, side + 2] = max(known[side + 2], edge_boxes[edge, side + 2])
    return edge_boxes, curve_boxes


@jit_compile
def _has_overlap(boxes: FloatArray, first: int, second: int) -> bool:
    return (
        (boxes[first, 0] <= boxes[second, 2])
        & (boxes[second, 0] <= boxes[first, 2])
        & (boxes[first, 1] <= boxes[second, 3])
        & (boxes[second, 1] <= boxes[first, 3])
    )


@jit_compile
def _find_contacts(
    edges: ComplexArray, first_edges: IntArray, contour_ends: IntArray
) -> ComplexArray:
    """Return up to one position for each edge that crosses a later edge or is too close to one."""
    edge_boxes, curve_boxes = _compute_boxes(edges, first_edges)
    path_lengths = np.zeros(len(edges) + 1)
    for edge in range(len(edges)):
        step = edges[edge, 1] - edges[edge, 0]
        path_lengths[edge + 1] = path_lengths[edge] + (step.real**2 + step.imag**2) ** 0.5
    contacts = np.empty(len(edges), np.complex128)
    has_contact = np.zeros(len(edges), np.bool_)
    contour_start = 0
    for contour_end in contour_ends:
        first_edge = first_edges[contour_start]
        last_edge = first_edges[contour_end] - 1
        perimeter = path_lengths[last_edge + 1] - path_lengths[first_edge]
        for curve in range(contour_start, contour_end):
            for other_curve in range(curve, len(curve_boxes)):
                if not _has_overlap(curve_boxes, curve, other_curve):
                    continue
                for edge in range(first_edges[curve], first_edges[curve + 1]):
                    first_other = max(edge + 2, first_edges[other_curve])
                    for other in range(first_other, first_edges[other_curve + 1]):
                        is_adjacent = edge == first_edge and other == last_edge
                        if is_adjacent or not _has_overlap(edge_boxes, edge, other):
                            continue
                        clearance = _CLEARANCE_UNITS
                        if other <= last_edge:
                            forward = path_lengths[other] - path_lengths[edge + 1]
                            backward = perimeter - (path_lengths[other + 1] - path_lengths[edge])
                            path_length = min(forward, backward)
                            clearance = min(clearance, _CLEARANCE_PER_PATH_UNIT * path_length)
                        distance, position = _find_closest_approach(edges[edge], edges[other])
                        if distance <= clearance:
                            contacts[edge] = position
                            has_contact[edge] = True
        contour_start = contour_end
    return contacts[has_contact]


@jit_compile
def _find_closest_approach(edge: ComplexArray, other: ComplexArray) -> tuple[float, complex]:
    """Return the distance between two edges, and a position at which it is reached."""
    step = edge[1] - edge[0]
    other_step = other[1] - other[0]
    determinant = (step.conjugate() * other_step).imag
    if abs(determinant) > _EPSILON:
        offset = (other[0] - edge[0]).conjugate()
        t = (offset * other_step).imag / determinant
        if 0 <= t <= 1 and 0 <= (offset * step).imag / determinant <= 1:
            return 0.0, edge[0] + t * step
    position = edge[0]
    distance = _measure_distance(position, other)
    for point, target in ((edge[1], other), (other[0], edge), (other[1], edge)):
        candidate = _measure_distance(point, target)
        if candidate < distance:
            distance = candidate
            position = point
    return distance, position


@jit_compile
def _measure_distance(point: complex, edge: ComplexArray) -> float:
    step = edge[1] - edge[0]
    t = ((point - edge[0]) * step.conjugate()).real / (step.real**2 + step.imag**2 + _EPSILON)
    offset = point - edge[0] - min(max(t, 0.0), 1.0) * step
    return (offset.real**2 + offset.imag**2) ** 0.5


@jit_compile
def _find_reversed_contours(
    edges: ComplexArray, edge_ends: IntArray, is_clockwise: bool
) -> ComplexArray:
    """Return a point of each contour whose direction does not match its depth of nesting."""
    positions = np.empty(len(edge_ends), np.complex128)
    count = edge_start = 0
    for edge_end in edge_ends:
        point = edges[edge_start, 0]
        double_area = 0.0
        is_hole = False
        for index in range(len(edges)):
            start = edges[index, 0] - point
            end = edges[index, 1] - point
            cross_product = (start.conjugate() * end).imag
            if edge_start <= index < edge_end:
                double_area += cross_product
            elif (start.imag > 0) != (end.imag > 0) and (cross_product > 0) == (end.imag > 0):
                is_hole = not is_hole  # The edge crosses the ray from `point` to the right.
        if abs(double_area) < 1 or (double_area < 0) != (is_clockwise != is_hole):
            positions[count] = point
            count += 1
        edge_start = edge_end
    return positions[:count]
