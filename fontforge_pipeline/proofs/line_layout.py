"""Shape text with HarfBuzz and break it into lines."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import uharfbuzz

from fontforge_pipeline.charsets.sets import compose_text

_LINE_SPACING_EM = 1.2
_TAB_SIZE = 4
_NO_BREAK_BEFORE = "，。、；：？！）》」』”’"
_NO_BREAK_AFTER = "（《「『“‘"
_FIRST_CJK_CHAR = "\u2e80"  # A line may break next to any character after this one.


class PositionedGlyph(NamedTuple):
    glyph_id: int
    inline_px: float  # The offset along the line.
    cross_px: float  # The offset perpendicular to it.


@dataclass(frozen=True)
class Line:
    size_px: int
    glyphs: list[PositionedGlyph]

    @property
    def pitch_px(self) -> int:
        return round(_LINE_SPACING_EM * self.size_px)


def break_lines(
    font: uharfbuzz.Font,
    text: str,
    size_px: int,
    max_length_px: int,
    is_vertical: bool,
    notdef_chars: Container[str] = (),
) -> Iterator[Line]:
    """Yield the lines, or the columns if `is_vertical`, of each paragraph of `text`.

    `notdef_chars` get the .notdef glyph, as unmapped characters do.
    """
    scale = size_px / font.face.upem
    for paragraph in compose_text(text).expandtabs(_TAB_SIZE).splitlines():
        buffer = _shape_paragraph(font, paragraph, is_vertical)
        glyphs: list[PositionedGlyph] = []
        pen_px = break_px = 0.0
        break_index = 0  # The number of glyphs before the last break opportunity.
        for info, position in zip(buffer.glyph_infos, buffer.glyph_positions or (), strict=True):
            if _is_break_allowed(paragraph[info.cluster - 1], paragraph[info.cluster]):
                break_index = len(glyphs)
                break_px = pen_px
            advance_px = scale * (-position.y_advance if is_vertical else position.x_advance)
            if glyphs and pen_px + advance_px > max_length_px:
                if not break_index:
                    break_index = len(glyphs)
                    break_px = pen_px
                yield Line(size_px, glyphs[:break_index])
                glyphs = [
                    glyph._replace(inline_px=glyph.inline_px - break_px)
                    for glyph in glyphs[break_index:]
                ]
                pen_px -= break_px
                break_index = 0
            offsets = (scale * position.x_offset, -scale * position.y_offset)
            inline_px, cross_px = reversed(offsets) if is_vertical else offsets
            glyph_id = 0 if paragraph[info.cluster] in notdef_chars else info.codepoint
            glyphs.append(PositionedGlyph(glyph_id, pen_px + inline_px, cross_px))
            pen_px += advance_px
        yield Line(size_px, glyphs)


def _shape_paragraph(font: uharfbuzz.Font, paragraph: str, is_vertical: bool) -> uharfbuzz.Buffer:
    buffer = uharfbuzz.Buffer()
    buffer.add_codepoints(list(map(ord, paragraph)))
    buffer.guess_segment_properties()
    buffer.direction = "ttb" if is_vertical else "ltr"
    uharfbuzz.shape(font, buffer, {"calt": True})
    return buffer


def _is_break_allowed(before: str, after: str) -> bool:
    if after in _NO_BREAK_BEFORE or before in _NO_BREAK_AFTER:
        return False
    return before == " " or max(before, after) > _FIRST_CJK_CHAR
