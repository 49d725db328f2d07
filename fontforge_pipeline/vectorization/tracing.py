"""Trace a signed distance field (y down, in pixels) to an outline (y up, in font units)."""

import numpy as np
import pathops
from fontTools.misc.bezierTools import cubicPointAtT
from fontTools.pens.basePen import BasePen

from fontforge_pipeline.core.array_types import BoolArray, FloatArray
from fontforge_pipeline.core.font_metrics import DESCENT, UNITS_PER_EM
from fontforge_pipeline.core.jit import jit_compile
from fontforge_pipeline.core.raster import GLYPH_SIZE_PX, rasterize_polygons
from fontforge_pipeline.vectorization.cleanup import Point
from fontforge_pipeline.vectorization.potrace import trace_curves

_IMAGE_PX_PER_EDGE = 64  # A curve is flattened to four edges for an image of 256 px.


def trace_bitmap(sdf_px: FloatArray) -> pathops.Path:
    """Trace a square field that spans the em. Outer contours are counterclockwise."""
    mask = _upsample_to_mask(np.ascontiguousarray(sdf_px, np.float32))
    outline = pathops.Path()
    for is_corner, points in trace_curves(mask):
        segments = (points * (UNITS_PER_EM / len(mask)) + (0, DESCENT)).reshape(-1, 6).tolist()
        corner_flags = is_corner.tolist()
        outline.moveTo(*segments[-1][4:])
        for index, segment in enumerate(segments):
            if not corner_flags[index]:
                outline.cubicTo(*segment)
                continue
            outline.lineTo(*segment[2:4])
            # A corner ends halfway to the next vertex, a point that two corners do not need.
            if index + 1 < len(segments) and not corner_flags[index + 1]:
                outline.lineTo(*segment[4:])
        outline.close()
    return outline


def rasterize_outline(outline: pathops.Path, size_px: int = GLYPH_SIZE_PX) -> FloatArray:
    """Return the coverage of an outline without overlaps, in a 1,000-unit square with y down."""
    pen = _PolygonPen(size_px // _IMAGE_PX_PER_EDGE)
    outline.draw(pen)
    coverage = np.zeros((size_px, size_px), np.float32)
    for polygon in pen.polygons:
        if len(polygon) > 2:
            contour = rasterize_polygons([np.array(polygon) / UNITS_PER_EM], size_px)
            coverage = np.abs(coverage - contour)
    return coverage


@jit_compile
def _upsample_to_mask(sdf_px: FloatArray) -> BoolArray:
    """Enlarge twice, bilinearly, flip to y up, and threshold at 0.

    potrace reads a binary image, so at the original size it would lose the subpixel edges.
    """
    size = len(sdf_px)
    near_weight = np.float32(3)  # The farther sample has weight 1.
    mask = np.empty((2 * size, 2 * size), np.bool_)
    padded_row = np.empty(size + 2, np.float32)
    for y in range(2 * size):
        near_row = sdf_px[y // 2]
        far_row = sdf_px[min(max(y // 2 + 2 * (y % 2) - 1, 0), size - 1)]
        for x in range(size):
            padded_row[x + 1] = near_weight * near_row[x] + far_row[x]
        padded_row[0] = padded_row[1]
        padded_row[size + 1] = padded_row[size]
        mask_row = mask[2 * size - 1 - y]
        for x in range(size):
            mask_row[2 * x] = near_weight * padded_row[x + 1] + padded_row[x] > 0
            mask_row[2 * x + 1] = near_weight * padded_row[x + 1] + padded_row[x + 2] > 0
    return mask


class _PolygonPen(BasePen):  # type: ignore[misc]
    def __init__(self, edges_per_curve: int) -> None:
        super().__init__()
        self._edges_per_curve = edges_per_curve
        self.polygons: list[list[Point]] = []

    def _moveTo(self, point: Point) -> None:
        self.polygons.append([point])

    def _lineTo(self, point: Point) -> None:
        self.polygons[-1].append(point)

    def _curveToOne(self, *points: Point) -> None:
        start = self.polygons[-1][-1]
        self.polygons[-1] += [
            cubicPointAtT(start, *points, (step + 1) / self._edges_per_curve)
            for step in range(self._edges_per_curve)
        ]
