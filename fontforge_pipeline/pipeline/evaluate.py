"""Compare a style's glyphs with held-out samples, by SSIM, PSNR and IoU."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.files import coverage_to_image, encode_png
from fontforge_pipeline.core.ownership import require_replaceable, write_outputs
from fontforge_pipeline.core.parallel import limit_to_one_thread
from fontforge_pipeline.core.progress import ProgressCallback, ignore_progress, track_progress
from fontforge_pipeline.core.raster import resize_field
from fontforge_pipeline.core.settings import SIZES_PX, Settings
from fontforge_pipeline.evaluation.similarity import Similarity, compute_similarity
from fontforge_pipeline.generation.factory import (
    create_generator,
    find_default_source_font,
    get_native_size_px,
)
from fontforge_pipeline.generation.protocol import GLYPH_BATCH_SIZE, GlyphGenerator
from fontforge_pipeline.inputs.sample_dataset import SampleDataset
from fontforge_pipeline.models.style_registry import locate_style
from fontforge_pipeline.rendering.font_fallback import select_source_font
from fontforge_pipeline.training.pairing import SamplePairs, pair_samples
from fontforge_pipeline.training.style_loading import load_style

_SOURCE_INDEX = 0  # In the second axis of `SamplePairs.images`.
_SAMPLE_INDEX = 1
_SHEET_COLUMN_COUNT = 12
_MAX_SHEET_GLYPHS = 48
_SHEET_CELL_PX = 128
_SHEET_RULE_COVERAGE = 0.3
_MAX_NOTES_IN_ERROR = 10

_GeneratedImages = dict[int, NDArray[np.uint8]]  # By sample index; 255 is foreground.


@dataclass(frozen=True)
class EvaluationResult:
    samples: int
    style: Similarity
    source: Similarity
    blank: Similarity
    notes: list[str]


def evaluate(
    style: str | Path,
    samples: str | Path,
    *,
    sheet: str | Path | None = None,
    source_font: str | None = None,
    size_px: int | None = None,
    progress: ProgressCallback = ignore_progress,
    force: bool = False,
) -> EvaluationResult:
    """Compare at `size_px`, by default the size at which the style was trained."""
    loaded_style = load_style(style)
    dataset = SampleDataset(samples)
    if size_px not in (None, *SIZES_PX):
        raise CalliFontError(f"The size must be one of {SIZES_PX}, not {size_px}.")
    if sheet:
        if Path(sheet).suffix.lower() != ".png":
            raise CalliFontError(f"{sheet} must end in .png.")
        dataset.exclude_output(Path(sheet))
        require_replaceable([Path(sheet)], [locate_style(style), *dataset.files], force=force)
    if source_font:
        source_font, font_note = select_source_font(source_font)
    else:
        source_font = find_default_source_font(loaded_style)
        font_note = ""

    exclusion_note = _exclude_training_chars(dataset, set(loaded_style.chars))
    size_px = size_px or get_native_size_px(loaded_style)
    pairs = pair_samples(dataset, source_font, size_px, progress)
    with limit_to_one_thread():
        generator = create_generator(loaded_style, Settings(source_font=source_font))
        generated = _generate_images(generator, pairs, progress)
    notes = list(filter(None, [font_note, *pairs.notes, exclusion_note]))
    notes += [
        f"The style cannot generate {char}."
        for index, char in enumerate(pairs.chars)
        if index not in generated
    ]
    if not generated:
        lines = [f"{samples} has no held-out samples.", *notes[-_MAX_NOTES_IN_ERROR:]]
        raise CalliFontError("\n".join(lines))
    if sheet:
        write_outputs({Path(sheet): encode_png(coverage_to_image(_draw_sheet(pairs, generated)))})

    sources = [pairs.images[index, _SOURCE_INDEX] for index in generated]
    targets = [pairs.images[index, _SAMPLE_INDEX] for index in generated]
    return EvaluationResult(
        samples=len(generated),
        style=_compare_images(generated.values(), targets),
        source=_compare_images(sources, targets),
        blank=_compare_images(map(np.zeros_like, sources), targets),
        notes=notes,
    )


def _exclude_training_chars(dataset: SampleDataset, training_chars: set[str]) -> str:
    """Remove those samples from `dataset`. Return a note if there were any."""
    held_out_entries = [entry for entry in dataset.entries if entry.char not in training_chars]
    excluded_count = len(dataset.entries) - len(held_out_entries)
    dataset.entries = held_out_entries
    if not excluded_count:
        return ""
    return f"Left out {excluded_count:,} samples of characters that the style learned from."


def _generate_images(
    generator: GlyphGenerator, pairs: SamplePairs, progress: ProgressCallback
) -> _GeneratedImages:
    images = {}
    size_px = pairs.images.shape[-1]
    starts = range(0, len(pairs.chars), GLYPH_BATCH_SIZE)
    for start in track_progress(progress, "Writing characters", starts, len(starts)):
        batch = slice(start, start + GLYPH_BATCH_SIZE)
        sources = list(pairs.images[batch, _SOURCE_INDEX] / 255)
        coverages = generator.generate_for_comparison(pairs.chars[batch], sources)
        for index, coverage in enumerate(coverages, start):
            if coverage is not None:
                images[index] = (255 * resize_field(coverage, size_px)).round().astype(np.uint8)
    return images


def _compare_images(
    images: Iterable[NDArray[np.uint8]], targets: Iterable[NDArray[np.uint8]]
) -> Similarity:
    return compute_similarity(
        (image / 255 for image in images), (target / 255 for target in targets)
    )


def _draw_sheet(pairs: SamplePairs, generated: _GeneratedImages) -> FloatArray:
    """Return coverage with bands of three rows: the source, the generated glyph, the sample."""
    indices = list(generated)[:_MAX_SHEET_GLYPHS]
    band_count = math.ceil(len(indices) / _SHEET_COLUMN_COUNT)
    shape = (band_count, 3, _SHEET_CELL_PX, _SHEET_COLUMN_COUNT, _SHEET_CELL_PX)
    cells = np.zeros(shape, np.float32)
    for position, index in enumerate(indices):
        band, column = divmod(position, _SHEET_COLUMN_COUNT)
        source, sample = pairs.images[index]
        for row, image in enumerate((source, generated[index], sample)):
            cells[band, row, :, column] = resize_field(image / 255, _SHEET_CELL_PX)
    cells[:, -1, -1] = _SHEET_RULE_COVERAGE
    return cells.reshape(-1, _SHEET_COLUMN_COUNT * _SHEET_CELL_PX)
