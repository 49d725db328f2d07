"""One character that is cropped from a page."""

from dataclasses import dataclass

from fontforge_pipeline.core.array_types import FloatArray


@dataclass(frozen=True, eq=False)
class CharacterCrop:
    char: str | None  # None if the text has no character for it.
    corners_px: FloatArray  # (4, 2): x and y on the page.
    coverage: FloatArray
    rejection_reason: str = ""  # Empty if the crop is accepted.
