"""The stroke model: a rectified flow (Liu et al., 2023) from noise to the strokes of a glyph.

Each reference stroke is one token, so no stroke can be lost or added. An encoder reads the
reference strokes once for a style. A denoiser then moves the noisy state in a few Euler steps.
A state is a stroke code, relative to the reference stroke and to the glyph's mean radius, and
normalized by `state_mean` and `state_scale`.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from fontforge_pipeline.models.attributes import ATTRIBUTE_COUNT
from fontforge_pipeline.models.layers import encode_fourier_features
from fontforge_pipeline.models.stroke_code import (
    BASIS,
    CODE_SIZE,
    PATH_TERM_COUNT,
    PATH_TERMS,
)

STYLE_SIZE = 128
_KEY_POINTS = [0, 3, 7, 10, 13, 16, 20, 23]
_ANCHORS = [0, 4, 7]  # The key points that get Fourier features.
_OCTAVE_COUNT = 5
_FOURIER_SIZE = 1 + 2 * _OCTAVE_COUNT
_PATH_FEATURE_COUNT = 4 * len(_KEY_POINTS) + 1 + 2 * len(_ANCHORS) * _FOURIER_SIZE
_MIN_EXTENT_EM = 0.02
_MAX_ORDER_OFFSET = 6  # Attention has a learned bias for offsets in stroke order up to this.
_STROKE_COUNT_SCALE = 32


@dataclass(frozen=True)
class StrokeModelConfig:
    width: int = 192
    head_count: int = 6
    encoder_depth: int = 2
    denoiser_depth: int = 5
    expansion: int = 3


@dataclass(frozen=True)
class StrokeTokens:
    """Rows of tokens. A row holds one glyph, or several that `attention_mask` keeps apart.

    `style` and `attributes` have one entry a token, or one a row.
    """

    paths: Tensor  # (rows, tokens, 2 * PATH_TERM_COUNT): the reference strokes' path terms.
    radical: Tensor  # (rows, tokens): 1 in the radical, -1 outside it, 0 if unknown.
    order: Tensor  # (rows, tokens, 2): the stroke's index, and its glyph's stroke count.
    style: Tensor  # (rows, tokens, STYLE_SIZE)
    attributes: Tensor  # (rows, tokens, ATTRIBUTE_COUNT); NaN leaves one to the model.
    attention_mask: Tensor | None = None  # (rows, 1, tokens, tokens): True within a glyph.


@dataclass(frozen=True)
class Encoding:
    """What the denoiser needs at every step."""

    paths: Tensor
    features: Tensor
    condition: Tensor
    attention_bias: Tensor


class StrokeModel(nn.Module):
    state_mean: Tensor
    state_scale: Tensor
    attribute_mean: Tensor
    attribute_scale: Tensor
    key_basis: Tensor
    anchors: Tensor

    def __init__(self, config: StrokeModelConfig) -> None:
        super().__init__()
        self.config = config
        width = config.width
        self.neutral_style = nn.Parameter(torch.zeros(STYLE_SIZE))
        self.embed_condition = _build_perceptron(STYLE_SIZE + 2 * ATTRIBUTE_COUNT, width)
        self.embed_time = _build_perceptron(_FOURIER_SIZE, width)
        reference_size = PATH_TERMS.stop + _PATH_FEATURE_COUNT + 1 + 3 * _FOURIER_SIZE
        self.embed_reference = _build_perceptron(reference_size, width)
        self.embed_state = nn.Linear(CODE_SIZE + _PATH_FEATURE_COUNT, width)
        self.encoder = _BlockStack(config, config.encoder_depth)
        self.denoiser = _BlockStack(config, config.denoiser_depth)
        self.head = nn.Linear(width, CODE_SIZE)
        self.state_gain = nn.Linear(width, CODE_SIZE)
        for layer in (self.head, self.state_gain):
            nn.init.zeros_(layer.weight)
        offsets = torch.arange(-_MAX_ORDER_OFFSET, _MAX_ORDER_OFFSET + 1).abs()
        self.order_bias = nn.Parameter(
            -torch.linspace(0, 0.5, config.head_count)[:, None] * offsets
        )
        for name, size in (("state", CODE_SIZE), ("attribute", ATTRIBUTE_COUNT)):
            self.register_buffer(f"{name}_mean", torch.zeros(size))
            self.register_buffer(f"{name}_scale", torch.ones(size))
        key_basis = torch.tensor(BASIS[:PATH_TERM_COUNT, _KEY_POINTS])
        self.register_buffer("key_basis", key_basis, persistent=False)
        self.register_buffer("anchors", torch.tensor(_ANCHORS), persistent=False)

    def encode(self, tokens: StrokeTokens) -> Encoding:
        attributes = (tokens.attributes - self.attribute_mean) / self.attribute_scale
        is_given = attributes.isfinite()
        condition = self.embed_condition(
            torch.cat([tokens.style, attributes.nan_to_num().clamp(-4, 4), is_given], -1)
        )
        index, count = tokens.order.split(1, -1)
        order = torch.cat([tokens.order / _STROKE_COUNT_SCALE, (index + 0.5) / count], -1)
        reference = [
            4 * tokens.paths,
            self._describe_paths(tokens.paths),
            tokens.radical[..., None],
            encode_fourier_features(order, _OCTAVE_COUNT),
        ]
        bias = self._get_attention_bias(tokens)
        features = self.embed_reference(torch.cat(reference, -1)) + condition
        return Encoding(tokens.paths, self.encoder(features, condition, bias), condition, bias)

    def predict_velocity(self, encoding: Encoding, state: Tensor, time: Tensor) -> Tensor:
        """`time`, (rows, tokens or 1, 1), runs from 0 at noise to 1 at data."""
        condition = encoding.condition + self.embed_time(
            encode_fourier_features(time, _OCTAVE_COUNT)
        )
        paths = encoding.paths + self.denormalize_state(state)[..., PATH_TERMS] * time
        features = encoding.features + self.embed_state(
            torch.cat([state, self._describe_paths(paths)], -1)
        )
        features = self.denoiser(features, condition, encoding.attention_bias)
        velocity = self.head(functional.layer_norm(features, features.shape[-1:]))
        return velocity + self.state_gain(functional.silu(condition)) * state

    def normalize_state(self, relative_codes: Tensor) -> Tensor:
        return (relative_codes - self.state_mean) / self.state_scale

    def denormalize_state(self, state: Tensor) -> Tensor:
        return state * self.state_scale + self.state_mean

    def _describe_paths(self, paths: Tensor) -> Tensor:
        points = paths.unflatten(-1, (2, -1)) @ self.key_basis
        offsets = points - points.mean(-1, keepdim=True)
        extent = offsets.square().mean((-1, -2)).sqrt()[..., None] + _MIN_EXTENT_EM
        features = [
            4 * points.flatten(-2) - 2,
            offsets.flatten(-2) / extent,
            extent.log() + 2,
            encode_fourier_features(points[..., self.anchors].flatten(-2), _OCTAVE_COUNT),
        ]
        return torch.cat(features, -1)

    def _get_attention_bias(self, tokens: StrokeTokens) -> Tensor:
        indices = torch.arange(tokens.paths.shape[1], device=tokens.paths.device)
        offsets = (indices - indices[:, None]).clamp(-_MAX_ORDER_OFFSET, _MAX_ORDER_OFFSET)
        bias = self.order_bias[None, :, offsets + _MAX_ORDER_OFFSET]
        if tokens.attention_mask is None:
            return bias
        return torch.where(tokens.attention_mask, bias, -torch.inf)


def _build_perceptron(input_size: int, width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(input_size, width), nn.SiLU(), nn.Linear(width, width))


class _BlockStack(nn.Module):
    """Pre-norm transformer blocks that share one FiLM projection of the condition."""

    def __init__(self, config: StrokeModelConfig, depth: int) -> None:
        super().__init__()
        self.film = nn.Linear(config.width, 2 * config.width)
        nn.init.zeros_(self.film.weight)
        self.blocks = nn.ModuleList(_Block(config) for _ in range(depth))

    def forward(self, features: Tensor, condition: Tensor, bias: Tensor) -> Tensor:
        gain, shift = self.film(functional.silu(condition)).chunk(2, -1)
        gain = gain + 1
        # Only the blocks use reduced precision: bfloat16 would round a position to 1/256 em.
        with torch.autocast("cuda", torch.bfloat16, self.training and features.is_cuda, False):
            for block in self.blocks:
                features = block(features, gain, shift, bias)
        return features


class _Block(nn.Module):
    def __init__(self, config: StrokeModelConfig) -> None:
        super().__init__()
        width = config.width
        self.head_count = config.head_count
        self.query_key_value = nn.Linear(width, 3 * width, bias=False)
        self.attention_output = nn.Linear(width, width, bias=False)
        self.expand = nn.Linear(width, config.expansion * width)
        self.contract = nn.Linear(config.expansion * width, width, bias=False)
        for layer in (self.attention_output, self.contract):
            nn.init.zeros_(layer.weight)

    def forward(self, features: Tensor, gain: Tensor, shift: Tensor, bias: Tensor) -> Tensor:
        shape = features.shape[-1:]
        projected = self.query_key_value(
            shift.addcmul(functional.layer_norm(features, shape), gain)
        )
        query, key, value = projected.unflatten(-1, (3, self.head_count, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value, bias.to(query.dtype))
        features = features + self.attention_output(attended.transpose(1, 2).flatten(2))
        hidden = self.expand(shift.addcmul(functional.layer_norm(features, shape), gain))
        return features + self.contract(functional.silu(hidden))
