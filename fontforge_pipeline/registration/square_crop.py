"""Crop a glyph to a square of standard size, and project results back onto the source image."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image
from scipy import ndimage

from fontforge_pipeline.core.array_types import BoolArray, FloatArray
from fontforge_pipeline.core.raster import CROP_FILL_RATIO, GLYPH_SIZE_PX, coverage_to_sdf

_MIN_ANTIALIASED_SCALE = 1.3  # The source is blurred if it is reduced by more than this factor.
_ANTIALIAS_SIGMA_PX = 0.35  # In pixels of the crop.


@dataclass(frozen=True, eq=False)
class SquareCrop:
    """A square centered on the foreground, which spans CROP_FILL_RATIO of its side.

    Lengths are in pixels of `source`, a coverage image with values from 0 to 1.
    """

    source: FloatArray
    left_px: float
    top_px: float
    side_px: float

    @cached_property
    def coverage(self) -> FloatArray:
        return self.crop_layer(self.source)

    @cached_property
    def sdf_px(self) -> FloatArray:
        return coverage_to_sdf(self.coverage)

    def crop_layer(self, layer: FloatArray | BoolArray) -> FloatArray:
        """Resample the square from `layer`, which has the shape of `source`, to GLYPH_SIZE_PX."""
        values = layer.astype(np.float32)
        scale = self.side_px / GLYPH_SIZE_PX
        if scale > _MIN_ANTIALIASED_SCALE:
            values = ndimage.gaussian_filter(values, _ANTIALIAS_SIGMA_PX * scale)
        box = (self.left_px, self.top_px, self.left_px + self.side_px, self.top_px + self.side_px)
        square = Image.fromarray(values).transform(
            (GLYPH_SIZE_PX, GLYPH_SIZE_PX), Image.Transform.EXTENT, box, Image.Resampling.BICUBIC
        )
        return np.asarray(square).clip(0, 1)

    def project_to_source(self, field: FloatArray, size_px: tuple[int, int]) -> FloatArray:
        """Resample `field`, which covers the square, onto the whole source at `size_px`."""
        height, width = self.source.shape
        source_box = np.array([0, 0, width, height]) - (self.left_px, self.top_px) * 2
        box = tuple(source_box * len(field) / self.side_px)
        image = Image.fromarray(field.astype(np.float32))
        return np.asarray(
            image.transform(size_px, Image.Transform.EXTENT, box, Image.Resampling.BILINEAR)
        )


def crop_to_square(coverage: FloatArray) -> SquareCrop:
    """Return the square around the foreground. `coverage` must have a value above 0.5."""
    foreground = coverage > 0.5
    rows = np.flatnonzero(foreground.any(1))
    columns = np.flatnonzero(foreground.any(0))
    side_px = max(rows[-1] + 1 - rows[0], columns[-1] + 1 - columns[0]) / CROP_FILL_RATIO
    top_px = (rows[0] + rows[-1] + 1 - side_px) / 2
    left_px = (columns[0] + columns[-1] + 1 - side_px) / 2
    return SquareCrop(coverage, float(left_px), float(top_px), float(side_px))
