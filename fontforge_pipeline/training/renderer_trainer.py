"""Train the renderer as a Pix2Pix: a pixel loss, and a 70 px PatchGAN with feature matching."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

from fontforge_pipeline.core.array_types import FloatArray, IntArray
from fontforge_pipeline.core.raster import GLYPH_SIZE_PX
from fontforge_pipeline.models.conditioning import BYTE_SCALE
from fontforge_pipeline.models.device import to_channels_last
from fontforge_pipeline.models.renderer import Renderer
from fontforge_pipeline.training.glyph_table import GlyphTable
from fontforge_pipeline.training.optimization import (
    GraphedStep,
    LearningRates,
    MovingAverage,
    build_adamw,
    build_optimizers,
)
from fontforge_pipeline.training.renderer_batches import InkTarget, draw_perturbed_strokes
from fontforge_pipeline.training.schedules import PIX2PIX_LOSS_NAMES

_LOGITS_PER_PX = 1.8  # The slope at which a sigmoid matches the blurred target's edge.
_DISCRIMINATOR_LOGITS_PER_PX = 3.0  # Steeper, so that gray cannot pass for thin ink.
_DISCRIMINATOR_WIDTHS = (1, 32, 64, 96, 128)
_ADAM_BETAS = (0.7, 0.99)
_LOADER_THREAD_COUNT = 8
_MIN_MATRIX_SIZE = 8000  # Smaller kernels, those of the stem, head and involutions, use AdamW.


@dataclass(frozen=True)
class RendererTrainingConfig:
    batch_size: int
    crop_size_px: int  # The part of each glyph that a step trains on.
    rates: LearningRates
    discriminator_rate: float = 0.0  # With 0, there is no adversarial loss.
    pixel_step_count: int = 0  # The first steps, which are cheaper without the discriminator.
    # The adversarial gradient's norm over the pixel gradient's (as in VQGAN), at a control of 1.
    adversarial_weight: float = 1.2
    feature_matching_weight: float = 3.0
    brush_dropout: float = 0.05
    average_rate: float = 1e-3


class PatchDiscriminator(nn.Module):
    """A spectrally normalized PatchGAN, projected on the brush and the roughness."""

    def __init__(self, brush_count: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            spectral_norm(nn.Conv2d(input_width, output_width, 4, stride, 1))
            for (input_width, output_width), stride in zip(
                pairwise(_DISCRIMINATOR_WIDTHS), (2, 2, 2, 1), strict=True
            )
        )
        self.head = spectral_norm(nn.Conv2d(_DISCRIMINATOR_WIDTHS[-1], 1, 4, 1, 1))
        self.projection = nn.Linear(brush_count + 1, _DISCRIMINATOR_WIDTHS[-1], bias=False)

    def forward(self, images: Tensor, condition: Tensor) -> tuple[Tensor, list[Tensor]]:
        features = [images]
        for layer in self.layers:
            output = layer(features[-1]).contiguous(memory_format=torch.channels_last)
            features.append(functional.leaky_relu(output, 0.2))
        projected = (features[-1] * self.projection(condition)[..., None, None]).sum(1, True)
        logits = self.head(features[-1]).float() + functional.avg_pool2d(projected.float(), 4, 1, 1)
        return logits, features[2:]


class RendererTrainer:
    def __init__(
        self,
        renderer: Renderer,
        brushes: Tensor,
        table: GlyphTable,
        targets: Sequence[InkTarget],
        brush_indices: IntArray,
        sampling_weights: FloatArray,
        config: RendererTrainingConfig,
        device: torch.device,
    ) -> None:
        """`brushes` has the initial embeddings. The other arguments have one entry a glyph."""
        self.renderer = to_channels_last(renderer.to(device).train())
        renderer.requires_grad_(config.rates.base > 0)
        self.embeddings = nn.ParameterList([brushes.detach().to(device, copy=True)])
        self.discriminator = to_channels_last(PatchDiscriminator(len(brushes)).to(device))
        self.average = MovingAverage(self.renderer, config.average_rate)
        matrices = [
            value
            for value in renderer.parameters()
            if value.numel() >= _MIN_MATRIX_SIZE and value.dim() == 4
        ]
        self.optimizers = build_optimizers(
            renderer, matrices, self.embeddings, config.rates, _ADAM_BETAS
        )
        if config.discriminator_rate:
            groups = [(self.discriminator.parameters(), config.discriminator_rate)]
            self.optimizers.append(build_adamw(groups, _ADAM_BETAS))
        self.networks: dict[str, nn.Module] = {
            "model": self.renderer,
            "average": self.average.network,
            "embeddings": self.embeddings,
            "discriminator": self.discriminator,
        }
        self._config = config
        self._device = device
        self._table = table
        self._cumulative_weights = np.cumsum(sampling_weights / sampling_weights.sum())
        self._bitmaps = torch.from_numpy(np.stack([t.packed_bitmap for t in targets])).to(device)
        self._roughness = torch.tensor([target.roughness for target in targets], device=device)
        self._brush_indices = torch.from_numpy(brush_indices).to(device)
        self._bit_masks = torch.tensor([128 >> bit for bit in range(8)], device=device).byte()
        self._graphed_step = GraphedStep(self._optimize, device)
        self._queue_length = 2 * _LOADER_THREAD_COUNT if device.type == "cuda" else 1
        self._loader = ThreadPoolExecutor(_LOADER_THREAD_COUNT)
        self._queue: deque[Future[list[Tensor]]] = deque()

    def run_step(self, rng: np.random.Generator) -> dict[str, float]:
        while len(self._queue) < self._queue_length:
            self._queue.append(self._loader.submit(self._load_batch, rng.spawn(1)[0]))
        losses = self._graphed_step(*self._queue.popleft().result())
        self.average.update()
        return dict(zip(PIX2PIX_LOSS_NAMES, losses.tolist(), strict=True))

    def _load_batch(self, rng: np.random.Generator) -> list[Tensor]:
        draws, inexactness = rng.random((2, self._config.batch_size), np.float32)
        indices = np.searchsorted(self._cumulative_weights[:-1], draws, side="right")
        arrays = (
            *draw_perturbed_strokes(
                self._table, indices, inexactness, self._config.crop_size_px, rng
            ),
            inexactness,
        )
        tensors = [torch.from_numpy(array) for array in (indices, *arrays)]
        return [tensor.pin_memory() for tensor in tensors] if self._queue_length > 1 else tensors

    def _optimize(
        self, indices: Tensor, conditioning: Tensor, crop_matrices: Tensor, inexactness: Tensor
    ) -> Tensor:
        config = self._config
        for optimizer in self.optimizers:
            optimizer.zero_grad()
        is_adversarial = self._is_adversarial()
        real = self._align_targets(indices, crop_matrices)
        brushes = self.embeddings[0]
        brush_numbers = torch.arange(len(brushes), device=self._device)
        selection = (self._brush_indices[indices, None] == brush_numbers).float()
        is_neutral = torch.rand_like(inexactness)[:, None] < config.brush_dropout
        brush = torch.where(is_neutral, self.renderer.neutral_brush, selection @ brushes)
        adversarial_control = torch.rand_like(inexactness) * is_adversarial
        controls = torch.stack([inexactness, adversarial_control, self._roughness[indices]], 1)
        with self._autocast():
            sdf_px = self.renderer(conditioning.permute(0, 3, 1, 2) / BYTE_SCALE, brush, controls)

        # The losses' gradients are combined at the output, where their norms can be compared.
        output = sdf_px.detach().requires_grad_()
        pixel_loss = functional.binary_cross_entropy_with_logits(
            _LOGITS_PER_PX * output, _blur(real)
        )
        (gradient,) = torch.autograd.grad(pixel_loss, output)
        adversarial_loss = discriminator_loss = torch.zeros_like(pixel_loss)
        if is_adversarial:
            condition = torch.cat([selection, controls[:, 2:]], 1)
            adversarial_loss, discriminator_loss = self._discriminate(real, output, condition)
            (adversarial,) = torch.autograd.grad(adversarial_loss, output, retain_graph=True)
            discriminator_loss.backward(inputs=list(self.discriminator.parameters()))
            weight = config.adversarial_weight * gradient.norm() / (adversarial.norm() + 1e-12)
            gradient = gradient + weight * adversarial_control.view(-1, 1, 1, 1) ** 2 * adversarial
        sdf_px.backward(gradient)
        nn.utils.clip_grad_norm_([*self.renderer.parameters(), brushes], 0.2)
        for optimizer in self.optimizers:
            optimizer.step()
        return torch.stack([pixel_loss, adversarial_loss, discriminator_loss]).detach()

    def _is_adversarial(self) -> bool:
        config = self._config
        if not config.pixel_step_count:
            return config.discriminator_rate > 0
        # The optimizer's step count is restored with a checkpoint.
        state = self.optimizers[0].state.get(self.embeddings[0], {})
        return int(state.get("step", 0)) >= config.pixel_step_count

    def _discriminate(
        self, real: Tensor, sdf_px: Tensor, condition: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the renderer's adversarial loss and the discriminator's loss."""
        fake = (_DISCRIMINATOR_LOGITS_PER_PX * sdf_px).sigmoid()
        with self._autocast(), nn.utils.parametrize.cached():
            (real_logits, real_features), (fake_logits, fake_features) = (
                self.discriminator(8 * functional.avg_pool2d(_blur(images), 2) - 2, condition)
                for images in (real, fake)
            )
        matching_loss = sum(
            (actual - expected.detach()).abs().mean(dtype=torch.float32)
            for actual, expected in zip(fake_features, real_features, strict=True)
        )
        return (
            functional.softplus(-fake_logits).mean()
            + self._config.feature_matching_weight * matching_loss,
            (functional.softplus(-real_logits) + functional.softplus(fake_logits)).mean(),
        )

    def _align_targets(self, indices: Tensor, crop_matrices: Tensor) -> Tensor:
        bits = (self._bitmaps[indices][..., None] & self._bit_masks) > 0
        bitmaps = bits.view(-1, 1, GLYPH_SIZE_PX, GLYPH_SIZE_PX).float()
        # Not affine_grid: its matrix product would be rounded to TensorFloat-32 on a GPU.
        pixels = torch.arange(self._config.crop_size_px, device=self._device)
        steps = (2 * pixels + 1) / GLYPH_SIZE_PX - 1
        across, down, origin = crop_matrices[:, None, None].unbind(-1)
        grid = (across * steps[:, None] + origin) + down * steps[:, None, None]
        return functional.grid_sample(bitmaps, grid, align_corners=False)

    def _autocast(self) -> torch.autocast:
        return torch.autocast("cuda", torch.bfloat16, self._device.type == "cuda", False)


def _blur(images: Tensor) -> Tensor:
    """Apply a 3 × 3 box filter, which hides whether an edge was sampled from a bitmap."""
    return functional.avg_pool2d(images, 3, 1, 1)
