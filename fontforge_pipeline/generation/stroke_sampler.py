"""Integrate the stroke model's flow from noise to stroke codes, in batches of one stroke count."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from fontforge_pipeline.core.array_types import BoolArray, FloatArray, Strokes
from fontforge_pipeline.models.stroke_code import PATH_TERMS, encode_stroke_codes
from fontforge_pipeline.models.stroke_model import StrokeModel, StrokeTokens

_TIMES = (0.0, 0.35, 0.65, 1.0)  # Of the Euler steps. More steps add only wobble.
_CPU_BATCH_SIZE = 8
_GPU_BATCH_SIZE = 64


@dataclass(frozen=True, eq=False)
class SamplingRequest:
    reference: Strokes
    radical_mask: BoolArray | None
    attributes: FloatArray  # NaN leaves an attribute to the model.
    noise: FloatArray  # (strokes, CODE_SIZE)
    pinned_codes: FloatArray  # Like the result, and NaN wherever the model chooses.


class StrokeSampler:
    def __init__(self, model: StrokeModel, embedding: FloatArray, device: torch.device) -> None:
        self._model = deepcopy(model).eval().to(device) if device.type != "cpu" else model
        self._embedding = torch.tensor(embedding, device=device)
        self._device = device
        self._batch_size = _CPU_BATCH_SIZE if device.type == "cpu" else _GPU_BATCH_SIZE

    def sample_codes(self, requests: Sequence[SamplingRequest]) -> list[FloatArray]:
        """Return codes that are relative to each reference and to the glyph's mean radius."""
        batches = defaultdict(list)
        for index, request in enumerate(requests):
            batches[len(request.reference)].append(index)
        codes: dict[int, FloatArray] = {}
        for group in batches.values():
            for start in range(0, len(group), self._batch_size):
                indices = group[start : start + self._batch_size]
                # Always a full batch: at one shape, no glyph's rounding depends on the others.
                batch = [requests[index] for index in np.resize(indices, self._batch_size)]
                codes |= zip(indices, self._sample_batch(batch), strict=False)
        return [codes[index] for index in range(len(requests))]

    @torch.inference_mode()
    def _sample_batch(self, requests: Sequence[SamplingRequest]) -> FloatArray:
        count = len(requests[0].reference)
        tokens = StrokeTokens(
            self._stack([encode_stroke_codes(r.reference)[:, PATH_TERMS] for r in requests]),
            self._stack(
                [
                    np.zeros(count) if r.radical_mask is None else 2 * r.radical_mask - 1
                    for r in requests
                ]
            ),
            self._stack(
                [np.column_stack([np.arange(count), np.full(count, count)])] * len(requests)
            ),
            self._embedding.expand(len(requests), 1, -1),
            self._stack([request.attributes[None] for request in requests]),
        )
        pinned = self._model.normalize_state(self._stack([r.pinned_codes for r in requests]))
        state = self._stack([request.noise for request in requests])
        pinned_velocity = pinned - state
        encoding = self._model.encode(tokens)
        for time, next_time in pairwise(_TIMES):
            times = state.new_full((1, 1, 1), time)
            velocity = self._model.predict_velocity(encoding, state, times)
            state = state + (next_time - time) * velocity.where(pinned.isnan(), pinned_velocity)
        return self._model.denormalize_state(state).cpu().numpy()

    def _stack(self, arrays: Sequence[FloatArray | BoolArray]) -> Tensor:
        return torch.from_numpy(np.stack(arrays).astype(np.float32)).to(self._device)
