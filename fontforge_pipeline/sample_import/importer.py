"""Import one page into a directory of samples, and report the result."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from fontforge_pipeline.charsets.normalization import unify_ideographs
from fontforge_pipeline.charsets.sets import is_hanzi
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.inputs.scans import Scan
from fontforge_pipeline.inputs.text import read_text
from fontforge_pipeline.sample_import.character_crop import CharacterCrop
from fontforge_pipeline.sample_import.page_segmentation import AlignmentError, segment_page
from fontforge_pipeline.sample_import.sample_store import SampleStore
from fontforge_pipeline.sample_import.template_reader import read_sheets

MAX_TEXT_LENGTH = 20_000  # In characters.
_MIN_PAGE_SIDE_PX = 24

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ImportedPage:
    name: str
    samples: list[Path] = field(default_factory=list)
    set_aside: dict[Path, str] = field(default_factory=dict)  # Rejected crops, with the reasons.
    not_found: str = ""  # Hanzi within the page's part of the text that have no crop.
    overlay: Path | None = None
    error: str = ""  # Why the page gave no samples.
    replaced: list[Path] = field(default_factory=list)  # Superseded samples, at their new paths.


def read_page_text(path: Path, encoding: str | None = None) -> str:
    """Return the visible characters of a text file, with aliases replaced by unified ideographs."""
    text = unify_ideographs(read_text(path, encoding))
    text = "".join(char for char in text if char.isprintable() and not char.isspace())
    if not any(map(is_hanzi, text)):
        raise CalliFontError(
            f"{path} has no hanzi. It should hold the pages' text. "
            "If it is not in UTF-8, pass --encoding gbk or --encoding big5."
        )
    if len(text) > MAX_TEXT_LENGTH:
        raise CalliFontError(
            f"{path} has over {MAX_TEXT_LENGTH:,} characters. Give only the part on these pages."
        )
    return text


def import_page(job: tuple[Scan, str, Path]) -> ImportedPage:
    """Import (scan, text, output directory). A bad page gives a result with `error`."""
    scan, text, output_directory = job
    try:
        page = scan.read_page()
    except CalliFontError as error:
        return ImportedPage(scan.name, error=str(error))
    store = SampleStore(output_directory, page, scan.stem)
    try:
        crops, not_found = _crop_page(page, text)
    except AlignmentError as error:
        overlay = store.save_overlay(error.crops)
        return ImportedPage(scan.name, overlay=overlay, error=f"{scan.name}: {error} See {overlay}")
    except CalliFontError as error:
        return ImportedPage(scan.name, error=f"{scan.name}: {error}")
    except (ArithmeticError, IndexError, MemoryError, ValueError) as error:
        # NumPy and SciPy raise these on degenerate images. The other pages must still be imported.
        _logger.debug("Segmenting %s failed.", scan.name, exc_info=True)
        return ImportedPage(scan.name, error=f"{scan.name}: Segmenting it failed with {error!r}.")
    stored = store.save_crops(crops)
    overlay = store.save_overlay(crops)
    return ImportedPage(
        scan.name, stored.samples, stored.rejected, not_found, overlay, replaced=stored.replaced
    )


def _crop_page(page: Image.Image, text: str) -> tuple[list[CharacterCrop], str]:
    """Return the crops of a template sheet or of free writing, and the hanzi without a crop."""
    if min(page.size) < _MIN_PAGE_SIDE_PX:
        raise CalliFontError(f"At {page.width:,} × {page.height:,} px, it is too small for a page.")
    crops = read_sheets(page)
    if crops is not None:
        return crops, ""
    if not text:
        raise CalliFontError(
            "It has no readable template codes, and no text. Give its text with --text."
        )
    return segment_page(page, text)
