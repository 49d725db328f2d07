"""Select the characters whose components best cover those of a character set."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from fontforge_pipeline.charsets.reference import get_stroke_counts
from fontforge_pipeline.charsets.sets import (
    DATA_DIRECTORY,
    NAMED_CHARSETS,
    get_frequency_rank,
    is_common,
)
from fontforge_pipeline.core.array_types import FloatArray

_REPEAT_VALUE = 0.25  # Multiplies a component's value each time a sample contains it.
_RANKS_PER_STROKE = 600  # A character this much rarer costs as much as one more stroke.
_COST_EXPONENT = 0.8


def get_component_coverage(sample_chars: Iterable[str]) -> float:
    """Return the fraction of GB2312's component occurrences that `sample_chars` contain."""
    _, matrix = _load_component_matrix()
    occurrences = _make_indicator(NAMED_CHARSETS["gb2312"]()) @ matrix
    return float(occurrences @ (_make_indicator(sample_chars) @ matrix > 0) / occurrences.sum())


def select_covering_chars(
    count: int,
    sample_chars: Iterable[str] = (),
    target_chars: Iterable[str] | None = None,
    candidate_chars: Iterable[str] | None = None,
) -> str:
    """Greedily select the `count` candidates that add most components for their writing cost.

    `sample_chars` are covered already. `target_chars` defaults to GB2312, and `candidate_chars` to
    its first level.
    """
    chars, matrix = _load_component_matrix()
    is_sampled = _make_indicator(sample_chars)
    occurrences = _make_indicator(target_chars or NAMED_CHARSETS["gb2312"]()) @ matrix
    values = occurrences * _REPEAT_VALUE ** (is_sampled @ matrix)
    costs = np.array(
        [
            stroke_count + 1 + get_frequency_rank(char) / _RANKS_PER_STROKE
            for char, stroke_count in get_stroke_counts().items()
        ]
    )
    costs **= _COST_EXPONENT
    if candidate_chars is None:
        candidate_chars = filter(is_common, chars)
    is_available = _make_indicator(candidate_chars) > is_sampled
    presence = matrix.sign()
    selected = ""
    for _ in range(min(count, int(is_available.sum()))):
        best = int(np.where(is_available, presence @ values / costs, -1).argmax())
        selected += chars[best]
        is_available[best] = False
        values[presence.indices[presence.indptr[best] : presence.indptr[best + 1]]] *= _REPEAT_VALUE
    return selected


@cache
def _load_component_matrix() -> tuple[str, csr_array]:
    """Return the characters, and a (characters, component types) matrix of occurrence counts."""
    stroke_counts = get_stroke_counts()
    # A component is a run of three consecutive strokes; see pack_components.py.
    row_starts = np.cumsum([0, *(max(0, count - 2) for count in stroke_counts.values())])
    with np.load(DATA_DIRECTORY / "components.npz") as pack:
        component_types = pack["kinds"]
    matrix = csr_array((np.ones(len(component_types)), component_types, row_starts))
    matrix.sum_duplicates()
    return "".join(stroke_counts), matrix


def _make_indicator(chars: Iterable[str]) -> FloatArray:
    """Return 1 for each row of the component matrix that is in `chars`, and 0 for the others."""
    members = set(chars)
    return np.array([char in members for char in _load_component_matrix()[0]], float)
