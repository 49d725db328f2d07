"""A finding: one violation of a structural rule, attributed to one stroke."""

from dataclasses import dataclass
from typing import Literal

from fontforge_pipeline.charsets.reference import Reference
from fontforge_pipeline.core.geometry import STROKE_TYPES, classify_strokes

Rule = Literal["missing-stroke", "broken-stroke", "extra-ink", "merged-strokes", "wrong-structure"]

_REGION_NAMES = (
    ("upper left", "top", "upper right"),
    ("left", "middle", "right"),
    ("lower left", "bottom", "lower right"),
)
_REGION_BOUNDARIES_EM = (0.38, 0.62)


@dataclass(frozen=True)
class Finding:
    rule: Rule
    stroke: int  # Numbered from 1.
    message: str
    severity: float = 1.0  # 1 at the rule's threshold, and higher for a larger defect.


def describe_position(x: float, y: float) -> str:
    """Name the cell of a 3 × 3 grid over the em that contains the point, with y down."""
    row = sum(float(y) > boundary for boundary in _REGION_BOUNDARIES_EM)
    column = sum(float(x) > boundary for boundary in _REGION_BOUNDARIES_EM)
    return _REGION_NAMES[row][column]


def describe_stroke(reference: Reference, index: int) -> str:
    """Return the stroke's number, type and position: "stroke 3 (dot, upper left)"."""
    stroke_type = STROKE_TYPES[classify_strokes(reference.strokes)[index]]
    position = describe_position(*reference.strokes[index, :, :2].mean(0))
    return f"stroke {index + 1} ({stroke_type}, {position})"


def make_finding(
    rule: Rule, reference: Reference, index: int, defect: str, severity: float
) -> Finding:
    """Return a finding for the stroke at `index`. `defect` completes its message: "is missing"."""
    message = f"{describe_stroke(reference, index).capitalize()} {defect}."
    return Finding(rule, int(index) + 1, message, float(severity))
