"""The training loop of Song, Yang and Li (sections 3.3 and 4.1.2): source glyph to sample."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from fontforge_pipeline.models.device import enable_autocast, to_channels_last
from fontforge_pipeline.models.generator import Generator
from fontforge_pipeline.training.schedules import PIX2PIX_LOSS_NAMES, TrainingStep


@dataclass(frozen=True)
class DirectTrainingConfig:
    learning_rate: float = 0.0002
    adam_betas: tuple[float, float] = (0.5, 0.999)  # From Pix2Pix; the paper gives none.
    pixel_loss_weight: float = 100.0  # Relative to the adversarial loss.


PAPER_TRAINING_CONFIG = DirectTrainingConfig()


class DirectTrainingLoop:
    """Trains a generator and its discriminator in place, on one image pair per step."""

    def __init__(
        self,
        generator: Generator,
        discriminator: nn.Module,
        config: DirectTrainingConfig = PAPER_TRAINING_CONFIG,
    ) -> None:
        self._generator = generator
        self._discriminator = discriminator
        self._config = config
        self._generator_adam = ChannelsLastAdam(generator, config)
        self._discriminator_adam = ChannelsLastAdam(discriminator, config)
        self.optimizers: list[torch.optim.Optimizer] = [
            self._generator_adam.optimizer,
            self._discriminator_adam.optimizer,
        ]

    def run_steps(
        self, pairs: NDArray[np.uint8], schedule: Iterable[float], rng: np.random.Generator
    ) -> Iterator[TrainingStep]:
        """`pairs` is (count, 2, size, size): source and target, with 255 for foreground."""
        device = next(self._generator.parameters()).device
        indices = (index for _ in count() for index in rng.permutation(len(pairs)))
        for progress, index in zip(schedule, indices, strict=False):
            source, real = (torch.from_numpy(pairs[index]).to(device) / 127.5 - 1)[:, None, None]
            with enable_autocast(device):
                fake = self._generator(source).tanh()

            real_logits, fake_logits = self._compute_logits(source, real, fake.detach())
            discriminator_loss = (  # Equation 3.
                functional.softplus(-real_logits) + functional.softplus(fake_logits)
            ).mean()
            self._discriminator_adam.minimize_loss(discriminator_loss)

            (fake_logits,) = self._compute_logits(source, fake)
            adversarial_loss = functional.softplus(-fake_logits).mean()  # Equation 1.
            pixel_loss = (fake - real).abs().mean()  # Equation 2.
            generator_loss = adversarial_loss + self._config.pixel_loss_weight * pixel_loss
            self._generator_adam.minimize_loss(generator_loss)
            losses = torch.stack([pixel_loss, adversarial_loss, discriminator_loss]).tolist()
            yield TrainingStep(progress, dict(zip(PIX2PIX_LOSS_NAMES, losses, strict=True)))

    def _compute_logits(self, source: Tensor, *images: Tensor) -> tuple[Tensor, ...]:
        """Return the discriminator's logits for each of `images`, conditioned on `source`."""
        with enable_autocast(source.device):
            batch = torch.cat([torch.cat([source, image], 1) for image in images])
            return self._discriminator(batch).float().chunk(len(images))


class ChannelsLastAdam:
    """Fused Adam on contiguous views of a network's channels-last parameters.

    Given the parameters themselves, fused Adam on the CPU would copy them at every step.
    """

    def __init__(
        self, network: nn.Module, config: DirectTrainingConfig = PAPER_TRAINING_CONFIG
    ) -> None:
        self._parameters = list(to_channels_last(network).parameters())
        self._views = [_view_in_memory_order(parameter.detach()) for parameter in self._parameters]
        self.optimizer = torch.optim.Adam(
            self._views, config.learning_rate, config.adam_betas, fused=True
        )

    def minimize_loss(self, loss: Tensor) -> None:
        """Backpropagate `loss` to this network's parameters only, and take one step."""
        gradients = torch.autograd.grad(loss, self._parameters)
        for view, gradient in zip(self._views, gradients, strict=True):
            view.grad = _view_in_memory_order(gradient).contiguous()
        self.optimizer.step()


def _view_in_memory_order(tensor: Tensor) -> Tensor:
    return tensor.permute(0, 2, 3, 1) if tensor.ndim == 4 else tensor
