"""Glyphs with a known mask for each stroke, for training and testing the extractor."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.optimize import linear_sum_assignment

from fontforge_pipeline.charsets.reference import get_reference, get_stroke_counts
from fontforge_pipeline.core.array_types import BoolArray, FloatArray, Strokes
from fontforge_pipeline.core.geometry import (
    get_fit_transform,
    get_stroke_lengths,
    transform_strokes,
)
from fontforge_pipeline.core.raster import (
    CROP_FILL_RATIO,
    GLYPH_SIZE_PX,
    rasterize_strokes,
    sdf_to_coverage,
)
from fontforge_pipeline.evaluation.relations import compute_relations
from fontforge_pipeline.inputs.images import SampleImage, read_image
from fontforge_pipeline.models.extractor import augmentation
from fontforge_pipeline.training.synthetic_examples import sample_edge_noise, synthesize_strokes

_MASKS_SUFFIX = ".strokes.png"
_HOLDOUT_MODULUS = 10  # A character is held out if its code point is divisible by this.
_MAX_STROKE_COUNT = 18
_END_REGION_EM = 0.05  # Within this distance of its end, a stroke yields shared pixels to others.


@dataclass(frozen=True, eq=False)
class LabeledGlyph:
    char: str
    image: SampleImage
    masks: BoolArray  # (strokes, h, w)
    is_ordered: bool  # Whether the masks are in writing order.


def list_labeled_files(directory: Path) -> list[Path]:
    """List each X.png that has an X.strokes.png, which holds its masks side by side."""
    paths = sorted(directory.glob("*.png"))
    return [path for path in paths if path.with_suffix(_MASKS_SUFFIX).exists()]


def read_labeled_glyph(path: Path) -> LabeledGlyph:
    """Read an image and its masks. The first character of the file name is the label."""
    image = read_image(path)
    with Image.open(path.with_suffix(_MASKS_SUFFIX)) as mask_image:
        mask_strip = np.asarray(mask_image.convert("L")) > 127
    masks = np.stack(np.split(mask_strip, mask_strip.shape[1] // image.size_px[0], axis=1))
    return LabeledGlyph(path.name[0], image, masks, is_ordered=False)


def synthesize_labeled_glyph(seed: int, held_out: bool = False) -> LabeledGlyph:
    """Synthesize a random character, from the test characters if `held_out`."""
    rng = np.random.default_rng([seed, held_out])
    chars = [
        char
        for char, stroke_count in get_stroke_counts().items()
        if (ord(char) % _HOLDOUT_MODULUS == 0) == held_out and stroke_count <= _MAX_STROKE_COUNT
    ]
    char = chars[rng.integers(len(chars))]
    strokes, connectors = synthesize_strokes(get_reference(char), rng)
    scale, shift = get_fit_transform(np.concatenate([strokes, connectors]), CROP_FILL_RATIO)
    strokes = transform_strokes(strokes, scale, shift)
    connectors = transform_strokes(connectors, scale, shift)
    brush_transform = augmentation.sample_brush_transform(rng)
    edge_noise_px = sample_edge_noise(rng, GLYPH_SIZE_PX)
    rasters = [rasterize_strokes(stroke[None], nib=brush_transform) for stroke in strokes]
    sdfs_px = np.stack([raster.sdf_px for raster in rasters]) + edge_noise_px
    positions = np.stack([raster.stroke_position for raster in rasters])
    connector_sdf_px = rasterize_strokes(connectors, nib=brush_transform).sdf_px + edge_noise_px
    coverage = sdf_to_coverage(np.maximum(sdfs_px.max(0), connector_sdf_px))
    image = SampleImage(coverage, (GLYPH_SIZE_PX, GLYPH_SIZE_PX))
    return LabeledGlyph(char, image, _assign_pixels(strokes, sdfs_px, positions), is_ordered=True)


def _assign_pixels(strokes: Strokes, sdfs_px: FloatArray, positions: FloatArray) -> BoolArray:
    """Return each stroke's mask. Only strokes that cross share pixels.

    The end of a stroke inside another is not visible, so its mask stops at the other's edge.
    """
    lengths_em = get_stroke_lengths(strokes)[:, None, None]
    end_distances_em = np.minimum(positions, 1 - positions) * lengths_em
    priorities = end_distances_em.clip(max=_END_REGION_EM) * GLYPH_SIZE_PX + sdfs_px / 2
    top_stroke = np.where(sdfs_px > 0, priorities, -1).argmax(0)
    overhang = compute_relations(strokes).overhang
    is_crossing = (np.minimum(overhang, overhang.T) > 0) | np.eye(len(strokes), dtype=bool)
    return (sdfs_px > 0) & is_crossing[:, top_stroke]


def compute_iou_matrix(predicted_masks: BoolArray, true_masks: BoolArray) -> FloatArray:
    """Return the IoU of every predicted mask (rows) with every true mask (columns)."""
    foreground = predicted_masks.any(0) | true_masks.any(0)
    predicted = predicted_masks[:, foreground].astype(np.float32)
    true = true_masks[:, foreground].astype(np.float32)
    intersections = predicted @ true.T
    return intersections / (predicted.sum(1)[:, None] + true.sum(1) - intersections).clip(1)


def match_masks(predicted_masks: BoolArray, true_masks: BoolArray) -> tuple[list[int], FloatArray]:
    """Return each predicted mask's true index and IoU under the best one-to-one assignment."""
    ious = compute_iou_matrix(predicted_masks, true_masks)
    rows, columns = linear_sum_assignment(ious, maximize=True)
    return columns.tolist(), ious[rows, columns]
