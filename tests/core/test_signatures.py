import io
import zipfile
from xml.etree import ElementTree

import pypdfium2
import pytest
from PIL import Image
from reportlab.pdfgen.canvas import Canvas

from fontforge_pipeline.core.files import encode_png
from fontforge_pipeline.core.signatures import add_signature, has_valid_signature


def make_zip():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("a.svg", "<svg/>")
    return buffer.getvalue()


def make_pdf():
    canvas = Canvas(io.BytesIO())
    canvas.showPage()
    return canvas.getpdfdata()


def read_png_size(data):
    Image.open(io.BytesIO(data)).verify()  # Checks each chunk's CRC.
    return Image.open(io.BytesIO(data)).size


@pytest.mark.parametrize(
    ("suffix", "make_data", "parse"),
    [
        (".png", lambda: encode_png(Image.new("L", (3, 2))), read_png_size),
        (".pdf", make_pdf, lambda data: len(pypdfium2.PdfDocument(data))),
        (".zip", make_zip, lambda data: zipfile.ZipFile(io.BytesIO(data)).read("a.svg")),
        (".svg", lambda: b"<svg/>", lambda data: ElementTree.fromstring(data).tag),
    ],
    ids=["png", "pdf", "zip", "svg"],
)
def test_signature_keeps_the_content_and_detects_edits(suffix, make_data, parse):
    data = make_data()
    signed_data = add_signature(data, suffix)
    assert parse(signed_data) == parse(data)
    assert has_valid_signature(signed_data, suffix)
    assert not has_valid_signature(data, suffix)
    assert not has_valid_signature(b"X" + signed_data[1:], suffix)
    assert not has_valid_signature(signed_data + b"appended", suffix)
