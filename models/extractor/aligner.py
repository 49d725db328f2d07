"""Deformable registration of the reference, and segmentation by stroke type.

These are the first two parts of Li and Ren's extractor (section 3.1), on one shared U-Net. Each
reference stroke is a token. In the first rounds, each of its key points votes for a cell of the
image; in the last rounds, all its points get small offsets. Between rounds, the current paths are
rasterized and added to the image features, so that a stroke can avoid ink that others cover.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fontforge_pipeline.core.array_types import FloatArray, Strokes
from fontforge_pipeline.core.geometry import (
    POINTS_PER_STROKE,
    STROKE_TYPES,
    get_centroid,
    get_spread,
    transform_strokes,
)
from fontforge_pipeline.models.layers import (
    STROKE_FEATURE_COUNT,
    build_conv_block,
    build_stroke_attention_layer,
    encode_fourier_features,
    encode_strokes,
    upsample_2x,
)

ALIGNER_SIZE_PX = 128
CONNECTOR_LABEL = len(STROKE_TYPES)
EXTRA_INK_LABEL = -2  # In a segmentation, where -1 marks an unlabeled pixel.
KEY_POINT_INDICES = [0, 3, 7, 10, 13, 16, 20, 23]
VOTING_GRID_SIZE = ALIGNER_SIZE_PX // 4
_SPREAD_OFFSET_EM = 0.03  # Limits the initial scale along an axis with little extent.

# The bundled weights depend on all the constants below.
_FEATURE_POINT_INDICES = [0, 2, 4, 6, 8, 10, 13, 15, 17, 19, 21, 23]  # Where features are sampled.
_VOTING_SIGMAS_EM = (0.14, 0.08, 0.05)  # The default search radius of each voting round.
_ROUND_COUNT = 5  # One more pass predicts the radii, the defects and the error.
_PATH_FEEDBACK_ROUNDS = (0, 2, 3, 5)  # The paths are rasterized again before these rounds.
_FEATURE_CHANNELS = 48
_KEY_SIZE = 32
_TOKEN_SIZE = 128
_ORDER_OCTAVES = 4
_ORDER_SCALE = 16  # Divides a stroke's index before it is encoded.
_DISPLACEMENT_INPUT_SCALE = 10
# Scales and biases from the outputs of the linear layers to the predicted quantities.
_QUERY_SCALE = 0.4
_VOTE_SHIFT_SCALE_EM = 0.03
_MAX_PRECISION_OUTPUT = 4
_OFFSET_SCALE_EM = 0.01
_RADIUS_SCALE_EM = 0.01
_RADIUS_BIAS_EM = 0.02
_DEFECT_LOGIT_BIAS = -3
_LOG_ERROR_BIAS = -4
_EXTRA_INK_LOGIT_BIAS = -4


@dataclass(frozen=True)
class Alignment:
    """The aligner's output for a batch of glyphs with equal stroke counts."""

    rounds: list[Tensor]  # (batch, strokes, POINTS_PER_STROKE, 2) paths after each round.
    votes: list[Tensor]  # (batch, strokes * key points, VOTING_GRID_SIZE²) probabilities.
    radii: Tensor  # (batch, strokes, POINTS_PER_STROKE), in em.
    defects: Tensor  # (batch, strokes, 2) logits: missing, broken.
    log_error: Tensor  # (batch, strokes): the log of the expected position error in em.
    segments: Tensor  # (batch, stroke types + 1, h, w) logits, at half of ALIGNER_SIZE_PX.
    extra_ink: Tensor  # (batch, h, w) logits of a blot or an extra stroke, at the same size.


def downsample_coverage(coverage: FloatArray, size_px: int = ALIGNER_SIZE_PX) -> FloatArray:
    """Average-pool a square image to `size_px`, which must divide its side."""
    factor = len(coverage) // size_px
    return coverage.reshape(size_px, factor, size_px, factor).mean((1, 3), dtype=np.float32)


def estimate_initial_strokes(reference_strokes: Strokes, coverage: FloatArray) -> Strokes:
    """Give the reference strokes the centroid of `coverage`, and about its spread on each axis."""
    positions = (np.arange(len(coverage)) + 0.5) / len(coverage)
    marginals = np.stack([coverage.sum(0), coverage.sum(1)]) / (coverage.sum() + 1e-6)
    centroid = marginals @ positions
    spread = np.sqrt((marginals * (positions - centroid[:, None]) ** 2).sum(1))
    scale = (spread + _SPREAD_OFFSET_EM) / (get_spread(reference_strokes) + _SPREAD_OFFSET_EM)
    shift = centroid - scale * get_centroid(reference_strokes)
    return transform_strokes(reference_strokes, scale, shift)


class Aligner(nn.Module):
    """The names of the submodules are keys in stored weights."""

    cell_centers: Tensor  # (VOTING_GRID_SIZE², 2), in em.
    key_point_interpolation: Tensor  # (POINTS_PER_STROKE, key points) linear weights.

    def __init__(self) -> None:
        super().__init__()
        # The U-Net, and the heads that segment by stroke type and detect extra ink.
        self.fine = nn.Sequential(
            build_conv_block(1, 16, 2), build_conv_block(16, 48, 2), build_conv_block(48, 48)
        )
        self.middle = nn.Sequential(build_conv_block(48, 80, 2), build_conv_block(80, 80))
        self.coarse = nn.Sequential(
            build_conv_block(80, 128, 2), build_conv_block(128, 128), build_conv_block(128, 80)
        )
        self.middle_up = nn.Sequential(
            build_conv_block(80, 80), nn.Conv2d(80, _FEATURE_CHANNELS, 1)
        )
        self.fine_up = build_conv_block(_FEATURE_CHANNELS, _FEATURE_CHANNELS)
        self.segment = nn.Sequential(
            nn.Conv2d(_FEATURE_CHANNELS, 4 * (CONNECTOR_LABEL + 1), 1), nn.PixelShuffle(2)
        )
        self.claim = nn.Conv2d(4, _FEATURE_CHANNELS, 3, padding=1)  # Embeds the rasterized paths.
        self.foreign = nn.Sequential(
            build_conv_block(_FEATURE_CHANNELS, 32),
            build_conv_block(32, 32),
            nn.Conv2d(32, 4, 1),
            nn.PixelShuffle(2),
        )
        self.embed = nn.Sequential(
            nn.Linear(STROKE_FEATURE_COUNT + 1 + 2 * _ORDER_OCTAVES, _TOKEN_SIZE),
            nn.ReLU(),
            nn.Linear(_TOKEN_SIZE, _TOKEN_SIZE),
        )
        # For each round: an input projection, attention among the strokes, and an output head.
        key_point_count = len(KEY_POINT_INDICES)
        sampled_feature_count = len(_FEATURE_POINT_INDICES) * _FEATURE_CHANNELS
        input_size = sampled_feature_count + STROKE_FEATURE_COUNT + 2 * key_point_count
        self.look = nn.ModuleList(
            nn.Linear(input_size, _TOKEN_SIZE) for _ in range(_ROUND_COUNT + 1)
        )
        self.confer = nn.ModuleList(
            build_stroke_attention_layer(_TOKEN_SIZE) for _ in range(_ROUND_COUNT + 1)
        )
        self.keys = nn.ModuleList(
            nn.Conv2d(_FEATURE_CHANNELS, _KEY_SIZE, 1) for _ in _VOTING_SIGMAS_EM
        )
        output_sizes = [key_point_count * (_KEY_SIZE + 3)] * len(_VOTING_SIGMAS_EM)
        output_sizes += [2 * POINTS_PER_STROKE] * (_ROUND_COUNT - len(_VOTING_SIGMAS_EM))
        output_sizes += [POINTS_PER_STROKE + 3]
        self.answer = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(_TOKEN_SIZE), nn.Linear(_TOKEN_SIZE, output_size))
            for output_size in output_sizes
        )
        coordinates = (torch.arange(VOTING_GRID_SIZE) + 0.5) / VOTING_GRID_SIZE
        cell_centers = torch.cartesian_prod(coordinates, coordinates).flip(1)
        self.register_buffer("cell_centers", cell_centers, persistent=False)
        basis_functions = [
            np.interp(range(POINTS_PER_STROKE), KEY_POINT_INDICES, one_hot)
            for one_hot in np.eye(key_point_count)
        ]
        interpolation = torch.tensor(np.array(basis_functions)).float().T
        self.register_buffer("key_point_interpolation", interpolation, persistent=False)

    def forward(self, coverage: Tensor, initial_paths: Tensor) -> Alignment:
        """Register (batch, strokes, POINTS_PER_STROKE, 2) paths onto (batch, 1, h, w) coverage."""
        image_features = self._encode_image(coverage)
        grid_coverage = functional.avg_pool2d(coverage, 4)
        tokens = self._embed_strokes(initial_paths)
        paths = initial_paths
        rounds = []
        votes = []
        for round_index in range(_ROUND_COUNT + 1):
            paths = paths.detach()
            if round_index in _PATH_FEEDBACK_ROUNDS:
                path_features = self.claim(self._rasterize_paths(paths, grid_coverage))
                features = functional.relu(image_features + path_features)
                float_features = features.float()
            inputs = _build_round_inputs(float_features, paths, initial_paths)
            tokens = self.confer[round_index](tokens + self.look[round_index](inputs))
            outputs = self.answer[round_index](tokens).float()
            with torch.autocast(coverage.device.type, enabled=False):
                if round_index < len(_VOTING_SIGMAS_EM):
                    votes.append(self._compute_votes(round_index, outputs, float_features, paths))
                    key_points = (votes[-1] @ self.cell_centers).view(*paths.shape[:2], -1, 2)
                    displacements = key_points - initial_paths[:, :, KEY_POINT_INDICES]
                    paths = initial_paths + self.key_point_interpolation @ displacements
                elif round_index < _ROUND_COUNT:
                    paths = paths + _OFFSET_SCALE_EM * outputs.view_as(paths)
            rounds.append(paths)
        radii, defects, log_error = outputs.split([POINTS_PER_STROKE, 2, 1], -1)
        return Alignment(
            rounds=rounds[:-1],
            votes=votes,
            radii=_RADIUS_BIAS_EM + _RADIUS_SCALE_EM * radii,
            defects=defects + _DEFECT_LOGIT_BIAS,
            log_error=log_error[..., 0] + _LOG_ERROR_BIAS,
            segments=self.segment(image_features).float(),
            extra_ink=self.foreign(features)[:, 0].float() + _EXTRA_INK_LOGIT_BIAS,
        )

    def _encode_image(self, coverage: Tensor) -> Tensor:
        fine = self.fine(coverage.contiguous(memory_format=torch.channels_last))
        middle = self.middle(fine)
        middle = self.middle_up(middle + upsample_2x(self.coarse(middle)))
        return self.fine_up(fine + upsample_2x(middle))

    def _embed_strokes(self, paths: Tensor) -> Tensor:
        batch_size, stroke_count = paths.shape[:2]
        indices = torch.arange(stroke_count, device=paths.device).expand(batch_size, -1)
        order_features = encode_fourier_features(indices[..., None] / _ORDER_SCALE, _ORDER_OCTAVES)
        return self.embed(torch.cat([encode_strokes(paths), order_features], -1))

    def _compute_votes(
        self, round_index: int, outputs: Tensor, features: Tensor, paths: Tensor
    ) -> Tensor:
        """Return each key point's distribution over the cells.

        A logit is the product of query and key plus a Gaussian prior near the current position.
        """
        outputs = outputs.view(len(outputs), -1, _KEY_SIZE + 3)
        query, shift, raw_precision = outputs.split([_KEY_SIZE, 2, 1], -1)
        mean = paths[:, :, KEY_POINT_INDICES].flatten(1, 2) + _VOTE_SHIFT_SCALE_EM * shift
        raw_precision = raw_precision.clamp(-_MAX_PRECISION_OUTPUT, _MAX_PRECISION_OUTPUT)
        precision = (0.5 * raw_precision).exp() / _VOTING_SIGMAS_EM[round_index] ** 2
        # A Gaussian's log is linear in x, y and x² + y², so one matrix product includes the prior.
        query = torch.cat([query * _QUERY_SCALE, mean * precision, -precision / 2], -1)
        squared_norms = self.cell_centers.square().sum(1, keepdim=True)
        position_keys = torch.cat([self.cell_centers, squared_norms], 1).T
        feature_keys = self.keys[round_index](features).flatten(2)
        keys = torch.cat([feature_keys, position_keys.expand(len(query), -1, -1)], 1)
        return (query @ keys).softmax(-1)

    def _rasterize_paths(self, paths: Tensor, grid_coverage: Tensor) -> Tensor:
        """Return four channels on the grid: the paths' density and direction, and the coverage."""
        tangents = (paths[:, :, 2::2] - paths[:, :, :-2:2]).flatten(1, 2)
        midpoints = paths[:, :, 1:-1:2].flatten(1, 2)
        distances = (midpoints[..., None] - self.cell_centers[:VOTING_GRID_SIZE, 0]).abs()
        weights = (1 - distances * VOTING_GRID_SIZE / 2).relu()  # A separable tent kernel.
        values = torch.cat([tangents.norm(dim=-1, keepdim=True), tangents], -1)
        values = values * (VOTING_GRID_SIZE / 2)
        rows = (values[..., None] * weights[:, :, 1, None]).flatten(2).transpose(1, 2)
        raster = (rows @ weights[:, :, 0]).view(len(paths), 3, VOTING_GRID_SIZE, VOTING_GRID_SIZE)
        return torch.cat([raster, grid_coverage], 1).contiguous(memory_format=torch.channels_last)


def _build_round_inputs(features: Tensor, paths: Tensor, initial_paths: Tensor) -> Tensor:
    """Return, for each stroke, the image features along it, its encoding and its displacement."""
    grid = 2 * paths[:, :, _FEATURE_POINT_INDICES] - 1
    sampled_features = functional.grid_sample(features, grid, align_corners=False)
    displacements = (paths - initial_paths)[:, :, KEY_POINT_INDICES].flatten(2)
    inputs = [
        sampled_features.permute(0, 2, 3, 1).flatten(2),
        encode_strokes(paths),
        _DISPLACEMENT_INPUT_SCALE * displacements,
    ]
    return torch.cat(inputs, -1)
