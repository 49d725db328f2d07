import numpy as np
import pytest
import torch

from fontforge_pipeline.charsets.reference import get_reference
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.raster import rasterize_strokes
from fontforge_pipeline.generation import neural_renderer
from fontforge_pipeline.generation.plan import StrokePlan
from fontforge_pipeline.models.device import select_device
from support.drawing import compute_iou, make_line_stroke

PLANS = [StrokePlan(get_reference(char).strokes) for char in "永和九年春"]


def create_renderer(style, device="cpu"):
    return neural_renderer.NeuralRenderer(style.renderer, style.brush, select_device(device))


def test_rendered_ink_follows_the_strokes_without_copying_their_edges(wangxizhi_style):
    ((drawn, rendered),) = create_renderer(wangxizhi_style).render_plans(PLANS[:1])
    assert compute_iou(drawn > 0, rasterize_strokes(PLANS[0].strokes).foreground) > 0.97
    assert 0.75 < compute_iou(drawn > 0, rendered > 0) < 0.99


def test_ink_stays_near_the_strokes_whatever_the_network_returns(wangxizhi_style):
    renderer = create_renderer(wangxizhi_style)
    renderer._renderer.head.bias.fill_(100)
    ((drawn, rendered),) = renderer.render_plans(PLANS[:1])
    assert ((rendered > 0) == (drawn > -neural_renderer.MAX_SPREAD_PX)).all()


def test_connector_is_rendered(wangxizhi_style):
    strokes = np.array([make_line_stroke(0.2, y, 0.8, y, 0.03) for y in (0.3, 0.7)])
    connector = make_line_stroke(0.8, 0.3, 0.2, 0.7, 0.01)[None]
    (_, apart), (_, joined) = create_renderer(wangxizhi_style).render_plans(
        [StrokePlan(strokes), StrokePlan(strokes, connector)]
    )
    assert apart[128, 128] < 0 < joined[127:129, 127:129].max()


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory")]
)
def test_batch_is_halved_until_it_fits_in_memory(wangxizhi_style, error):
    renderer = create_renderer(wangxizhi_style)
    expected = renderer.render_plans(PLANS)
    batch_sizes = []
    max_batch_size = 1

    def limit_batch_size(module, inputs):
        batch_sizes.append(len(inputs[0]))
        if batch_sizes[-1] > max_batch_size:
            raise error

    renderer._renderer.register_forward_pre_hook(limit_batch_size)
    assert np.allclose(renderer.render_plans(PLANS), expected, atol=0.3)
    assert batch_sizes == [4, 2, 1, 1, 1, 1, 1]
    max_batch_size = 0
    with pytest.raises(CalliFontError, match="out of memory"):
        renderer.render_plans(PLANS)


def test_batch_is_sized_to_the_free_memory(wangxizhi_style, monkeypatch):
    monkeypatch.setattr(neural_renderer, "get_free_memory_bytes", lambda device: 50_000_000)
    assert create_renderer(wangxizhi_style)._batch_size == 2


@pytest.mark.skipif(select_device().type == "cpu", reason="needs a GPU")
def test_gpu_renders_as_the_cpu_does(wangxizhi_style):
    (_, expected), (_, actual) = (
        create_renderer(wangxizhi_style, device).render_plans(PLANS[:1])[0]
        for device in ("cpu", "auto")
    )
    assert compute_iou(actual > 0, expected > 0) > 0.98


def test_ink_that_touches_no_stroke_is_removed():
    drawn = rasterize_strokes(make_line_stroke(0.2, 0.5, 0.8, 0.5)[None]).sdf_px
    rendered = drawn + 1
    rendered[116:119, 100:103] = 1
    assert ((neural_renderer._remove_specks(rendered, drawn) > 0) == (drawn > -1)).all()
