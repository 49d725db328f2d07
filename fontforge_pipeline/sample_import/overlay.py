"""Draw every crop's box and label on its page."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from fontforge_pipeline.charsets.reference import get_stroke_outlines, has_reference
from fontforge_pipeline.charsets.symbols import SYMBOL_FONT_PATH, has_symbol
from fontforge_pipeline.core.raster import rasterize_polygons
from fontforge_pipeline.sample_import.character_crop import CharacterCrop

_ACCEPTED_COLOR = (0, 110, 200)
_REJECTED_COLOR = (220, 70, 0)
_MIN_LABEL_SIZE_PX = 20
_LABELS_PER_PAGE_SIDE = 55
_LINE_WIDTHS_PER_LABEL = 12
_CODE_POINT_FONT_SCALE = 0.45


def draw_page_overlay(page: Image.Image, crops: Sequence[CharacterCrop]) -> Image.Image:
    overlay = page.copy()
    size_px = max(_MIN_LABEL_SIZE_PX, max(page.size) // _LABELS_PER_PAGE_SIDE)
    draw = ImageDraw.Draw(overlay)
    for crop in crops:
        color = _REJECTED_COLOR if crop.rejection_reason else _ACCEPTED_COLOR
        corners = crop.corners_px.ravel().tolist()
        draw.polygon(corners, outline=color, width=size_px // _LINE_WIDTHS_PER_LABEL)
        left, top = (max(0, round(value) - size_px // 2) for value in crop.corners_px.min(0))
        draw.rectangle((left, top, left + size_px, top + size_px), color)
        overlay.paste("white", (left, top), _render_label(crop.char or "?", size_px))
    return overlay


def _render_label(char: str, size_px: int) -> Image.Image:
    """Return a mask of `char`, or of its code point if nothing can draw it."""
    if has_reference(char):
        coverage = rasterize_polygons(get_stroke_outlines(char), size_px)
        return Image.fromarray((255 * coverage).astype("uint8"))
    text = char if has_symbol(char) else f"{ord(char):X}"
    font_size = size_px if has_symbol(char) else size_px * _CODE_POINT_FONT_SCALE
    mask = Image.new("L", (size_px, size_px))
    font = ImageFont.truetype(SYMBOL_FONT_PATH, font_size)
    ImageDraw.Draw(mask).text((size_px / 2, size_px / 2), text, 255, font, "mm")
    return mask
