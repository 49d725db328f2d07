"""The QA report that `build` writes and `score --json` prints. docs/formats.md describes it."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.font_metrics import UNITS_PER_EM
from fontforge_pipeline.core.ownership import is_own_output
from fontforge_pipeline.core.settings import Settings
from fontforge_pipeline.evaluation.findings import Finding
from fontforge_pipeline.evaluation.result import STATUSES, GlyphResult
from fontforge_pipeline.formats.build_identity import BuildIdentity, make_build_identity
from fontforge_pipeline.formats.json_file import PARSE_ERRORS, format_json_rows, open_stored_json

REPORT_FORMAT_VERSION = 1
REPORT_SUFFIX = ".qa.json"
_FONT_SUFFIXES = (".ttf", ".otf", ".woff2")
_REMEDY = "Build the font again."


@dataclass(frozen=True)
class Report:
    glyphs: list[GlyphResult]
    build: dict[str, Any] = field(default_factory=dict)  # The record needed to repeat a build.
    missing: str = ""  # Requested characters that are not in the font.
    alternates: list[GlyphResult] = field(default_factory=list)

    @property
    def counts(self) -> dict[str, int]:
        counts = Counter(glyph.status for glyph in self.glyphs)
        return {status: counts[status] for status in STATUSES}

    def to_json(self, ascii_only: bool = False) -> str:
        header = {"format": REPORT_FORMAT_VERSION, **self.build, "counts": self.counts}
        rows = {"glyphs": map(GlyphResult.to_json, self.glyphs)}
        if self.build:
            header["missing"] = list(self.missing)
            rows["alternates"] = map(GlyphResult.to_json, self.alternates)
        return format_json_rows(header, rows, ascii_only)


def read_report(path: Path) -> Report:
    """Read a build's report, without the metrics that only `score` writes."""
    with open_stored_json(path, REPORT_FORMAT_VERSION, _REMEDY) as document:
        glyphs = list(map(parse_glyph_result, document.pop("glyphs")))
        alternates = list(map(parse_glyph_result, document.pop("alternates", [])))
        missing = "".join(document.pop("missing"))
        build = {key: value for key, value in document.items() if key not in ("format", "counts")}
        return Report(glyphs, build, missing, alternates)


def parse_glyph_result(row: dict[str, Any]) -> GlyphResult:
    """Raise one of PARSE_ERRORS if `row` is invalid."""
    findings = tuple(
        Finding(finding["rule"], int(finding["stroke"]), finding["message"])
        for finding in row["findings"]
    )
    char = row["char"]
    status = row["status"]
    score = None if row["score"] is None else float(row["score"])
    origin = row.get("origin")
    strings = [char, origin or "", *(finding.rule + finding.message for finding in findings)]
    "".join(strings).encode()  # Raises unless every value is a string without surrogates.
    if len(char) != 1 or status not in STATUSES or not 0 <= (score or 0) <= 1:
        raise ValueError(f"invalid glyph row: char={char!r}, status={status!r}, score={score}")
    attempt = int(row.get("attempt", 0)) or None
    variant = int(row.get("variant", 0)) or None
    return GlyphResult(char, score, status, findings, attempt, origin, variant)


def get_build_identity(report: Report, units_per_em: int = UNITS_PER_EM) -> BuildIdentity:
    """Return the stored identity. Older reports have none, and need the font's `units_per_em`."""
    build = report.build
    try:
        if "identity" in build:
            return BuildIdentity.from_json(build["identity"])
        weight = int(build["settings"].get("weight", Settings.weight))
        completed_font = build["settings"].get("completed")
        return make_build_identity(build["style"]["name"], weight, units_per_em, completed_font)
    except PARSE_ERRORS as error:
        raise CalliFontError(f"The QA report has no valid style or weight. {_REMEDY}") from error


def get_shared_report_path(font: Path) -> Path:
    """Return NAME.qa.json, which the outputs of one build share."""
    return font.with_suffix(REPORT_SUFFIX)


def get_separate_report_path(font: Path) -> Path:
    """Return NAME.SUFFIX.qa.json, which is used while NAME.qa.json describes another font."""
    return font.with_name(font.name + REPORT_SUFFIX)


def get_report_path(font: Path) -> Path:
    """Return the path of the report that describes `font`."""
    separate_path = get_separate_report_path(font)
    # a.otf.qa.json may instead be the shared report of a font named a.otf.ttf.
    if font.suffix.lower() in _read_output_suffixes(separate_path):
        return separate_path
    return get_shared_report_path(font)


def list_shared_report_fonts(font: Path) -> list[Path]:
    """Return the existing outputs with the stem of `font` that NAME.qa.json describes."""
    shared_path = get_shared_report_path(font)
    suffixes = _read_output_suffixes(shared_path)
    if not suffixes:
        return []
    return [
        path
        for path in sorted(font.parent.iterdir())
        if path.stem == font.stem
        and path.suffix.lower() in suffixes
        and get_report_path(path) == shared_path
    ]


def find_sibling_fonts(font: Path, units_per_em: int = UNITS_PER_EM) -> list[Path]:
    """Return the other unedited .ttf, .otf and .woff2 files with `font`'s stem and identity.

    A sibling may have a report of its own: see `get_report_path`.
    """
    identity = get_build_identity(read_report(get_report_path(font)), units_per_em)
    siblings = []
    for suffix in _FONT_SUFFIXES:
        path = font.with_suffix(suffix)
        if suffix == font.suffix.lower() or not is_own_output(path):
            continue
        report_path = get_report_path(path)
        try:
            report = read_report(report_path)
            is_listed = suffix in _read_output_suffixes(report_path)
            if is_listed and get_build_identity(report, units_per_em) == identity:
                siblings.append(path)
        except CalliFontError:  # Without a readable report, the font's build is unknown.
            continue
    return siblings


def _read_output_suffixes(report_path: Path) -> set[str]:
    """Return the suffixes that a report describes; none if it is absent or corrupt."""
    try:
        with open_stored_json(report_path, REPORT_FORMAT_VERSION, _REMEDY) as document:
            return set(document.get("outputs", _FONT_SUFFIXES))
    except CalliFontError:
        return set()
