import numpy as np

from fontforge_pipeline.charsets.reference import get_reference
from fontforge_pipeline.core.geometry import get_spread
from fontforge_pipeline.rendering.source_renderer import SourceRenderer
from support.drawing import compute_iou, render_kai, write_kai_font


def test_render_glyph_draws_the_built_in_kai_or_returns_none():
    renderer = SourceRenderer(None)
    assert compute_iou(renderer.render_glyph("永") > 0.5, render_kai("永") > 0.5) > 0.9
    assert renderer.render_glyph("A") is None


def test_get_strokes_follows_the_font_and_falls_back_to_the_reference():
    renderer = SourceRenderer(str(write_kai_font("narrow.ttf", "永", 0.7)))
    reference = get_reference("永")
    scale_x, scale_y = get_spread(renderer.get_strokes(reference)) / get_spread(reference.strokes)
    assert 0.6 < scale_x / scale_y < 0.8
    assert np.array_equal(renderer.get_strokes(get_reference("和")), get_reference("和").strokes)
