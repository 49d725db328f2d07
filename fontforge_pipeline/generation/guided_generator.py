"""Generate glyphs in a guided style: sample strokes, check them, render them, and check the ink."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from fontforge_pipeline.charsets.reference import Reference, get_reference, has_reference
from fontforge_pipeline.charsets.sets import is_hanzi
from fontforge_pipeline.core.array_types import FloatArray, Strokes
from fontforge_pipeline.core.geometry import fit_to_em
from fontforge_pipeline.core.glyph_keys import get_variant_index
from fontforge_pipeline.core.raster import resize_field, sdf_to_coverage
from fontforge_pipeline.core.settings import Settings
from fontforge_pipeline.evaluation.coverage_checks import check_extra_ink, check_stroke_coverage
from fontforge_pipeline.evaluation.findings import Finding
from fontforge_pipeline.evaluation.result import GlyphResult, get_status
from fontforge_pipeline.generation.candidate_search import (
    Candidate,
    CandidateSearch,
    measure_legibility,
)
from fontforge_pipeline.generation.glyph import GeneratedGlyph
from fontforge_pipeline.generation.neural_renderer import MAX_SPREAD_PX, NeuralRenderer
from fontforge_pipeline.generation.plan import StrokePlan
from fontforge_pipeline.generation.protocol import GlyphGenerator, SourceGlyphs, SymbolBitmap
from fontforge_pipeline.generation.sample_bitmaps import (
    SampleBitmaps,
    place_sample,
    request_restoration,
)
from fontforge_pipeline.generation.stroke_synthesizer import PlanRequest, StrokeSynthesizer
from fontforge_pipeline.generation.symbols import get_symbol_centerlines, plan_symbols
from fontforge_pipeline.inputs.fonts import FontFace
from fontforge_pipeline.models.device import select_device
from fontforge_pipeline.models.style import GuidedStyle
from fontforge_pipeline.registration.skeleton import extract_skeleton_strokes
from fontforge_pipeline.registration.square_crop import crop_to_square
from fontforge_pipeline.rendering.source_renderer import SourceRenderer

_MIN_BLOT_AREA_PX = 30.0
_SKELETON_SIZE_PX = 192
_SKELETON_FILL_RATIO = 0.92
# Skeleton strokes may be split or out of order, and cannot be checked, so their layout is kept.
_SKELETON_STRENGTH = 0.2


class GuidedGlyphGenerator(GlyphGenerator):
    def __init__(
        self, style: GuidedStyle, settings: Settings, fallback_fonts: Sequence[str] = ()
    ) -> None:
        device = select_device(settings.device)
        self._settings = settings
        self._fallback_fonts = fallback_fonts
        self._source_renderer = SourceRenderer(settings.source_font)
        self._samples = SampleBitmaps(style.samples)
        self._symbol_bitmaps = style.symbols
        self._synthesizer = StrokeSynthesizer(style, device)
        self.renderer = NeuralRenderer(style.renderer, style.brush, device)

    def render_sources(self, keys: Sequence[str]) -> SourceGlyphs:
        sources = {key: self._get_source_strokes(key[0]) for key in keys}
        return {key: strokes for key, strokes in sources.items() if strokes is not None}

    def generate_from_sources(self, sources: SourceGlyphs) -> list[GeneratedGlyph]:
        searches = [
            CandidateSearch(key, strokes, self._settings)
            for key, strokes in sources.items()
            if has_reference(key[0])
        ]
        skeletons = {key: strokes for key, strokes in sources.items() if not has_reference(key[0])}
        glyphs = self._run_searches(searches) | self._generate_from_skeletons(skeletons)
        return [glyphs[key] for key in sources]

    def generate_symbols(self, chars: Sequence[str]) -> dict[str, SymbolBitmap]:
        centerlines = {char: get_symbol_centerlines(char) for char in chars}
        plans = plan_symbols(
            {char: lines for char, (lines, _) in centerlines.items()},
            self._synthesizer,
            self._symbol_bitmaps,
            self._settings,
        )
        return {
            char: SymbolBitmap(sdf_px, centerlines[char][1])
            for char, (_, sdf_px) in zip(
                centerlines, self.renderer.render_plans(plans), strict=True
            )
        }

    def generate_for_comparison(
        self, chars: str, source_images: Sequence[FloatArray]
    ) -> list[FloatArray | None]:
        coverages = {
            glyph.result.char: crop_to_square(sdf_to_coverage(glyph.sdf_px)).coverage
            for glyph in self.generate_glyphs(chars)
        }
        return [coverages.get(char) for char in chars]

    def render_plan(self, plan: StrokePlan) -> tuple[FloatArray, FloatArray]:
        return self.renderer.render_plans([plan])[0]

    def _run_searches(self, searches: list[CandidateSearch]) -> dict[str, GeneratedGlyph]:
        """Advance all searches in step, so that every network sees whole batches."""
        self._add_samples(searches)
        glyphs = {}
        while searches:
            selected = self._select_candidates(searches)
            plans = [self._apply_weight(candidate) for candidate in selected]
            fields = self.renderer.render_plans(plans)
            unfinished = []
            for search, candidate, plan, (drawn, rendered) in zip(
                searches, selected, plans, fields, strict=True
            ):
                findings = check_rendered_glyph(search.checker.reference, plan, drawn, rendered)
                is_new_failure = bool(findings) and not candidate.findings
                candidate.findings = list(dict.fromkeys([*candidate.findings, *findings]))
                glyphs[search.key] = GeneratedGlyph(search.get_result(candidate), plan, rendered)
                if is_new_failure:
                    unfinished.append(search)
            searches = unfinished
        return glyphs

    def _add_samples(self, searches: Sequence[CandidateSearch]) -> None:
        """Make the writer's own sample, where there is a valid one, the first candidate."""
        requests = {}
        for search in searches:
            sample = self._samples.select_sample(search.checker, get_variant_index(search.key))
            if sample and sample.bitmap_png:
                radius = self._synthesizer.get_mean_radius(search.checker.reference.strokes)
                radius *= self._settings.stroke_width_scale
                search.add_candidate(place_sample(sample, radius), None)
            elif sample:
                requests[search] = request_restoration(sample, search.build_request())
        self._add_candidates(requests)
        measure_legibility([search for search in searches if search.candidates])

    def _select_candidates(self, searches: Sequence[CandidateSearch]) -> list[Candidate]:
        selected = {search: search.select_candidate() for search in searches}
        while pending := [search for search in searches if selected[search] is None]:
            self._add_candidates({search: search.build_request() for search in pending})
            measure_legibility(pending)
            selected |= {search: search.select_candidate() for search in pending}
        return [candidate for candidate in selected.values() if candidate]

    def _add_candidates(self, requests: Mapping[CandidateSearch, PlanRequest]) -> None:
        plans = self._synthesizer.synthesize_plans([*requests.values()])
        for (search, request), plan in zip(requests.items(), plans, strict=True):
            search.add_candidate(plan, request)

    def _apply_weight(self, candidate: Candidate) -> StrokePlan:
        """The search runs at the regular weight, so that a family's weights have the same paths."""
        if candidate.request is None:  # A sample's bitmap was placed at the build's weight.
            return candidate.plan
        return candidate.plan.transform(1, np.zeros(2), self._settings.stroke_width_scale)

    @cached_property
    def _fallback_faces(self) -> list[FontFace]:
        return [FontFace(font) for font in self._fallback_fonts]

    def _get_source_strokes(self, char: str) -> Strokes | None:
        """Return the source font's strokes or, without reference strokes, a font's skeleton."""
        if has_reference(char):
            return self._source_renderer.get_strokes(get_reference(char))
        for face in self._fallback_faces if is_hanzi(char) else ():
            if (coverage := face.render_glyph(char)) is not None:
                image = resize_field(crop_to_square(coverage).coverage, _SKELETON_SIZE_PX)
                return fit_to_em(extract_skeleton_strokes(image), _SKELETON_FILL_RATIO)
        return None

    def _generate_from_skeletons(self, skeletons: SourceGlyphs) -> dict[str, GeneratedGlyph]:
        settings = self._settings
        requests = [
            PlanRequest(
                strokes,
                strokes,
                None,
                (settings.seed, ord(key[0]), get_variant_index(key)),
                strength=_SKELETON_STRENGTH,
                width_scale=settings.stroke_width_scale,
            )
            for key, strokes in skeletons.items()
        ]
        plans = self._synthesizer.synthesize_plans(requests)
        status = get_status(None, (), settings.min_score)
        glyphs = {}
        for key, plan, (_, sdf_px) in zip(
            skeletons, plans, self.renderer.render_plans(plans), strict=True
        ):
            variant = get_variant_index(key) or None
            result = GlyphResult(key[0], None, status, origin="skeleton", variant=variant)
            glyphs[key] = GeneratedGlyph(result, plan, sdf_px)
        return glyphs


def check_rendered_glyph(
    reference: Reference, plan: StrokePlan, drawn_sdf_px: FloatArray, rendered_sdf_px: FloatArray
) -> list[Finding]:
    """Check the rendered ink against the plan, which `drawn_sdf_px` shows with a round brush."""
    is_unplanned = (rendered_sdf_px > 0) & (drawn_sdf_px < -MAX_SPREAD_PX)
    return [
        *check_stroke_coverage(reference, plan.strokes, rendered_sdf_px),
        *check_extra_ink(reference, plan.strokes, is_unplanned, _MIN_BLOT_AREA_PX),
    ]
