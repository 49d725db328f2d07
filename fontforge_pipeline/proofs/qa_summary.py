"""Render the QA report as one self-contained HTML page without scripts."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from jinja2 import Environment, PackageLoader

from fontforge_pipeline.compilation.compiled_glyph import CompiledGlyph
from fontforge_pipeline.core.font_metrics import UNITS_PER_EM
from fontforge_pipeline.evaluation.result import GlyphResult
from fontforge_pipeline.formats.qa_report import Report
from fontforge_pipeline.proofs import explanations
from fontforge_pipeline.proofs.drawing import get_reference_stroke_paths
from fontforge_pipeline.vectorization.compiled_outline import decompile_outline
from fontforge_pipeline.vectorization.outline import Placement, to_path_data

MAX_CARD_COUNT = 60
MAX_ALTERNATE_ROW_COUNT = 30
_HISTOGRAM_BIN_COUNT = 20


@dataclass(frozen=True)
class _Card:
    """One glyph. Its paths are SVG data in a 1,000-unit square, y down."""

    result: GlyphResult
    outline: str
    marked_strokes: list[str]  # The polyline of each stroke that has a finding.
    reference_strokes: list[tuple[str, bool]]  # Each stroke's path, and whether it has a finding.


def render_qa_summary(
    report: Report, glyphs: Mapping[str, CompiledGlyph], title: str, placement: Placement
) -> str:
    """Return the page. `glyphs` has, by key, each glyph and alternate of `report`."""
    undecided = [result for result in report.glyphs if result.origin != "review"]
    worst = sorted(undecided, key=lambda result: result.review_sort_key)[:MAX_CARD_COUNT]
    scores = [result.score for result in report.glyphs if result.score is not None]
    rules = Counter(finding.rule for result in report.glyphs for finding in result.findings)
    origins = Counter(result.origin for result in report.glyphs if result.origin)
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True)
    return environment.get_template("qa_summary.html").render(
        title=title,
        report=report,
        explanations=explanations,
        bins=np.histogram(scores, _HISTOGRAM_BIN_COUNT, (0, 1))[0].tolist(),
        rules=rules.most_common(),
        origins=origins.most_common(),
        cards=[_build_card(result, glyphs[result.key], placement) for result in worst],
        alternate_char_count=len({result.char for result in report.alternates}),
        alternate_rows=[
            [_build_card(result, glyphs[result.key], placement) for result in forms]
            for forms in _select_alternate_rows(report)
        ],
    )


def _select_alternate_rows(report: Report) -> list[list[GlyphResult]]:
    """Return all forms, the default first, of the characters that have the worst alternates."""
    by_priority = sorted(report.alternates, key=lambda result: result.review_sort_key)
    chars = list(dict.fromkeys(result.char for result in by_priority))[:MAX_ALTERNATE_ROW_COUNT]
    results = [*report.glyphs, *report.alternates]
    return [[result for result in results if result.char == char] for char in chars]


def _build_card(result: GlyphResult, glyph: CompiledGlyph, placement: Placement) -> _Card:
    curve_type, compiled = next(iter(glyph.outlines.items()))
    outline = decompile_outline(compiled, curve_type).transform(*placement.to_screen)
    faulty_strokes = {finding.stroke for finding in result.findings}
    centerlines = [] if glyph.strokes is None else list(glyph.strokes[..., :2] * UNITS_PER_EM)
    marked_strokes = [
        " ".join(f"{value:.0f}" for value in centerline.ravel())
        for number, centerline in enumerate(centerlines, 1)
        if number in faulty_strokes
    ]
    reference_strokes = [
        (path_data, number in faulty_strokes)
        for number, path_data in enumerate(get_reference_stroke_paths(result.char), 1)
    ]
    return _Card(result, to_path_data(outline), marked_strokes, reference_strokes)
