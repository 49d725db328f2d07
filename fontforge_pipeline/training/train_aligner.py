"""Train the aligner on synthetic glyphs, and on real ones that it has already registered well."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from loky import cpu_count
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, IterableDataset

from fontforge_pipeline.charsets.reference import get_reference, get_stroke_counts
from fontforge_pipeline.core.array_types import FloatArray, Strokes
from fontforge_pipeline.models.device import enable_autocast, to_channels_last
from fontforge_pipeline.models.extractor.aligner import (
    EXTRA_INK_LABEL,
    KEY_POINT_INDICES,
    VOTING_GRID_SIZE,
    Aligner,
    Alignment,
    downsample_coverage,
    estimate_initial_strokes,
)
from fontforge_pipeline.training.synthetic_examples import (
    SyntheticExample,
    augment_example,
    synthesize_example,
)


@dataclass(frozen=True, eq=False)
class AlignerExample:
    """A real glyph and its strokes, in its square crop."""

    char: str
    coverage: NDArray[np.uint8]  # At the aligner's size, 255 for ink.
    strokes: Strokes


@dataclass(frozen=True)
class AlignerTrainingConfig:
    batch_size: int = 16
    learning_rate: float = 1e-3
    weight_decay: float = 0.05
    max_real_fraction: float = 0.8
    real_example_count: int = 150  # Of one stroke count, at which a batch could be all real.
    redraw_fraction: float = (
        0.35  # Of real examples: drawn from their strokes, so exactly labelled.
    )
    # The weights of the losses.
    early_round_weight: float = 12
    late_round_weight: float = 40
    direction_weight: float = 60
    vote_weight: float = 0.2
    radius_weight: float = 30
    defect_weight: float = 10
    error_weight: float = 0.3
    segment_weight: float = 0.7
    extra_ink_weight: float = 12


def make_aligner_input(crop_coverage: FloatArray) -> NDArray[np.uint8]:
    return (255 * downsample_coverage(crop_coverage)).round().astype(np.uint8)


class AlignerTrainer:
    def __init__(
        self,
        aligner: Aligner,
        examples: Sequence[AlignerExample],
        config: AlignerTrainingConfig,
        device: torch.device,
    ) -> None:
        self.aligner = to_channels_last(aligner.to(device).train())
        self.optimizers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(
                aligner.parameters(),
                config.learning_rate,
                (0.9, 0.98),
                weight_decay=config.weight_decay,
                fused=True,
            )
        ]
        self.networks: dict[str, nn.Module] = {"aligner": self.aligner}
        self._config = config
        self._device = device
        worker_count = 0 if device.type == "cpu" else cpu_count() - 1
        batches = _AlignerBatches(examples, config)
        self._batches = iter(DataLoader(batches, None, num_workers=worker_count))

    def run_step(self, rng: np.random.Generator) -> dict[str, float]:
        """Return the batch's mean error in em. The loader's workers are seeded by torch."""
        initial, coverage, strokes, defects, segments = (
            tensor.to(self._device) for tensor in next(self._batches)
        )
        images = coverage[:, None] / 255
        with enable_autocast(self._device):
            alignment = self.aligner(images, initial)
        loss, error = _compute_stroke_loss(alignment, strokes, defects, self._config)
        loss += _compute_pixel_loss(alignment, images[:, 0, ::2, ::2] > 0.5, segments, self._config)
        self.optimizers[0].zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.aligner.parameters(), 1.0)
        self.optimizers[0].step()
        return {"error": error.item()}


class _AlignerBatches(IterableDataset[list[Tensor]]):
    """Batches of glyphs with one stroke count, so that nothing is padded."""

    def __init__(self, examples: Sequence[AlignerExample], config: AlignerTrainingConfig) -> None:
        self._config = config
        self._chars = defaultdict(list)
        self._examples = defaultdict(list)
        for char, count in get_stroke_counts().items():
            self._chars[count].append(char)
        for example in examples:
            self._examples[len(example.strokes)].append(example)

    def __iter__(self) -> Iterator[list[Tensor]]:
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        # Simple characters are few among the references, but common in samples.
        odds = np.array([len(chars) ** 0.6 * 0.96**count for count, chars in self._chars.items()])
        while True:
            count = rng.choice(list(self._chars), p=odds / odds.sum())
            rows = [
                (
                    estimate_initial_strokes(example.reference.strokes, example.coverage)[..., :2],
                    (255 * example.coverage.clip(0, 1)).round().astype(np.uint8),
                    example.strokes.astype(np.float32),
                    example.defects,
                    example.segments[::2, ::2].astype(np.int8),
                )
                for example in (
                    self._draw_example(count, rng) for _ in range(self._config.batch_size)
                )
            ]
            yield [torch.from_numpy(np.stack(column)) for column in zip(*rows, strict=True)]

    def _draw_example(self, stroke_count: int, rng: np.random.Generator) -> SyntheticExample:
        config = self._config
        chars = self._chars[stroke_count]
        examples = self._examples[stroke_count]
        if rng.random() > min(config.max_real_fraction, len(examples) / config.real_example_count):
            return synthesize_example(get_reference(chars[rng.integers(len(chars))]), rng)
        example = examples[rng.integers(len(examples))]
        reference = get_reference(example.char)
        if rng.random() < config.redraw_fraction:
            return synthesize_example(reference, rng, example.strokes)
        return augment_example(reference, example.coverage / np.float32(255), example.strokes, rng)


def _compute_stroke_loss(
    alignment: Alignment, strokes: Tensor, defects: Tensor, config: AlignerTrainingConfig
) -> tuple[Tensor, Tensor]:
    """Return the loss, and the last round's mean error in em."""
    paths = strokes[..., :2]
    errors = ((torch.stack(alignment.rounds) - paths).square().sum(-1) + 1e-5).sqrt().mean(-1)
    direction_errors = (alignment.rounds[-1] - paths).diff(dim=2).square().sum(-1)
    key_points = 2 * paths[:, :, KEY_POINT_INDICES].reshape(-1, 1, 1, 2) - 1
    votes = torch.stack(alignment.votes, 2).flatten(0, 1).unflatten(-1, (VOTING_GRID_SIZE, -1))
    true_votes = functional.grid_sample(
        votes, key_points, padding_mode="border", align_corners=False
    )
    final_errors = errors[-1].detach()
    loss = (
        config.early_round_weight * errors[:-2].mean()
        + config.late_round_weight * errors[-2:].mean()
        + config.direction_weight * (direction_errors + 1e-6).sqrt().mean()
        - config.vote_weight * (true_votes + 1e-7).log().mean(0).sum()
        + config.radius_weight * (alignment.radii - strokes[..., 2]).abs().mean()
        + config.defect_weight
        * functional.binary_cross_entropy_with_logits(alignment.defects, defects)
        + config.error_weight * functional.smooth_l1_loss(alignment.log_error, final_errors.log())
    )
    return loss, final_errors.mean()


def _compute_pixel_loss(
    alignment: Alignment, is_ink: Tensor, segments: Tensor, config: AlignerTrainingConfig
) -> Tensor:
    labels = torch.where(is_ink, segments, -1).long()
    segment_loss = functional.cross_entropy(
        alignment.segments, labels.clamp(min=-1), ignore_index=-1
    )
    extra_ink_loss = functional.binary_cross_entropy_with_logits(
        alignment.extra_ink, (labels == EXTRA_INK_LABEL).float(), is_ink.float(), reduction="sum"
    )
    return config.segment_weight * segment_loss + config.extra_ink_weight * (
        extra_ink_loss / is_ink.sum()
    )
