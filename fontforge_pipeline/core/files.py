"""Read files within a size limit, and write them atomically."""

import hashlib
import io
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from fontforge_pipeline.core.errors import CalliFontError

if TYPE_CHECKING:
    from filelock import BaseFileLock
    from PIL.Image import Image

    from fontforge_pipeline.core.array_types import FloatArray

# A file's bytes, a function that creates a new directory, or None to delete the file.
FileContent = bytes | Callable[[Path], None] | None

_TEMPORARY_NAME = ".calli-font-{}.tmp"
_TOKEN_BYTES = 6
_STALE_AFTER_S = 600
_READ_CHUNK_BYTES = 2**22


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """Return the file's content. Raise CalliFontError if it is unreadable or over `max_bytes`."""
    try:
        with path.open("rb") as file:
            is_too_large = os.fstat(file.fileno()).st_size > max_bytes
            # A pipe reports no size, and `read(max_bytes)` would allocate the whole limit.
            buffer = io.BytesIO()
            while not is_too_large and buffer.write(file.read(_READ_CHUNK_BYTES)):
                is_too_large = buffer.tell() > max_bytes
    except OSError as error:
        raise CalliFontError(f"Cannot read {path}: {error.strerror}.") from error
    if is_too_large:
        raise CalliFontError(f"{path} is larger than the limit of {max_bytes // 10**6} MB.")
    return buffer.getvalue()


def require_writable(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Raise CalliFontError if `write_files` would fail or would replace one of `inputs`.

    Missing parent directories are created.
    """
    input_ids = {_get_file_id(path) for path in inputs if path.exists()}
    for path in outputs:
        try:
            if path.is_dir():
                raise CalliFontError(f"{path} is a directory. Give a file name.")
            if path.exists():
                _probe_existing_file(path, input_ids)
            _probe_directory(path)
        except OSError as error:
            raise CalliFontError(f"Cannot write {path}: {error.strerror}.") from error


def _probe_existing_file(path: Path, input_ids: set[tuple[int, int]]) -> None:
    if _get_file_id(path) in input_ids:
        raise CalliFontError(f"{path} is also an input. Choose another output.")
    if not (path.is_file() and os.access(path, os.W_OK)):
        raise CalliFontError(f"Cannot write {path}: it is read-only, or not a regular file.")
    # This changes nothing, but fails on Windows while another program has the file open.
    path.resolve().rename(path.resolve())


def _probe_directory(path: Path) -> None:
    # `tempfile` retries for hours in a directory that a Windows ACL denies (cpython#66305).
    probe_path = _make_temporary_path(path)
    probe_path.parent.mkdir(parents=True, exist_ok=True)
    probe_path.touch(exist_ok=False)
    probe_path.unlink()


def _get_file_id(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _make_temporary_path(path: Path) -> Path:
    return path.resolve().with_name(_TEMPORARY_NAME.format(secrets.token_hex(_TOKEN_BYTES)))


def write_files(contents: Mapping[Path, FileContent]) -> None:
    """Replace or delete the files only after all the new content is on disk."""
    temporary_paths = {path: _make_temporary_path(path) for path in contents}
    for directory in {temporary_path.parent for temporary_path in temporary_paths.values()}:
        _remove_stale_files(directory)
    try:
        for path, content in contents.items():
            if content is not None:
                _write_content(temporary_paths[path], content)
        for path, content in contents.items():
            if content is None:
                path.unlink(missing_ok=True)
            else:
                temporary_paths[path].replace(path.resolve())
    except OSError as error:
        raise CalliFontError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        for temporary_path in temporary_paths.values():
            _remove_path(temporary_path)


def _write_content(path: Path, content: bytes | Callable[[Path], None]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, bytes):
        content(path)
        return
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _remove_stale_files(directory: Path) -> None:
    """Remove the temporary files that killed processes left in `directory`."""
    for path in directory.glob(_TEMPORARY_NAME.format("??" * _TOKEN_BYTES)):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _STALE_AFTER_S:
                _remove_path(path)


def _remove_path(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def get_file_lock(path: Path) -> "BaseFileLock":
    """Return the lock that one user's processes take before they read and rewrite `path`."""
    from filelock import FileLock

    digest = hashlib.sha256(os.fsencode(Path.home()) + os.fsencode(path.resolve())).hexdigest()
    lock_path = Path(tempfile.gettempdir(), f"calli-font-{digest[:16]}.lock")
    return FileLock(lock_path, is_singleton=True)


def coverage_to_image(coverage: "FloatArray") -> "Image":
    """Convert coverage from 0 to 1 to a grayscale image, black on white."""
    from PIL import Image

    return Image.fromarray((255 - 255 * coverage).round().astype("uint8"))


def encode_png(image: "Image") -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()
