"""One review server's state: the drafts, the revisions that Undo can return to, and the editor."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from fontforge_pipeline.core.array_types import Strokes
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.formats.build_identity import BuildIdentity
from fontforge_pipeline.formats.decisions import Decision, GlyphRevision
from fontforge_pipeline.review.decision_store import DecisionStore
from fontforge_pipeline.review.font_glyphs import FontGlyphs
from fontforge_pipeline.review.font_updater import FontUpdater
from fontforge_pipeline.review.snapshot import FontBuild, ReviewSnapshot

if TYPE_CHECKING:
    from fontforge_pipeline.review.glyph_editor import GlyphEditor

_MAX_DRAFT_COUNT = 10_000


@dataclass(frozen=True)
class Draft:
    """A candidate, edit or upload that has not been decided."""

    id: int
    action: str
    revision: GlyphRevision
    build: BuildIdentity


class ReviewSession:
    def __init__(self, font_path: Path, earlier_font_path: Path | None = None) -> None:
        self.store = DecisionStore(font_path)
        self.earlier_glyphs = FontGlyphs(earlier_font_path) if earlier_font_path else None
        self._drafts: OrderedDict[int, Draft] = OrderedDict()
        self._draft_ids = count(1)
        # By glyph key and revision id: each state that this session has replaced. None is as built.
        self._replaced_decisions: dict[tuple[str, str], Decision | None] = {}
        self._editor: GlyphEditor | None = None
        self._editor_lock = threading.Lock()
        # The first update applies decisions that a killed review saved but did not compile.
        self._font_updater = FontUpdater(self.store.update_fonts)

    def close(self) -> None:
        self._font_updater.close()

    def wait_for_font_update(self) -> None:
        """Return when the fonts have every decision that is on disk."""
        self._font_updater.schedule_update().result()

    def attach_strokes(self, snapshot: ReviewSnapshot, key: str) -> GlyphRevision:
        with self._use_editor(snapshot.build) as editor:
            return editor.attach_strokes(snapshot.get_revision(key))

    def create_candidates(self, key: str) -> list[Draft]:
        snapshot = self.store.load_snapshot()
        with self._use_editor(snapshot.build) as editor:
            revisions = editor.generate_candidates(snapshot.get_revision(key).result)
            return [self._add_draft("candidate", revision, snapshot) for revision in revisions]

    def create_edit(self, key: str, strokes: Strokes) -> Draft:
        snapshot = self.store.load_snapshot()
        with self._use_editor(snapshot.build) as editor:
            revision = editor.render_strokes(snapshot.get_revision(key).result, strokes)
            return self._add_draft("edit", revision, snapshot)

    def create_upload(self, key: str, data: bytes, file_name: str) -> Draft:
        snapshot = self.store.load_snapshot()
        with self._use_editor(snapshot.build) as editor:
            revision = editor.import_upload(snapshot.get_revision(key), data, file_name)
            return self._add_draft("upload", revision, snapshot)

    def get_draft(self, draft_id: int) -> Draft:
        draft = self._drafts.get(draft_id)
        if draft is None:
            raise CalliFontError(f"No draft with id {draft_id} exists. Create it again.")
        if draft.build != self.store.load_snapshot().build.identity:
            raise CalliFontError(
                f"The draft of {draft.revision.result.key} is for an earlier build "
                f"({draft.build}). Discard it, and create it again."
            )
        return draft

    def save_decision(
        self, key: str, expected_revision_id: str, draft_id: int | None = None
    ) -> ReviewSnapshot:
        """Decide on a draft or, if `draft_id` is None, on the glyph as it is."""
        snapshot = self.store.require_revision(key, expected_revision_id)
        current_revision = snapshot.get_revision(key)
        previous_decision = snapshot.decisions.get(key)
        if draft_id is None:
            decision = previous_decision or Decision("accept", current_revision, current_revision)
        else:
            draft = self.get_draft(draft_id)
            if draft.revision.result.key != key:
                raise CalliFontError(f"The draft with id {draft_id} is not one of glyph {key!r}.")
            before = previous_decision.before if previous_decision else current_revision
            decision = Decision(draft.action, draft.revision, before)
        return self._replace_decision(key, expected_revision_id, decision)

    def delete_decision(self, key: str, expected_revision_id: str) -> ReviewSnapshot:
        """Restore the glyph as it was built."""
        return self._replace_decision(key, expected_revision_id, None)

    def revert_glyph(
        self, key: str, expected_revision_id: str, target_revision_id: str
    ) -> ReviewSnapshot:
        """Return to a state that this session replaced, for Undo and Redo."""
        if (key, target_revision_id) not in self._replaced_decisions:
            raise CalliFontError(f"Glyph {key!r} had no revision {target_revision_id!r}.")
        decision = self._replaced_decisions[key, target_revision_id]
        return self._replace_decision(key, expected_revision_id, decision)

    def _replace_decision(
        self, key: str, expected_revision_id: str, decision: Decision | None
    ) -> ReviewSnapshot:
        previous_decision = self.store.require_revision(key, expected_revision_id).decisions.get(
            key
        )
        self._replaced_decisions[key, expected_revision_id] = previous_decision
        try:
            return self.store.replace_decision(key, expected_revision_id, decision)
        finally:  # After a failure too: a restore writes the fonts before the decisions file.
            self._font_updater.schedule_update()

    @contextmanager
    def _use_editor(self, build: FontBuild) -> Iterator["GlyphEditor"]:
        # Imported here, because torch takes longer to load than the page does.
        import torch

        from fontforge_pipeline.review.glyph_editor import GlyphEditor

        with self._editor_lock:
            torch.set_num_threads(1)  # As in the build's workers, so that results are identical.
            if self._editor is None or not self._editor.is_for_build(build):
                self._editor = GlyphEditor(build)
            yield self._editor

    def _add_draft(self, action: str, revision: GlyphRevision, snapshot: ReviewSnapshot) -> Draft:
        draft = Draft(next(self._draft_ids), action, revision, snapshot.build.identity)
        self._drafts[draft.id] = draft
        if len(self._drafts) > _MAX_DRAFT_COUNT:
            self._drafts.popitem(last=False)
        return draft
