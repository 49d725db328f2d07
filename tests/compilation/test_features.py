import pytest
from fontTools.ttLib import TTFont

from support.drawing import compute_iou
from support.font_files import read_char_outline, render_char_mask, shape_text


@pytest.fixture(params=["ttf", "otf"])
def font_path(font_directory, request):
    return font_directory / f"a.{request.param}"


def test_vert_moves_punctuation_to_upper_right_and_rotates_brackets(font_path):
    names, advances = shape_text(font_path, "永，（—", "ttb")
    assert names == ["uni6C38", "uniFF0C.vert", "uniFF08.vert", "uni2014.vert"]
    assert advances == [1000] * 4
    assert shape_text(font_path, "，")[0] == ["uniFF0C"]
    left, bottom, _, _ = read_char_outline(font_path, "，", ".vert").bounds
    assert left > 500 and bottom > 380
    left, bottom, right, top = read_char_outline(font_path, "（", ".vert").bounds
    assert right - left > 2 * (top - bottom) and top < 380
    font = TTFont(font_path)
    expected_bearing = 880 - read_char_outline(font_path, "永").bounds[3]
    assert font["vmtx"]["uni6C38"][1] == pytest.approx(expected_bearing, abs=20)
    assert "BASE" in font
    assert "vrt2" not in {
        record.FeatureTag for record in font["GSUB"].table.FeatureList.FeatureRecord
    }


def test_calt_cycles_forms_of_repeated_character(font_path):
    forms = ["uni4E4B", "uni4E4B.1", "uni4E4B.2", "uni4E4B"]
    for separator in ("", "永", "的口的", "永" * 15):
        for direction in ("ltr", "ttb"):
            names, _ = shape_text(font_path, separator.join("之" * 4), direction, calt=True)
            assert [name for name in names if name.startswith("uni4E4B")] == forms
    assert shape_text(font_path, "之之")[0] == forms[:2]
    assert shape_text(font_path, "之之", calt=False)[0] == [forms[0]] * 2
    assert shape_text(font_path, "之", salt=2)[0] == [forms[2]]
    for char in "之的":
        alternate = render_char_mask(font_path, char, ".1")
        assert compute_iou(render_char_mask(font_path, char), alternate) < 0.8


def test_letters_are_proportional_and_kerned_and_digits_are_tabular(font_path):
    advances = dict(zip("imaǎ", shape_text(font_path, "imaǎ", kern=False)[1], strict=True))
    assert advances["i"] < advances["a"] < advances["m"] < 1000
    assert advances["ǎ"] == pytest.approx(advances["a"], abs=50)
    for pair in ("AV", "To", "Tō"):
        unkerned_width = sum(shape_text(font_path, pair, kern=False)[1])
        assert sum(shape_text(font_path, pair)[1]) < unkerned_width - 20
    assert set(shape_text(font_path, "0123456789")[1]) == {500}
