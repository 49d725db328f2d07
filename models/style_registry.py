"""Locate style files and read their metadata, without importing torch."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fontforge_pipeline.core.errors import CalliFontError

STYLES_DIRECTORY = Path(__file__).parent / "styles"
STYLE_SUFFIX = ".safetensors"
BASE_STYLE_PATH = Path(__file__).with_name("base.safetensors")  # The pretrained networks.
STYLE_FORMAT_VERSION = 3
METADATA_KEY = "calli-font"
MAX_STYLE_BYTES = 200_000_000


@dataclass(frozen=True)
class StyleMetadata:
    name: str  # The default family name of the style's fonts.
    chinese_name: str
    credit: str
    samples: int
    minutes: float
    seed: int


def get_bundled_styles() -> dict[str, Path]:
    return {path.stem: path for path in sorted(STYLES_DIRECTORY.glob(f"*{STYLE_SUFFIX}"))}


def locate_style(style: str | Path) -> Path:
    path = get_bundled_styles().get(str(style).lower(), Path(style))
    if not path.is_file():
        names = ", ".join(get_bundled_styles())
        raise CalliFontError(
            f"There is no style {str(style)!r}. Give a style file or one of: {names}."
        )
    return path


def read_style_header(data: bytes, name: str) -> tuple[StyleMetadata, dict[str, Any]]:
    """Parse the JSON header of the safetensors `data`. `name` identifies the file in errors."""
    if METADATA_KEY.encode() not in data or data[8:9] != b"{":
        raise CalliFontError(f"{name} is not a calli-font style. Make one with `calli-font train`.")
    try:
        header_end = 8 + int.from_bytes(data[:8], "little")  # The first 8 bytes are its length.
        header = json.loads(json.loads(data[8:header_end])["__metadata__"][METADATA_KEY])
        if header["format"] > STYLE_FORMAT_VERSION:
            raise CalliFontError(
                f"{name} is in a newer format ({header['format']}). Upgrade calli-font."
            )
        metadata = StyleMetadata(**header["about"])
        # This raises unless all three are strings that UTF-8 can encode.
        "".join((metadata.name, metadata.chinese_name, metadata.credit)).encode()
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise CalliFontError(f"{name} is truncated or damaged. Copy or train it again.") from error
    return metadata, header
