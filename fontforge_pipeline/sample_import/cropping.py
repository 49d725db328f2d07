"""Crop one aligned character from a page. Lengths are relative to a typical character's size."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from fontforge_pipeline.charsets.variants import get_variants
from fontforge_pipeline.core.array_types import FloatArray, IntArray
from fontforge_pipeline.models.classifier import classify_glyph, make_classifier_input
from fontforge_pipeline.sample_import.character_crop import CharacterCrop
from fontforge_pipeline.sample_import.page_foreground import PageForeground

MAX_ATTACHED_GAP = 0.16  # A component this near to a character may be one of its dots.
_MIN_OUTLIER_DISTANCE = 0.55  # From the character's center.
_FAR_OUTLIER_DISTANCE = 0.75
_MIN_SIMILARITY_GAIN = 0.1  # For removing an outlier that has no gap.
_SIMILARITY_GAIN_PER_GAP = 0.4
_MARGIN = 0.1
_EXTRA_MARGIN_PX = 3
_MIN_INSIDE_COVERAGE = 0.55
_MAX_OUTSIDE_COVERAGE = 0.45
_EDGE_SHARPENING = 2.5


def crop_character(
    page: PageForeground, y: IntArray, x: IntArray, char: str | None, size_px: float
) -> CharacterCrop:
    """Crop the pixels at `y` and `x`, with their antialiased edge, as a sample of `char`."""
    if char and get_variants(char):
        y, x = _remove_outliers(char, y, x, page.component_labels[y, x], size_px)
    margin_px = round(_MARGIN * size_px) + _EXTRA_MARGIN_PX
    top = y.min() - margin_px
    left = x.min() - margin_px
    coverage = np.zeros((np.ptp(y) + 2 * margin_px + 1, np.ptp(x) + 2 * margin_px + 1), np.float32)
    coverage[y - top, x - left] = 1
    rows, columns = np.nonzero(ndimage.binary_dilation(coverage, iterations=2))
    height, width = page.coverage.shape
    values = page.coverage[(rows + top).clip(0, height - 1), (columns + left).clip(0, width - 1)]
    coverage[rows, columns] = np.where(
        coverage[rows, columns],
        values.clip(min=_MIN_INSIDE_COVERAGE),
        values.clip(max=_MAX_OUTSIDE_COVERAGE),
    )
    coverage = ((coverage - 0.5) * _EDGE_SHARPENING + 0.5).clip(0, 1)
    reason = "" if char else "the text has no character for it"
    if char and (min(y.min(), x.min()) < 1 or y.max() > height - 2 or x.max() > width - 2):
        reason = "it runs off the page"
    return CharacterCrop(char, _get_page_corners(page, y, x), coverage, reason)


def _remove_outliers(
    char: str, y: IntArray, x: IntArray, labels: IntArray, size_px: float
) -> tuple[IntArray, IntArray]:
    """Remove outlying components, such as scratches, if the rest is more similar to `char`."""

    def measure_similarity(indices: IntArray) -> float:
        coverage = np.zeros((np.ptp(y) + 1, np.ptp(x) + 1), np.float32)
        coverage[y[indices] - y.min(), x[indices] - x.min()] = 1
        classifier_input = make_classifier_input(coverage)
        return max(
            classify_glyph(variant, classifier_input).cosine_similarity
            for variant in get_variants(char)
        )

    pixel_distances = np.maximum(np.abs(y - np.median(y)), np.abs(x - np.median(x))) / size_px
    distances = {label: pixel_distances[labels == label].mean() for label in np.unique(labels)}
    points = np.column_stack([y, x])
    retained = np.arange(len(y))
    for label, distance in sorted(distances.items(), key=lambda item: -item[1]):
        if distance <= _MIN_OUTLIER_DISTANCE:
            break
        remainder = retained[labels[retained] != label]
        if len(remainder) < len(y) / 2:
            continue
        gap = KDTree(points[remainder[::3]]).query(points[labels == label])[0].min() / size_px
        # The classifier barely notices a missing dot, so a near component stays unless far out.
        is_detached = gap > MAX_ATTACHED_GAP or distance > _FAR_OUTLIER_DISTANCE
        min_gain = _MIN_SIMILARITY_GAIN - _SIMILARITY_GAIN_PER_GAP * gap
        if is_detached and measure_similarity(remainder) > measure_similarity(retained) + min_gain:
            retained = remainder
    return y[retained], x[retained]


def _get_page_corners(page: PageForeground, y: IntArray, x: IntArray) -> FloatArray:
    """Return the corners of the pixels' bounding box on the page before it was deskewed."""
    corners = np.array([x.min(), x.max() + 1, x.max() + 1, x.min()], complex)
    corners += 1j * np.array([y.min(), y.min(), y.max() + 1, y.max() + 1])
    center = complex(*page.coverage.shape[::-1]) / 2
    corners = center + (corners - center) * np.exp(1j * np.radians(page.rotation_degrees))
    return np.column_stack([corners.real, corners.imag])
