"""The paper's method: train the generator to translate a source font's glyphs to the samples."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.progress import ProgressCallback
from fontforge_pipeline.core.settings import TrainingSettings
from fontforge_pipeline.inputs.fonts import locate_font
from fontforge_pipeline.inputs.sample_dataset import SampleDataset
from fontforge_pipeline.models.generator import (
    DIRECT_PRESETS,
    Generator,
    build_patch_discriminator,
    translate_images,
)
from fontforge_pipeline.models.style import DirectStyle
from fontforge_pipeline.models.style_registry import StyleMetadata
from fontforge_pipeline.rendering.font_fallback import select_source_font
from fontforge_pipeline.training.pairing import pair_samples
from fontforge_pipeline.training.schedules import TrainingStep
from fontforge_pipeline.training.style_loading import load_style
from fontforge_pipeline.training.train_direct import DirectTrainingLoop
from fontforge_pipeline.training.trainer import Trainer, make_start_error

DISCRIMINATOR_WIDTHS = {"default": 16, "paper": 64}  # By generator preset.


class DirectTrainer(Trainer):
    def __init__(
        self, dataset: SampleDataset, settings: TrainingSettings, progress: ProgressCallback
    ) -> None:
        super().__init__(settings)
        self.generator = _get_initial_generator(settings).to(self.device)
        source_font, font_note = select_source_font(settings.source_font)
        self._source_font_name = source_font and _get_portable_font_name(source_font)
        discriminator = build_patch_discriminator(2, DISCRIMINATOR_WIDTHS[settings.preset]).to(
            self.device
        )
        self._loop = DirectTrainingLoop(self.generator, discriminator)
        # "critic" is the discriminator's key in stored checkpoints.
        self.networks = {"generator": self.generator, "critic": discriminator}
        self.optimizers = self._loop.optimizers
        pairs = pair_samples(dataset, source_font, settings.size_px, progress)
        self.chars = pairs.chars
        self.notes = [font_note, *pairs.notes] if font_note else pairs.notes
        self.require_min_samples(dataset)
        train_indices, validation_indices = self.split_validation([False] * len(self.chars))
        self._train_pairs = pairs.images[train_indices]
        self._validation_pairs = pairs.images[validation_indices] / 255

    def get_fingerprint(self) -> bytes:
        return self._train_pairs.tobytes()

    def run_steps(self, schedule: Iterable[float]) -> Iterator[TrainingStep]:
        return self._loop.run_steps(self._train_pairs, schedule, self.rng)

    def render_preview(self) -> FloatArray:
        samples = self._validation_pairs[:, 1]
        generated = translate_images(self.generator, self._validation_pairs[:, 0])
        return np.vstack([np.hstack(list(samples)), np.hstack(list(generated))])

    def build_style(self, metadata: StyleMetadata) -> DirectStyle:
        size_px = self._train_pairs.shape[-1]
        return DirectStyle(metadata, self.generator, size_px, self._source_font_name, self.chars)


def _get_initial_generator(settings: TrainingSettings) -> Generator:
    architecture = replace(
        DIRECT_PRESETS[settings.preset], involution=settings.involution, res_sa=settings.res_sa
    )
    if settings.start in ("base", "nothing"):
        return Generator(architecture)
    start = load_style(settings.start)
    if not isinstance(start, DirectStyle) or start.generator.architecture != architecture:
        raise make_start_error(settings)
    return start.generator


def _get_portable_font_name(font: str) -> str:
    """Return the file name and face index without the directory, because styles are shared."""
    path, face_index = locate_font(font)
    return f"{path.name}#{face_index}"
