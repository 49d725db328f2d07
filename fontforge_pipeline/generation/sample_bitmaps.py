"""Characters that the writer wrote: keep each sample, and give it the font's size and weight."""

import io
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image
from scipy import ndimage

from fontforge_pipeline.charsets.reference import get_reference
from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.files import encode_png
from fontforge_pipeline.core.geometry import (
    align_strokes,
    get_mean_radius,
    has_connector,
    transform_strokes,
)
from fontforge_pipeline.core.raster import GLYPH_SIZE_PX, coverage_to_sdf, sdf_to_coverage
from fontforge_pipeline.evaluation.structure import SAMPLE_TOLERANCES, StructureChecker
from fontforge_pipeline.generation.plan import StrokePlan, get_placement_transform
from fontforge_pipeline.generation.stroke_synthesizer import PlanRequest
from fontforge_pipeline.models.classifier import compute_legibility
from fontforge_pipeline.models.registered_sample import RegisteredSample

_MAX_SAMPLES_PER_CHAR = 20
_MIN_STROKE_CONFIDENCE = 0.5
_RADIUS_SCALE_RANGE = (0.6, 1.6)
_MIN_ALTERNATE_DISTANCE_EM = 0.045
_LAYOUT_TERM_COUNT = 4
_GRAY_STEP = 51  # Six gray levels keep the anti-aliasing, and compress well.
_RADIUS_WINDOW_PX = 15
_RADIUS_SMOOTHING_PX = 3


class SampleBitmaps:
    def __init__(self, samples: Sequence[RegisteredSample]) -> None:
        self._samples = defaultdict(list)
        for sample in sorted(samples, key=lambda s: -s.confidence.min() - s.confidence.mean()):
            if sample.confidence.min() > _MIN_STROKE_CONFIDENCE:
                self._samples[sample.char].append(sample)

    def select_sample(self, checker: StructureChecker, variant: int) -> RegisteredSample | None:
        """Return the most legible valid sample or, for an alternate, a less legible one."""
        reference = checker.reference
        valid = [
            sample
            for sample in self._samples.get(reference.char, [])[:_MAX_SAMPLES_PER_CHAR]
            if not checker.check_strokes(
                align_strokes(sample.strokes, reference.strokes), SAMPLE_TOLERANCES
            )
        ]
        legibility = compute_legibility(reference.char * len(valid), [s.strokes for s in valid])
        distinct: list[RegisteredSample] = []
        for index in np.argsort(legibility)[::-1]:
            if not any(_is_similar(valid[index], sample) for sample in distinct):
                distinct.append(valid[index])
        return distinct[variant] if variant < len(distinct) else None


def _is_similar(first: RegisteredSample, second: RegisteredSample) -> bool:
    """Return whether two samples could be scans of one glyph, and so are useless as alternates."""
    offsets = align_strokes(first.strokes, second.strokes) - second.strokes
    return bool(np.linalg.norm(offsets[..., :2], axis=2).mean() < _MIN_ALTERNATE_DISTANCE_EM)


def request_restoration(sample: RegisteredSample, request: PlanRequest) -> PlanRequest:
    """Keep the sample's layout, and let the stroke model replace its eroded details."""
    transform = get_placement_transform(sample.strokes, request.reference)
    return replace(
        request,
        source=transform_strokes(sample.strokes, *transform),
        pinned_counts=np.full(len(sample.strokes), _LAYOUT_TERM_COUNT),
        variant=0,
    )


def place_sample(sample: RegisteredSample, mean_radius: float) -> StrokePlan:
    """Give a sample's own bitmap the font's size and weight."""
    scale, shift = get_placement_transform(sample.strokes, get_reference(sample.char).strokes)
    radius_scale = mean_radius / (scale * get_mean_radius(sample.strokes))
    radius_scale = float(np.clip(radius_scale, *_RADIUS_SCALE_RANGE))
    connectors = sample.connectors[has_connector(sample.connectors)]
    plan = StrokePlan(sample.strokes, connectors, is_from_sample=True)
    plan = plan.transform(scale, shift, radius_scale)
    sdf_px = decode_sample_sdf(sample.bitmap_png)
    return replace(plan, sdf_px=transform_sdf(sdf_px, scale, shift, radius_scale))


def encode_sample_bitmap(sdf_px: FloatArray) -> bytes:
    levels = (sdf_to_coverage(sdf_px) * (255 / _GRAY_STEP)).round()
    return encode_png(Image.fromarray((levels * _GRAY_STEP).astype(np.uint8)))


def decode_sample_sdf(bitmap_png: bytes) -> FloatArray:
    try:
        with Image.open(io.BytesIO(bitmap_png), formats=["PNG"]) as image:
            if image.size != (GLYPH_SIZE_PX, GLYPH_SIZE_PX):
                raise ValueError(f"The bitmap has size {image.size}.")
            coverage = np.asarray(image.convert("L"), np.float32) / 255
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise CalliFontError(
            "A sample in the style is damaged. Copy or train the style again."
        ) from error
    return coverage_to_sdf(coverage)


def transform_sdf(
    sdf_px: FloatArray, scale: float, shift: FloatArray, radius_scale: float
) -> FloatArray:
    """Move a field as `StrokePlan.transform` moves strokes."""
    # The edge moves in proportion to the local radius, so that hairlines neither vanish nor swell.
    local_radius = ndimage.gaussian_filter(
        ndimage.maximum_filter(sdf_px.clip(0), _RADIUS_WINDOW_PX), _RADIUS_SMOOTHING_PX
    )
    offset = (0.5 - shift[::-1] * GLYPH_SIZE_PX) / scale - 0.5
    thickened = sdf_px + np.float32(radius_scale - 1) * local_radius
    return np.float32(scale) * ndimage.affine_transform(
        thickened, np.eye(2) / scale, offset, order=1, cval=-GLYPH_SIZE_PX
    )
