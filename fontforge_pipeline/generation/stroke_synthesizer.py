"""Turn a build's settings into requests to the stroke model, and its codes into placed strokes."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np
import torch

from fontforge_pipeline.core.array_types import BoolArray, FloatArray, IntArray, Strokes
from fontforge_pipeline.core.geometry import (
    get_mean_radius,
    get_spread,
)
from fontforge_pipeline.generation.finishing import decode_plan, open_counters
from fontforge_pipeline.generation.plan import StrokePlan, get_placement_transform, get_size_ratio
from fontforge_pipeline.generation.stroke_sampler import SamplingRequest, StrokeSampler
from fontforge_pipeline.models.attributes import Attribute, get_nominal_radius
from fontforge_pipeline.models.stroke_code import (
    CODE_SIZE,
    CONNECTOR_FLAG,
    PATH_TERMS,
    TERM_ORDERS,
    decode_strokes,
    encode_stroke_codes,
)
from fontforge_pipeline.models.style import GuidedStyle

# What one unit of style strength above 1 adds to the style's attributes.
_STRENGTH_SHIFTS = {
    Attribute.MEAN_CONFIDENCE: -0.15,
    Attribute.MIN_CONFIDENCE: -0.4,
    Attribute.LEGIBILITY: -0.25,
    Attribute.CONNECTION: 0.25,
    Attribute.DISPLACEMENT: 0.5,
}
_MAX_PLAIN_SHIFT = 0.4  # Below 1 less this, a lower strength only blends in the source's layout.
# How much each path term belongs to the layout, rather than to the stroke's own shape.
_LAYOUT_WEIGHTS = (1 / (1 + (TERM_ORDERS[PATH_TERMS] / 3) ** 4)).astype(np.float32)
_DENSE_STROKE_COUNTS = (9, 18)  # Where widening starts, and where it is complete.
_WEIGHT_RECOVERY = 0.3  # How much of the weight that opening counters removes is added back.
# With so little noise, only a connector that is more likely than not would ever appear. This mean
# selects those that are merely likely.
_CONNECTOR_NOISE_MEAN = 1.9
_MAX_WIDENING = 1.25  # A narrow hand stays narrow.
_VARIANT_STRETCH = 0.1
_VARIANT_SHEAR = 0.07
_VARIANT_ANGLE = 2.4  # The golden angle, so that consecutive variants differ most.
_DETAIL_NOISE_SCALE = 0.4  # More makes strokes wobble.


@dataclass(frozen=True, eq=False)
class PlanRequest:
    reference: Strokes
    source: Strokes  # The source font's strokes, whose layout replaces the reference's.
    radical_mask: BoolArray | None
    seed: tuple[int, ...]
    _: KW_ONLY
    strength: float = 1.0  # 0 is the source's layout, 1 the writer's, and more exaggerates it.
    noise_scale: float = _DETAIL_NOISE_SCALE  # Of the layout. Details always get the default.
    # For each stroke, how many of its leading path terms are exactly those of `source`.
    pinned_counts: IntArray | None = None
    variant: int = 0  # Alternates, from 1, also differ in their proportions and slant.
    width_scale: float = 1.0


class StrokeSynthesizer:
    def __init__(self, style: GuidedStyle, device: torch.device) -> None:
        self._sampler = StrokeSampler(style.stroke_model, style.embedding, device)
        self._attributes = style.attributes

    def get_mean_radius(self, reference: Strokes) -> float:
        """Return the mean radius, in em, of this style's glyph with the strokes of `reference`."""
        weight = float(np.exp(self._attributes[Attribute.WEIGHT]))
        return weight * get_nominal_radius(reference) * get_size_ratio(reference)

    def synthesize_plans(self, requests: Sequence[PlanRequest]) -> list[StrokePlan]:
        all_codes = self._sampler.sample_codes([self._build_request(item) for item in requests])
        return list(map(self._build_plan, requests, all_codes))

    def _build_plan(self, request: PlanRequest, codes: FloatArray) -> StrokePlan:
        reference = request.reference
        if request.pinned_counts is None:
            blend = min(1, request.strength / (1 - _MAX_PLAIN_SHIFT))
            codes[:, PATH_TERMS] *= 1 - (1 - blend) * _LAYOUT_WEIGHTS
            codes[:, PATH_TERMS] += _LAYOUT_WEIGHTS * _get_source_offsets(request)
            codes[:, CONNECTOR_FLAG] *= blend
        codes[:, PATH_TERMS] += encode_stroke_codes(reference)[:, PATH_TERMS]
        linear = _get_variant_transform(request.variant) @ _get_widening(codes, request.source)
        paths = linear @ codes[:, PATH_TERMS].reshape(len(codes), 2, -1)
        codes[:, PATH_TERMS] = paths.reshape(len(codes), -1)
        radius = request.width_scale * self.get_mean_radius(reference)
        plan = decode_plan(codes, radius)
        scale, shift = get_placement_transform(plan.strokes, reference)
        plan = plan.transform(scale, shift, radius / scale / get_mean_radius(plan.strokes))
        strokes = open_counters(plan.strokes, reference)
        strokes[..., 2] *= (radius / get_mean_radius(strokes)) ** _WEIGHT_RECOVERY
        return replace(plan, strokes=strokes, is_from_sample=request.pinned_counts is not None)

    def follow_centerlines(
        self, requests: Sequence[PlanRequest], mean_radius: float
    ) -> list[Strokes]:
        """Sample strokes without connectors at about `mean_radius`, and do not move them."""
        sampling_requests = [self._build_request(request) for request in requests]
        for item in sampling_requests:
            item.attributes[Attribute.WEIGHT] = np.log(
                mean_radius / get_nominal_radius(item.reference)
            )
            item.attributes[Attribute.SIZE] = 0
            item.pinned_codes[:, CONNECTOR_FLAG:] = 0
        all_strokes = []
        for request, codes in zip(
            requests, self._sampler.sample_codes(sampling_requests), strict=True
        ):
            codes[:, PATH_TERMS] += encode_stroke_codes(request.reference)[:, PATH_TERMS]
            all_strokes.append(decode_plan(codes, mean_radius).strokes)
        return all_strokes

    def _build_request(self, request: PlanRequest) -> SamplingRequest:
        attributes = self._attributes.copy()
        for attribute, shift in _STRENGTH_SHIFTS.items():
            attributes[attribute] += shift * max(request.strength - 1, -_MAX_PLAIN_SHIFT)
        size_ratio = get_size_ratio(request.reference)
        attributes[Attribute.SIZE] = np.log(size_ratio)
        attributes[Attribute.WEIGHT] += np.log(size_ratio * request.width_scale)
        noise_scales = np.full(CODE_SIZE, _DETAIL_NOISE_SCALE)
        noise_scales[PATH_TERMS] += (request.noise_scale - _DETAIL_NOISE_SCALE) * _LAYOUT_WEIGHTS
        rng = np.random.default_rng(request.seed)
        noise = noise_scales * rng.standard_normal((len(request.reference), CODE_SIZE))
        noise[:, CONNECTOR_FLAG] += _CONNECTOR_NOISE_MEAN
        pinned = np.full(noise.shape, np.nan)
        if request.pinned_counts is not None:
            is_pinned = TERM_ORDERS[PATH_TERMS] < request.pinned_counts[:, None]
            pinned[:, PATH_TERMS] = np.where(is_pinned, _get_source_offsets(request), np.nan)
        return SamplingRequest(request.reference, request.radical_mask, attributes, noise, pinned)


def _get_source_offsets(request: PlanRequest) -> FloatArray:
    return encode_stroke_codes(request.source - request.reference)[:, PATH_TERMS]


def _get_widening(codes: FloatArray, source: Strokes) -> FloatArray:
    """Return a 2 × 2 map that gives a dense glyph back its source's width, if it is narrower.

    A writer has room to make such a glyph taller, but in the em it would shrink and clog.
    """
    aspect, source_aspect = (np.divide(*get_spread(s)) for s in (decode_strokes(codes), source))
    density = np.interp(len(source), _DENSE_STROKE_COUNTS, (0, 1))
    factor = np.clip(source_aspect / aspect, 1, _MAX_WIDENING) ** density if density else 1
    return np.diag([factor, 1]).astype(np.float32)


def _get_variant_transform(variant: int) -> FloatArray:
    """Return a 2 × 2 map that makes a glyph wider or narrower, and tilts its horizontals."""
    if not variant:
        return np.eye(2, dtype=np.float32)
    stretch = _VARIANT_STRETCH * np.sin(_VARIANT_ANGLE * variant)
    shear = _VARIANT_SHEAR * np.cos(_VARIANT_ANGLE * variant)
    return np.array([[1 + stretch, 0], [shear, 1 - stretch]], np.float32)
