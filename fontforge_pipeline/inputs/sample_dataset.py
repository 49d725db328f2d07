"""Labeled sample images from an image file, a directory or a font."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fontforge_pipeline.charsets.normalization import unify_ideographs
from fontforge_pipeline.core.errors import CalliFontError, describe_char
from fontforge_pipeline.inputs.fonts import FontFace, is_font, locate_font
from fontforge_pipeline.inputs.images import SampleImage, read_image
from fontforge_pipeline.inputs.samples import UNLABELED_HINT, list_image_files, parse_label


@dataclass(frozen=True)
class SampleEntry:
    char: str | None
    file: Path | None = None  # None for a font's glyph.

    @property
    def file_name(self) -> str | None:
        return str(self.file) if self.file else None

    @property
    def name(self) -> str:
        return self.file_name or describe_char(self.char or "?")


class SampleDataset:
    def __init__(self, source: str | Path, char: str | None = None) -> None:
        """List `source`. `char` labels every image, or selects one of a font's glyphs."""
        char = char and unify_ideographs(char)
        if char is not None and len(char) != 1:
            raise CalliFontError(f"Give exactly one character, not {char!r}.")
        self.source = str(source)
        self.other_files: list[Path] = []
        path = Path(source)
        if path.is_dir():
            files, self.other_files = list_image_files(path)
        elif is_font(self.source):
            self.files = [locate_font(self.source)[0]]
            self.entries = list(map(SampleEntry, char or FontFace(self.source).hanzi))
            if not self.entries:
                raise CalliFontError(f"{source} has no hanzi.")
            return
        elif path.is_file():
            files = [path]
        else:
            raise CalliFontError(f"There is no file or directory {source}.")
        self.files = files
        self.entries = [SampleEntry(char or parse_label(file), file) for file in files]

    def exclude_output(self, output: Path) -> None:
        """Exclude `output`, a file or directory from an earlier run, if it is inside the source."""
        output = output.resolve()
        if Path(self.source).resolve() in output.parents:
            self.files, self.other_files = (
                [file for file in files if not file.resolve().is_relative_to(output)]
                for files in (self.files, self.other_files)
            )
            remaining_files = set(self.files)
            self.entries = [entry for entry in self.entries if entry.file in remaining_files]

    def __getstate__(self) -> dict[str, object]:
        """Omit the font face, which cannot be pickled; each process opens its own."""
        return {name: value for name, value in vars(self).items() if name != "_face"}

    @cached_property
    def _face(self) -> FontFace:
        return FontFace(self.source)

    def read_sample(self, entry: SampleEntry) -> tuple[str, SampleImage]:
        """Return the label and the image of `entry`, or raise CalliFontError with the cause."""
        if entry.char is None:
            raise CalliFontError(f"{entry.file} has no label. {UNLABELED_HINT}")
        if entry.file:
            return entry.char, read_image(entry.file)
        coverage = self._face.render_glyph(entry.char)
        if coverage is None:
            raise CalliFontError(f"{self.source} does not draw {describe_char(entry.char)}.")
        return entry.char, SampleImage(coverage, (coverage.shape[1], coverage.shape[0]))
