"""Labeled examples for the aligner: synthetic glyphs and augmented real ones, with defects."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator
from scipy.ndimage import affine_transform

from fontforge_pipeline.charsets.reference import Reference
from fontforge_pipeline.core.array_types import FloatArray, Strokes
from fontforge_pipeline.core.geometry import (
    classify_strokes,
    fit_to_em,
    get_fit_transform,
    get_mean_radius,
    get_stroke_lengths,
    transform_strokes,
)
from fontforge_pipeline.core.raster import CROP_FILL_RATIO, rasterize_strokes, sdf_to_coverage
from fontforge_pipeline.models.extractor import augmentation
from fontforge_pipeline.models.extractor.aligner import (
    ALIGNER_SIZE_PX,
    CONNECTOR_LABEL,
    EXTRA_INK_LABEL,
)

_UNLABELED = -1
_NOISE_TEXTURE_SIZE_PX = 512
_NOISE_FREQUENCY_DECAY = 60
_NOISE_SCALE_PX = 1.5  # The noise's standard deviation is this times a squared random level.
_MAX_NOISE_LEVEL = 0.55

_MAGNITUDE_RANGE = (0.15, 1.15)
_SAMPLE_WARP_FACTOR = 0.7  # Registered strokes are warped less, as they are already handwriting.
_SAMPLE_LOG_RADIUS_STD = 0.15
_CONNECTOR_FACTORS = (0, 0.4, 1.0)
_AUGMENTATION_LINEAR_STD = 0.07
_ERASE_REACH_PX = 6.0
_KEPT_STROKE_MARGIN_PX = 0.3
_SDF_TOLERANCE_PX = 0.01

# One uniform draw selects the defect: missing below the first value, broken between the first two,
# an extra stroke between the last two, and a blot above the last.
_MISSING_BELOW = 0.18
_BROKEN_BELOW = 0.38
_EXTRA_STROKE_ABOVE = 0.6
_BLOT_ABOVE = 0.85
# The rasterizer draws nothing where the radius is negative.
_MISSING_RADIUS_EM = -0.01
_GAP_RADIUS_EM = -0.03
_MIN_BROKEN_LENGTH_EM = 0.2
_HALF_GAP_RANGE_EM = (0.015, 0.05)
_MIN_HALF_GAP_FRACTION = 0.05
_GAP_POSITION_RANGE = (0.3, 0.7)
_EXTRA_STROKE_LENGTH_RANGE_EM = (0.08, 0.4)
_EXTRA_INK_POSITION_RANGE_EM = (0.12, 0.88)
_BLOT_PATH_SCALE = 0.02
_BLOT_RADIUS_RATIO_RANGE = (1.3, 3.2)


@dataclass(frozen=True, eq=False)
class SyntheticExample:
    """One glyph at ALIGNER_SIZE_PX, with the aligner's targets."""

    reference: Reference
    coverage: FloatArray  # (size, size), from 0 to 1.
    strokes: Strokes
    defects: FloatArray  # (strokes, 2): 1 if the stroke is missing; 1 if it is broken.
    segments: FloatArray  # (size, size): a stroke type, CONNECTOR_LABEL, EXTRA_INK_LABEL or -1.


@cache
def _build_noise_texture() -> FloatArray:
    """Return low-pass filtered Gaussian noise with unit variance."""
    size_px = _NOISE_TEXTURE_SIZE_PX
    spectrum = np.fft.rfft2(np.random.default_rng(0).normal(size=(size_px, size_px)))
    squared_frequencies = np.fft.fftfreq(size_px)[:, None] ** 2 + np.fft.rfftfreq(size_px) ** 2
    spectrum = spectrum * np.exp(-_NOISE_FREQUENCY_DECAY * squared_frequencies)
    texture = np.fft.irfft2(spectrum).astype(np.float32)
    return texture / texture.std()


def sample_edge_noise(rng: Generator, size_px: int = ALIGNER_SIZE_PX) -> FloatArray:
    """Return smooth noise in pixels. Added to a signed distance field, it roughens the edges."""
    top, left = rng.integers(0, _NOISE_TEXTURE_SIZE_PX - size_px, 2)
    std_px = np.float32(rng.uniform(0, _MAX_NOISE_LEVEL) ** 2 * _NOISE_SCALE_PX)
    return _build_noise_texture()[top : top + size_px, left : left + size_px] * std_px


def synthesize_strokes(
    reference: Reference, rng: Generator, sample_strokes: Strokes | None = None
) -> tuple[Strokes, Strokes]:
    """Return strokes and connectors: the deformed reference, or the warped `sample_strokes`."""
    magnitude = rng.uniform(*_MAGNITUDE_RANGE)
    if sample_strokes is None:
        strokes = fit_to_em(augmentation.deform_strokes(reference, magnitude, rng), CROP_FILL_RATIO)
        strokes = augmentation.randomize_radii(strokes, magnitude, rng)
    else:
        warp_magnitude = magnitude * _SAMPLE_WARP_FACTOR
        paths = augmentation.warp_points(sample_strokes[..., :2], warp_magnitude, rng)
        radii = sample_strokes[..., 2] * np.exp(rng.normal(0, _SAMPLE_LOG_RADIUS_STD))
        strokes = np.dstack([paths, radii])
    connector_magnitude = magnitude * rng.choice(_CONNECTOR_FACTORS)
    return strokes, augmentation.synthesize_connectors(strokes, connector_magnitude, rng)


def synthesize_example(
    reference: Reference, rng: Generator, sample_strokes: Strokes | None = None
) -> SyntheticExample:
    """Rasterize the result of `synthesize_strokes`, with at most one random defect."""
    strokes, connectors = synthesize_strokes(reference, rng, sample_strokes)
    drawn_strokes, defects, extra_strokes = _inject_defect(strokes, rng)
    if defects[:, 0].any():  # A connector would lead to the missing stroke.
        connectors = connectors[:0]
    all_strokes = np.concatenate([drawn_strokes, extra_strokes, connectors])
    scale, shift = _fit_visible_strokes(all_strokes)
    raster = rasterize_strokes(
        transform_strokes(all_strokes, scale, shift),
        ALIGNER_SIZE_PX,
        nib=augmentation.sample_brush_transform(rng),
    )
    labels = _get_segment_labels(reference, len(extra_strokes), len(connectors))
    coverage = sdf_to_coverage(raster.sdf_px + sample_edge_noise(rng))
    strokes = transform_strokes(strokes, scale, shift)
    return SyntheticExample(reference, coverage, strokes, defects, labels[raster.stroke_index])


def augment_example(
    reference: Reference, coverage: FloatArray, strokes: Strokes, rng: Generator
) -> SyntheticExample:
    """Apply at most one random defect and an affine map to a real glyph at ALIGNER_SIZE_PX."""
    drawn_strokes, defects, extra_strokes = _inject_defect(strokes, rng)
    if defects.any():
        coverage = _erase_removed_parts(coverage, strokes, drawn_strokes)
    elif len(extra_strokes):
        extra_sdf_px = rasterize_strokes(extra_strokes, ALIGNER_SIZE_PX).sdf_px
        coverage = np.maximum(coverage, sdf_to_coverage(extra_sdf_px))
    linear = np.eye(2) + rng.normal(0, _AUGMENTATION_LINEAR_STD, (2, 2))
    all_strokes = np.concatenate([strokes, drawn_strokes, extra_strokes])
    radii = all_strokes[..., 2] * np.linalg.det(linear) ** 0.5
    all_strokes = np.dstack([all_strokes[..., :2] @ linear, radii])
    stroke_count = len(strokes)
    scale, shift = _fit_visible_strokes(all_strokes[stroke_count:])
    all_strokes = transform_strokes(all_strokes, scale, shift)
    strokes, _, extra_strokes = np.split(all_strokes, [stroke_count, 2 * stroke_count])
    # SciPy takes the inverse map, in (row, column) order and between pixel centers.
    inverse = np.linalg.inv(linear * scale).T[::-1, ::-1]
    offset = inverse @ (0.5 - shift[::-1] * ALIGNER_SIZE_PX) - 0.5
    coverage = affine_transform(coverage, inverse, offset, order=1)
    raster = rasterize_strokes(np.concatenate([strokes, extra_strokes]), ALIGNER_SIZE_PX, 1.0)
    labels = _get_segment_labels(reference, len(extra_strokes), connector_count=0)
    return SyntheticExample(reference, coverage, strokes, defects, labels[raster.stroke_index])


def _fit_visible_strokes(strokes: Strokes) -> tuple[float, FloatArray]:
    return get_fit_transform(strokes[strokes[..., 2].max(1) > 0], CROP_FILL_RATIO)


def _get_segment_labels(reference: Reference, extra_count: int, connector_count: int) -> FloatArray:
    """Return the label for each raster stroke index, including the background's index of -1."""
    labels = [
        *classify_strokes(reference.strokes),
        *[EXTRA_INK_LABEL] * extra_count,
        *[CONNECTOR_LABEL] * connector_count,
        _UNLABELED,
    ]
    return np.array(labels, np.float32)


def _erase_removed_parts(
    coverage: FloatArray, strokes: Strokes, kept_strokes: Strokes
) -> FloatArray:
    """Clear the pixels that are nearer to a removed part of `strokes` than to `kept_strokes`."""
    full_sdf_px = rasterize_strokes(strokes, ALIGNER_SIZE_PX, _ERASE_REACH_PX).sdf_px
    kept_sdf_px = rasterize_strokes(kept_strokes, ALIGNER_SIZE_PX, _ERASE_REACH_PX).sdf_px
    is_unchanged = kept_sdf_px > full_sdf_px - _SDF_TOLERANCE_PX
    kept_coverage = sdf_to_coverage(kept_sdf_px + _KEPT_STROKE_MARGIN_PX)
    return coverage * np.maximum(kept_coverage, is_unchanged)


def _inject_defect(strokes: Strokes, rng: Generator) -> tuple[Strokes, FloatArray, Strokes]:
    """Return the strokes to draw, their defect labels, and zero or one extra strokes."""
    drawn_strokes = strokes.copy()
    defects = np.zeros((len(strokes), 2), np.float32)
    extra_strokes = strokes[:0]
    index = rng.integers(len(strokes))
    selector = rng.random()
    length_em = get_stroke_lengths(strokes)[index]
    if selector < _MISSING_BELOW and len(strokes) > 1:
        drawn_strokes[index, :, 2] = _MISSING_RADIUS_EM
        defects[index, 0] = 1
    elif _MISSING_BELOW < selector < _BROKEN_BELOW and length_em > _MIN_BROKEN_LENGTH_EM:
        half_gap_em = rng.uniform(*_HALF_GAP_RANGE_EM) + strokes[index, :, 2].mean() / 2
        half_gap_fraction = max(half_gap_em / length_em, _MIN_HALF_GAP_FRACTION)
        offsets = np.abs(augmentation.STROKE_POSITIONS - rng.uniform(*_GAP_POSITION_RANGE))
        drawn_strokes[index, offsets < half_gap_fraction, 2] = _GAP_RADIUS_EM
        defects[index, 1] = 1
    elif selector > _EXTRA_STROKE_ABOVE:
        is_blot = selector >= _BLOT_ABOVE
        scale = _BLOT_PATH_SCALE
        if not is_blot:
            scale = min(1, rng.uniform(*_EXTRA_STROKE_LENGTH_RANGE_EM) / length_em)
        extra_strokes = strokes[index][None].copy()
        centered_path = extra_strokes[..., :2] - extra_strokes[..., :2].mean(1)
        center = rng.uniform(*_EXTRA_INK_POSITION_RANGE_EM, 2)
        extra_strokes[..., :2] = centered_path * scale + center
        if is_blot:
            radius_ratio = rng.uniform(*_BLOT_RADIUS_RATIO_RANGE)
            extra_strokes[..., 2] = get_mean_radius(strokes) * radius_ratio
    return drawn_strokes, defects, extra_strokes
