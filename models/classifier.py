"""A small classifier that predicts which character a glyph shows.

The structural rules check that every stroke is present. The classifier detects a glyph that has all
its strokes but resembles another character.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from fontforge_pipeline.charsets.reference import get_stroke_counts
from fontforge_pipeline.charsets.sets import get_frequency_rank
from fontforge_pipeline.core.array_types import FloatArray, Strokes
from fontforge_pipeline.core.geometry import fit_to_em
from fontforge_pipeline.core.raster import rasterize_strokes, sdf_to_coverage
from fontforge_pipeline.models.device import copy_for_inference, get_compute_dtype
from fontforge_pipeline.models.extractor.aligner import downsample_coverage
from fontforge_pipeline.models.layers import build_conv_block

CLASSIFIER_WEIGHTS_PATH = Path(__file__).with_name("reader.safetensors")
CLASSIFIER_INPUT_SIZE_PX = 48
_FILL_RATIO = 0.86  # The glyph's longer side, as a fraction of the input's side.
_EMBEDDING_SIZE = 128
_BATCH_SIZE = 4
_PROTOTYPE_INIT_STD = 0.02

# For legibility, a more frequent character's cosine gets a bonus of this weight times the
# difference in log(frequency rank + offset).
_FREQUENCY_PRIOR_WEIGHT = 0.08
_FREQUENCY_RANK_OFFSET = 300
# A margin below this value is subtracted from the legibility again, with this weight.
_SAFE_MARGIN = 0.03
_LOW_MARGIN_PENALTY = 6


class CharacterClassifier(nn.Module):
    """An embedding network, with one prototype for each character that has reference strokes."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            build_conv_block(1, 32, 2),
            build_conv_block(32, 64, 2),
            build_conv_block(64, 64),
            build_conv_block(64, 128, 2),
            build_conv_block(128, 128),
            build_conv_block(128, 192, 2),
            nn.Flatten(),
            nn.Linear(192 * 9, _EMBEDDING_SIZE, bias=False),
            nn.BatchNorm1d(_EMBEDDING_SIZE),
        )
        prototypes = _PROTOTYPE_INIT_STD * torch.randn(len(get_stroke_counts()), _EMBEDDING_SIZE)
        self.prototypes = nn.Parameter(prototypes)

    def forward(self, images: Tensor) -> Tensor:
        """Map (batch, 1, size, size) coverage to embeddings of unit length."""
        embeddings = self.body(images.contiguous(memory_format=torch.channels_last))
        return functional.normalize(embeddings.float())


def make_classifier_input(coverage: FloatArray) -> FloatArray:
    """Crop `coverage` to its foreground, and center that in CLASSIFIER_INPUT_SIZE_PX pixels."""
    image = Image.fromarray((255 * coverage).astype(np.uint8))
    image = image.crop(image.point(lambda value: value > 127).getbbox())
    side_px = round(max(image.size) / _FILL_RATIO)
    square = Image.new("L", (side_px, side_px))
    square.paste(image, ((side_px - image.width) // 2, (side_px - image.height) // 2))
    square = square.resize((CLASSIFIER_INPUT_SIZE_PX,) * 2, Image.Resampling.BOX)
    return np.asarray(square, np.float32) / 255


def render_classifier_input(strokes: Strokes) -> FloatArray:
    """Rasterize `strokes` as an input for the classifier, with 2 × 2 supersampling."""
    raster = rasterize_strokes(fit_to_em(strokes, _FILL_RATIO), 2 * CLASSIFIER_INPUT_SIZE_PX, 0.5)
    return downsample_coverage(sdf_to_coverage(raster.sdf_px), CLASSIFIER_INPUT_SIZE_PX)


@dataclass(frozen=True)
class Classification:
    cosine_similarity: float  # With the intended character's prototype.
    margin: float  # That cosine minus `top_other_class`'s; negative if the glyph is misclassified.
    top_other_class: str


def classify_glyph(char: str, image: FloatArray) -> Classification:
    """Classify `image`, a classifier input that is intended to show `char`."""
    return _make_classification(char, next(_compute_cosines([image])))


def compute_legibility(chars: str, glyphs: Sequence[Strokes]) -> list[float]:
    """Return each glyph's cosine with its character plus its margin, minus a low-margin penalty.

    Characters that are more frequent than the intended one get a bonus, which lowers the margin.
    """
    log_ranks = _get_log_frequency_ranks()
    images = [render_classifier_input(strokes) for strokes in glyphs]
    legibilities = []
    for char, cosines in zip(chars, _compute_cosines(images), strict=True):
        rank_differences = (log_ranks[_get_class_chars().index(char)] - log_ranks).clip(0)
        result = _make_classification(char, cosines + _FREQUENCY_PRIOR_WEIGHT * rank_differences)
        penalty = _LOW_MARGIN_PENALTY * max(0, _SAFE_MARGIN - result.margin)
        legibilities.append(result.cosine_similarity + result.margin - penalty)
    return legibilities


def compute_cosine_similarities(images: FloatArray, chars: str) -> tuple[FloatArray, FloatArray]:
    """Return the (images, chars) cosines, and each image's largest cosine with any character."""
    class_indices = [_get_class_chars().index(char) for char in chars]
    selected_cosines = []
    max_cosines = []
    for cosines in _compute_cosines(images):
        selected_cosines.append(cosines[class_indices])
        max_cosines.append(cosines.max())
    return np.array(selected_cosines), np.array(max_cosines)


@cache
def _get_class_chars() -> str:
    return "".join(get_stroke_counts())


@cache
def _get_log_frequency_ranks() -> FloatArray:
    ranks = [get_frequency_rank(char) + _FREQUENCY_RANK_OFFSET for char in _get_class_chars()]
    return np.log(ranks, dtype=np.float32)


@cache
def _load_classifier() -> tuple[CharacterClassifier, Tensor]:
    """Return the bundled network, prepared for CPU inference, and its normalized prototypes."""
    classifier = CharacterClassifier()
    classifier.load_state_dict(load_file(CLASSIFIER_WEIGHTS_PATH))
    for block in classifier.eval().body:
        if isinstance(block, nn.Sequential):
            conv, norm, _ = block
            assert isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
            block[0] = fuse_conv_bn_eval(conv, norm)
            block[1] = nn.Identity()
    cpu = torch.device("cpu")
    prototypes = functional.normalize(classifier.prototypes.detach()).to(get_compute_dtype(cpu))
    return copy_for_inference(classifier, cpu), prototypes


@torch.inference_mode()
def _compute_cosines(images: Sequence[FloatArray] | FloatArray) -> Iterator[FloatArray]:
    """Yield each image's cosines with the prototypes of all characters."""
    classifier, prototypes = _load_classifier()
    # With a constant batch size, an image's floating-point rounding is always the same.
    batch_shape = (_BATCH_SIZE, 1, CLASSIFIER_INPUT_SIZE_PX, CLASSIFIER_INPUT_SIZE_PX)
    batch = np.zeros(batch_shape, np.float32)
    for start in range(0, len(images), _BATCH_SIZE):
        batch_images = images[start : start + _BATCH_SIZE]
        batch[: len(batch_images), 0] = batch_images
        embeddings = classifier(torch.from_numpy(batch).to(prototypes.dtype)).to(prototypes.dtype)
        cosines = (prototypes @ embeddings.T).T
        yield from cosines[: len(batch_images)].float().contiguous().numpy()


def _make_classification(char: str, cosines: FloatArray) -> Classification:
    """Summarize one image's `cosines`. The entry for `char` is overwritten."""
    class_chars = _get_class_chars()
    class_index = class_chars.index(char)
    cosine = float(cosines[class_index])
    cosines[class_index] = -1
    other_index = int(cosines.argmax())
    return Classification(cosine, cosine - float(cosines[other_index]), class_chars[other_index])
