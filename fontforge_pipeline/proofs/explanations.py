"""Sentences that explain the values of a QA report, for the QA summary and the review page."""

SCORE_DESCRIPTION = (
    "The score runs from 0 to 1 and measures how closely the strokes match the reference Kai in "
    "position, size, slant and shape. Higher is closer. It does not measure beauty, and free "
    "writing scores lower than regular writing."
)
STATUS_DESCRIPTIONS = {
    "pass": "The first attempt passed every check, or the glyph was decided in review.",
    "repaired": "The first attempt failed a check or was hard to read, so a later one is used.",
    "flagged": "Every attempt failed a check. The best one is in the font and needs a review.",
    "unchecked": "There are no reference strokes to check the glyph against.",
}
ORIGIN_DESCRIPTIONS = {
    "sample": "The writer's own sample of this character.",
    "plan": "Generated in the writer's style from the reference strokes.",
    "skeleton": "Redrawn from the skeleton of another font's glyph.",
    "direct": "Translated from the source font's glyph by a direct style.",
    "review": "Decided in review.",
}
RULE_DESCRIPTIONS = {
    "missing-stroke": "A stroke of the reference is absent.",
    "broken-stroke": "A stroke has a gap.",
    "extra-ink": "There is ink that belongs to no stroke.",
    "merged-strokes": "Strokes that should be separate run together.",
    "wrong-structure": "Strokes cross, touch or extend wrongly, or form a similar character.",
}
