import lzma
from pathlib import Path

import numpy as np
import pytest

import fontforge_pipeline as api
from fontforge_pipeline.models.style import DirectStyle
from fontforge_pipeline.models.style_file import decode_style, load_base_style
from fontforge_pipeline.training import style_loading

STORED_DIRECTORY = Path(__file__).parents[1] / "stored"


def extract_stored_style(name):
    data = lzma.decompress((STORED_DIRECTORY / f"{name}.safetensors.xz").read_bytes())
    Path(name).write_bytes(data)
    return data


@pytest.fixture(autouse=True)
def short_migration(monkeypatch):
    monkeypatch.setattr(style_loading, "_MAX_STEP_COUNT", 3)


@pytest.mark.parametrize("name", ["style-1", "style-2", "style-3-shared"])
def test_style_without_current_networks_is_migrated_whole_and_left_untouched(name):
    data = extract_stored_style(name)
    stored = decode_style(data, name)
    style = style_loading.load_style(name)
    assert (style.metadata, style.symbols) == (stored.metadata, stored.symbols)
    for actual, expected in zip(style.samples, stored.samples, strict=True):
        np.testing.assert_equal(vars(actual), vars(expected))
    assert not np.allclose(style.embedding, load_base_style().embedding)
    assert api.build(name, "a.ttf", text="不钢A").characters == 5
    assert Path(name).read_bytes() == data


def test_migrated_style_keeps_its_own_characters_and_symbols():
    extract_stored_style("style-2")
    assert list(style_loading.load_style("style-2").symbols) == ["A"]
    report = api.build("style-2", "a.ttf", text="永钢").report
    assert [glyph.origin for glyph in report.glyphs] == ["sample", "plan"]


def test_migration_is_cached_and_repeatable(cache_directory, monkeypatch):
    extract_stored_style("style-1")
    expected = style_loading.load_style("style-1").embedding
    (cached_path,) = cache_directory.rglob("*.safetensors")
    cached_path.write_bytes(b"truncated")
    assert (style_loading.load_style("style-1").embedding == expected).all()
    monkeypatch.delattr(style_loading, "_migrate_style")
    assert (style_loading.load_style("style-1").embedding == expected).all()


def test_direct_style_of_format_2_opens_without_migration(cache_directory):
    extract_stored_style("style-2-direct")
    style = style_loading.load_style("style-2-direct")
    assert isinstance(style, DirectStyle)
    assert style.size_px == 64
    assert not cache_directory.exists()


def test_self_contained_style_of_format_3_builds_with_its_own_networks(cache_directory):
    extract_stored_style("style-3")
    assert style_loading.load_style("style-3").stroke_model.config.width == 16
    assert api.build("style-3", "a.ttf", text="钢").characters == 3
    assert not cache_directory.exists()
