"""Small layers that several networks share."""

import torch
from torch import Tensor, nn
from torch.nn import functional

STROKE_FEATURE_COUNT = 48 + 1 + 54  # The shape, the log size, and the encoded anchor points.
_ANCHOR_OCTAVES = 4
_SIZE_OFFSET_EM = 0.02  # Keeps the normalized shape of a dot finite.
_ATTENTION_HEAD_COUNT = 4


def build_conv_block(in_channels: int, out_channels: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(in_channels, out_channels, 3, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(out_channels), nn.ReLU(inplace=True))


def upsample_2x(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


def encode_fourier_features(values: Tensor, octaves: int) -> Tensor:
    """Encode (..., n) positions in em as (..., n * (1 + 2 * octaves)) features."""
    frequencies = 2 ** torch.arange(octaves, device=values.device)
    phases = (values[..., None] * torch.pi * frequencies).flatten(-2)
    return torch.cat([4 * values - 2, phases.sin(), phases.cos()], -1)


def build_stroke_attention_layer(width: int, dropout: float = 0.0) -> nn.TransformerEncoderLayer:
    """Return a transformer layer for a glyph's strokes, with one token per stroke."""
    return nn.TransformerEncoderLayer(
        width, _ATTENTION_HEAD_COUNT, 2 * width, dropout, batch_first=True, norm_first=True
    )


def encode_strokes(paths: Tensor) -> Tensor:
    """Map (batch, strokes, POINTS_PER_STROKE, 2) to (batch, strokes, STROKE_FEATURE_COUNT)."""
    centers = paths.mean(2, keepdim=True)
    sizes = (paths - centers).square().sum(-1).mean(-1, keepdim=True).sqrt() + _SIZE_OFFSET_EM
    shapes = (paths - centers).flatten(2) / sizes
    anchors = torch.cat([paths[:, :, 0], centers[:, :, 0], paths[:, :, -1]], -1)
    anchor_features = encode_fourier_features(anchors, _ANCHOR_OCTAVES)
    return torch.cat([shapes, sizes.log() + 2, anchor_features], -1)
