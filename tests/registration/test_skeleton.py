import numpy as np
import pytest

from fontforge_pipeline.core.geometry import get_stroke_lengths
from fontforge_pipeline.core.raster import rasterize_strokes, sdf_to_coverage
from fontforge_pipeline.registration.skeleton import extract_skeleton_strokes
from support.drawing import make_line_stroke


def extract_from_lines(*strokes):
    return extract_skeleton_strokes(sdf_to_coverage(rasterize_strokes(np.array(strokes)).sdf_px))


def test_crossing_lines_become_two_strokes_that_run_down_and_right():
    strokes = extract_from_lines(
        make_line_stroke(0.9, 0.5, 0.1, 0.5), make_line_stroke(0.5, 0.9, 0.5, 0.1)
    )
    expected_ends = np.array([[(0.5, 0.1), (0.5, 0.9)], [(0.1, 0.5), (0.9, 0.5)]])
    assert strokes[:, [0, -1], :2] == pytest.approx(expected_ends, abs=0.02)
    assert strokes[..., 2].mean() == pytest.approx(0.02, abs=0.004)


def test_disk_becomes_one_short_stroke():
    (stroke,) = extract_from_lines(make_line_stroke(0.3, 0.6, 0.301, 0.6, 0.05))
    assert stroke.mean(0) == pytest.approx((0.3, 0.6, 0.05), abs=0.01)
    assert 0 < get_stroke_lengths(stroke) < 0.1
