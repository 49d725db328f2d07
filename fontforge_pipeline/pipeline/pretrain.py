"""The steps of `calli-font pretrain`, on a corpus's work directory. Each yields lines to report."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.ownership import is_style_file, require_replaceable, write_outputs
from fontforge_pipeline.core.parallel import raise_mmap_threshold
from fontforge_pipeline.core.progress import ProgressCallback
from fontforge_pipeline.models.attributes import Attribute
from fontforge_pipeline.models.device import select_device
from fontforge_pipeline.models.extractor.weights import ALIGNER_WEIGHTS_PATH
from fontforge_pipeline.training import pretraining
from fontforge_pipeline.training.corpus import Source, create_corpus, open_corpus, register_corpus
from fontforge_pipeline.training.datasets import make_mask_labeled_example
from fontforge_pipeline.training.labeled_glyphs import list_labeled_files
from fontforge_pipeline.training.stage_runner import run_stage
from fontforge_pipeline.training.style_export import export_styles

_MASK_REPEAT_COUNT = 4  # Glyphs with true masks are few, and the only exactly labeled real ones.


def register_sources(
    directory: Path,
    arguments: Sequence[str],
    aligner: Path | None,
    max_sample_count: int | None,
    device: str,
    progress: ProgressCallback,
) -> Iterator[str]:
    """Each of `arguments` is STYLE=PATH, or a PATH whose stem names the style."""
    select_device(device)
    sources = []
    for argument in arguments:
        if "=" in argument and not Path(argument).exists():
            sources.append(Source(*argument.split("=", 1)))
        else:
            sources.append(Source(Path(argument).stem, argument))
    corpus = create_corpus(directory, sources)
    for source, sample_count, table in register_corpus(
        corpus, aligner or ALIGNER_WEIGHTS_PATH, device, max_sample_count, progress
    ):
        confidence = table.attributes[:, Attribute.MEAN_CONFIDENCE].mean()
        yield (
            f"{source.path}: kept {len(table):,} of {sample_count:,}; "
            f"mean confidence {confidence:.3f}, overlap {table.overlap.mean():.3f}."
        )


def train_network(
    directory: Path,
    network: str,
    minutes: float,
    start: Path | None,
    masks: Path | None,
    focus: Sequence[str],
    device_name: str,
    progress: ProgressCallback,
) -> Iterator[str]:
    """`network` is "aligner", "strokes" or "renderer"."""
    corpus = open_corpus(directory)
    device = select_device(device_name)
    raise_mmap_threshold()
    torch.backends.cuda.matmul.allow_tf32 = True
    torch.backends.cudnn.benchmark = network == "renderer"  # Its shapes never change.
    if network == "aligner":
        start = start or ALIGNER_WEIGHTS_PATH
        paths = list_labeled_files(masks) if masks else []
        examples = [make_mask_labeled_example(start, path) for path in paths]
        labeled = [example for example in examples if example] * _MASK_REPEAT_COUNT
        stage = pretraining.prepare_aligner_stage(corpus, start, labeled, device, progress)
    elif network == "strokes":
        stage = pretraining.prepare_stroke_stage(corpus, start, focus, device)
    else:
        stage = pretraining.prepare_renderer_stage(corpus, start, device, progress)
    output = corpus.get_weights_path(network)
    fingerprint = hashlib.sha256(repr((corpus.sources, str(start), focus)).encode()).digest()
    yield from run_stage(stage, output, fingerprint, 60 * minutes, progress)
    yield f"Wrote {output}."


def export_networks(
    directory: Path, names: Sequence[str], assignments: Sequence[str], output: Path, force: bool
) -> Iterator[str]:
    """Each of `assignments` is STYLE.ATTRIBUTE=VALUE."""
    overrides = {}
    for assignment in assignments:
        try:
            key, value = assignment.split("=")
            name, attribute = key.rsplit(".", 1)
            overrides[name, Attribute[attribute.upper()]] = float(value)
        except (KeyError, ValueError) as error:
            choices = ", ".join(attribute.name.lower() for attribute in Attribute)
            raise CalliFontError(
                f"--attribute {assignment} must be STYLE.ATTRIBUTE=NUMBER, with one of {choices}."
            ) from error
    files = export_styles(open_corpus(directory), names, overrides)
    contents = {output / path: data for path, data in files.items()}
    require_replaceable(list(contents), force=force, is_own=is_style_file)
    write_outputs(contents)
    yield from (f"Wrote {path}." for path in contents)
