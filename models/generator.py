"""The involution Pix2Pix of Song, Yang and Li (2022): a U-Net with Res-SA, and a PatchGAN."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.models.device import enable_autocast
from fontforge_pipeline.models.involution import Involution

LEAKY_SLOPE = 0.2
_BATCH_SIZE = 2


@dataclass(frozen=True)
class Architecture:
    """The sizes of a U-Net. Style files store these field names."""

    widths: tuple[int, ...]  # Of the encoder; the decoder mirrors it.
    kernel: int  # These three are the involutions'.
    groups: int
    reduction: int
    residual_blocks: int
    involution: bool = True  # Without these two, it is plain Pix2Pix.
    res_sa: bool = True

    def build_involution(self, width: int) -> nn.Module:
        if not self.involution:
            return nn.Identity()
        return Involution(width, self.kernel, self.groups, self.reduction)


PAPER_ARCHITECTURE = Architecture((64, 128, 256, 256, 256), 7, 4, 4, 6)
DIRECT_PRESETS = {
    "default": Architecture((16, 32, 64, 64, 64), 5, 1, 4, 2),
    "paper": PAPER_ARCHITECTURE,
}


class Generator(nn.Module):
    """Maps (batch, 1, h, w) images, -1 to 1, to values whose tanh is the translated image."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        widths = architecture.widths
        self.stem = nn.Conv2d(1, widths[0], 4, 2, 1)
        self.head = nn.ConvTranspose2d(2 * widths[0], 1, 4, 2, 1)
        self.down = nn.ModuleList(
            self._build_block(nn.LeakyReLU(LEAKY_SLOPE), nn.Conv2d(fine, coarse, 4, 2, 1))
            for fine, coarse in pairwise(widths)
        )
        residuals = [_Residual(widths[-1]) for _ in range(architecture.residual_blocks)]
        self.middle = nn.Sequential(
            *([SelfAttention(widths[-1]), *residuals] if architecture.res_sa else [])
        )
        self.up = nn.ModuleList(
            self._build_block(nn.ReLU(inplace=True), nn.ConvTranspose2d(2 * coarse, fine, 4, 2, 1))
            for coarse, fine in pairwise(reversed(widths))
        )

    def _build_block(
        self, activation: nn.Module, convolution: nn.Conv2d | nn.ConvTranspose2d
    ) -> nn.Sequential:
        involution = self.architecture.build_involution(convolution.in_channels)
        return nn.Sequential(activation, involution, convolution, InstanceNorm())

    def forward(self, source: Tensor) -> Tensor:
        skips = [self.stem(source)]
        for block in self.down:
            skips.append(block(skips[-1]))
        features = self.middle(skips[-1])
        for block in self.up:
            features = block(torch.cat([features, skips.pop()], 1))
        return self.head(torch.cat([features, skips.pop()], 1).relu_()).float()


@torch.inference_mode()
def translate_images(generator: Generator, sources: FloatArray) -> FloatArray:
    """Run the generator on (n, size, size) coverage from 0 to 1, and return the same."""
    device = next(generator.parameters()).device
    results = []
    with enable_autocast(device):
        for batch in torch.tensor(sources, dtype=torch.float32).split(_BATCH_SIZE):
            # Always a full batch: at one shape, no glyph's rounding depends on the others.
            padded = functional.pad(2 * batch - 1, (0, 0, 0, 0, 0, _BATCH_SIZE - len(batch)))
            results.append(generator(padded[:, None].to(device))[: len(batch), 0].tanh().cpu())
    return (torch.cat(results).numpy() + 1) / 2


class InstanceNorm(nn.Module):
    """Batch norm, an image at a time. InstanceNorm2d would leave the channels-last format."""

    def forward(self, features: Tensor) -> Tensor:
        images = features.split(1)
        return torch.cat([functional.batch_norm(x, None, None, training=True) for x in images])


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        first, second = (nn.Conv2d(width, width, 3, 1, 1) for _ in range(2))
        self.body = nn.Sequential(first, InstanceNorm(), nn.ReLU(), second, InstanceNorm())

    def forward(self, features: Tensor) -> Tensor:
        return features + self.body(features)


class SelfAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.sizes = [width // 8, width // 8, width]
        self.project = nn.Conv2d(width, sum(self.sizes), 1)
        self.gain = nn.Parameter(torch.zeros(1))

    def forward(self, features: Tensor) -> Tensor:
        query, key, value = self.project(features).flatten(2).mT.split(self.sizes, -1)
        attended = (query @ key.mT / self.sizes[0] ** 0.5).softmax(-1) @ value
        return features + self.gain.to(attended.dtype) * attended.mT.view_as(features)


def build_patch_discriminator(input_count: int, width: int) -> nn.Sequential:
    """Return a PatchGAN whose every output sees 70 × 70 pixels. The paper has `width` 64."""
    widths = [input_count, width, 2 * width, 4 * width, 8 * width]
    layers: list[nn.Module] = []
    for (input_width, output_width), stride in zip(pairwise(widths), (2, 2, 2, 1), strict=True):
        norm = [InstanceNorm()] if layers else []
        convolution = nn.Conv2d(input_width, output_width, 4, stride, 1)
        layers += [convolution, *norm, nn.LeakyReLU(LEAKY_SLOPE)]
    return nn.Sequential(*layers, nn.Conv2d(widths[-1], 1, 4, 1, 1))
