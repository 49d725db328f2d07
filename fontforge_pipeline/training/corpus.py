"""The pretraining corpus: a work directory with one glyph table for each source of samples."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from fontforge_pipeline.charsets.reference import get_stroke_counts
from fontforge_pipeline.charsets.variants import get_variants
from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.files import write_files
from fontforge_pipeline.core.parallel import map_parallel
from fontforge_pipeline.core.progress import ProgressCallback, track_progress
from fontforge_pipeline.inputs.sample_dataset import SampleDataset
from fontforge_pipeline.models.device import select_device
from fontforge_pipeline.models.extractor.aligner import Aligner
from fontforge_pipeline.models.extractor.weights import load_aligner
from fontforge_pipeline.registration.labels import register_labeled_crops
from fontforge_pipeline.registration.square_crop import SquareCrop, crop_to_square
from fontforge_pipeline.training.glyph_table import (
    GlyphTable,
    concatenate_tables,
    encode_table,
    read_table,
    tabulate_samples,
)

Result = TypeVar("Result")

MANIFEST_NAME = "sources.json"
_CHUNK_SIZE = 32
_MIN_FIT_CONFIDENCE = 0.4
_ATTEMPT_COUNT = 1


@dataclass(frozen=True)
class Source:
    style: str  # Sources of one name are one writer's.
    path: str  # A directory of samples, or a font.


@dataclass(frozen=True)
class Corpus:
    directory: Path
    sources: tuple[Source, ...]

    @cached_property
    def styles(self) -> list[str]:
        return list(dict.fromkeys(source.style for source in self.sources))

    @cached_property
    def datasets(self) -> list[SampleDataset]:
        return [SampleDataset(source.path) for source in self.sources]

    def get_style_index(self, style: str) -> int:
        if style not in self.styles:
            raise CalliFontError(f"{self.directory} has no source named {style!r}.")
        return self.styles.index(style)

    def get_table_path(self, source_index: int) -> Path:
        return self.directory / f"source-{source_index:02}.npz"

    def get_weights_path(self, network: str) -> Path:
        return self.directory / f"{network}.safetensors"

    def read_tables(self) -> list[GlyphTable]:
        paths = [self.get_table_path(index) for index in range(len(self.sources))]
        if missing := [path for path in paths if not path.exists()]:
            raise CalliFontError(
                f"{missing[0]} does not exist. Run `pretrain register` to the end."
            )
        return [read_table(path) for path in paths]

    def map_crops(
        self,
        function: Callable[[FloatArray], Result],
        tables: Sequence[GlyphTable],
        progress: ProgressCallback,
    ) -> list[Result]:
        """Read the samples of `tables`, one table a source, and apply `function` to each crop."""
        datasets = self.datasets
        items = [
            (source_index, entry_index)
            for source_index, table in enumerate(tables)
            for entry_index in table.entry_indices.tolist()
        ]

        def process_item(item: tuple[int, int]) -> Result:
            return function(_read_crop(datasets[item[0]], item[1]).coverage)

        results = map_parallel(process_item, items, 16 * _CHUNK_SIZE)
        return list(track_progress(progress, "Reading the samples", results, len(items)))


def create_corpus(directory: Path, sources: Sequence[Source]) -> Corpus:
    """Record `sources` in `directory`. Those that it lists already must come first, unchanged."""
    if (directory / MANIFEST_NAME).exists():
        existing = open_corpus(directory).sources
        if existing != tuple(sources[: len(existing)]):
            raise CalliFontError(f"{directory} holds other sources. Choose another directory.")
    corpus = Corpus(directory, tuple(sources))
    assert corpus.datasets  # Refuses a path that has no samples.
    manifest = json.dumps([[source.style, source.path] for source in sources], indent=1)
    write_files({directory / MANIFEST_NAME: manifest.encode()})
    return corpus


def open_corpus(directory: Path) -> Corpus:
    try:
        rows = json.loads((directory / MANIFEST_NAME).read_bytes())
        return Corpus(directory, tuple(Source(*row) for row in rows))
    except (OSError, ValueError, TypeError) as error:
        raise CalliFontError(
            f"{directory} has no readable {MANIFEST_NAME}. Run `pretrain register` first."
        ) from error


def register_corpus(
    corpus: Corpus,
    aligner_path: Path,
    device_name: str,
    max_sample_count: int | None,
    progress: ProgressCallback,
) -> Iterator[tuple[Source, int, GlyphTable]]:
    """Register the sources that have no table yet. Yield each, its sample count and its table."""
    chunks = {
        index: _split_into_chunks(dataset, max_sample_count)
        for index, dataset in enumerate(corpus.datasets)
        if not corpus.get_table_path(index).exists()
    }
    items = [(index, chunk) for index in chunks for chunk in chunks[index]]
    results = map_parallel(_ChunkRegistrar(corpus.datasets, aligner_path, device_name), items, 4)
    results = track_progress(progress, "Registering strokes", results, len(items))
    for index, source_chunks in chunks.items():
        source = corpus.sources[index]
        tables = [table for table in islice(results, len(source_chunks)) if table]
        if not tables:
            raise CalliFontError(f"No sample in {source.path} has the strokes of its label.")
        table = concatenate_tables(tables)
        write_files({corpus.get_table_path(index): encode_table(table)})
        yield source, sum(map(len, source_chunks)), table


def _split_into_chunks(dataset: SampleDataset, max_sample_count: int | None) -> list[list[int]]:
    """Group the entries' indices by stroke count, which a batch of the aligner must share."""
    indices = np.random.default_rng(0).permutation(len(dataset.entries))[:max_sample_count]
    stroke_counts = get_stroke_counts()
    groups = defaultdict(list)
    for index in indices.tolist():
        groups[stroke_counts.get(dataset.entries[index].char or "")].append(index)
    return [
        group[start : start + _CHUNK_SIZE]
        for group in groups.values()
        for start in range(0, len(group), _CHUNK_SIZE)
    ]


def _read_crop(dataset: SampleDataset, entry_index: int) -> SquareCrop:
    return crop_to_square(dataset.read_sample(dataset.entries[entry_index])[1].coverage)


@dataclass(frozen=True)
class _ChunkRegistrar:
    datasets: list[SampleDataset]
    aligner_path: Path
    device_name: str

    @cached_property
    def _aligner(self) -> Aligner:
        return deepcopy(load_aligner(self.aligner_path)).to(select_device(self.device_name))

    def __call__(self, item: tuple[int, list[int]]) -> GlyphTable | None:
        dataset = self.datasets[item[0]]
        crops = {}
        for index in item[1]:
            if get_variants(dataset.entries[index].char or " "):
                with suppress(CalliFontError):  # The caller reports how many samples were kept.
                    crops[index] = _read_crop(dataset, index)
        labels = [dataset.entries[index].char or "" for index in crops]
        results = register_labeled_crops(labels, [*crops.values()], _ATTEMPT_COUNT, self._aligner)
        kept = {
            index: result
            for index, result in zip(crops, results, strict=True)
            if result and result[1].fit_confidence >= _MIN_FIT_CONFIDENCE
        }
        if not kept:
            return None
        return tabulate_samples(
            [registration.to_sample(char) for char, registration in kept.values()],
            list(kept),
            [registration.overlap for _, registration in kept.values()],
        )
