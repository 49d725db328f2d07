"""Match the size, position and advance of generated glyphs to those of an existing font."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from fontTools.ttLib import TTFont

from fontforge_pipeline.core.settings import Settings
from fontforge_pipeline.generation.factory import create_generator
from fontforge_pipeline.models.style import GuidedStyle, Style
from fontforge_pipeline.vectorization.outline import Placement, get_glyph_outline
from fontforge_pipeline.vectorization.tracing import trace_bitmap

_MAX_COMPARED_CHARS = 80
_SCALE_DECIMALS = 4
_SHIFT_DECIMALS = 1


@dataclass(frozen=True)
class FontMeasurements:
    bounds: dict[str, tuple[float, float, float, float]]  # By character, in the font's units.
    advance_units: int  # The median advance of those characters.
    template_glyph: str  # The name of a glyph with that advance.


def measure_font(font: TTFont, hanzi: Sequence[str], sample_chars: str) -> FontMeasurements:
    """Measure some of `hanzi`, which `font` draws and which have reference strokes.

    Characters outside `sample_chars` are preferred: like the missing ones, they were not
    trained on.
    """
    sample_set = set(sample_chars)
    held_out = [char for char in hanzi if char not in sample_set]
    chars = held_out[:: len(held_out) // _MAX_COMPARED_CHARS + 1]
    if len(held_out) < _MAX_COMPARED_CHARS:
        chars += sample_chars[: _MAX_COMPARED_CHARS - len(chars)]
    cmap = font.getBestCmap()
    glyph_names = {char: cmap[ord(char)] for char in chars}
    by_advance = sorted(glyph_names.values(), key=lambda name: font["hmtx"][name][0])
    template_glyph = by_advance[len(by_advance) // 2]
    bounds = {char: get_glyph_outline(font, name).bounds for char, name in glyph_names.items()}
    return FontMeasurements(bounds, font["hmtx"][template_glyph][0], template_glyph)


def fit_placement(style: Style, settings: Settings, measurements: FontMeasurements) -> Placement:
    """Generate the measured characters, and fit their bounds to the font's by the median."""
    assert isinstance(style, GuidedStyle)
    # The missing characters have no samples, so the measured ones must not use theirs.
    generator = create_generator(replace(style, samples=()), settings)
    glyphs = generator.generate_glyphs(list(measurements.bounds))
    generated = np.array([trace_bitmap(glyph.sdf_px).bounds for glyph in glyphs])
    target = np.array([measurements.bounds[glyph.result.char] for glyph in glyphs])
    generated_sizes = (generated[:, 2:] - generated[:, :2]).clip(min=1)
    scale = np.median((target[:, 2:] - target[:, :2]) / generated_sizes, 0)
    generated_centers = (generated[:, :2] + generated[:, 2:]) / 2
    target_centers = (target[:, :2] + target[:, 2:]) / 2
    shift = np.median(target_centers - scale * generated_centers, 0)
    scale_x, scale_y = scale.round(_SCALE_DECIMALS).tolist()
    shift_x, shift_y = shift.round(_SHIFT_DECIMALS).tolist()
    return Placement(scale_x, scale_y, shift_x, shift_y, measurements.advance_units)
