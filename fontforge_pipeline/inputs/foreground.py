"""Separate the ink of one character from its background."""

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu

from fontforge_pipeline.core.array_types import BoolArray, FloatArray
from fontforge_pipeline.inputs.borders import find_content_box

_MAX_BORDER_COUNT = 3
_MIN_WHITENESS = 0.5  # The strokes' contrast in the darkest channel over that in the best one.
_COLOR_SAMPLE_STRIDE = 4
_MIN_RUBBING_EDGE_FRACTION = 0.75  # Of the pixels on the image's edge that are dark.
_MIN_RUBBING_DARK_FRACTION = 0.5
_SIDE_PER_BLUR_SIGMA = 300
_MIN_CONTRAST = 0.1
_MIN_CONTRAST_TO_NOISE = 3.5
# Of the foreground's area. The smallest dot of a dense character is about 0.006.
_MIN_COMPONENT_FRACTION = 0.003
_MIN_HOLE_FRACTION = _MIN_COMPONENT_FRACTION / 4
_BACKGROUND_GRID_SIZE = 64
_BACKGROUND_FIT_ITERATIONS = 4
_MIN_BACKGROUND_BRIGHTNESS = 0.05
_MAX_INLIER_THRESHOLD = 0.9  # A pixel this bright, relative to the fit, is always background.


def extract_character(rgb: FloatArray, max_border_count: int = _MAX_BORDER_COUNT) -> FloatArray:
    """Return the (h, w) coverage of the ink in (h, w, 3) `rgb`. Both range from 0 to 1.

    Up to `max_border_count` nested frames or margins around the character get no coverage.
    """
    gray = (rgb[..., 0] + rgb[..., 1] + rgb[..., 2]) / 3  # Several times faster than `mean`.
    is_dark = gray <= _compute_threshold(gray)
    is_rubbing = _is_rubbing(is_dark)
    box = find_content_box(~is_dark if is_rubbing else is_dark) if max_border_count else None
    if box:
        coverage: FloatArray = np.zeros_like(gray)
        coverage[box] = extract_character(rgb[box], max_border_count - 1)
        return coverage
    if is_rubbing:
        return extract_foreground(1 - _select_rubbing_channel(rgb, is_dark))
    # The red channel hides seals and printed grids. It also hides red ink, which needs `gray`.
    coverage = extract_foreground(rgb[..., 0])
    return coverage if coverage.any() else extract_foreground(gray)


def extract_foreground(brightness: FloatArray) -> FloatArray:
    """Return the coverage of dark ink on unevenly lit paper, without small components or holes."""
    brightness = ndimage.gaussian_filter(brightness, max(brightness.shape) / _SIDE_PER_BLUR_SIGMA)
    darkness = 1 - brightness / _fit_background(brightness)
    is_dark = darkness > _compute_threshold(darkness)
    if not is_dark.any() or is_dark.all():
        return np.zeros_like(brightness)
    background_level = np.median(darkness[~is_dark])
    contrast = np.median(darkness[is_dark]) - background_level
    if contrast < max(_MIN_CONTRAST, _MIN_CONTRAST_TO_NOISE * darkness[~is_dark].std()):
        return np.zeros_like(brightness)
    coverage = np.clip((darkness - background_level) / contrast, 0, 1)
    foreground = coverage > 0.5
    area_px = foreground.sum()
    retained = foreground & ~_find_small_components(foreground, _MIN_COMPONENT_FRACTION * area_px)
    holes = _find_small_components(~foreground, _MIN_HOLE_FRACTION * area_px)
    coverage = coverage * ndimage.binary_dilation(retained, iterations=2)
    return np.where(holes, 1, coverage).astype(np.float32)


def get_edge_pixels(mask: BoolArray) -> BoolArray:
    return np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])


def _compute_threshold(values: FloatArray) -> float:
    """Return Otsu's threshold, or the minimum if `values` differ only by rounding errors."""
    try:
        return threshold_otsu(values)
    except ValueError:  # NumPy cannot divide so narrow a range into bins.
        return values.min()


def _is_rubbing(is_dark: BoolArray) -> bool:
    """Whether the image has light strokes on a dark background."""
    return bool(
        get_edge_pixels(is_dark).mean() > _MIN_RUBBING_EDGE_FRACTION
        and is_dark.mean() > _MIN_RUBBING_DARK_FRACTION
    )


def _select_rubbing_channel(rgb: FloatArray, is_dark: BoolArray) -> FloatArray:
    """Return the channel minimum, which hides red seals, unless the strokes are colored too."""
    minimum = np.minimum(np.minimum(rgb[..., 0], rgb[..., 1]), rgb[..., 2])
    colors = rgb[::_COLOR_SAMPLE_STRIDE, ::_COLOR_SAMPLE_STRIDE]
    is_background = is_dark[::_COLOR_SAMPLE_STRIDE, ::_COLOR_SAMPLE_STRIDE]
    if is_background.all() or not is_background.any():
        return minimum
    stroke_color = np.median(colors[~is_background], 0)
    background_color = np.median(colors[is_background], 0)
    contrasts = stroke_color - background_color
    if stroke_color.min() - background_color.min() >= _MIN_WHITENESS * contrasts.max():
        return minimum
    return rgb[..., contrasts.argmax()]


def _fit_background(brightness: FloatArray) -> FloatArray:
    """Fit a quadratic surface to the paper's brightness, with darker pixels as outliers."""
    y, x = np.meshgrid(
        *(np.linspace(-1, 1, size, dtype=np.float32) for size in brightness.shape), indexing="ij"
    )
    terms = np.stack([np.ones_like(x), x, y, x * y, x * x, y * y], -1)
    stride = max(brightness.shape) // _BACKGROUND_GRID_SIZE + 1
    design = terms[::stride, ::stride].reshape(-1, terms.shape[-1])
    values = brightness[::stride, ::stride].ravel()
    is_inlier = values >= _compute_threshold(values)
    for _ in range(_BACKGROUND_FIT_ITERATIONS):
        coefficients = np.linalg.lstsq(design[is_inlier], values[is_inlier])[0]
        ratios = values / (design @ coefficients).clip(_MIN_BACKGROUND_BRIGHTNESS)
        is_inlier = ratios >= min(_compute_threshold(ratios), _MAX_INLIER_THRESHOLD, ratios.max())
    return (terms @ coefficients).clip(_MIN_BACKGROUND_BRIGHTNESS)


def _find_small_components(mask: BoolArray, min_area_px: float) -> BoolArray:
    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    return mask & (np.bincount(labels.ravel()) < min_area_px)[labels]
