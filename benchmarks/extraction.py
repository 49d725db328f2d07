"""Measure stroke extraction on real masks, and on synthetic glyphs of held-out characters.

python benchmarks/extraction.py BCSS_TEST [--also OTHER_BICONV.safetensors]
"""

import argparse
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from fontforge_pipeline.charsets.reference import get_reference
from fontforge_pipeline.core.array_types import BoolArray
from fontforge_pipeline.core.parallel import map_parallel
from fontforge_pipeline.core.raster import rasterize_each_stroke
from fontforge_pipeline.evaluation.analysis import analyze_glyph
from fontforge_pipeline.models.extractor.weights import BICONV_WEIGHTS_PATH, load_biconv
from fontforge_pipeline.registration.extraction import extract_stroke_masks, predict_stroke_logits
from fontforge_pipeline.registration.square_crop import crop_to_square
from fontforge_pipeline.training.labeled_glyphs import (
    LabeledGlyph,
    compute_iou_matrix,
    list_labeled_files,
    match_masks,
    read_labeled_glyph,
    synthesize_labeled_glyph,
)

Scores = dict[tuple[str, str], float]  # Mean IoU by method and table column.

REGISTRATION_REACH_PX = 30.0  # Without a network, a pixel goes to the nearest stroke within this.
MIN_GLYPHS_PER_PROCESS = 50


def extract_masks(glyph: LabeledGlyph, network_paths: list[Path]) -> dict[str, BoolArray]:
    """Return the masks from registration alone, and from each network."""
    reference = get_reference(glyph.char)
    crop = crop_to_square(glyph.image.coverage)
    registration = analyze_glyph(reference, crop).registration
    sdfs_px = rasterize_each_stroke(registration.strokes, reach_px=REGISTRATION_REACH_PX)
    nearest_sdf_px = sdfs_px.max(0).clip(1 - REGISTRATION_REACH_PX, 0.5)
    logits_by_method = {"registration alone": sdfs_px - nearest_sdf_px + 0.5}
    for path in network_paths:
        network = load_biconv(path)
        logits_by_method[path.stem] = predict_stroke_logits(reference, crop, registration, network)
    return {
        method: np.array(extract_stroke_masks(logits, crop, glyph.image))
        for method, logits in logits_by_method.items()
    }


def score_real_glyph(network_paths: list[Path], path: Path) -> Scores:
    glyph = read_labeled_glyph(path)
    scores = {}
    for method, masks in extract_masks(glyph, network_paths).items():
        _, ious = match_masks(masks, glyph.masks)
        scores[method, "real"] = ious.sum() / len(glyph.masks)
        scores[method, glyph.char] = scores[method, "real"]
    return scores


def score_synthetic_glyph(network_paths: list[Path], seed: int) -> Scores:
    glyph = synthesize_labeled_glyph(seed, held_out=True)
    scores = {}
    for method, masks in extract_masks(glyph, network_paths).items():
        ious = compute_iou_matrix(masks, glyph.masks)
        scores[method, "mIOUm"] = ious.diagonal().mean()
        scores[method, "mIOUum"] = ious.max(1).mean()
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--also", type=Path, nargs="*", default=[])
    parser.add_argument("--invented", dest="synthetic_count", type=int, default=300)
    options = parser.parse_args()
    network_paths = [BICONV_WEIGHTS_PATH, *options.also]
    table: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for score_glyph, sources in (
        (score_real_glyph, list_labeled_files(options.directory)),
        (score_synthetic_glyph, range(options.synthetic_count)),
    ):
        function = partial(score_glyph, network_paths)
        for scores in map_parallel(function, sources, MIN_GLYPHS_PER_PROCESS):
            for (method, column), score in scores.items():
                table[method][column].append(score)
    for method, columns in table.items():
        cells = (f"{column} {np.mean(scores):.3f}" for column, scores in columns.items())
        print(f"{method:<20}", "  ".join(cells))


if __name__ == "__main__":
    main()
