"""Pair each sample with its source glyph, both cropped alike, for the direct method."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fontforge_pipeline.core.errors import CalliFontError, describe_char
from fontforge_pipeline.core.parallel import map_parallel
from fontforge_pipeline.core.progress import ProgressCallback, ignore_progress, track_progress
from fontforge_pipeline.core.raster import resize_field
from fontforge_pipeline.inputs.sample_dataset import SampleDataset, SampleEntry
from fontforge_pipeline.registration.square_crop import crop_to_square
from fontforge_pipeline.rendering.source_renderer import SourceRenderer

_MIN_SAMPLES_PER_PROCESS = 200


@dataclass(frozen=True, eq=False)
class SamplePairs:
    chars: str
    images: NDArray[np.uint8]  # (count, 2, size, size): source and sample, 255 for foreground.
    notes: list[str]  # A message for each sample that was skipped.


def pair_samples(
    dataset: SampleDataset,
    source_font: str | None,
    size_px: int,
    progress: ProgressCallback = ignore_progress,
) -> SamplePairs:
    chars = ""
    images = []
    notes = []
    reader = _PairReader(dataset, source_font, size_px)
    results = map_parallel(reader.try_read_pair, dataset.entries, _MIN_SAMPLES_PER_PROCESS)
    for result in track_progress(progress, "Reading the samples", results, len(dataset.entries)):
        if isinstance(result, CalliFontError):
            notes.append(str(result))
        else:
            char, pair = result
            chars += char
            images.append(pair)
    return SamplePairs(chars, np.array(images, np.uint8), notes)


@dataclass(frozen=True)
class _PairReader:
    dataset: SampleDataset
    source_font: str | None
    size_px: int

    @cached_property
    def _source_renderer(self) -> SourceRenderer:
        return SourceRenderer(self.source_font)

    def try_read_pair(self, entry: SampleEntry) -> tuple[str, NDArray[np.uint8]] | CalliFontError:
        """Return the label and the pair, or the error that makes this one sample unusable."""
        try:
            char, image = self.dataset.read_sample(entry)
        except CalliFontError as error:
            return error
        source = self._source_renderer.render_glyph(char)
        if source is None:
            return CalliFontError(
                f"{entry.name}: the source font does not draw {describe_char(char)}."
            )
        crops = [crop_to_square(coverage) for coverage in (source, image.coverage)]
        pair = np.array([resize_field(crop.coverage, self.size_px) for crop in crops])
        return char, (255 * pair).round().astype(np.uint8)
