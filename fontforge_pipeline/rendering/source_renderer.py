"""Render source glyphs: the initial strokes of a guided style, or a direct style's input."""

from fontforge_pipeline.charsets.reference import Reference, get_stroke_outlines, has_reference
from fontforge_pipeline.core.array_types import FloatArray, Strokes
from fontforge_pipeline.core.geometry import align_strokes
from fontforge_pipeline.core.raster import rasterize_polygons
from fontforge_pipeline.inputs.fonts import FontFace
from fontforge_pipeline.registration.register import register_strokes
from fontforge_pipeline.registration.square_crop import crop_to_square

_MIN_STROKE_CONFIDENCE = 0.3


class SourceRenderer:
    """Renders the built-in Kai or a font. The font's outlines are never copied to the output."""

    def __init__(self, font: str | None) -> None:
        self._face = FontFace(font) if font else None

    def render_glyph(self, char: str) -> FloatArray | None:
        """Return the coverage of `char` at 256 px per em, or None if the source lacks it."""
        if self._face:
            return self._face.render_glyph(char)
        return rasterize_polygons(get_stroke_outlines(char)) if has_reference(char) else None

    def get_strokes(self, reference: Reference) -> Strokes:
        """Return the font's strokes, or Kai's if it lacks the character or has another form."""
        coverage = self._face.render_glyph(reference.char) if self._face else None
        if coverage is not None:
            registration = register_strokes(reference, crop_to_square(coverage))
            if registration.confidence.min() > _MIN_STROKE_CONFIDENCE:
                return align_strokes(registration.strokes, reference.strokes)
        return reference.strokes
