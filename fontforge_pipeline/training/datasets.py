"""Convert samples and labeled glyphs to training examples for the evaluator's networks."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from fontforge_pipeline.charsets.reference import get_reference
from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.geometry import classify_strokes
from fontforge_pipeline.core.raster import coverage_to_sdf, rasterize_each_stroke
from fontforge_pipeline.inputs.sample_dataset import SampleDataset, SampleEntry
from fontforge_pipeline.models.classifier import make_classifier_input
from fontforge_pipeline.models.extractor.aligner import downsample_coverage
from fontforge_pipeline.models.extractor.weights import load_aligner
from fontforge_pipeline.registration.refinement import refine_strokes
from fontforge_pipeline.registration.register import Registration, register_strokes
from fontforge_pipeline.registration.square_crop import SquareCrop, crop_to_square
from fontforge_pipeline.training.labeled_glyphs import (
    LabeledGlyph,
    match_masks,
    read_labeled_glyph,
    synthesize_labeled_glyph,
)
from fontforge_pipeline.training.train_aligner import AlignerExample, make_aligner_input
from fontforge_pipeline.training.train_biconv import MaskExample
from fontforge_pipeline.training.train_classifier import ClassifierExample

_REGISTRATION_ATTEMPTS = 2
_MIN_FIT_CONFIDENCE = 0.75
_MIN_STROKE_CONFIDENCE = 0.25
_MIN_MASK_IOU = 0.1  # Between each registered stroke and its true mask.
_AUGMENTATION_ZOOM_OUT = 1.25  # Keeps the transformed glyph within the image.
_AUGMENTATION_LINEAR_STD = 0.08


def make_pseudo_labeled_example(
    dataset: SampleDataset, aligner_path: Path, entry: SampleEntry
) -> AlignerExample | None:
    """Label a sample by registration. Return None if it is unreadable or confidence is low."""
    try:
        char, image = dataset.read_sample(entry)
        crop = crop_to_square(image.coverage)
        registration = _register_with_aligner(char, crop, aligner_path)
    except CalliFontError:
        return None
    if (
        registration.fit_confidence < _MIN_FIT_CONFIDENCE
        or registration.confidence.min() < _MIN_STROKE_CONFIDENCE
    ):
        return None
    return AlignerExample(char, make_aligner_input(crop.coverage), registration.strokes)


def make_classifier_example(dataset: SampleDataset, entry: SampleEntry) -> ClassifierExample | None:
    """Return None if the sample is unreadable."""
    try:
        char, image = dataset.read_sample(entry)
    except CalliFontError:
        return None
    return char, (255 * make_classifier_input(image.coverage)).astype(np.uint8)


def make_mask_labeled_example(aligner_path: Path, path: Path) -> AlignerExample | None:
    """Label the glyph at `path` by refining each registered stroke on its true mask."""
    glyph = read_labeled_glyph(path)
    crop = crop_to_square(glyph.image.coverage)
    registration = _register_with_aligner(glyph.char, crop, aligner_path)
    masks = _crop_and_order_masks(glyph, crop, registration)
    if masks is None:
        return None
    strokes = [
        refine_strokes(stroke[None], coverage_to_sdf(mask))[0]
        for stroke, mask in zip(registration.strokes, masks, strict=True)
    ]
    return AlignerExample(glyph.char, make_aligner_input(crop.coverage), np.array(strokes))


def make_mask_example(size_px: int, source: int | tuple[Path, int]) -> MaskExample | None:
    """`source` is a synthetic glyph's seed, or a real glyph's path and an augmentation seed."""
    if isinstance(source, int):
        glyph = synthesize_labeled_glyph(source)
    else:
        path, seed = source
        glyph = _apply_random_affine(read_labeled_glyph(path), seed)
    crop = crop_to_square(glyph.image.coverage)
    reference = get_reference(glyph.char)
    registration = register_strokes(reference, crop)
    masks = _crop_and_order_masks(glyph, crop, registration)
    if masks is None:
        return None
    downsampled_masks = np.array([downsample_coverage(mask, size_px) for mask in masks])
    return MaskExample(
        coverage=downsample_coverage(crop.coverage, size_px),
        segments=registration.segments.astype(np.float16),
        strokes=registration.strokes,
        stroke_types=classify_strokes(reference.strokes),
        masks=(255 * downsampled_masks).round().astype(np.uint8),
    )


def _register_with_aligner(char: str, crop: SquareCrop, aligner_path: Path) -> Registration:
    aligner = load_aligner(aligner_path)
    return register_strokes(get_reference(char), crop, _REGISTRATION_ATTEMPTS, aligner)


def _apply_random_affine(glyph: LabeledGlyph, seed: int) -> LabeledGlyph:
    height, width = glyph.masks.shape[1:]
    noise = np.random.default_rng(seed).normal(0, _AUGMENTATION_LINEAR_STD, (2, 2))
    linear = _AUGMENTATION_ZOOM_OUT * (np.eye(2) + noise)
    center = np.array([width, height]) / 2
    affine = tuple(np.column_stack([linear, center - linear @ center]).ravel())

    def transform_layer(layer: FloatArray) -> FloatArray:
        source = Image.fromarray(layer.astype(np.float32)).resize((width, height))
        return np.asarray(
            source.transform(source.size, Image.Transform.AFFINE, affine, Image.Resampling.BILINEAR)
        )

    image = replace(glyph.image, coverage=transform_layer(glyph.image.coverage))
    masks = np.array([transform_layer(mask) > 0.5 for mask in glyph.masks])
    return replace(glyph, image=image, masks=masks)


def _crop_and_order_masks(
    glyph: LabeledGlyph, crop: SquareCrop, registration: Registration
) -> FloatArray | None:
    """Return the cropped true masks in stroke order, or None if they do not match the strokes."""
    masks = np.array([crop.crop_layer(mask) for mask in glyph.masks])
    if glyph.is_ordered:
        return masks
    order, ious = match_masks(rasterize_each_stroke(registration.strokes) > 0, masks > 0.5)
    is_match = len(masks) == len(registration.strokes) and ious.min() > _MIN_MASK_IOU
    return masks[order] if is_match else None
