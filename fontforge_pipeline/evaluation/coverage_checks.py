"""Rules that compare a bitmap with the strokes that it should show."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from fontforge_pipeline.charsets.reference import Reference
from fontforge_pipeline.core.array_types import BoolArray, FloatArray, Strokes
from fontforge_pipeline.core.geometry import get_stroke_lengths, resample_strokes
from fontforge_pipeline.core.raster import sample_field
from fontforge_pipeline.evaluation.findings import Finding, describe_position, make_finding

_SAMPLES_PER_STROKE = 64
_MAX_UNCOVERED_FRACTION = 0.5
_MISSING_SEVERITY_SCALE = 4  # Multiplies the uncovered fraction.
_MAX_GAP_EM = 0.012
_MAX_BROKEN_SEVERITY = 3

_MIN_PIXEL_SCORE = 0.01  # Pixels above this score form the connected components.
_MIN_PEAK_FRACTION = 0.15  # Pixels above this fraction of a component's peak give its position.
_MAX_POSITION_SAMPLES = 40
_MAX_EXTRA_INK_SEVERITY = 4


def check_stroke_coverage(
    reference: Reference, strokes: Strokes, sdf_px: FloatArray
) -> Iterator[Finding]:
    """Every stroke's centerline must lie in the foreground of `sdf_px`.

    A stroke that is mostly uncovered is missing. One with a gap between covered parts is broken.
    """
    is_covered = sample_field(sdf_px, resample_strokes(strokes, _SAMPLES_PER_STROKE)) > 0
    for index in np.flatnonzero(~is_covered.all(1)).tolist():
        uncovered_fraction = 1 - is_covered[index].mean()
        if uncovered_fraction > _MAX_UNCOVERED_FRACTION:
            severity = _MISSING_SEVERITY_SCALE * uncovered_fraction
            yield make_finding("missing-stroke", reference, index, "is missing", severity)
            continue
        gap_sample_count = np.diff(np.flatnonzero(is_covered[index])).max() - 1
        gap_em = gap_sample_count / _SAMPLES_PER_STROKE * get_stroke_lengths(strokes[index])
        if gap_em > _MAX_GAP_EM:
            severity = min(_MAX_BROKEN_SEVERITY, gap_em / _MAX_GAP_EM)
            yield make_finding("broken-stroke", reference, index, "has a gap in it", severity)


def check_extra_ink(
    reference: Reference, strokes: Strokes, pixel_scores: FloatArray | BoolArray, min_area_px: float
) -> Iterator[Finding]:
    """Foreground that belongs to no stroke or connector is a blot or an extra stroke.

    `pixel_scores` is the confidence that each pixel is such foreground. The connected component
    with the largest sum is reported, at the nearest stroke, if that sum exceeds `min_area_px`.
    """
    if pixel_scores.sum() <= min_area_px:
        return
    labels, _ = ndimage.label(pixel_scores > _MIN_PIXEL_SCORE, np.ones((3, 3)))
    areas_px = np.bincount(labels[labels > 0], pixel_scores[labels > 0])
    if areas_px.max() > min_area_px:
        component = (labels == areas_px.argmax()) * pixel_scores.astype(np.float32)
        points_px = np.argwhere(component > _MIN_PEAK_FRACTION * component.max())[:, ::-1] + 0.5
        points_em = points_px / len(pixel_scores)
        sampled_points = points_em[:: len(points_em) // _MAX_POSITION_SAMPLES + 1]
        distances = np.linalg.norm(strokes[:, :, None, :2] - sampled_points, axis=3).min((1, 2))
        position = describe_position(*points_em.mean(0))
        defect = f"has ink beside it, at the {position}, that is no stroke's"
        severity = min(_MAX_EXTRA_INK_SEVERITY, areas_px.max() / min_area_px)
        yield make_finding("extra-ink", reference, int(distances.argmin()), defect, severity)
