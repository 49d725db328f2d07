"""The renderer: the involution Pix2Pix generator that turns drawn strokes into brushwork.

It has the paper's ReLU-involution-conv blocks in a U-Net and a Res-SA middle. To suit a laptop it
works at a quarter of the glyph's size and adds its skip connections. It has no instance norm, so
that a stroke's ink does not depend on how full the glyph is.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from fontforge_pipeline.models.conditioning import CHANNEL_COUNT, SDF_RANGE_PX
from fontforge_pipeline.models.generator import (
    LEAKY_SLOPE,
    PAPER_ARCHITECTURE,
    Architecture,
    SelfAttention,
)

BRUSH_SIZE = 64
CONTROL_COUNT = 3
_CONDITION_SIZE = 128
_OUTPUT_STRIDE = 4
RENDERER_PRESETS = {
    "default": Architecture((32, 64, 96, 128), 5, 1, 4, 2),
    "paper": PAPER_ARCHITECTURE,
}


class Renderer(nn.Module):
    def __init__(self, config: Architecture) -> None:
        super().__init__()
        self.config = config
        first_width = config.widths[0]
        last_width = config.widths[-1]
        levels = list(pairwise(config.widths))
        self.neutral_brush = nn.Parameter(torch.zeros(BRUSH_SIZE))
        self.embed_condition = nn.Sequential(
            nn.Linear(BRUSH_SIZE + CONTROL_COUNT, _CONDITION_SIZE), nn.SiLU()
        )
        self.stem = _Block(nn.Conv2d(CHANNEL_COUNT, first_width, 4, 2, 1))
        self.down = nn.ModuleList(
            _Block(nn.Conv2d(fine, coarse, 4, 2, 1), config) for fine, coarse in levels
        )
        self.attention = SelfAttention(last_width) if config.res_sa else nn.Identity()
        self.middle = nn.ModuleList(
            _Residual(last_width) for _ in range(config.residual_blocks * config.res_sa)
        )
        self.up = nn.ModuleList(
            _Block(nn.ConvTranspose2d(coarse, fine, 4, 2, 1), config) for fine, coarse in levels
        )
        self.refine = nn.ModuleList(
            _Block(nn.Conv2d(width, width, 3, 1, 1)) for width in config.widths[:2]
        )
        self.head = nn.Conv2d(first_width, _OUTPUT_STRIDE**2, 3, 1, 1)
        nn.init.zeros_(self.head.weight)

    def forward(self, conditioning: Tensor, brush: Tensor, controls: Tensor) -> Tensor:
        """Map (batch, CHANNEL_COUNT, 128, 128) to (batch, 1, 256, 256) signed distances in px.

        `brush` is (batch or 1, BRUSH_SIZE). `controls` is (batch or 1, CONTROL_COUNT): how inexact
        the strokes are, the weight of the adversarial loss, and the roughness of the edges.
        """
        condition = self.embed_condition(torch.cat([brush, controls], -1))
        features = self.stem(conditioning, condition)
        skips = []
        for block in self.down:
            skips.append(features)
            features = block(functional.leaky_relu(features, LEAKY_SLOPE), condition)
        features = self.attention(features)
        for block in self.middle:
            features = block(features, condition)
        for level in reversed(range(len(skips))):
            features = skips[level] + self.up[level](features.relu(), condition)
            if level < len(self.refine):
                features = features + self.refine[level](features.relu(), condition)
        correction = self.head(functional.leaky_relu(features, LEAKY_SLOPE))
        drawn = functional.interpolate(
            conditioning[:, :1].contiguous().float(), scale_factor=2.0, mode="bilinear"
        )
        return SDF_RANGE_PX * (drawn + functional.pixel_shuffle(correction, _OUTPUT_STRIDE))


class _Block(nn.Module):
    """An involution if `config` asks for one, a convolution, and FiLM from the condition."""

    def __init__(
        self, convolution: nn.Conv2d | nn.ConvTranspose2d, config: Architecture | None = None
    ) -> None:
        super().__init__()
        self.involution = (
            config.build_involution(convolution.in_channels) if config else nn.Identity()
        )
        self.convolution = convolution
        self.film = nn.Linear(_CONDITION_SIZE, 2 * convolution.out_channels)
        nn.init.zeros_(self.film.weight)

    def forward(self, features: Tensor, condition: Tensor) -> Tensor:
        gain, shift = self.film(condition)[..., None, None].chunk(2, 1)
        output = self.convolution(self.involution(features))
        return torch.addcmul(shift, output, gain + 1).contiguous(memory_format=torch.channels_last)


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = _Block(nn.Conv2d(width, width, 3, 1, 1))
        self.second = nn.Conv2d(width, width, 3, 1, 1)

    def forward(self, features: Tensor, condition: Tensor) -> Tensor:
        return features + self.second(self.first(features.relu(), condition).relu())
