"""Adapt pretrained networks to one writer's registered samples."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import nn

from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.raster import rasterize_strokes, sdf_to_coverage
from fontforge_pipeline.generation.sample_bitmaps import decode_sample_sdf
from fontforge_pipeline.models.attributes import ATTRIBUTE_COUNT, Attribute
from fontforge_pipeline.models.registered_sample import RegisteredSample
from fontforge_pipeline.models.style import GuidedStyle
from fontforge_pipeline.training.glyph_table import tabulate_samples
from fontforge_pipeline.training.optimization import LearningRates
from fontforge_pipeline.training.renderer_batches import prepare_ink_target
from fontforge_pipeline.training.renderer_trainer import RendererTrainer, RendererTrainingConfig
from fontforge_pipeline.training.schedules import ProgressScheduler
from fontforge_pipeline.training.stroke_trainer import StrokeTrainer, StrokeTrainingConfig

# The quantile of the writer's samples that generation asks for.
_ATTRIBUTE_QUANTILES = {
    Attribute.WEIGHT: 0.5,
    Attribute.SIZE: 0.5,
    Attribute.MEAN_CONFIDENCE: 0.92,
    Attribute.MIN_CONFIDENCE: 0.92,
    Attribute.LEGIBILITY: 0.88,
    Attribute.CONNECTION: 0.5,
    Attribute.CONTRAST: 0.7,
    Attribute.DISPLACEMENT: 0.5,
    Attribute.WOBBLE: 0.1,
    Attribute.OPENNESS: 0.75,
}
_MAX_INK_TARGET_COUNT = 400
_MIN_RATE_SCALE = 0.15


@dataclass(frozen=True)
class AdaptationConfig:
    strokes: StrokeTrainingConfig
    renderer: RendererTrainingConfig
    # With fewer samples the stroke model would memorize them, so its rate falls in proportion.
    full_rate_sample_count: int = 1


FINE_TUNING = AdaptationConfig(
    StrokeTrainingConfig(6, LearningRates(3e-2, 2e-4), average_rate=0.03),
    RendererTrainingConfig(8, 128, LearningRates(3e-2, 0), brush_dropout=0),
    full_rate_sample_count=500,
)
FROM_SCRATCH = AdaptationConfig(
    StrokeTrainingConfig(16, LearningRates(1e-2, 2e-3, 3e-3), average_rate=0.03),
    RendererTrainingConfig(8, 128, LearningRates(4e-3, 1e-3, 2e-3), 6e-4, average_rate=0.03),
)


def select_attributes(sample_attributes: FloatArray) -> FloatArray:
    """Return the attributes of the writer's typical glyph, as a clean and legible one has them."""
    attributes = np.full(ATTRIBUTE_COUNT, np.nan, np.float32)
    for attribute, quantile in _ATTRIBUTE_QUANTILES.items():
        attributes[attribute] = np.quantile(sample_attributes[:, attribute], quantile)
    return attributes


class StyleAdapter:
    """Trains copies of a style's networks on `samples`. The renderer learns from their bitmaps."""

    def __init__(
        self,
        initial: GuidedStyle,
        samples: Sequence[RegisteredSample],
        config: AdaptationConfig,
        device: torch.device,
    ) -> None:
        table = tabulate_samples(samples)
        weights = table.attributes[:, Attribute.MEAN_CONFIDENCE].clip(0.01) ** 2
        self._initial = replace(initial, attributes=select_attributes(table.attributes))
        rates = config.strokes.rates
        rate_scale = min(1, max(_MIN_RATE_SCALE, len(samples) / config.full_rate_sample_count))
        self._strokes = StrokeTrainer(
            deepcopy(initial.stroke_model),
            torch.tensor(initial.embedding[None]),
            table,
            np.zeros(len(table), np.int64),
            weights,
            replace(config.strokes, rates=replace(rates, base=rates.base * rate_scale)),
            device,
        )
        indices = np.argsort(-weights, kind="stable")[:_MAX_INK_TARGET_COUNT]
        self._renderer = RendererTrainer(
            deepcopy(initial.renderer),
            torch.tensor(initial.brush[None]),
            table.select_glyphs(indices),
            [prepare_ink_target(get_sample_coverage(samples[index])) for index in indices],
            np.zeros(len(indices), np.int64),
            weights[indices],
            config.renderer,
            device,
        )
        self._stroke_scheduler = ProgressScheduler(self._strokes.optimizers)
        self._renderer_scheduler = ProgressScheduler(self._renderer.optimizers)
        self.networks: dict[str, nn.Module] = {
            f"{prefix}_{name}": network
            for prefix, trainer in (("stroke", self._strokes), ("renderer", self._renderer))
            for name, network in trainer.networks.items()
        }
        self.optimizers = [*self._strokes.optimizers, *self._renderer.optimizers]

    def train_stroke_model(self, progress: float, rng: np.random.Generator) -> dict[str, float]:
        self._stroke_scheduler.set_progress(progress)
        return self._strokes.run_step(rng)

    def train_renderer(self, progress: float, rng: np.random.Generator) -> dict[str, float]:
        self._renderer_scheduler.set_progress(progress)
        return self._renderer.run_step(rng)

    def get_style(self) -> GuidedStyle:
        """Return the initial style with the current networks, which stay on their device."""
        return replace(
            self._initial,
            stroke_model=self._strokes.average.network,
            renderer=self._renderer.average.network,
            embedding=self._strokes.embeddings[0][0].numpy(force=True).copy(),
            brush=self._renderer.embeddings[0][0].numpy(force=True).copy(),
        )


def get_sample_coverage(sample: RegisteredSample) -> FloatArray:
    """Return the sample's bitmap or, if the style did not keep it, its drawn strokes."""
    if sample.bitmap_png:
        return sdf_to_coverage(decode_sample_sdf(sample.bitmap_png))
    return sdf_to_coverage(rasterize_strokes(sample.all_strokes).sdf_px)
