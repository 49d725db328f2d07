"""Import photos, scans and PDFs as labeled samples."""

from collections.abc import Sequence
from pathlib import Path

from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.files import require_writable
from fontforge_pipeline.core.parallel import map_parallel
from fontforge_pipeline.core.progress import ProgressCallback, ignore_progress, track_progress
from fontforge_pipeline.inputs.scans import list_scans
from fontforge_pipeline.sample_import.importer import ImportedPage, import_page, read_page_text

_MIN_PAGES_PER_PROCESS = 2
_MAX_PAGES_IN_ERROR = 10


def import_pages(
    pages: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    text: str | Path | None = None,
    progress: ProgressCallback = ignore_progress,
    encoding: str | None = None,
) -> list[ImportedPage]:
    """Import images, PDFs or directories of them. `text` is a file, by default each page's .txt."""
    output = Path(output)
    scans = list_scans([pages] if isinstance(pages, str | Path) else pages, output)
    text_paths = [Path(text) if text else scan.file.with_suffix(".txt") for scan in scans]
    texts = {
        path: read_page_text(path, encoding) if text or path.is_file() else ""
        for path in dict.fromkeys(text_paths)
    }
    require_writable([output / "sample.png"])
    jobs = [(scan, texts[path], output) for scan, path in zip(scans, text_paths, strict=True)]
    results = map_parallel(import_page, jobs, _MIN_PAGES_PER_PROCESS)
    imported_pages = list(track_progress(progress, "Cutting pages", results, len(jobs)))
    if all(page.error for page in imported_pages):
        raise CalliFontError("\n".join(page.error for page in imported_pages[:_MAX_PAGES_IN_ERROR]))
    return imported_pages
