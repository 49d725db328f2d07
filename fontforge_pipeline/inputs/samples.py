"""List the images in a directory, and parse the character that each is named after."""

import os
import re
from pathlib import Path

from fontforge_pipeline.charsets.normalization import unify_ideographs
from fontforge_pipeline.charsets.sets import get_symbol_chars, is_hanzi
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.inputs.images import IMAGE_SUFFIXES

MAX_FILE_COUNT = 50_000
UNLABELED_HINT = "Name it after its character, such as 永.png, 永_2.png or U+6C38.png."
IMPORT_NOTES_DIRECTORY = "_import"  # Holds the overlays and rejected crops of `import`.
_IGNORED_NAMES = {"thumbs.db", "desktop.ini", "__macosx", IMPORT_NOTES_DIRECTORY}
_COPY_SUFFIX_PATTERN = re.compile("副本|拷贝|複本|拷貝")  # File managers append these to a copy.
# Four digits are more often a counter than a code point, so a code without a prefix needs a letter.
_CODE_POINT_PATTERN = re.compile(r"(?:u\+?|uni|(?=\d*[a-f]))([0-9a-f]{4,5})(?:[\W_].*)?", re.I)


def parse_label(path: Path) -> str | None:
    """Return the character in the name of the file or else of its directory, if there is one."""
    for name in map(unify_ideographs, (path.stem, path.absolute().parent.name)):
        hanzi = [char for char in _COPY_SUFFIX_PATTERN.sub("", name) if is_hanzi(char)]
        if len(hanzi) == 1:
            return hanzi[0]
        match = _CODE_POINT_PATTERN.fullmatch(name)
        if match and (char := unify_ideographs(chr(int(match[1], 16)))):
            has_prefix = name[0] in "Uu"
            if is_hanzi(char) or (has_prefix and char in get_symbol_chars().strip()):
                return char
    return None


def list_files(directory: Path) -> list[Path]:
    """Return the files under `directory`, except hidden and system files."""
    files: list[Path] = []
    for root, subdirectories, names in os.walk(
        directory, onerror=_raise_read_error, followlinks=True
    ):
        resolved_root = Path(root).resolve()
        subdirectories[:] = [  # A link to an ancestor would be a cycle.
            name
            for name in filter(_is_visible, subdirectories)
            if not resolved_root.is_relative_to((resolved_root / name).resolve())
        ]
        files += [Path(root, name) for name in names if _is_visible(name)]
        if len(files) > MAX_FILE_COUNT:
            raise CalliFontError(
                f"{directory} holds over {MAX_FILE_COUNT:,} files. Choose a smaller directory."
            )
    return sorted(files)


def list_image_files(directory: Path) -> tuple[list[Path], list[Path]]:
    """Return the images under `directory`, and its other files."""
    files = list_files(directory)
    images = [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES]
    if not images:
        raise CalliFontError(f"{directory} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))}).")
    return images, [file for file in files if file.suffix.lower() not in IMAGE_SUFFIXES]


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in _IGNORED_NAMES


def _raise_read_error(error: OSError) -> None:
    raise CalliFontError(f"Cannot read {error.filename}: {error.strerror}.") from error
