"""Train the evaluator's networks: python -m fontforge_pipeline.cli.train_evaluator --help"""

import time
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

import click
import numpy as np
import torch

from fontforge_pipeline.charsets.reference import get_stroke_counts, has_reference
from fontforge_pipeline.cli.console import print_warning, show_progress_bars
from fontforge_pipeline.cli.main import CommandGroup
from fontforge_pipeline.cli.options import force_option
from fontforge_pipeline.core.files import write_files
from fontforge_pipeline.core.ownership import require_replaceable
from fontforge_pipeline.core.parallel import map_parallel
from fontforge_pipeline.core.progress import track_progress
from fontforge_pipeline.inputs.sample_dataset import SampleDataset
from fontforge_pipeline.models.classifier import CharacterClassifier
from fontforge_pipeline.models.device import report_out_of_memory, select_device
from fontforge_pipeline.models.extractor.aligner import Aligner
from fontforge_pipeline.models.extractor.biconv import BICONV_PRESETS, BiConvExtractNet
from fontforge_pipeline.models.extractor.weights import (
    encode_network,
    is_network_file,
    load_aligner,
)
from fontforge_pipeline.training.datasets import (
    make_classifier_example,
    make_mask_example,
    make_mask_labeled_example,
    make_pseudo_labeled_example,
)
from fontforge_pipeline.training.labeled_glyphs import list_labeled_files
from fontforge_pipeline.training.schedules import ProgressScheduler, iterate_by_time
from fontforge_pipeline.training.train_aligner import AlignerTrainer, AlignerTrainingConfig
from fontforge_pipeline.training.train_biconv import train_biconv
from fontforge_pipeline.training.train_classifier import (
    synthesize_classifier_examples,
    train_classifier,
)

Source = TypeVar("Source")
Example = TypeVar("Example")

_EXISTING_PATH = click.Path(exists=True, path_type=Path)
_MAX_SAMPLES_PER_DATASET = 1500
_AUGMENTATIONS_PER_GLYPH = 5
_MIN_SOURCES_PER_PROCESS = 100
_ALIGNER_LEARNING_RATE = 1.5e-3
_ALIGNER_FINE_TUNING_LEARNING_RATE = 1e-3
_SAVE_INTERVAL_S = 60

_output_option = click.option("-o", "--output", required=True, type=Path)
_masks_option = click.option(
    "--masks", type=_EXISTING_PATH, help="A directory of glyphs with their strokes' masks."
)


@click.group(cls=CommandGroup, context_settings={"show_default": True})
def main() -> None:
    """Train the networks with which the evaluator finds strokes and classifies glyphs."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)


@main.command("aligner")
@click.argument("samples", nargs=-1)
@_output_option
@click.option("--minutes", default=20.0)
@click.option("--start", type=_EXISTING_PATH, help="The initial weights, which also label SAMPLES.")
@_masks_option
@force_option
def run_aligner_training(
    samples: tuple[str, ...],
    output: Path,
    minutes: float,
    start: Path | None,
    masks: Path | None,
    force: bool,
) -> None:
    """Train the aligner on synthetic handwriting and on any sample directories or fonts."""
    require_replaceable([output], force=force, is_own=is_network_file)
    if not start and (samples or masks):
        raise click.UsageError("SAMPLES and --masks require --start, whose weights label them.")
    examples = []
    if start and masks:
        make_example = partial(make_mask_labeled_example, start)
        examples += _collect_examples("masks", make_example, list_labeled_files(masks))
    for dataset in map(SampleDataset, samples):
        assert start
        entries = dataset.entries[:: len(dataset.entries) // _MAX_SAMPLES_PER_DATASET + 1]
        make_example = partial(make_pseudo_labeled_example, dataset, start)
        examples += _collect_examples(dataset.source, make_example, entries)
    network = deepcopy(load_aligner(start)) if start else Aligner()
    learning_rate = _ALIGNER_FINE_TUNING_LEARNING_RATE if start else _ALIGNER_LEARNING_RATE
    rng = np.random.default_rng(len(examples))
    config = AlignerTrainingConfig(learning_rate=learning_rate)
    trainer = AlignerTrainer(network, examples, config, select_device())
    scheduler = ProgressScheduler(trainer.optimizers)

    def run_steps() -> Iterator[tuple[float, float]]:
        for progress in iterate_by_time(60 * minutes):
            scheduler.set_progress(progress)
            yield progress, trainer.run_step(rng)["error"]

    _run_and_save(run_steps(), network, output)


@main.command("biconv")
@_output_option
@click.option("--minutes", default=8.0)
@_masks_option
@click.option("--invented", "synthetic_count", default=1500, help="The number of synthetic glyphs.")
@click.option("--preset", default="small", type=click.Choice(list(BICONV_PRESETS)))
@click.option("--lstm/--no-lstm", default=True, help="Whether the ConvLSTM keeps its state.")
@force_option
def run_biconv_training(
    output: Path,
    minutes: float,
    masks: Path | None,
    synthetic_count: int,
    preset: str,
    lstm: bool,
    force: bool,
) -> None:
    """Train BiConvExtractNet on the strokes that the bundled aligner registers."""
    require_replaceable([output], force=force, is_own=is_network_file)
    architecture = replace(BICONV_PRESETS[preset], recurrent=lstm)
    make_example = partial(make_mask_example, architecture.size)
    paths = list_labeled_files(masks) if masks else []
    sources = [(path, seed) for seed, path in enumerate(paths * _AUGMENTATIONS_PER_GLYPH)]
    real_examples = _collect_examples("masks", make_example, sources)
    synthetic_examples = _collect_examples("synthetic glyphs", make_example, range(synthetic_count))
    network = BiConvExtractNet(architecture).to(select_device())
    schedule = iterate_by_time(60 * minutes)
    rng = np.random.default_rng(0)
    steps = train_biconv(network, schedule, synthetic_examples, real_examples, rng)
    _run_and_save(steps, network, output)


@main.command("reader")
@click.argument("samples", nargs=-1)
@_output_option
@click.option("--minutes", default=12.0)
@force_option
def run_classifier_training(
    samples: tuple[str, ...], output: Path, minutes: float, force: bool
) -> None:
    """Train the classifier on synthetic handwriting and on any sample directories or fonts."""
    require_replaceable([output], force=force, is_own=is_network_file)
    examples_by_char = _collect_examples(
        "synthetic glyphs", synthesize_classifier_examples, list(get_stroke_counts())
    )
    examples = list(chain.from_iterable(examples_by_char))
    for dataset in map(SampleDataset, samples):
        entries = [entry for entry in dataset.entries if entry.char and has_reference(entry.char)]
        make_example = partial(make_classifier_example, dataset)
        examples += _collect_examples(dataset.source, make_example, entries)
    network = CharacterClassifier().to(select_device())
    schedule = iterate_by_time(60 * minutes)
    steps = train_classifier(network, schedule, examples, np.random.default_rng(0))
    _run_and_save(steps, network, output)


def _collect_examples(
    name: str, make_example: Callable[[Source], Example | None], sources: Sequence[Source]
) -> list[Example]:
    """Apply `make_example` in parallel, and report how many results are not None."""
    with show_progress_bars() as progress:
        results = map_parallel(make_example, sources, _MIN_SOURCES_PER_PROCESS)
        results = track_progress(progress, "Labelling", results, len(sources))
        examples = [example for example in results if example is not None]
    print_warning(f"Kept {len(examples):,} of {len(sources):,} from {name}.")
    return examples


def _run_and_save(
    steps: Iterator[tuple[float, float]], network: torch.nn.Module, output: Path
) -> None:
    """Run `steps`. Save the weights and print the mean loss periodically, and save at the end."""
    next_save_time = time.monotonic() + _SAVE_INTERVAL_S
    losses = []
    with show_progress_bars() as report_progress, report_out_of_memory():
        for progress, loss in steps:
            report_progress("Training", progress)
            losses.append(loss)
            if time.monotonic() > next_save_time:
                write_files({output: encode_network(network)})
                print_warning(f"{progress:.0%}: {np.mean(losses):.4f} over {len(losses)} steps")
                next_save_time = time.monotonic() + _SAVE_INTERVAL_S
                losses.clear()
    write_files({output: encode_network(network)})


if __name__ == "__main__":
    main()
