"""The built-in Kai: reference strokes for 9,574 characters, as packed by `pack_strokes`."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fontforge_pipeline.charsets.sets import DATA_DIRECTORY
from fontforge_pipeline.core.array_types import BoolArray, FloatArray, Strokes
from fontforge_pipeline.core.errors import CalliFontError, describe_char
from fontforge_pipeline.core.geometry import POINTS_PER_STROKE, resample_paths

STROKE_PACK_PATH = DATA_DIRECTORY / "strokes.npz"
PACK_UNITS_PER_EM = 1024


@dataclass(frozen=True, eq=False)
class Reference:
    """A character's standard strokes, and a mask of those that form its radical."""

    char: str
    strokes: Strokes
    radical_mask: BoolArray


@cache
def _load_array(name: str) -> NDArray[Any]:
    try:
        with STROKE_PACK_PATH.open("rb") as file, np.load(file) as pack:
            return pack[name]
    except Exception as error:  # NumPy, zipfile and lzma raise many types on a corrupt file.
        raise CalliFontError(f"{STROKE_PACK_PATH} is damaged. Install calli-font again.") from error


@cache
def _get_stroke_ranges() -> dict[str, range]:
    """Map each character to the indices of its strokes in the pack."""
    ends = np.cumsum(_load_array("counts"), dtype=np.int64).tolist()
    spans = map(range, [0, *ends], ends)
    return dict(zip(map(chr, _load_array("chars").tolist()), spans, strict=True))


@cache
def _decode_paths(name: str) -> tuple[NDArray[np.int16], NDArray[np.int64]]:
    points = np.cumsum(_load_array(name), axis=1, dtype=np.int16).T
    return points, np.append(0, np.cumsum(_load_array(f"{name}_lengths"), dtype=np.int64))


def has_reference(char: str) -> bool:
    return char in _get_stroke_ranges()


@cache
def get_stroke_counts() -> dict[str, int]:
    """Return every character that has reference strokes, with its stroke count."""
    return {char: len(rows) for char, rows in _get_stroke_ranges().items()}


@cache
def get_references_by_stroke_count(count: int) -> tuple[str, FloatArray]:
    """Return the characters with `count` strokes, and their (chars, count, points, 3) array."""
    is_selected = _load_array("counts") == count
    rows = np.repeat(is_selected, _load_array("counts"))
    sizes = _load_array("medians_lengths").astype(np.int64)
    points = _decode_paths("medians")[0][np.repeat(rows, sizes)] / PACK_UNITS_PER_EM
    strokes = resample_paths(points, sizes[rows]).reshape(-1, count, POINTS_PER_STROKE, 3)
    strokes.flags.writeable = False
    return "".join(map(chr, _load_array("chars")[is_selected])), strokes


def get_reference(char: str) -> Reference:
    if char not in _get_stroke_ranges():
        raise CalliFontError(f"There are no reference strokes for {describe_char(char)}.")
    rows = _get_stroke_ranges()[char]
    chars, strokes = get_references_by_stroke_count(len(rows))
    return Reference(
        char, strokes[chars.index(char)], _load_array("radical")[rows.start : rows.stop]
    )


def get_stroke_outlines(char: str) -> list[FloatArray]:
    """Return each stroke's outline as a polygon, in em with y down."""
    points, starts = _decode_paths("outlines")
    return [
        points[starts[row] : starts[row + 1]] / PACK_UNITS_PER_EM
        for row in _get_stroke_ranges()[char]
    ]
