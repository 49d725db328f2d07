import shutil
import subprocess
from pathlib import Path

import numpy as np
import pathops
import pytest

from fontforge_pipeline.compilation.names import FontNames
from fontforge_pipeline.compilation.tables import FONT_FORMATS, compile_font
from fontforge_pipeline.core.glyph_keys import NOTDEF
from fontforge_pipeline.core.raster import coverage_to_sdf, rasterize_strokes
from fontforge_pipeline.vectorization.compiled_outline import (
    compile_final_outline,
    compile_outline,
    compile_traced_outline,
    decompile_outline,
)
from fontforge_pipeline.vectorization.outline import from_path_data
from fontforge_pipeline.vectorization.segments import extract_segments
from fontforge_pipeline.vectorization.tracing import trace_bitmap
from fontforge_pipeline.vectorization.validation import find_defects
from support.drawing import compute_outline_difference, render_kai

VALIDATION_SCRIPT = Path(__file__).parents[2] / "benchmarks" / "validate_outlines.py"

pytestmark = pytest.mark.parametrize("curve_type", ["quadratic", "cubic"])


def trace_thin_strokes(seed):
    """Trace random curves that taper to a point or are about one pixel wide."""
    rng = np.random.default_rng(seed)
    t = np.linspace(0, 1, 24)[:, None]
    strokes = []
    for radii in [0.02 * (1 - t) + 0.0002, np.full_like(t, 0.002)] * 3:
        start, control, end = rng.uniform(0.1, 0.9, (3, 2))
        centerline = (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end
        strokes.append(np.hstack([centerline, radii]))
    return trace_bitmap(rasterize_strokes(np.array(strokes, np.float32)).sdf_px)


def compile_traced(outline, curve_type, advance_units=1000):
    return compile_traced_outline(outline, [curve_type], advance_units)[curve_type]


def assert_valid(compiled, curve_type):
    segments = extract_segments(decompile_outline(compiled, curve_type))
    assert find_defects(segments, is_clockwise=curve_type == "quadratic").tolist() == []


@pytest.mark.parametrize("char", "永疆国一")
def test_fast_path_matches_fonttools_and_skia(char, curve_type):
    outline = trace_bitmap(coverage_to_sdf(render_kai(char)))
    actual = compile_traced(outline, curve_type, 750)
    expected = compile_outline(outline, [curve_type], 750)[curve_type]
    actual_path = decompile_outline(actual, curve_type)
    expected_path = decompile_outline(expected, curve_type)
    assert compute_outline_difference(actual_path, expected_path) < 0.01
    assert actual_path.clockwise == expected_path.clockwise == (curve_type == "quadratic")
    assert len(actual.program) == pytest.approx(len(expected.program), rel=0.12)
    assert actual.bounds == compile_final_outline(actual_path, curve_type, 750).bounds
    assert actual.program[:2] == expected.program[:2]  # The contour count, or the width.


@pytest.mark.parametrize(
    ("path_data", "expected_area"),
    [
        ("M0 0L90 90H0L90 0Z", 4050),
        ("M0 0H90V90H0ZM90.4 0H200V90H90.4Z", 18_000),
        ("M0 0H90V90H0ZM50 0H200V90H50Z", 18_000),
        ("M0 0H300Q150 0 0 150Z", 15_000),
    ],
)
def test_crossing_or_touching_outline_is_repaired(path_data, expected_area, curve_type):
    compiled = compile_traced(from_path_data(path_data), curve_type)
    assert_valid(compiled, curve_type)
    assert decompile_outline(compiled, curve_type).area == pytest.approx(expected_area, rel=0.06)


def test_outline_is_retraced_if_skia_fails(monkeypatch, curve_type):
    def raise_error(*arguments, **options):
        raise pathops.PathOpsError("operation did not succeed")

    monkeypatch.setattr(pathops, "simplify", raise_error)
    outline = trace_bitmap(coverage_to_sdf(render_kai("永")))
    compiled = compile_outline(outline, [curve_type])[curve_type]
    assert_valid(compiled, curve_type)
    assert compute_outline_difference(outline, decompile_outline(compiled, curve_type)) < 0.05


def test_empty_outline_compiles_to_empty_glyph(curve_type):
    compiled = compile_traced(pathops.Path(), curve_type)
    assert not decompile_outline(compiled, curve_type).points


def test_thin_strokes_compile_without_defects_and_keep_their_area(curve_type):
    for outline in map(trace_thin_strokes, range(12)):
        compiled = compile_traced(outline, curve_type)
        assert_valid(compiled, curve_type)
        assert decompile_outline(compiled, curve_type).area == pytest.approx(outline.area, rel=0.02)


@pytest.mark.skipif(not shutil.which("fontforge"), reason="needs FontForge")
def test_thin_strokes_pass_fontforge_validation(curve_type):
    keys = [NOTDEF, *map(chr, range(0x4E00, 0x4E14))]
    outlines = {
        key: compile_traced(trace_thin_strokes(seed), curve_type) for seed, key in enumerate(keys)
    }
    suffix = next(suffix for suffix in FONT_FORMATS if FONT_FORMATS[suffix] == curve_type)
    Path(f"a{suffix}").write_bytes(compile_font(outlines, FontNames("A", "A"), {}, suffix))
    command = ["fontforge", "-lang=py", "-script", VALIDATION_SCRIPT, f"a{suffix}"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert "self-intersection in 0 of 21" in result.stdout
