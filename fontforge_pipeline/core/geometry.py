"""Geometry of a character's strokes.

`Strokes` has the shape (strokes, POINTS_PER_STROKE, 3): x, y and the brush radius at each point, in
em, with y down and the em square from 0 to 1. Strokes and points are in writing order.
"""

import math

import numpy as np

from fontforge_pipeline.core.array_types import (
    BoolArray,
    ComplexArray,
    FloatArray,
    IntArray,
    Strokes,
)

POINTS_PER_STROKE = 24


STROKE_TYPES = ("horizontal", "vertical", "left-falling", "right-falling", "dot", "turning")

# Thresholds of `classify_strokes`. Chord angles run clockwise from the x axis.
_MIN_TURNING_LENGTH_EM = 0.2
_MIN_TURNING_ANGLE_RADIANS = 0.95
_MAX_TURNING_CHORD_RATIO = 0.75  # The chord's length divided by the stroke's.
_MIN_HORIZONTAL_DEGREES = -80
_MAX_HORIZONTAL_DEGREES = 12
_MIN_VERTICAL_DEGREES = 72
_MAX_VERTICAL_DEGREES = 105
_MAX_DOT_LENGTH_EM = 0.22


def get_segment_lengths(strokes: Strokes) -> FloatArray:
    """Return the length of each segment, (..., points - 1)."""
    squares = np.square(strokes[..., 1:, :] - strokes[..., :-1, :])
    return np.sqrt(squares[..., 0] + squares[..., 1])


def get_stroke_lengths(strokes: Strokes) -> FloatArray:
    return get_segment_lengths(strokes).sum(-1)


def resample_paths(
    points: FloatArray, path_sizes: IntArray, point_count: int = POINTS_PER_STROKE
) -> FloatArray:
    """Space `point_count` points evenly along each path.

    `points` is the concatenation of the paths, and `path_sizes` gives their numbers of points.
    """
    segment_lengths = get_segment_lengths(points) + 1e-7  # np.interp requires increasing values.
    arc_lengths = np.concatenate([[0], np.cumsum(segment_lengths, dtype=np.float64)])
    ends = np.cumsum(path_sizes)
    targets = np.linspace(
        arc_lengths[ends - path_sizes], arc_lengths[ends - 1], point_count, axis=1
    )
    columns = [np.interp(targets, arc_lengths, column) for column in points.T]
    return np.stack(columns, -1, dtype=np.float32)


def resample_strokes(strokes: Strokes, point_count: int = POINTS_PER_STROKE) -> FloatArray:
    """Space `point_count` points evenly along each stroke."""
    path_sizes = np.full(len(strokes), strokes.shape[1])
    return resample_paths(strokes.reshape(-1, 3), path_sizes, point_count)


def smooth_radii(strokes: Strokes, width_em: float) -> Strokes:
    """Smooth the radii along each stroke over about `width_em`. The end radii do not change."""
    indices = np.arange(POINTS_PER_STROKE, dtype=np.float32)
    offsets = np.abs(indices[:, None] - indices)
    # The window narrows toward the ends, so that it stays symmetric.
    is_in_window = offsets <= np.minimum(indices, indices[::-1])[:, None]
    distances = offsets * get_stroke_lengths(strokes)[:, None, None] / POINTS_PER_STROKE / width_em
    weights = is_in_window / (1 + distances**2) ** 2
    radii = weights @ strokes[..., 2:] / weights.sum(2, keepdims=True)
    return np.concatenate([strokes[..., :2], radii], 2, dtype=np.float32)


def has_connector(connectors: Strokes) -> BoolArray:
    """Return which strokes end in a connector. An absent connector is all zeros."""
    return connectors[:, 0, 2] > 0


def get_length_fractions(strokes: Strokes) -> FloatArray:
    """Return each stroke's fraction of the total length."""
    lengths = get_stroke_lengths(strokes) + 1e-6
    return lengths / lengths.sum()


def get_centroid(strokes: Strokes) -> FloatArray:
    """Return the mean (x, y) along the centerlines."""
    return _average_along_strokes(strokes, strokes)[:2]


def _average_along_strokes(strokes: Strokes, values: FloatArray) -> FloatArray:
    """Average (strokes, POINTS_PER_STROKE, n) values, weighting each stroke by its length."""
    weights = np.repeat(get_length_fractions(strokes) / POINTS_PER_STROKE, POINTS_PER_STROKE)
    return weights @ values.reshape(-1, values.shape[2])


def _get_centroid_and_spread(strokes: Strokes) -> tuple[FloatArray, FloatArray]:
    moments = _average_along_strokes(strokes, np.concatenate([strokes, strokes**2], 2))
    centroid = moments[:2]
    return centroid, np.sqrt(np.maximum(moments[3:5] - centroid**2, 0))


def get_spread(strokes: Strokes) -> FloatArray:
    """Return the standard deviation of the centerlines along x and y."""
    return _get_centroid_and_spread(strokes)[1]


def get_mean_radius(strokes: Strokes) -> float:
    """Return the mean radius along the centerlines."""
    return float(_average_along_strokes(strokes, strokes)[2])


def get_bounds(strokes: Strokes) -> tuple[FloatArray, FloatArray]:
    """Return the top left and bottom right corners of the strokes, including their radii."""
    points = strokes.reshape(-1, 3).T
    return (points[:2] - points[2]).min(1), (points[:2] + points[2]).max(1)


def get_bounds_center(strokes: Strokes) -> FloatArray:
    low, high = get_bounds(strokes)
    return (low + high) / 2


def transform_strokes(
    strokes: Strokes, scale: float | FloatArray, shift: float | FloatArray = 0.0
) -> Strokes:
    """Scale about the origin, uniformly or by (x, y) factors, then shift.

    The radii are scaled by the geometric mean of the two factors.
    """
    scales = np.zeros(3, np.float32)
    scales[:2] = scale
    scales[2] = math.sqrt(scales[0] * scales[1])
    shifts = np.zeros(3, np.float32)
    shifts[:2] = shift
    return np.multiply(strokes, scales, dtype=np.float32) + shifts


def get_fit_transform(strokes: Strokes, fill_ratio: float) -> tuple[float, FloatArray]:
    """Return the scale and shift that center the bounds and make their longer side `fill_ratio`."""
    low, high = get_bounds(strokes)
    scale = fill_ratio / float((high - low).max())
    return scale, 0.5 - scale * (low + high) / 2


def fit_to_em(strokes: Strokes, fill_ratio: float) -> Strokes:
    return transform_strokes(strokes, *get_fit_transform(strokes, fill_ratio))


def get_alignment_transform(strokes: Strokes, target: Strokes) -> tuple[float, FloatArray]:
    """Return the scale and shift that give `strokes` the centroid and total spread of `target`."""
    centroid, spread = _get_centroid_and_spread(strokes)
    target_centroid, target_spread = _get_centroid_and_spread(target)
    scale = math.hypot(*target_spread) / (math.hypot(*spread) + 1e-6)
    return scale, target_centroid - scale * centroid


def align_strokes(strokes: Strokes, target: Strokes) -> Strokes:
    return transform_strokes(strokes, *get_alignment_transform(strokes, target))


def classify_strokes(strokes: Strokes) -> IntArray:
    """Return each reference stroke's type as an index into STROKE_TYPES."""
    chords = strokes[:, -1, :2] - strokes[:, 0, :2]
    lengths = get_stroke_lengths(strokes)
    degrees = np.degrees(np.arctan2(chords[:, 1], chords[:, 0]))
    paths = to_complex_paths(strokes)
    # The directions of the two halves, without the entry and the exit of the brush.
    first_directions = paths[:, 9] - paths[:, 3]
    second_directions = paths[:, 21] - paths[:, 15]
    turn_angles = np.abs(np.angle(second_directions * np.conj(first_directions)))
    has_short_chord = np.hypot(*chords.T) < _MAX_TURNING_CHORD_RATIO * lengths
    is_bent = (turn_angles > _MIN_TURNING_ANGLE_RADIANS) | has_short_chord
    conditions = {  # The first one that holds determines the type.
        "turning": (lengths > _MIN_TURNING_LENGTH_EM) & is_bent,
        "horizontal": (degrees > _MIN_HORIZONTAL_DEGREES) & (degrees < _MAX_HORIZONTAL_DEGREES),
        "left-falling": (degrees > _MAX_VERTICAL_DEGREES) | (degrees <= _MIN_HORIZONTAL_DEGREES),
        "vertical": degrees > _MIN_VERTICAL_DEGREES,
        "dot": lengths < _MAX_DOT_LENGTH_EM,
    }
    type_indices = [STROKE_TYPES.index(name) for name in conditions]
    return np.select(list(conditions.values()), type_indices, STROKE_TYPES.index("right-falling"))


def to_complex_paths(strokes: Strokes) -> ComplexArray:
    """Return the points as x + iy, so that a rotation with scaling is one multiplication."""
    return strokes[..., 0] + 1j * strokes[..., 1]
