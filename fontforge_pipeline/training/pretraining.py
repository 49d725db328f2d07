"""The training stages of pretraining. Each trains one network on a corpus's glyph tables."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from fontforge_pipeline.core.array_types import FloatArray, IntArray
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.ownership import is_style_file
from fontforge_pipeline.core.progress import ProgressCallback
from fontforge_pipeline.models.attributes import Attribute
from fontforge_pipeline.models.extractor.weights import load_aligner
from fontforge_pipeline.models.renderer import BRUSH_SIZE, RENDERER_PRESETS, Renderer
from fontforge_pipeline.models.stroke_model import STYLE_SIZE, StrokeModel, StrokeModelConfig
from fontforge_pipeline.models.style import GuidedStyle
from fontforge_pipeline.training.corpus import Corpus
from fontforge_pipeline.training.glyph_table import GlyphTable, concatenate_tables
from fontforge_pipeline.training.optimization import LearningRates
from fontforge_pipeline.training.renderer_batches import prepare_ink_target
from fontforge_pipeline.training.renderer_trainer import RendererTrainer, RendererTrainingConfig
from fontforge_pipeline.training.stroke_trainer import StrokeTrainer, StrokeTrainingConfig
from fontforge_pipeline.training.style_loading import load_style
from fontforge_pipeline.training.train_aligner import (
    AlignerExample,
    AlignerTrainer,
    AlignerTrainingConfig,
    make_aligner_input,
)

_HELD_OUT_FRACTION = 0.005
_EMBEDDING_DEVIATION = 0.3
_CHAR_BALANCING_EXPONENT = 0.6
_CPU_STROKE_TRAINING = StrokeTrainingConfig(32, LearningRates(1e-2, 2e-3, 3e-3, 0.03), 5e-3)
_GPU_STROKE_TRAINING = StrokeTrainingConfig(192, LearningRates(1e-2, 1e-3, 2e-3, 0.03))
_CPU_RENDERER_TRAINING = RendererTrainingConfig(
    12, 128, LearningRates(4e-3, 8e-4, 1.5e-3), 6e-4, 2500, average_rate=5e-3
)
_GPU_RENDERER_TRAINING = RendererTrainingConfig(64, 256, LearningRates(4e-3, 8e-4), 6e-4)
_GPU_ALIGNER_BATCH_SIZE = 96


class StepTrainer(Protocol):
    networks: dict[str, nn.Module]  # With the optimizers, what a checkpoint holds.
    optimizers: list[torch.optim.Optimizer]

    def run_step(self, rng: np.random.Generator) -> dict[str, float]:
        """Take one step, and return its losses by name."""


@dataclass(frozen=True)
class Stage:
    trainer: StepTrainer
    result: nn.Module  # What the stage's weights file holds.
    validate: Callable[[], float] | None = None


@dataclass(frozen=True)
class SampleFilter:
    min_mean_confidence: float
    min_stroke_confidence: float
    min_overlap: float
    max_count: int  # From one source.

    def select_samples(self, table: GlyphTable) -> GlyphTable:
        is_kept = table.attributes[:, Attribute.MEAN_CONFIDENCE] >= self.min_mean_confidence
        is_kept &= table.attributes[:, Attribute.MIN_CONFIDENCE] >= self.min_stroke_confidence
        is_kept &= table.overlap >= self.min_overlap
        indices = np.random.default_rng(0).permutation(np.flatnonzero(is_kept))
        return table.select_glyphs(indices[: self.max_count])


_ALIGNER_FILTER = SampleFilter(0.66, 0.15, 0.8, 3000)
_RENDERER_FILTER = SampleFilter(0.7, 0.3, 0.82, 3500)
_MAX_CPU_RENDERER_SAMPLE_COUNT = 900  # From one source. A CPU cannot train on more.


def prepare_aligner_stage(
    corpus: Corpus,
    start: Path,
    extra_examples: Sequence[AlignerExample],
    device: torch.device,
    progress: ProgressCallback,
) -> Stage:
    tables = [_ALIGNER_FILTER.select_samples(table) for table in corpus.read_tables()]
    images = corpus.map_crops(make_aligner_input, tables, progress)
    table = concatenate_tables(tables)
    examples = [
        AlignerExample(sample.char, image, sample.strokes)
        for sample, image in zip(table.to_samples(), images, strict=True)
    ]
    config = AlignerTrainingConfig()
    if device.type == "cuda":
        config = replace(config, batch_size=_GPU_ALIGNER_BATCH_SIZE)
    aligner = deepcopy(load_aligner(start))
    return Stage(AlignerTrainer(aligner, [*examples, *extra_examples], config, device), aligner)


def prepare_stroke_stage(
    corpus: Corpus, start: Path | None, focus: Sequence[str], device: torch.device
) -> Stage:
    """Each mention of a style in `focus` doubles how often its samples are drawn."""
    tables = corpus.read_tables()
    table = concatenate_tables(tables)
    source_styles = [corpus.get_style_index(source.style) for source in corpus.sources]
    style_indices = np.repeat(source_styles, list(map(len, tables)))
    weights = _get_balancing_weights(style_indices) * table.attributes[:, Attribute.MEAN_CONFIDENCE]
    # Simplified characters occur in few sources, so they are drawn more often.
    weights *= _get_balancing_weights(table.code_points) ** _CHAR_BALANCING_EXPONENT
    for style in focus:
        weights[style_indices == corpus.get_style_index(style)] *= 2
    weights[np.random.default_rng(0).random(len(table)) < _HELD_OUT_FRACTION] = 0
    config = _GPU_STROKE_TRAINING if device.type == "cuda" else _CPU_STROKE_TRAINING
    model, embeddings = load_stroke_weights(corpus, start)
    trainer = StrokeTrainer(model, embeddings, table, style_indices, weights, config, device)
    result = _combine_weights(trainer.average.network, trainer.embeddings)
    return Stage(trainer, result, None if weights.all() else trainer.validate)


def prepare_renderer_stage(
    corpus: Corpus, start: Path | None, device: torch.device, progress: ProgressCallback
) -> Stage:
    """Each source gets a brush of its own: one writer's ink and rubbings look different."""
    renderer, embeddings = load_renderer_weights(corpus, start)
    sample_filter = _RENDERER_FILTER
    if device.type != "cuda":
        sample_filter = replace(sample_filter, max_count=_MAX_CPU_RENDERER_SAMPLE_COUNT)
    tables = [sample_filter.select_samples(table) for table in corpus.read_tables()]
    targets = corpus.map_crops(prepare_ink_target, tables, progress)
    if not targets:
        raise CalliFontError(
            f"No sample in {corpus.directory} is registered well enough to render."
        )
    brush_indices = np.repeat(np.arange(len(tables)), list(map(len, tables)))
    config = _GPU_RENDERER_TRAINING if device.type == "cuda" else _CPU_RENDERER_TRAINING
    weights = _get_balancing_weights(brush_indices)
    table = concatenate_tables(tables)
    trainer = RendererTrainer(
        renderer, embeddings, table, targets, brush_indices, weights, config, device
    )
    return Stage(trainer, _combine_weights(trainer.average.network, trainer.embeddings))


def load_stroke_weights(corpus: Corpus, path: Path | None) -> tuple[StrokeModel, Tensor]:
    """Return the model and an embedding for each style; without `path`, untrained ones."""
    if style := _load_guided_style(path):
        return style.stroke_model, torch.tensor(style.embedding).repeat(len(corpus.styles), 1)
    model = StrokeModel(StrokeModelConfig())
    return model, _load_weights(model, (len(corpus.styles), STYLE_SIZE), path)


def load_renderer_weights(corpus: Corpus, path: Path | None) -> tuple[Renderer, Tensor]:
    """Return the renderer and a brush for each source; without `path`, untrained ones."""
    if style := _load_guided_style(path):
        return style.renderer, torch.tensor(style.brush).repeat(len(corpus.sources), 1)
    renderer = Renderer(RENDERER_PRESETS["default"])
    return renderer, _load_weights(renderer, (len(corpus.sources), BRUSH_SIZE), path)


def _load_guided_style(path: Path | None) -> GuidedStyle | None:
    """Return a copy of the style at `path`, or None if that is not a guided style."""
    style = load_style(path) if path and is_style_file(path) else None
    return deepcopy(style) if isinstance(style, GuidedStyle) else None


def _load_weights(
    network: nn.Module, embedding_shape: tuple[int, int], path: Path | None
) -> Tensor:
    embeddings = nn.ParameterList([_EMBEDDING_DEVIATION * torch.randn(embedding_shape)])
    if path:
        try:
            _combine_weights(network, embeddings).load_state_dict(load_file(path))
        except (OSError, SafetensorError, RuntimeError) as error:
            raise CalliFontError(
                f"{path} does not hold this stage's weights for these sources."
            ) from error
    return embeddings[0].detach()


def _combine_weights(network: nn.Module, embeddings: nn.ParameterList) -> nn.Module:
    return nn.ModuleDict({"network": network, "embeddings": embeddings})


def _get_balancing_weights(groups: IntArray) -> FloatArray:
    """Weigh items so that a group is drawn in proportion to the square root of its size."""
    return np.bincount(groups)[groups] ** -0.5
