"""Serve a review on the loopback address, under a secret path."""

import logging
import mimetypes
import secrets
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from pathlib import Path

from flask import Flask, Response, abort, request
from waitress import create_server
from werkzeug.exceptions import RequestEntityTooLarge

from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.review.decision_store import RevisionConflictError
from fontforge_pipeline.review.responses import JsonObject
from fontforge_pipeline.review.routes import SESSION_CONFIG_KEY, blueprint
from fontforge_pipeline.review.session import ReviewSession

MAX_UPLOAD_BYTES = 20_000_000
# Above this size Waitress itself rejects a request, without the JSON error that names the limit.
_MAX_REQUEST_BYTES = 2 * MAX_UPLOAD_BYTES
_SECRET_BYTE_COUNT = 24
_THREAD_COUNT = 8
_STATIC_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@contextmanager
def serve_review(
    font_path: Path, earlier_font_path: Path | None, port: int
) -> Iterator[tuple[str, Callable[[], None]]]:
    """Yield the page's URL, and a function that serves requests until Ctrl-C."""
    secret = secrets.token_urlsafe(_SECRET_BYTE_COUNT)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    with closing(ReviewSession(font_path, earlier_font_path)) as session:
        try:
            server = create_server(
                create_app(session, secret),
                host="127.0.0.1",
                port=port,
                threads=_THREAD_COUNT,
                max_request_body_size=_MAX_REQUEST_BYTES,
            )
        except OSError as error:
            raise CalliFontError(f"Cannot listen on port {port}: {error.strerror}.") from error
        with closing(server):
            yield f"http://127.0.0.1:{server.effective_port}/{secret}/", server.run


def create_app(session: ReviewSession, secret: str) -> Flask:
    # The Windows registry can map .js to text/plain, which browsers refuse to run as a module.
    for suffix, media_type in _STATIC_MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app = Flask(__name__, static_folder=None)
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=MAX_UPLOAD_BYTES)
    app.config[SESSION_CONFIG_KEY] = session
    app.json.sort_keys = False  # type: ignore[attr-defined]
    # A cookie would also be sent to every other local port, so the secret is in the path.
    app.register_blueprint(blueprint, url_prefix=f"/{secret}")
    app.before_request(_reject_cross_origin_request)
    app.after_request(_add_security_headers)
    app.register_error_handler(CalliFontError, _handle_user_error)
    app.register_error_handler(RevisionConflictError, _handle_conflict)
    app.register_error_handler(RequestEntityTooLarge, _handle_large_upload)
    return app


def _reject_cross_origin_request() -> None:
    if request.origin not in (None, request.host_url.rstrip("/")):
        abort(HTTPStatus.FORBIDDEN)


def _add_security_headers(response: Response) -> Response:
    response.headers.update(_SECURITY_HEADERS)
    return response


def _handle_user_error(error: CalliFontError) -> tuple[JsonObject, HTTPStatus]:
    return {"error": str(error)}, HTTPStatus.BAD_REQUEST


def _handle_conflict(error: RevisionConflictError) -> tuple[JsonObject, HTTPStatus]:
    return {"error": str(error)}, HTTPStatus.CONFLICT


def _handle_large_upload(error: RequestEntityTooLarge) -> tuple[JsonObject, HTTPStatus]:
    message = f"The file is larger than the upload limit of {MAX_UPLOAD_BYTES // 10**6} MB."
    return {"error": message}, HTTPStatus.REQUEST_ENTITY_TOO_LARGE
