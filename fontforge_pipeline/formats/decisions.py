"""The decisions file: each decided glyph's final outline. docs/formats.md describes it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from fontforge_pipeline.compilation.compiled_glyph import CompiledGlyph
from fontforge_pipeline.core.array_types import Strokes
from fontforge_pipeline.core.font_metrics import UNITS_PER_EM
from fontforge_pipeline.core.geometry import POINTS_PER_STROKE
from fontforge_pipeline.evaluation.result import GlyphResult
from fontforge_pipeline.formats.build_identity import BuildIdentity
from fontforge_pipeline.formats.json_file import format_json_rows, open_stored_json
from fontforge_pipeline.formats.qa_report import parse_glyph_result
from fontforge_pipeline.vectorization.compiled_outline import (
    CompiledOutline,
    CurveType,
    compile_final_outline,
    compile_outline,
    decompile_outline,
)
from fontforge_pipeline.vectorization.outline import from_path_data, to_path_data

DECISIONS_FORMAT_VERSION = 2
ACTIONS = ("accept", "candidate", "edit", "upload")
_MAX_STROKE_COORDINATE = 2 * UNITS_PER_EM
_OUTLINE_CACHE_SIZE = 2**15


@dataclass(frozen=True)
class GlyphRevision:
    """One state of a glyph, with the evaluator's result for it."""

    result: GlyphResult
    outline: str  # SVG path data in the font's units, y up.
    curve_type: CurveType
    strokes: tuple[int, ...] = ()  # Flattened, in thousandths of the em; empty if unknown.

    def compile_outline(self, curve_type: CurveType, advance_units: int) -> CompiledOutline:
        """Compile the outline exactly, or convert it if `curve_type` is not the revision's own."""
        outline = from_path_data(self.outline)
        if curve_type == self.curve_type:
            return compile_final_outline(outline, curve_type, advance_units)
        return compile_outline(outline, [curve_type], advance_units)[curve_type]

    def get_stroke_array(self) -> Strokes:
        return np.array(self.strokes, np.float32).reshape(-1, POINTS_PER_STROKE, 3) / UNITS_PER_EM


@dataclass(frozen=True)
class Decision:
    action: str  # One of ACTIONS.
    chosen: GlyphRevision
    before: GlyphRevision  # The glyph as it was built, which Restore puts back.
    build: BuildIdentity | None = None  # None in format 1: the decision applies to every build.

    @property
    def key(self) -> str:
        return self.chosen.result.key

    @property
    def result(self) -> GlyphResult:
        """The QA report's row. A decided glyph passes, whatever the evaluator found."""
        return replace(self.chosen.result, status="pass", findings=(), origin="review")


@dataclass(frozen=True)
class DecisionFile:
    """The decisions of every build whose outputs have one stem."""

    path: Path
    decisions: tuple[Decision, ...]

    def select_for_build(self, build: BuildIdentity) -> dict[str, Decision]:
        """Return the decisions that apply to `build` by glyph key, alternates after their base."""
        ordered = sorted(self.decisions, key=_get_sort_key)
        return {decision.key: decision for decision in ordered if decision.build in (None, build)}

    def describe_other_builds(self, build: BuildIdentity) -> list[str]:
        """Return one note for each build, other than `build`, that has decisions."""
        counts = Counter(decision.build for decision in self.decisions)
        return [
            f"{self.path} keeps {count:,} decision{'s' * (count != 1)} for another build "
            f"({other_build}), not applied to this one ({build})."
            for other_build, count in counts.items()
            if other_build not in (None, build)
        ]

    def encode_json(self) -> bytes:
        rows = map(_format_decision, sorted(self.decisions, key=_get_sort_key))
        return format_json_rows({"format": DECISIONS_FORMAT_VERSION}, {"decisions": rows}).encode()


def get_decisions_path(font_path: Path) -> Path:
    return font_path.with_suffix(".decisions.json")


def load_decisions(path: Path) -> DecisionFile:
    """Read `path`. A file that does not exist has no decisions."""
    if not path.exists():
        return DecisionFile(path, ())
    remedy = "Repair it, or restore it from a copy."
    with open_stored_json(path, DECISIONS_FORMAT_VERSION, remedy) as document:
        return DecisionFile(path, tuple(map(_parse_decision, document["decisions"])))


def encode_rebased_decisions(
    path: Path, build: BuildIdentity, generated_glyphs: Mapping[str, CompiledGlyph]
) -> dict[Path, bytes]:
    """Return the new content of `path` by its path, or {} if it needs no change.

    A rebuild with another seed or a retrained style generates other glyphs. They replace each
    decision's `before`, so that Restore gives the glyph of the latest build.
    """
    stored_decisions = load_decisions(path).decisions
    decisions = tuple(
        _rebase_decision(decision, generated_glyphs[decision.key])
        if decision.build == build and decision.key in generated_glyphs
        else decision
        for decision in stored_decisions
    )
    if decisions == stored_decisions:
        return {}
    return {path: DecisionFile(path, decisions).encode_json()}


def _rebase_decision(decision: Decision, glyph: CompiledGlyph) -> Decision:
    curve_type = decision.before.curve_type
    if glyph.result is None or curve_type not in glyph.outlines:
        return decision  # The build does not write the font in which the decision was made.
    outline = to_path_data(decompile_outline(glyph.outlines[curve_type], curve_type))
    if outline == decision.before.outline:
        return decision
    return replace(decision, before=GlyphRevision(glyph.result, outline, curve_type))


def _get_sort_key(decision: Decision) -> tuple[str, str]:
    """Sort by glyph. A row without a build comes first, so that a build's own row overrides it."""
    return decision.key, str(decision.build or "")


def _format_decision(decision: Decision) -> dict[str, Any]:
    row: dict[str, Any] = {"action": decision.action}
    if decision.build is not None:
        row["build"] = decision.build.to_json()
    row |= _format_revision(decision.chosen)
    if decision.before != decision.chosen:
        row["before"] = _format_revision(decision.before)
    return row


def _format_revision(revision: GlyphRevision) -> dict[str, Any]:
    row = revision.result.to_json() | {"curves": revision.curve_type, "outline": revision.outline}
    if revision.strokes:
        row["strokes"] = revision.strokes
    return row


def _parse_decision(row: dict[str, Any]) -> Decision:
    chosen = _parse_revision(row)
    before = _parse_revision(row["before"]) if "before" in row else chosen
    if row["action"] not in ACTIONS:
        raise ValueError(f"action must be one of {ACTIONS}, not {row['action']!r}")
    if before.result.key != chosen.result.key:
        raise ValueError(f"the row of {chosen.result.key} has {before.result.key} as 'before'")
    build = BuildIdentity.from_json(row["build"]) if "build" in row else None
    return Decision(row["action"], chosen, before, build)


def _parse_revision(row: dict[str, Any]) -> GlyphRevision:
    _validate_outline(row["outline"])
    if row["curves"] not in ("quadratic", "cubic"):
        raise ValueError(f"curves must be 'quadratic' or 'cubic', not {row['curves']!r}")
    strokes = tuple(map(int, row.get("strokes", ())))
    if len(strokes) % (3 * POINTS_PER_STROKE):
        raise ValueError(f"strokes has {len(strokes)} values, which are not whole strokes")
    if max(map(abs, strokes), default=0) >= _MAX_STROKE_COORDINATE:
        raise ValueError(f"strokes has a value of {_MAX_STROKE_COORDINATE} or more")
    return GlyphRevision(parse_glyph_result(row), row["outline"], row["curves"], strokes)


@lru_cache(_OUTLINE_CACHE_SIZE)
def _validate_outline(outline: str) -> None:
    """Cached, because a review reads the file again after each of thousands of decisions."""
    from_path_data(outline)
