"""Convert any outline's curve type, round it and remove its overlaps, with fontTools and Skia."""

import math

import pathops
from fontTools.misc.bezierTools import calcCubicParameters, solveQuadratic, splitCubicAtT
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.qu2cuPen import Qu2CuPen

Point = tuple[float, float]
MAX_CURVE_ERROR_UNITS = 1.4
MIN_SEGMENT_UNITS = 2.5  # Validators report shorter segments as loops.
EXTREMUM_END_MARGIN = 0.05  # An extremum whose parameter is this close to 0 or 1 gets no point.
_MIN_CONTOUR_AREA_UNITS = (2 * MIN_SEGMENT_UNITS) ** 2
_MAX_PASSES = 4
_RETRACTION_UNITS = 3  # How far a point is moved back when another point has its position.
_MIN_TANGENT_UNITS = 1.5


def convert_to_quadratic(outline: pathops.Path) -> pathops.Path:
    path = pathops.Path()
    outline.draw(Cu2QuPen(path.getPen(), MAX_CURVE_ERROR_UNITS))
    return _round_and_simplify(path, is_clockwise=True)


def convert_to_cubic(outline: pathops.Path) -> pathops.Path:
    path = pathops.Path()
    outline.draw(Qu2CuPen(path.getPen(), MAX_CURVE_ERROR_UNITS, all_cubic=True))
    return _round_and_simplify(_split_at_extrema(path), is_clockwise=False)


def _round_and_simplify(path: pathops.Path, is_clockwise: bool) -> pathops.Path:
    """Alternate rounding and overlap removal until the removal adds no point."""
    path = _round_path(path)
    for _ in range(_MAX_PASSES):
        simplified = pathops.simplify(path, keep_starting_points=False, clockwise=is_clockwise)
        if set(path.points).issuperset(simplified.points):
            return simplified
        path = _round_path(simplified)
    return path


def _round_path(path: pathops.Path) -> pathops.Path:
    """Round to integers, drop degenerate contours and segments, and separate coincident points."""
    rounded = pathops.Path()
    pen = rounded.getPen()
    visited: set[Point] = set()
    for contour in path.contours:
        if _is_negligible(contour):
            continue
        current: Point = (math.inf, math.inf)
        start = None
        for verb, points in contour.segments:
            if not points:
                pen.closePath()
            elif points[-1] is None:  # A TrueType contour without on-curve points.
                pen.qCurveTo(*map(_round_point, points[:-1]), None)
            elif not _is_degenerate(current, points):
                *controls, end = map(_round_point, points)
                if end in visited and end != start:
                    end = _retract_point(end, current, controls)
                getattr(pen, verb)(*controls, end)
                current = end
                start = start or end
                visited.add(end)
    return rounded


def _is_negligible(contour: pathops.Path) -> bool:
    # The loops of a figure eight cancel in `area`, until they are separated.
    return (
        contour.area < _MIN_CONTOUR_AREA_UNITS
        and pathops.simplify(contour).area < _MIN_CONTOUR_AREA_UNITS
    )


def _round_point(point: Point) -> Point:
    return round(point[0]), round(point[1])


def _is_degenerate(start: Point, points: list[Point]) -> bool:
    return all(abs(x - start[0]) + abs(y - start[1]) <= MIN_SEGMENT_UNITS for x, y in points)


def _retract_point(end: Point, start: Point, controls: list[Point]) -> Point:
    """Move the `end` of a segment back along its tangent."""
    distinct = [point for point in controls if math.dist(point, end) > _MIN_TANGENT_UNITS]
    target = distinct[-1] if distinct else start
    distance = math.dist(target, end)
    if not 0 < distance < math.inf:
        return end
    step = (complex(*target) - complex(*end)) * min(0.5, _RETRACTION_UNITS / distance)
    return _round_point((end[0] + step.real, end[1] + step.imag))


def _split_at_extrema(path: pathops.Path) -> pathops.Path:
    """Add a point at each extremum in x or y, as PostScript outlines should have."""
    result = pathops.Path()
    pen = result.getPen()
    current = (0.0, 0.0)
    for verb, points in path.segments:
        if verb == "curveTo":
            for start, *controls, end in splitCubicAtT(
                current, *points, *_find_extrema(current, points)
            ):
                left, right = sorted((start[0], end[0]))
                bottom, top = sorted((start[1], end[1]))
                clamped = [
                    (min(max(x, left), right), min(max(y, bottom), top)) for x, y in controls
                ]
                pen.curveTo(*clamped, end)
        else:
            getattr(pen, verb)(*points)
        current = points[-1] if points else current
    return result


def _find_extrema(start: Point, points: list[Point]) -> list[float]:
    a, b, c, _ = calcCubicParameters(start, *points)
    roots = [t for axis in (0, 1) for t in solveQuadratic(3 * a[axis], 2 * b[axis], c[axis])]
    return sorted(t for t in roots if EXTREMUM_END_MARGIN < t < 1 - EXTREMUM_END_MARGIN)
