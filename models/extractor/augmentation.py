"""Synthetic handwriting: randomly deformed reference strokes, whose labels are therefore known.

`magnitude` scales the deformations; 1 resembles running script.
"""

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from fontforge_pipeline.charsets.reference import Reference
from fontforge_pipeline.core.array_types import FloatArray, Strokes
from fontforge_pipeline.core.geometry import POINTS_PER_STROKE, get_mean_radius, get_stroke_lengths

STROKE_POSITIONS = np.linspace(0, 1, POINTS_PER_STROKE)
_HARMONICS = np.arange(1, 7)
_COSINE_BASIS = np.cos(np.pi * _HARMONICS[:, None] * STROKE_POSITIONS)
_SMOOTHING_MATRICES = np.stack(
    [
        gaussian_filter1d(np.eye(POINTS_PER_STROKE), sigma, 0, mode="nearest")
        for sigma in (0.3, 1, 1.6, 2.4)
    ]
)

# Components: standard deviations of the linear map's entries, and the shift's Laplace scale.
_COMPONENT_LINEAR_STD = ((0.1, 0.06), (0.06, 0.1))
_COMPONENT_SHIFT_EM = 0.016

# The whole glyph.
_WARP_WAVES = ((3.5, 0.022), (9.0, 0.007))  # Frequency in radians per em, and amplitude in em.
_GLYPH_LINEAR_STD = ((0.12, 0.09), (0.06, 0.12))
_MEAN_SLANT = 0.08  # Horizontal strokes rise to the right.

# Single strokes.
_TRIM_RANGE = (-0.15, 0.22)  # The fraction removed from each end. A negative value extends it.
_STROKE_SHIFT_EM = 0.009

# Radii.
_MIN_RELATIVE_RADIUS = 0.15
_CONTRAST_EXPONENT_RANGE = (0.1, 1.1)
_STROKE_LOG_RADIUS_STD = 0.16
_GLYPH_LOG_RADIUS_STD = 0.22
_TAPER_RANGE = (-0.3, 0.9)  # The fraction of the radius that is removed at a stroke's end.
_TAPER_DECAY = 9
_UNIT_LENGTH_RADIUS_EM = 0.047  # The radius decreases with the square root of the total length.
_RADIUS_RANGE_EM = (0.003, 0.085)

# Connectors.
_CONNECTOR_PROBABILITY_SCALE = 1.4
_CONNECTOR_DECAY_EM = 0.45  # The probability decreases exponentially with the distance.
_MAX_TANGENT_RATIO = 0.7  # The end tangents' length, relative to that distance.
_WAIST_RADIUS_RATIOS = (-0.8, -0.2, 0.2, 0.3, 0.45, 0.7)  # A negative radius leaves a gap.

# The brush.
_BRUSH_ANGLE_MEAN_RADIANS = 0.8
_BRUSH_ANGLE_STD_RADIANS = 0.5
_MAX_BRUSH_ELONGATION = 1.4


def deform_strokes(reference: Reference, magnitude: float, rng: Generator) -> Strokes:
    """Deform each stroke, then groups of strokes, then the whole glyph."""
    paths = _deform_single_strokes(reference.strokes[..., :2] - 0.5, magnitude, rng)
    stroke_count = len(paths)
    group_masks = [reference.radical_mask, ~reference.radical_mask]
    for center_index in rng.integers(0, stroke_count, stroke_count // 4):
        group_masks.append(np.abs(np.arange(stroke_count) - center_index) <= rng.integers(1, 3))
    for group_mask in group_masks:
        if group_mask.any():
            group = paths[group_mask]
            linear = rng.normal(0, magnitude, (2, 2)) * _COMPONENT_LINEAR_STD
            shift = rng.laplace(0, _COMPONENT_SHIFT_EM * magnitude, 2)
            paths[group_mask] += (group - group.mean((0, 1))) @ linear + shift
    return np.dstack([warp_points(paths + 0.5, magnitude, rng), reference.strokes[..., 2]])


def warp_points(
    points: FloatArray, magnitude: float, rng: Generator, strength: float = 1.0
) -> FloatArray:
    """Apply a smooth random warp to (..., 2) points, so that touching strokes still touch.

    `strength` is an additional factor on the warp's linear part.
    """
    points = points - 0.5
    for frequency, amplitude in _WARP_WAVES:
        phases = points @ rng.normal(0, frequency, (2, 4)) + rng.uniform(0, 7, 4)
        points = points + np.sin(phases) @ rng.normal(0, amplitude * magnitude, (4, 2))
    linear_std = 0.4 + 0.6 * magnitude
    linear = rng.normal(0, linear_std, (2, 2)) * _GLYPH_LINEAR_STD
    linear[0, 1] -= _MEAN_SLANT * magnitude
    return points + strength * points @ linear + 0.5


def _deform_single_strokes(paths: FloatArray, magnitude: float, rng: Generator) -> FloatArray:
    """Round each stroke's corners, trim or extend its ends, and transform, bend and shift it."""
    stroke_count = len(paths)
    max_smoothing_level = 1.5 + 2.5 * magnitude
    smoothing_levels = (rng.random(stroke_count) * max_smoothing_level).astype(int)
    paths = _SMOOTHING_MATRICES[np.minimum(smoothing_levels, len(_SMOOTHING_MATRICES) - 1)] @ paths
    lengths = get_stroke_lengths(paths)[:, None, None]
    paths = _trim_ends(paths, magnitude, rng)
    linear_std = 0.06 + 0.28 * np.exp(-lengths / 0.17)  # Dots rotate and stretch the most.
    linear = rng.normal(0, magnitude, (stroke_count, 2, 2)) * linear_std
    paths = paths + (paths - paths.mean(1, keepdims=True)) @ linear
    coefficients = (
        rng.normal(0, magnitude, (stroke_count, len(_HARMONICS), 2)) / _HARMONICS[:, None]
    )
    bend_amplitudes_em = 0.004 + 0.018 * lengths
    shifts = rng.laplace(0, _STROKE_SHIFT_EM * magnitude, (stroke_count, 1, 2))
    return paths + (_COSINE_BASIS.T @ coefficients) * bend_amplitudes_em + shifts


def _trim_ends(paths: FloatArray, magnitude: float, rng: Generator) -> FloatArray:
    """Shorten or linearly extend both ends of each path."""
    trim_scale = 0.045 * magnitude + 0.01
    trims = np.clip(rng.laplace(0.01, trim_scale, (len(paths), 2)), *_TRIM_RANGE)
    positions = trims[:, :1] + STROKE_POSITIONS * (1 - trims.sum(1, keepdims=True))
    point_indices = positions * (POINTS_PER_STROKE - 1)
    segments = np.clip(point_indices.astype(int), 0, POINTS_PER_STROKE - 2)
    fractions = (point_indices - segments)[..., None]
    rows = np.arange(len(paths))[:, None]
    return paths[rows, segments] * (1 - fractions) + paths[rows, segments + 1] * fractions


def randomize_radii(strokes: Strokes, magnitude: float, rng: Generator) -> Strokes:
    """Sample a mean radius, from a pen's to a thick brush's, and vary it along each stroke."""
    stroke_count = len(strokes)
    lengths = get_stroke_lengths(strokes)
    profiles = (strokes[..., 2] / get_mean_radius(strokes)).clip(_MIN_RELATIVE_RADIUS)
    profiles = profiles ** rng.uniform(*_CONTRAST_EXPONENT_RANGE)
    harmonic_stds = 0.09 * np.exp(-np.arange(len(_HARMONICS)) * 0.1 / lengths[:, None])
    stroke_offsets = rng.normal(0, _STROKE_LOG_RADIUS_STD, (stroke_count, 1))
    log_variation = stroke_offsets + rng.normal(0, harmonic_stds) @ _COSINE_BASIS
    variation_scale = rng.uniform(0.3, 0.9 + magnitude)
    profiles = profiles * np.exp(log_variation * variation_scale)
    end_weights = np.exp(-np.stack([STROKE_POSITIONS, 1 - STROKE_POSITIONS]) * _TAPER_DECAY)
    tapers = rng.uniform(*_TAPER_RANGE, (stroke_count, 2))
    profiles *= (1 - tapers @ end_weights).clip(_MIN_RELATIVE_RADIUS)
    median_radius_em = _UNIT_LENGTH_RADIUS_EM / (lengths.sum() + 0.5) ** 0.5
    radius_em = median_radius_em * np.exp(rng.normal(0, _GLYPH_LOG_RADIUS_STD))
    return np.dstack([strokes[..., :2], (profiles * radius_em).clip(*_RADIUS_RANGE_EM)])


def synthesize_connectors(strokes: Strokes, magnitude: float, rng: Generator) -> Strokes:
    """Return cubic Hermite curves from the ends of some strokes to the starts of the next ones."""
    starts = strokes[:-1, -1]
    ends = strokes[1:, 0]
    distances = np.linalg.norm(ends[:, :2] - starts[:, :2], axis=1)
    probabilities = (
        magnitude * np.exp(-distances / _CONNECTOR_DECAY_EM) * _CONNECTOR_PROBABILITY_SCALE
    )
    indices = np.flatnonzero(rng.random(len(distances)) < probabilities)
    t = STROKE_POSITIONS[:, None]
    start_weights = (1 - STROKE_POSITIONS) ** 4
    end_weights = STROKE_POSITIONS**4
    connectors = np.zeros((len(indices), POINTS_PER_STROKE, 3))
    for connector, index in zip(connectors, indices, strict=True):
        exit_direction = strokes[index, -1] - strokes[index, -4]
        entry_direction = strokes[index + 1, 3] - strokes[index + 1, 0]
        start_tangent = _sample_tangent(exit_direction, distances[index], rng)
        end_tangent = _sample_tangent(entry_direction, distances[index], rng)
        deviation = t * (1 - t) * (start_tangent * (1 - t) - end_tangent * t)
        connector[:] = starts[index] + (ends[index] - starts[index]) * t + deviation
        waist_radius = get_mean_radius(strokes) * rng.choice(_WAIST_RADIUS_RATIOS)
        end_radii = starts[index, 2] * start_weights + ends[index, 2] * end_weights
        connector[:, 2] = end_radii + waist_radius * (1 - start_weights - end_weights)
    return connectors


def _sample_tangent(direction: FloatArray, distance_em: float, rng: Generator) -> FloatArray:
    unit_direction = direction / (np.hypot(*direction[:2]) + 1e-6)
    return unit_direction * distance_em * rng.uniform(0, _MAX_TANGENT_RATIO)


def sample_brush_transform(rng: Generator) -> FloatArray:
    """Return the transform of a slanted, elliptical brush, for `rasterize_strokes`."""
    angle = rng.normal(_BRUSH_ANGLE_MEAN_RADIANS, _BRUSH_ANGLE_STD_RADIANS)
    elongation = rng.uniform(1, _MAX_BRUSH_ELONGATION)
    cos = np.cos(angle)
    sin = np.sin(angle)
    rows = [[cos / elongation, sin / elongation], [-sin * elongation, cos * elongation]]
    return np.array(rows, np.float32)
