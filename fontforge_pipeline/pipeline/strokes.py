"""Export one mask image for each stroke of a character."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PIL import Image

from fontforge_pipeline.charsets.reference import get_reference
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.files import FileContent, encode_png, require_writable
from fontforge_pipeline.core.ownership import require_replaceable, write_outputs
from fontforge_pipeline.core.parallel import map_parallel
from fontforge_pipeline.core.progress import ProgressCallback, ignore_progress, track_progress
from fontforge_pipeline.evaluation.analysis import analyze_glyph
from fontforge_pipeline.inputs.sample_dataset import SampleDataset, SampleEntry
from fontforge_pipeline.registration.extraction import extract_stroke_masks, predict_stroke_logits
from fontforge_pipeline.registration.square_crop import crop_to_square

_MASK_NAME_PATTERN = re.compile(r"[0-9]{2}\.png")
_MIN_IMAGES_PER_PROCESS = 60
_MAX_NOTES_IN_ERROR = 10


@dataclass(frozen=True)
class StrokeExportResult:
    folders: list[Path]
    notes: list[str]  # A message for each image that was skipped.


def strokes(
    path: str | Path,
    output: str | Path,
    *,
    char: str | None = None,
    progress: ProgressCallback = ignore_progress,
    force: bool = False,
) -> StrokeExportResult:
    """Write `output`/NAME/01.png, 02.png and so on, white on black, at each image's size."""
    output = Path(output)
    dataset = SampleDataset(path, char)
    dataset.exclude_output(output)
    directories = [output / name for name in _get_directory_names(dataset.entries, Path(path))]
    require_writable([output / "01.png"])
    previous_masks = [mask for directory in directories for mask in _list_masks(directory)]
    require_replaceable(previous_masks, dataset.files, force=force)

    jobs = list(zip(dataset.entries, directories, strict=True))
    results = map_parallel(partial(_export_masks, dataset), jobs, _MIN_IMAGES_PER_PROCESS)
    outcomes = list(track_progress(progress, "Splitting", results, len(jobs)))
    written_directories = [outcome for outcome in outcomes if isinstance(outcome, Path)]
    notes = [str(outcome) for outcome in outcomes if isinstance(outcome, CalliFontError)]
    if not written_directories:
        message = "\n".join(notes[:_MAX_NOTES_IN_ERROR])
        raise CalliFontError(message or f"{path} has no images other than the masks in {output}.")
    return StrokeExportResult(written_directories, notes)


def _get_directory_names(entries: list[SampleEntry], root: Path) -> list[Path]:
    """Return each image's stem or, where stems collide, its path relative to `root`."""
    stems = [entry.file.stem if entry.file else entry.char or "" for entry in entries]
    stem_counts = Counter(stem.casefold() for stem in stems)
    return [
        entry.file.relative_to(root)
        if entry.file and stem_counts[stem.casefold()] > 1
        else Path(stem)
        for entry, stem in zip(entries, stems, strict=True)
    ]


def _list_masks(directory: Path) -> list[Path]:
    return [path for path in directory.glob("*.png") if _MASK_NAME_PATTERN.fullmatch(path.name)]


def _export_masks(dataset: SampleDataset, job: tuple[SampleEntry, Path]) -> Path | CalliFontError:
    """Replace the directory's masks. An input's error is returned, so that other inputs go on."""
    entry, directory = job
    try:
        char, image = dataset.read_sample(entry)
        reference = get_reference(char)
    except CalliFontError as error:
        return error
    crop = crop_to_square(image.coverage)
    logits = predict_stroke_logits(reference, crop, analyze_glyph(reference, crop).registration)
    contents: dict[Path, FileContent] = dict.fromkeys(_list_masks(directory))
    for stroke_number, mask in enumerate(extract_stroke_masks(logits, crop, image), 1):
        mask_image = Image.fromarray(mask).convert("L")
        contents[directory / f"{stroke_number:02}.png"] = encode_png(mask_image)
    write_outputs(contents)
    return directory
