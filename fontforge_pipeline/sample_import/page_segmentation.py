"""Segment a page of free writing into the characters of its text."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from PIL import Image

from fontforge_pipeline.charsets.sets import is_hanzi
from fontforge_pipeline.charsets.variants import get_variants
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.sample_import.alignment import TextMatch, align_text, get_segment_pixels
from fontforge_pipeline.sample_import.character_crop import CharacterCrop
from fontforge_pipeline.sample_import.cropping import MAX_ATTACHED_GAP, crop_character
from fontforge_pipeline.sample_import.label_check import describe_mislabeling, verify_label
from fontforge_pipeline.sample_import.lines import TextLines, find_lines
from fontforge_pipeline.sample_import.page_foreground import PageForeground, extract_page_foreground

MAX_SEGMENTS_PER_PAGE = 6000  # About 1,200 characters.
_MIN_CONFIRMATION_SCORE = 0.9  # The label's fit confidence plus its cosine similarity.
_MIN_CONFIRMED_FRACTION = 0.3  # Of a page's crops.
_MIN_UNCONFIRMED_SIMILARITY = 0.05
_MAX_UNCONFIRMED_WIDTH = 1.65  # Across the line, relative to a typical character's size.
_MAX_CONFIRMED_DISTANCE = 5  # In crops, from an unconfirmed crop.
_MAX_ATTACHED_AREA_FRACTION = 0.25
# The median top similarity is 0.7 or more for regular script, and about 0.5 for inverted pages.
_MIN_LEGIBLE_SIMILARITY = 0.62


class AlignmentError(CalliFontError):
    """Too few crops show their labels. `crops` are for the overlay, and are all rejected."""

    def __init__(self, message: str, crops: Sequence[CharacterCrop] = ()) -> None:
        super().__init__(message)
        self.crops = [replace(crop, rejection_reason=message) for crop in crops]


def segment_page(page: Image.Image, text: str) -> tuple[list[CharacterCrop], str]:
    """Return the crops, and the hanzi of `text` between the first and the last that have none."""
    foreground = extract_page_foreground(page)
    if foreground is None:
        raise CalliFontError("No writing contrasts with the background.")
    matches, lines, is_horizontal = _align_best_direction(foreground, text)
    claimed = {index for match in matches for index in range(match.start, match.end)}
    text_indices = [match.text_index for match in matches if match.text_index is not None]
    matches = [
        _extend_match(match, lines, claimed)
        for match in matches
        if match.text_index is None or is_hanzi(text[match.text_index])
    ]
    crops = []
    is_confirmed = []
    for match in matches:
        y, x = get_segment_pixels(lines.segments[match.start : match.end], is_horizontal)
        char = None if match.text_index is None else text[match.text_index]
        crop, score = _verify_crop(crop_character(foreground, y, x, char, lines.size_px), match)
        crops.append(crop)
        is_confirmed.append(score > _MIN_CONFIRMATION_SCORE)
    if not text_indices or np.mean(is_confirmed or [False]) < _MIN_CONFIRMED_FRACTION:
        raise AlignmentError(_describe_alignment_failure(matches), crops)
    is_consecutive = [_is_consecutive(*pair, text) for pair in pairwise(matches)]
    for index, crop in enumerate(crops):
        if not crop.char or crop.rejection_reason:
            continue
        reason = ""
        if not is_confirmed[index]:
            width = crop.coverage.shape[0 if is_horizontal else 1] / lines.size_px
            is_anchored = _is_anchored(index, is_confirmed, is_consecutive)
            reason = _check_unconfirmed_crop(matches[index], width, is_anchored)
        reason = reason or describe_mislabeling(crop.char, crop.coverage)
        crops[index] = replace(crop, rejection_reason=reason)
    skipped = sorted(set(range(text_indices[0], text_indices[-1])) - set(text_indices))
    return crops, "".join(text[index] for index in skipped if is_hanzi(text[index]))


def _align_best_direction(
    foreground: PageForeground, text: str
) -> tuple[list[TextMatch], TextLines, bool]:
    """Align as columns and as rows. Return the better one's matches, lines and `is_horizontal`."""
    alignments = []
    for is_horizontal in (False, True):
        labels = foreground.component_labels.T if is_horizontal else foreground.component_labels
        lines = find_lines(labels, foreground.stroke_width_px, is_reversed=not is_horizontal)
        if len(lines.segments) > MAX_SEGMENTS_PER_PAGE:
            raise CalliFontError(
                f"It has over {MAX_SEGMENTS_PER_PAGE:,} separate marks. "
                "Crop it, or split it into smaller pages."
            )
        alignments.append((*align_text(lines, text, is_horizontal), lines, is_horizontal))
    return max(alignments, key=lambda alignment: alignment[0])[1:]


def _describe_alignment_failure(matches: list[TextMatch]) -> str:
    if np.median([match.top_similarity for match in matches] or [0]) > _MIN_LEGIBLE_SIMILARITY:
        return "Its writing is legible, but does not follow the text. Give this page's own text."
    return (
        "Too few of its characters are recognized to follow the text. Seal script and wild cursive "
        "cannot be imported: crop and name those characters yourself. For another script, check "
        "that the page is upright and that the text is its own."
    )


def _extend_match(match: TextMatch, lines: TextLines, claimed: set[int]) -> TextMatch:
    """Extend `match` by a small unclaimed segment on either side, and add those to `claimed`."""
    along_px = np.concatenate([part.along_px for part in lines.segments[match.start : match.end]])
    max_gap_px = MAX_ATTACHED_GAP * lines.size_px

    def is_attached(index: int) -> bool:
        if index in claimed or not 0 <= index < len(lines.segments):
            return False
        segment = lines.segments[index]
        return bool(
            segment.line_index == lines.segments[match.start].line_index
            and len(segment.along_px) < _MAX_ATTACHED_AREA_FRACTION * len(along_px)
            and along_px.min() - max_gap_px < segment.along_px.max()
            and segment.along_px.min() < along_px.max() + max_gap_px
        )

    start = match.start - is_attached(match.start - 1)
    end = match.end + is_attached(match.end)
    claimed |= {start, end - 1}
    return replace(match, start=start, end=end)


def _verify_crop(crop: CharacterCrop, match: TextMatch) -> tuple[CharacterCrop, float]:
    """Return the denoised crop and its confirmation score, which is 0 if it cannot be checked."""
    if not crop.char or not get_variants(crop.char):
        return crop, 0.0
    fit_confidence, coverage = verify_label(crop.char, crop.coverage)
    return replace(crop, coverage=coverage), fit_confidence + match.cosine_similarity


def _is_consecutive(first: TextMatch, second: TextMatch, text: str) -> bool:
    """Whether both matches are in `text`, with no hanzi between them."""
    return (
        first.text_index is not None
        and second.text_index is not None
        and not any(map(is_hanzi, text[first.text_index + 1 : second.text_index]))
    )


def _is_anchored(index: int, is_confirmed: list[bool], is_consecutive: list[bool]) -> bool:
    """Whether consecutive matches lead from `index` to a confirmed crop or an end, both ways."""
    for step in (-1, 1):
        position = index
        while 0 <= position + step < len(is_confirmed) and not is_confirmed[position]:
            is_too_far = abs(position - index) > _MAX_CONFIRMED_DISTANCE
            if is_too_far or not is_consecutive[min(position, position + step)]:
                return False
            position += step
    return True


def _check_unconfirmed_crop(match: TextMatch, width: float, is_anchored: bool) -> str:
    """Return a rejection reason, or "" for a cursive or variant form that its neighbors anchor."""
    if width > _MAX_UNCONFIRMED_WIDTH:
        return "it is too wide for its line, as if something were written beside it"
    if not is_anchored:
        return "it does not have its label's strokes, and the text does not align near it"
    if match.cosine_similarity < _MIN_UNCONFIRMED_SIMILARITY:
        return "it does not look like its label"
    return ""
