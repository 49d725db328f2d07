import numpy as np
import pytest

from fontforge_pipeline.charsets.reference import get_reference
from fontforge_pipeline.core.geometry import (
    STROKE_TYPES,
    align_strokes,
    classify_strokes,
    fit_to_em,
    get_bounds,
    get_centroid,
    get_segment_lengths,
    get_spread,
    resample_paths,
)


def test_classify_strokes_returns_the_stroke_types():
    names = [
        STROKE_TYPES[type_index]
        for char in "木刃"
        for type_index in classify_strokes(get_reference(char).strokes)
    ]
    assert names[:5] == ["horizontal", "vertical", "left-falling", "right-falling", "turning"]


def test_resample_paths_spaces_points_evenly_between_the_ends_of_each_path():
    points = np.array([(0, 0), (0.1, 0), (1, 0), (5, 5), (5, 7)], float)
    first, second = resample_paths(points, np.array([3, 2]), 5)
    assert get_segment_lengths(first) == pytest.approx([0.25] * 4, abs=1e-5)
    assert second[[0, -1]].tolist() == [[5, 5], [5, 7]]


def test_fit_to_em_and_align_strokes_keep_the_aspect_ratio():
    strokes = fit_to_em(get_reference("一").strokes, 0.5)
    low, high = get_bounds(strokes)
    assert high[0] - low[0] == pytest.approx(0.5)
    assert high[1] - low[1] < 0.1
    aligned = align_strokes(strokes, get_reference("一").strokes)
    assert get_centroid(aligned) == pytest.approx(
        get_centroid(get_reference("一").strokes), abs=1e-4
    )
    assert get_spread(aligned) == pytest.approx(get_spread(get_reference("一").strokes), abs=1e-4)
