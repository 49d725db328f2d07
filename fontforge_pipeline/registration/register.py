"""Register reference strokes onto ink: the aligner places them, and refinement makes them exact."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy import ndimage

from fontforge_pipeline.charsets.reference import Reference
from fontforge_pipeline.core.array_types import BoolArray, FloatArray, Strokes
from fontforge_pipeline.core.geometry import get_length_fractions, has_connector, to_complex_paths
from fontforge_pipeline.core.raster import (
    GLYPH_SIZE_PX,
    rasterize_strokes,
    resize_field,
    sample_field,
)
from fontforge_pipeline.models.device import enable_autocast
from fontforge_pipeline.models.extractor.aligner import (
    CONNECTOR_LABEL,
    Aligner,
    downsample_coverage,
    estimate_initial_strokes,
)
from fontforge_pipeline.models.extractor.augmentation import deform_strokes
from fontforge_pipeline.models.extractor.weights import load_aligner
from fontforge_pipeline.models.registered_sample import RegisteredSample
from fontforge_pipeline.registration.connectors import find_connectors
from fontforge_pipeline.registration.refinement import refine_strokes
from fontforge_pipeline.registration.square_crop import SquareCrop

_HALF_CONFIDENCE_ERROR_EM = 0.035  # The expected error that halves a confidence, among ten strokes.
_MIN_FINAL_CONFIDENCE = 0.8  # Of the whole fit, and of its worst stroke, to need no other attempt.
_MIN_FINAL_STROKE_CONFIDENCE = 0.5
_RETRY_DEFORMATION = 0.5
_MIN_RADIUS_EM = 0.002
_UNEXPLAINED_DECAY = 6
_MAX_CONNECTOR_RADIUS_PX = 3.5
_STROKE_MARGIN_PX = 3.0  # Ink this near a stroke belongs to it.
# The aligner's probability at which ink that trails off a stroke counts as a connector.
_MIN_THIN_CONNECTOR_PROBABILITY = 0.15
_MIN_THICK_CONNECTOR_PROBABILITY = 0.5


@dataclass(frozen=True, eq=False)
class Registration:
    """The reference's strokes as they were written, in the crop's em."""

    crop: SquareCrop
    strokes: Strokes
    present: BoolArray  # The strokes that were found and refined.
    confidence: FloatArray  # For each stroke, 0 to 1.
    missing_probability: FloatArray
    broken_probability: FloatArray
    segments: FloatArray  # (types + 1, 64, 64) probabilities of each stroke type, then a connector.
    extra_ink_logits: FloatArray  # (64, 64)
    connectors: Strokes  # From each stroke's end to the next one's start; all zero where none.

    @cached_property
    def unexplained_mask(self) -> BoolArray:
        """The ink that no stroke covers, less the connectors that trail off strokes."""
        sdf_px = self.crop.sdf_px
        is_covered = self._drawn_sdf_px > -_STROKE_MARGIN_PX
        mask = (sdf_px > 0) & ~is_covered
        labels, _ = ndimage.label(mask, np.ones((3, 3)))
        cell_px = GLYPH_SIZE_PX // self.segments.shape[1]
        for label, box in enumerate(ndimage.find_objects(labels), 1):
            box = tuple(slice(max(0, side.start - 1), side.stop + 1) for side in box)
            component = labels[box] == label
            y, x = np.nonzero(component)
            cells = (y + box[0].start) // cell_px, (x + box[1].start) // cell_px
            threshold = _MIN_THICK_CONNECTOR_PROBABILITY
            if sdf_px[box][component].max() < _MAX_CONNECTOR_RADIUS_PX:
                threshold = _MIN_THIN_CONNECTOR_PROBABILITY
            is_connector = self.segments[CONNECTOR_LABEL][cells].mean() > threshold
            if is_connector and ndimage.binary_dilation(is_covered[box])[component].any():
                mask[box] &= ~component
        return mask

    @cached_property
    def _drawn_sdf_px(self) -> FloatArray:
        lines = [self.strokes[self.present], self.connectors[has_connector(self.connectors)]]
        return rasterize_strokes(np.concatenate(lines), GLYPH_SIZE_PX, _STROKE_MARGIN_PX).sdf_px

    @property
    def overlap(self) -> float:
        """The IoU of the drawn strokes and connectors with the ink."""
        drawn = self._drawn_sdf_px > 0
        ink = self.crop.sdf_px > 0
        return float(np.count_nonzero(drawn & ink) / max(1, int(np.count_nonzero(drawn | ink))))

    @cached_property
    def unexplained_fraction(self) -> float:
        ink_px = max(1, int(np.count_nonzero(self.crop.sdf_px > 0)))
        return float(np.count_nonzero(self.unexplained_mask) / ink_px)

    @property
    def extra_ink_probability(self) -> FloatArray:
        """For each pixel of ink, the probability that it is a blot or a stroke too many."""
        logits = torch.tensor(resize_field(self.extra_ink_logits, GLYPH_SIZE_PX))
        return logits.sigmoid().numpy() * self.crop.coverage

    @property
    def fit_confidence(self) -> float:
        """How surely the ink has the reference's strokes. Cursive and variant forms score low."""
        by_length = get_length_fractions(self.strokes) @ self.confidence
        return float(by_length + self.confidence.mean()) / 2 * self.explained_ratio

    @property
    def explained_ratio(self) -> float:
        """1 if the strokes explain all the ink, and a half if an eighth is left over."""
        return float(np.exp(-_UNEXPLAINED_DECAY * self.unexplained_fraction))

    @property
    def is_final(self) -> bool:
        return bool(
            self.fit_confidence > _MIN_FINAL_CONFIDENCE
            and self.confidence.min() > _MIN_FINAL_STROKE_CONFIDENCE
        )

    def to_sample(self, char: str) -> RegisteredSample:
        """Ink that no stroke explains lowers the confidence of every stroke."""
        confidence = self.confidence * self.explained_ratio
        return RegisteredSample(char, self.strokes, self.connectors, confidence)


def register_strokes(
    reference: Reference, crop: SquareCrop, attempt_count: int = 1, aligner: Aligner | None = None
) -> Registration:
    return register_batch([reference], [crop], attempt_count, aligner)[0]


def register_batch(
    references: Sequence[Reference],
    crops: Sequence[SquareCrop],
    attempt_count: int = 1,
    aligner: Aligner | None = None,
) -> list[Registration]:
    """Register glyphs of one stroke count, each from up to `attempt_count` starting points."""
    aligner = aligner or load_aligner()
    best = _register_once([reference.strokes for reference in references], crops, aligner)
    for attempt in range(1, attempt_count):
        indices = [index for index, result in enumerate(best) if not result.is_final]
        if not indices:
            break
        initial_strokes = [
            deform_strokes(references[index], _RETRY_DEFORMATION, np.random.default_rng(attempt))
            for index in indices
        ]
        retries = _register_once(initial_strokes, [crops[index] for index in indices], aligner)
        for index, retry in zip(indices, retries, strict=True):
            if retry.fit_confidence > best[index].fit_confidence:
                best[index] = retry
    return best


@torch.inference_mode()
def _register_once(
    initial_strokes: Sequence[Strokes], crops: Sequence[SquareCrop], aligner: Aligner
) -> list[Registration]:
    device = next(aligner.parameters()).device
    images = np.stack([downsample_coverage(crop.coverage) for crop in crops])
    paths = np.stack(list(map(estimate_initial_strokes, initial_strokes, images)))[..., :2]
    with enable_autocast(device):
        alignment = aligner(
            torch.tensor(images[:, None]).to(device), torch.tensor(paths).to(device)
        )
    outputs = (
        torch.cat([alignment.rounds[-1], alignment.radii[..., None].clamp(min=_MIN_RADIUS_EM)], -1),
        alignment.defects.sigmoid(),
        alignment.log_error.exp(),
        alignment.segments.softmax(1),
        alignment.extra_ink,
    )
    return list(map(_refine_alignment, crops, *(output.cpu().numpy() for output in outputs)))


def _refine_alignment(
    crop: SquareCrop,
    aligned: Strokes,
    defects: FloatArray,
    predicted_error: FloatArray,
    segments: FloatArray,
    extra_ink_logits: FloatArray,
) -> Registration:
    missing, broken = defects.T
    present = missing < max(0.5, missing.min() + 1e-6)
    strokes = aligned.copy()
    strokes[present] = refine_strokes(aligned[present], crop.sdf_px)
    offsets = to_complex_paths(aligned)[:, :, None] - to_complex_paths(strokes)[:, None]
    expected_error = np.hypot(predicted_error, np.abs(offsets).min(2).mean(1))
    # A glyph of few strokes is enlarged more by its crop, and so are its errors.
    expected_error /= _HALF_CONFIDENCE_ERROR_EM * (12 / (len(strokes) + 2)) ** 0.5
    inked_fraction = (sample_field(crop.sdf_px, strokes) > -0.5).mean(1)
    confidence = (1 - missing) * inked_fraction**2 / (1 + expected_error**3)
    connectors = find_connectors(strokes, present, crop.sdf_px)
    return Registration(
        crop, strokes, present, confidence, missing, broken, segments, extra_ink_logits, connectors
    )
