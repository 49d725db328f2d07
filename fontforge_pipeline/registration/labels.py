"""Register a sample as its label or, where that fits better, as another form of it."""

from collections import defaultdict
from collections.abc import Sequence

from fontforge_pipeline.charsets.reference import get_reference, get_stroke_counts
from fontforge_pipeline.charsets.variants import get_variants
from fontforge_pipeline.models.extractor.aligner import Aligner
from fontforge_pipeline.registration.register import Registration, register_batch
from fontforge_pipeline.registration.square_crop import SquareCrop

_LABEL_BONUS = 0.08  # Another form must fit this much better to overrule the label.
_MIN_FINAL_SCORE = 0.92  # With the bonus. No further form is tried after such a fit.


def register_labeled_crops(
    labels: Sequence[str],
    crops: Sequence[SquareCrop],
    attempt_count: int,
    aligner: Aligner | None = None,
) -> list[tuple[str, Registration] | None]:
    """Return each crop's character and registration; None where no form has reference strokes."""
    best: list[tuple[str, Registration] | None] = [None] * len(labels)
    scores = [-1.0] * len(labels)
    variants = [get_variants(label) for label in labels]
    for rank in range(max(map(len, variants), default=0)):
        batches = defaultdict(list)
        for index, chars in enumerate(variants):
            if rank < len(chars) and scores[index] < _MIN_FINAL_SCORE:
                batches[get_stroke_counts()[chars[rank]]].append(index)
        for indices in batches.values():
            references = [get_reference(variants[index][rank]) for index in indices]
            batch_crops = [crops[index] for index in indices]
            results = register_batch(references, batch_crops, attempt_count, aligner)
            for index, reference, result in zip(indices, references, results, strict=True):
                score = result.fit_confidence + _LABEL_BONUS * (reference.char == labels[index])
                if score > scores[index]:
                    scores[index] = score
                    best[index] = (reference.char, result)
    return best
