"""Each of the ten metrics, on shapes whose expected value is known."""

import numpy as np
import pytest

from fontforge_pipeline.core.geometry import POINTS_PER_STROKE, transform_strokes
from fontforge_pipeline.evaluation.metrics import (
    METRIC_SCALES,
    Metrics,
    compute_arc_angles,
    compute_differences,
    compute_metrics,
)
from support.drawing import make_line_stroke

# A cross on the left, which is the radical, and a bar on the right.
REFERENCE = np.array(
    [
        make_line_stroke(0.1, 0.5, 0.5, 0.5),
        make_line_stroke(0.3, 0.3, 0.3, 0.7),
        make_line_stroke(0.8, 0.1, 0.8, 0.9),
    ]
)
RADICAL_MASK = np.array([True, True, False])


def get_difference(strokes, level, name):
    return compute_differences(strokes, REFERENCE, RADICAL_MASK)[level][name].tolist()


def replace_stroke(index, stroke):
    strokes = REFERENCE.copy()
    strokes[index] = stroke
    return strokes


def make_arc(degrees, length=0.8):
    angles = np.radians(np.linspace(-degrees / 2, degrees / 2, POINTS_PER_STROKE))
    radius = length / np.radians(degrees)
    return np.column_stack(
        [
            0.8 + radius * (np.cos(angles) - 1),
            0.5 + radius * np.sin(angles),
            [0.02] * POINTS_PER_STROKE,
        ]
    )


def test_exact_copy_scores_one_on_all_ten_metrics():
    levels = compute_metrics(REFERENCE, REFERENCE, RADICAL_MASK).levels
    assert [len(metrics) for metrics in levels.values()] == [4, 2, 4]
    assert compute_metrics(REFERENCE, REFERENCE, RADICAL_MASK).score == pytest.approx(1)


def test_character_without_a_separate_radical_has_no_radical_level():
    assert list(compute_metrics(REFERENCE, REFERENCE, np.ones(3, bool)).levels) == [
        "whole",
        "stroke",
    ]


def test_position_is_the_distance_between_centroids():
    assert get_difference(
        transform_strokes(REFERENCE, 1, np.array([0.03, 0.04])), "whole", "position"
    ) == pytest.approx([0.05], abs=1e-5)


def test_inclination_is_the_rotation_angle():
    cos = np.cos(np.radians(10))
    sin = np.sin(np.radians(10))
    rotated = REFERENCE @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    assert get_difference(rotated, "whole", "inclination") == pytest.approx([10], abs=1e-3)
    assert get_difference(
        replace_stroke(0, make_line_stroke(0.1, 0.3, 0.5, 0.7)), "stroke", "inclination"
    ) == pytest.approx([45, 0, 0], abs=1e-3)


def test_size_and_shape_are_log_ratios():
    assert get_difference(transform_strokes(REFERENCE, 0.5), "whole", "size") == pytest.approx(
        [np.log(2)], abs=1e-4
    )
    assert get_difference(transform_strokes(REFERENCE, 0.5), "whole", "shape") == pytest.approx(
        [0], abs=1e-4
    )
    assert get_difference(REFERENCE * (0.5, 1, 1), "whole", "shape") == pytest.approx(
        [np.log(0.74 / 0.39)], abs=1e-4
    )


def test_distance_increases_when_the_radical_moves_from_the_centroid():
    strokes = REFERENCE.copy()
    strokes[:2, :, 0] -= 0.1  # The radical is half the length, so the centroid moves by 0.05.
    assert get_difference(strokes, "radical", "distance") == pytest.approx([0.05], abs=1e-4)
    assert get_difference(strokes, "radical", "tightness") == pytest.approx([0], abs=1e-4)


def test_tightness_distinguishes_a_cross_from_a_corner_with_the_same_bounds():
    corner = np.array(
        [make_line_stroke(0.1, 0.3, 0.5, 0.3), make_line_stroke(0.1, 0.3, 0.1, 0.7), REFERENCE[2]]
    )
    variance = np.linspace(0, 0.4, POINTS_PER_STROKE).var()
    assert get_difference(corner, "radical", "tightness") == pytest.approx(
        [np.log((variance + 0.02) / variance) / 2], abs=1e-3
    )


def test_length_and_thickness_are_log_ratios():
    strokes = replace_stroke(2, make_line_stroke(0.8, 0.1, 0.8, 0.49, 0.06))
    assert get_difference(strokes, "stroke", "length") == pytest.approx([0, 0, np.log(2)], abs=1e-4)
    assert get_difference(strokes, "stroke", "thickness") == pytest.approx(
        [0, 0, np.log(3)], abs=1e-4
    )


@pytest.mark.parametrize("degrees", [30, 90, 270])
def test_curvature_is_the_arc_angle(degrees):
    assert compute_arc_angles(make_arc(degrees)) == pytest.approx(degrees, abs=0.1)
    assert get_difference(
        replace_stroke(2, make_arc(degrees)), "stroke", "curvature"
    ) == pytest.approx([0, 0, degrees], abs=0.1)


def test_difference_equal_to_the_metric_scale_scores_one_half():
    shift = np.array([METRIC_SCALES["whole"]["position"], 0])
    assert compute_metrics(transform_strokes(REFERENCE, 1, shift), REFERENCE, RADICAL_MASK).levels[
        "whole"
    ]["position"] == pytest.approx([0.5], abs=1e-4)


def test_score_matches_the_example_in_table_2_of_the_paper():
    whole = np.array([[0.59, 0.2, 0.98, 0.92]])
    strokes = np.array(
        [
            [0.93, 0.79, 0.59, 1],
            [0.53, 0.83, 0.79, 0.41],
            [1, 0.89, 0.7, 0.85],
            [0.95, 0.9, 0.4, 0.97],
        ]
    )
    levels = {"whole": dict(enumerate(whole.T)), "stroke": dict(enumerate(strokes.T))}
    assert Metrics(levels).score == pytest.approx(0.73, abs=0.005)
