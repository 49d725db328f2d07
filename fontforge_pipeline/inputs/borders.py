"""Find the frame or margin that surrounds the character in a sample image.

`foreground` is a thresholded image: True where a pixel differs from the image's background. The
outer strokes of 回 or 田 must not count as a frame, even if the image is tightly cropped.
"""

from typing import TypeAlias

import numpy as np
from scipy import ndimage

from fontforge_pipeline.core.array_types import BoolArray

Box: TypeAlias = tuple[slice, slice]  # Rows and columns.

_MIN_CONTENT_PX = 16
_CLEARANCE_PX = 2  # Also cropped inside a frame, to remove its antialiased edge.
_MIN_LINE_FILL = 0.95  # The foreground fraction of a row or column that belongs to a frame.
_MAX_OUTSIDE_FRACTION = 0.02  # Of the foreground, outside a panel or an inset frame.
# A line whose thickness is in this range of the character's stroke width may be one of its strokes.
_STROKE_LIKE_RANGE = (0.5, 2.5)
_MIN_PANEL_FILL = 0.5
_MAX_PANEL_ASPECT = 2.5
_PANEL_INSET = 0.03  # Of each side's length; this allows for rough edges and a slight rotation.
_MIN_PANEL_EDGE_FILL = 0.93
_MIN_HOLE_EXTENT = 0.4  # Of the panel's longer side.
_MIN_PANEL_THICKNESS_RATIO = 1.8  # The panel's largest inscribed radius over that of its holes.


def find_content_box(foreground: BoolArray) -> Box | None:
    """Return the region inside a frame or margin, or None if the image has neither."""
    if not foreground.any():
        return None
    box = _find_dense_box(foreground)
    region = foreground[box]
    if np.count_nonzero(region) >= (1 - _MAX_OUTSIDE_FRACTION) * np.count_nonzero(foreground):
        inner_box = _find_panel(region) or _find_thin_frame(region)
        if inner_box:
            return _offset_box(inner_box, box)
    return _find_edge_frame(foreground)


def _find_dense_box(foreground: BoolArray) -> Box:
    """Return the box between the outermost well-filled rows and columns, which ignores dirt."""

    def find_span(axis: int) -> slice:
        counts = foreground.sum(axis, dtype=np.uint16)
        indices = np.flatnonzero(counts > counts.max() // 2)
        return slice(int(indices[0]), int(indices[-1]) + 1)

    return find_span(1), find_span(0)


def _offset_box(inner: Box, outer: Box) -> Box:
    rows, columns = (
        slice(origin.start + span.start, origin.start + span.stop)
        for span, origin in zip(inner, outer, strict=True)
    )
    return rows, columns


def _find_panel(region: BoolArray) -> Box | None:
    """Find a solid rectangle whose holes are the strokes: a rubbing on a white margin."""
    height, width = region.shape
    shorter, longer = sorted(region.shape)
    if shorter < _MIN_CONTENT_PX or longer > _MAX_PANEL_ASPECT * shorter:
        return None
    if np.count_nonzero(region) < _MIN_PANEL_FILL * region.size:
        return None
    top = 1 + round(_PANEL_INSET * height)
    left = 1 + round(_PANEL_INSET * width)
    box = (slice(top, height - top), slice(left, width - left))
    panel = region[box]
    if panel.all() or min(side[0].mean() for side in _get_sides(panel)) < _MIN_PANEL_EDGE_FILL:
        return None
    hole_rows, hole_columns = np.nonzero(~panel)
    if max(np.ptp(hole_rows), np.ptp(hole_columns)) < _MIN_HOLE_EXTENT * longer:
        return None
    # The counters of a heavy 田 are about as thick as its strokes. A rubbing's stone is thicker.
    panel_radius = ndimage.distance_transform_edt(panel).max()
    hole_radius = ndimage.distance_transform_edt(~panel).max()
    return box if panel_radius > _MIN_PANEL_THICKNESS_RATIO * hole_radius else None


def _find_thin_frame(region: BoolArray) -> Box | None:
    """Find four lines around `region` that are too thin to be strokes of what they enclose."""
    thicknesses = _measure_lines(region)
    box = _get_interior(region, thicknesses) if all(thicknesses) else None
    if box and max(thicknesses) < _STROKE_LIKE_RANGE[0] * _measure_stroke_width(region[box]):
        return box
    return None


def _find_edge_frame(foreground: BoolArray) -> Box | None:
    """Find lines that run along the whole of the image's edges."""
    thicknesses = _measure_lines(foreground)
    box = _get_interior(foreground, thicknesses) if any(thicknesses) else None
    if box is None or all(thicknesses):
        return box
    # On fewer than four sides, the lines may be the outer strokes of a tightly cropped 三 or 区.
    content = foreground[box]
    if any(side[0].any() for side in _get_sides(content)):
        return None
    low, high = (ratio * _measure_stroke_width(content) for ratio in _STROKE_LIKE_RANGE)
    return None if any(low < thickness < high for thickness in thicknesses) else box


def _get_sides(mask: BoolArray) -> tuple[BoolArray, BoolArray, BoolArray, BoolArray]:
    """Return views whose first rows are the top, bottom, left and right edges of `mask`."""
    return mask, mask[::-1], mask.T, mask.T[::-1]


def _measure_lines(mask: BoolArray) -> list[int]:
    """Return the thickness of the line along each side of `mask`, in the order of `_get_sides`."""
    thicknesses = []
    for side in _get_sides(mask):
        thickness = 0
        min_count = _MIN_LINE_FILL * side.shape[1]
        while thickness < len(side) and np.count_nonzero(side[thickness]) >= min_count:
            thickness += 1
        thicknesses.append(thickness)
    return thicknesses


def _get_interior(mask: BoolArray, thicknesses: list[int]) -> Box | None:
    """Return the box inside the lines, or None if it is too small or has no foreground."""
    top, bottom, left, right = (value + _CLEARANCE_PX if value else 0 for value in thicknesses)
    height, width = mask.shape
    if min(height - top - bottom, width - left - right) < _MIN_CONTENT_PX:
        return None
    box = (slice(top, height - bottom), slice(left, width - right))
    return box if mask[box].any() else None


def _measure_stroke_width(mask: BoolArray) -> float:
    """Estimate the mean stroke width in pixels, as twice the area over the perimeter."""
    perimeter = np.count_nonzero(mask & ~ndimage.binary_erosion(mask))
    return 2 * np.count_nonzero(mask) / perimeter
