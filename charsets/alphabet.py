"""Centerlines of symbols: those in data/alphabet.txt, and those that Unicode composes from them.

They are `Strokes` in em units with y down, and may extend below the em square. A stroke of full
width has the radius NOMINAL_RADIUS_EM.
"""

import unicodedata
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline

from fontforge_pipeline.charsets.reference import get_reference, has_reference
from fontforge_pipeline.charsets.sets import DATA_DIRECTORY
from fontforge_pipeline.core.array_types import FloatArray, Strokes
from fontforge_pipeline.core.font_metrics import ASCENT, UNITS_PER_EM
from fontforge_pipeline.core.geometry import (
    fit_to_em,
    get_bounds,
    get_bounds_center,
    resample_paths,
    transform_strokes,
)

NOMINAL_RADIUS_EM = 0.026
BASELINE_EM = ASCENT / UNITS_PER_EM
_MAX_ACCENTED_HEIGHT_EM = 0.89
_X_HEIGHT_EM = 0.49
_ACCENT_RADIUS_SCALE = 0.85
_STACKED_ACCENT_OFFSET_EM = 0.03  # A tone mark over ü sits this much lower, to fit the em.
_CYRILLIC_LOWERCASE_SCALE = (0.78, 0.68)  # Most are the capital at this width and height.
_FULLWIDTH_OFFSET = 0xFEE0  # From an ASCII code point to its fullwidth form.
_FULLWIDTH_SHIFT_Y_EM = -0.03
_RING_SCALE = 1.22
_RING_SHIFT_EM = -0.11
_RING_RADIUS_SCALE = 0.7
_HANZI_FILL_RATIO = 0.8
# The maximum width and height of a composed symbol's parts, by decomposition tag.
_CIRCLED_BOX_EM = (0.5, 0.46)
_SMALL_BOX_EM = (0.88, 0.45)
_DEFAULT_BOX_EM = (0.88, 0.72)
_PART_GAP_EM = 0.04
_MAX_SCALE_RATIO = (1, 1.5)  # Of the x scale to the y scale, and of the y scale to the x scale.
_RADIUS_SCALE_EXPONENT = 0.35  # Strokes shrink less than the area, to stay legible.
_FILE_UNIT_EM = (0.01, -0.01)  # alphabet.txt is in hundredths of an em, with y up.
_SAMPLES_PER_KNOT = 8


def is_proportional(char: str) -> bool:
    name_prefixes = ("LATIN", "GREEK", "CYRILLIC", "EURO", "EN DASH")
    return char.isascii() or unicodedata.name(char, "").startswith(name_prefixes)


def get_centerlines(char: str) -> Strokes | None:
    """Return the strokes of `char`, or None if it is neither defined nor composable."""
    if definition := _load_definitions().get(char):
        is_alias = definition.startswith("= ")
        return get_centerlines(definition[2]) if is_alias else _parse_definition(definition)
    tag, parts = _get_decomposition(char)
    if not parts and "а" <= char <= "я":
        shift = (0, BASELINE_EM * (1 - _CYRILLIC_LOWERCASE_SCALE[1]))
        return _scale_strokes(_get_part_strokes(char.upper()), _CYRILLIC_LOWERCASE_SCALE, shift)
    if not parts or not all(
        has_reference(part) or get_centerlines(part) is not None for part in parts
    ):
        return None
    if not tag:
        return _compose_accented(parts) if is_proportional(char) else None
    if tag == "<vertical>":
        fullwidth = chr(ord(parts) + _FULLWIDTH_OFFSET) if parts.isascii() else parts
        return rotate_clockwise(_get_part_strokes(fullwidth[0]))
    if tag == "<circle>":
        ring = _get_part_strokes("〇")
        ring = _scale_strokes(ring, _RING_SCALE, _RING_SHIFT_EM, _RING_RADIUS_SCALE)
        return np.concatenate([ring, _compose_row(parts, _CIRCLED_BOX_EM)])
    if tag == "<wide>":
        strokes = _get_part_strokes(parts[0])
        shift_x = 0.5 - get_bounds_center(strokes)[0]
        return transform_strokes(strokes, 1.0, np.array([shift_x, _FULLWIDTH_SHIFT_Y_EM]))
    return _compose_row(parts, _SMALL_BOX_EM if tag == "<small>" else _DEFAULT_BOX_EM)


def rotate_clockwise(strokes: Strokes) -> Strokes:
    """Rotate `strokes` by 90 degrees about the center of the em square."""
    return np.dstack([1 - strokes[..., 1], strokes[..., 0], strokes[..., 2]])


@cache
def _load_definitions() -> dict[str, str]:
    lines = (DATA_DIRECTORY / "alphabet.txt").read_text("utf-8").splitlines()
    return {line[0]: line[2:] for line in lines if not line.startswith("##")}


def _get_decomposition(char: str) -> tuple[str, str]:
    """Return the tag of Unicode's decomposition, empty if it is canonical, and its characters."""
    fields = unicodedata.decomposition(char).split()
    tag = fields.pop(0) if fields and fields[0].startswith("<") else ""
    return tag, "".join(chr(int(field, 16)) for field in fields)


def _get_part_strokes(char: str) -> Strokes:
    strokes = get_centerlines(char)
    if strokes is None:
        strokes = fit_to_em(get_reference(char).strokes, _HANZI_FILL_RATIO)
        strokes[..., 2] = NOMINAL_RADIUS_EM
    return strokes


def _compose_accented(parts: str) -> Strokes:
    """Position an accent over a letter. The accent's strokes come last."""
    letter, accent = map(_get_part_strokes, parts.replace("i", "ı"))
    low, high = get_bounds(letter)
    offset = _STACKED_ACCENT_OFFSET_EM * (parts[0] in "üÜ")
    shift = ((low[0] + high[0]) / 2, min(0.0, low[1] - (BASELINE_EM - _X_HEIGHT_EM) + offset))
    strokes = np.concatenate([letter, _scale_strokes(accent, 1.0, shift, _ACCENT_RADIUS_SCALE)])
    scale_y = min(1, _MAX_ACCENTED_HEIGHT_EM / (BASELINE_EM - get_bounds(strokes)[0][1]))
    return _scale_strokes(strokes, (1, scale_y), (0, BASELINE_EM * (1 - scale_y)))


def _compose_row(chars: str, box_em: tuple[float, float]) -> Strokes:
    """Set `chars` side by side, and shrink them into a box at the center of the em square."""
    row = []
    cursor_x = 0.0
    for part in map(_get_part_strokes, chars):
        low, high = get_bounds(part)
        row.append(transform_strokes(part, 1.0, np.array([cursor_x - low[0], 0])))
        cursor_x += high[0] - low[0] + _PART_GAP_EM
    strokes = np.concatenate(row)
    low, high = get_bounds(strokes)
    scale = np.minimum(1, box_em / (high - low))
    scale = np.minimum(scale, scale[::-1] * _MAX_SCALE_RATIO)
    shift = 0.5 - scale * (low + high) / 2
    return _scale_strokes(strokes, scale, shift, np.prod(scale) ** _RADIUS_SCALE_EXPONENT)


def _scale_strokes(
    strokes: Strokes, scale: ArrayLike, shift: ArrayLike, radius_scale: float = 1
) -> Strokes:
    paths = strokes[..., :2] * np.asarray(scale) + np.asarray(shift)
    return np.dstack([paths, strokes[..., 2] * radius_scale]).astype(np.float32)


@cache
def _parse_definition(definition: str) -> Strokes:
    """Parse strokes that are separated by ";". A "|" is a corner between two splines."""
    paths = []
    for stroke in definition.split(";"):
        path: list[FloatArray] = []
        for spline in stroke.split("|"):
            points = np.array([point.split(",") for point in spline.split()], float)
            path += list(_interpolate_spline(np.vstack([*path[-1:], points])))
        paths.append(np.array(path) * _FILE_UNIT_EM + (0, BASELINE_EM))
    points = np.pad(np.concatenate(paths), ((0, 0), (0, 1)), constant_values=NOMINAL_RADIUS_EM)
    return resample_paths(points, np.array([len(path) for path in paths]))


def _interpolate_spline(points: FloatArray) -> FloatArray:
    """Sample the natural cubic spline through `points`, parameterized by chord length."""
    knots = np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum())
    parameters = np.linspace(0, knots[-1], _SAMPLES_PER_KNOT * len(points))
    return CubicSpline(knots, points, bc_type="natural")(parameters)
