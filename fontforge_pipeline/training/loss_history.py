"""The losses of a training run, as a CSV table and as a chart."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.files import encode_png
from fontforge_pipeline.training.schedules import TrainingStep

_BIN_COUNT = 200
_PANEL_SIZE_PX = (800, 200)
_PLOT_BOX_PX = (50, 24, 784, 176)  # Left, top, right and bottom.
_FONT_SIZE_PX = 13
_LINE_COLOR = (0, 114, 178)


class LossHistory:
    """The mean of each loss in each of `_BIN_COUNT` equal intervals of progress."""

    def __init__(self, loss_names: Sequence[str]) -> None:
        self._loss_names = loss_names
        # Each row holds an interval's step count, then the sum of each loss.
        self.sums = np.zeros((_BIN_COUNT, 1 + len(self._loss_names)))

    def add_step(self, step: TrainingStep) -> None:
        losses = (step.losses[name] for name in self._loss_names)
        self.sums[int(step.progress * _BIN_COUNT)] += (1, *losses)

    def _compute_rows(self) -> FloatArray:
        """Return the cumulative step count and the mean losses of each non-empty interval."""
        sums = self.sums[self.sums[:, 0] > 0]
        return np.column_stack([sums[:, 0].cumsum(), sums[:, 1:] / sums[:, :1]])

    def encode_csv(self) -> bytes:
        rows: list[tuple[str, ...]] = [("step", *self._loss_names)]
        for step_count, *losses in self._compute_rows():
            rows.append((f"{step_count:.0f}", *(f"{loss:.5f}" for loss in losses)))
        return "".join(",".join(row) + "\n" for row in rows).encode()

    def encode_chart(self) -> bytes:
        step_counts, *loss_columns = self._compute_rows().T
        panels = [
            np.asarray(_draw_panel(name, step_counts, losses))
            for name, losses in zip(self._loss_names, loss_columns, strict=True)
        ]
        return encode_png(Image.fromarray(np.vstack(panels)))


def _draw_panel(loss_name: str, step_counts: FloatArray, losses: Sequence[float]) -> Image.Image:
    image = Image.new("RGB", _PANEL_SIZE_PX, "white")
    draw = ImageDraw.Draw(image)
    font = ImageFont.load_default(_FONT_SIZE_PX)
    left, top, right, bottom = _PLOT_BOX_PX
    max_loss = max(1e-6, *losses)
    draw.rectangle(_PLOT_BOX_PX, outline="gray")
    draw.text((left, top - 6), f"{loss_name} loss", "black", font, "ls")
    draw.text((left - 4, top), f"{max_loss:.3g}", "black", font, "rm")
    draw.text((left - 4, bottom), "0", "black", font, "rm")
    draw.text((right, bottom + 4), f"{step_counts[-1]:,.0f} steps", "black", font, "ra")
    xs = left + (right - left) * step_counts / step_counts[-1]
    ys = bottom - (bottom - top) * np.array(losses) / max_loss
    draw.line(np.column_stack([xs, ys]).ravel().tolist(), _LINE_COLOR, 2)
    return image
