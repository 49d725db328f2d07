"""Time tracing and font compilation against the potrace program and FontForge, on equal bitmaps.

python benchmarks/tracing.py
"""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from fault_injection import load_generator
from PIL import Image, ImageDraw, ImageFont

from fontforge_pipeline.charsets import sets
from fontforge_pipeline.compilation.names import FontNames
from fontforge_pipeline.compilation.tables import compile_font
from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.glyph_keys import NOTDEF
from fontforge_pipeline.core.raster import resize_field
from fontforge_pipeline.vectorization.compiled_outline import compile_traced_outline
from fontforge_pipeline.vectorization.tracing import trace_bitmap

UNITS_PER_EM = 1000
ASCENT_UNITS = 880
HANZI_STRIDE = 14  # Every 14th GB2312 hanzi is traced.
IOU_STRIDE = 5  # Every fifth of those is compared with its bitmap.
FONTFORGE_SCRIPT = """
import fontforge, glob, sys
font = fontforge.font()
font.encoding = "UnicodeBmp"
font.ascent = 880
font.descent = 120
for path in glob.glob("*.svg"):
    glyph = font.createChar(int(path[:-4]))
    glyph.importOutlines(path)
    glyph.removeOverlap()
    glyph.simplify()
    glyph.correctDirection()
    glyph.round()
    glyph.width = 1000
font.generate(sys.argv[1])
"""


def compile_with_calli_font(sdfs_px: dict[str, FloatArray], font_path: Path) -> None:
    outlines = {
        char: compile_traced_outline(trace_bitmap(sdf_px), ["quadratic"], UNITS_PER_EM)["quadratic"]
        for char, sdf_px in sdfs_px.items()
    }
    outlines[NOTDEF] = next(iter(outlines.values()))
    font_path.write_bytes(compile_font(outlines, FontNames("A", "A"), {}, ".ttf"))


def compile_with_fontforge(sdfs_px: dict[str, FloatArray], font_path: Path) -> None:
    directory = font_path.parent
    for char, sdf_px in sdfs_px.items():
        Image.fromarray(sdf_px <= 0).save(directory / f"{ord(char)}.pbm")
    names = [path.name for path in directory.glob("*.pbm")]
    subprocess.run(["potrace", "--svg", "-W1000pt", "-H1000pt", *names], cwd=directory, check=True)
    command = ["fontforge", "-quiet", "-lang=py", "-c", FONTFORGE_SCRIPT, font_path.name]
    subprocess.run(command, cwd=directory, check=True, capture_output=True)


def measure_mean_iou(sdfs_px: dict[str, FloatArray], font_path: Path) -> float:
    """Return the mean IoU of the font's glyphs with their bitmaps, at one pixel per font unit."""
    font = ImageFont.truetype(font_path, UNITS_PER_EM)
    ious = []
    for char, sdf_px in list(sdfs_px.items())[::IOU_STRIDE]:
        image = Image.new("L", (UNITS_PER_EM, UNITS_PER_EM))
        ImageDraw.Draw(image).text((0, ASCENT_UNITS), char, 255, font, anchor="ls")
        actual = np.asarray(image) > 127
        expected = resize_field(sdf_px, UNITS_PER_EM) > 0
        ious.append((actual & expected).sum() / (actual | expected).sum())
    return float(np.mean(ious))


def main() -> None:
    chars = list(filter(sets.is_hanzi, sets.NAMED_CHARSETS["gb2312"]()))[::HANZI_STRIDE]
    glyphs = load_generator("wangxizhi").generate_glyphs(chars)
    sdfs_px = {glyph.result.char: glyph.sdf_px for glyph in glyphs}
    methods = {"calli-font": compile_with_calli_font, "FontForge": compile_with_fontforge}
    with tempfile.TemporaryDirectory() as directory:
        # The warmup loads the Numba functions.
        compile_with_calli_font(dict(list(sdfs_px.items())[:2]), Path(directory, "warmup.ttf"))
        for name, compile_bitmaps in methods.items():
            font_path = Path(directory, f"{name}.ttf")
            start_time = time.perf_counter()
            compile_bitmaps(sdfs_px, font_path)
            glyph_ms = 1000 * (time.perf_counter() - start_time) / len(sdfs_px)
            iou = measure_mean_iou(sdfs_px, font_path)
            print(f"tracing, {name}: {glyph_ms:.1f} ms per glyph, IoU {iou:.3f}")


if __name__ == "__main__":
    main()
