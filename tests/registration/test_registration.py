import numpy as np
import pytest

from fontforge_pipeline.charsets.reference import get_reference
from fontforge_pipeline.core.raster import coverage_to_sdf, rasterize_strokes, sdf_to_coverage
from fontforge_pipeline.registration.refinement import refine_strokes
from fontforge_pipeline.registration.register import register_strokes
from fontforge_pipeline.registration.square_crop import crop_to_square
from support.drawing import compute_iou, make_line_stroke, render_kai


def test_refine_strokes_recovers_position_width_and_tip():
    expected = make_line_stroke(0.2, 0.5, 0.8, 0.5)
    expected[:, 2] = np.linspace(0.04, 0.005, len(expected))
    coverage = sdf_to_coverage(rasterize_strokes(expected[None]).sdf_px)
    refined = refine_strokes(
        make_line_stroke(0.22, 0.52, 0.7, 0.51, 0.02)[None], coverage_to_sdf(coverage)
    )
    assert compute_iou(rasterize_strokes(refined).foreground, coverage > 0.5) > 0.93
    assert refined[0, -1, 0] > 0.78


def test_refine_strokes_removes_a_fold():
    expected = make_line_stroke(0.2, 0.5, 0.8, 0.5, 0.04)
    folded = expected.copy()
    folded[:, 0] = np.r_[np.linspace(0.35, 0.2, 6), np.linspace(0.23, 0.8, 18)]
    refined = refine_strokes(
        folded[None], coverage_to_sdf(sdf_to_coverage(rasterize_strokes(expected[None]).sdf_px))
    )
    assert (np.diff(refined[0, :, 0]) > 0).all()


@pytest.mark.parametrize(("label", "is_confident"), [("書", True), ("书", False), ("愛", False)])
def test_fit_confidence_is_high_only_for_the_drawn_character(label, is_confident):
    assert (
        register_strokes(get_reference(label), crop_to_square(render_kai("書"))).fit_confidence
        > 0.6
    ) == is_confident
