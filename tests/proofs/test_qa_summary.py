import html
import re
from typing import get_args

import numpy as np
import pytest

from fontforge_pipeline.compilation.compiled_glyph import CompiledGlyph
from fontforge_pipeline.evaluation.findings import Finding, Rule
from fontforge_pipeline.evaluation.result import STATUSES, GlyphResult
from fontforge_pipeline.formats.qa_report import Report
from fontforge_pipeline.proofs import explanations
from fontforge_pipeline.proofs.qa_summary import render_qa_summary
from fontforge_pipeline.vectorization.outline import Placement
from support.drawing import make_line_stroke
from support.font_files import compile_rectangle

FINDING = Finding("broken-stroke", 2, "Stroke 2 is broken.")
RESULTS = [
    GlyphResult("之", 0.9, "pass", attempt=1, origin="sample"),
    GlyphResult("十", 0.4, "flagged", (FINDING,), attempt=1, origin="plan"),
    GlyphResult("永", 0.7, "repaired", attempt=3, origin="plan"),
]
ALTERNATES = [GlyphResult("之", 0.61, "pass", attempt=1, origin="plan", variant=1)]


@pytest.fixture
def page():
    strokes = np.stack([make_line_stroke(0.1, 0.5, 0.9, 0.5), make_line_stroke(0.5, 0.1, 0.5, 0.9)])
    outlines = {"cubic": compile_rectangle("cubic")}
    glyphs = {
        result.key: CompiledGlyph(result.key, outlines, result, strokes)
        for result in RESULTS + ALTERNATES
    }
    build = {"style": {"name": "<b>style"}, "seed": 0, "settings": {"min_score": 0.55}}
    report = Report(RESULTS, build, "", ALTERNATES)
    return render_qa_summary(report, glyphs, "<img src=x>.ttf", Placement())


def list_captions(page):
    captions = re.findall("<figcaption>(.*?)</figcaption>", page, re.DOTALL)
    return [" ".join(html.unescape(re.sub("<.*?>", "", text)).split()) for text in captions]


def test_explanations_cover_every_status_and_rule():
    assert set(explanations.STATUS_DESCRIPTIONS) == set(STATUSES)
    assert set(explanations.RULE_DESCRIPTIONS) == set(get_args(Rule))


def test_summary_explains_score_statuses_and_rules(page):
    text = html.unescape(page)
    assert explanations.SCORE_DESCRIPTION in text
    assert "scores below 0.55 fails" in text
    assert all(sentence in text for sentence in explanations.STATUS_DESCRIPTIONS.values())
    assert explanations.RULE_DESCRIPTIONS["broken-stroke"] in text


def test_summary_lists_worst_glyph_first_with_origin(page):
    flagged, repaired, sampled = list_captions(page)[:3]
    origins = explanations.ORIGIN_DESCRIPTIONS
    assert flagged == f"十 score 0.40, flagged {origins['plan']} {FINDING.message}"
    assert repaired == f"永 score 0.70, repaired {origins['plan']} This is attempt 3."
    assert sampled == f"之 score 0.90, pass {origins['sample']}"


def test_summary_shows_alternates_beside_default_form(page):
    assert "Alternates: 1 for 1 hanzi" in page
    assert list_captions(page)[3:] == [
        "之 default score 0.90, pass origin: sample",
        "之 alternate 1 score 0.61, pass origin: plan",
    ]


def test_summary_marks_only_stroke_with_finding(page):
    (points,) = re.findall('<polyline points="(.*?)"', page)
    assert points.startswith("500 100 ")
    assert page.count('class="faulty"') == 1


def test_summary_escapes_names_and_loads_no_resources(page):
    assert "&lt;img src=x&gt;" in page and "&lt;b&gt;style" in page
    assert not re.search(r"<script|<img|<link|href=|url\(", page)
