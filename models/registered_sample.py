"""A writer's sample of one character, as strokes."""

from dataclasses import dataclass

import numpy as np

from fontforge_pipeline.core.array_types import FloatArray, Strokes
from fontforge_pipeline.core.geometry import has_connector


@dataclass(frozen=True, eq=False)
class RegisteredSample:
    """Coordinates are those of the square that frames the sample's ink."""

    char: str
    strokes: Strokes
    connectors: Strokes  # From each stroke's end to the next one's start; all zero where none.
    confidence: FloatArray  # Of each stroke's registration, 0 to 1.
    bitmap_png: bytes = b""  # The cleaned sample in the same square, if it was kept.

    @property
    def all_strokes(self) -> Strokes:
        return np.concatenate([self.strokes, self.connectors[has_connector(self.connectors)]])
