import pytest

from fontforge_pipeline.charsets.normalization import get_aliases, unify_ideographs


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\u2f08\u2f42永", "人文永"),
        ("\uf90a\uf9e9\U0002f800", "金里丽"),
        ("\u2e81\u2ea0\u2ec4\u2ed3\u2ef3", "厂民西长龟"),
        ("葛\U000e0100永\ufe00", "葛永"),
    ],
)
def test_unify_ideographs_replaces_aliases_and_removes_selectors(text, expected):
    assert unify_ideographs(text) == expected


def test_unify_ideographs_keeps_characters_that_have_their_own_glyph():
    text = "Ａ，①㈠\u2eae\u2e9a\ufa0e"
    assert unify_ideographs(text) == text
    assert get_aliases(text) == {}


def test_get_aliases_maps_only_the_aliases():
    assert get_aliases("人\u2f08\uf90aA") == {"\u2f08": "人", "\uf90a": "金"}
