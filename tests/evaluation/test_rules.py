"""Each structural rule, on a valid glyph and on one with an injected defect."""

import numpy as np
import pytest

from fontforge_pipeline.charsets.reference import get_reference
from fontforge_pipeline.core.geometry import align_strokes
from fontforge_pipeline.core.raster import rasterize_strokes, sdf_to_coverage
from fontforge_pipeline.evaluation.analysis import analyze_glyph
from fontforge_pipeline.evaluation.coverage_checks import check_stroke_coverage
from fontforge_pipeline.evaluation.structure import (
    HANDWRITING_TOLERANCES,
    PLAN_TOLERANCES,
    StructureChecker,
)
from fontforge_pipeline.registration.square_crop import crop_to_square
from support.drawing import make_line_stroke, render_kai


def analyze_image(char, coverage):
    findings = analyze_glyph(get_reference(char), crop_to_square(coverage)).findings
    return [(finding.rule, finding.stroke) for finding in findings]


def check_structure(char, strokes, tolerances=PLAN_TOLERANCES):
    return StructureChecker(get_reference(char)).check_strokes(strokes, tolerances)


def render_strokes(*strokes):
    return sdf_to_coverage(rasterize_strokes(np.array(strokes)).sdf_px)


@pytest.mark.parametrize("char", "一永林清国疆未末土士己已巳天夭")
def test_reference_glyph_has_no_findings(char):
    assert analyze_image(char, render_kai(char)) == []
    assert check_structure(char, get_reference(char).strokes) == []


@pytest.mark.parametrize(("char", "stroke"), [("永", 1), ("林", 4), ("清", 10), ("国", 7)])
def test_analyze_glyph_reports_the_missing_stroke_first(char, stroke):
    assert analyze_image(char, render_kai(char, without=[stroke]))[0] == ("missing-stroke", stroke)


def test_analyze_glyph_reports_the_broken_stroke_first():
    coverage = render_kai("木").copy()
    coverage[185:197, 112:140] = 0
    assert analyze_image("木", coverage)[0] == ("broken-stroke", 2)


def test_analyze_glyph_reports_a_blot_at_the_nearest_stroke():
    blot = render_strokes(make_line_stroke(0.78, 0.2, 0.79, 0.2, 0.05))
    assert analyze_image("木", np.maximum(render_kai("木"), blot)) == [("extra-ink", 1)]


def test_check_strokes_reports_overlapping_parallel_strokes_as_merged():
    strokes = get_reference("三").strokes.copy()
    strokes[1, :, 1] = strokes[0, :, 1] + 0.03
    assert "merged-strokes" in [finding.rule for finding in check_structure("三", strokes)]


@pytest.mark.parametrize(
    ("label", "drawn_char"), ["未末", "末未", "土士", "士土", "己巳", "巳己", "天夭"]
)
def test_analyze_glyph_reports_a_confusable_as_wrong_structure(label, drawn_char):
    assert "wrong-structure" in dict(analyze_image(label, render_kai(drawn_char)))


def test_finding_message_names_both_strokes_of_an_unexpected_crossing():
    strokes = align_strokes(get_reference("牛").strokes, get_reference("午").strokes)
    findings = check_structure("午", strokes)
    assert findings[0].stroke == 4
    assert findings[0].message.startswith("Stroke 4 (vertical, middle) should not cross stroke 2")


def test_check_strokes_reports_a_lost_crossing():
    strokes = np.array([get_reference("十").strokes[0], make_line_stroke(0.5, 0.55, 0.5, 0.95)])
    assert any("should cross" in finding.message for finding in check_structure("十", strokes))


def test_check_strokes_reports_a_stroke_that_is_too_short():
    strokes = get_reference("川").strokes.copy()
    strokes[2] = make_line_stroke(0.75, 0.45, 0.75, 0.55)
    messages = [finding.message for finding in check_structure("川", strokes)]
    assert "Stroke 3 (vertical, right) is far too short." in messages


def test_analyze_glyph_accepts_slant_width_variation_and_connectors():
    reference = get_reference("江")
    slant = np.array([[0.9, -0.15, 0], [0.05, 0.9, 0], [0, 0, 1]])
    strokes = reference.strokes @ slant + (0.02, 0.12, 0)
    strokes[::2, :, 2] *= 1.4
    connector = make_line_stroke(*strokes[0, -1, :2], *strokes[1, 0, :2], 0.005)
    aligned_strokes = align_strokes(strokes, reference.strokes)
    assert check_structure("江", aligned_strokes, HANDWRITING_TOLERANCES) == []
    analysis = analyze_glyph(reference, crop_to_square(render_strokes(*strokes, connector)))
    assert analysis.findings == []
    assert analysis.registration.connectors[:, 0, 2].nonzero()[0].tolist() == [0]


def test_check_stroke_coverage_reports_uncovered_and_interrupted_strokes():
    reference = get_reference("三")
    sdf_px = rasterize_strokes(reference.strokes).sdf_px
    assert list(check_stroke_coverage(reference, reference.strokes, sdf_px)) == []
    sdf_px = rasterize_strokes(reference.strokes[1:]).sdf_px
    sdf_px[150:, 120:130] = -2
    findings = check_stroke_coverage(reference, reference.strokes, sdf_px)
    actual = [(finding.rule, finding.stroke) for finding in findings]
    assert actual == [("missing-stroke", 1), ("broken-stroke", 3)]
