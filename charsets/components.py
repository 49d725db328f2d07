"""Find the characters that contain a component, for the review's filter."""

import unicodedata
from functools import cache

from fontforge_pipeline.charsets.sets import DATA_DIRECTORY

DECOMPOSITIONS_PATH = DATA_DIRECTORY / "decompositions.txt"


@cache
def _read_decompositions() -> list[str]:
    """Return one string for each character: the character, then all of its components."""
    lines = DECOMPOSITIONS_PATH.read_text("utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def find_chars_with_component(component: str) -> str:
    """Return the characters with reference strokes that are, or contain, `component`."""
    unified_component = unicodedata.normalize("NFKC", component)  # A Kangxi radical's ideograph.
    return "".join(line[0] for line in _read_decompositions() if unified_component in line)
