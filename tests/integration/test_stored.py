"""Files from earlier releases open, and corrupt files raise CalliFontError."""

import json
import lzma
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fontforge_pipeline as api
from fontforge_pipeline.charsets import reference
from fontforge_pipeline.charsets.sets import get_symbol_chars, is_hanzi
from fontforge_pipeline.formats.build_identity import BuildIdentity
from fontforge_pipeline.formats.decisions import load_decisions
from fontforge_pipeline.formats.qa_report import get_build_identity, read_report
from fontforge_pipeline.inputs.samples import parse_label
from fontforge_pipeline.models.style_file import decode_style

STORED_DIRECTORY = Path(__file__).parents[1] / "stored"
REPORT_1_PATH = STORED_DIRECTORY / "report-1.qa.json"
DECISIONS_1_PATH = STORED_DIRECTORY / "decisions-1.json"
STYLE_1_DATA = lzma.decompress((STORED_DIRECTORY / "style-1.safetensors.xz").read_bytes())
JSON_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_subnormal=False)
    | st.text(max_size=4),
    lambda values: (
        st.lists(values, max_size=3) | st.dictionaries(st.text(max_size=3), values, max_size=2)
    ),
    max_leaves=4,
)


@st.composite
def mutate_json(draw, value):
    """Replace or delete one part of a JSON value, at any depth."""
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 5)) == 0:
        return draw(JSON_VALUES)
    value = value.copy()
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    if draw(st.integers(0, 5)):
        value[key] = draw(mutate_json(value[key]))
    else:
        del value[key]
    return value


def collect_outcomes(strategy, check_value, max_examples=150):
    """Return whether values were accepted, rejected or both. Any other exception propagates."""
    outcomes = set()

    @settings(max_examples=max_examples)
    @given(strategy)
    def run_example(value):
        try:
            check_value(value)
        except api.CalliFontError:
            outcomes.add("rejected")
        else:
            outcomes.add("accepted")

    run_example()
    return outcomes


def write_json(document):
    path = Path("a.json")
    path.write_text(json.dumps(document))
    return path


def test_style_of_format_1_opens():
    style = decode_style(STYLE_1_DATA, "old")
    assert style.chars == "一" * 7 + "不" * 5
    assert style.metadata.name == "Calli Wang Xizhi"


def test_report_of_format_1_opens_and_has_an_identity():
    expected = json.loads(REPORT_1_PATH.read_bytes()) | {"alternates": []}
    report = read_report(REPORT_1_PATH)
    assert json.loads(report.to_json()) == expected
    assert get_build_identity(report) == BuildIdentity("wangxizhi", 400, 1000)


def test_decisions_of_format_1_apply_to_a_build():
    shutil.copy(DECISIONS_1_PATH, "a.decisions.json")
    report = api.build("zhiyong", "a.ttf", text="一二").report
    assert [glyph.origin for glyph in report.glyphs] == ["review", "review"]


@pytest.mark.parametrize(
    ("content", "message"), [('{"format": 9}', "newer format"), ("<<<<<<<", "damaged")]
)
def test_unreadable_decisions_stop_a_build_before_any_output(cli, content, message):
    Path("a.decisions.json").write_text(content)
    assert message in cli("build", "--style", "zhiyong", "-o", "a.ttf", code=1).stderr
    assert [path.name for path in Path().iterdir()] == ["a.decisions.json"]


def test_mutated_report_is_rejected_or_usable():
    def check_report(document):
        report = read_report(write_json(document))
        glyphs = sorted(report.glyphs, key=lambda glyph: glyph.review_sort_key)
        assert len(glyphs) == sum(report.counts.values())
        assert isinstance(get_build_identity(report).style, str)

    documents = mutate_json(json.loads(REPORT_1_PATH.read_bytes()))
    assert collect_outcomes(documents, check_report) == {"accepted", "rejected"}


def test_mutated_decisions_are_rejected_or_usable():
    def check_decisions(document):
        for decision in load_decisions(write_json(document)).decisions:
            assert decision.chosen.compile_outline("cubic", 1000).program

    documents = mutate_json(json.loads(DECISIONS_1_PATH.read_bytes()))
    assert collect_outcomes(documents, check_decisions) == {"accepted", "rejected"}


def test_arbitrary_decision_outline_is_rejected_or_compiles():
    def check_outline(path_data):
        document = json.loads(DECISIONS_1_PATH.read_bytes())
        document["decisions"][0]["outline"] = f"M0 0L500 0 {path_data}L0 500Z"
        decision = load_decisions(write_json(document)).decisions[0]
        assert decision.chosen.compile_outline("quadratic", 1000).advance_units == 1000

    path_data = st.text("MLQCZHVAe0123456789 .-", max_size=30)
    assert collect_outcomes(path_data, check_outline) == {"accepted", "rejected"}


def test_style_with_a_mutated_header_is_rejected_or_complete():
    header_end = 8 + int.from_bytes(STYLE_1_DATA[:8], "little")
    header = json.loads(STYLE_1_DATA[8:header_end])

    def check_style(metadata):
        encoded = json.dumps(header | {"__metadata__": {"calli-font": json.dumps(metadata)}})
        data = len(encoded).to_bytes(8, "little") + encoded.encode() + STYLE_1_DATA[header_end:]
        assert len(decode_style(data, "a").samples) == 12

    documents = mutate_json(json.loads(header["__metadata__"]["calli-font"]))
    assert collect_outcomes(documents, check_style, 100) == {"accepted", "rejected"}


def test_corrupt_stroke_pack_is_rejected_or_unaffected(monkeypatch):
    expected_counts = reference._load_array("counts")
    original_data = reference.STROKE_PACK_PATH.read_bytes()
    monkeypatch.setattr(reference, "STROKE_PACK_PATH", Path("pack.npz"))

    def check_pack(corruption):
        offset, is_truncated = corruption
        data = bytearray(original_data)
        data[offset] ^= 0xFF
        Path("pack.npz").write_bytes(data[:offset] if is_truncated else data)
        assert (reference._load_array.__wrapped__("counts") == expected_counts).all()

    corruptions = st.tuples(st.integers(0, 400_000), st.booleans())
    assert collect_outcomes(corruptions, check_pack) == {"accepted", "rejected"}


@settings(max_examples=300)
@given(
    st.text(
        st.characters(exclude_characters="/\0") | st.sampled_from("Uu+ni_6C38Ff永\udcd3"),
        max_size=9,
    )
)
def test_arbitrary_file_name_gives_one_character_or_no_label(name):
    char = parse_label(Path(f"{name}.png"))
    assert char is None or is_hanzi(char) or char in get_symbol_chars()
