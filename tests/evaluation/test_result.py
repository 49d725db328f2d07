import pytest

from fontforge_pipeline.evaluation.findings import Finding
from fontforge_pipeline.evaluation.result import get_status

FINDINGS = [Finding("missing-stroke", 1, "Stroke 1 (dot, top) is missing.")]


@pytest.mark.parametrize(
    ("score", "findings", "attempt", "expected"),
    [
        (0.55, [], 1, "pass"),
        (0.55, [], 2, "repaired"),
        (0.54, [], 1, "flagged"),
        (0.0, [], 2, "flagged"),
        (1.0, FINDINGS, 2, "flagged"),
        (None, FINDINGS, 1, "flagged"),
        (None, [], 2, "unchecked"),
    ],
)
def test_get_status_combines_score_findings_and_attempt(score, findings, attempt, expected):
    assert get_status(score, findings, min_score=0.55, attempt=attempt) == expected
