"""Encode integer cubic segments as a Type 2 charstring (Adobe Technical Note 5177)."""

from functools import cache

import numpy as np
from fontTools.misc.psCharStrings import encodeIntT2

from fontforge_pipeline.vectorization.segments import Segments

_VLINETO = b"\x07"
_HLINETO = b"\x06"
_RLINETO = b"\x05"
_RRCURVETO = b"\x08"
_ENDCHAR = b"\x0e"
_RMOVETO = b"\x15"
_VVCURVETO = b"\x1a"
_HHCURVETO = b"\x1b"
_VHCURVETO = b"\x1e"
_HVCURVETO = b"\x1f"

_Command = tuple[tuple[int, ...], bytes]  # The operands and the operator.
_encode_integer = cache(encodeIntT2)


def encode_charstring(segments: Segments, width_units: int | None) -> bytes:
    """Return the bytecode. `width_units` is None for the font's default width."""
    points, is_line, contour_ends = segments
    points = points.copy()
    points[is_line, 1:3] = points[is_line, :1]
    deltas = np.diff(points).view(np.float64).astype(np.int64).tolist()
    commands: list[_Command] = [] if width_units is None else [((width_units,), b"")]
    current = 0j
    contour_start = 0
    for contour_end in contour_ends.tolist():
        move = points[contour_start, 0] - current
        commands.append(((int(move.real), int(move.imag)), _RMOVETO))
        is_closed_by_line = int(is_line[contour_end - 1])  # A closing line is implicit.
        commands += map(_choose_command, deltas[contour_start : contour_end - is_closed_by_line])
        current = points[contour_end - 1, 0 if is_closed_by_line else 3]
        contour_start = contour_end
    program = [b"".join(map(_encode_integer, values)) + operator for values, operator in commands]
    return b"".join(program) + _ENDCHAR


def _choose_command(deltas: list[int]) -> _Command:
    """Return the operands and the operator that draw one segment with the fewest operands."""
    dx1, dy1, dx2, dy2, dx3, dy3 = deltas
    if not (dx1 or dy1 or dx2 or dy2):
        if dx3 and dy3:
            return (dx3, dy3), _RLINETO
        return ((dx3,), _HLINETO) if dx3 else ((dy3,), _VLINETO)
    if not dy1 and dy3:
        return (dx1, dx2, dy2, dy3, dx3)[: 5 if dx3 else 4], _HVCURVETO
    if not dx1 and dx3:
        return (dy1, dx2, dy2, dx3, dy3)[: 5 if dy3 else 4], _VHCURVETO
    if not dy3:
        return (dy1, dx1, dx2, dy2, dx3)[0 if dy1 else 1 :], _HHCURVETO
    if not dx3:
        return (dx1, dy1, dx2, dy2, dy3)[0 if dx1 else 1 :], _VVCURVETO
    return tuple(deltas), _RRCURVETO
