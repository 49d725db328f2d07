import numpy as np
import pytest

from fontforge_pipeline.generation.finishing import decode_plan, open_counters, sharpen_tips
from fontforge_pipeline.models.stroke_code import CONNECTOR_FLAG, encode_stroke_codes
from support.drawing import make_line_stroke


def make_tapering_stroke():
    stroke = make_line_stroke(0.2, 0.5, 0.7, 0.5, 0.03)
    stroke[-6:, 2] = np.linspace(0.03, 0.012, 6)
    return stroke


def test_tapering_end_becomes_a_point_and_a_blunt_end_stays():
    (stroke,) = sharpen_tips(make_tapering_stroke()[None], np.array([False]), 0.03)
    assert stroke[0] == pytest.approx((0.2, 0.5, 0.03), abs=1e-4)
    assert stroke[-1, 0] > 0.72
    assert stroke[-1, 2] < 0.005


@pytest.mark.parametrize(("next_x", "is_connected"), [(0.72, False), (0.9, True)])
def test_end_at_another_stroke_or_a_connector_is_not_extended(next_x, is_connected):
    strokes = np.array([make_tapering_stroke(), make_line_stroke(next_x, 0.2, next_x, 0.8)])
    result = sharpen_tips(strokes, np.array([is_connected, False]), 0.03)
    assert result[0, -1] == pytest.approx(strokes[0, -1], abs=1e-4)


@pytest.mark.parametrize(
    ("next_start", "expected_count"), [((0.45, 0.35), 1), ((0.35, 0.245), 0), ((0.2, 0.8), 0)]
)
def test_connector_is_kept_unless_it_is_long_or_clogs_a_counter(next_start, expected_count):
    strokes = np.array(
        [make_line_stroke(0.2, 0.2, 0.6, 0.2, 1), make_line_stroke(*next_start, 0.1, 0.9, 1)]
    )
    codes = encode_stroke_codes(strokes)
    codes[0, CONNECTOR_FLAG] = 1
    assert len(decode_plan(codes, 0.02).connectors) == expected_count


@pytest.mark.parametrize(("spacing", "is_thinned"), [(0.06, True), (0.1, False), (0.02, False)])
def test_only_strokes_that_nearly_touch_are_thinned(spacing, is_thinned):
    reference, strokes = (
        np.array([make_line_stroke(0.2, y, 0.8, y, 0.03) for y in (0.4, 0.4 + distance)])
        for distance in (0.15, spacing)
    )
    expected_radius = 0.023 if is_thinned else 0.03
    assert open_counters(strokes, reference)[:, 12, 2] == pytest.approx(expected_radius, abs=1e-3)
