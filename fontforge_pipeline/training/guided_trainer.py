"""The default method: register the samples, then adapt the stroke model and the renderer."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.parallel import map_parallel
from fontforge_pipeline.core.progress import ProgressCallback, track_progress
from fontforge_pipeline.core.raster import sdf_to_coverage
from fontforge_pipeline.core.settings import Settings, TrainingSettings
from fontforge_pipeline.generation.guided_generator import GuidedGlyphGenerator
from fontforge_pipeline.inputs.sample_dataset import SampleDataset
from fontforge_pipeline.models.registered_sample import RegisteredSample
from fontforge_pipeline.models.renderer import BRUSH_SIZE, RENDERER_PRESETS, Renderer
from fontforge_pipeline.models.stroke_model import STYLE_SIZE, StrokeModel, StrokeModelConfig
from fontforge_pipeline.models.style import GuidedStyle
from fontforge_pipeline.models.style_file import get_base_digest, load_base_style
from fontforge_pipeline.models.style_registry import StyleMetadata
from fontforge_pipeline.training.adaptation import (
    FINE_TUNING,
    FROM_SCRATCH,
    AdaptationConfig,
    StyleAdapter,
    get_sample_coverage,
)
from fontforge_pipeline.training.preprocessing import preprocess_sample
from fontforge_pipeline.training.schedules import PIX2PIX_LOSS_NAMES, TrainingStep
from fontforge_pipeline.training.style_loading import load_style
from fontforge_pipeline.training.trainer import Trainer, make_start_error

_MIN_SAMPLES_PER_PROCESS = 80
# A pretrained renderer learns only a brush embedding, which takes few steps.
_STEPS_PER_BRUSH_STEP = 6


class GuidedTrainer(Trainer):
    loss_names = (*PIX2PIX_LOSS_NAMES, "flow")

    def __init__(
        self, dataset: SampleDataset, settings: TrainingSettings, progress: ProgressCallback
    ) -> None:
        super().__init__(settings)
        initial, config = _get_initial_style(settings)
        self._keeps_bitmaps = settings.originals
        self._samples: list[RegisteredSample] = []
        self._symbols: dict[str, bytes] = {}
        self.notes = []
        self._read_samples(dataset, progress)
        self.chars = "".join(sample.char for sample in self._samples)
        self.require_min_samples(dataset)
        confidence = np.array([sample.confidence.mean() for sample in self._samples])
        train_samples, self._validation_samples = (
            [self._samples[index] for index in indices]
            for indices in self.split_validation(confidence < np.median(confidence))
        )
        self._adapter = StyleAdapter(initial, train_samples, config, self.device)
        self._renderer_interval = 1 if config.renderer.rates.base else _STEPS_PER_BRUSH_STEP
        self.networks = self._adapter.networks
        self.optimizers = self._adapter.optimizers

    def _read_samples(self, dataset: SampleDataset, progress: ProgressCallback) -> None:
        entries = dataset.entries
        results = map_parallel(
            partial(preprocess_sample, dataset), entries, _MIN_SAMPLES_PER_PROCESS
        )
        results = track_progress(progress, "Finding the strokes", results, len(entries))
        for entry, result in zip(entries, results, strict=True):
            if result.note:
                self.notes.append(result.note)
            if result.sample:
                self._samples.append(result.sample)
            elif result.symbol and not self._keeps_bitmaps:
                self.notes.append(
                    f"{entry.name} is a symbol, and those are only kept as originals."
                )
            elif result.symbol:
                char, bitmap_png = result.symbol
                if self._symbols.setdefault(char, bitmap_png) != bitmap_png:
                    self.notes.append(f"{entry.name} was left out: one {char} is kept already.")

    def get_fingerprint(self) -> bytes:
        return get_base_digest().encode() + b"".join(sample.bitmap_png for sample in self._samples)

    def run_steps(self, schedule: Iterable[float]) -> Iterator[TrainingStep]:
        losses: dict[str, float] = {}
        for index, progress in enumerate(schedule):
            losses |= self._adapter.train_stroke_model(progress, self.rng)
            if index % self._renderer_interval == 0:
                losses |= self._adapter.train_renderer(progress, self.rng)
            yield TrainingStep(progress, dict(losses))

    def render_preview(self) -> FloatArray:
        settings = Settings(device=str(self.device), attempts=1)
        generator = GuidedGlyphGenerator(self._adapter.get_style(), settings)
        glyphs = generator.generate_glyphs([sample.char for sample in self._validation_samples])
        real = np.hstack([get_sample_coverage(sample) for sample in self._validation_samples])
        return np.vstack([real, sdf_to_coverage(np.hstack([glyph.sdf_px for glyph in glyphs]))])

    def build_style(self, metadata: StyleMetadata) -> GuidedStyle:
        samples = tuple(
            sample if self._keeps_bitmaps else replace(sample, bitmap_png=b"")
            for sample in self._samples
        )
        style = self._adapter.get_style()
        return replace(style, metadata=metadata, samples=samples, symbols=self._symbols)


def _get_initial_style(settings: TrainingSettings) -> tuple[GuidedStyle, AdaptationConfig]:
    """Return the networks to start from, without samples, and how to train each of them."""
    architecture = replace(
        RENDERER_PRESETS[settings.preset], involution=settings.involution, res_sa=settings.res_sa
    )
    style = load_base_style()
    config = FINE_TUNING
    if settings.start == "nothing":
        embedding = np.zeros(STYLE_SIZE, np.float32)
        style = replace(style, stroke_model=StrokeModel(StrokeModelConfig()), embedding=embedding)
        config = FROM_SCRATCH
    elif settings.start != "base":
        start = load_style(settings.start)
        if not isinstance(start, GuidedStyle) or start.renderer.config != architecture:
            raise make_start_error(settings)
        style = replace(start, samples=(), symbols={})
    if settings.start == "nothing" or style.renderer.config != architecture:
        brush = np.zeros(BRUSH_SIZE, np.float32)
        style = replace(style, renderer=Renderer(architecture), brush=brush)
        config = replace(config, renderer=FROM_SCRATCH.renderer)
    return style, config
