"""Save a page's crops as files, and supersede those of an earlier import of the same page.

Files are named LABEL_DIGEST.png after their content, so none is overwritten or saved twice. Each
page has a notes directory with its overlay, its rejected crops and a list of the files it gave.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from fontforge_pipeline.charsets.sets import is_hanzi
from fontforge_pipeline.core.files import (
    FileContent,
    coverage_to_image,
    encode_png,
    get_file_lock,
    read_bytes,
    write_files,
)
from fontforge_pipeline.inputs.samples import IMPORT_NOTES_DIRECTORY
from fontforge_pipeline.sample_import.character_crop import CharacterCrop
from fontforge_pipeline.sample_import.overlay import draw_page_overlay

_MANIFEST_NAME = "files.txt"
_REPLACED_DIRECTORY = "replaced"
_MAX_STEM_LENGTH = 40
_DIGEST_LENGTH = 8
_MAX_FILE_BYTES = 100_000_000


@dataclass(frozen=True)
class StoredCrops:
    samples: list[Path]
    rejected: dict[Path, str]  # The rejection reason of each file.
    replaced: list[Path]  # The new paths of the earlier samples that these supersede.


class SampleStore:
    """The files of one page under `output_directory`."""

    def __init__(self, output_directory: Path, page: Image.Image, stem: str) -> None:
        self._output_directory = output_directory
        self._page = page
        notes_root = output_directory / IMPORT_NOTES_DIRECTORY
        digest = _compute_digest(page.tobytes())
        # The page may have been imported under another file name.
        self._notes_directory = min(
            notes_root.glob(f"*-{digest}"),
            default=notes_root / f"{stem[:_MAX_STEM_LENGTH]}-{digest}",
        )

    def save_overlay(self, crops: Sequence[CharacterCrop]) -> Path:
        path = self._notes_directory / "overlay.png"
        write_files({path: encode_png(draw_page_overlay(self._page, crops))})
        return path

    def save_crops(self, crops: Sequence[CharacterCrop]) -> StoredCrops:
        contents = {}
        rejected = {}
        for crop in crops:
            data = encode_png(coverage_to_image(crop.coverage))
            directory = self._notes_directory if crop.rejection_reason else self._output_directory
            path = directory / f"{_format_label(crop.char)}_{_compute_digest(data)}.png"
            contents[path] = data
            if crop.rejection_reason:
                rejected[path] = crop.rejection_reason
        with get_file_lock(self._output_directory / IMPORT_NOTES_DIRECTORY):
            return self._update_files(contents, rejected)

    def _update_files(
        self, contents: Mapping[Path, bytes], rejected: dict[Path, str]
    ) -> StoredCrops:
        previous_paths = self._read_manifest()
        superseded = previous_paths - contents.keys()
        other_labels: dict[str, list[Path]] = {}
        for path in sorted(set(self._output_directory.glob("*_*.png")) - contents.keys()):
            other_labels.setdefault(_get_name_digest(path), []).append(path)

        samples = []
        changes: dict[Path, FileContent] = {}
        for path, data in contents.items():
            if path not in rejected:
                duplicates = other_labels.get(_get_name_digest(path), [])
                if duplicates and path in previous_paths and not path.exists():
                    samples.append(duplicates[0])  # The user corrected the label by renaming it.
                    continue
                superseded.update(duplicates)
                samples.append(path)
            if not path.exists():
                changes[path] = data

        replaced = []
        for path in sorted(superseded.difference(samples)):
            data = read_bytes(path, _MAX_FILE_BYTES) if path.is_file() else b""
            if data:
                new_path = self._get_replaced_path(path, data)
                changes |= {new_path: data, path: None}
                if path.parent == self._output_directory:
                    replaced.append(new_path)

        reasons = "".join(f"{path.name}: {reason}\n" for path, reason in rejected.items())
        changes[self._notes_directory / "reasons.txt"] = reasons.encode()
        changes[self._notes_directory / _MANIFEST_NAME] = "".join(
            f"{'rejected' if path in rejected else 'sample'} {path.name}\n" for path in contents
        ).encode()
        write_files(changes)
        return StoredCrops(samples, rejected, replaced)

    def _read_manifest(self) -> set[Path]:
        """Return the files that the last import of this page gave."""
        path = self._notes_directory / _MANIFEST_NAME
        if not path.is_file():
            return set()
        directories = {"sample": self._output_directory, "rejected": self._notes_directory}
        lines = read_bytes(path, _MAX_FILE_BYTES).decode(errors="replace").splitlines()
        return {
            directories[kind] / Path(name).name
            for kind, _, name in (line.partition(" ") for line in lines)
            if kind in directories
        }

    def _get_replaced_path(self, path: Path, data: bytes) -> Path:
        """Return where a superseded file goes. An edited one gets a second digest in its name."""
        digest = _compute_digest(data)
        name = path.name if digest == _get_name_digest(path) else f"{path.stem}_{digest}.png"
        return self._notes_directory / _REPLACED_DIRECTORY / name


def _format_label(char: str | None) -> str:
    if char is None:
        return "unlabelled"
    return char if is_hanzi(char) else f"U+{ord(char):04X}"


def _get_name_digest(path: Path) -> str:
    return path.stem.rpartition("_")[2]


def _compute_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_DIGEST_LENGTH]
