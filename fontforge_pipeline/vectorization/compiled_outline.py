"""Compile an outline for a font: integer coordinates, the right direction and no intersections."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Literal

import numpy as np
import pathops
from fontTools.misc.arrayTools import intRect
from fontTools.misc.psCharStrings import T2CharString
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib.tables._g_l_y_f import Glyph

from fontforge_pipeline.core.array_types import FloatArray, IntArray
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.font_metrics import UNITS_PER_EM
from fontforge_pipeline.vectorization.cleanup import (
    MAX_CURVE_ERROR_UNITS,
    MIN_SEGMENT_UNITS,
    convert_to_cubic,
    convert_to_quadratic,
)

CurveType = Literal["quadratic", "cubic"]

_PATCH_RADII_UNITS = (2, 2, 3, 3, 4, 5, 6, 8)  # One for each attempt at a local repair.
_RETRACE_BLURS_PX = (1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0)


@dataclass(frozen=True)
class CompiledOutline:
    """One glyph's data: a `glyf` entry if quadratic, a Type 2 charstring if cubic."""

    program: bytes
    advance_units: int
    bounds: tuple[int, int, int, int]
    point_count: int = 0  # For a `glyf` entry only.
    contour_count: int = 0  # For a `glyf` entry only.


def compile_outline(
    outline: pathops.Path, curve_types: Collection[CurveType], advance_units: int = UNITS_PER_EM
) -> dict[CurveType, CompiledOutline]:
    """Compile any closed contours. The result passes `validation.find_defects`."""
    return {
        curve_type: _compile_with_repair(outline, curve_type, advance_units)
        for curve_type in curve_types
    }


def compile_traced_outline(
    outline: pathops.Path, curve_types: Collection[CurveType], advance_units: int
) -> dict[CurveType, CompiledOutline]:
    """Compile as `compile_outline` does, but faster if contours are as potrace makes them."""
    return {
        curve_type: _compile_directly(outline, curve_type, advance_units)
        or _compile_with_repair(outline, curve_type, advance_units)
        for curve_type in curve_types
    }


def compile_final_outline(
    outline: pathops.Path, curve_type: CurveType, advance_units: int
) -> CompiledOutline:
    """Encode an outline that is already valid and of `curve_type`, without changing it."""
    if curve_type == "cubic":
        pen = T2CharStringPen(_get_charstring_width(advance_units), None)
        outline.draw(pen)
        charstring = pen.getCharString()
        charstring.compile()
        return CompiledOutline(charstring.bytecode, advance_units, intRect(outline.bounds))
    pen = TTGlyphPen(None)
    outline.draw(pen)
    glyph = pen.glyph()
    if not glyph.numberOfContours:
        return CompiledOutline(b"", advance_units, (0, 0, 0, 0))
    program = glyph.compile(None)
    bounds = (glyph.xMin, glyph.yMin, glyph.xMax, glyph.yMax)
    return CompiledOutline(
        program, advance_units, bounds, len(glyph.coordinates), glyph.numberOfContours
    )


def decompile_outline(compiled: CompiledOutline, curve_type: CurveType) -> pathops.Path:
    outline = pathops.Path()
    if curve_type == "cubic":
        private = SimpleNamespace(nominalWidthX=0, defaultWidthX=UNITS_PER_EM)
        T2CharString(compiled.program, private=private).draw(outline.getPen())
    else:
        glyph = Glyph(compiled.program)
        glyph.expand(None)
        glyph.draw(outline.getPen(), None)
    return outline


def _get_charstring_width(advance_units: int) -> int | None:
    return None if advance_units == UNITS_PER_EM else advance_units


def _compute_bounds(points: FloatArray | IntArray) -> tuple[int, int, int, int]:
    left, bottom = map(int, points.min(0))
    right, top = map(int, points.max(0))
    return left, bottom, right, top


def _compile_directly(
    outline: pathops.Path, curve_type: CurveType, advance_units: int
) -> CompiledOutline | None:
    """Fit and encode counterclockwise contours. Return None if the result has a defect."""
    # These modules import Numba, which commands that only read outlines should not wait for.
    from fontforge_pipeline.vectorization.charstring import encode_charstring
    from fontforge_pipeline.vectorization.cubic_fit import fit_cubics
    from fontforge_pipeline.vectorization.glyf_entry import encode_glyf_entry
    from fontforge_pipeline.vectorization.quadratic_fit import fit_quadratics
    from fontforge_pipeline.vectorization.segments import extract_segments
    from fontforge_pipeline.vectorization.validation import find_defects

    segments = extract_segments(outline)
    if curve_type == "cubic":
        segments = fit_cubics(segments, MIN_SEGMENT_UNITS)
        if not len(segments.points) or len(find_defects(segments, is_clockwise=False)):
            return None
        program = encode_charstring(segments, _get_charstring_width(advance_units))
        # The pieces are monotonic, so their ends give the bounds.
        bounds = _compute_bounds(segments.points[:, :1].copy().view(np.float64))
        return CompiledOutline(program, advance_units, bounds)
    contours = fit_quadratics(segments, MAX_CURVE_ERROR_UNITS, MIN_SEGMENT_UNITS)
    if not len(contours.points) or len(find_defects(contours.to_segments(), is_clockwise=True)):
        return None
    bounds = _compute_bounds(contours.points[:, :2])
    program = encode_glyf_entry(contours, bounds)
    return CompiledOutline(program, advance_units, bounds, *map(len, contours))


def _compile_with_repair(
    outline: pathops.Path, curve_type: CurveType, advance_units: int
) -> CompiledOutline:
    """Remove overlaps, then cover remaining defects with ink, and as a last resort retrace."""
    from fontforge_pipeline.vectorization.repair import cover_defects, retrace_outline
    from fontforge_pipeline.vectorization.segments import extract_segments
    from fontforge_pipeline.vectorization.validation import find_defects

    is_quadratic = curve_type == "quadratic"
    convert_curves = convert_to_quadratic if is_quadratic else convert_to_cubic
    with suppress(pathops.PathOpsError):  # Skia fails on some nearly coincident curves.
        path = outline
        for radius_units in _PATCH_RADII_UNITS:
            compiled = compile_final_outline(convert_curves(path), curve_type, advance_units)
            path = decompile_outline(compiled, curve_type)
            defects = find_defects(extract_segments(path), is_clockwise=is_quadratic)
            if not len(defects):
                return compiled
            path = cover_defects(path, defects, radius_units)
    for blur_px in _RETRACE_BLURS_PX:
        retraced = _compile_directly(retrace_outline(outline, blur_px), curve_type, advance_units)
        if retraced:
            return retraced
    raise CalliFontError("The outline intersects itself in a way that cannot be repaired.")
