"""One glyph's compiled outlines and evaluation result."""

from dataclasses import dataclass

from fontforge_pipeline.core.array_types import FloatArray, Strokes
from fontforge_pipeline.evaluation.result import GlyphResult
from fontforge_pipeline.vectorization.compiled_outline import (
    CompiledOutline,
    CurveType,
)


@dataclass(frozen=True, eq=False)
class CompiledGlyph:
    key: str
    outlines: dict[CurveType, CompiledOutline]
    result: GlyphResult | None = None  # For hanzi only.
    strokes: Strokes | None = None  # For hanzi only.
    margins: FloatArray | None = None  # For kerned letters only: (2, heights), left and right.
