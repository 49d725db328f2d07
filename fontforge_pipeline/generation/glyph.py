"""A character as it will be traced."""

from dataclasses import dataclass

from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.evaluation.result import GlyphResult
from fontforge_pipeline.generation.plan import StrokePlan


@dataclass(frozen=True, eq=False)
class GeneratedGlyph:
    result: GlyphResult
    plan: StrokePlan
    sdf_px: FloatArray  # Over the em, y down, positive in ink.
