import codecs
from pathlib import Path

import pytest

from fontforge_pipeline import CalliFontError
from fontforge_pipeline.inputs import text
from fontforge_pipeline.inputs.text import read_text

PROSE = "永和九年，\r\n歲在癸丑"


def write_file(data):
    path = Path("list.txt")
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("encoding", [None, "gbk"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_read_text_uses_the_encoding_of_a_bom(codec, encoding):
    assert read_text(write_file(f"\ufeff{PROSE}".encode(codec)), encoding) == PROSE


def test_read_text_decodes_utf8_that_is_also_valid_gbk_as_utf8():
    assert read_text(write_file("贵绿杖姻".encode())) == "贵绿杖姻"


@pytest.mark.parametrize(
    ("encoding", "codec", "expected"),
    [("gbk", "gb18030", "永𠮷"), ("GB2312", "gbk", "歲"), ("big5", "cp950", "天道裏")],
)
def test_read_text_accepts_the_superset_of_a_named_encoding(encoding, codec, expected):
    assert read_text(write_file(expected.encode(codec)), encoding) == expected


@pytest.mark.parametrize(("codec", "name"), [("gbk", "GBK"), ("big5", "Big5")])
def test_read_text_rejects_a_legacy_encoding_with_a_preview(codec, name):
    with pytest.raises(CalliFontError, match=f'"天道酬勤" as {name}.*--encoding') as raised:
        read_text(write_file("# An ASCII header\n天道酬勤".encode(codec)))
    assert isinstance(raised.value.__cause__, UnicodeDecodeError)


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        ("一二\n".encode("utf-16-le")[:2], None, "NUL bytes"),
        (codecs.BOM_UTF16_LE + b"8", None, "not text in utf-16"),
        (b"a", "klingon", "no text encoding 'klingon'"),
        (b"a", "hex", "no text encoding 'hex'"),
    ],
)
def test_read_text_names_the_cause_of_a_failure(data, encoding, message):
    with pytest.raises(CalliFontError, match=message):
        read_text(write_file(data), encoding)


def test_read_text_rejects_a_file_over_the_limit(monkeypatch):
    monkeypatch.setattr(text, "MAX_TEXT_BYTES", 5)
    with pytest.raises(CalliFontError, match="limit"):
        read_text(write_file("永和九年".encode()))
