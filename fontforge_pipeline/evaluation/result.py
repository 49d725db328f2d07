"""The evaluator's result for one glyph, and the rule that determines its status."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, SupportsFloat

from fontforge_pipeline.core.glyph_keys import make_glyph_key

if TYPE_CHECKING:
    from fontforge_pipeline.evaluation.findings import Finding
    from fontforge_pipeline.evaluation.metrics import Metrics

WEAK_METRIC_THRESHOLD = 0.4
STATUSES = ("pass", "repaired", "flagged", "unchecked")
_JSON_DECIMALS = 3


def get_status(
    score: float | None, findings: "Collection[Finding]", min_score: float, attempt: int = 1
) -> str:
    """Return one of STATUSES. `score` is None if it was not computed; `attempt` counts from 1."""
    if findings or (score is not None and score < min_score):
        return "flagged"
    if score is None:
        return "unchecked"
    return "pass" if attempt == 1 else "repaired"


@dataclass(frozen=True)
class GlyphResult:
    """The evaluation of one glyph. Fields that do not apply are None."""

    char: str
    score: float | None
    status: str
    findings: "tuple[Finding, ...]" = ()
    attempt: int | None = None
    origin: str | None = None
    variant: int | None = None
    file: str | None = None
    message: str | None = None
    confidence: tuple[float, ...] | None = None
    metrics: "Metrics | None" = None

    @property
    def key(self) -> str:
        return make_glyph_key(self.char, self.variant)

    @property
    def defect_sort_key(self) -> tuple[bool, float]:
        """Sorts unflagged results first, then by increasing total severity."""
        return self.status == "flagged", sum(finding.severity for finding in self.findings)

    @property
    def review_sort_key(self) -> tuple[bool, bool, int, float]:
        """Sorts flagged, then unchecked results first; then by most findings and lowest score."""
        is_unflagged = self.status != "flagged"
        is_checked = self.status != "unchecked"
        return is_unflagged, is_checked, -len(self.findings), self.score or 0

    @property
    def weak_strokes(self) -> list[int]:
        """The strokes, numbered from 1, with a finding or a metric below WEAK_METRIC_THRESHOLD."""
        stroke_metrics = self.metrics.levels["stroke"].values() if self.metrics else ()
        low_scoring_strokes = {
            stroke_number
            for scores in stroke_metrics
            for stroke_number, score in enumerate(scores, 1)
            if score < WEAK_METRIC_THRESHOLD
        }
        return sorted(low_scoring_strokes | {finding.stroke for finding in self.findings})

    def to_json(self) -> dict[str, Any]:
        levels = self.metrics.levels if self.metrics else {}
        optional_fields = {
            "variant": self.variant,
            "attempt": self.attempt,
            "origin": self.origin,
            "file": self.file,
            "message": self.message,
            "confidence": self.confidence and _round_values(self.confidence),
            "measures": {
                level: {name: _round_values(scores) for name, scores in metrics.items()}
                for level, metrics in levels.items()
            },
        }
        return {
            "char": self.char,
            "score": None if self.score is None else round(self.score, _JSON_DECIMALS),
            "status": self.status,
            "findings": [
                {"rule": finding.rule, "stroke": finding.stroke, "message": finding.message}
                for finding in self.findings
            ],
            **{key: value for key, value in optional_fields.items() if value},
        }


def _round_values(values: Iterable[SupportsFloat]) -> list[float]:
    return [round(float(value), _JSON_DECIMALS) for value in values]
