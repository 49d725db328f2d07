"""The interface through which every caller uses a style, whatever its training method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.generation.glyph import GeneratedGlyph
from fontforge_pipeline.generation.plan import StrokePlan

GLYPH_BATCH_SIZE = 64  # Glyph keys in one call to a generator.

# By glyph key: the source glyph's strokes or its coverage bitmap, as the generator requires.
SourceGlyphs = Mapping[str, FloatArray]


@dataclass(frozen=True, eq=False)
class SymbolBitmap:
    """A symbol rendered at the center of the em, so that its descenders are not clipped."""

    sdf_px: FloatArray
    offset_em: FloatArray  # The (x, y) translation, y down, back to the symbol's position.


class GlyphGenerator(Protocol):
    def render_sources(self, keys: Sequence[str]) -> SourceGlyphs:
        """Return the source glyph of each key that has one, in the order of `keys`."""

    def generate_from_sources(self, sources: SourceGlyphs) -> list[GeneratedGlyph]:
        """Generate and evaluate a glyph for each source, and retry those that fail.

        No glyph depends on the other entries of `sources`.
        """

    def generate_glyphs(self, keys: Sequence[str]) -> list[GeneratedGlyph]:
        """Generate each key's glyph. Keys without a source glyph are omitted."""
        return self.generate_from_sources(self.render_sources(keys))

    def generate_symbols(self, chars: Sequence[str]) -> dict[str, SymbolBitmap]:
        """Render letters, digits, kana and punctuation."""

    def generate_for_comparison(
        self, chars: str, source_images: Sequence[FloatArray]
    ) -> list[FloatArray | None]:
        """Return each character's coverage, cropped as a sample is, or None if it has no glyph."""

    def render_plan(self, plan: StrokePlan) -> tuple[FloatArray, FloatArray]:
        """Return the plan's signed distance field with a round brush, and in the style.

        Raise CalliFontError if the style does not render strokes.
        """
