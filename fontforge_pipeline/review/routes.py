"""The review page's HTTP interface. static/api.js is its client."""

from typing import Any

import numpy as np
from flask import Blueprint, Response, abort, current_app, request, send_file

from fontforge_pipeline.charsets.components import find_chars_with_component
from fontforge_pipeline.compilation.svg import format_glyph_svg
from fontforge_pipeline.core.array_types import Strokes
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.font_metrics import UNITS_PER_EM
from fontforge_pipeline.core.geometry import POINTS_PER_STROKE
from fontforge_pipeline.core.glyph_keys import get_glyph_name
from fontforge_pipeline.formats.decisions import GlyphRevision
from fontforge_pipeline.proofs.explanations import SCORE_DESCRIPTION
from fontforge_pipeline.review import responses
from fontforge_pipeline.review.responses import JsonObject
from fontforge_pipeline.review.session import Draft, ReviewSession
from fontforge_pipeline.review.snapshot import ReviewSnapshot

SESSION_CONFIG_KEY = "REVIEW_SESSION"
_MAX_OUTLINE_COUNT = 300
_MAX_STROKE_COUNT = 120

blueprint = Blueprint("review", __name__, static_folder="static")


@blueprint.get("/")
def get_page() -> Response:
    return blueprint.send_static_file("index.html")


@blueprint.get("/font")
def get_font() -> Response:
    font_path = _get_session().store.font_path.resolve()
    return send_file(font_path, "application/octet-stream", download_name="font")


@blueprint.get("/api/overview")
def get_overview() -> JsonObject:
    session = _get_session()
    snapshot = _load_snapshot()
    return {
        "font": session.store.font_path.name,
        "has_earlier_build": session.earlier_glyphs is not None,
        "max_upload_bytes": request.max_content_length,
        "score_description": SCORE_DESCRIPTION,
        "notes": snapshot.decision_file.describe_other_builds(snapshot.build.identity),
        "glyphs": responses.format_list_rows(snapshot, session.earlier_glyphs),
    }


@blueprint.get("/api/outlines")
def get_outlines() -> JsonObject:
    snapshot = _load_snapshot()
    keys = request.args.getlist("key")[:_MAX_OUTLINE_COUNT]
    return {key: responses.format_outline(snapshot, key) for key in keys}


@blueprint.get("/api/chars")
def get_chars_with_component() -> JsonObject:
    return {"chars": find_chars_with_component(request.args["component"])}


@blueprint.get("/api/glyphs/<key>")
def get_glyph(key: str) -> JsonObject:
    return _format_glyph(_load_snapshot(), key)


@blueprint.get("/api/glyphs/<key>/strokes")
def get_strokes(key: str) -> JsonObject:
    snapshot = _load_snapshot()
    revision = _get_session().attach_strokes(snapshot, key)
    return responses.format_strokes(revision) | {"revision": snapshot.get_revision_id(key)}


@blueprint.get("/api/glyphs/<key>/svg")
def get_glyph_svg(key: str) -> Response:
    return _make_svg_response(_load_snapshot().get_revision(key))


@blueprint.post("/api/glyphs/<key>/candidates")
def create_candidates(key: str) -> JsonObject:
    return {"candidates": [_format_draft(draft) for draft in _get_session().create_candidates(key)]}


@blueprint.post("/api/glyphs/<key>/edits")
def create_edit(key: str) -> JsonObject:
    strokes = _parse_strokes(_get_body_field("strokes", list))
    return _format_draft(_get_session().create_edit(key, strokes))


@blueprint.post("/api/glyphs/<key>/uploads")
def create_upload(key: str) -> JsonObject:
    return _format_draft(_get_session().create_upload(key, request.data, request.args["name"]))


@blueprint.put("/api/glyphs/<key>/decision")
def save_decision(key: str) -> JsonObject:
    expected_revision_id = _get_body_field("expected_revision", str)
    draft_id = _get_body_field("draft_id", int | None)
    return _format_glyph(_get_session().save_decision(key, expected_revision_id, draft_id), key)


@blueprint.delete("/api/glyphs/<key>/decision")
def delete_decision(key: str) -> JsonObject:
    expected_revision_id = _get_body_field("expected_revision", str)
    return _format_glyph(_get_session().delete_decision(key, expected_revision_id), key)


@blueprint.put("/api/glyphs/<key>/revision")
def revert_glyph(key: str) -> JsonObject:
    expected_revision_id = _get_body_field("expected_revision", str)
    target_revision_id = _get_body_field("target_revision", str)
    snapshot = _get_session().revert_glyph(key, expected_revision_id, target_revision_id)
    return _format_glyph(snapshot, key)


@blueprint.get("/api/drafts/<int:draft_id>")
def get_draft(draft_id: int) -> JsonObject:
    return _format_draft(_get_session().get_draft(draft_id))


@blueprint.get("/api/drafts/<int:draft_id>/svg")
def get_draft_svg(draft_id: int) -> Response:
    return _make_svg_response(_get_session().get_draft(draft_id).revision)


@blueprint.post("/api/font-updates")
def wait_for_font_update() -> JsonObject:
    _get_session().wait_for_font_update()
    return {}


def _get_session() -> ReviewSession:
    session: ReviewSession = current_app.config[SESSION_CONFIG_KEY]
    return session


def _load_snapshot() -> ReviewSnapshot:
    return _get_session().store.load_snapshot()


def _get_body_field(name: str, expected_type: Any) -> Any:
    body = request.get_json()
    if not isinstance(body, dict) or not isinstance(body.get(name), expected_type):
        abort(400, f"The request's {name!r} is missing or has the wrong type.")
    return body.get(name)


def _parse_strokes(values: list[Any]) -> Strokes:
    """Convert nested lists in thousandths of the em to strokes in em."""
    requirement = (
        f"strokes must hold 1 to {_MAX_STROKE_COUNT} strokes of {POINTS_PER_STROKE} points, "
        f"each with an x, y and radius from 0 to {UNITS_PER_EM}."
    )
    try:
        strokes = np.array(values, np.float64).reshape(-1, POINTS_PER_STROKE, 3) / UNITS_PER_EM
    except (ValueError, TypeError, OverflowError) as error:
        raise CalliFontError(requirement) from error
    if not 0 < len(strokes) <= _MAX_STROKE_COUNT or not np.isfinite(strokes).all():
        raise CalliFontError(requirement)
    return strokes.clip(0, 1).astype(np.float32)


def _format_glyph(snapshot: ReviewSnapshot, key: str) -> JsonObject:
    return responses.format_glyph(snapshot, key, _get_session().earlier_glyphs)


def _format_draft(draft: Draft) -> JsonObject:
    fields = responses.format_revision(_load_snapshot().build, draft.revision, draft.action)
    return fields | responses.format_strokes(draft.revision) | {"draft_id": draft.id}


def _make_svg_response(revision: GlyphRevision) -> Response:
    svg = format_glyph_svg(_load_snapshot().build.to_screen_outline(revision.outline))
    disposition = f"attachment; filename={get_glyph_name(revision.result.key)}.svg"
    return Response(svg, mimetype="image/svg+xml", headers={"Content-Disposition": disposition})
