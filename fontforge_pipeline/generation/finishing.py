"""Decode sampled stroke codes, and correct the biases that training leaves in them."""

import numpy as np

from fontforge_pipeline.core.array_types import BoolArray, FloatArray, Strokes
from fontforge_pipeline.core.geometry import (
    POINTS_PER_STROKE,
    get_stroke_lengths,
    has_connector,
    resample_strokes,
    smooth_radii,
    to_complex_paths,
)
from fontforge_pipeline.evaluation.relations import find_nearest_points
from fontforge_pipeline.generation.plan import StrokePlan
from fontforge_pipeline.models.stroke_code import (
    CONNECTOR_WAIST,
    RADIUS_TERMS,
    decode_connectors,
    decode_strokes,
)

_END_DISTANCES = np.minimum(np.arange(POINTS_PER_STROKE), np.arange(POINTS_PER_STROKE)[::-1])
# Of the glyph's mean radius, at each point. Tips may be finer than a stroke's body.
_MIN_RADIUS_RATIOS = 0.3 * np.minimum(1, 0.3 + _END_DISTANCES / 5)
_RADIUS_SMOOTHING_EM = 0.04
_WAIST_RATIO_RANGE = (0.25, 0.7)  # Of the mean radius. A finer connector would break in print.
_SHORT_CONNECTOR_EM = 0.13
_MAX_CONNECTOR_EM = 0.36
_MIN_CONNECTOR_CLEARANCE_EM = 0.016
_CONNECTOR_MIDDLE_POINTS = [9, 12, 15]
_TAPER_POINT_COUNT = 6
# An end's radius over the largest near it: where sharpening starts, and where it is complete.
_BLUNT_RATIO = 0.85
_SHARP_RATIO = 0.55
_TIP_LENGTH_RATIO = 2.0  # Of the end's radius.
_TIP_RADIUS_RATIO = 0.13  # Of the glyph's mean radius.
_MIN_TIP_CLEARANCE_EM = 0.012
_MIN_COUNTER_EM = 0.014
_MAX_SEPARABLE_OVERLAP_EM = 0.012
_THINNING_LENGTH_EM = 0.18
_MIN_THINNING_RATIO = 0.72
_PROGRESS = np.linspace(0, 1, POINTS_PER_STROKE, dtype=np.float32)
_POINT_OFFSETS = _PROGRESS[:, None] - _PROGRESS


def decode_plan(codes: FloatArray, mean_radius: float) -> StrokePlan:
    """Decode absolute paths, and radii that are relative to `mean_radius`."""
    codes = codes.copy()
    codes[:, CONNECTOR_WAIST] = mean_radius * codes[:, CONNECTOR_WAIST].clip(*_WAIST_RATIO_RANGE)
    codes[:, RADIUS_TERMS] *= mean_radius
    strokes = smooth_radii(decode_strokes(codes), _RADIUS_SMOOTHING_EM)
    strokes[..., 2] = np.maximum(strokes[..., 2], mean_radius * _MIN_RADIUS_RATIOS)
    connectors = decode_connectors(codes, strokes)
    is_connected = has_connector(connectors)
    is_connected[is_connected] = _has_clearance(connectors[is_connected], strokes)
    return StrokePlan(sharpen_tips(strokes, is_connected, mean_radius), connectors[is_connected])


def sharpen_tips(strokes: Strokes, is_connected: BoolArray, mean_radius: float) -> Strokes:
    """Continue each free, tapering end to a point.

    Most samples are too small to show their tips, so the model's tapers stop short.
    """
    end_parts = np.stack(
        [strokes[:, :_TAPER_POINT_COUNT], strokes[:, ::-1][:, :_TAPER_POINT_COUNT]], 1
    )
    ends = end_parts[:, :, 0]
    taper = ends[..., 2] / end_parts[..., 2].max(2)
    sharpness = ((_BLUNT_RATIO - taper) / (_BLUNT_RATIO - _SHARP_RATIO)).clip(0, 1)
    directions = ends[..., :2] - end_parts[:, :, 2, :2]
    directions /= np.linalg.norm(directions, axis=-1, keepdims=True) + 1e-9
    offsets = directions * _TIP_LENGTH_RATIO * ends[..., 2:]
    gaps = _measure_gaps(ends[..., :2] + offsets, strokes)
    gaps[np.arange(len(strokes)), :, np.arange(len(strokes))] = np.inf
    sharpness *= gaps.min(-1) > _MIN_TIP_CLEARANCE_EM
    sharpness *= ~np.column_stack([np.roll(is_connected, 1), is_connected])
    tip_radii = np.minimum(ends[..., 2:], _TIP_RADIUS_RATIO * mean_radius)
    tips = ends + sharpness[..., None] * np.concatenate([offsets, tip_radii - ends[..., 2:]], -1)
    return resample_strokes(np.concatenate([tips[:, :1], strokes, tips[:, 1:]], 1))


def open_counters(strokes: Strokes, reference: Strokes) -> Strokes:
    """Thin strokes where they crowd one that they are clear of in the reference."""
    gaps, reference_gaps = (
        find_nearest_points(np.array(lines, np.float32))[1] for lines in (strokes, reference)
    )
    deficits = np.minimum(_MIN_COUNTER_EM, reference_gaps) - gaps
    # Strokes that meet, in the reference or by the writer's choice, have no counter between them.
    is_separate = (reference_gaps.min(2) > 0) & (gaps.min(2) > -_MAX_SEPARABLE_OVERLAP_EM)
    deficits *= is_separate[..., None]
    deficits = deficits.max(1).clip(0) * (_END_DISTANCES > 2)  # Tips are thin enough.
    # Taper the correction along the stroke, so that it leaves no notch.
    point_distances = get_stroke_lengths(strokes)[:, None, None] * _POINT_OFFSETS
    falloff = (1 - (point_distances / _THINNING_LENGTH_EM) ** 2).clip(0) ** 2
    thinning = (deficits[:, None] * falloff).max(2) / 2
    radii = np.maximum(strokes[..., 2] - thinning, _MIN_THINNING_RATIO * strokes[..., 2])
    return np.dstack([strokes[..., :2], radii]).astype(np.float32)


def _has_clearance(connectors: Strokes, strokes: Strokes) -> BoolArray:
    """Reject a long connector, and one that would clog the counter beside a stroke."""
    gaps = _measure_gaps(connectors[:, _CONNECTOR_MIDDLE_POINTS], strokes)
    lengths = get_stroke_lengths(connectors)
    is_clear = gaps.min((1, 2)) > _MIN_CONNECTOR_CLEARANCE_EM
    return (lengths < _SHORT_CONNECTOR_EM) | (is_clear & (lengths < _MAX_CONNECTOR_EM))


def _measure_gaps(points: FloatArray, strokes: Strokes) -> FloatArray:
    """Return (..., strokes) distances from (..., 2) points to each stroke's edge."""
    offsets = to_complex_paths(points)[..., None, None] - to_complex_paths(strokes)
    return (np.abs(offsets) - strokes[..., 2]).min(-1)
