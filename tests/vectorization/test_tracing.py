import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from fontforge_pipeline.compilation.names import FontNames
from fontforge_pipeline.compilation.tables import FONT_FORMATS, compile_font
from fontforge_pipeline.core.glyph_keys import NOTDEF
from fontforge_pipeline.core.raster import coverage_to_sdf
from fontforge_pipeline.vectorization import potrace
from fontforge_pipeline.vectorization.compiled_outline import compile_traced_outline
from fontforge_pipeline.vectorization.tracing import trace_bitmap
from support.drawing import compute_iou, render_kai


@pytest.mark.parametrize("suffix", [".ttf", ".otf"])
def test_traced_glyph_renders_as_its_bitmap_without_small_components(suffix):
    coverage = render_kai("疆").copy()
    coverage[3:5, 3:5] = 1
    curve_type = FONT_FORMATS[suffix]
    outline = trace_bitmap(coverage_to_sdf(coverage))
    compiled = compile_traced_outline(outline, [curve_type], 1000)[curve_type]
    data = compile_font({"疆": compiled, NOTDEF: compiled}, FontNames("A", "A"), {}, suffix)
    image = Image.new("L", (1024, 1024))
    font = ImageFont.truetype(io.BytesIO(data), 1024)
    ImageDraw.Draw(image).text((0, 901), "疆", 255, font, anchor="ls")
    rendered = np.asarray(image.reduce(4)) > 127
    assert compute_iou(rendered, coverage > 0.5) > 0.94
    assert not rendered[:8, :8].any()


def test_trace_bitmap_gives_rectangle_no_points_between_corners():
    sdf_px = np.full((256, 256), -1, np.float32)
    sdf_px[64:128, 32:192] = 1
    outline = trace_bitmap(sdf_px)
    assert outline.bounds == pytest.approx((125, 380, 750, 630), abs=0.5)
    assert len(outline.points) <= 5


@pytest.mark.skipif(not potrace.load_library(), reason="needs libpotrace")
def test_libpotrace_and_python_port_trace_the_same_curves():
    mask = render_kai("国", 100) > 0.5
    native_curves, reference_curves = (
        sorted(trace(mask), key=lambda curve: curve[1][:, 2].sum())
        for trace in (potrace.trace_curves, potrace.trace_curves_reference)
    )
    assert len(native_curves) == len(reference_curves) > 1
    for actual, expected in zip(native_curves, reference_curves, strict=True):
        assert actual[0].tolist() == expected[0].tolist()
        assert actual[1][:, 1:] == pytest.approx(expected[1][:, 1:], abs=1e-6)
