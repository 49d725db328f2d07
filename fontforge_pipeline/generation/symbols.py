"""Write letters, digits, kana and punctuation with the style's brush."""

import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from fontforge_pipeline.charsets.alphabet import NOMINAL_RADIUS_EM, get_centerlines
from fontforge_pipeline.charsets.reference import get_reference
from fontforge_pipeline.core.array_types import BoolArray, FloatArray, IntArray, Strokes
from fontforge_pipeline.core.geometry import (
    POINTS_PER_STROKE,
    get_bounds,
    get_bounds_center,
    get_mean_radius,
    get_stroke_lengths,
    to_complex_paths,
    transform_strokes,
)
from fontforge_pipeline.core.raster import GLYPH_SIZE_PX, rasterize_strokes
from fontforge_pipeline.core.settings import Settings
from fontforge_pipeline.evaluation.relations import find_nearest_points
from fontforge_pipeline.generation.plan import StrokePlan
from fontforge_pipeline.generation.protocol import SymbolBitmap
from fontforge_pipeline.generation.sample_bitmaps import decode_sample_sdf, transform_sdf
from fontforge_pipeline.generation.stroke_synthesizer import PlanRequest, StrokeSynthesizer
from fontforge_pipeline.inputs.fonts import render_symbol
from fontforge_pipeline.registration.skeleton import extract_skeleton_strokes

_SOLID_BRACKETS = "【】︻︼"
_HOLLOW_BRACKETS = "『』〖〗﹃﹄"
_HOLLOW_RADIUS_RATIO = 0.55
_SKELETON_SIZE_PX = 192
_MAX_UNCROWDED_LENGTH_EM = 2.4  # A symbol with more stroke than this gets a finer line.
_MAX_UNCROWDED_DENSITY = 4.0  # Stroke length per square of the longer side, in em.
_MAX_EXTENT_EM = 0.95
_MARGIN_EM = 0.008
_WEIGHT_CHAR = "永"  # Symbols have this hanzi's mean radius.
# The number of path terms that keep the center line's values. The model bends and hooks the rest.
_STRAIGHT_PINNED_COUNT = 2
_CURVED_PINNED_COUNT = 8
_MIN_STRAIGHT_CHORD_RATIO = 0.995
_CONTRAST_EXPONENT = 1.3
_DOWNSTROKE_PRESSURE = 0.3  # The log of a downstroke's radius over a horizontal's.
_MAX_CLOSURE_GAP_EM = 0.1  # An end this near the far part of its own stroke closes a loop.
_MAX_DOT_LENGTH_EM = 0.09
_DOT_PROFILE = np.linspace(0.8, 1.5, POINTS_PER_STROKE)
_MIN_JUNCTION_RADIUS_RATIO = 0.7
_SMOOTHING_POINTS = 1.5
_MIN_TALL_ASPECT = 0.4
_MAX_SAMPLE_STRETCH = 1.5
_SAMPLE_RADIUS_SCALE_RANGE = (0.5, 2.5)


def get_symbol_centerlines(char: str) -> tuple[Strokes, FloatArray]:
    """Return the symbol's center lines in the middle of the em, and the shift back to its position.

    They are the drawn ones, or else the skeleton of the built-in outline.
    """
    lines = get_centerlines(char)
    if lines is None:
        lines = extract_skeleton_strokes(render_symbol(char, _SKELETON_SIZE_PX))
        if (
            char not in _SOLID_BRACKETS
        ):  # Printed hairlines become strokes, as far as there is room.
            length_em = float(get_stroke_lengths(lines).sum())
            lines[..., 2] = NOMINAL_RADIUS_EM * min(1, _MAX_UNCROWDED_LENGTH_EM / length_em) ** 0.5
            lines[..., 2] *= _HOLLOW_RADIUS_RATIO if char in _HOLLOW_BRACKETS else 1
    low, high = get_bounds(lines)
    scale = min(1, _MAX_EXTENT_EM / float((high - low).max()))
    center = get_bounds_center(lines)
    return transform_strokes(lines, scale, 0.5 - scale * center), center - 0.5


def draw_round_symbols(chars: Sequence[str], width_scale: float) -> dict[str, SymbolBitmap]:
    """Draw symbols with a round brush, for a style that has no stroke model."""
    bitmaps = {}
    for char in chars:
        lines, offset_em = get_symbol_centerlines(char)
        bitmaps[char] = SymbolBitmap(
            rasterize_strokes(lines * (1, 1, width_scale)).sdf_px, offset_em
        )
    return bitmaps


def plan_symbols(
    centerlines: Mapping[str, Strokes],
    synthesizer: StrokeSynthesizer,
    sample_bitmaps: Mapping[str, bytes],
    settings: Settings,
) -> list[StrokePlan]:
    radius = synthesizer.get_mean_radius(get_reference(_WEIGHT_CHAR).strokes)
    requests = [
        PlanRequest(
            lines, lines, None, (settings.seed, ord(char)), pinned_counts=_count_pinned_terms(lines)
        )
        for char, lines in centerlines.items()
    ]
    all_strokes = synthesizer.follow_centerlines(requests, radius)
    plans = []
    for (char, lines), strokes in zip(centerlines.items(), all_strokes, strict=True):
        if char in _SOLID_BRACKETS:
            plans.append(StrokePlan(lines))
        else:
            strokes = _constrain_strokes(strokes, lines, radius * settings.stroke_width_scale)
            plans.append(StrokePlan(strokes, sdf_px=_get_sample_sdf(char, strokes, sample_bitmaps)))
    return plans


def _count_pinned_terms(lines: Strokes) -> IntArray:
    chords = np.linalg.norm(lines[:, -1, :2] - lines[:, 0, :2], axis=1)
    is_straight = chords > _MIN_STRAIGHT_CHORD_RATIO * get_stroke_lengths(lines)
    return np.where(is_straight, _STRAIGHT_PINNED_COUNT, _CURVED_PINNED_COUNT)


def _find_junctions(lines: Strokes) -> BoolArray:
    """Mark the points where a stroke meets another, or closes a loop."""
    is_junction = find_nearest_points(lines.astype(np.float32))[1].min(1) < -NOMINAL_RADIUS_EM
    paths = to_complex_paths(lines)
    half = POINTS_PER_STROKE // 2
    is_long = get_stroke_lengths(lines) > 4 * _MAX_CLOSURE_GAP_EM
    for end, far_part in ((0, paths[:, half:]), (-1, paths[:, :half])):
        gaps = np.abs(far_part - paths[:, end, None]).min(1)
        is_junction[:, end] |= is_long & (gaps < _MAX_CLOSURE_GAP_EM)
    return is_junction


def _constrain_strokes(strokes: Strokes, lines: Strokes, radius: float) -> Strokes:
    """Scale the radii to `radius`, and keep the junctions and the dots of the center lines."""
    # Hanzi have no upstrokes or loops, from which the model could learn the pressure on those.
    headings = np.angle(np.gradient(to_complex_paths(lines), axis=1))
    pressure = gaussian_filter1d(_DOWNSTROKE_PRESSURE * np.sin(headings), _SMOOTHING_POINTS, 1)
    strokes[..., 2] /= strokes[..., 2].mean(1, keepdims=True)
    strokes[..., 2] = strokes[..., 2] ** _CONTRAST_EXPONENT * np.exp(pressure)
    strokes[..., 2] /= get_mean_radius(strokes)
    is_junction = _find_junctions(lines).astype(np.float32)
    weights = (2 * gaussian_filter1d(is_junction, _SMOOTHING_POINTS, 1)).clip(max=1)
    joined = np.dstack([lines[..., :2], strokes[..., 2].clip(_MIN_JUNCTION_RADIUS_RATIO)])
    strokes += weights[..., None] * (joined - strokes)
    # A symbol with much stroke in a small box gets a finer line.
    low, high = get_bounds(lines)
    density = float(get_stroke_lengths(lines).sum() / (high - low).max() ** 2)
    strokes[..., 2] *= radius * min(1, _MAX_UNCROWDED_DENSITY / density) ** 0.5
    is_dot = get_stroke_lengths(lines) < _MAX_DOT_LENGTH_EM
    strokes[is_dot, :, :2] = lines[is_dot, :, :2]
    strokes[is_dot, :, 2] = max(radius, NOMINAL_RADIUS_EM) * _DOT_PROFILE
    strokes[..., 2] *= lines[..., 2] / NOMINAL_RADIUS_EM
    margins = strokes[..., 2:] + _MARGIN_EM
    strokes[..., :2] = strokes[..., :2].clip(margins, 1 - margins)
    return strokes


def _get_sample_sdf(char: str, strokes: Strokes, bitmaps: Mapping[str, bytes]) -> FloatArray | None:
    """Return the writer's own symbol or, with our accent added, its base letter."""
    if bitmap := bitmaps.get(char) or bitmaps.get(unicodedata.normalize("NFKC", char)):
        return _fit_sample(bitmap, strokes)
    base = unicodedata.normalize("NFD", char)[0]
    if base != "i" and base in bitmaps and (lines := get_centerlines(base)) is not None:
        accent = rasterize_strokes(strokes[len(lines) :]).sdf_px
        return np.maximum(_fit_sample(bitmaps[base], strokes[: len(lines)]), accent)
    return None


def _fit_sample(bitmap_png: bytes, strokes: Strokes) -> FloatArray:
    """Bring a sample to the size, position and weight of `strokes`."""
    sdf_px = decode_sample_sdf(bitmap_png)
    y, x = np.nonzero(sdf_px > 0)
    low, high = get_bounds(strokes)
    width, height = high - low
    scales = (high - low) * GLYPH_SIZE_PX / (np.ptp(x) + 1, np.ptp(y) + 1)
    axis = int(height > _MIN_TALL_ASPECT * width)
    scale = float(min(scales[axis], _MAX_SAMPLE_STRETCH * scales.min(), 1))
    # Across a stroke, the distance to the edge averages half the radius.
    radius = 2 * sdf_px[sdf_px > 0].mean() * scale / GLYPH_SIZE_PX
    radius_scale = float(np.clip(get_mean_radius(strokes) / radius, *_SAMPLE_RADIUS_SCALE_RANGE))
    return transform_sdf(sdf_px, scale, (low + high - scale) / 2, radius_scale)
