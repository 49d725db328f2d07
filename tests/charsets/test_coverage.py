from fontforge_pipeline.charsets import sets
from fontforge_pipeline.charsets.coverage import get_component_coverage, select_covering_chars


def test_select_covering_chars_covers_more_than_the_most_frequent_hanzi():
    selected = select_covering_chars(200)
    hanzi = filter(sets.is_hanzi, sets.NAMED_CHARSETS["gb2312"]())
    most_frequent = sorted(hanzi, key=sets.get_frequency_rank)[:200]
    assert len(set(selected)) == 200
    assert all(map(sets.is_common, selected))
    assert get_component_coverage(selected) > get_component_coverage(most_frequent) + 0.15


def test_select_covering_chars_prefers_the_components_of_the_targets_and_skips_samples():
    assert select_covering_chars(1, target_chars="妈吗", candidate_chars="水马") == "马"
    assert select_covering_chars(2, sample_chars="马", candidate_chars="水马") == "水"
