"""Decode image files, and read a sample image as the coverage of its ink."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps
from pillow_heif import register_heif_opener

from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.inputs.foreground import extract_character

register_heif_opener()

IMAGE_SUFFIXES = {
    *(".bmp", ".gif", ".png", ".tif", ".tiff", ".webp"),
    *(".heic", ".heif", ".hif", ".jfif", ".jpeg", ".jpg"),
}
MAX_IMAGE_PIXELS = 210_000_000  # A phone's 200-megapixel photo is 16,320 x 12,240.
MAX_DECODED_PIXELS = 110_000_000  # Only a JPEG may be larger, as it is decoded at half scale.
MIN_IMAGE_SIDE_PX = 3
MAX_SAMPLE_SIDE_PX = 512  # Larger samples are downsampled.
MIN_LIGHT_VALUE = 178  # A color is light if every channel exceeds this, of 255.
_FORMATS = ("PNG", "JPEG", "HEIF", "WEBP", "TIFF", "BMP", "GIF")
_FORMAT_NAMES = f"{', '.join(_FORMATS[:-1])} or {_FORMATS[-1]}"
_MAX_FULL_SCALE_JPEG_PIXELS = 64_000_000
_PIXEL_LIMIT_LOCK = threading.Lock()


@dataclass(frozen=True, eq=False)
class SampleImage:
    """Ink coverage from 0 to 1, with y down, over the whole of an image of `size_px`."""

    coverage: FloatArray
    size_px: tuple[int, int]


def read_image(file: Path | BinaryIO, name: str = "") -> SampleImage:
    """Read an image of one character. `name` replaces `file` in error messages."""
    image, size_px = decode_image(file, MAX_SAMPLE_SIDE_PX, name=name)
    coverage = extract_character(np.asarray(image, np.float32) / 255)
    if not (coverage > 0.5).any():
        raise CalliFontError(f"{name or file} is blank: no ink contrasts with the background.")
    return SampleImage(coverage, size_px)


def count_frames(path: Path) -> int:
    """Count the pages of a TIFF. In other formats, further frames are previews or animation."""
    with _open_file(path, path) as image:
        return getattr(image, "n_frames", 1) if image.format == "TIFF" else 1


def decode_image(
    file: Path | BinaryIO, max_side_px: int, frame_index: int | None = None, name: str = ""
) -> tuple[Image.Image, tuple[int, int]]:
    """Return one frame as upright RGB with no side over `max_side_px`, and its original size.

    Without `frame_index`, it is the file's primary frame.
    """
    with _open_file(file, name or file) as source:
        if frame_index is not None:
            source.seek(frame_index)
        width, height = source.size
        if width * height > _MAX_FULL_SCALE_JPEG_PIXELS:
            source.draft(None, (width // 2, height // 2))
        decoded_size = source.size
        if source.width * source.height > MAX_DECODED_PIXELS:
            raise Image.DecompressionBombError
        ImageOps.exif_transpose(source, in_place=True)
        if source.size != decoded_size:
            width, height = height, width
        image = _to_opaque_rgb(source, max_side_px)
    if min(image.size) < MIN_IMAGE_SIDE_PX:
        raise CalliFontError(
            f"{name or file} is {width:,} × {height:,} px, which is too narrow to show a character."
        )
    return image, (width, height)


def _to_opaque_rgb(image: Image.Image, max_side_px: int) -> Image.Image:
    """Downsample to `max_side_px`, and replace transparency with a contrasting background."""
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips 16-bit values at 255.
        gray = np.asarray(image, np.float32)
        image = Image.fromarray((gray * (255 / max(gray.max(), 1e-6))).clip(0).astype(np.uint8))
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((max_side_px, max_side_px), Image.Resampling.BILINEAR)
    if image.mode == "RGB":
        return image
    pixels = np.asarray(image)
    is_light = pixels[pixels[..., 3] > 127, :3].min(initial=255) > MIN_LIGHT_VALUE
    background = Image.new("RGBA", image.size, "black" if is_light else "white")
    return Image.alpha_composite(background, image).convert("RGB")


@contextmanager
def _open_file(file: Path | BinaryIO, name: object) -> Iterator[Image.Image]:
    """Open an image without decoding it, and convert any decoder's error to CalliFontError."""
    try:
        with _override_pixel_limit(), Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MAX_IMAGE_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        raise CalliFontError(
            f"{name} is over the limit of {MAX_DECODED_PIXELS // 10**6} megapixels "
            f"({MAX_IMAGE_PIXELS // 10**6} for a JPEG). Crop or shrink it."
        ) from error
    except MemoryError as error:
        raise CalliFontError(f"There is not enough memory to decode {name}. Shrink it.") from error
    except Exception as error:  # Pillow's plugins raise many types on a corrupt file.
        cause = getattr(error, "strerror", None)
        cause = cause or f"it is damaged, or not an image in {_FORMAT_NAMES}"
        raise CalliFontError(f"Cannot read {name}: {cause}.") from error


@contextmanager
def _override_pixel_limit() -> Iterator[None]:
    """Use MAX_IMAGE_PIXELS in place of Pillow's lower limit, which is a process-wide setting."""
    with _PIXEL_LIMIT_LOCK:
        previous_limit = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = MAX_IMAGE_PIXELS
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = previous_limit
