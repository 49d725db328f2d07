"""Create the glyph generator for a style. No other module depends on the style's method."""

from collections.abc import Sequence

from fontforge_pipeline.core.raster import GLYPH_SIZE_PX
from fontforge_pipeline.core.settings import Settings
from fontforge_pipeline.generation.guided_generator import GuidedGlyphGenerator
from fontforge_pipeline.generation.protocol import GlyphGenerator
from fontforge_pipeline.generation.translator import DirectGlyphGenerator, find_training_source_font
from fontforge_pipeline.models.style import DirectStyle, Style


def create_generator(
    style: Style, settings: Settings, fallback_fonts: Sequence[str] = ()
) -> GlyphGenerator:
    """`fallback_fonts` supply the hanzi that have no reference strokes."""
    if isinstance(style, DirectStyle):
        return DirectGlyphGenerator(style, settings)
    return GuidedGlyphGenerator(style, settings, fallback_fonts)


def find_default_source_font(style: Style) -> str | None:
    """Return the source font to use when none is given, or None for the built-in Kai."""
    return find_training_source_font(style) if isinstance(style, DirectStyle) else None


def get_native_size_px(style: Style) -> int:
    """Return the side of the bitmaps that the style's network was trained on."""
    return style.size_px if isinstance(style, DirectStyle) else GLYPH_SIZE_PX
