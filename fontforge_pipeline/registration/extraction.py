"""Split an image's foreground into one mask per stroke."""

import numpy as np
import torch
from PIL import Image

from fontforge_pipeline.charsets.reference import Reference
from fontforge_pipeline.core.array_types import BoolArray, FloatArray
from fontforge_pipeline.core.geometry import classify_strokes
from fontforge_pipeline.inputs.images import SampleImage
from fontforge_pipeline.models.extractor.aligner import downsample_coverage
from fontforge_pipeline.models.extractor.biconv import BiConvExtractNet, build_extractor_inputs
from fontforge_pipeline.models.extractor.weights import load_biconv
from fontforge_pipeline.registration.register import Registration
from fontforge_pipeline.registration.square_crop import SquareCrop

_REJECTION_LOGIT = -5.0  # A pixel whose logits are all well below this belongs to no mask.
_MIN_TOP_LOGIT = 0.5  # Any other pixel's logits are raised until the largest has this value.


@torch.inference_mode()
def predict_stroke_logits(
    reference: Reference,
    crop: SquareCrop,
    registration: Registration,
    network: BiConvExtractNet | None = None,
) -> FloatArray:
    """Return (strokes, size, size) logits over the crop, positive where a pixel is the stroke's."""
    network = network or load_biconv()
    strokes = registration.strokes.copy()
    strokes[~registration.present, :, 2] = -1  # A stroke with negative radii is not rasterized.
    coverage = downsample_coverage(crop.coverage, network.architecture.size)
    stroke_types = classify_strokes(reference.strokes)
    inputs = build_extractor_inputs(coverage, registration.segments, strokes, stroke_types)
    logits = network(torch.from_numpy(inputs)[None])[0].numpy()
    logits[~registration.present] = 2 * _REJECTION_LOGIT
    return logits - logits.max(0).clip(_REJECTION_LOGIT, _MIN_TOP_LOGIT) + _MIN_TOP_LOGIT


def extract_stroke_masks(
    logits: FloatArray, crop: SquareCrop, image: SampleImage
) -> list[BoolArray]:
    """Return one mask per stroke at the size of `image`. Masks overlap where strokes cross."""
    coverage = Image.fromarray(image.coverage).resize(image.size_px, Image.Resampling.BILINEAR)
    foreground = np.asarray(coverage) > 0.5
    return [
        foreground & (crop.project_to_source(stroke_logits, image.size_px) > 0)
        for stroke_logits in logits
    ]
