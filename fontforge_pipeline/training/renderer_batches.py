"""Pairs for the renderer: a sample's strokes, made inexact on purpose, and its smoothed ink.

Exact strokes would let the renderer copy their edges. With the fine detail removed, it has to
supply entries, exits and corners itself, as it must for generated strokes.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fontforge_pipeline.core.array_types import FloatArray, IntArray
from fontforge_pipeline.core.geometry import has_connector
from fontforge_pipeline.core.raster import GLYPH_SIZE_PX
from fontforge_pipeline.models.conditioning import build_conditioning
from fontforge_pipeline.models.stroke_code import (
    CONNECTOR_FLAG,
    PATH_TERMS,
    RADIUS_TERMS,
    TERM_ORDERS,
    decode_connectors,
    decode_strokes,
)
from fontforge_pipeline.training.glyph_table import GlyphTable

_SMOOTHING_PX = 1.9  # Removes the pixel staircase of a sample of 140 px, and the paper's grain.
_ROUGHNESS_SMOOTHING_PX = 3.5
_TYPICAL_ROUGHNESS_PX = 0.1


@dataclass(frozen=True)
class PerturbationConfig:
    """Each value applies in full at an inexactness of 1. Pairs are for 0 and for 1."""

    path_cutoffs: tuple[float, float] = (20, 7)  # The order at which terms are halved.
    radius_cutoffs: tuple[float, float] = (14, 3)
    path_noise_em: float = 0.004
    radius_noise_em: float = 0.002
    connector_dropout: float = 0.3
    scale_deviation: float = 0.06
    shear_deviation: float = 0.025
    shift_em: float = 0.015


_PERTURBATION = PerturbationConfig()


@dataclass(frozen=True, eq=False)
class InkTarget:
    packed_bitmap: NDArray[np.uint8]  # The sample's square crop, eight pixels to a byte.
    roughness: float  # The log of how far further smoothing would move the edge; about 0.


def prepare_ink_target(coverage: FloatArray) -> InkTarget:
    foreground = _smooth(coverage, _SMOOTHING_PX) > 0.5
    edge_px = sum(np.count_nonzero(np.diff(foreground, axis=axis)) for axis in (0, 1))
    moved_px = np.count_nonzero(foreground != (_smooth(coverage, _ROUGHNESS_SMOOTHING_PX) > 0.5))
    roughness = np.log((moved_px + 1) / (edge_px + 1) / _TYPICAL_ROUGHNESS_PX)
    return InkTarget(np.packbits(foreground, axis=1), float(roughness))


def _smooth(coverage: FloatArray, sigma_px: float) -> FloatArray:
    """Blur, and add back the blurred residual. Unlike a Gaussian, that keeps tips and hairlines."""
    blurred = ndimage.gaussian_filter(coverage, sigma_px, truncate=3)
    return 2 * blurred - ndimage.gaussian_filter(blurred, sigma_px, truncate=3)


def draw_perturbed_strokes(
    table: GlyphTable,
    glyph_indices: IntArray,
    inexactness: FloatArray,
    crop_size_px: int,
    rng: np.random.Generator,
    config: PerturbationConfig = _PERTURBATION,
) -> tuple[NDArray[np.int8], FloatArray]:
    """Return the conditioning, and the `affine_grid` matrices that align the samples with it.

    Each glyph is shifted at random, and the em's upper left `crop_size_px` are kept.
    """
    counts = table.stroke_counts[glyph_indices]
    codes = table.codes[table.get_stroke_indices(glyph_indices)]
    _perturb_codes(codes, np.repeat(inexactness, counts)[:, None], rng, config)
    glyph_count = len(glyph_indices)
    scales = np.exp(rng.normal(-config.scale_deviation, config.scale_deviation, glyph_count))
    linear = np.eye(2) + rng.normal(0, config.shear_deviation, (glyph_count, 2, 2))
    linear *= scales[:, None, None]
    shifts = 0.5 - linear.sum(2) / 2 + rng.uniform(-1, 1, (glyph_count, 2)) * config.shift_em
    shifts -= rng.random((glyph_count, 2)) * (1 - crop_size_px / GLYPH_SIZE_PX)
    strokes = decode_strokes(codes)
    strokes[..., :2] = strokes[..., :2] @ np.repeat(linear.mT, counts, 0)
    strokes[..., :2] += np.repeat(shifts, counts, 0)[:, None]
    strokes[..., 2] *= np.repeat(np.sqrt(np.linalg.det(linear)), counts)[:, None]
    connectors = decode_connectors(codes, strokes)
    boundaries = counts.cumsum()[:-1]
    conditioning = build_conditioning(
        np.split(strokes, boundaries),
        [lines[has_connector(lines)] for lines in np.split(connectors, boundaries)],
    )
    crop_scales, crop_shifts = np.split(table.transforms[glyph_indices], [1], axis=1)
    inverse = np.linalg.inv(linear * crop_scales[..., None])
    origins = -inverse @ (linear @ crop_shifts[..., None] + shifts[..., None])
    offsets = inverse.sum(2, keepdims=True) + 2 * origins - 1  # From 0..1 to -1..1.
    conditioning = np.ascontiguousarray(conditioning[:, : crop_size_px // 2, : crop_size_px // 2])
    return conditioning, np.concatenate([inverse, offsets], 2, dtype=np.float32)


def _perturb_codes(
    codes: FloatArray, inexactness: FloatArray, rng: np.random.Generator, config: PerturbationConfig
) -> None:
    for terms, (exact_cutoff, inexact_cutoff), noise_em in (
        (PATH_TERMS, config.path_cutoffs, config.path_noise_em),
        (RADIUS_TERMS, config.radius_cutoffs, config.radius_noise_em),
    ):
        orders = TERM_ORDERS[terms]
        levels = inexactness * rng.uniform(0.5, 1.3, inexactness.shape)
        cutoffs = exact_cutoff * (inexact_cutoff / exact_cutoff) ** levels
        codes[:, terms] /= 1 + (orders / cutoffs) ** 6
        noise = rng.laplace(0, noise_em / 2**0.5, (len(codes), len(orders)))
        codes[:, terms] += levels * noise / (1 + orders)
    codes[:, CONNECTOR_FLAG] *= (
        rng.random(len(codes)) > config.connector_dropout * inexactness[:, 0]
    )
