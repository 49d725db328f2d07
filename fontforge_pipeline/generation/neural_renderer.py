"""Render stroke plans with the style's brush, a batch at a time."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional

from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.generation.plan import StrokePlan
from fontforge_pipeline.models.conditioning import BYTE_SCALE, SDF_RANGE_PX, build_conditioning
from fontforge_pipeline.models.device import (
    copy_for_inference,
    enable_autocast,
    get_free_memory_bytes,
    is_out_of_memory,
)
from fontforge_pipeline.models.renderer import Renderer

MAX_SPREAD_PX = 4.0  # Ink may lie this far outside the drawn strokes.
# The renderer's controls: the strokes' inexactness, the adversarial weight, the edges' roughness.
_CONTROLS = (0.4, 0.0, 0.3)
_CPU_BATCH_SIZE = 4  # Four glyphs' features fit a core's cache.
_GPU_BATCH_SIZE = 16
_BYTES_PER_CHANNEL = 1_000_000  # For one glyph, and each channel of the renderer's first level.


class NeuralRenderer:
    def __init__(self, renderer: Renderer, brush: FloatArray, device: torch.device) -> None:
        self._renderer = copy_for_inference(renderer, device)
        self._device = device
        self._brush = torch.tensor(brush[None], device=device)
        self._controls = torch.tensor([_CONTROLS], device=device)
        self._batch_size = _CPU_BATCH_SIZE if device.type == "cpu" else _GPU_BATCH_SIZE
        if (free_bytes := get_free_memory_bytes(device)) is not None:
            glyph_bytes = _BYTES_PER_CHANNEL * renderer.config.widths[0]
            self._batch_size = min(self._batch_size, 1 + free_bytes // glyph_bytes)

    def render_plans(self, plans: Sequence[StrokePlan]) -> list[tuple[FloatArray, FloatArray]]:
        """Return two signed distance fields a plan: with a round brush, and in the style."""
        results: list[tuple[FloatArray, FloatArray]] = []
        while len(results) < len(plans):
            batch = plans[len(results) : len(results) + self._batch_size]
            try:
                drawn_fields, rendered_fields = self._render_batch(batch)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if self._batch_size == 1:
                    raise CalliFontError("The GPU is out of memory. Use --device cpu.") from error
                self._batch_size //= 2
                continue
            for plan, drawn, rendered in zip(batch, drawn_fields, rendered_fields, strict=False):
                sdf_px = _remove_specks(rendered, drawn) if plan.sdf_px is None else plan.sdf_px
                results.append((drawn, sdf_px))
        return results

    @torch.inference_mode()
    def _render_batch(self, plans: Sequence[StrokePlan]) -> tuple[FloatArray, FloatArray]:
        conditioning = build_conditioning(
            [plan.strokes for plan in plans], [plan.connectors for plan in plans]
        )
        # Always a full batch: at one shape, no glyph's rounding depends on the others.
        conditioning = np.resize(conditioning, (self._batch_size, *conditioning.shape[1:]))
        inputs = torch.from_numpy(conditioning).to(self._device).permute(0, 3, 1, 2) / BYTE_SCALE
        drawn = SDF_RANGE_PX * functional.interpolate(
            inputs[:, :1].contiguous(), scale_factor=2.0, mode="bilinear"
        )
        with enable_autocast(self._device):
            rendered = self._renderer(inputs, self._brush, self._controls)
        # The network's strides leave a ripple along straight edges, which this filter removes.
        correction = functional.avg_pool2d((rendered - drawn).clamp(max=MAX_SPREAD_PX), 4, 2, 1)
        rendered = drawn + functional.interpolate(correction, scale_factor=2.0, mode="bilinear")
        return drawn[:, 0].cpu().numpy(), rendered[:, 0].cpu().numpy()


def _remove_specks(rendered_sdf_px: FloatArray, drawn_sdf_px: FloatArray) -> FloatArray:
    """Erase each component of ink that no stroke touches."""
    is_ink = rendered_sdf_px > 0
    labels, count = ndimage.label(is_ink)
    is_speck = np.bincount(labels[drawn_sdf_px > 0], minlength=count + 1) == 0
    if is_speck[1:].any():
        rendered_sdf_px[is_ink & is_speck[labels]] = -1
    return rendered_sdf_px
