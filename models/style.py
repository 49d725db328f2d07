"""A style in memory."""

from collections.abc import Mapping
from dataclasses import dataclass

from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.models.generator import Generator
from fontforge_pipeline.models.registered_sample import RegisteredSample
from fontforge_pipeline.models.renderer import Renderer
from fontforge_pipeline.models.stroke_model import StrokeModel
from fontforge_pipeline.models.style_registry import StyleMetadata


@dataclass(frozen=True, eq=False)
class StoredSamples:
    """The part of a guided style that does not depend on the networks."""

    metadata: StyleMetadata
    samples: tuple[RegisteredSample, ...]
    symbols: Mapping[str, bytes]  # The writer's own symbols, as PNGs like a sample's.

    @property
    def chars(self) -> str:
        return "".join(sample.char for sample in self.samples)


@dataclass(frozen=True, eq=False)
class GuidedStyle(StoredSamples):
    """The default method: a stroke model places strokes, and a renderer inks them."""

    stroke_model: StrokeModel
    renderer: Renderer
    embedding: FloatArray  # Selects the writer in the stroke model.
    brush: FloatArray  # Selects the writer in the renderer.
    attributes: FloatArray  # What generation asks of the stroke model; NaN for anything.


@dataclass(frozen=True, eq=False)
class DirectStyle:
    """The paper's method: a generator that turns a source font's glyph into the writer's."""

    metadata: StyleMetadata
    generator: Generator
    size_px: int
    source_font: str | None  # Its file's name and face; None for the built-in Kai.
    chars: str


Style = GuidedStyle | DirectStyle
