import numpy as np
import pytest

from fontforge_pipeline.core.raster import coverage_to_sdf, rasterize_strokes, sample_field
from support.drawing import make_line_stroke


def test_a_drawn_line_has_the_depth_of_a_capsule():
    stroke = make_line_stroke(0.2, 0.5, 0.8, 0.5, 0.05)[None]
    y, x = np.mgrid[:100, :100] + 0.5
    expected = 5 - np.hypot(x - x.clip(20, 80), y - 50)
    assert rasterize_strokes(stroke, 100, 3.0).sdf_px == pytest.approx(expected.clip(-3), abs=1e-3)
    assert sample_field(coverage_to_sdf((expected + 0.5).clip(0, 1)), stroke) == pytest.approx(
        4.3, abs=0.5
    )


def test_strokes_beyond_the_frame_are_clipped():
    assert not rasterize_strokes(
        np.array(
            [
                make_line_stroke(-3, -3, -2, -1),
                make_line_stroke(2, 0.5, 3, 0.5),
                make_line_stroke(-2, 0.5, -1, 0.5),
            ]
        )
    ).foreground.any()
