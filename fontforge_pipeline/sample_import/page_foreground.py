"""Separate a page's writing from its paper or stone, lighting, seals and ruled lines."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.filters import apply_hysteresis_threshold, threshold_otsu

from fontforge_pipeline.core.array_types import BoolArray, FloatArray, IntArray

_MIN_CONTRAST = 0.12
_MIN_FOREGROUND_PX = 20
_INK_LEVEL_PERCENTILE = 60
_FULL_COVERAGE_LEVEL = 0.95  # Of the ink level.
_MAX_BLUR_SIGMA_PX = 2.0
_HYSTERESIS_THRESHOLDS = (0.44, 0.72)
_COVERAGE_BIAS = 0.06  # Moves the lower hysteresis threshold to 0.5.
_DENSE_COVERAGE = 0.9  # A small dot reaches this, and the paper's grain does not.
# In squares of the stroke width.
_MIN_COMPONENT_AREA = 0.6
_MIN_DENSE_AREA = 0.15

_BACKGROUND_SIZE_PX = 128
_BACKGROUND_MEDIAN_SIZE_PX = 15
_MIN_BACKGROUND_BRIGHTNESS = 0.05
_MIN_RUBBING_RANGE = 0.3
_MIN_WHITE_CONTRAST = 0.25  # Light writing with less contrast in green is read in the red channel.
_REDNESS_TOLERANCE = 0.03
_REDNESS_WEIGHT = 1.3  # Subtracts a pixel's redness from its darkness.
_PEAK_DARKNESS_PERCENTILE = 99.9

_SKEW_ANGLES_DEGREES = np.arange(-10, 10.01, 0.5)
_PROJECTION_BIN_PX = 4

_RULE_LEVEL = 0.5  # Of the foreground threshold.
_RULE_DRIFT_PX = 7
_RULE_EXTENSION_PX = 60
_MAX_RULE_WIDTH_PX = 9
_WIDTH_PER_AREA_TO_EDGE = 2.2  # A stroke's width over its ratio of area to edge pixels.
# Lengths relative to the page's longer side.
_MAX_THIN_COMPONENT_LENGTH = 0.25
_MAX_COMPONENT_LENGTH = 0.7
_THIN_ASPECT_RATIO = 12


@dataclass(frozen=True, eq=False)
class PageForeground:
    """The deskewed page. Its connected components are labeled from 1."""

    coverage: FloatArray
    component_labels: IntArray
    rotation_degrees: float  # The counterclockwise rotation that deskewed it.
    stroke_width_px: float


def extract_page_foreground(page: Image.Image) -> PageForeground | None:
    """Return the writing on the RGB `page`, or None if it has none."""
    darkness = _compute_darkness(np.asarray(page, np.float32) / 255)
    if not (darkness > _MIN_CONTRAST).any():
        return None
    threshold = max(_MIN_CONTRAST, threshold_otsu(darkness[::2, ::2].clip(0)))
    degrees = _estimate_skew(darkness > threshold)
    darkness = np.asarray(Image.fromarray(darkness).rotate(degrees, Image.Resampling.BILINEAR))
    darkness = _remove_ruled_lines(darkness, threshold)
    is_dark = darkness > threshold
    if is_dark.sum() < _MIN_FOREGROUND_PX:
        return None
    ink_level = float(np.percentile(darkness[is_dark], _INK_LEVEL_PERCENTILE))
    stroke_width_px = _measure_stroke_width(is_dark)
    blurred = ndimage.gaussian_filter(darkness, min(_MAX_BLUR_SIGMA_PX, stroke_width_px / 8))
    coverage = (blurred / (_FULL_COVERAGE_LEVEL * ink_level)).clip(0, 1)
    foreground = apply_hysteresis_threshold(coverage, *_HYSTERESIS_THRESHOLDS)
    labels, _ = ndimage.label(foreground, np.ones((3, 3)))
    areas = np.bincount(labels.ravel())
    dense_areas = np.bincount(labels[coverage > _DENSE_COVERAGE], minlength=len(areas))
    is_writing = areas > _MIN_COMPONENT_AREA * stroke_width_px**2
    is_writing |= dense_areas > _MIN_DENSE_AREA * stroke_width_px**2
    is_writing[[0, *_find_oversized_components(labels)]] = False
    if not is_writing.any():
        return None
    labels = (np.cumsum(is_writing) * is_writing).astype(np.int32)[labels]
    return PageForeground((coverage + _COVERAGE_BIAS).clip(0, 1), labels, degrees, stroke_width_px)


def _compute_darkness(rgb: FloatArray) -> FloatArray:
    """Return each pixel's contrast with the local background. Ink is positive, even if light."""
    green = rgb[..., 1]
    background = _estimate_background(green)
    if _has_light_writing(green - background):
        lightness = _compute_lightness(green, background)
        if _has_contrast(lightness, _MIN_WHITE_CONTRAST):
            return lightness
        return _compute_lightness(rgb[..., 0], _estimate_background(rgb[..., 0]))  # Red on black.
    red = rgb[..., 0] / _estimate_background(rgb[..., 0]).clip(_MIN_BACKGROUND_BRIGHTNESS)
    green = green / background.clip(_MIN_BACKGROUND_BRIGHTNESS)
    # A seal or a red grid is far darker in green than in red. Ink on top of one is dark in both.
    darkness = 1 - red - _REDNESS_WEIGHT * (red - green - _REDNESS_TOLERANCE).clip(0)
    return darkness if _has_contrast(darkness) else 1 - green  # Red on white.


def _compute_lightness(channel: FloatArray, background: FloatArray) -> FloatArray:
    return (channel - background) / (1 - background).clip(_MIN_RUBBING_RANGE)


def _has_contrast(darkness: FloatArray, min_contrast: float = _MIN_CONTRAST) -> bool:
    return bool(np.percentile(darkness, _PEAK_DARKNESS_PERCENTILE) > min_contrast)


def _has_light_writing(contrast: FloatArray) -> bool:
    """Whether `contrast` with the background is skewed toward light, away from the margins."""
    contrast = contrast[::3, ::3]
    height, width = contrast.shape
    center = contrast[height // 8 : -height // 8, width // 8 : -width // 8]
    return bool((center**3).mean() > 0)


def _estimate_background(channel: FloatArray) -> FloatArray:
    image = Image.fromarray(channel)
    reduced = np.asarray(image.resize((_BACKGROUND_SIZE_PX,) * 2, Image.Resampling.NEAREST))
    median = ndimage.median_filter(reduced, _BACKGROUND_MEDIAN_SIZE_PX)
    return np.asarray(Image.fromarray(median).resize(image.size, Image.Resampling.BILINEAR))


def _estimate_skew(foreground: BoolArray) -> float:
    """Return the angle in degrees at which the row and column projections are sharpest."""
    y, x = np.nonzero(foreground[::3, ::3])
    if not len(x):
        return 0.0

    def measure_sharpness(degrees: float) -> float:
        cos = np.cos(np.radians(degrees))
        sin = np.sin(np.radians(degrees))
        sharpness = 0.0
        for positions in (x * cos + y * sin, y * cos - x * sin):
            bins = ((positions - positions.min()) / _PROJECTION_BIN_PX).astype(int)
            projection = ndimage.gaussian_filter1d(np.bincount(bins).astype(float), 1)
            sharpness += np.square(projection).sum()
        return sharpness

    return float(max(_SKEW_ANGLES_DEGREES, key=measure_sharpness))


def _remove_ruled_lines(darkness: FloatArray, threshold: float) -> FloatArray:
    """Remove thin lines that are far longer than any stroke, and keep the strokes across them."""
    is_marked = darkness > _RULE_LEVEL * threshold
    min_length_px = max(darkness.shape) // 4
    for axis in (0, 1):
        dilated = ndimage.maximum_filter1d(is_marked, _RULE_DRIFT_PX, 1 - axis)
        line_centers = ndimage.minimum_filter1d(dilated, min_length_px, axis, mode="constant")
        if line_centers.any():
            is_rule = ndimage.maximum_filter1d(
                line_centers, min_length_px + _RULE_EXTENSION_PX, axis
            )
            eroded = ndimage.minimum_filter1d(darkness, _MAX_RULE_WIDTH_PX, 1 - axis)
            opened = ndimage.maximum_filter1d(eroded, _MAX_RULE_WIDTH_PX, 1 - axis)
            darkness = np.where(is_rule, opened, darkness)
    return darkness


def _measure_stroke_width(foreground: BoolArray) -> float:
    """Return the median stroke width of the components in pixels, weighted by area."""
    labels, _ = ndimage.label(foreground)
    is_edge = foreground & ~ndimage.binary_erosion(foreground)
    areas = np.bincount(labels[foreground])
    edge_lengths = np.bincount(labels[is_edge], minlength=len(areas)).clip(1)
    widths = _WIDTH_PER_AREA_TO_EDGE * areas / edge_lengths
    return float(np.median(widths[labels[foreground]]))


def _find_oversized_components(labels: IntArray) -> list[int]:
    """List the components that are too long to be writing: the sheet's edge, a table or a fold."""
    boxes = ndimage.find_objects(labels)
    sizes = np.array([[span.stop - span.start for span in box] for box in boxes]).reshape(-1, 2)
    lengths = sizes.max(1)
    is_thin = lengths > _THIN_ASPECT_RATIO * sizes.min(1)
    max_lengths = np.where(is_thin, _MAX_THIN_COMPONENT_LENGTH, _MAX_COMPONENT_LENGTH)
    return (np.flatnonzero(lengths > max_lengths * max(labels.shape)) + 1).tolist()
