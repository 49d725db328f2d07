"""Draw a scored glyph with its strokes colored and numbered, and its weak strokes marked."""

from collections.abc import Collection, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fontforge_pipeline.core.array_types import FloatArray, Strokes
from fontforge_pipeline.registration.square_crop import SquareCrop

SIDE_PX = 512
# Red is reserved for weak strokes.
_STROKE_COLORS = np.array(
    [(0, 114, 178), (230, 159, 0), (0, 158, 115), (150, 90, 190), (86, 180, 233), (130, 100, 50)]
)
_WEAK_COLOR = (215, 0, 0)
_UNASSIGNED_GRAY = 40  # For ink that belongs to no stroke.
_LINE_WIDTH_PX = 3
_HALO_WIDTH_PX = 7
_LABEL_RADIUS_PX = 11
_LABEL_SIZE_PX = 16


def draw_stroke_overlay(
    crop: SquareCrop, strokes: Strokes, logits: FloatArray, weak_strokes: Collection[int]
) -> Image.Image:
    """Number each stroke at its start. `weak_strokes`, counted from 1, are marked in red."""
    fields = np.stack([_resize_field(field) for field in logits])
    coverage = _resize_field(crop.coverage)[..., None]
    stroke_colors = _STROKE_COLORS[fields.argmax(0) % len(_STROKE_COLORS)]
    colors = np.where(fields.max(0)[..., None] > 0, stroke_colors, _UNASSIGNED_GRAY)
    image = Image.fromarray((colors * coverage + 255 * (1 - coverage)).astype(np.uint8))
    draw = ImageDraw.Draw(image)
    font = ImageFont.load_default(_LABEL_SIZE_PX)
    paths = [[(x, y) for x, y in path] for path in (strokes[..., :2] * SIDE_PX).tolist()]
    for number in weak_strokes:
        draw.line(paths[number - 1], "white", _HALO_WIDTH_PX, "curve")
        draw.line(paths[number - 1], _WEAK_COLOR, _LINE_WIDTH_PX, "curve")
    for number, path in enumerate(paths, 1):
        is_weak = number in weak_strokes
        draw.circle(path[0], _LABEL_RADIUS_PX, _WEAK_COLOR if is_weak else "white", "black")
        draw.text(path[0], str(number), "white" if is_weak else "black", font, "mm")
    return image


def stack_horizontally(panels: Sequence[Image.Image]) -> Image.Image:
    return Image.fromarray(np.hstack([np.asarray(panel) for panel in panels]))


def _resize_field(field: FloatArray) -> FloatArray:
    return np.asarray(Image.fromarray(field).resize((SIDE_PX, SIDE_PX), Image.Resampling.BILINEAR))
