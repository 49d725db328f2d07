"""Reference outlines for pages, and drawing outlines on a PDF canvas."""

from typing import TYPE_CHECKING

import pathops
from fontTools.pens.basePen import BasePen

from fontforge_pipeline.charsets.reference import get_stroke_outlines, has_reference
from fontforge_pipeline.charsets.symbols import get_symbol_outline, has_symbol
from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.font_metrics import UNITS_PER_EM
from fontforge_pipeline.core.glyph_keys import NOTDEF
from fontforge_pipeline.vectorization.cleanup import Point
from fontforge_pipeline.vectorization.outline import Placement, to_path_data

if TYPE_CHECKING:
    from reportlab.pdfgen.canvas import Canvas

_NONZERO_FILL = 1  # ReportLab's FILL_NON_ZERO.


def get_reference_outline(char: str) -> pathops.Path:
    """Return the built-in Kai's glyph in a 1,000-unit square, y down."""
    if has_reference(char):
        return _build_polygon_outline(get_stroke_outlines(char))
    outline, _ = get_symbol_outline(char if has_symbol(char) else NOTDEF)
    return outline.transform(*Placement().to_screen)


def get_reference_stroke_paths(char: str) -> list[str]:
    """Return path data for each reference stroke of `char`, in a 1,000-unit square, y down."""
    polygons = get_stroke_outlines(char) if has_reference(char) else []
    return [to_path_data(_build_polygon_outline([polygon])) for polygon in polygons]


def _build_polygon_outline(polygons: list[FloatArray]) -> pathops.Path:
    path = pathops.Path()
    for polygon in polygons:
        first, *rest = (polygon * UNITS_PER_EM).round().tolist()
        path.moveTo(*first)
        for point in rest:
            path.lineTo(*point)
        path.close()
    return path


class _PdfPen(BasePen):  # type: ignore[misc]
    """BasePen turns quadratic curves into the cubic ones that PDF has."""

    def __init__(self, canvas: "Canvas") -> None:
        super().__init__()
        self.path = canvas.beginPath()

    def _moveTo(self, point: Point) -> None:
        self.path.moveTo(*point)

    def _lineTo(self, point: Point) -> None:
        self.path.lineTo(*point)

    def _curveToOne(self, first: Point, second: Point, end: Point) -> None:
        self.path.curveTo(*first, *second, *end)

    def _closePath(self) -> None:
        self.path.close()


def draw_outline(canvas: "Canvas", outline: pathops.Path) -> None:
    if outline.points:
        pen = _PdfPen(canvas)
        outline.draw(pen)
        canvas.drawPath(pen.path, stroke=0, fill=1, fillMode=_NONZERO_FILL)
