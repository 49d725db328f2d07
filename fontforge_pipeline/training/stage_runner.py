"""Run a pretraining stage against the clock, with checkpoints from which it resumes."""

import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fontforge_pipeline.core.files import write_files
from fontforge_pipeline.core.progress import ProgressCallback
from fontforge_pipeline.models.device import report_out_of_memory
from fontforge_pipeline.models.extractor.weights import encode_network
from fontforge_pipeline.training.checkpoint import Checkpoint
from fontforge_pipeline.training.loss_history import LossHistory
from fontforge_pipeline.training.pretraining import Stage
from fontforge_pipeline.training.schedules import ProgressScheduler, iterate_by_time

_CHECKPOINT_INTERVAL_S = 60


def run_stage(
    stage: Stage, output: Path, fingerprint: bytes, seconds: float, progress: ProgressCallback
) -> Iterator[str]:
    """Train for what is left of `seconds`. At each checkpoint, write `output` and yield a line."""
    trainer = stage.trainer
    scheduler = ProgressScheduler(trainer.optimizers)
    checkpoint_path = output.with_name(f"{output.name}.checkpoint")
    checkpoint = Checkpoint(
        checkpoint_path, fingerprint, trainer.networks, LossHistory(()), trainer.optimizers
    )
    start = checkpoint.restore_state()
    if start is not None:
        yield f"Resuming at {start:.0%}."
    rng = np.random.default_rng(round((start or 0) * 2**32))
    losses: dict[str, list[float]] = defaultdict(list)
    next_checkpoint_s = time.monotonic() + _CHECKPOINT_INTERVAL_S
    with report_out_of_memory():
        for fraction in iterate_by_time(seconds, start or 0.0):
            scheduler.set_progress(fraction)
            for name, value in trainer.run_step(rng).items():
                losses[name].append(value)
            progress("Training", fraction)
            if time.monotonic() > next_checkpoint_s:
                state = checkpoint.encode_state(fraction)
                write_files({checkpoint_path: state, output: encode_network(stage.result)})
                yield _format_losses(stage, fraction, losses)
                losses.clear()
                next_checkpoint_s = time.monotonic() + _CHECKPOINT_INTERVAL_S
    write_files({output: encode_network(stage.result)})
    checkpoint_path.unlink(missing_ok=True)
    yield _format_losses(stage, 1, losses)


def _format_losses(stage: Stage, fraction: float, losses: dict[str, list[float]]) -> str:
    means = {name: float(np.mean(values)) for name, values in losses.items()}
    if stage.validate:
        means["held-out"] = stage.validate()
    return f"{fraction:.0%}: " + ", ".join(f"{name} {mean:.4f}" for name, mean in means.items())
