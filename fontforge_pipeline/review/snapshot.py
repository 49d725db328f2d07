"""A font, its QA report and its decisions, as they were on disk at one moment."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.evaluation.result import GlyphResult
from fontforge_pipeline.formats.build_identity import BuildIdentity
from fontforge_pipeline.formats.decisions import Decision, DecisionFile, GlyphRevision
from fontforge_pipeline.formats.json_file import PARSE_ERRORS
from fontforge_pipeline.formats.qa_report import (
    Report,
    get_build_identity,
    get_report_path,
    read_report,
)
from fontforge_pipeline.review.font_glyphs import FontGlyphs
from fontforge_pipeline.vectorization.outline import Placement, from_path_data, to_path_data

_REVISION_ID_LENGTH = 16


@dataclass(frozen=True, eq=False)
class FontBuild:
    """The font under review and what its report says about it."""

    font_path: Path
    glyphs: FontGlyphs
    report: Report
    identity: BuildIdentity
    placement: Placement

    @cached_property
    def results(self) -> dict[str, GlyphResult]:
        """The report's rows by glyph key, for the glyphs that the font has."""
        rows = self.report.glyphs + self.report.alternates
        return {row.key: row for row in rows if self.glyphs.find_glyph_name(row.key)}

    def to_screen_outline(self, outline: str) -> str:
        """Convert path data from the font's units to an em of 1,000 with y down."""
        return to_path_data(from_path_data(outline).transform(*self.placement.to_screen))


def load_font_build(font_path: Path) -> FontBuild:
    glyphs = FontGlyphs(font_path)
    report_path = get_report_path(font_path)
    if not report_path.exists():
        raise CalliFontError(f"{report_path} is not beside the font. `calli-font build` writes it.")
    report = read_report(report_path)
    try:
        fields = report.build.get("placement", {})
        placement = Placement(
            **{name: value + 0 for name, value in fields.items()}
        )  # Numbers only.
        placement.transform.inverse()
        suffix = font_path.suffix.lower()
        is_described = suffix in report.build.get("outputs", [suffix])
    except PARSE_ERRORS as error:
        raise CalliFontError(f"{report_path} is damaged. Build the font again.") from error
    if not is_described:
        raise CalliFontError(f"{report_path} describes another font. Build {font_path} again.")
    identity = get_build_identity(report, glyphs.units_per_em)
    return FontBuild(font_path, glyphs, report, identity, placement)


@dataclass(frozen=True, eq=False)
class ReviewSnapshot:
    build: FontBuild
    decision_file: DecisionFile

    @cached_property
    def decisions(self) -> dict[str, Decision]:
        """This build's decisions by glyph key, for the glyphs that the font has."""
        decisions = self.decision_file.select_for_build(self.build.identity)
        return {key: decision for key, decision in decisions.items() if key in self.build.results}

    def get_action(self, key: str) -> str | None:
        return self.decisions[key].action if key in self.decisions else None

    def get_built_result(self, key: str) -> GlyphResult:
        """Return the evaluator's result for the glyph as it was before any decision."""
        if key in self.decisions:
            return self.decisions[key].before.result
        return self.build.results[key]

    def get_revision(self, key: str) -> GlyphRevision:
        """Return the decided glyph, which the font file may not have yet, or else the built one."""
        if key not in self.build.results:
            raise CalliFontError(f"{self.build.font_path} has no glyph {key!r} to review.")
        if key in self.decisions:
            return self.decisions[key].chosen
        glyphs = self.build.glyphs
        outline = glyphs.get_outline(key) or ""
        return GlyphRevision(self.build.results[key], outline, glyphs.curve_type)

    def get_revision_id(self, key: str) -> str:
        """Return a hash of the glyph's state, which is the same in every process."""
        state = (self.build.identity, key, self.get_action(key), self.get_revision(key).outline)
        return hashlib.sha256(ascii(state).encode()).hexdigest()[:_REVISION_ID_LENGTH]

    def is_changed_from(self, earlier_glyphs: FontGlyphs, key: str) -> bool:
        if key in self.decisions:
            return earlier_glyphs.get_outline(key) != self.decisions[key].chosen.outline
        return not self.build.glyphs.has_same_glyph(earlier_glyphs, key)
