"""BiConvExtractNet (Li and Ren, section 3.1.1): one mask for each registered stroke.

The strokes are a sequence. Bidirectional ConvLSTMs run along it in the encoder and the decoder, so
that each stroke's mask can depend on the masks of the others.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fontforge_pipeline.core.array_types import FloatArray, IntArray, Strokes
from fontforge_pipeline.core.raster import rasterize_each_stroke
from fontforge_pipeline.models.layers import build_conv_block, upsample_2x


@dataclass(frozen=True)
class BiConvArchitecture:
    """The network's hyperparameters. Weight files store these field names."""

    size: int  # The side of the input in pixels.
    width: int  # The channel count at half of that size.
    levels: int  # The number of halvings from a quarter of the size down to 8 px.
    recurrent: bool = True


BICONV_PRESETS = {"small": BiConvArchitecture(128, 16, 2), "paper": BiConvArchitecture(256, 64, 3)}
_SDF_RANGE_EM = 0.06  # The signed distance that is normalized to 1.
_RESIDUAL_LOGIT_SCALE = 2
_MARGIN_LOGIT_SCALE = 6
_FORGET_GATE_BIAS = 2


def build_extractor_inputs(
    coverage: FloatArray, segments: FloatArray, strokes: Strokes, stroke_types: IntArray
) -> FloatArray:
    """Return (strokes, 5, size, size): the paper's four inputs and a geometric prior.

    The four are the coverage, its segment of the stroke's type, the registered stroke, and all the
    registered strokes of that type. The prior is the stroke's signed distance minus the largest
    signed distance of any other stroke.
    """
    size_px = len(coverage)
    range_px = _SDF_RANGE_EM * size_px
    sdfs = rasterize_each_stroke(strokes, size_px, range_px) / range_px
    segment_batch = torch.tensor(segments)[None].float()
    resized_segments = functional.interpolate(segment_batch, size_px, mode="bilinear")[0].numpy()
    sdf_by_type = {
        stroke_type: sdfs[stroke_types == stroke_type].max(0)
        for stroke_type in set(stroke_types.tolist())
    }
    max_sdf = sdfs.max(0)
    second_sdf = np.where(sdfs == max_sdf, -1, sdfs).max(0)
    margins = sdfs - np.where(sdfs == max_sdf, second_sdf, max_sdf) - (sdfs <= -1)
    channels = [
        np.broadcast_to(coverage, sdfs.shape),
        resized_segments[stroke_types] * coverage,
        sdfs,
        np.stack([sdf_by_type[stroke_type] for stroke_type in stroke_types.tolist()]),
        margins.clip(-1, 1),
    ]
    return np.stack(channels, 1, dtype=np.float32)


class BiConvExtractNet(nn.Module):
    """The names of the submodules are keys in stored weights."""

    def __init__(self, architecture: BiConvArchitecture) -> None:
        super().__init__()
        self.architecture = architecture
        narrow = architecture.width
        wide = 2 * architecture.width
        levels = range(architecture.levels)
        self.half_size = nn.Sequential(
            build_conv_block(4, narrow, 2), build_conv_block(narrow, narrow)
        )
        self.quarter_size = nn.Sequential(
            build_conv_block(narrow, wide, 2), build_conv_block(wide, wide)
        )
        self.down = nn.ModuleList(build_conv_block(wide, wide, 2) for _ in levels)
        self.encoder = nn.ModuleList(_BiConvLSTM(wide, architecture.recurrent) for _ in levels)
        self.decoder = nn.ModuleList(_BiConvLSTM(wide, architecture.recurrent) for _ in levels)
        self.lead = nn.Conv2d(1, narrow, 4, 2, 1)  # Embeds the geometric prior.
        self.first = build_conv_block(wide, narrow)
        self.second = nn.Sequential(
            build_conv_block(narrow, narrow), nn.Conv2d(narrow, 4, 1), nn.PixelShuffle(2)
        )

    def forward(self, inputs: Tensor) -> Tensor:
        """Map (batch, strokes, 5, h, w) to (batch, strokes, h, w) logits."""
        batch_size, stroke_count = inputs.shape[:2]
        images, margins = inputs.flatten(0, 1).split([4, 1], 1)
        half_features = self.half_size(images.contiguous(memory_format=torch.channels_last))
        skips = [self.quarter_size(half_features)]
        for down, lstm in zip(self.down, self.encoder, strict=True):
            skips.append(lstm(down(skips[-1]), stroke_count))
        features = skips.pop()
        for lstm in self.decoder:
            features = upsample_2x(lstm(features, stroke_count)) + skips.pop()
        features = upsample_2x(self.first(features)) + half_features + self.lead(margins)
        residuals = self.second(features).float()
        logits = _RESIDUAL_LOGIT_SCALE * residuals + _MARGIN_LOGIT_SCALE * margins
        return logits.view(batch_size, stroke_count, *margins.shape[2:])


class _BiConvLSTM(nn.Module):
    """Shi et al.'s ConvLSTM in both directions. Unless `recurrent`, it keeps no state."""

    def __init__(self, channels: int, recurrent: bool) -> None:
        super().__init__()
        self.from_input = nn.Conv2d(channels, 4 * channels, 3, padding=1)
        hidden_channels = channels // 2
        self.from_state = nn.ModuleList(
            nn.Conv2d(hidden_channels, 4 * hidden_channels, 3, padding=1, bias=False)
            for _ in range(2 * recurrent)
        )

    def forward(self, features: Tensor, stroke_count: int) -> Tensor:
        outputs = []
        for direction, gates in enumerate(self.from_input(features).chunk(2, 1)):
            if not self.from_state:
                outputs.append(_apply_lstm_cell(gates, 0.0)[0])
                continue
            stride = -1 if direction else 1
            gate_sequence = gates.unflatten(0, (-1, stroke_count)).unbind(1)[::stride]
            hidden_state, cell_state = _apply_lstm_cell(gate_sequence[0], 0.0)
            hidden_states = [hidden_state]
            for input_gates in gate_sequence[1:]:
                step_gates = input_gates + self.from_state[direction](hidden_state)
                hidden_state, cell_state = _apply_lstm_cell(step_gates, cell_state)
                hidden_states.append(hidden_state)
            outputs.append(torch.stack(hidden_states[::stride], 1).flatten(0, 1))
        return features + torch.cat(outputs, 1)


def _apply_lstm_cell(gates: Tensor, cell_state: Tensor | float) -> tuple[Tensor, Tensor]:
    """Return the next hidden state and cell state."""
    forget_gate, input_gate, output_gate, candidate = gates.chunk(4, 1)
    retained_state = (forget_gate + _FORGET_GATE_BIAS).sigmoid() * cell_state
    next_state = retained_state + input_gate.sigmoid() * candidate.tanh()
    return output_gate.sigmoid() * next_state.tanh(), next_state
