import pytest

from fontforge_pipeline.charsets import sets
from fontforge_pipeline.charsets.reference import get_reference, get_stroke_counts, has_reference
from fontforge_pipeline.charsets.symbols import has_symbol
from fontforge_pipeline.core.raster import rasterize_strokes
from support.drawing import compute_iou, render_kai


def test_every_gb2312_character_has_reference_strokes_or_a_symbol():
    chars = set(sets.NAMED_CHARSETS["gb2312"]())
    hanzi = set(filter(sets.is_hanzi, chars))
    assert len(hanzi) == 6763
    assert len(chars - hanzi) == 682 + 95 + 5 + 26  # ASCII, typed equivalents and pinyin capitals.
    assert all(map(has_reference, hanzi))
    assert all(map(has_symbol, chars - hanzi))


def test_stroke_pack_has_every_character_and_its_radical():
    assert len(get_stroke_counts()) == 9574
    assert get_reference("河").radical_mask.tolist() == [True] * 3 + [False] * 5


@pytest.mark.parametrize("char", "一永疆")
def test_reference_strokes_match_their_outlines(char):
    assert (
        compute_iou(
            rasterize_strokes(get_reference(char).strokes).foreground, render_kai(char) > 0.5
        )
        > 0.75
    )


def test_get_unique_chars_composes_and_removes_duplicates_and_controls():
    assert sets.get_unique_chars("\ufeff永u\u0308\u0304\r\n永\u200b") == "ǖ永"
