"""Write data/decompositions.txt from Gavin Grover's CJK Decomposition Data.

python -m fontforge_pipeline.charsets.pack_decompositions CJK_DECOMP_TXT
"""

import re
import sys
import unicodedata
from pathlib import Path

from fontforge_pipeline.charsets.components import DECOMPOSITIONS_PATH
from fontforge_pipeline.charsets.reference import get_stroke_counts

Decompositions = dict[str, tuple[str, list[str]]]  # By part: its configuration and constituents.

_HEADER = """\
# Each line has one character, followed by its components at every depth.
# Derived by pack_decompositions.py from the CJK Decomposition Data by Gavin Grover
# (github.com/amake/cjk-decomp), which is available under the LGPL 3.0 among other licenses.
"""
_RECORD_PATTERN = re.compile(r"^(.+):(.+)\((.*)\)$", re.MULTILINE)
# The constituent is rotated, reflected or reshaped, so it is no longer that component.
_RESHAPING_PATTERN = re.compile(r"rot|ref|mo|msp|mc")
# The constituents are separate, or the part is a positional form such as ⺮ of 竹.
_SEPARABLE_PATTERN = re.compile(r"a|d|stl|m[elrtb]+")
_RADICALS = frozenset(
    unicodedata.normalize("NFKC", "".join(map(chr, range(0x2E80, 0x2FD6))))  # Both radical blocks.
    + "讠钅饣纟礻衤犭扌忄氵辶阝艹贝车见页鸟鱼"  # Radical forms encoded as unified ideographs.
)
_STROKE_BLOCK = range(0x31C0, 0x31F0)


def parse_decompositions(text: str) -> Decompositions:
    return {
        part: (configuration, constituents.split(",") if constituents else [])
        for part, configuration, constituents in _RECORD_PATTERN.findall(text)
    }


def collect_components(char: str, decompositions: Decompositions) -> set[str]:
    """Return the components of `char`. A radical of connected strokes, such as 日, has none."""
    visited_parts = {char}
    pending_parts = [char]
    while pending_parts:
        part = pending_parts.pop()
        configuration, constituents = decompositions.get(part, ("", []))
        is_atomic = part in _RADICALS and not _SEPARABLE_PATTERN.fullmatch(configuration)
        if not is_atomic and not _RESHAPING_PATTERN.match(configuration):
            pending_parts.extend(set(constituents) - visited_parts)
            visited_parts.update(constituents)
    # A part that Unicode does not encode has a five-digit number as its name.
    encoded_parts = {part for part in visited_parts - {char} if len(part) == 1}
    return {part for part in encoded_parts if ord(part) not in _STROKE_BLOCK}


def pack_decompositions(source_path: Path) -> None:
    decompositions = parse_decompositions(source_path.read_text("utf-8"))
    decompositions["⻊"] = ("ml", ["足"])  # The source does not relate this left form to 足.
    lines = [
        char + "".join(sorted(collect_components(char, decompositions))) + "\n"
        for char in sorted(get_stroke_counts())
    ]
    DECOMPOSITIONS_PATH.write_bytes((_HEADER + "".join(lines)).encode())


if __name__ == "__main__":
    pack_decompositions(Path(sys.argv[1]))
