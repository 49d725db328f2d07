"""Inject visible defects into a style's glyphs.

Each injector makes one random attempt, and returns None if the defect would not be clearly visible.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.random import Generator

from fontforge_pipeline import Settings
from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.geometry import get_bounds, get_mean_radius, get_stroke_lengths
from fontforge_pipeline.core.raster import GLYPH_SIZE_PX, rasterize_strokes
from fontforge_pipeline.generation.factory import create_generator
from fontforge_pipeline.generation.glyph import GeneratedGlyph
from fontforge_pipeline.generation.protocol import GlyphGenerator
from fontforge_pipeline.training.style_loading import load_style

# The defective signed distance field, and the strokes (from 1) that a correct finding may name.
Injection = tuple[FloatArray, set[int]] | None

_PIXEL_YS, _PIXEL_XS = (np.mgrid[:GLYPH_SIZE_PX, :GLYPH_SIZE_PX] + 0.5) / GLYPH_SIZE_PX
_MIN_REMOVED_VISIBLE_FRACTION = 0.5
_CONNECTOR_TOLERANCE_EM = 0.01
_GAP_POINT_RANGE = (7, 17)
_HALF_GAP_RANGE_EM = (0.015, 0.03)
_GAP_SIDE_MARGIN_EM = 0.015
_MIN_BROKEN_LENGTH_EM = 0.2
_ADDED_LENGTH_RANGE_EM = (0.1, 0.3)
_ADDED_MARGIN_EM = 0.02
_MIN_ADDED_VISIBLE_FRACTION = 0.7
_BLOT_RADIUS_RATIO_RANGE = (1.5, 3)  # Relative to the strokes' mean radius.
_BLOT_CENTER_RANGE_EM = (0.06, 0.94)
_MIN_BLOT_VISIBLE_FRACTION = 0.6
_NEAREST_STROKE_TOLERANCE_EM = 0.03


@cache
def load_generator(style: str, seed: int = 0) -> GlyphGenerator:
    return create_generator(load_style(style), Settings(seed=seed, device="cpu"))


def remove_stroke(glyph: GeneratedGlyph, generator: GlyphGenerator, rng: Generator) -> Injection:
    """Render the glyph again without one stroke and its connectors."""
    strokes = glyph.plan.strokes
    index = rng.integers(len(strokes))
    other_strokes = np.delete(strokes, index, 0)
    if not len(other_strokes):
        return None
    stroke_mask = rasterize_strokes(strokes[index][None]).foreground
    visible_mask = stroke_mask & ~rasterize_strokes(other_strokes).foreground
    if visible_mask.sum() < _MIN_REMOVED_VISIBLE_FRACTION * stroke_mask.sum():
        return None
    connectors = glyph.plan.connectors
    end_offsets = connectors[:, [0, -1], :2] - strokes[index, [-1, 0], :2]
    connectors = connectors[np.linalg.norm(end_offsets, axis=2).min(1) > _CONNECTOR_TOLERANCE_EM]
    plan = replace(glyph.plan, strokes=other_strokes, connectors=connectors, sdf_px=None)
    return generator.render_plan(plan)[1], {index + 1}


def break_stroke(glyph: GeneratedGlyph, generator: GlyphGenerator, rng: Generator) -> Injection:
    """Erase a band across a stroke, away from its ends and from other strokes."""
    strokes = glyph.plan.strokes
    index = rng.integers(len(strokes))
    point_index = rng.integers(*_GAP_POINT_RANGE)
    x, y, radius = strokes[index, point_index]
    dx, dy = strokes[index, point_index + 1, :2] - strokes[index, point_index - 1, :2]
    tangential_em = ((_PIXEL_XS - x) * dx + (_PIXEL_YS - y) * dy) / np.hypot(dx, dy)
    normal_em = ((_PIXEL_XS - x) * dy - (_PIXEL_YS - y) * dx) / np.hypot(dx, dy)
    band_distance_px = GLYPH_SIZE_PX * np.maximum(  # Negative inside the band.
        np.abs(tangential_em) - rng.uniform(*_HALF_GAP_RANGE_EM),
        np.abs(normal_em) - radius - _GAP_SIDE_MARGIN_EM,
    )
    other_mask = rasterize_strokes(np.delete(strokes, index, 0)).foreground
    is_too_short = get_stroke_lengths(strokes[index]) < _MIN_BROKEN_LENGTH_EM
    if is_too_short or (other_mask & (band_distance_px < 0)).any():
        return None
    return np.minimum(glyph.sdf_px, band_distance_px).astype(np.float32), {index + 1}


def add_stroke(glyph: GeneratedGlyph, generator: GlyphGenerator, rng: Generator) -> Injection:
    """Render the glyph again with a scaled copy of one stroke at a random position."""
    strokes = glyph.plan.strokes
    extra_stroke = strokes[rng.integers(len(strokes))].copy()
    path = extra_stroke[:, :2]
    length_em = rng.uniform(*_ADDED_LENGTH_RANGE_EM)
    path[:] = (path - path.mean(0)) * length_em / get_stroke_lengths(extra_stroke)
    path += rng.uniform(*get_bounds(strokes))
    if path.min() < _ADDED_MARGIN_EM or path.max() > 1 - _ADDED_MARGIN_EM:
        return None
    extra_mask = rasterize_strokes(extra_stroke[None]).foreground
    if (glyph.sdf_px[extra_mask] < 0).mean() < _MIN_ADDED_VISIBLE_FRACTION:
        return None
    plan = replace(glyph.plan, strokes=np.concatenate([strokes, extra_stroke[None]]), sdf_px=None)
    return generator.render_plan(plan)[1], _find_nearest_strokes(glyph, path)


def add_blot(glyph: GeneratedGlyph, generator: GlyphGenerator, rng: Generator) -> Injection:
    """Add a disk at a random position."""
    strokes = glyph.plan.strokes
    x, y = rng.uniform(*get_bounds(strokes)).clip(*_BLOT_CENTER_RANGE_EM)
    radius_em = rng.uniform(*_BLOT_RADIUS_RATIO_RANGE) * get_mean_radius(strokes)
    disk_sdf_px = GLYPH_SIZE_PX * (radius_em - np.hypot(_PIXEL_XS - x, _PIXEL_YS - y))
    if (glyph.sdf_px[disk_sdf_px > 0] < 0).mean() < _MIN_BLOT_VISIBLE_FRACTION:
        return None
    sdf_px = np.maximum(glyph.sdf_px, disk_sdf_px).astype(np.float32)
    return sdf_px, _find_nearest_strokes(glyph, np.array([[x, y]]))


def _find_nearest_strokes(glyph: GeneratedGlyph, points: FloatArray) -> set[int]:
    """Return the numbers of the nearest stroke and of those that are almost as near."""
    distances = np.linalg.norm(glyph.plan.strokes[:, :, None, :2] - points, axis=3).min((1, 2))
    is_nearest = distances < distances.min() + _NEAREST_STROKE_TOLERANCE_EM
    return set((np.flatnonzero(is_nearest) + 1).tolist())


INJECTORS: dict[str, Callable[[GeneratedGlyph, GlyphGenerator, Generator], Injection]] = {
    "removed": remove_stroke,
    "broken": break_stroke,
    "added": add_stroke,
    "blot": add_blot,
}
