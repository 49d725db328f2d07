"""Check a crop against its label."""

import numpy as np
from scipy import ndimage

from fontforge_pipeline.charsets.reference import get_reference
from fontforge_pipeline.charsets.variants import get_variants
from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.raster import rasterize_strokes
from fontforge_pipeline.models.classifier import classify_glyph, make_classifier_input
from fontforge_pipeline.registration.register import register_strokes
from fontforge_pipeline.registration.square_crop import crop_to_square

_MIN_FIT_CONFIDENCE = 0.6  # At which a crop has a character's strokes.
_MIN_OTHER_CHAR_ADVANTAGE = 0.4  # In fit confidence plus classifier margin.
_MAX_NOISE_FRACTION = 0.04  # Of the crop's area, for a component that no stroke touches.
_POOR_FIT_NOISE_SCALE = 0.4  # Multiplies that fraction if the strokes fit poorly.
_SDF_EPSILON_PX = 0.01


def verify_label(char: str, coverage: FloatArray) -> tuple[float, FloatArray]:
    """Return the fit confidence of `char`, and `coverage` without small components off its strokes.

    `char` must have a variant with reference strokes.
    """
    crop = crop_to_square(coverage)
    registration = max(
        (register_strokes(get_reference(variant), crop) for variant in get_variants(char)),
        key=lambda candidate: candidate.fit_confidence,
    )
    sdf_px = rasterize_strokes(registration.strokes[registration.present]).sdf_px
    is_on_stroke = crop.project_to_source(sdf_px - _SDF_EPSILON_PX, coverage.shape[::-1]) > 0
    labels, _ = ndimage.label(coverage > 0, np.ones((3, 3)))
    areas = np.bincount(labels.ravel(), coverage.ravel())
    max_noise_area = _MAX_NOISE_FRACTION * areas.sum()
    if registration.fit_confidence <= _MIN_FIT_CONFIDENCE / 2:
        max_noise_area *= _POOR_FIT_NOISE_SCALE
    is_noise = areas < max_noise_area
    is_noise[labels[is_on_stroke]] = False
    return registration.fit_confidence, coverage * ~is_noise[labels]


def describe_mislabeling(char: str, coverage: FloatArray) -> str:
    """Return a rejection reason if another character fits far better than `char`, or else "".

    A cursive or variant form fits no reference strokes, and its label is still correct.
    """
    variants = get_variants(char)
    if not variants:
        return ""
    classifier_input = make_classifier_input(coverage)
    classification = max(
        (classify_glyph(variant, classifier_input) for variant in variants),
        key=lambda candidate: candidate.margin,
    )
    other_char = classification.top_other_class
    if classification.margin > 0 or other_char in variants:
        return ""
    label_confidence, _ = verify_label(char, coverage)
    other_confidence, _ = verify_label(other_char, coverage)
    advantage = other_confidence - label_confidence - classification.margin
    if other_confidence > _MIN_FIT_CONFIDENCE and advantage > _MIN_OTHER_CHAR_ADVANTAGE:
        return f"it looks like {other_char}"
    return ""
