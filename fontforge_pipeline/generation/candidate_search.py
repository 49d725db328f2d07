"""The filter: sample candidates for a glyph until one is structurally valid and legible."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from fontforge_pipeline.charsets.reference import Reference, get_reference
from fontforge_pipeline.charsets.sets import is_common
from fontforge_pipeline.core.array_types import Strokes
from fontforge_pipeline.core.geometry import align_strokes
from fontforge_pipeline.core.glyph_keys import get_variant_index
from fontforge_pipeline.core.settings import Settings
from fontforge_pipeline.evaluation.findings import Finding
from fontforge_pipeline.evaluation.metrics import compute_metrics
from fontforge_pipeline.evaluation.result import GlyphResult, get_status
from fontforge_pipeline.evaluation.structure import (
    PLAN_TOLERANCES,
    SAMPLE_TOLERANCES,
    StructureChecker,
)
from fontforge_pipeline.generation.plan import StrokePlan
from fontforge_pipeline.generation.stroke_synthesizer import PlanRequest
from fontforge_pipeline.models.classifier import compute_legibility


@dataclass(frozen=True)
class SearchConfig:
    # The legibility at which a search stops. A reference glyph has about 1.15.
    min_legibility: float = 0.72
    min_plain_legibility: float = 1.05
    min_sample_legibility: float = 0.6
    legibility_decay: float = 0.07  # Subtracted from the threshold after each attempt.
    # The fraction of the style strength, by attempt. The last ones have the source's layout.
    strength_ratios: tuple[float, ...] = (1, 0.9, 0.7, 0.55, 0.45, 0.4, 0.3, 0.2, 0.1, 0)
    merged_width_ratio: float = 0.96  # Narrows the brush after each attempt whose strokes merge.
    plain_strength_ratio: float = 0.6
    noise_scale: float = 0.5
    alternate_noise_scale: float = 1.1


SEARCH_CONFIG = SearchConfig()


@dataclass(eq=False)
class Candidate:
    plan: StrokePlan
    request: PlanRequest | None  # None for a sample that has its own bitmap.
    reference: Reference
    attempt: int
    findings: list[Finding]
    legibility: float = 0.0  # Not measured for a candidate that has a finding.

    @cached_property
    def score(self) -> float:
        reference = self.reference
        return compute_metrics(self.plan.strokes, reference.strokes, reference.radical_mask).score


@dataclass(eq=False)
class CandidateSearch:
    key: str
    source: Strokes
    settings: Settings
    candidates: list[Candidate] = field(default_factory=list)

    @cached_property
    def checker(self) -> StructureChecker:
        return StructureChecker(get_reference(self.key[0]))

    @property
    def is_exhausted(self) -> bool:
        return len(self.candidates) >= self.settings.attempts

    @property
    def _is_plain(self) -> bool:
        return self.settings.plain_rare and not is_common(self.key[0])

    def build_request(self) -> PlanRequest:
        """Return the request for the next attempt."""
        config = SEARCH_CONFIG
        attempt_index = len(self.candidates)
        variant = get_variant_index(self.key)
        strength = self.settings.flair / Settings.flair * config.strength_ratios[attempt_index]
        merged_count = sum(
            finding.rule == "merged-strokes"
            for candidate in self.candidates
            for finding in candidate.findings
        )
        return PlanRequest(
            self.checker.reference.strokes,
            self.source,
            self.checker.reference.radical_mask,
            (self.settings.seed, ord(self.key[0]), variant, attempt_index),
            strength=strength * (config.plain_strength_ratio if self._is_plain else 1),
            noise_scale=config.alternate_noise_scale if variant else config.noise_scale,
            width_scale=config.merged_width_ratio**merged_count,
            variant=variant,
        )

    def add_candidate(self, plan: StrokePlan, request: PlanRequest | None) -> Candidate:
        reference = self.checker.reference
        tolerances = SAMPLE_TOLERANCES if plan.sdf_px is not None else PLAN_TOLERANCES
        aligned = align_strokes(plan.strokes, reference.strokes)
        findings = self.checker.check_strokes(aligned, tolerances)
        attempt = len(self.candidates) + 1
        self.candidates.append(Candidate(plan, request, reference, attempt, findings))
        return self.candidates[-1]

    def select_candidate(self) -> Candidate | None:
        """Return the candidate to render, or None if the search should make another attempt."""
        for candidate in sorted(self.candidates, key=lambda candidate: -candidate.legibility):
            if candidate.findings or not (self.is_exhausted or self._is_legible(candidate)):
                continue
            if self.get_result(candidate).status != "flagged":
                return candidate
        if not self.is_exhausted:
            return None
        return min(
            self.candidates,
            key=lambda candidate: (self.get_result(candidate).defect_sort_key, -candidate.score),
        )

    def _is_legible(self, candidate: Candidate) -> bool:
        config = SEARCH_CONFIG
        threshold = config.min_plain_legibility if self._is_plain else config.min_legibility
        threshold -= config.legibility_decay * (len(self.candidates) - 1)
        if candidate.plan.sdf_px is not None:
            threshold = min(threshold, config.min_sample_legibility)
        return candidate.legibility >= threshold

    def get_result(self, candidate: Candidate) -> GlyphResult:
        findings = tuple(candidate.findings)
        return GlyphResult(
            self.key[0],
            candidate.score,
            get_status(candidate.score, findings, self.settings.min_score, candidate.attempt),
            findings,
            candidate.attempt,
            "sample" if candidate.plan.is_from_sample else "plan",
            get_variant_index(self.key) or None,
        )


def measure_legibility(searches: Sequence[CandidateSearch]) -> None:
    """Classify the latest candidate of each search in one batch."""
    searches = [search for search in searches if not search.candidates[-1].findings]
    chars = "".join(search.key[0] for search in searches)
    values = compute_legibility(
        chars, [search.candidates[-1].plan.all_strokes for search in searches]
    )
    for search, value in zip(searches, values, strict=True):
        search.candidates[-1].legibility = value
