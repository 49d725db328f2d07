"""Clean and register one of a writer's samples, or say why it cannot be trained on."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from fontforge_pipeline.charsets.sets import is_hanzi
from fontforge_pipeline.core.array_types import FloatArray, Strokes
from fontforge_pipeline.core.errors import CalliFontError, describe_char
from fontforge_pipeline.core.raster import rasterize_strokes
from fontforge_pipeline.generation.sample_bitmaps import encode_sample_bitmap
from fontforge_pipeline.inputs.sample_dataset import SampleDataset, SampleEntry
from fontforge_pipeline.models.registered_sample import RegisteredSample
from fontforge_pipeline.registration.labels import register_labeled_crops
from fontforge_pipeline.registration.square_crop import crop_to_square

_MIN_FIT_CONFIDENCE = 0.5
_ATTEMPT_COUNT = 3
_EDGE_SMOOTHING_PX = 1.3  # Removes the grain of stone and paper.


@dataclass(frozen=True, eq=False)
class PreprocessedSample:
    """A hanzi has `sample`, a symbol has `symbol`, and a rejected image has only `note`."""

    sample: RegisteredSample | None = None
    symbol: tuple[str, bytes] | None = None  # The character and its bitmap; it has no strokes.
    note: str = ""  # For the user, if the image was rejected or relabeled.


def preprocess_sample(dataset: SampleDataset, entry: SampleEntry) -> PreprocessedSample:
    try:
        label, image = dataset.read_sample(entry)
    except CalliFontError as error:
        return PreprocessedSample(note=str(error))
    crop = crop_to_square(image.coverage)
    sdf_px = ndimage.gaussian_filter(crop.sdf_px, _EDGE_SMOOTHING_PX)
    if not is_hanzi(label):
        return PreprocessedSample(symbol=(label, encode_sample_bitmap(sdf_px)))
    (result,) = register_labeled_crops([label], [crop], _ATTEMPT_COUNT)
    if result is None:
        return PreprocessedSample(
            note=f"{entry.name}: there are no reference strokes for {describe_char(label)}."
        )
    char, registration = result
    if registration.fit_confidence < _MIN_FIT_CONFIDENCE:
        return PreprocessedSample(
            note=f"{entry.name} does not have the strokes of {label}: "
            "mislabelled, cursive or damaged."
        )
    bitmap_png = encode_sample_bitmap(_remove_specks(sdf_px, registration.strokes))
    note = f"{entry.name} is labelled {label} and was learned as {char}." if char != label else ""
    return PreprocessedSample(
        replace(registration.to_sample(char), bitmap_png=bitmap_png), note=note
    )


def _remove_specks(sdf_px: FloatArray, strokes: Strokes) -> FloatArray:
    """Erase each component that no stroke runs through: a pit in the stone, or a neighbor."""
    labels, _ = ndimage.label(sdf_px > -0.5, np.ones((3, 3)))
    is_written = np.isin(labels, labels[rasterize_strokes(strokes).foreground]) & (labels > 0)
    return np.where(is_written, sdf_px, -1).astype(np.float32)
