"""Analyze an image whose strokes are not known: a sample, a copy, or a glyph from a font."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fontforge_pipeline.charsets.reference import Reference, get_reference
from fontforge_pipeline.core.geometry import align_strokes, get_mean_radius
from fontforge_pipeline.core.raster import GLYPH_SIZE_PX
from fontforge_pipeline.evaluation.confusables import make_confusion_finding
from fontforge_pipeline.evaluation.coverage_checks import check_extra_ink, check_stroke_coverage
from fontforge_pipeline.evaluation.findings import Finding, make_finding
from fontforge_pipeline.evaluation.structure import HANDWRITING_TOLERANCES, StructureChecker
from fontforge_pipeline.models.classifier import classify_glyph, make_classifier_input
from fontforge_pipeline.registration.register import Registration, register_strokes
from fontforge_pipeline.registration.square_crop import SquareCrop

# The aligner's probabilities above which a stroke is reported as missing or broken.
_MISSING_THRESHOLD = 0.6
_BROKEN_THRESHOLD = 0.5
# This applies if the bitmap also has a measurable gap. A gap alone is not enough, because running
# script lifts the brush within some strokes.
_BROKEN_WITH_GAP_THRESHOLD = 0.04

_MIN_EXTRA_INK_AREA_RATIO = 0.85  # Relative to a disk of the strokes' mean radius.
_UNEXPLAINED_PIXEL_WEIGHT = 0.5  # Added to the extra-ink score of pixels that no stroke covers.

# A glyph is reported as another character if the classifier's margin is below the first value, and
# that character's fit confidence is above the second and within the third of the label's.
_MAX_CONFUSION_MARGIN = -0.02
_MIN_CONFUSION_FIT_CONFIDENCE = 0.8
_FIT_CONFIDENCE_TOLERANCE = 0.02

_NETWORK_SEVERITY = 4.0  # Sorts the networks' findings before those of the geometric rules.
_CONFUSION_SEVERITY = _NETWORK_SEVERITY + 0.9
_BROKEN_SEVERITY_EXPONENT = 0.25


@dataclass(frozen=True, eq=False)
class GlyphAnalysis:
    registration: Registration
    findings: list[Finding]  # By decreasing severity; at most one for each rule and stroke.


def analyze_glyph(reference: Reference, crop: SquareCrop) -> GlyphAnalysis:
    """Register the reference strokes onto `crop`, and apply the five structural rules."""
    registration = register_strokes(reference, crop)
    findings = [
        *_find_missing_or_broken_strokes(reference, crop, registration),
        *_find_extra_ink(reference, registration),
        *_find_confusion(reference, crop, registration),
    ]
    if registration.present.all():  # The registered position of a missing stroke is unreliable.
        strokes = align_strokes(registration.strokes, reference.strokes)
        findings += StructureChecker(reference).check_strokes(strokes, HANDWRITING_TOLERANCES)
    unique_findings: dict[tuple[str, int], Finding] = {}
    for finding in sorted(findings, key=lambda finding: -finding.severity):
        unique_findings.setdefault((finding.rule, finding.stroke), finding)
    return GlyphAnalysis(registration, list(unique_findings.values()))


def _find_missing_or_broken_strokes(
    reference: Reference, crop: SquareCrop, registration: Registration
) -> Iterator[Finding]:
    coverage_findings = check_stroke_coverage(reference, registration.strokes, crop.sdf_px)
    indices_with_gap = {finding.stroke - 1 for finding in coverage_findings}
    for index, missing_probability in enumerate(registration.missing_probability):
        broken_probability = registration.broken_probability[index]
        has_gap = index in indices_with_gap
        if missing_probability > _MISSING_THRESHOLD:
            severity = _NETWORK_SEVERITY + missing_probability
            yield make_finding("missing-stroke", reference, index, "is missing", severity)
        elif broken_probability > (_BROKEN_WITH_GAP_THRESHOLD if has_gap else _BROKEN_THRESHOLD):
            severity = 1 + _NETWORK_SEVERITY * broken_probability**_BROKEN_SEVERITY_EXPONENT
            yield make_finding("broken-stroke", reference, index, "has a gap in it", severity)


def _find_extra_ink(reference: Reference, registration: Registration) -> Iterator[Finding]:
    disk_area_px = np.pi * (GLYPH_SIZE_PX * get_mean_radius(registration.strokes)) ** 2
    pixel_scores = (
        registration.extra_ink_probability**2
        + registration.unexplained_mask * _UNEXPLAINED_PIXEL_WEIGHT
    )
    min_area_px = _MIN_EXTRA_INK_AREA_RATIO * disk_area_px
    return check_extra_ink(reference, registration.strokes, pixel_scores, min_area_px)


def _find_confusion(
    reference: Reference, crop: SquareCrop, registration: Registration
) -> Iterator[Finding]:
    """Report a glyph that both the classifier and registration identify as another character."""
    classification = classify_glyph(reference.char, make_classifier_input(crop.coverage))
    if classification.margin < _MAX_CONFUSION_MARGIN:
        other_reference = get_reference(classification.top_other_class)
        min_confidence = max(
            _MIN_CONFUSION_FIT_CONFIDENCE, registration.fit_confidence - _FIT_CONFIDENCE_TOLERANCE
        )
        if register_strokes(other_reference, crop).fit_confidence > min_confidence:
            yield make_confusion_finding(reference, other_reference, _CONFUSION_SEVERITY)
