"""Train the character classifier on synthetic handwriting and on fonts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from fontforge_pipeline.charsets.reference import get_reference, get_stroke_counts
from fontforge_pipeline.core.geometry import fit_to_em
from fontforge_pipeline.core.raster import CROP_FILL_RATIO
from fontforge_pipeline.models.classifier import (
    CLASSIFIER_INPUT_SIZE_PX,
    CharacterClassifier,
    render_classifier_input,
)
from fontforge_pipeline.models.device import enable_autocast, to_channels_last
from fontforge_pipeline.models.extractor.augmentation import deform_strokes, randomize_radii
from fontforge_pipeline.training.schedules import ScheduledOptimizer

ClassifierExample = tuple[str, NDArray[np.uint8]]  # A label, and a classifier input from 0 to 255.

# Larger deformations would train the classifier to accept glyphs that are hard to read.
_MAX_DEFORMATION_MAGNITUDE = 0.7
_ELASTIC_GRID_SIZE = 5


@dataclass(frozen=True)
class ClassifierTrainingConfig:
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    batch_size: int = 256
    logit_scale: float = 24.0  # From cosines to logits.
    # Standard deviations of the augmentations. Displacements are in units of half the image.
    affine_std: float = 0.055
    translation_factor: float = 0.4  # Multiplies `affine_std` for the translation.
    elastic_std: float = 0.025
    log_intensity_std: float = 0.3


DEFAULT_CLASSIFIER_TRAINING = ClassifierTrainingConfig()


def synthesize_classifier_examples(char: str, count: int = 8) -> list[ClassifierExample]:
    """Return `count` deformations of the reference strokes, seeded by `char`."""
    rng = np.random.default_rng(ord(char))
    examples = []
    for magnitude in rng.uniform(0, _MAX_DEFORMATION_MAGNITUDE, count):
        strokes = fit_to_em(deform_strokes(get_reference(char), magnitude, rng), CROP_FILL_RATIO)
        image = render_classifier_input(randomize_radii(strokes, magnitude, rng))
        examples.append((char, (255 * image).astype(np.uint8)))
    return examples


def train_classifier(
    classifier: CharacterClassifier,
    schedule: Iterable[float],
    examples: Sequence[ClassifierExample],
    rng: Generator,
    config: ClassifierTrainingConfig = DEFAULT_CLASSIFIER_TRAINING,
) -> Iterator[tuple[float, float]]:
    """Train in place, one step for each value in `schedule`. Yield the progress and error rate."""
    device = classifier.prototypes.device
    class_indices = {char: index for index, char in enumerate(get_stroke_counts())}
    labels = torch.tensor([class_indices[char] for char, _ in examples], device=device)
    images = torch.from_numpy(np.stack([image for _, image in examples])).to(device)
    parameters = to_channels_last(classifier.train()).parameters()
    optimizer = ScheduledOptimizer(
        torch.optim.AdamW(
            parameters, config.learning_rate, weight_decay=config.weight_decay, fused=True
        )
    )
    for progress in schedule:
        indices = torch.from_numpy(rng.integers(len(labels), size=config.batch_size)).to(device)
        batch = _augment_images(images[indices, None] / 255, config)
        with enable_autocast(device):
            cosines = classifier(batch) @ functional.normalize(classifier.prototypes).T
        loss = functional.cross_entropy(config.logit_scale * cosines.float(), labels[indices])
        optimizer.minimize_loss(loss, progress)
        yield progress, float((cosines.argmax(1) != labels[indices]).float().mean())
    classifier.eval()


def _augment_images(images: Tensor, config: ClassifierTrainingConfig) -> Tensor:
    """Apply a random affine map, elastic deformation and intensity to each image."""
    device = images.device

    def sample_noise(*shape: int) -> Tensor:
        return torch.randn(len(images), *shape, device=device)

    column_factors = torch.tensor([1, 1, config.translation_factor], device=device)
    affine_noise = config.affine_std * sample_noise(2, 3) * column_factors
    affine = torch.eye(2, 3, device=device) + affine_noise
    offsets = config.elastic_std * sample_noise(2, _ELASTIC_GRID_SIZE, _ELASTIC_GRID_SIZE)
    offsets = functional.interpolate(offsets, CLASSIFIER_INPUT_SIZE_PX, mode="bilinear")
    grid = functional.affine_grid(affine, list(images.shape), align_corners=False)
    warped = functional.grid_sample(images, grid + offsets.permute(0, 2, 3, 1), align_corners=False)
    intensities = (config.log_intensity_std * sample_noise(1, 1, 1)).exp()
    return (warped * intensities).clamp(max=1)
