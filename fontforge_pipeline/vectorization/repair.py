"""Remove the defects that remain in an outline after rounding and overlap removal."""

import pathops
from fontTools.misc.transform import Transform
from scipy import ndimage

from fontforge_pipeline.core.array_types import ComplexArray
from fontforge_pipeline.core.font_metrics import UNITS_PER_EM
from fontforge_pipeline.core.raster import coverage_to_sdf
from fontforge_pipeline.vectorization.outline import Placement
from fontforge_pipeline.vectorization.tracing import rasterize_outline, trace_bitmap

_RETRACE_SIZE_PX = 1024
_GROWTH_PER_BLUR = 0.5  # Blurring erodes thin strokes, so the outline is first offset outward.
_RETRACE_FILL = 0.96  # The fraction of the bitmap's side that a retraced outline spans.


def cover_defects(
    outline: pathops.Path, positions: ComplexArray, radius_units: int
) -> pathops.Path:
    """Return the union of `outline` and a square around each of `positions`.

    Adding ink keeps a thin stroke connected, where removing ink would break it.
    """
    squares = pathops.Path()
    for position in positions.round().tolist():
        corners = [position + radius_units * sign for sign in (-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j)]
        squares.moveTo(corners[0].real, corners[0].imag)
        for corner in corners[1:]:
            squares.lineTo(corner.real, corner.imag)
        squares.close()
    return pathops.op(outline, squares, pathops.PathOp.UNION, keep_starting_points=False)


def retrace_outline(outline: pathops.Path, blur_px: float) -> pathops.Path:
    """Rasterize `outline`, blur it and trace it again. This needs no Boolean operation."""
    left, bottom, right, top = outline.bounds
    scale = _RETRACE_FILL * UNITS_PER_EM / max(right - left, top - bottom, 1)
    to_screen = Transform(scale, 0, 0, -scale, UNITS_PER_EM / 2, UNITS_PER_EM / 2).translate(
        -(left + right) / 2, -(bottom + top) / 2
    )
    sdf_px = coverage_to_sdf(rasterize_outline(outline.transform(*to_screen), _RETRACE_SIZE_PX))
    traced = trace_bitmap(ndimage.gaussian_filter(sdf_px + _GROWTH_PER_BLUR * blur_px, blur_px))
    return traced.transform(*to_screen.inverse().transform(Placement().to_screen))
