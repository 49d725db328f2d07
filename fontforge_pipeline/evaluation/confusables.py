"""Characters that differ from one another in a stroke or two: 土士, 未末, 己已巳, 天夭."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from fontforge_pipeline.charsets.reference import Reference, get_references_by_stroke_count
from fontforge_pipeline.core.array_types import FloatArray, Strokes
from fontforge_pipeline.evaluation.findings import Finding, make_finding

_KEY_POINT_INDICES = [0, 5, 9, 14, 18, 23]
_CANDIDATE_COUNT = 6  # The nearest characters by stroke centers, including the character itself.
_MAX_CENTER_DISTANCE_EM = 0.1  # The mean L1 distance between corresponding stroke centers.
# A confusable has a median key point displacement below the first value, and a maximum above the
# second: most of it is the same, and some part is distinctly different.
_MAX_MEDIAN_DISPLACEMENT_EM = 0.045
_MIN_PEAK_DISPLACEMENT_EM = 0.05
_MATCHING_ITERATIONS = 2
_SPREAD_OFFSET_EM = 0.02  # Keeps the scale finite for a glyph with no extent along one axis.
_RIDGE_PENALTY = 1e-4


@dataclass(frozen=True, eq=False)
class Confusable:
    char: str
    displacement: FloatArray  # (strokes, key points, 2): from the reference to this character.


def find_confusables(reference: Reference) -> list[Confusable]:
    """Return the characters with the same stroke count and nearly the same strokes."""
    stroke_count = len(reference.strokes)
    if stroke_count < 2:
        return []
    chars, all_strokes = get_references_by_stroke_count(stroke_count)
    reference_points = _get_key_points(reference.strokes)
    centers = _get_stroke_centers(stroke_count)
    distances = np.abs(centers - centers[chars.index(reference.char)]).sum(1) / stroke_count
    nearest_indices = np.argpartition(distances, min(_CANDIDATE_COUNT, len(chars) - 1))
    confusables = []
    for index in nearest_indices[:_CANDIDATE_COUNT]:
        if chars[index] == reference.char or distances[index] > _MAX_CENTER_DISTANCE_EM:
            continue
        points = _match_directions(_get_key_points(all_strokes[index]), reference_points)
        displacement = _compute_affine_residual(points, reference_points)
        magnitudes = np.linalg.norm(displacement, axis=2)
        is_similar = np.median(magnitudes) < _MAX_MEDIAN_DISPLACEMENT_EM
        if is_similar and magnitudes.max() > _MIN_PEAK_DISPLACEMENT_EM:
            confusables.append(Confusable(chars[index], displacement))
    return confusables


def measure_resemblance(
    reference: Reference, strokes: Strokes, confusable: Confusable
) -> tuple[float, int]:
    """Project `strokes` onto the line from `reference` (0) to `confusable` (1).

    Return the projection and the index of the stroke that contributes most to it.
    """
    residual = _compute_affine_residual(
        _get_key_points(strokes), _get_key_points(reference.strokes)
    )
    # Weighting by the squared magnitude suppresses the small displacements, which are noise.
    direction = confusable.displacement * (confusable.displacement**2).sum(2, keepdims=True)
    contributions = (residual * direction).sum((1, 2))
    projection = contributions.sum() / (confusable.displacement * direction).sum()
    return float(projection), int(contributions.argmax())


def make_confusion_finding(reference: Reference, other: Reference, severity: float) -> Finding:
    """Return a finding for the stroke that distinguishes `reference` from the `other` character."""
    points = _get_key_points(reference.strokes)
    other_points = _get_key_points(other.strokes)
    for _ in range(_MATCHING_ITERATIONS):  # Match the strokes, then align the matched strokes.
        both_directions = np.stack([other_points, other_points[:, ::-1]])
        distances = np.linalg.norm(points[:, None, None] - both_directions, axis=4).mean(3).min(1)
        rows, columns = linear_sum_assignment(distances)
        source = other_points[columns].reshape(-1, 2)
        target = points[rows].reshape(-1, 2)
        source_spread = source.std(0) + _SPREAD_OFFSET_EM
        target_spread = target.std(0) + _SPREAD_OFFSET_EM
        centered_points = other_points - source.mean(0)
        other_points = centered_points * target_spread / source_spread + target.mean(0)
    consequence = f"so that it reads as {other.char}"
    if missing_indices := sorted(set(range(len(points))) - set(rows)):
        defect = f"is missing, {consequence}"
        return make_finding("missing-stroke", reference, missing_indices[0], defect, severity)
    if extra_indices := sorted(set(range(len(other_points))) - set(columns)):
        extra_center = other_points[extra_indices[0]].mean(0)
        index = int(np.linalg.norm(points - extra_center, axis=2).min(1).argmin())
        defect = f"has a stroke too many beside it, {consequence}"
        return make_finding("extra-ink", reference, index, defect, severity)
    index = rows[distances[rows, columns].argmax()]
    defect = f"is out of place, {consequence}"
    return make_finding("wrong-structure", reference, index, defect, severity)


def _get_key_points(strokes: Strokes) -> FloatArray:
    return strokes[:, _KEY_POINT_INDICES, :2]


def _match_directions(points: FloatArray, reference_points: FloatArray) -> FloatArray:
    """Reverse each stroke that is nearer to its reference stroke when reversed.

    A bitmap does not show the writing direction: the first strokes of 夭 and 天 nearly coincide.
    """
    forward_distances = np.abs(points - reference_points).sum((1, 2))
    reversed_distances = np.abs(points[:, ::-1] - reference_points).sum((1, 2))
    is_reversed = reversed_distances < forward_distances
    return np.where(is_reversed[:, None, None], points[:, ::-1], points)


def _compute_affine_residual(points: FloatArray, reference_points: FloatArray) -> FloatArray:
    """Return `points` minus `reference_points` after a least-squares affine alignment."""
    source = points.reshape(-1, 2) - points.mean((0, 1))
    target = reference_points.reshape(-1, 2) - reference_points.mean((0, 1))
    linear = np.linalg.solve(source.T @ source + _RIDGE_PENALTY * np.eye(2), source.T @ target)
    return (source @ linear - target).reshape(reference_points.shape)


@cache
def _get_stroke_centers(stroke_count: int) -> FloatArray:
    """Return (characters, 2 * stroke_count) stroke centers, relative to each character's mean."""
    _, all_strokes = get_references_by_stroke_count(stroke_count)
    centers = all_strokes[..., :2].mean(2)
    return (centers - centers.mean(1, keepdims=True)).reshape(len(centers), -1)
