"""Train BiConvExtractNet (Li and Ren, section 3.1.2)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch.nn import functional

from fontforge_pipeline.core.array_types import FloatArray, IntArray, Strokes
from fontforge_pipeline.models.device import enable_autocast, to_channels_last
from fontforge_pipeline.models.extractor.biconv import BiConvExtractNet, build_extractor_inputs
from fontforge_pipeline.training.schedules import ScheduledOptimizer

_MIN_COVERAGE = 0.01  # Avoids a division by zero in the background.


@dataclass(frozen=True)
class BiConvTrainingConfig:
    learning_rate: float = 4e-3
    weight_decay: float = 0.05
    batch_size: int = 8
    strokes_per_crop: int = 6
    real_fraction: float = 0.45  # Of each batch, if there are real examples.
    max_crop_offset_px: int = 4
    max_jitter_em: float = 5 / 256  # The paper shifts each stroke by up to five pixels.
    # Registration is mostly within one pixel, so the jitter is scaled by a uniform value to this
    # power. The network then learns to rely on the registered strokes.
    jitter_exponent: int = 4


DEFAULT_BICONV_TRAINING = BiConvTrainingConfig()


@dataclass(frozen=True, eq=False)
class MaskExample:
    """A registered glyph at the network's size, with its true masks from 0 to 255."""

    coverage: FloatArray
    segments: FloatArray
    strokes: Strokes
    stroke_types: IntArray
    masks: NDArray[np.uint8]


def train_biconv(
    network: BiConvExtractNet,
    schedule: Iterable[float],
    synthetic_examples: Sequence[MaskExample],
    real_examples: Sequence[MaskExample],
    rng: Generator,
    config: BiConvTrainingConfig = DEFAULT_BICONV_TRAINING,
) -> Iterator[tuple[float, float]]:
    """Train in place, one step for each value in `schedule`. Yield the progress and the loss."""
    device = next(network.parameters()).device
    to_channels_last(network.train())
    optimizer = ScheduledOptimizer(
        torch.optim.AdamW(
            network.parameters(), config.learning_rate, weight_decay=config.weight_decay, fused=True
        )
    )
    for progress in schedule:
        crops = []
        for is_real in rng.random(config.batch_size) < config.real_fraction:
            examples = real_examples if is_real and real_examples else synthetic_examples
            crops.append(_sample_crop(examples[int(rng.integers(len(examples)))], rng, config))
        inputs, masks, stroke_weights = (
            torch.from_numpy(np.stack(column)).to(device) for column in zip(*crops, strict=True)
        )
        with enable_autocast(device):
            logits = network(inputs)
        # Masks are clipped to the foreground afterwards, so each pixel is weighted by its coverage.
        coverage = inputs[:, :, 0]
        targets = (masks / coverage.clamp(min=_MIN_COVERAGE)).clamp(max=1)
        pixel_losses = functional.binary_cross_entropy_with_logits(
            logits, targets, coverage, reduction="none"
        )
        loss = (pixel_losses.sum((2, 3)) * stroke_weights).mean()
        optimizer.minimize_loss(loss, progress)
        yield progress, float(loss.detach())
    network.eval()


def _sample_crop(
    example: MaskExample, rng: Generator, config: BiConvTrainingConfig
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Crop half the side around a random stroke point, with the nearest strokes shuffled.

    Return the network's inputs, the masks and the loss weights of `strokes_per_crop` strokes.
    """
    size_px = len(example.coverage)
    center_em = rng.choice(example.strokes.reshape(-1, 3))[:2]
    distances = np.linalg.norm(example.strokes[..., :2] - center_em, axis=2).min(1)
    indices = rng.permutation(distances.argsort()[: config.strokes_per_crop])
    strokes = example.strokes.copy()
    jitter_em = rng.uniform(-config.max_jitter_em, config.max_jitter_em, (len(strokes), 1, 2))
    strokes[..., :2] += jitter_em * rng.random((len(strokes), 1, 1)) ** config.jitter_exponent
    inputs = build_extractor_inputs(
        example.coverage, example.segments, strokes, example.stroke_types
    )
    offset_px = rng.integers(-config.max_crop_offset_px, config.max_crop_offset_px + 1, 2)
    left, top = (center_em * size_px - size_px // 4 + offset_px).clip(0, size_px // 2).astype(int)
    window = np.s_[..., top : top + size_px // 2, left : left + size_px // 2]
    masks = example.masks[indices].astype(np.float32) / 255
    stroke_weights = 1 / (masks.sum((1, 2)) + size_px / 4)  # A dot counts like a long stroke.
    inputs = _pad_strokes(inputs[window][indices], config.strokes_per_crop)
    inputs[len(indices) :, 2:] = -1  # The signed distance fields of an absent stroke.
    return (
        inputs,
        _pad_strokes(masks[window], config.strokes_per_crop),
        _pad_strokes(stroke_weights, config.strokes_per_crop),
    )


def _pad_strokes(values: FloatArray, stroke_count: int) -> FloatArray:
    """Extend axis 0 with zeros to `stroke_count`."""
    padding = np.zeros((stroke_count - len(values), *values.shape[1:]), np.float32)
    return np.concatenate([values, padding])
