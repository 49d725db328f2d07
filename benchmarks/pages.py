"""Segment pages whose texts are known, and count the accepted crops.

python benchmarks/pages.py PAGES_DIRECTORY [--slips]

If a page has a .boxes.tsv, a crop is correct when its IoU with its character's box is above 0.5.
For other pages the crops are only counted; inspect the overlays, which are saved in --out.
"""

import argparse
import csv
import time
from pathlib import Path

import numpy as np

from fontforge_pipeline.charsets.sets import is_hanzi
from fontforge_pipeline.charsets.variants import get_variants
from fontforge_pipeline.inputs.scans import Scan
from fontforge_pipeline.sample_import.character_crop import CharacterCrop
from fontforge_pipeline.sample_import.overlay import draw_page_overlay
from fontforge_pipeline.sample_import.page_segmentation import segment_page

LabeledBox = tuple[str, np.ndarray]  # A character, and its left, top, right and bottom in pixels.

MIN_CORRECT_IOU = 0.5
MIN_MISLABELED_IOU = 0.2


def get_accepted_boxes(crops: list[CharacterCrop]) -> list[LabeledBox]:
    return [
        (crop.char, np.append(crop.corners_px.min(0), crop.corners_px.max(0)))
        for crop in crops
        if not crop.rejection_reason
    ]


def read_true_boxes(path: Path) -> list[LabeledBox]:
    _, *rows = csv.reader(path.read_text("utf-8").splitlines(), delimiter="\t")
    return [(char, np.array(box, float)) for char, *box in rows]


def count_matches(actual: list[LabeledBox], expected: list[LabeledBox]) -> tuple[int, int]:
    """Count the boxes that match their character's box, and those that overlap another's."""
    correct_count = 0
    mislabeled_count = 0
    expected_boxes = np.array([box for _, box in expected])
    for char, box in actual:
        sides = np.minimum(box, expected_boxes)[:, 2:] - np.maximum(box, expected_boxes)[:, :2]
        intersections = sides.clip(0).prod(1)
        expected_areas = (expected_boxes[:, 2:] - expected_boxes[:, :2]).prod(1)
        ious = intersections / ((box[2:] - box[:2]).prod() + expected_areas - intersections)
        expected_char, _ = expected[ious.argmax()]
        is_same_char = expected_char in (char, *get_variants(char))
        correct_count += is_same_char and ious.max() > MIN_CORRECT_IOU
        mislabeled_count += not is_same_char and ious.max() > MIN_MISLABELED_IOU
    return correct_count, mislabeled_count


def inject_typos(text: str, rng: np.random.Generator) -> str:
    """Delete one character, insert one, and replace one."""
    chars = list(text)
    del chars[rng.integers(len(chars))]
    chars.insert(rng.integers(len(chars)), rng.choice(list("风花雪鸟马海")))
    chars[rng.integers(len(chars))] = rng.choice(list("高楼黄河白金"))
    return "".join(chars)


def report_page(path: Path, output_directory: Path, with_typos: bool) -> None:
    text = "".join(path.with_suffix(".txt").read_text("utf-8").split())
    start_time = time.perf_counter()
    page = Scan(path).read_page()
    crops, _ = segment_page(page, text)
    seconds = time.perf_counter() - start_time
    boxes = get_accepted_boxes(crops)
    draw_page_overlay(page, crops).save(output_directory / f"{path.stem}.png")
    line = f"{path.stem}: {len(boxes)} of {sum(map(is_hanzi, text))} accepted in {seconds:.1f} s"
    if (boxes_path := path.with_suffix(".boxes.tsv")).exists():
        true_boxes = read_true_boxes(boxes_path)
        correct_count, mislabeled_count = count_matches(boxes, true_boxes)
        line += f"; {correct_count} right and {mislabeled_count} wrong of {len(true_boxes)} boxes"
    if with_typos:
        typo_crops, _ = segment_page(page, inject_typos(text, np.random.default_rng(len(line))))
        same_count, mislabeled_count = count_matches(get_accepted_boxes(typo_crops), boxes)
        line += f"; with typos {same_count} the same and {mislabeled_count} wrong"
    print(line, flush=True)
    for crop in crops:
        if crop.rejection_reason:
            print(f"    {crop.char}: {crop.rejection_reason}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    parser.add_argument("--out", type=Path, default=Path("overlays"))
    parser.add_argument("--slips", action="store_true", help="repeat with three typos in each text")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    for path in sorted(options.pages.glob("*.jpg")):
        report_page(path, options.out, options.slips)


if __name__ == "__main__":
    main()
