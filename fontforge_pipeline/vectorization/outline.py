"""Outlines as SVG path data, in font units with y up, and their placement in another font."""

from dataclasses import dataclass

import pathops
from fontTools.misc.transform import Transform
from fontTools.pens.svgPathPen import SVGPathPen
from fontTools.svgLib.path import parse_path
from fontTools.ttLib import TTFont

from fontforge_pipeline.core.font_metrics import ASCENT, UNITS_PER_EM

MAX_COORDINATE_UNITS = 16_000  # TrueType stores differences in 16 bits.
_MAX_POINT_COUNT = 30_000


@dataclass(frozen=True)
class Placement:
    """The mapping from the 1,000-unit em to a font's units. It is the identity for `build`."""

    scale_x: float = 1.0
    scale_y: float = 1.0
    shift_x: float = 0.0
    shift_y: float = 0.0
    advance_units: int = UNITS_PER_EM

    @property
    def transform(self) -> Transform:
        return Transform(self.scale_x, 0, 0, self.scale_y, self.shift_x, self.shift_y)

    @property
    def to_screen(self) -> Transform:
        """The transform from the font's units to a 1,000-unit square with y down."""
        return Transform(1, 0, 0, -1, 0, ASCENT).transform(self.transform.inverse())


def get_glyph_outline(font: TTFont, name: str) -> pathops.Path:
    glyphs = font.getGlyphSet()
    outline = pathops.Path()
    glyphs[name].draw(outline.getPen(glyphs))
    return outline


def to_path_data(outline: pathops.Path) -> str:
    pen = SVGPathPen(None, lambda number: f"{round(number, 1):g}")
    outline.draw(pen)
    return pen.getCommands()


def from_path_data(data: str) -> pathops.Path:
    """Parse `data`. Raise ValueError unless it has closed contours that a font can store."""
    outline = pathops.Path()
    try:
        parse_path(data, outline.getPen(allow_open_paths=False))
    except (IndexError, TypeError, AssertionError, ArithmeticError, pathops.PathOpsError) as error:
        raise ValueError("The path data is not a list of closed contours.") from error
    points = outline.points
    if not 0 < len(points) < _MAX_POINT_COUNT:
        raise ValueError(f"The path has {len(points)} points, not 1 to {_MAX_POINT_COUNT - 1}.")
    if not all(abs(value) < MAX_COORDINATE_UNITS for point in points for value in point):
        raise ValueError(f"A coordinate of the path exceeds {MAX_COORDINATE_UNITS} units.")
    return outline
