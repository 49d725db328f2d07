import json
from pathlib import Path

import pytest

from fontforge_pipeline import CalliFontError
from fontforge_pipeline.inputs.charset import load_charset


def load_list(content, encoding=None):
    Path("list.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_charset("list.txt", encoding)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("U+6C38\r\nu+548c\r\n", "和永"),
        ("6C38\r\n548C\r\n", "和永"),
        ("0x6C38\tuni548C", "和永"),
        ("&#x6C38;&#21644;", "和永"),
        ("U+4E00-4E01\nU+4E09..U+4E0A\nU+41 - U+42", "AB一丁三上"),
        (json.dumps("永和𠮷1"), '"1和永𠮷'),
        (r"\U00020BB7", "𠮷"),
        ("永是U+548C", "+458CU和是永"),
        ("unicode\n5678", "5678cdeinou"),
        ("U+FFFFFF", "+FU"),
    ],
)
def test_load_charset_expands_code_point_notations(content, expected):
    assert load_list(content) == expected


def test_load_charset_rejects_gbk_that_is_valid_utf8_unless_it_has_an_encoding():
    data = "水墨".encode("gbk")
    with pytest.raises(CalliFontError, match=r'"水墨" as GBK.*--encoding gbk'):
        load_list(data)
    assert load_list(data, "gbk") == "墨水"
    assert load_list(data, "utf-8") == "īˮ"


@pytest.mark.parametrize("content", ["Aā，", "\u2f08", "永😀"])
def test_load_charset_accepts_drawable_symbols_and_any_list_with_hanzi(content):
    assert load_list(content) == content


def test_load_charset_ignores_variation_selectors():
    assert load_list("葛\U000e0100永\ufe00") == "永葛"


@pytest.mark.parametrize("content", ["U+20000-2FFFF", "U+00-10FFFF " * 1000], ids=["one", "many"])
def test_load_charset_rejects_ranges_over_the_limit(content):
    with pytest.raises(CalliFontError, match=r"over 60,000|too many"):
        load_list(content)
