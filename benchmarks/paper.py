"""Reproduce Tables 1 to 5 of Song, Yang and Li, without CycleGAN and with the guided method.

python benchmarks/paper.py MA_SHAN_ZHENG_FONT WANG_DIRECTORY OUTPUT [--full-size] [--steps N]

WANG_DIRECTORY has train/ and test/. Finished runs are cached in OUTPUT, so the command can resume.
"""

import argparse
import json
import time
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from split_font import write_splits

import fontforge_pipeline as api
from fontforge_pipeline.core.files import coverage_to_image
from fontforge_pipeline.evaluation.similarity import Similarity, compute_similarity
from fontforge_pipeline.inputs.sample_dataset import SampleDataset
from fontforge_pipeline.models.device import select_device
from fontforge_pipeline.models.generator import (
    PAPER_ARCHITECTURE,
    Generator,
    build_patch_discriminator,
    translate_images,
)
from fontforge_pipeline.rendering.font_fallback import select_source_font
from fontforge_pipeline.training.direct_trainer import DISCRIMINATOR_WIDTHS
from fontforge_pipeline.training.pairing import pair_samples
from fontforge_pipeline.training.schedules import iterate_by_steps
from fontforge_pipeline.training.train_direct import DirectTrainingLoop

EVALUATION_COUNT = 6  # The number of rows in the paper's Table 5.
SHEET_GLYPH_COUNT = 16
MA = "Ma Shan Zheng"
WANG = "Wang Xizhi"
DIRECT_MODELS = {
    "Full model": {"involution": True, "res_sa": True},
    "Pix2Pix": {"involution": False, "res_sa": False},
    "Without involution": {"involution": False, "res_sa": True},
    "Without Res-SA": {"involution": True, "res_sa": False},
}
SOURCE_FONTS = {"Kai": None, "Hei": "simhei"}
TABLES = {  # Each row is one run: the dataset, the source font and the model.
    "Table 1, involution": [(MA, "Kai", "Without involution"), (MA, "Kai", "Full model")],
    "Table 2, Res-SA": [(MA, "Kai", "Without Res-SA"), (MA, "Kai", "Full model")],
    "Table 3, source font": [
        (MA, source, model) for source in SOURCE_FONTS for model in ("Pix2Pix", "Full model")
    ],
    "Table 4, methods": [
        *((MA, "Kai", model) for model in ("Blank", "Source", "Pix2Pix", "Full model", "Guided")),
        *((WANG, "Kai", model) for model in ("Blank", "Source", "Full model", "Guided")),
    ],
}


@cache
def load_pairs(directory: Path, font: str | None, size_px: int) -> NDArray[np.uint8]:
    return pair_samples(SampleDataset(directory), font, size_px).images


@dataclass(frozen=True)
class Experiment:
    dataset_directories: dict[str, Path]
    output_directory: Path
    size_px: int
    steps: int

    def get_results(self, dataset: str, source: str, model: str) -> list[Similarity]:
        """Return the test metrics of each evaluation during a run, from the cache if possible."""
        name = f"{dataset} {source} {model} {self.size_px} {self.steps}".replace(" ", "_")
        cache_path = self.output_directory / f"{name}.json"
        if not cache_path.exists():
            start_time = time.process_time()
            directory = self.dataset_directories[dataset]
            sheet_path = cache_path.with_suffix(".png")
            if model == "Guided":
                results = self._run_guided(directory, sheet_path)
            else:
                results = self._run_direct(directory, source, model, sheet_path)
            cache_path.write_text(json.dumps([asdict(result) for result in results]))
            seconds = time.process_time() - start_time
            print(f"{name}: {seconds:.0f} s of CPU, {results[-1]}", flush=True)
        return [Similarity(*fields.values()) for fields in json.loads(cache_path.read_text())]

    def _run_direct(
        self, directory: Path, source: str, model: str, sheet_path: Path
    ) -> list[Similarity]:
        font, _ = select_source_font(SOURCE_FONTS[source])
        sources, samples = load_pairs(directory / "test", font, self.size_px).swapaxes(0, 1) / 255
        if model == "Blank":
            return [compute_similarity(np.zeros_like(sources), samples)]
        if model == "Source":
            return [compute_similarity(sources, samples)]
        train_pairs = load_pairs(directory / "train", font, self.size_px)
        torch.manual_seed(0)
        device = select_device()
        generator = Generator(replace(PAPER_ARCHITECTURE, **DIRECT_MODELS[model]))
        discriminator = build_patch_discriminator(2, DISCRIMINATOR_WIDTHS["paper"])
        loop = DirectTrainingLoop(generator.to(device), discriminator.to(device))
        steps = loop.run_steps(train_pairs, iterate_by_steps(self.steps), np.random.default_rng(0))
        results = []
        for step_count, _ in enumerate(steps, 1):
            if step_count * EVALUATION_COUNT % self.steps < EVALUATION_COUNT:
                generated = translate_images(generator, sources)
                results.append(compute_similarity(generated, samples))
                rows = [np.hstack(row[:SHEET_GLYPH_COUNT]) for row in (sources, generated, samples)]
                coverage_to_image(np.vstack(rows)).save(sheet_path)
        return results

    def _run_guided(self, directory: Path, sheet_path: Path) -> list[Similarity]:
        style_path = sheet_path.with_suffix(".safetensors")
        settings = api.TrainingSettings(steps=self.steps, name="Guided")
        api.train(directory / "train", style_path, settings)
        result = api.evaluate(
            style_path, directory / "test", sheet=sheet_path, size_px=self.size_px
        )
        return [result.style]


def format_cells(result: Similarity) -> str:
    note = " (collapsed: inconclusive)" if result.collapsed and result.foreground_ratio else ""
    return (
        f"{result.ssim:.3f} | {result.psnr:.2f} | {result.iou:.3f} | "
        f"{result.foreground_ratio:.2f}{note}"
    )


def print_tables(results: dict[tuple[str, str, str], list[Similarity]], steps: int) -> None:
    metric_columns = "SSIM | PSNR | IoU | Foreground ratio |\n" + "|---" * 7 + "|"
    for title, runs in TABLES.items():
        print(f"\n{title}\n\n| Dataset | Source | Model | {metric_columns}")
        for run in runs:
            print(f"| {' | '.join(run)} | {format_cells(results[run][-1])} |")
    print(f"\nTable 5, training time\n\n| Dataset | Source | Steps | {metric_columns}")
    for dataset in (MA, WANG):
        for evaluation_number, result in enumerate(results[dataset, "Kai", "Full model"], 1):
            step_count = steps * evaluation_number // EVALUATION_COUNT
            print(f"| {dataset} | Kai | {step_count} | {format_cells(result)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("font")
    parser.add_argument("wang_directory", type=Path)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--full-size", action="store_true", help="256 px instead of 64")
    parser.add_argument("--steps", type=int, default=5400, help="the paper's best is 450,000")
    options = parser.parse_args()
    ma_directory = options.output_directory / "samples"
    if not ma_directory.exists():
        write_splits(options.font, ma_directory, {"test": slice(200), "train": slice(200, 2000)})
    experiment = Experiment(
        dataset_directories={MA: ma_directory, WANG: options.wang_directory},
        output_directory=options.output_directory,
        size_px=256 if options.full_size else 64,
        steps=options.steps,
    )
    unique_runs = dict.fromkeys(run for runs in TABLES.values() for run in runs)
    ordered_runs = sorted(unique_runs, key=lambda run: "Guided" in run)
    print_tables({run: experiment.get_results(*run) for run in ordered_runs}, options.steps)


if __name__ == "__main__":
    main()
