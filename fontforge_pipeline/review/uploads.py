"""Turn an uploaded image or SVG into an outline in the em."""

import io

import pathops

from fontforge_pipeline.core.font_metrics import UNITS_PER_EM
from fontforge_pipeline.inputs.images import read_image
from fontforge_pipeline.inputs.svg import read_svg
from fontforge_pipeline.registration.square_crop import crop_to_square
from fontforge_pipeline.vectorization.outline import Placement
from fontforge_pipeline.vectorization.tracing import trace_bitmap

Bounds = tuple[float, float, float, float]  # Left, top, right and bottom.

_MAX_OVERSHOOT_UNITS = 100  # A drawing that extends further beyond the em is fitted.


def read_upload(data: bytes, file_name: str, glyph_bounds: Bounds) -> pathops.Path:
    """Return the drawing in an em of 1,000, y down.

    The page of a square SVG is the em. Any other drawing is fitted to `glyph_bounds`.
    """
    if not file_name.lower().endswith(".svg"):
        crop = crop_to_square(read_image(io.BytesIO(data), file_name).coverage)
        outline = trace_bitmap(crop.sdf_px).transform(*Placement().to_screen)
        return _fit_to_bounds(outline, glyph_bounds)
    outline, is_square = read_svg(data, file_name)
    left, top, right, bottom = outline.bounds
    overshoot_units = max(-left, -top, right - UNITS_PER_EM, bottom - UNITS_PER_EM)
    if is_square and overshoot_units <= _MAX_OVERSHOOT_UNITS:
        return outline
    return _fit_to_bounds(outline, glyph_bounds)


def _fit_to_bounds(outline: pathops.Path, target_bounds: Bounds) -> pathops.Path:
    """Scale uniformly and translate, to the target's center and the length of its longer side."""
    left, top, right, bottom = outline.bounds
    target_left, target_top, target_right, target_bottom = target_bounds
    target_side = max(target_right - target_left, target_bottom - target_top)
    scale = target_side / max(right - left, bottom - top)
    offset_x = (target_left + target_right - scale * (left + right)) / 2
    offset_y = (target_top + target_bottom - scale * (top + bottom)) / 2
    return outline.transform(scale, 0, 0, scale, offset_x, offset_y)
