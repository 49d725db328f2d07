"""The ten metrics of Li and Ren (section 3.2), each mapped to a score from 0 to 1."""

from dataclasses import dataclass

import numpy as np

from fontforge_pipeline.core.array_types import BoolArray, FloatArray, Strokes
from fontforge_pipeline.core.geometry import (
    get_bounds,
    get_centroid,
    get_length_fractions,
    get_spread,
    get_stroke_lengths,
    resample_strokes,
    to_complex_paths,
)

# The difference that scores 0.5. docs/evaluator.md gives the units and the calibration.
METRIC_SCALES = {
    "whole": {"position": 0.068, "inclination": 9.0, "size": 0.12, "shape": 0.31},
    "radical": {"distance": 0.049, "tightness": 0.11},
    "stroke": {"length": 0.48, "thickness": 0.66, "inclination": 31.0, "curvature": 110.0},
}
_LENGTH_OFFSET_EM = 0.02  # Added to both lengths, to limit the ratio for dots.
_CHORD_END_POINT_COUNT = 3  # The points that are averaged at each end of a chord.
_HEADING_STRIDE = 3  # A heading is measured across this many segments.

# By level and metric name: one value for each part (the glyph, radical or stroke) at that level.
MetricLevels = dict[str, dict[str, FloatArray]]


@dataclass(frozen=True, eq=False)
class Metrics:
    """Scores from 0 to 1. A character without a separate radical has no radical level."""

    levels: MetricLevels

    @property
    def score(self) -> float:
        """The mean of the metrics, each first averaged over its parts (section 3.2.4)."""
        metrics = [scores for level in self.levels.values() for scores in level.values()]
        return float(sum(scores.sum() / len(scores) for scores in metrics) / len(metrics))


def compute_metrics(
    strokes: Strokes, reference_strokes: Strokes, radical_mask: BoolArray
) -> Metrics:
    """Score `strokes` against as many `reference_strokes`. `radical_mask` selects the radical's."""
    differences = compute_differences(strokes, reference_strokes, radical_mask)
    return Metrics(
        {
            level: {
                name: 1 / (1 + (difference / METRIC_SCALES[level][name]) ** 2)
                for name, difference in differences_by_name.items()
            }
            for level, differences_by_name in differences.items()
        }
    )


def compute_differences(
    strokes: Strokes, reference_strokes: Strokes, radical_mask: BoolArray
) -> MetricLevels:
    """Return each metric's raw difference: distances in em, angles in degrees, ratios as logs."""
    # In every array below, axis 0 selects the glyph: `strokes`, then `reference_strokes`.
    glyphs = resample_strokes(np.concatenate([strokes, reference_strokes]))
    glyphs = glyphs.reshape(2, *reference_strokes.shape)
    paths = to_complex_paths(glyphs)
    starts = paths[..., :_CHORD_END_POINT_COUNT].mean(-1)
    ends = paths[..., -_CHORD_END_POINT_COUNT:].mean(-1)
    chords = ends - starts
    rotations = np.degrees(np.angle(chords[0] * np.conj(chords[1])))
    box_sizes = np.array([high - low for low, high in map(get_bounds, glyphs)])
    centroids = np.array([get_centroid(glyph) for glyph in glyphs])
    levels = {
        "whole": {
            "position": np.linalg.norm(centroids[:1] - centroids[1:], axis=1),
            "inclination": np.abs(get_length_fractions(reference_strokes) @ rotations)[None],
            "size": _compute_log_ratio(np.hypot(*box_sizes.T)[:, None]),
            "shape": _compute_log_ratio(box_sizes[:, :1] / box_sizes[:, 1:]),
        },
        "stroke": {
            "length": _compute_log_ratio(get_stroke_lengths(glyphs) + _LENGTH_OFFSET_EM),
            "thickness": _compute_log_ratio(glyphs[..., 2].mean(-1)),
            "inclination": np.abs(rotations),
            "curvature": np.abs(np.subtract(*compute_arc_angles(glyphs))),
        },
    }
    if radical_mask.any() and not radical_mask.all():
        layouts = np.array(
            [
                _measure_radical_layout(glyph[radical_mask], centroid)
                for glyph, centroid in zip(glyphs, centroids, strict=True)
            ]
        )
        levels["radical"] = {
            "distance": np.abs(layouts[0, :1] - layouts[1, :1]),
            "tightness": _compute_log_ratio(layouts[:, 1:]),
        }
    return {level: levels[level] for level in METRIC_SCALES if level in levels}


def compute_arc_angles(strokes: Strokes) -> FloatArray:
    """Return the signed arc, in degrees, of the circle that fits each evenly spaced stroke.

    On a circle the heading is linear in the arc length, so the arc is the least-squares slope of
    the headings. Unlike a fit of the circle's center, this is well-posed for straight strokes.
    """
    paths = to_complex_paths(strokes)
    tangents = paths[..., _HEADING_STRIDE:] - paths[..., :-_HEADING_STRIDE]
    previous_tangents = np.concatenate([tangents[..., :1], tangents[..., :-1]], -1)
    headings = np.cumsum(np.angle(tangents * np.conj(previous_tangents)), -1)
    heading_count = headings.shape[-1]
    positions = (np.arange(heading_count) - (heading_count - 1) / 2) / (paths.shape[-1] - 1)
    return np.degrees(headings @ positions / (positions @ positions))


def _compute_log_ratio(pair: FloatArray) -> FloatArray:
    return np.abs(np.log(pair[0] / pair[1]))


def _measure_radical_layout(radical: Strokes, glyph_centroid: FloatArray) -> tuple[float, float]:
    """Return the radical's distance from `glyph_centroid`, and its spread relative to its size."""
    low, high = get_bounds(radical)
    distance_em = np.hypot(*(get_centroid(radical) - glyph_centroid))
    relative_spread = np.hypot(*get_spread(radical)) / np.hypot(*(high - low))
    return float(distance_em), float(relative_spread)
