"""Rasterize strokes as a signed distance field (SDF): in pixels, and positive inside the ink."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from fontforge_pipeline.core.array_types import BoolArray, FloatArray, IntArray, Strokes
from fontforge_pipeline.core.jit import jit_compile

GLYPH_SIZE_PX = 256  # Pixels to the em, wherever glyphs are rendered, scored or traced.
CROP_FILL_RATIO = 0.9  # A cropped sample's longer side, as a fraction of the crop's.
ROUND_BRUSH_TRANSFORM = np.eye(2, dtype=np.float32)
_SEGMENT_PX = 4.0
_SIMD_WIDTH = 8
_MAX_EXACT_DISTANCE_PX = 40  # More than any stroke's radius.
_POLYGON_OVERSAMPLING = 3
_SDF_SMOOTHING_PX = 0.6
_MAX_PROGRESS = 0.999  # Keeps a stroke's end apart from the next stroke's start.


@dataclass(frozen=True, eq=False)
class StrokeRaster:
    """For each pixel near a stroke: its signed distance, and where on which stroke it lies."""

    sdf_px: FloatArray
    stroke_position: FloatArray  # The stroke's index plus the progress along it; -1 out of range.

    @property
    def foreground(self) -> BoolArray:
        return self.sdf_px > 0

    @property
    def stroke_index(self) -> IntArray:
        return np.floor(self.stroke_position).astype(np.int16)


def rasterize_strokes(
    strokes: Strokes,
    size: int = GLYPH_SIZE_PX,
    reach_px: float = 2.0,
    nib: FloatArray = ROUND_BRUSH_TRANSFORM,
) -> StrokeRaster:
    """Draw the em at `size` px, with distances down to `-reach_px`.

    `nib` maps the brush's footprint onto a circle.
    """
    sdf = np.full((size, size), -reach_px, np.float32)
    position = np.full((size, size), -1, np.float32)
    paint_strokes(np.ascontiguousarray(strokes * size, np.float32), nib, reach_px, sdf, position)
    return StrokeRaster(sdf, position)


def rasterize_each_stroke(
    strokes: Strokes,
    size: int = GLYPH_SIZE_PX,
    reach_px: float = 2.0,
    nib: FloatArray = ROUND_BRUSH_TRANSFORM,
) -> FloatArray:
    """Return one SDF a stroke."""
    rasters = (rasterize_strokes(stroke[None], size, reach_px, nib) for stroke in strokes)
    return np.stack([raster.sdf_px for raster in rasters])


def rasterize_polygons(polygons: Iterable[FloatArray], size: int = GLYPH_SIZE_PX) -> FloatArray:
    """Return the anti-aliased coverage of polygons that are given in em."""
    side_px = _POLYGON_OVERSAMPLING * size
    image = Image.new("L", (side_px, side_px))
    for polygon in polygons:
        ImageDraw.Draw(image).polygon((polygon * side_px - 0.5).ravel().tolist(), 255)
    return np.asarray(image.reduce(_POLYGON_OVERSAMPLING), np.float32) / 255


def resize_field(field: FloatArray, size: int) -> FloatArray:
    image = Image.fromarray(field.astype(np.float32))
    return np.asarray(image.resize((size, size), Image.Resampling.BILINEAR))


def sdf_to_coverage(sdf_px: FloatArray) -> FloatArray:
    return np.clip(sdf_px + 0.5, 0, 1)


def coverage_to_sdf(coverage: FloatArray) -> FloatArray:
    foreground = coverage > 0.5
    sdf = compute_distance_transform(foreground) - compute_distance_transform(~foreground)
    sdf = np.where(np.abs(sdf) <= 1, 2 * coverage - 1, sdf - 0.5 * np.sign(sdf))
    return ndimage.gaussian_filter(sdf.astype(np.float32), _SDF_SMOOTHING_PX)


@jit_compile
def compute_distance_transform(mask: BoolArray) -> FloatArray:
    """Return each pixel's distance to the nearest False one, as SciPy's slower EDT does.

    Distances over _MAX_EXACT_DISTANCE_PX may be overestimated.
    """
    height, width = mask.shape
    vertical = np.where(mask, np.float32(height + width), np.float32(0))
    for y in range(1, height):
        for x in range(width):
            vertical[y, x] = min(vertical[y, x], vertical[y - 1, x] + np.float32(1))
    for y in range(height - 2, -1, -1):
        for x in range(width):
            vertical[y, x] = min(vertical[y, x], vertical[y + 1, x] + np.float32(1))
    vertical *= vertical
    squares = vertical.copy()
    for y in range(height):
        row = squares[y]
        for offset in range(1, min(width, _MAX_EXACT_DISTANCE_PX + 1)):
            cost = np.float32(offset * offset)
            shifted_row = row[offset:]
            source = vertical[y]
            shifted_source = source[offset:]
            for x in range(width - offset):
                row[x] = min(row[x], shifted_source[x] + cost)
            for x in range(width - offset):
                shifted_row[x] = min(shifted_row[x], source[x] + cost)
    return np.sqrt(squares)


def sample_field(field: FloatArray, strokes: Strokes) -> FloatArray:
    """Interpolate a field over the em at each point; outside the em, take the nearest pixel."""
    points = np.array(strokes[..., :2], np.float32, order="C").reshape(-1, 2)
    values = _interpolate(np.require(field, np.float32, ["C", "W"]), points)
    return values.reshape(strokes.shape[:-1])


@jit_compile
def _interpolate(field: FloatArray, points: FloatArray) -> FloatArray:
    size = len(field)
    values = np.empty(len(points), np.float32)
    for index in range(len(points)):
        x = min(max(points[index, 0] * size - 0.5, 0.0), size - 1.0)
        y = min(max(points[index, 1] * size - 0.5, 0.0), size - 1.0)
        left = min(max(int(x), 0), size - 2)
        top = min(max(int(y), 0), size - 2)
        upper = field[top, left] + (x - left) * (field[top, left + 1] - field[top, left])
        lower = field[top + 1, left] + (x - left) * (
            field[top + 1, left + 1] - field[top + 1, left]
        )
        values[index] = upper + (y - top) * (lower - upper)
    return values


@jit_compile
def _evaluate_spline(stroke: FloatArray, progress: float, axis: int) -> np.float32:
    """Evaluate the Catmull-Rom spline through a stroke's points."""
    last = len(stroke) - 1
    i = min(int(progress * last), last - 1)
    t = progress * last - i
    b = stroke[i, axis]
    c = stroke[i + 1, axis]
    a = stroke[i - 1, axis] if i else 2 * b - c
    d = stroke[i + 2, axis] if i + 1 < last else 2 * c - b
    return np.float32(
        b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))
    )


@jit_compile
def paint_strokes(
    strokes_px: FloatArray, nib: FloatArray, reach_px: float, sdf: FloatArray, position: FloatArray
) -> None:
    """Raise `sdf` to each stroke's signed distance, and record in `position` which one won."""
    size = len(sdf)
    half = np.float32(0.5)
    xx, xy = nib[0]
    yx, yy = nib[1]
    stretch = max(np.hypot(yy, xy), np.hypot(yx, xx)) / abs(xx * yy - xy * yx)
    for index in range(len(strokes_px)):
        stroke = strokes_px[index]
        length = 0.0
        for i in range(len(stroke) - 1):
            length += np.hypot(stroke[i + 1, 0] - stroke[i, 0], stroke[i + 1, 1] - stroke[i, 1])
        segment_count = int(length / _SEGMENT_PX) + 4
        span = np.float32(_MAX_PROGRESS / segment_count)
        x1, y1, r1 = stroke[0]
        for segment in range(segment_count):
            x0 = x1
            y0 = y1
            r0 = r1
            x1 = _evaluate_spline(stroke, (segment + 1) / segment_count, 0)
            y1 = _evaluate_spline(stroke, (segment + 1) / segment_count, 1)
            r1 = _evaluate_spline(stroke, (segment + 1) / segment_count, 2)
            if max(r0, r1) <= 0:  # The brush is lifted.
                continue
            dx = xx * (x1 - x0) + xy * (y1 - y0)
            dy = yx * (x1 - x0) + yy * (y1 - y0)
            inverse = np.float32(1) / (dx * dx + dy * dy + np.float32(1e-9))
            first = np.float32(index + _MAX_PROGRESS * segment / segment_count)
            margin = (max(r0, r1) + reach_px) * stretch
            left = min(size, max(0, int(min(x0, x1) - margin)))
            right = min(size, int(max(x0, x1) + margin) + 1)
            right = min(size, left + (right - left + _SIMD_WIDTH - 1) // _SIMD_WIDTH * _SIMD_WIDTH)
            top = max(0, int(min(y0, y1) - margin))
            for y in range(top, min(size, int(max(y0, y1) + margin) + 1)):
                sdf_row = sdf[y, left:]
                position_row = position[y, left:]
                v = np.float32(y) + half - y0
                start = np.float32(left) + half - x0
                for x in range(right - left):
                    u = start + np.float32(x)
                    px = xx * u + xy * v
                    py = yx * u + yy * v
                    t = min(max((px * dx + py * dy) * inverse, np.float32(0)), np.float32(1))
                    ex = px - t * dx
                    ey = py - t * dy
                    value = r0 + t * (r1 - r0) - np.sqrt(ex * ex + ey * ey)
                    previous = sdf_row[x]
                    previous_position = position_row[x]
                    position_row[x] = first + t * span if value > previous else previous_position
                    sdf_row[x] = max(value, previous)
