"""The sentences that explain a glyph's origin, status and metrics on the review page."""

from typing import NamedTuple

import numpy as np

from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.evaluation.metrics import Metrics
from fontforge_pipeline.evaluation.result import WEAK_METRIC_THRESHOLD, GlyphResult
from fontforge_pipeline.proofs.explanations import (
    ORIGIN_DESCRIPTIONS,
    STATUS_DESCRIPTIONS,
)


class MetricText(NamedTuple):
    subject: str
    low_score_predicate: str


_METRIC_TEXTS = {
    "whole": {
        "position": MetricText("the glyph's center", "is far from the reference's"),
        "inclination": MetricText("the glyph's overall slant", "differs from the reference's"),
        "size": MetricText("the glyph's size", "is much larger or smaller than the reference's"),
        "shape": MetricText("the glyph's box", "is much wider or taller than the reference's"),
    },
    "radical": {
        "distance": MetricText("the radical's distance from the center", "is not the reference's"),
        "tightness": MetricText(
            "the radical's spacing", "is tighter or looser than the reference's"
        ),
    },
    "stroke": {
        "length": MetricText("the length", "is far from the reference's"),
        "thickness": MetricText("the width", "is far from the reference's"),
        "inclination": MetricText("the direction", "is far from the reference's"),
        "curvature": MetricText("the curvature", "is far from the reference's"),
    },
}
_ACTION_DESCRIPTIONS = {
    "candidate": "This is a candidate that was generated in a review.",
    "edit": "This glyph was rendered from strokes that were edited in a review.",
    "upload": "This glyph was made from an uploaded file.",
}
_FLAGGED_REVISION_DESCRIPTION = "It fails a check, but a reviewer's decision overrides the checks."


def summarize_result(result: GlyphResult, action: str | None) -> list[str]:
    """Return sentences on where the glyph comes from, and on its status."""
    if action in _ACTION_DESCRIPTIONS:
        sentences = [_ACTION_DESCRIPTIONS[action]]
        if result.status == "flagged":
            sentences.append(_FLAGGED_REVISION_DESCRIPTION)
    else:
        origin = ORIGIN_DESCRIPTIONS.get(result.origin or "")
        sentences = [origin] if origin else []
        sentences.append(STATUS_DESCRIPTIONS[result.status])
    return sentences


def find_low_indices(scores: FloatArray) -> list[int]:
    return [int(index) for index in np.flatnonzero(scores < WEAK_METRIC_THRESHOLD)]


def describe_metric(level: str, name: str) -> str:
    subject = _METRIC_TEXTS[level][name].subject
    return f"How closely {subject} matches the reference, from 0 to 1. Higher is closer."


def describe_low_scores(metrics: Metrics) -> list[str]:
    """Return one sentence for each score under WEAK_METRIC_THRESHOLD."""
    sentences = []
    for level, scores_by_name in metrics.levels.items():
        for name, scores in scores_by_name.items():
            text = _METRIC_TEXTS[level][name]
            for index in find_low_indices(scores):
                subject = text.subject + (f" of stroke {index + 1}" if level == "stroke" else "")
                score = f"{name} {scores[index]:.2f}"
                sentences.append(f"{subject.capitalize()} {text.low_score_predicate} ({score}).")
    return sentences
