"""The JSON that the review page receives. Outlines and strokes are in an em of 1,000, y down."""

from typing import Any

import numpy as np

from fontforge_pipeline.charsets.reference import get_reference, has_reference
from fontforge_pipeline.charsets.sets import get_frequency_rank
from fontforge_pipeline.core.geometry import POINTS_PER_STROKE
from fontforge_pipeline.core.glyph_keys import ALTERNATE_SUFFIXES
from fontforge_pipeline.evaluation.metrics import compute_metrics
from fontforge_pipeline.formats.decisions import GlyphRevision
from fontforge_pipeline.proofs.drawing import get_reference_stroke_paths
from fontforge_pipeline.review.font_glyphs import FontGlyphs
from fontforge_pipeline.review.score_descriptions import (
    describe_low_scores,
    describe_metric,
    find_low_indices,
    summarize_result,
)
from fontforge_pipeline.review.snapshot import FontBuild, ReviewSnapshot

JsonObject = dict[str, Any]


def format_list_rows(snapshot: ReviewSnapshot, earlier: FontGlyphs | None) -> list[JsonObject]:
    """Return one row for each glyph, worst first."""
    results = map(snapshot.get_built_result, snapshot.build.results)
    return [
        {
            "key": result.key,
            "score": result.score,
            "status": result.status,
            "origin": result.origin,
            "rules": [finding.rule for finding in result.findings],
            "rank": get_frequency_rank(result.char),
            "action": snapshot.get_action(result.key),
            "changed": earlier is not None and snapshot.is_changed_from(earlier, result.key),
        }
        for result in sorted(results, key=lambda result: result.review_sort_key)
    ]


def format_outline(snapshot: ReviewSnapshot, key: str) -> str:
    return snapshot.build.to_screen_outline(snapshot.get_revision(key).outline)


def format_glyph(snapshot: ReviewSnapshot, key: str, earlier: FontGlyphs | None) -> JsonObject:
    """Describe a glyph's saved state. This needs no network, so it omits the strokes."""
    build = snapshot.build
    action = snapshot.get_action(key)
    revision_fields = format_revision(build, snapshot.get_revision(key), action)
    char = key[0]
    form_keys = [char + suffix for suffix in ("", *ALTERNATE_SUFFIXES)]
    earlier_outline = earlier.get_outline(key) if earlier else None
    return revision_fields | {
        "key": key,
        "revision": snapshot.get_revision_id(key),
        "action": action,
        "changed": earlier is not None and snapshot.is_changed_from(earlier, key),
        "earlier_outline": earlier_outline and build.to_screen_outline(earlier_outline),
        "reference": get_reference_stroke_paths(char),
        "other_forms": [
            {
                "key": form_key,
                "outline": format_outline(snapshot, form_key),
                "action": snapshot.get_action(form_key),
            }
            for form_key in form_keys
            if form_key != key and form_key in build.results
        ],
    }


def format_revision(build: FontBuild, revision: GlyphRevision, action: str | None) -> JsonObject:
    return revision.result.to_json() | {
        "outline": build.to_screen_outline(revision.outline),
        "summary": summarize_result(revision.result, action),
    }


def format_strokes(revision: GlyphRevision) -> JsonObject:
    """Return the strokes and, if they correspond to the reference's, their metrics."""
    fields: JsonObject = {
        "strokes": np.reshape(revision.strokes, (-1, POINTS_PER_STROKE, 3)).tolist()
    }
    char = revision.result.char
    strokes = revision.get_stroke_array()
    if not has_reference(char) or len(strokes) != len(get_reference(char).strokes):
        return fields
    reference = get_reference(char)
    metrics = compute_metrics(strokes, reference.strokes, reference.radical_mask)
    fields["low_scores"] = describe_low_scores(metrics)
    fields["metrics"] = {
        level: [
            {
                "name": name,
                "description": describe_metric(level, name),
                "scores": np.nan_to_num(scores).tolist(),  # JSON has no NaN.
                "low_indices": find_low_indices(scores),
            }
            for name, scores in scores_by_name.items()
        ]
        for level, scores_by_name in metrics.levels.items()
    }
    return fields
