"""The base class of the guided and the direct training method."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import nn

from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.settings import TrainingSettings
from fontforge_pipeline.inputs.sample_dataset import SampleDataset
from fontforge_pipeline.models.device import select_device
from fontforge_pipeline.models.style import Style
from fontforge_pipeline.models.style_registry import StyleMetadata
from fontforge_pipeline.training.schedules import PIX2PIX_LOSS_NAMES, TrainingStep

MIN_SAMPLE_COUNT = 5
_MAX_VALIDATION_SAMPLES = 8
_CHARS_PER_VALIDATION_SAMPLE = 25
_MAX_NOTES_IN_ERROR = 10


class Trainer(ABC):
    """The samples, networks and optimizers of one run. A subclass's constructor reads the samples.

    A checkpoint stores `networks` by key and `optimizers` by index, so both must be complete when
    the constructor returns.
    """

    loss_names: tuple[str, ...] = PIX2PIX_LOSS_NAMES
    networks: dict[str, nn.Module]
    optimizers: list[torch.optim.Optimizer]
    chars: str  # The label of each usable sample.
    notes: list[str]  # A message for each sample that was skipped or relabeled.

    def __init__(self, settings: TrainingSettings) -> None:
        torch.manual_seed(settings.seed)
        self.rng = np.random.default_rng(settings.seed)
        self.device = select_device(settings.device)
        self.optimizers = []

    def require_min_samples(self, dataset: SampleDataset) -> None:
        if len(self.chars) < MIN_SAMPLE_COUNT:
            reasons = "".join(f"\n{note}" for note in self.notes[:_MAX_NOTES_IN_ERROR])
            raise CalliFontError(
                f"{dataset.source} has {len(self.chars)} usable samples; "
                f"training needs {MIN_SAMPLE_COUNT}.{reasons}"
            )

    def split_validation(self, is_low_quality: Sequence[bool]) -> tuple[list[int], list[int]]:
        """Return the indices of the training samples and of the validation samples.

        The two share no character, unless all samples show the same one. Validation prefers
        characters with few samples, and then samples that are not `is_low_quality`.
        """
        sample_counts = Counter(self.chars)
        indices = sorted(
            self.rng.permutation(len(self.chars)).tolist(),
            key=lambda index: (sample_counts[self.chars[index]], is_low_quality[index]),
        )
        validation_count = min(
            _MAX_VALIDATION_SAMPLES, math.ceil(len(sample_counts) / _CHARS_PER_VALIDATION_SAMPLE)
        )
        validation_by_char = {self.chars[index]: index for index in indices[:validation_count]}
        train_indices = [index for index in indices if self.chars[index] not in validation_by_char]
        return train_indices or indices, list(validation_by_char.values())

    @abstractmethod
    def get_fingerprint(self) -> bytes:
        """Return bytes that differ whenever the samples differ."""

    @abstractmethod
    def run_steps(self, schedule: Iterable[float]) -> Iterator[TrainingStep]:
        """Train the networks in place, one step for each progress value in `schedule`."""

    @abstractmethod
    def render_preview(self) -> FloatArray:
        """Return coverage, 0 to 1: a row of validation samples above their generated glyphs."""

    @abstractmethod
    def build_style(self, metadata: StyleMetadata) -> Style:
        """Return a style with the current weights."""


def make_start_error(settings: TrainingSettings) -> CalliFontError:
    return CalliFontError(
        f"The generator of --start {settings.start} has another method or preset than "
        f"--method {settings.method} --preset {settings.preset}. Use the options that it "
        "was trained with, including --no-involution and --no-res-sa."
    )
