"""List and decode whole pages from image files and PDFs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pypdfium2
from PIL import Image

from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.inputs.images import IMAGE_SUFFIXES, count_frames, decode_image
from fontforge_pipeline.inputs.samples import list_files

MAX_PAGE_COUNT = 500
MAX_PAGE_SIDE_PX = 3000  # Larger pages are downsampled.
_MAX_NUMBERED_STEM_LENGTH = 30
# Images that cannot be decoded are listed too, so that each is reported and not silently skipped.
_UNSUPPORTED_SUFFIXES = {
    ".arw",
    ".avif",
    ".cr2",
    ".cr3",
    ".djvu",
    ".dng",
    ".jp2",
    ".jxl",
    ".nef",
    ".psd",
}
_PAGE_SUFFIXES = {".pdf", *IMAGE_SUFFIXES, *_UNSUPPORTED_SUFFIXES}


@dataclass(frozen=True)
class Scan:
    file: Path
    page_number: int = 0  # Counts from 1 in a file of several pages.

    @property
    def name(self) -> str:
        return f"{self.file}, page {self.page_number}" if self.page_number else str(self.file)

    @property
    def stem(self) -> str:
        if self.page_number:
            return f"{self.file.stem[:_MAX_NUMBERED_STEM_LENGTH]}-{self.page_number}"
        return self.file.stem

    def read_page(self) -> Image.Image:
        """Return the page in RGB, upright, with no side over MAX_PAGE_SIDE_PX."""
        index = max(0, self.page_number - 1)
        if not _is_pdf(self.file):
            return decode_image(self.file, MAX_PAGE_SIDE_PX, index if self.page_number else None)[0]
        with _open_pdf(self.file) as document:
            page = document[index]
            return page.render(MAX_PAGE_SIDE_PX / max(page.get_size())).to_pil().convert("RGB")


def list_scans(paths: Sequence[str | Path], output_directory: Path) -> list[Scan]:
    """List every page of `paths`, which are images, PDFs or directories of them."""
    scans: list[Scan] = []
    for path in map(Path, paths):
        files = _list_page_files(path, output_directory) if path.is_dir() else [path]
        if not files or not path.exists():
            raise CalliFontError(f"There are no images or PDFs at {path}.")
        for file in files:
            page_count = _count_pages(file)
            if len(scans) + page_count > MAX_PAGE_COUNT:
                raise CalliFontError(
                    f"There are over {MAX_PAGE_COUNT} pages. Import fewer at a time."
                )
            page_numbers = range(1, page_count + 1) if page_count > 1 else [0]
            scans += [Scan(file, page_number) for page_number in page_numbers]
    if not scans:
        raise CalliFontError("No pages were given.")
    return list(dict.fromkeys(scans))


def _list_page_files(directory: Path, output_directory: Path) -> list[Path]:
    """List the images and PDFs under `directory`, except those under `output_directory`."""
    output_directory = output_directory.resolve()
    if directory.resolve() == output_directory:
        raise CalliFontError(f"{directory} is also an input. Choose another output.")
    is_output_inside = directory.resolve() in output_directory.parents
    return [
        file
        for file in list_files(directory)
        if file.suffix.lower() in _PAGE_SUFFIXES
        and not (is_output_inside and output_directory in file.resolve().parents)
    ]


def _count_pages(file: Path) -> int:
    try:
        if not _is_pdf(file):
            return count_frames(file)
        with _open_pdf(file) as document:
            return len(document)
    except CalliFontError:
        return 1  # `Scan.read_page` reports the error, so that the other files are still imported.


def _is_pdf(file: Path) -> bool:
    return file.suffix.lower() == ".pdf"


@contextmanager
def _open_pdf(file: Path) -> Iterator[pypdfium2.PdfDocument]:
    try:
        with pypdfium2.PdfDocument(file) as document:
            yield document
    except (pypdfium2.PdfiumError, OSError) as error:
        raise CalliFontError(f"Cannot read {file} as a PDF: {error}") from error
