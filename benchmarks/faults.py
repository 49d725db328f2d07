"""Inject defects, and count those that `score` detects from the image alone.

python benchmarks/faults.py STYLE... [--masks BCSS_TEST] [--glyphs 500]

A defect is detected if the glyph has any finding, and located if the first finding names the
correct stroke.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from fault_injection import INJECTORS, load_generator
from scipy import ndimage

from fontforge_pipeline.charsets.reference import get_reference, has_reference
from fontforge_pipeline.charsets.sets import NAMED_CHARSETS
from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.parallel import map_parallel
from fontforge_pipeline.core.raster import rasterize_strokes, sdf_to_coverage
from fontforge_pipeline.evaluation.analysis import analyze_glyph
from fontforge_pipeline.evaluation.findings import Finding
from fontforge_pipeline.generation.guided_generator import check_rendered_glyph
from fontforge_pipeline.registration.extraction import extract_stroke_masks, predict_stroke_logits
from fontforge_pipeline.registration.square_crop import crop_to_square
from fontforge_pipeline.training.labeled_glyphs import (
    list_labeled_files,
    match_masks,
    read_labeled_glyph,
)

NO_DEFECT = "none"
MAX_INJECTION_ATTEMPTS = 60
MASK_DILATION_PX = 3
PLAN_REACH_PX = 8
MIN_JOBS_PER_PROCESS = 30
CONFUSABLES_PATH = Path(__file__).with_name("confusables.txt")

Outcome = tuple[str, bool, bool]  # The defect, and whether it was detected and located.


@dataclass(frozen=True, eq=False)
class Case:
    defect: str
    char: str
    coverage: FloatArray
    expected_strokes: set[int] | None  # Numbered from 1. None accepts any `extra-ink` finding.


def get_outcome(case: Case, findings: list[Finding]) -> Outcome:
    if not findings:
        return case.defect, False, False
    if case.expected_strokes is None:
        return case.defect, True, findings[0].rule == "extra-ink"
    return case.defect, True, findings[0].stroke in case.expected_strokes


def make_injected_cases(style: str, char: str) -> Iterator[Case]:
    generator = load_generator(style)
    (glyph,) = generator.generate_glyphs(char)
    rng = np.random.default_rng(ord(char))
    yield Case(NO_DEFECT, char, sdf_to_coverage(glyph.sdf_px), set())
    for defect, inject_defect in INJECTORS.items():
        for _ in range(MAX_INJECTION_ATTEMPTS):
            if injection := inject_defect(glyph, generator, rng):
                sdf_px, expected_strokes = injection
                yield Case(defect, char, sdf_to_coverage(sdf_px), expected_strokes)
                break


def make_confusable_cases(style: str, job: tuple[int, str]) -> Iterator[Case]:
    """Label each character of a pair as the other. `job` is a seed and a confusables.txt line."""
    seed, line = job
    pair, *stroke_numbers = line.split()
    for drawn_char, label in (pair, pair[::-1]):
        (glyph,) = load_generator(style, seed).generate_glyphs(drawn_char)
        has_extra_stroke = len(get_reference(drawn_char).strokes) > len(
            get_reference(label).strokes
        )
        expected_strokes = None if has_extra_stroke else set(map(int, stroke_numbers))
        yield Case("confusable", label, sdf_to_coverage(glyph.sdf_px), expected_strokes)


def make_mask_cases(path: Path) -> Iterator[Case]:
    """Erase each true mask in turn. Its stroke number comes from extraction on the intact glyph."""
    glyph = read_labeled_glyph(path)
    reference = get_reference(glyph.char)
    crop = crop_to_square(glyph.image.coverage)
    yield Case(NO_DEFECT, glyph.char, glyph.image.coverage, set())
    logits = predict_stroke_logits(reference, crop, analyze_glyph(reference, crop).registration)
    extracted_masks = np.array(extract_stroke_masks(logits, crop, glyph.image))
    stroke_indices, _ = match_masks(glyph.masks, extracted_masks)
    for mask_index, stroke_index in enumerate(stroke_indices):
        other_mask = np.delete(glyph.masks, mask_index, 0).any(0)
        dilated_mask = ndimage.binary_dilation(glyph.masks[mask_index], iterations=MASK_DILATION_PX)
        coverage = glyph.image.coverage * ~(dilated_mask & ~other_mask)
        yield Case("removed", glyph.char, coverage, {stroke_index + 1})


def analyze_cases(make_cases: Callable[[Any], Iterator[Case]], job: Any) -> list[Outcome]:
    outcomes = []
    for case in make_cases(job):
        analysis = analyze_glyph(get_reference(case.char), crop_to_square(case.coverage))
        outcomes.append(get_outcome(case, analysis.findings))
    return outcomes


def check_against_plan(style: str, char: str) -> list[Outcome]:
    """Check the injected defects as a build does, against the glyph's known strokes."""
    (glyph,) = load_generator(style).generate_glyphs(char)
    plan_sdf_px = rasterize_strokes(glyph.plan.all_strokes, reach_px=PLAN_REACH_PX).sdf_px
    outcomes = []
    for case in make_injected_cases(style, char):
        sdf_px = case.coverage - 0.5
        findings = check_rendered_glyph(get_reference(char), glyph.plan, plan_sdf_px, sdf_px)
        outcomes.append(get_outcome(case, findings))
    return outcomes


def run_jobs(function: Callable[[Any], list[Outcome]], jobs: list[Any]) -> list[Outcome]:
    return list(chain.from_iterable(map_parallel(function, jobs, MIN_JOBS_PER_PROCESS)))


def print_rates(title: str, outcomes: Iterable[Outcome]) -> None:
    rows_by_defect = defaultdict(list)
    for defect, is_detected, is_located in outcomes:
        rows_by_defect[defect].append((is_detected, is_located))
    print(title)
    for defect, rows in rows_by_defect.items():
        detected_percent, located_percent = 100 * np.mean(rows, 0)
        rates = f"detected {detected_percent:.1f}%, located {located_percent:.1f}%"
        if defect == NO_DEFECT:
            rates = f"false positives {detected_percent:.1f}%"
        print(f"  {defect:<11}{len(rows):>5}  {rates}", flush=True)


def sample_hanzi(count: int, seed: int) -> list[str]:
    hanzi = [char for char in NAMED_CHARSETS["gb2312"]() if has_reference(char)]
    return np.random.default_rng(seed).choice(hanzi, count, replace=False).tolist()


def list_confusable_jobs(glyph_count: int, seed: int) -> list[tuple[int, str]]:
    """Return every pair under enough seeds for about `glyph_count` glyphs."""
    lines = [line for line in CONFUSABLES_PATH.read_text("utf-8").splitlines() if line[0] != "#"]
    seed_count = max(1, glyph_count // (2 * len(lines)))
    return [(100 * seed + offset, line) for offset in range(seed_count) for line in lines]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("styles", nargs="*")
    parser.add_argument("--masks", type=Path)
    parser.add_argument("--glyphs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--with-plan", action="store_true", help="check as `build` does instead")
    options = parser.parse_args()
    chars = sample_hanzi(options.glyphs, options.seed)
    confusable_jobs = list_confusable_jobs(options.glyphs, options.seed)
    for style in options.styles:
        if options.with_plan:
            print_rates(style, run_jobs(partial(check_against_plan, style), chars))
            continue
        analyze_injected = partial(analyze_cases, partial(make_injected_cases, style))
        analyze_confusable = partial(analyze_cases, partial(make_confusable_cases, style))
        outcomes = run_jobs(analyze_injected, chars) + run_jobs(analyze_confusable, confusable_jobs)
        print_rates(style, outcomes)
    if options.masks:
        paths = list_labeled_files(options.masks)
        print_rates(str(options.masks), run_jobs(partial(analyze_cases, make_mask_cases), paths))


if __name__ == "__main__":
    main()
