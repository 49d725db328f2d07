import mimetypes
import socket

import pytest

from fontforge_pipeline.review.server import MAX_UPLOAD_BYTES, create_app
from support.reviewing import FONT_PATH, get_revision_id, read_actions


@pytest.fixture
def client(session):
    return create_app(session, "secret").test_client()


def test_server_rejects_other_paths_origins_and_hosts(client, session):
    body = {"expected_revision": get_revision_id(session, "永")}
    for path in ("/", "/font", "/guess/font", "/static/review.js"):
        assert client.get(path).status_code == 404
    assert client.put("/guess/api/glyphs/永/decision", json=body).status_code == 404
    decision_url = "/secret/api/glyphs/永/decision"
    for headers in ({"Origin": "https://example.com"}, {"Origin": "null"}, {"Host": "example.com"}):
        assert client.put(decision_url, json=body, headers=headers).status_code in (400, 403)
    assert read_actions() == {}
    with client.get("/secret/") as response:
        assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]
        assert "Access-Control-Allow-Origin" not in response.headers
    assert client.put(decision_url, json=body).json["action"] == "accept"


def test_scripts_are_served_as_javascript_whatever_the_system_registry_says(session):
    mimetypes.add_type("text/plain", ".js")
    with create_app(session, "secret").test_client().get("/secret/static/review.js") as response:
        assert response.mimetype == "text/javascript"


@pytest.mark.parametrize(
    ("name", "data", "status_code", "message"),
    [
        pytest.param("a.png", bytes(MAX_UPLOAD_BYTES + 1), 413, "20 MB", id="large-image"),
        pytest.param("a.svg", bytes(1_000_001), 400, "1 MB", id="large-svg"),
        pytest.param("a.png", b"not an image", 400, "a.png", id="corrupt-image"),
        pytest.param("a.svg", b"<svg", 400, "a.svg", id="corrupt-svg"),
        pytest.param("a.svg", b'<svg viewBox="0 0 9 9"/>', 400, "dark shape", id="empty-svg"),
        pytest.param("a.svg", b"<svg><text>a</text></svg>", 400, "to paths", id="text-svg"),
    ],
)
def test_invalid_upload_returns_its_cause(client, name, data, status_code, message):
    response = client.post("/secret/api/glyphs/永/uploads", query_string={"name": name}, data=data)
    assert response.status_code == status_code
    assert message in response.json["error"]


@pytest.mark.parametrize(
    ("strokes", "message"),
    [
        ([], "1 to 120 strokes"),
        ([[1, "a"]], "1 to 120 strokes"),
        ([[[9, 9, 9]] * 24], "has 5 strokes, not 1"),
    ],
)
def test_invalid_strokes_return_their_cause(client, strokes, message):
    assert (
        message
        in client.post("/secret/api/glyphs/永/edits", json={"strokes": strokes}).json["error"]
    )


def test_unknown_glyph_draft_and_revision_are_named(client, session):
    body = {"expected_revision": get_revision_id(session, "永")}
    assert "no glyph '水'" in client.get("/secret/api/glyphs/水").json["error"]
    response = client.put("/secret/api/glyphs/永/decision", json=body | {"draft_id": 7})
    assert "No draft with id 7" in response.json["error"]
    response = client.put("/secret/api/glyphs/永/revision", json=body | {"target_revision": "x"})
    assert "no revision 'x'" in response.json["error"]


def test_review_command_names_a_busy_port(cli, font_copy):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        result = cli("review", FONT_PATH, "--no-browser", "--port", port, code=1)
    assert f"Cannot listen on port {port}" in result.stderr


def test_review_command_names_a_missing_report(cli, font_copy):
    FONT_PATH.with_suffix(".qa.json").unlink()
    assert ".qa.json is not beside the font" in cli("review", FONT_PATH, code=1).stderr
