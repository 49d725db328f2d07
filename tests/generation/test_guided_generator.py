from dataclasses import replace

import numpy as np
import pytest

from fontforge_pipeline.charsets.reference import get_reference
from fontforge_pipeline.core.geometry import align_strokes, get_bounds, get_mean_radius
from fontforge_pipeline.core.settings import Settings
from fontforge_pipeline.evaluation.findings import Finding
from fontforge_pipeline.generation import guided_generator
from fontforge_pipeline.models.registered_sample import RegisteredSample
from fontforge_pipeline.training.style_loading import load_style
from support.drawing import compute_iou

CHARS = "钢琴松照兰厚国福德榛逅赢一口"


@pytest.fixture(scope="module")
def generate(wangxizhi_style):
    def generate_glyphs(keys=CHARS, style=wangxizhi_style, **options):
        style = replace(style, samples=())
        return guided_generator.GuidedGlyphGenerator(style, Settings(**options)).generate_glyphs(
            keys
        )

    return generate_glyphs


def measure_displacement(glyphs):
    distances = []
    for glyph in glyphs:
        reference = get_reference(glyph.result.char).strokes
        distances.append(np.abs(align_strokes(glyph.plan.strokes, reference) - reference).mean())
    return np.mean(distances)


def test_glyphs_have_every_stroke_inside_the_em_and_pass(generate):
    for glyph in generate():
        assert glyph.plan.strokes.shape == get_reference(glyph.result.char).strokes.shape
        assert np.abs(np.array(get_bounds(glyph.plan.strokes)) - 0.5).max() < 0.495
        assert glyph.result.status in ("pass", "repaired")


def test_flair_moves_strokes_away_from_the_reference(generate):
    plain, usual, free = (
        measure_displacement(generate(flair=flair, attempts=1)) for flair in (0, 0.8, 1)
    )
    assert 2 * plain < usual < free


def test_bold_is_the_same_form_with_wider_strokes(generate):
    for regular, bold in zip(generate(), generate(weight=700), strict=True):
        ratio = get_mean_radius(bold.plan.strokes) / get_mean_radius(regular.plan.strokes)
        assert ratio == pytest.approx(1.3, abs=0.01)
        assert np.abs(bold.plan.strokes - regular.plan.strokes)[..., :2].mean() < 0.02


def test_alternates_differ_visibly(generate):
    first, *alternates = (glyph.sdf_px > 0 for glyph in generate(["之", "之.1", "之.2"]))
    assert all(compute_iou(first, alternate) < 0.75 for alternate in alternates)


def test_sample_without_a_bitmap_keeps_its_layout(wangxizhi_style):
    strokes = get_reference("林").strokes @ np.float32([[1, -0.25, 0], [0, 1, 0], [0, 0, 1]])
    sample = RegisteredSample("林", strokes, np.zeros_like(strokes), np.ones(len(strokes)))
    style = replace(wangxizhi_style, samples=(sample, sample))
    generator = guided_generator.GuidedGlyphGenerator(style, Settings())
    first, alternate = generator.generate_glyphs(["林", "林.1"])
    assert (first.result.origin, alternate.result.origin) == ("sample", "plan")
    assert np.abs(align_strokes(first.plan.strokes, strokes) - strokes)[..., :2].mean() < 0.012


def test_running_script_has_more_connectors_than_regular_script(generate):
    chars = "".join(map(chr, range(0x6CA0, 0x6CE0)))
    running, regular = (
        sum(len(glyph.plan.connectors) for glyph in generate(chars, load_style(name), attempts=1))
        for name in ("wangxizhi", "yanzhenqing")
    )
    assert running > 2 * regular


def test_candidate_that_fails_after_rendering_is_replaced(generate, monkeypatch):
    (first,) = generate("钢")
    findings = [[Finding("broken-stroke", 1, "Stroke 1 has a gap in it.")]]
    monkeypatch.setattr(
        guided_generator, "check_rendered_glyph", lambda *_: findings.pop() if findings else []
    )
    (second,) = generate("钢")
    assert second.result.status != "flagged"
    assert second.result.attempt != first.result.attempt


def test_glyph_is_flagged_if_every_rendering_fails(generate, monkeypatch):
    finding = Finding("broken-stroke", 1, "Stroke 1 has a gap in it.")
    monkeypatch.setattr(guided_generator, "check_rendered_glyph", lambda *_: [finding])
    (glyph,) = generate("十", attempts=3)
    assert glyph.result.status == "flagged"
