"""Find a page's lines of writing, and split them into segments.

Lines run downward here; horizontal writing is processed as the transposed page.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from scipy import ndimage
from scipy.signal import find_peaks

from fontforge_pipeline.core.array_types import IntArray

Span: TypeAlias = tuple[int, int]  # The start and end indices of consecutive segments.
_Pixels: TypeAlias = tuple[IntArray, IntArray]  # The y and x coordinates of a component.

MAX_SEGMENTS_PER_CHARACTER = 14
_EXTENT_PERCENTILE = 70  # Of the components' extents, weighted by area.
_PIXELS_PER_WEIGHT = 8
_MIN_COLUMN_PROMINENCE = 0.04  # Of the highest column's pixel count.
_MIN_OWN_COLUMN_FRACTION = 0.72  # A component with more in one column belongs to it entirely.
# Relative to the typical component's extent.
_MIN_SHARED_COMPONENT_WIDTH = 1.3
_WIDTH_BAND_LENGTH = 1.5
# Relative to the typical character's size.
_MAX_CHAR_LENGTH = 1.9
_MIN_SPLIT_LENGTH = 1.05
_MAX_GROUP_OFFSET = 0.12


@dataclass(frozen=True, eq=False)
class LineSegment:
    """The smallest unit of alignment: its pixels' coordinates along and across the line."""

    along_px: IntArray
    across_px: IntArray
    line_index: int


@dataclass(frozen=True, eq=False)
class TextLines:
    segments: list[LineSegment]  # In reading order.
    size_px: float  # Of a typical character.

    def get_segment_spans(self) -> list[Span]:
        """Return every run of segments in one line that is short enough to be a character."""
        bounds = [(segment.along_px.min(), segment.along_px.max()) for segment in self.segments]
        spans = []
        for start, segment in enumerate(self.segments):
            top, bottom = bounds[start]
            for last in range(start, min(start + MAX_SEGMENTS_PER_CHARACTER, len(bounds))):
                top = min(top, bounds[last][0])
                bottom = max(bottom, bounds[last][1])
                is_too_long = last > start and bottom - top > _MAX_CHAR_LENGTH * self.size_px
                if is_too_long or self.segments[last].line_index != segment.line_index:
                    break
                spans.append((start, last + 1))
        return spans


def find_lines(component_labels: IntArray, stroke_width_px: float, is_reversed: bool) -> TextLines:
    """Split the components into line segments. With `is_reversed`, the last column comes first."""
    components = list(ndimage.value_indices(component_labels, ignore_value=0).values())
    extents = np.array([max(np.ptp(y), np.ptp(x)) + 1 for y, x in components])
    areas = np.array([len(y) for y, _ in components])
    extent_px = float(np.percentile(_repeat_by_area(extents, areas), _EXTENT_PERCENTILE))
    borders = _find_column_borders((component_labels > 0).sum(0), extent_px)
    columns: list[list[_Pixels]] = [[] for _ in range(len(borders) + 1)]
    for y, x in components:
        column_indices = np.searchsorted(borders, x)
        fractions = np.bincount(column_indices) / len(x)
        is_narrow = np.ptp(x) < _MIN_SHARED_COMPONENT_WIDTH * extent_px
        if is_narrow or fractions.max() > _MIN_OWN_COLUMN_FRACTION:
            column_indices[:] = fractions.argmax()
        for index in np.unique(column_indices):
            columns[index].append((y[column_indices == index], x[column_indices == index]))
    columns = list(filter(None, columns[::-1] if is_reversed else columns))
    size_px = _measure_char_size(columns, extent_px)
    segments = []
    for line_index, column in enumerate(columns):
        parts = [
            part for y, x in column for part in _split_component(y, x, size_px, stroke_width_px)
        ]
        segments += [LineSegment(y, x, line_index) for y, x in _group_parts(parts, size_px)]
    return TextLines(segments, size_px)


def _repeat_by_area(values: IntArray, areas: IntArray) -> IntArray:
    """Repeat `values`, so that their percentiles are weighted by `areas`."""
    return np.repeat(values, areas // _PIXELS_PER_WEIGHT + 1)


def _find_column_borders(pixel_counts: IntArray, extent_px: float) -> IntArray:
    """Return the x of the minimum of `pixel_counts` between each two columns of writing."""
    profile = ndimage.gaussian_filter1d(pixel_counts.astype(float), extent_px / 4, mode="constant")
    peaks, _ = find_peaks(
        np.pad(profile, 1),
        distance=max(1, extent_px),
        prominence=_MIN_COLUMN_PROMINENCE * profile.max(),
    )
    return np.array(
        [left + profile[left:right].argmin() for left, right in pairwise(peaks - 1)], int
    )


def _measure_char_size(columns: list[list[_Pixels]], extent_px: float) -> float:
    """Return the columns' median width, measured in short bands because a column may drift."""
    measurements = []
    for column in columns:
        y, x = map(np.concatenate, zip(*column, strict=True))
        bands = (y / (_WIDTH_BAND_LENGTH * extent_px)).astype(int)
        measurements += [
            (np.ptp(x[bands == band]), (bands == band).sum()) for band in np.unique(bands)
        ]
    widths, areas = np.array(measurements).T
    return max(extent_px, float(np.median(_repeat_by_area(widths, areas))))


def _split_component(
    y: IntArray, x: IntArray, size_px: float, stroke_width_px: float
) -> list[_Pixels]:
    """Split a long component at its narrowest rows, where two characters may touch."""
    if np.ptp(y) < _MIN_SPLIT_LENGTH * size_px:
        return [(y, x)]
    widths = ndimage.gaussian_filter1d(np.bincount(y - y.min()).astype(float), stroke_width_px / 3)
    minima, _ = find_peaks(
        -widths, -2 * stroke_width_px, distance=max(1, size_px / 4), prominence=1
    )
    part_indices = np.searchsorted(minima + y.min(), y)
    return [
        (y[part_indices == index], x[part_indices == index]) for index in np.unique(part_indices)
    ]


def _group_parts(parts: list[_Pixels], size_px: float) -> list[_Pixels]:
    """Sort `parts` along the line, and merge those whose centroids have about the same y."""
    groups: list[list[_Pixels]] = []
    group_y = -np.inf
    for y, x in sorted(parts, key=lambda part: part[0].mean()):
        if y.mean() - group_y > _MAX_GROUP_OFFSET * size_px:
            groups.append([])
            group_y = y.mean()
        groups[-1].append((y, x))
    return [
        (np.concatenate([y for y, _ in group]), np.concatenate([x for _, x in group]))
        for group in groups
    ]
