import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fontforge_pipeline.charsets.reference import get_reference
from fontforge_pipeline.core.geometry import has_connector, transform_strokes
from fontforge_pipeline.models.attributes import Attribute, measure_attributes
from fontforge_pipeline.models.registered_sample import RegisteredSample
from fontforge_pipeline.models.stroke_code import (
    CONNECTOR_FLAG,
    decode_connectors,
    decode_strokes,
    encode_stroke_codes,
)


@pytest.mark.parametrize("char", "永乃飞赢")
def test_code_reproduces_strokes_within_a_pixel(char):
    strokes = get_reference(char).strokes
    assert np.abs(decode_strokes(encode_stroke_codes(strokes)) - strokes).mean() < 1 / 256


@given(st.floats(-0.9, 0.9), st.floats(-0.9, 0.9), st.floats(0.004, 0.01))
def test_connector_parameters_survive_a_round_trip(start_bow, end_bow, waist):
    strokes = get_reference("三").strokes
    codes = encode_stroke_codes(strokes)
    codes[0, CONNECTOR_FLAG:] = (1, start_bow, end_bow, waist)
    connectors = decode_connectors(codes, strokes)
    assert has_connector(connectors).tolist() == [True, False, False]
    assert connectors[0, [0, -1], :2] == pytest.approx(
        np.array([strokes[0, -1, :2], strokes[1, 0, :2]]), abs=1e-5
    )
    assert encode_stroke_codes(strokes, connectors) == pytest.approx(codes, abs=1e-3)


def measure_strokes(strokes):
    sample = RegisteredSample("赢", strokes, np.zeros_like(strokes), np.ones(len(strokes)))
    return measure_attributes([sample])[0]


def test_attributes_ignore_the_size_and_position_of_a_sample():
    strokes = get_reference("赢").strokes
    moved = measure_strokes(transform_strokes(strokes, 0.5, 0.2))
    assert moved == pytest.approx(measure_strokes(strokes), abs=0.02)


def test_wider_strokes_are_heavier_and_less_open():
    strokes = get_reference("赢").strokes
    change = measure_strokes(strokes * np.float32([1, 1, 2])) - measure_strokes(strokes)
    assert change[Attribute.WEIGHT] == pytest.approx(np.log(2), abs=0.06)
    assert change[Attribute.OPENNESS] < -0.1
