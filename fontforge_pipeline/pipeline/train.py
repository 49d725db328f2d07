"""Train a style by either method, with periodic checkpoints."""

import hashlib
import time
from dataclasses import dataclass, replace
from pathlib import Path

from fontforge_pipeline.charsets.coverage import get_component_coverage, select_covering_chars
from fontforge_pipeline.compilation.names import validate_family_name
from fontforge_pipeline.core.files import coverage_to_image, encode_png
from fontforge_pipeline.core.ownership import (
    is_checkpoint_file,
    is_style_file,
    require_replaceable,
    write_outputs,
)
from fontforge_pipeline.core.progress import ProgressCallback, ignore_progress, log_duration
from fontforge_pipeline.core.settings import TrainingSettings
from fontforge_pipeline.inputs.sample_dataset import SampleDataset
from fontforge_pipeline.models.device import report_out_of_memory
from fontforge_pipeline.models.style_file import encode_style
from fontforge_pipeline.models.style_registry import StyleMetadata
from fontforge_pipeline.training.checkpoint import Checkpoint
from fontforge_pipeline.training.direct_trainer import DirectTrainer
from fontforge_pipeline.training.guided_trainer import GuidedTrainer
from fontforge_pipeline.training.loss_history import LossHistory
from fontforge_pipeline.training.schedules import iterate_by_steps, iterate_by_time
from fontforge_pipeline.training.trainer import Trainer

_CHECKPOINT_INTERVAL_S = 20.0
_FINAL_SAVE_S = 3.0  # Reserved at the end of `minutes`.
_SUGGESTED_CHAR_COUNT = 30
_MAX_DEFAULT_NAME_LENGTH = 23


@dataclass(frozen=True)
class TrainingResult:
    style: Path
    preview: Path
    losses: Path
    samples: int
    characters: int
    notes: list[str]  # A message for each sample that was skipped or relabeled.
    resumed: bool
    covered: float  # The fraction of GB2312's components that occur in the samples.
    write_next: str  # The characters whose samples would increase `covered` most.


@dataclass(frozen=True)
class _SidecarPaths:
    preview: Path
    loss_table: Path
    loss_chart: Path
    checkpoint: Path


def train(
    samples: str | Path | SampleDataset,
    output: str | Path,
    settings: TrainingSettings | None = None,
    progress: ProgressCallback = ignore_progress,
    *,
    force: bool = False,
) -> TrainingResult:
    """Train on a directory of labeled images, or on a font, and write one style file."""
    settings = settings or TrainingSettings()
    deadline_s = time.monotonic() + 60 * settings.minutes - _FINAL_SAVE_S
    output = Path(output)
    dataset = samples if isinstance(samples, SampleDataset) else SampleDataset(samples)
    paths = _prepare_outputs(output, dataset, force)
    family_name = settings.name or output.stem[:_MAX_DEFAULT_NAME_LENGTH].strip()
    for name in filter(None, (family_name, settings.chinese_name)):
        validate_family_name(name)

    trainer_class = GuidedTrainer if settings.method == "guided" else DirectTrainer
    history = LossHistory(trainer_class.loss_names)
    with report_out_of_memory():
        trainer = trainer_class(dataset, settings, progress)
        is_resumed = _run_training(trainer, history, settings, deadline_s, paths, progress)
        progress_files = _render_progress_files(trainer, history, paths)

    chars = trainer.chars
    credit = settings.credit.encode(errors="replace").decode()
    metadata = StyleMetadata(
        family_name, settings.chinese_name, credit, len(chars), settings.minutes, settings.seed
    )
    style_data = encode_style(trainer.build_style(metadata))
    write_outputs({output: style_data, **progress_files, paths.checkpoint: None})
    return TrainingResult(
        style=output,
        preview=paths.preview,
        losses=paths.loss_chart,
        samples=len(chars),
        characters=len(set(chars)),
        notes=[*(f"{file} is not an image." for file in dataset.other_files), *trainer.notes],
        resumed=is_resumed,
        covered=get_component_coverage(chars),
        write_next=select_covering_chars(_SUGGESTED_CHAR_COUNT, chars),
    )


def _prepare_outputs(output: Path, dataset: SampleDataset, force: bool) -> _SidecarPaths:
    """Validate every output path, and exclude a previous run's files from `dataset`."""
    require_replaceable([output], dataset.files, force=force, is_own=is_style_file)
    paths = _SidecarPaths(
        preview=output.with_suffix(".preview.png"),
        loss_table=output.with_suffix(".loss.csv"),
        loss_chart=output.with_suffix(".loss.png"),
        checkpoint=output.with_name(f"{output.name}.checkpoint"),
    )
    progress_paths = [paths.preview, paths.loss_table, paths.loss_chart]
    for path in (*progress_paths, paths.checkpoint):
        dataset.exclude_output(path)
    require_replaceable([paths.checkpoint], dataset.files, force=force, is_own=is_checkpoint_file)
    # These files are derived from a run, and those of older releases have no signature.
    has_previous_run = is_style_file(output) or is_checkpoint_file(paths.checkpoint)
    require_replaceable(progress_paths, dataset.files, force=force or has_previous_run)
    return paths


def _run_training(
    trainer: Trainer,
    history: LossHistory,
    settings: TrainingSettings,
    deadline_s: float,
    paths: _SidecarPaths,
    progress: ProgressCallback,
) -> bool:
    """Train in place. Return whether a checkpoint was resumed."""
    fingerprint = _compute_fingerprint(trainer, settings)
    checkpoint = Checkpoint(
        paths.checkpoint, fingerprint, trainer.networks, history, trainer.optimizers
    )
    restored_progress = checkpoint.restore_state()
    if settings.steps:
        schedule = iterate_by_steps(settings.steps, restored_progress or 0.0)
    else:
        schedule = iterate_by_time(deadline_s - time.monotonic(), restored_progress or 0.0)
    next_checkpoint_s = 0.0
    with log_duration("Training"):
        for step in trainer.run_steps(schedule):
            history.add_step(step)
            if time.monotonic() > next_checkpoint_s:
                state = checkpoint.encode_state(step.progress)
                progress_files = _render_progress_files(trainer, history, paths)
                write_outputs({paths.checkpoint: state, **progress_files})
                next_checkpoint_s = time.monotonic() + _CHECKPOINT_INTERVAL_S
            progress("Learning the brush", step.progress)
    return restored_progress is not None


def _compute_fingerprint(trainer: Trainer, settings: TrainingSettings) -> bytes:
    """Hash the samples and the settings that must be unchanged for a checkpoint to be resumed."""
    fixed_settings = replace(settings, minutes=1, device="", name="", chinese_name="", credit="")
    description = repr(fixed_settings) + trainer.chars
    return hashlib.sha256(description.encode() + trainer.get_fingerprint()).digest()


def _render_progress_files(
    trainer: Trainer, history: LossHistory, paths: _SidecarPaths
) -> dict[Path, bytes]:
    return {
        paths.preview: encode_png(coverage_to_image(trainer.render_preview())),
        paths.loss_table: history.encode_csv(),
        paths.loss_chart: history.encode_chart(),
    }
