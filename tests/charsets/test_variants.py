import pytest

from fontforge_pipeline.charsets.variants import get_variants


@pytest.mark.parametrize(
    ("label", "form"), ["为為", "里裡", "发髮", "干乾", "复複", "钟鐘", "会會"]
)
def test_get_variants_includes_every_traditional_form(label, form):
    assert get_variants(label)[0] == label
    assert form in get_variants(label)


def test_get_variants_of_a_traditional_label_excludes_unrelated_merged_forms():
    assert get_variants("髮") == ["髮", "发"]


def test_get_variants_lists_only_characters_with_reference_strokes():
    assert get_variants("永") == ["永"]
    assert get_variants("A") == []
