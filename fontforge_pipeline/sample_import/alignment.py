"""Align a page's line segments with the characters of its text, by the classifier's scores.

The best path may skip segments or characters at a cost, so that one missing or extra character
does not shift the labels after it. Lengths are relative to `TextLines.size_px`.
"""

from dataclasses import dataclass

import numpy as np

from fontforge_pipeline.charsets.sets import is_hanzi
from fontforge_pipeline.charsets.variants import get_variants
from fontforge_pipeline.core.array_types import FloatArray, IntArray
from fontforge_pipeline.core.jit import jit_compile
from fontforge_pipeline.models.classifier import compute_cosine_similarities, make_classifier_input
from fontforge_pipeline.sample_import.lines import LineSegment, Span, TextLines

REPEAT_MARK = "々"

_UNKNOWN_CHAR_SIMILARITY = 0.22  # Assumed for a character that the classifier does not know.
_TOP_SIMILARITY_WEIGHT = 0.25  # Favors spans that resemble any character.
_SKIPPED_CHAR_COST = 0.35  # For a character of the text that is not on the page.
_UNLISTED_CHAR_COST = 0.35  # For a character on the page that is not in the text.
_NOISE_COST = 0.9  # For skipping a segment with the area of a typical character.
_NOISE_AREA_EXPONENT = 0.7
_TYPICAL_SPAN_PERCENTILE = 90  # Spans with a higher top similarity give the typical area.

_MIN_CHAR_EXTENT = 0.55
_SMALL_CHAR_PENALTY = 0.8
_MAX_CHAR_LENGTH = 1.3
_LONG_CHAR_PENALTY = 0.6

_LINE_END_GAP = 0.3
_GAP_WINDOW = 6  # The number of segments on each side that bound a gap.
_BOUNDARY_GAP_RANGE = (-0.4, 0.15)
_BOUNDARY_GAP_WEIGHT = 0.4
_MAX_INNER_GAP = 0.2
_INNER_GAP_PENALTY = 0.6

_PUNCTUATION_GAP_WEIGHT = 3
_PUNCTUATION_SCORE_RANGE = (-0.1, 0.25)
_MAX_PUNCTUATION_EXTENT = 0.5
_MIN_PUNCTUATION_EXTENT = 0.1
_SMALL_PUNCTUATION_PENALTY = 3

# Back pointers. Others are twice the span's index, plus one if the span is not in the text.
_SKIPPED_SEGMENT = -1
_SKIPPED_CHAR = -2


@dataclass(frozen=True)
class TextMatch:
    """The segments from `start` up to `end`, as one character."""

    start: int
    end: int
    text_index: int | None  # None for a character that is not in the text.
    cosine_similarity: float
    top_similarity: float  # With the most similar character of all.


def get_segment_pixels(
    segments: list[LineSegment], is_horizontal: bool
) -> tuple[IntArray, IntArray]:
    """Return the y and x coordinates of the segments' pixels on the page."""
    along = np.concatenate([segment.along_px for segment in segments])
    across = np.concatenate([segment.across_px for segment in segments])
    return (across, along) if is_horizontal else (along, across)


def align_text(lines: TextLines, text: str, is_horizontal: bool) -> tuple[float, list[TextMatch]]:
    """Return the best path's score and its matches. The page may show any substring of `text`."""
    spans = lines.get_segment_spans()
    chars = sorted(set(text))
    classifier_inputs, extents_px = _render_spans(lines, spans, is_horizontal)
    similarities, top_similarities = _classify_spans(classifier_inputs, chars)

    gaps = _measure_gaps(lines)
    extents = extents_px.max(1) / lines.size_px
    shape_scores = _score_sizes(extents, extents_px[:, 0] / lines.size_px) + _score_gaps(
        gaps, spans
    )
    top_scores = _TOP_SIMILARITY_WEIGHT * top_similarities
    match_scores = similarities + top_scores[:, None] + shape_scores[:, None]
    is_punctuation = np.array([not is_hanzi(char) for char in chars])
    match_scores[:, is_punctuation] = _score_punctuation(gaps, spans, extents)[:, None]

    char_indices = np.searchsorted(chars, list(text))
    skip_costs = [_SKIPPED_CHAR_COST * (is_hanzi(char) or char == REPEAT_MARK) for char in text]
    score, path = _find_best_path(
        np.array(spans),
        match_scores.astype(np.float32),
        top_scores + shape_scores - _UNLISTED_CHAR_COST,
        _compute_noise_costs(lines, spans, top_similarities),
        char_indices,
        np.array(skip_costs),
    )
    return score, [
        TextMatch(
            *spans[span_index],
            None if text_index < 0 else text_index,
            float(similarities[span_index, char_indices[text_index]]),
            float(top_similarities[span_index]),
        )
        for span_index, text_index in reversed(path)
    ]


def _render_spans(
    lines: TextLines, spans: list[Span], is_horizontal: bool
) -> tuple[FloatArray, FloatArray]:
    """Return each span's classifier input, and its extents along and across the line in pixels."""
    classifier_inputs = []
    extents_px = []
    for start, end in spans:
        y, x = get_segment_pixels(lines.segments[start:end], is_horizontal)
        coverage = np.zeros((np.ptp(y) + 1, np.ptp(x) + 1), np.float32)
        coverage[y - y.min(), x - x.min()] = 1
        classifier_inputs.append(make_classifier_input(coverage))
        extents_px.append(coverage.shape[::-1] if is_horizontal else coverage.shape)
    return np.array(classifier_inputs), np.array(extents_px, float)


def _classify_spans(
    classifier_inputs: FloatArray, chars: list[str]
) -> tuple[FloatArray, FloatArray]:
    """Return the (spans, chars) similarities of the best variants, and each span's top one."""
    variants = [(index, form) for index, char in enumerate(chars) for form in get_variants(char)]
    cosines, top_similarities = compute_cosine_similarities(
        classifier_inputs, "".join(form for _, form in variants)
    )
    similarities = np.full((len(cosines), len(chars)), _UNKNOWN_CHAR_SIMILARITY, np.float32)
    similarities[:, [index for index, _ in variants]] = -1
    for (index, _), column in zip(variants, cosines.T, strict=True):
        similarities[:, index] = np.maximum(similarities[:, index], column)
    return similarities, top_similarities


def _compute_noise_costs(
    lines: TextLines, spans: list[Span], top_similarities: FloatArray
) -> FloatArray:
    """Return the cost of skipping each segment, which grows with its area."""
    areas = np.array([len(segment.along_px) for segment in lines.segments])
    cumulative_areas = np.append(0, areas.cumsum())
    span_areas = np.array([cumulative_areas[end] - cumulative_areas[start] for start, end in spans])
    threshold = np.percentile(top_similarities, _TYPICAL_SPAN_PERCENTILE) - 1e-6
    typical_area = np.median(span_areas[top_similarities > threshold])
    return _NOISE_COST * (areas / typical_area) ** _NOISE_AREA_EXPONENT


def _measure_gaps(lines: TextLines) -> FloatArray:
    """Return the gap along the line before each segment and after the last; overlap is negative."""
    segments = lines.segments
    gaps = np.full(len(segments) + 1, _LINE_END_GAP)
    for index, segment in enumerate(segments):
        before = segments[max(0, index - _GAP_WINDOW) : index]
        after = segments[index : index + _GAP_WINDOW]
        ends = [other.along_px.max() for other in before if other.line_index == segment.line_index]
        starts = [other.along_px.min() for other in after if other.line_index == segment.line_index]
        if ends:
            gaps[index] = (min(starts) - max(ends)) / lines.size_px
    return gaps


def _score_sizes(extents: FloatArray, lengths: FloatArray) -> FloatArray:
    """Penalize spans that are too small, or too long along the line, for one character."""
    small_penalties = _SMALL_CHAR_PENALTY * (_MIN_CHAR_EXTENT - extents).clip(0)
    return -small_penalties - _LONG_CHAR_PENALTY * (lengths - _MAX_CHAR_LENGTH).clip(0)


def _score_gaps(gaps: FloatArray, spans: list[Span]) -> FloatArray:
    """Favor spans that have wide gaps at both ends and no wide gap inside."""
    boundary = _BOUNDARY_GAP_WEIGHT * (gaps.clip(*_BOUNDARY_GAP_RANGE) - _BOUNDARY_GAP_RANGE[1])
    inner = np.append(0, (_INNER_GAP_PENALTY * (gaps[1:] - _MAX_INNER_GAP).clip(0)).cumsum())
    return np.array(
        [boundary[start] + boundary[end] - inner[end - 1] + inner[start] for start, end in spans]
    )


def _score_punctuation(gaps: FloatArray, spans: list[Span], extents: FloatArray) -> FloatArray:
    """Favor small spans with a gap on both sides, which a character's first or last dot lacks."""
    scores = (_PUNCTUATION_GAP_WEIGHT * gaps[np.array(spans)].min(1)).clip(
        *_PUNCTUATION_SCORE_RANGE
    )
    scores -= (extents - _MAX_PUNCTUATION_EXTENT).clip(0)
    return scores - _SMALL_PUNCTUATION_PENALTY * (_MIN_PUNCTUATION_EXTENT - extents).clip(0)


@jit_compile
def _find_best_path(
    spans: IntArray,
    match_scores: FloatArray,
    unlisted_scores: FloatArray,
    noise_costs: FloatArray,
    char_indices: IntArray,
    skip_costs: FloatArray,
) -> tuple[float, list[tuple[int, int]]]:
    """Return the best score, and its (span index, text index or -1) pairs from last to first.

    `scores[i, j]` is the best score of a path through `i` segments that ends at text index `j`.
    """
    segment_count = len(noise_costs)
    text_length = len(char_indices)
    scores = np.full((segment_count + 1, text_length + 1), -1e9, np.float32)
    back_pointers = np.full((segment_count + 1, text_length + 1), _SKIPPED_SEGMENT, np.int32)
    scores[0] = 0
    span_index = 0
    for i in range(segment_count + 1):
        for j in range(text_length if i else 0):
            if scores[i, j] - skip_costs[j] > scores[i, j + 1]:
                scores[i, j + 1] = scores[i, j] - skip_costs[j]
                back_pointers[i, j + 1] = _SKIPPED_CHAR
        for j in range(text_length + 1 if i < segment_count else 0):
            if scores[i, j] - noise_costs[i] > scores[i + 1, j]:
                scores[i + 1, j] = scores[i, j] - noise_costs[i]
                back_pointers[i + 1, j] = _SKIPPED_SEGMENT
        while span_index < len(spans) and spans[span_index, 0] == i:
            end = spans[span_index, 1]
            for j in range(text_length + 1):
                if scores[i, j] + unlisted_scores[span_index] > scores[end, j]:
                    scores[end, j] = scores[i, j] + unlisted_scores[span_index]
                    back_pointers[end, j] = 2 * span_index + 1
                if j < text_length:
                    score = scores[i, j] + match_scores[span_index, char_indices[j]]
                    if score > scores[end, j + 1]:
                        scores[end, j + 1] = score
                        back_pointers[end, j + 1] = 2 * span_index
            span_index += 1
    i = segment_count
    j = int(scores[i].argmax())
    best_score = float(scores[i, j])
    path = []
    while i:
        pointer = int(back_pointers[i, j])
        if pointer == _SKIPPED_SEGMENT:
            i -= 1
        elif pointer == _SKIPPED_CHAR:
            j -= 1
        else:
            is_unlisted = pointer % 2
            j -= 1 - is_unlisted
            path.append((pointer // 2, -1 if is_unlisted else j))
            i = spans[pointer // 2, 0]
    return best_score, path
