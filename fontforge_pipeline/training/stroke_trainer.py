"""Train the stroke model by flow matching: from scratch on many styles, or further on one."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from fontforge_pipeline.core.array_types import FloatArray, IntArray
from fontforge_pipeline.models.attributes import Attribute
from fontforge_pipeline.models.stroke_code import (
    CONNECTOR_BOWS,
    CONNECTOR_FLAG,
    CONNECTOR_WAIST,
    RADIUS_TERMS,
    X_TERMS,
    Y_TERMS,
)
from fontforge_pipeline.models.stroke_model import StrokeModel
from fontforge_pipeline.training.glyph_table import GlyphTable
from fontforge_pipeline.training.optimization import (
    GraphedStep,
    LearningRates,
    MovingAverage,
    build_optimizers,
)
from fontforge_pipeline.training.stroke_batches import (
    ROW_LENGTH,
    AugmentationConfig,
    StrokeBatch,
    StrokeDataset,
    share_within_glyphs,
)

_MIN_STROKE_WEIGHT = 0.25  # In the loss, for a stroke that was registered with no confidence.
_TIME_DEVIATION = 1.1  # Of the logit-normal distribution of the flow's time.
_MIN_SCALE = 1e-3
_CONNECTOR_SCALES = {CONNECTOR_FLAG: 0.5, CONNECTOR_BOWS.start: 0.6, CONNECTOR_WAIST: 0.5}
_VALIDATION_SEED = 0
_ADAM_BETAS = (0.9, 0.98)


@dataclass(frozen=True)
class StrokeTrainingConfig:
    row_count: int  # A row holds about four glyphs.
    rates: LearningRates
    average_rate: float = 1e-3
    augmentation: AugmentationConfig = field(default_factory=AugmentationConfig)


class StrokeTrainer:
    def __init__(
        self,
        model: StrokeModel,
        styles: Tensor,
        table: GlyphTable,
        style_indices: IntArray,
        sampling_weights: FloatArray,
        config: StrokeTrainingConfig,
        device: torch.device,
    ) -> None:
        """`styles` has the initial embeddings. Glyphs of weight 0 are held out for validation."""
        self.model = model.to(device).train().requires_grad_(True)
        self.embeddings = nn.ParameterList([styles.detach().to(device, copy=True)])
        self._config = config
        self._device = device
        self._dataset = StrokeDataset(table, style_indices, device)
        self._held_out = np.flatnonzero(sampling_weights == 0)
        self._cumulative_weights = np.cumsum(sampling_weights / sampling_weights.sum())
        if bool((model.state_scale == 1).all()):
            _set_normalization(model, self._dataset.get_relative_codes(), table, config)
        self.average = MovingAverage(self.model, config.average_rate)
        matrices = [
            parameter
            for name, parameter in model.named_parameters()
            if ".blocks." in name and parameter.dim() == 2
        ]
        self.optimizers = build_optimizers(
            model, matrices, self.embeddings, config.rates, _ADAM_BETAS
        )
        self.networks: dict[str, nn.Module] = {
            "model": self.model,
            "average": self.average.network,
            "embeddings": self.embeddings,
        }
        self._graphed_step = GraphedStep(self._optimize, device)

    def run_step(self, rng: np.random.Generator) -> dict[str, float]:
        draws = rng.random(self._config.row_count * ROW_LENGTH // 4)
        glyph_indices = np.searchsorted(self._cumulative_weights[:-1], draws, side="right")
        loss = self._graphed_step(self._dataset.pack_rows(glyph_indices, self._config.row_count))
        self.average.update()
        return {"flow": loss.item()}

    @torch.no_grad()
    def validate(self) -> float:
        """Return the averaged model's loss on the held-out glyphs, always with the same noise."""
        row_count = len(self._held_out) // 4 + 1
        rows = self._dataset.pack_rows(self._held_out, row_count).to(self._device)
        with torch.random.fork_rng([self._device] if self._device.type == "cuda" else []):
            torch.manual_seed(_VALIDATION_SEED)
            return compute_flow_loss(self.average.network, self._build_batch(rows)).item()

    def _build_batch(self, rows: Tensor) -> StrokeBatch:
        return self._dataset.build_batch(
            rows, self.embeddings[0], self.model.neutral_style, self._config.augmentation
        )

    def _optimize(self, rows: Tensor) -> Tensor:
        for optimizer in self.optimizers:
            optimizer.zero_grad()
        loss = compute_flow_loss(self.model, self._build_batch(rows))
        loss.backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        for optimizer in self.optimizers:
            optimizer.step()
        return loss.detach()


def compute_flow_loss(model: StrokeModel, batch: StrokeBatch) -> Tensor:
    data = model.normalize_state(batch.targets)
    noise = torch.randn_like(data)
    logits = share_within_glyphs(torch.randn_like(data[..., :1]), batch.first_tokens)
    time = (_TIME_DEVIATION * logits).sigmoid()
    velocity = model.predict_velocity(model.encode(batch.tokens), noise.lerp(data, time), time)
    weights = (_MIN_STROKE_WEIGHT + batch.confidence) * batch.is_stroke
    return ((velocity - (data - noise)).square().mean(-1) * weights).sum() / weights.sum()


def _set_normalization(
    model: StrokeModel, relative_codes: Tensor, table: GlyphTable, config: StrokeTrainingConfig
) -> None:
    """Divide each term by the geometric mean of its own deviation and its first harmonic's.

    High orders thereby stay small, and sampling settles a stroke's position before its details.
    """
    deviations = relative_codes.std(0).clamp(min=_MIN_SCALE)
    scales = torch.full_like(deviations, _CONNECTOR_SCALES[CONNECTOR_BOWS.start])
    for terms in (X_TERMS, Y_TERMS, RADIUS_TERMS):
        scales[terms] = (deviations[terms] * deviations[terms.start + 1]).sqrt()
    for index, scale in _CONNECTOR_SCALES.items():
        scales[index] = scale
    model.state_mean.copy_(relative_codes.mean(0))
    model.state_scale.copy_(scales)
    attribute_scales = table.attributes.std(0).clip(_MIN_SCALE)
    attribute_scales[Attribute.SIZE] = config.augmentation.size_deviation
    model.attribute_mean.copy_(torch.from_numpy(table.attributes.mean(0)))
    model.attribute_scale.copy_(torch.from_numpy(attribute_scales))
