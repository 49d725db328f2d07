"""The identity of a build: what must be equal for two fonts to share a glyph's outline."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import PureWindowsPath
from typing import Any

from fontforge_pipeline.core.font_metrics import UNITS_PER_EM
from fontforge_pipeline.core.settings import WEIGHT_CLASSES


@dataclass(frozen=True)
class BuildIdentity:
    """The style is identified by name, so a retrained style has the same identity."""

    style: str
    weight: int = WEIGHT_CLASSES["regular"]
    units_per_em: int = UNITS_PER_EM

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "BuildIdentity":
        """Raise LookupError, TypeError or ValueError if `fields` is invalid."""
        if not isinstance(fields["style"], str):
            raise TypeError(f"style must be a string, not {fields['style']!r}")
        return cls(fields["style"], int(fields["weight"]), int(fields["units_per_em"]))

    def __str__(self) -> str:
        return f"style {self.style}, weight {self.weight}, {self.units_per_em} units per em"


def make_build_identity(
    style: str, weight: int, units_per_em: int = UNITS_PER_EM, completed_font: str | None = None
) -> BuildIdentity:
    """`style` is a bundled style's name or a path. `completed_font` is the input of `complete`.

    The style that `complete` trains is named after its output, so the input font identifies it.
    """
    if completed_font:
        return BuildIdentity(f"learned from {_get_file_name(completed_font)}", weight, units_per_em)
    return BuildIdentity(_get_file_name(style).removesuffix(".safetensors"), weight, units_per_em)


def _get_file_name(path: str) -> str:
    # A report may come from another system, and this class accepts both separators.
    return PureWindowsPath(path).name.encode(errors="backslashreplace").decode()
