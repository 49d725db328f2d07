"""Generate with a direct style: translate the source glyph, evaluate it, and retry shifted."""

from collections.abc import Sequence
from operator import attrgetter

import numpy as np
from scipy import ndimage

from fontforge_pipeline.charsets.reference import get_reference, has_reference
from fontforge_pipeline.core.array_types import FloatArray, Strokes
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.geometry import (
    POINTS_PER_STROKE,
    fit_to_em,
    get_bounds,
    transform_strokes,
)
from fontforge_pipeline.core.glyph_keys import get_variant_index
from fontforge_pipeline.core.raster import (
    CROP_FILL_RATIO,
    GLYPH_SIZE_PX,
    resize_field,
)
from fontforge_pipeline.core.settings import Settings
from fontforge_pipeline.evaluation.analysis import analyze_glyph
from fontforge_pipeline.evaluation.metrics import compute_metrics
from fontforge_pipeline.evaluation.result import GlyphResult, get_status
from fontforge_pipeline.generation.glyph import GeneratedGlyph
from fontforge_pipeline.generation.plan import MARGIN_EM, StrokePlan
from fontforge_pipeline.generation.protocol import (
    GlyphGenerator,
    SourceGlyphs,
    SymbolBitmap,
)
from fontforge_pipeline.generation.sample_bitmaps import transform_sdf
from fontforge_pipeline.generation.symbols import draw_round_symbols
from fontforge_pipeline.inputs.fonts import find_installed_font
from fontforge_pipeline.models.device import copy_for_inference, report_out_of_memory, select_device
from fontforge_pipeline.models.generator import translate_images
from fontforge_pipeline.models.style import DirectStyle
from fontforge_pipeline.registration.square_crop import SquareCrop, crop_to_square
from fontforge_pipeline.rendering.source_renderer import SourceRenderer

_MAX_ATTEMPTS = 4  # Each attempt requires a registration.
_MAX_SHIFT_EM = 0.02
_MIN_FOREGROUND_FRACTION = 0.002  # An output with less foreground counts as blank.
_SCALE_WITHOUT_REFERENCE = 0.95  # From the square crop to the em.


def find_training_source_font(style: DirectStyle) -> str | None:
    """Return the installed font that `style` was trained from, or None for the built-in Kai."""
    font = style.source_font and find_installed_font([style.source_font])
    if style.source_font and not font:
        raise CalliFontError(
            f"The style was trained from {style.source_font}, which is not installed. "
            "Give it with --source-font."
        )
    return font


class DirectGlyphGenerator(GlyphGenerator):
    def __init__(self, style: DirectStyle, settings: Settings) -> None:
        self._settings = settings
        self._size_px = style.size_px
        with report_out_of_memory():
            self._generator = copy_for_inference(style.generator, select_device(settings.device))
        self.source = SourceRenderer(settings.source_font or find_training_source_font(style))

    def render_sources(self, keys: Sequence[str]) -> SourceGlyphs:
        images = {key: self.source.render_glyph(key[0]) for key in keys}
        return {
            key: crop_to_square(image).coverage
            for key, image in images.items()
            if image is not None
        }

    def generate_from_sources(self, sources: SourceGlyphs) -> list[GeneratedGlyph]:
        """Return each key's best attempt. A key is omitted if all its attempts are blank."""
        best: dict[str, GeneratedGlyph] = {}
        for attempt in range(1, min(self._settings.attempts, _MAX_ATTEMPTS) + 1):
            pending_keys = [
                key for key in sources if key not in best or best[key].result.status == "flagged"
            ]
            outputs = self.translate_sources(
                [self._shift_source(sources[key], key, attempt) for key in pending_keys]
            )
            for key, coverage in zip(pending_keys, outputs, strict=True):
                if (coverage > 0.5).mean() > _MIN_FOREGROUND_FRACTION:
                    glyph = self._build_glyph(key, resize_field(coverage, GLYPH_SIZE_PX), attempt)
                    candidates = (best.get(key, glyph), glyph)
                    best[key] = min(candidates, key=attrgetter("result.defect_sort_key"))
        return [best[key] for key in sources if key in best]

    def generate_symbols(self, chars: Sequence[str]) -> dict[str, SymbolBitmap]:
        return draw_round_symbols(chars, self._settings.stroke_width_scale)

    def generate_for_comparison(
        self, chars: str, source_images: Sequence[FloatArray]
    ) -> list[FloatArray | None]:
        """Return the network's output unfiltered, as the paper measures it."""
        return [*self.translate_sources(source_images)]

    def render_plan(self, plan: StrokePlan) -> tuple[FloatArray, FloatArray]:
        raise CalliFontError(
            "A direct style has no strokes to render. Select a candidate or upload a glyph."
        )

    def translate_sources(self, sources: Sequence[FloatArray]) -> list[FloatArray]:
        """Return the generator's output coverage for each square source image."""
        if not sources:
            return []
        inputs = np.array([resize_field(source, self._size_px) for source in sources])
        with report_out_of_memory():
            return list(translate_images(self._generator, inputs))

    def _shift_source(self, source: FloatArray, key: str, attempt: int) -> FloatArray:
        """Shift `source` at random, except for the first attempt at a default glyph with seed 0."""
        entropy = [self._settings.seed, get_variant_index(key), attempt - 1]
        if not any(entropy):
            return source
        rng = np.random.default_rng([ord(key[0]), *entropy])
        shift_em = rng.uniform(-_MAX_SHIFT_EM, _MAX_SHIFT_EM, 2)
        return ndimage.shift(source, shift_em * GLYPH_SIZE_PX, order=1)

    def _build_glyph(self, key: str, coverage: FloatArray, attempt: int) -> GeneratedGlyph:
        """Evaluate the generator's output, and position it in the em."""
        crop = crop_to_square(coverage)
        result, strokes = self._evaluate_crop(key, crop, attempt)
        scale, shift = _get_em_transform(key[0])
        sdf_px = transform_sdf(crop.sdf_px, scale, shift, self._settings.stroke_width_scale)
        return GeneratedGlyph(result, StrokePlan(transform_strokes(strokes, scale, shift)), sdf_px)

    def _evaluate_crop(
        self, key: str, crop: SquareCrop, attempt: int
    ) -> tuple[GlyphResult, Strokes]:
        """Return the result and the registered strokes, which are empty without a reference."""
        char = key[0]
        strokes: Strokes = np.zeros((0, POINTS_PER_STROKE, 3), np.float32)
        score = None
        findings = []
        if has_reference(char):
            reference = get_reference(char)
            analysis = analyze_glyph(reference, crop)
            strokes = analysis.registration.strokes
            findings = analysis.findings
            reference_strokes = fit_to_em(reference.strokes, CROP_FILL_RATIO)
            score = compute_metrics(strokes, reference_strokes, reference.radical_mask).score
        status = get_status(score, findings, self._settings.min_score, attempt)
        variant = get_variant_index(key) or None
        result = GlyphResult(char, score, status, tuple(findings), attempt, "direct", variant)
        return result, strokes


def _get_em_transform(char: str) -> tuple[float, FloatArray]:
    """Return the scale and shift from the square crop to the em.

    Cropping makes 口 as large as 疆, so the size and position come from the reference strokes.
    """
    scale = _SCALE_WITHOUT_REFERENCE
    center = np.full(2, 0.5)
    if has_reference(char):
        low, high = get_bounds(get_reference(char).strokes)
        scale = min(float((high - low).max()), 1 - 2 * MARGIN_EM) / CROP_FILL_RATIO
        center = (low + high) / 2
    max_offset_em = 0.5 - scale * CROP_FILL_RATIO / 2
    return scale, center.clip(0.5 - max_offset_em, 0.5 + max_offset_em) - scale / 2
