"""The rule for replacing files: without `force`, only calli-font's own unedited output.

Each file shows its origin in its content, so the rule holds after files are moved or copied.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.files import FileContent, read_bytes, require_writable, write_files
from fontforge_pipeline.core.signatures import SIGNED_SUFFIXES, add_signature, has_valid_signature

_FONT_SUFFIXES = (".otf", ".ttf", ".woff2")
_FONT_NOTICE = "by calli-font"
_NOTICE_NAME_IDS = (0, 10)  # The copyright of a built font, and the description of a completed one.
_SECONDS_PER_DAY = 86_400
_MAX_OUTPUT_BYTES = 1_000_000_000
_PREFIX_BYTES = 64


def require_replaceable(
    outputs: Iterable[Path],
    inputs: Iterable[Path] = (),
    *,
    force: bool,
    is_own: Callable[[Path], bool] | None = None,
) -> None:
    """Raise CalliFontError unless each output is writable, and is absent, empty or our own.

    `is_own` recognizes our own file, by default from the format that its suffix names. `force`
    skips that check, but never allows one of `inputs` to be replaced.
    """
    outputs = list(outputs)
    is_own = is_own or is_own_output
    require_writable(outputs, inputs)
    for path in outputs:
        if not force and path.exists() and path.stat().st_size and not is_own(path):
            raise CalliFontError(
                f"{path} exists, and is not an unedited output of this command. "
                "Choose another output, or use --force to replace it."
            )


def write_outputs(contents: Mapping[Path, FileContent]) -> None:
    """Write files atomically, signed so that `is_own_output` recognizes them later."""
    signed_contents = dict(contents)
    for path, content in contents.items():
        if isinstance(content, bytes) and path.suffix.lower() in SIGNED_SUFFIXES:
            signed_contents[path] = add_signature(content, path.suffix.lower())
    write_files(signed_contents)


def is_own_output(path: Path) -> bool:
    """Return whether `path` is a font, QA report, loss table or signed file of calli-font's."""
    suffix = path.suffix.lower()
    if not path.is_file():
        return False
    if suffix in _FONT_SUFFIXES:
        return _is_own_font(path)
    if suffix in SIGNED_SUFFIXES:
        return has_valid_signature(read_bytes(path, _MAX_OUTPUT_BYTES), suffix)
    prefix = _read_range(path, 0, _PREFIX_BYTES)
    if suffix == ".csv":
        return prefix.startswith(b"step,pixel")
    return suffix == ".json" and b'"calli_font"' in prefix


def _is_own_font(path: Path) -> bool:
    """An editor keeps our notice, but replaces our midnight `head.modified` with the time."""
    from fontTools.ttLib import TTFont

    try:
        with path.open("rb") as file:
            font = TTFont(file, lazy=True)
            notices = [str(name) for name in font["name"].names if name.nameID in _NOTICE_NAME_IDS]
            is_unedited = font["head"].modified % _SECONDS_PER_DAY == 0
    except Exception:  # fontTools raises many types for a file that is not a valid font.
        return False
    return is_unedited and any(_FONT_NOTICE in notice for notice in notices)


def is_style_file(path: Path) -> bool:
    """Return whether `path` is a style, whatever its suffix."""
    metadata = _read_safetensors_header(path).get("__metadata__")
    return isinstance(metadata, dict) and "calli-font" in metadata


def is_checkpoint_file(path: Path) -> bool:
    return {"fingerprint", "spent"} <= _read_safetensors_header(path).keys()


def _read_safetensors_header(path: Path) -> dict[str, object]:
    """Return the JSON object that follows its 8-byte length, or {} if there is none."""
    if not path.is_file():
        return {}
    length = int.from_bytes(_read_range(path, 0, 8), "little")
    if length > min(path.stat().st_size, _MAX_OUTPUT_BYTES):
        return {}
    try:
        header = json.loads(_read_range(path, 8, length))
    except (ValueError, RecursionError):
        return {}
    return header if isinstance(header, dict) else {}


def _read_range(path: Path, offset: int, length: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(offset)
            return file.read(length)
    except OSError as error:
        raise CalliFontError(f"Cannot read {path}: {error.strerror}.") from error
