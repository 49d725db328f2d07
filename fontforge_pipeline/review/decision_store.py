"""Keep the decisions file, the fonts and their QA reports consistent on disk.

The decisions file is the authority. Other review servers and builds may write at any time, so
every write happens under that file's lock, after checking that its inputs have not changed.
"""

import threading
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from fontforge_pipeline.compilation.tables import FONT_FORMATS
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.files import get_file_lock, require_writable, write_files
from fontforge_pipeline.evaluation.result import GlyphResult
from fontforge_pipeline.formats.decisions import (
    Decision,
    DecisionFile,
    GlyphRevision,
    get_decisions_path,
    load_decisions,
)
from fontforge_pipeline.formats.qa_report import (
    find_sibling_fonts,
    get_report_path,
    get_separate_report_path,
    get_shared_report_path,
    read_report,
)
from fontforge_pipeline.review.font_glyphs import FontGlyphs
from fontforge_pipeline.review.snapshot import ReviewSnapshot, load_font_build

FileSignature = tuple[int, int, int] | None  # Modification time, inode and size; None if absent.
Revisions = Mapping[str, GlyphRevision]


class RevisionConflictError(CalliFontError):
    """The glyph has changed since the page loaded it."""


class DecisionStore:
    def __init__(self, font_path: Path) -> None:
        self.font_path = font_path
        self._decisions_path = get_decisions_path(font_path)
        self._file_lock = get_file_lock(self._decisions_path)
        self._update_lock = threading.Lock()  # Always acquired before _file_lock.
        # The revisions that a font file is known to have, which need no comparison again.
        self._applied_revisions: dict[Path, tuple[FileSignature, Revisions]] = {}
        with self._file_lock:
            self._build_signatures = self._get_build_signatures()
            self._decisions_signature = _get_file_signature(self._decisions_path)
            build = load_font_build(font_path)
            self._snapshot = ReviewSnapshot(build, load_decisions(self._decisions_path))
        require_writable([font_path, self._decisions_path])

    def load_snapshot(self) -> ReviewSnapshot:
        """Return the current state, reading again each file that has changed."""
        with self._file_lock:
            build_signatures = self._get_build_signatures()
            if build_signatures != self._build_signatures:
                self._snapshot = replace(self._snapshot, build=load_font_build(self.font_path))
                self._build_signatures = build_signatures
            decisions_signature = _get_file_signature(self._decisions_path)
            if decisions_signature != self._decisions_signature:
                decision_file = load_decisions(self._decisions_path)
                self._snapshot = replace(self._snapshot, decision_file=decision_file)
                self._decisions_signature = decisions_signature
            return self._snapshot

    def require_revision(self, key: str, expected_revision_id: str) -> ReviewSnapshot:
        """Return the current state, or raise RevisionConflictError if the glyph has changed."""
        snapshot = self.load_snapshot()
        if snapshot.get_revision_id(key) != expected_revision_id:
            raise RevisionConflictError(
                f"Nothing was saved, because another tab, review or build has changed {key}."
            )
        return snapshot

    def replace_decision(
        self, key: str, expected_revision_id: str, decision: Decision | None
    ) -> ReviewSnapshot:
        """Save `decision`, or restore the built glyph if it is None. Return the new state."""
        if decision is not None:
            with self._file_lock:
                snapshot = self.require_revision(key, expected_revision_id)
                return self._write_decision(snapshot, key, decision)
        with self._update_lock, self._file_lock:
            snapshot = self.require_revision(key, expected_revision_id)
            if key not in snapshot.decisions:
                return snapshot
            # The fonts are written first, because only the decision holds the built outline.
            before = snapshot.decisions[key].before
            self._write_fonts(snapshot, {key: before}, {key: before.result})
            return self._write_decision(self.load_snapshot(), key, None)

    def update_fonts(self) -> None:
        """Put every decision into the font, its siblings and their reports."""
        with self._update_lock:
            is_complete = False
            while not is_complete:
                snapshot = self.load_snapshot()
                revisions = {key: decision.chosen for key, decision in snapshot.decisions.items()}
                results = {key: decision.result for key, decision in snapshot.decisions.items()}
                is_complete = not revisions or self._write_fonts(snapshot, revisions, results)

    def _write_decision(
        self, snapshot: ReviewSnapshot, key: str, decision: Decision | None
    ) -> ReviewSnapshot:
        """Rewrite the file. Format 1 rows for this font's glyphs are assigned to its build."""
        build = snapshot.build
        other_decisions = [
            stored
            for stored in snapshot.decision_file.decisions
            if stored.build not in (None, build.identity) or stored.key not in build.results
        ]
        own_decisions = [
            replace(own, build=build.identity)
            for own in (snapshot.decisions | {key: decision}).values()
            if own is not None
        ]
        decision_file = DecisionFile(self._decisions_path, (*other_decisions, *own_decisions))
        write_files({self._decisions_path: decision_file.encode_json()})
        self._snapshot = ReviewSnapshot(build, decision_file)
        self._decisions_signature = _get_file_signature(self._decisions_path)
        return self._snapshot

    def _write_fonts(
        self, snapshot: ReviewSnapshot, revisions: Revisions, results: Mapping[str, GlyphResult]
    ) -> bool:
        """Compile without the file lock, then write. Return False if another writer came first."""
        stem_paths = {self.font_path, *map(self.font_path.with_suffix, FONT_FORMATS)}
        signatures = {path: _get_file_signature(path) for path in stem_paths}
        siblings = find_sibling_fonts(self.font_path, snapshot.build.glyphs.units_per_em)
        font_paths = [self.font_path, *siblings]
        for path in font_paths:
            signature, applied = self._applied_revisions.get(path, (None, {}))
            if signature != signatures[path]:
                applied = {}
            pending = {key: value for key, value in revisions.items() if applied.get(key) != value}
            advance_units = snapshot.build.placement.advance_units
            data = (
                FontGlyphs(path).serialize_with_revisions(pending, advance_units)
                if pending
                else None
            )
            with self._file_lock:
                if _get_file_signature(path) != signatures[path] or self._is_stale(snapshot):
                    return False
                if data is not None:
                    write_files({path: data})
                self._applied_revisions[path] = (_get_file_signature(path), {**applied, **pending})
        with self._file_lock:
            if self._is_stale(snapshot):
                return False
            for report_path in set(map(get_report_path, font_paths)):
                _update_report(report_path, results)
        return True

    def _is_stale(self, snapshot: ReviewSnapshot) -> bool:
        """Return whether the font is now another build, or a decision of `snapshot` is gone."""
        latest = self.load_snapshot()
        if latest.build.report.build != snapshot.build.report.build:
            return True
        return any(
            key not in latest.decisions
            or latest.decisions[key].chosen.outline != decision.chosen.outline
            for key, decision in snapshot.decisions.items()
        )

    def _get_build_signatures(self) -> list[FileSignature]:
        report_paths = [
            get_shared_report_path(self.font_path),
            get_separate_report_path(self.font_path),
        ]
        return [_get_file_signature(path) for path in (self.font_path, *report_paths)]


def _update_report(report_path: Path, results: Mapping[str, GlyphResult]) -> None:
    report = read_report(report_path)
    glyphs = [results.get(row.key, row) for row in report.glyphs]
    alternates = [results.get(row.key, row) for row in report.alternates]
    text = replace(report, glyphs=glyphs, alternates=alternates).to_json()
    if text != report.to_json():
        write_files({report_path: text.encode(errors="backslashreplace")})


def _get_file_signature(path: Path) -> FileSignature:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ino, status.st_size
