import pytest

from fontforge_pipeline.charsets.components import find_chars_with_component
from fontforge_pipeline.charsets.pack_decompositions import collect_components, parse_decompositions


@pytest.mark.parametrize(
    ("component", "expected_chars", "excluded_chars"),
    [
        ("讠", "讠语说狱辩", "这边道言"),
        ("辶", "这边莲", "语买头"),
        ("亻", "们何花", "往砍"),
        ("女", "妈努安", "文"),
        ("囗", "国回", "吃"),
        ("足", "足跑促", "定"),
        ("\N{KANGXI RADICAL TREE}", "木林李", "水"),
    ],
)
def test_find_chars_with_component_separates_similar_components(
    component, expected_chars, excluded_chars
):
    chars = set(find_chars_with_component(component))
    assert chars & set(expected_chars + excluded_chars) == set(expected_chars)


def test_find_chars_with_component_returns_nothing_for_a_latin_letter():
    assert find_chars_with_component("a") == ""


def test_collect_components_skips_numbered_parts_and_stops_at_connected_radicals():
    decompositions = parse_decompositions("唱:a(口,12345)\n12345:rd(日)\n日:w(囗,一)\n口:mc(囗)\n")
    assert collect_components("唱", decompositions) == {"口", "日"}
