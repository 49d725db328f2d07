"""Rules on stroke geometry: which strokes must cross, touch or stay apart, and their lengths."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fontforge_pipeline.charsets.reference import Reference
from fontforge_pipeline.core.array_types import FloatArray, Strokes
from fontforge_pipeline.core.geometry import get_stroke_lengths
from fontforge_pipeline.evaluation.confusables import find_confusables, measure_resemblance
from fontforge_pipeline.evaluation.findings import Finding, Rule, describe_stroke, make_finding
from fontforge_pipeline.evaluation.relations import compute_relations

# Two reference strokes touch if their gap is below this.
_TOUCHING_GAP_EM = -0.01
# A crossing is lost if the overhang is below this, which leaves a margin for near misses.
_LOST_CROSSING_OVERHANG_EM = -0.012
# A stroke must stay clear of another if, in the reference, less than this fraction touches it.
_MAX_SEPARATE_CONTACT = 0.25
_MIN_MERGE_LENGTH_EM = 0.12  # Shorter strokes, such as dots, may merge.
_LENGTH_OFFSET_EM = 0.05  # Added to both lengths, to limit the ratio for dots.


@dataclass(frozen=True)
class StructureTolerances:
    """The allowed deviations from the reference's structure. Lengths are in em."""

    overhang: float  # How far a stroke may pass through one that it should not cross.
    lost_crossing: float  # A crossing may be lost if the reference's overhang is less than this.
    gap: float  # The largest gap between strokes that should touch.
    contact: float  # The fraction of a stroke that may touch one that it should stay clear of.
    stretch: float  # The log of the factor by which a stroke's length may change.
    resemblance: float  # The largest projection toward a confusable character, from 0 to 1.


# Generated strokes get tighter tolerances than handwriting, because they can be generated again.
PLAN_TOLERANCES = StructureTolerances(
    overhang=0.035, lost_crossing=0.05, gap=0.08, contact=0.85, stretch=0.95, resemblance=0.35
)
HANDWRITING_TOLERANCES = StructureTolerances(
    overhang=0.1, lost_crossing=0.12, gap=0.13, contact=0.9, stretch=1.1, resemblance=0.7
)
# A sample that goes into the font is handwriting, but must not resemble another character.
SAMPLE_TOLERANCES = replace(HANDWRITING_TOLERANCES, resemblance=PLAN_TOLERANCES.resemblance)


class StructureChecker:
    """A reference's precomputed structure, for checking any number of candidates."""

    def __init__(self, reference: Reference) -> None:
        self.reference = reference
        self.relations = compute_relations(reference.strokes)
        self.lengths = get_stroke_lengths(reference.strokes)
        self.confusables = find_confusables(reference)

    def check_strokes(self, strokes: Strokes, tolerances: StructureTolerances) -> list[Finding]:
        """Check `strokes`, which must have the reference's stroke count and overall size."""
        return [
            *self._check_relations(strokes, tolerances),
            *self._check_lengths(strokes, tolerances),
            *self._check_confusables(strokes, tolerances),
        ]

    def _check_relations(
        self, strokes: Strokes, tolerances: StructureTolerances
    ) -> Iterator[Finding]:
        """Yield, for each rule, the pair of strokes that violates it most."""
        expected = self.relations
        actual = compute_relations(strokes)
        expected_crossing = np.minimum(expected.overhang, expected.overhang.T)
        actual_crossing = np.minimum(actual.overhang, actual.overhang.T)
        # Of two strokes, the finding names the one that should end at the other, or that now does.
        should_end_at_other = expected.end_gap <= expected.end_gap.T
        ends_at_other = actual.end_gap <= actual.end_gap.T
        should_not_cross = (expected_crossing < 0) & should_end_at_other
        is_crossing_lost = (actual_crossing < _LOST_CROSSING_OVERHANG_EM) & ends_at_other
        should_touch = (expected.gap < _TOUCHING_GAP_EM) & should_end_at_other
        is_long = self.lengths > _MIN_MERGE_LENGTH_EM
        should_stay_clear = (expected.contact < _MAX_SEPARATE_CONTACT) & is_long[:, None]
        rules: list[tuple[Rule, str, FloatArray]] = [
            (
                "wrong-structure",
                "should not cross",
                actual_crossing / tolerances.overhang * should_not_cross,
            ),
            (
                "wrong-structure",
                "should cross",
                expected_crossing / tolerances.lost_crossing * is_crossing_lost,
            ),
            ("wrong-structure", "should touch", actual.gap / tolerances.gap * should_touch),
            (
                "merged-strokes",
                "runs together with",
                actual.contact / tolerances.contact * should_stay_clear,
            ),
        ]
        for rule, relation, severities in rules:
            if severities.max() > 1:
                index, other_index = np.unravel_index(severities.argmax(), severities.shape)
                defect = f"{relation} {describe_stroke(self.reference, int(other_index))}"
                yield make_finding(rule, self.reference, int(index), defect, severities.max())

    def _check_lengths(
        self, strokes: Strokes, tolerances: StructureTolerances
    ) -> Iterator[Finding]:
        actual_lengths = get_stroke_lengths(strokes) + _LENGTH_OFFSET_EM
        expected_lengths = self.lengths + _LENGTH_OFFSET_EM
        stretches = np.log(actual_lengths / expected_lengths) / tolerances.stretch
        index = int(np.abs(stretches).argmax())
        severity = abs(stretches[index])
        if severity > 1:
            defect = f"is far too {'long' if stretches[index] > 0 else 'short'}"
            yield make_finding("wrong-structure", self.reference, index, defect, severity)

    def _check_confusables(
        self, strokes: Strokes, tolerances: StructureTolerances
    ) -> Iterator[Finding]:
        for confusable in self.confusables:
            resemblance, index = measure_resemblance(self.reference, strokes, confusable)
            if resemblance > tolerances.resemblance:
                defect = f"makes it look more like {confusable.char} than {self.reference.char}"
                severity = resemblance / tolerances.resemblance
                yield make_finding("wrong-structure", self.reference, index, defect, severity)
