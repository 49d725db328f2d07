"""Evaluate an image, a directory of images or a font, stroke by stroke."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from fontforge_pipeline.charsets.reference import Reference, get_reference, has_reference
from fontforge_pipeline.core.array_types import FloatArray, Strokes
from fontforge_pipeline.core.errors import CalliFontError, describe_char
from fontforge_pipeline.core.files import encode_png
from fontforge_pipeline.core.geometry import fit_to_em, transform_strokes
from fontforge_pipeline.core.ownership import require_replaceable, write_outputs
from fontforge_pipeline.core.parallel import map_parallel
from fontforge_pipeline.core.progress import ProgressCallback, ignore_progress, track_progress
from fontforge_pipeline.core.raster import CROP_FILL_RATIO
from fontforge_pipeline.core.settings import Settings
from fontforge_pipeline.evaluation.analysis import GlyphAnalysis, analyze_glyph
from fontforge_pipeline.evaluation.metrics import compute_metrics
from fontforge_pipeline.evaluation.result import GlyphResult, get_status
from fontforge_pipeline.formats.qa_report import Report
from fontforge_pipeline.inputs.images import read_image
from fontforge_pipeline.inputs.sample_dataset import SampleDataset, SampleEntry
from fontforge_pipeline.inputs.samples import parse_label
from fontforge_pipeline.proofs.stroke_overlay import draw_stroke_overlay, stack_horizontally
from fontforge_pipeline.registration.extraction import predict_stroke_logits
from fontforge_pipeline.registration.square_crop import SquareCrop, crop_to_square

_MIN_GLYPHS_PER_PROCESS = 100


@dataclass(frozen=True, eq=False)
class _AnalyzedImage:
    reference: Reference
    crop: SquareCrop
    analysis: GlyphAnalysis

    @property
    def uncropped_strokes(self) -> Strokes:
        """The strokes in the square around the whole image, which keeps position and size."""
        height_px, width_px = self.crop.source.shape
        side_px = max(height_px, width_px)
        left_px = self.crop.left_px + (side_px - width_px) / 2
        top_px = self.crop.top_px + (side_px - height_px) / 2
        offset = np.array([left_px, top_px]) / side_px
        strokes = self.analysis.registration.strokes
        return transform_strokes(strokes, self.crop.side_px / side_px, offset)

    def draw_overlay(self, weak_strokes: list[int]) -> Image.Image:
        registration = self.analysis.registration
        logits = predict_stroke_logits(self.reference, self.crop, registration)
        return draw_stroke_overlay(self.crop, registration.strokes, logits, weak_strokes)


def score(
    path: str | Path,
    *,
    char: str | None = None,
    model: str | Path | None = None,
    picture: str | Path | None = None,
    min_score: float = Settings.min_score,
    progress: ProgressCallback = ignore_progress,
    force: bool = False,
) -> Report:
    """Compare with the reference strokes, or with `model`: an image of the same character."""
    min_score = Settings(min_score=min_score).min_score  # Validates the range.
    dataset = SampleDataset(path, char or (parse_label(Path(model)) if model else None))
    entries = dataset.entries
    if picture:
        if len(entries) > 1 or Path(picture).suffix.lower() != ".png":
            raise CalliFontError(
                f"--picture {picture} must be a .png of one glyph. "
                "Give one image, or a font and --char."
            )
        require_replaceable([Path(picture)], [*dataset.files, Path(model or path)], force=force)
    reference_image = _analyze_reference_image(Path(model), entries) if model else None
    if len(entries) == 1:  # The only input's error is raised, and not reported in a row.
        return Report([_score_entry(dataset, reference_image, min_score, entries[0], picture)])
    score_entry = partial(_score_entry_or_skip, dataset, reference_image, min_score)
    results = map_parallel(score_entry, entries, _MIN_GLYPHS_PER_PROCESS)
    return Report(list(track_progress(progress, "Scoring", results, len(entries))))


def _analyze_image(char: str, coverage: FloatArray) -> _AnalyzedImage:
    reference = get_reference(char)
    crop = crop_to_square(coverage)
    return _AnalyzedImage(reference, crop, analyze_glyph(reference, crop))


def _analyze_reference_image(path: Path, entries: list[SampleEntry]) -> _AnalyzedImage:
    char, *other_chars = {entry.char for entry in entries}
    if other_chars or char is None:
        raise CalliFontError(f"Give --char to say which one character {path} shows.")
    return _analyze_image(char, read_image(path).coverage)


def _score_entry_or_skip(
    dataset: SampleDataset,
    reference_image: _AnalyzedImage | None,
    min_score: float,
    entry: SampleEntry,
) -> GlyphResult:
    try:
        return _score_entry(dataset, reference_image, min_score, entry)
    except CalliFontError as error:
        return _make_unchecked_result(entry, str(error))


def _make_unchecked_result(entry: SampleEntry, message: str) -> GlyphResult:
    return GlyphResult(entry.char or "", None, "unchecked", file=entry.file_name, message=message)


def _score_entry(
    dataset: SampleDataset,
    reference_image: _AnalyzedImage | None,
    min_score: float,
    entry: SampleEntry,
    overlay_path: str | Path | None = None,
) -> GlyphResult:
    char, sample = dataset.read_sample(entry)
    if not has_reference(char):
        message = f"There are no reference strokes for {describe_char(char)}."
        return _make_unchecked_result(entry, message)
    image = _analyze_image(char, sample.coverage)
    findings = image.analysis.findings
    if reference_image:
        strokes = image.uncropped_strokes
        target_strokes = reference_image.uncropped_strokes
        # A deviation that the reference image also has is not a defect of the copy.
        accepted = {(finding.rule, finding.stroke) for finding in reference_image.analysis.findings}
        findings = [
            finding for finding in findings if (finding.rule, finding.stroke) not in accepted
        ]
    else:
        strokes = image.analysis.registration.strokes
        target_strokes = fit_to_em(image.reference.strokes, CROP_FILL_RATIO)
    metrics = compute_metrics(strokes, target_strokes, image.reference.radical_mask)
    result = GlyphResult(
        char,
        metrics.score,
        get_status(metrics.score, findings, min_score),
        tuple(findings),
        file=entry.file_name,
        metrics=metrics,
        confidence=tuple(image.analysis.registration.confidence),
    )
    if overlay_path:
        overlays = [image.draw_overlay(result.weak_strokes)]
        if reference_image:
            overlays.append(reference_image.draw_overlay([]))
        write_outputs({Path(overlay_path): encode_png(stack_horizontally(overlays))})
    return result
