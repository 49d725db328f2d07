"""The renderer's input: strokes drawn at half the glyph's size, as CHANNEL_COUNT signed bytes.

The channels are the signed distance, the center line, the direction (two), the nearness to the
stroke's start and to its end, the progress along the stroke, and a flag for connectors.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fontforge_pipeline.core.array_types import BoolArray, FloatArray, IntArray, Strokes
from fontforge_pipeline.core.geometry import POINTS_PER_STROKE, get_stroke_lengths
from fontforge_pipeline.core.jit import jit_compile
from fontforge_pipeline.core.raster import GLYPH_SIZE_PX, ROUND_BRUSH_TRANSFORM, paint_strokes

CHANNEL_COUNT = 8
CONDITIONING_SIZE_PX = GLYPH_SIZE_PX // 2
SDF_RANGE_PX = 10.0  # The signed distance, in the glyph's pixels, that fills the byte's range.
BYTE_SCALE = 127

_SDF_RANGE = SDF_RANGE_PX * CONDITIONING_SIZE_PX / GLYPH_SIZE_PX
_CENTERLINE_FALLOFF_PX = 2.0
_END_FALLOFF_PX = 12.0


def build_conditioning(
    strokes: Sequence[Strokes], connectors: Sequence[Strokes]
) -> NDArray[np.int8]:
    """Return (glyphs, size, size, CHANNEL_COUNT) for each glyph's strokes and connectors."""
    parts = [part for pair in zip(strokes, connectors, strict=True) for part in pair]
    counts = np.array([len(part) for part in parts])
    lines = np.concatenate(parts, dtype=np.float32) * np.float32(CONDITIONING_SIZE_PX)
    is_connector = np.repeat(np.arange(len(parts)) % 2 == 1, counts)
    directions = np.gradient(lines[..., :2], axis=1)
    directions /= np.linalg.norm(directions, axis=2, keepdims=True) + 1e-9
    shape = (len(strokes), CONDITIONING_SIZE_PX, CONDITIONING_SIZE_PX, CHANNEL_COUNT)
    output = np.zeros(shape, np.int8)
    starts = np.append(0, counts.cumsum()[1::2])
    _draw_glyphs(lines, directions, get_stroke_lengths(lines), is_connector, starts, output)
    return output


@jit_compile
def _draw_glyphs(
    lines_px: Strokes,
    directions: FloatArray,
    lengths_px: FloatArray,
    is_connector: BoolArray,
    starts: IntArray,
    output: NDArray[np.int8],
) -> None:
    sdf = np.empty((CONDITIONING_SIZE_PX, CONDITIONING_SIZE_PX), np.float32)
    position = np.empty_like(sdf)
    for glyph in range(len(output)):
        sdf[:] = -_SDF_RANGE
        position[:] = -1
        lines = lines_px[starts[glyph] : starts[glyph + 1]]
        paint_strokes(lines, ROUND_BRUSH_TRANSFORM.copy(), _SDF_RANGE, sdf, position)
        for y, x in np.ndindex(sdf.shape):
            pixel = output[glyph, y, x]
            distance = min(float(sdf[y, x]) / _SDF_RANGE, 1.0)
            pixel[0] = round(BYTE_SCALE * distance)
            if position[y, x] < 0:
                continue
            progress = position[y, x] % 1
            line = starts[glyph] + int(position[y, x])
            point = int(progress * (POINTS_PER_STROKE - 1) + 0.5)
            fade = BYTE_SCALE * min(1 + distance, 1.0)
            off_center = max(0.0, lines_px[line, point, 2] - sdf[y, x]) / _CENTERLINE_FALLOFF_PX
            length = lengths_px[line] / _END_FALLOFF_PX
            pixel[1] = int(BYTE_SCALE * max(0.0, 1 - off_center))
            pixel[2] = int(fade * directions[line, point, 0])
            pixel[3] = int(fade * directions[line, point, 1])
            pixel[4] = int(fade * max(0.0, 1 - progress * length))
            pixel[5] = int(fade * max(0.0, 1 - (1 - progress) * length))
            pixel[6] = int(fade * (2 * progress - 1))
            pixel[7] = int(fade * is_connector[line])
