"""Make glyph revisions: candidates, stroke edits and uploads. Only this module uses a generator."""

from contextlib import suppress
from dataclasses import fields, replace
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np
import pathops

from fontforge_pipeline.charsets.reference import get_reference, has_reference
from fontforge_pipeline.core.array_types import FloatArray, Strokes
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.font_metrics import UNITS_PER_EM
from fontforge_pipeline.core.geometry import align_strokes, transform_strokes
from fontforge_pipeline.core.glyph_keys import ALTERNATE_SUFFIXES, make_glyph_key
from fontforge_pipeline.core.settings import Settings
from fontforge_pipeline.evaluation.analysis import analyze_glyph
from fontforge_pipeline.evaluation.findings import Finding
from fontforge_pipeline.evaluation.metrics import compute_metrics
from fontforge_pipeline.evaluation.result import GlyphResult, get_status
from fontforge_pipeline.evaluation.structure import HANDWRITING_TOLERANCES, StructureChecker
from fontforge_pipeline.formats.decisions import GlyphRevision
from fontforge_pipeline.formats.json_file import PARSE_ERRORS
from fontforge_pipeline.generation.factory import create_generator
from fontforge_pipeline.generation.guided_generator import check_rendered_glyph
from fontforge_pipeline.generation.plan import StrokePlan
from fontforge_pipeline.generation.protocol import GlyphGenerator
from fontforge_pipeline.models.style_registry import get_bundled_styles
from fontforge_pipeline.registration.skeleton import extract_skeleton_strokes
from fontforge_pipeline.registration.square_crop import crop_to_square
from fontforge_pipeline.review.snapshot import FontBuild
from fontforge_pipeline.review.uploads import read_upload
from fontforge_pipeline.training.style_loading import load_style
from fontforge_pipeline.vectorization.compiled_outline import compile_outline, decompile_outline
from fontforge_pipeline.vectorization.outline import Placement, from_path_data, to_path_data
from fontforge_pipeline.vectorization.tracing import rasterize_outline, trace_bitmap

CANDIDATE_COUNT = 6
_FOREGROUND_THRESHOLD = 0.5
_MIN_SAME_GLYPH_IOU = 0.93  # A regenerated glyph that overlaps this much is the font's own.
_MIN_RADIUS_EM = 0.001
_MAX_RADIUS_EM = 0.15
_EDGE_MARGIN_EM = 0.01  # Edited strokes stay this far inside the em, so that none is clipped.


class GlyphEditor:
    def __init__(self, build: FontBuild) -> None:
        self._record = build.report.build
        self._font_directory = build.font_path.parent
        self._placement = build.placement
        self._curve_type = build.glyphs.curve_type
        # A variant index seeds the generator. The lowest indices belong to the font's alternates.
        self._variant_indices = count(len(ALTERNATE_SUFFIXES) + 1)

    def is_for_build(self, build: FontBuild) -> bool:
        return build.report.build == self._record

    @cached_property
    def _settings(self) -> Settings:
        names = {field.name for field in fields(Settings)}
        try:
            values = {
                name: value for name, value in self._record["settings"].items() if name in names
            }
            return replace(Settings(**values), device="cpu")
        except PARSE_ERRORS as error:
            raise CalliFontError(
                "The QA report has invalid settings. Build the font again."
            ) from error

    @cached_property
    def _generator(self) -> GlyphGenerator:
        """The build's generator. Accepting and uploading work without its style file."""
        try:
            style_path = self._find_style_path(self._record["style"])
            fallback_fonts = tuple(map(str, self._record.get("spare_fonts", ())))
        except PARSE_ERRORS as error:
            raise CalliFontError(
                "The QA report has an invalid style. Build the font again."
            ) from error
        return create_generator(load_style(style_path), self._settings, fallback_fonts)

    def _find_style_path(self, style_record: dict[str, str]) -> Path:
        name = style_record["name"]
        if "path" not in style_record and name in get_bundled_styles():
            return get_bundled_styles()[name]
        path = self._font_directory / style_record.get("path", name)
        return path if path.exists() else Path(name)

    def attach_strokes(self, revision: GlyphRevision) -> GlyphRevision:
        """Add the generator's strokes if it reproduces the glyph, or else registered strokes."""
        if revision.strokes:
            return revision
        coverage = rasterize_outline(self._to_screen(revision))
        strokes = self._regenerate_strokes(revision.result.key, coverage)
        if strokes is None:
            strokes, _ = _extract_strokes(revision.result.char, coverage)
        return replace(revision, strokes=_flatten_strokes(strokes))

    def _regenerate_strokes(self, key: str, coverage: FloatArray) -> Strokes | None:
        font_mask = coverage > _FOREGROUND_THRESHOLD
        with suppress(CalliFontError):  # The style file may have been moved or deleted.
            for glyph in self._generator.generate_glyphs([key]):
                mask = glyph.sdf_px > 0
                is_same = (mask & font_mask).sum() > _MIN_SAME_GLYPH_IOU * (mask | font_mask).sum()
                if is_same and len(glyph.plan.strokes):
                    return glyph.plan.strokes
        return None

    def generate_candidates(self, result: GlyphResult) -> list[GlyphRevision]:
        """Return new forms of the glyph, the flagged ones last."""
        indices = [next(self._variant_indices) for _ in range(CANDIDATE_COUNT)]
        keys = [make_glyph_key(result.char, index) for index in indices]
        glyphs = self._generator.generate_glyphs(keys)
        return [
            self._make_revision(
                replace(glyph.result, variant=result.variant),
                trace_bitmap(glyph.sdf_px),
                glyph.plan.strokes,
            )
            for glyph in sorted(glyphs, key=lambda glyph: glyph.result.status == "flagged")
        ]

    def render_strokes(self, result: GlyphResult, strokes: Strokes) -> GlyphRevision:
        """Render strokes that the reviewer has moved, in em, in the build's style."""
        strokes = _clamp_strokes(strokes)
        reference = get_reference(result.char) if has_reference(result.char) else None
        if reference is not None and len(strokes) != len(reference.strokes):
            raise CalliFontError(
                f"{result.char} has {len(reference.strokes)} strokes, not {len(strokes)}."
            )
        plan = StrokePlan(strokes)
        plain_sdf_px, sdf_px = self._generator.render_plan(plan)
        findings: list[Finding] = []
        if reference is not None:
            aligned_strokes = align_strokes(strokes, reference.strokes)
            findings += StructureChecker(reference).check_strokes(
                aligned_strokes, HANDWRITING_TOLERANCES
            )
            findings += check_rendered_glyph(reference, plan, plain_sdf_px, sdf_px)
        new_result = self._evaluate_strokes(result, strokes, findings)
        return self._make_revision(new_result, trace_bitmap(sdf_px), strokes)

    def import_upload(self, revision: GlyphRevision, data: bytes, file_name: str) -> GlyphRevision:
        """Return the uploaded drawing as a replacement for `revision`."""
        screen_outline = read_upload(data, file_name, self._to_screen(revision).bounds)
        strokes, findings = _extract_strokes(
            revision.result.char, rasterize_outline(screen_outline)
        )
        result = self._evaluate_strokes(revision.result, strokes, findings)
        outline = screen_outline.transform(*Placement().to_screen.inverse())
        return self._make_revision(result, outline, strokes)

    def _to_screen(self, revision: GlyphRevision) -> pathops.Path:
        return from_path_data(revision.outline).transform(*self._placement.to_screen)

    def _evaluate_strokes(
        self, previous_result: GlyphResult, strokes: Strokes, findings: list[Finding]
    ) -> GlyphResult:
        char = previous_result.char
        score = None
        if has_reference(char):
            reference = get_reference(char)
            score = compute_metrics(strokes, reference.strokes, reference.radical_mask).score
        status = get_status(score, findings, self._settings.min_score)
        return GlyphResult(char, score, status, tuple(findings), variant=previous_result.variant)

    def _make_revision(
        self, result: GlyphResult, outline: pathops.Path, strokes: Strokes
    ) -> GlyphRevision:
        """Compile `outline`, in an em of 1,000 with y up, exactly as the font will store it."""
        curve_type = self._curve_type
        placed_outline = outline.transform(*self._placement.transform)
        compiled = compile_outline(placed_outline, [curve_type], self._placement.advance_units)[
            curve_type
        ]
        if not any(compiled.bounds):
            raise CalliFontError(f"The new outline of {result.key} is empty.")
        path_data = to_path_data(decompile_outline(compiled, curve_type))
        return GlyphRevision(result, path_data, curve_type, _flatten_strokes(strokes))


def _extract_strokes(char: str, coverage: FloatArray) -> tuple[Strokes, list[Finding]]:
    """Find the strokes, in em, of a bitmap that covers the em."""
    if not (coverage > _FOREGROUND_THRESHOLD).any():
        raise CalliFontError(f"The drawing of {char} has no ink inside the em.")
    if not has_reference(char):
        return extract_skeleton_strokes(coverage), []
    crop = crop_to_square(coverage)
    analysis = analyze_glyph(get_reference(char), crop)
    scale = crop.side_px / len(coverage)
    offset_em = np.array([crop.left_px, crop.top_px]) / len(coverage)
    return transform_strokes(analysis.registration.strokes, scale, offset_em), analysis.findings


def _clamp_strokes(strokes: Strokes) -> Strokes:
    radii = strokes[..., 2:].clip(_MIN_RADIUS_EM, _MAX_RADIUS_EM)
    margins = radii + _EDGE_MARGIN_EM
    return np.concatenate([strokes[..., :2].clip(margins, 1 - margins), radii], axis=-1)


def _flatten_strokes(strokes: Strokes) -> tuple[int, ...]:
    return tuple((strokes * UNITS_PER_EM).round().astype(int).ravel().tolist())
