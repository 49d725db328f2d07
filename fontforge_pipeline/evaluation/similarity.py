"""SSIM and PSNR, as in Song, Yang and Li (section 4.1.3), and IoU, of generated glyphs."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from skimage.metrics import structural_similarity

from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.raster import GLYPH_SIZE_PX, resize_field

_MIN_FOREGROUND_RATIO = 0.5
_MSE_EPSILON = 1e-10  # Limits the PSNR of identical images to 100 dB.


@dataclass(frozen=True)
class Similarity:
    """Means over the glyphs, each resized to the paper's 256 px."""

    ssim: float
    psnr: float
    iou: float
    foreground_ratio: float  # The generated glyph's foreground area divided by the sample's.

    @property
    def collapsed(self) -> bool:
        """Whether the output tends toward a blank image, which SSIM and PSNR reward."""
        return self.foreground_ratio < _MIN_FOREGROUND_RATIO


def compute_similarity(
    generated_images: Iterable[FloatArray], sample_images: Iterable[FloatArray]
) -> Similarity:
    """Compare square coverage images, with values from 0 to 1, pair by pair."""
    rows = [
        _compare_images(resize_field(generated, GLYPH_SIZE_PX), resize_field(sample, GLYPH_SIZE_PX))
        for generated, sample in zip(generated_images, sample_images, strict=True)
    ]
    return Similarity(*np.mean(rows, 0).tolist())


def _compare_images(generated: FloatArray, sample: FloatArray) -> tuple[float, ...]:
    """Return the fields of Similarity for one pair."""
    generated_mask = generated > 0.5
    sample_mask = sample > 0.5
    return (
        structural_similarity(1 - generated, 1 - sample, data_range=1.0),
        -10 * np.log10(np.square(generated - sample).mean() + _MSE_EPSILON),
        (generated_mask & sample_mask).sum() / max(1, (generated_mask | sample_mask).sum()),
        generated_mask.sum() / max(1, sample_mask.sum()),
    )
