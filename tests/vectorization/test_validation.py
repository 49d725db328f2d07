import pytest

from fontforge_pipeline.vectorization.outline import from_path_data
from fontforge_pipeline.vectorization.segments import extract_segments
from fontforge_pipeline.vectorization.validation import find_defects

SQUARE = "M0 0H90V90H0Z"


def list_defects(path_data, is_clockwise=False):
    return find_defects(extract_segments(from_path_data(path_data)), is_clockwise).tolist()


@pytest.mark.parametrize(
    "path_data",
    [
        pytest.param(SQUARE + "M20 20V70H70V20Z", id="hole"),
        pytest.param(SQUARE + "M91 0H200V90H91Z", id="gap of one unit"),
        pytest.param("M0 0L200 20L0 40Z", id="sharp tip"),
        pytest.param("M0 0Q100 0 100 100C50 100 0 50 0 0Z", id="curves"),
    ],
)
def test_find_defects_accepts_simple_outline(path_data):
    assert list_defects(path_data) == []


@pytest.mark.parametrize(
    ("path_data", "expected_position"),
    [
        pytest.param("M0 0H100L30 70H70Z", 50 + 50j, id="crossing"),
        pytest.param(SQUARE + "M90 90H200V200H90Z", 90 + 90j, id="common corner"),
        pytest.param(SQUARE + "M90.3 45L200 0V90Z", 90 + 45j, id="near miss"),
        pytest.param(SQUARE + "M20 20H70V70H20Z", 20 + 20j, id="reversed hole"),
        pytest.param("M0 0H100Q50 0 0 50Z", 100, id="cusp"),
        pytest.param("M0 0H90L80 40Q99 42 98 42Q60 50 0 90Z", 98 + 42j, id="overshoot"),
    ],
)
def test_find_defects_locates_defect(path_data, expected_position):
    assert min(abs(position - expected_position) for position in list_defects(path_data)) < 1.5


def test_find_defects_requires_given_direction():
    assert list_defects(SQUARE, is_clockwise=True) == [0]


def test_find_defects_reports_tip_that_fontforge_takes_for_crossing():
    tip = "M198 563C181 579 121 647 119 653C121 {} 126 648 133 639L250 600Z"
    assert list_defects(tip.format(653), is_clockwise=True) == [119 + 653j]
    assert list_defects(tip.format(652), is_clockwise=True) == []
