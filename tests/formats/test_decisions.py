import json
from dataclasses import replace
from pathlib import Path

import pytest

from fontforge_pipeline import CalliFontError
from fontforge_pipeline.formats.build_identity import BuildIdentity
from fontforge_pipeline.formats.decisions import DecisionFile, load_decisions

STORED_DIRECTORY = Path(__file__).parents[1] / "stored"
FORMAT_2_PATH = STORED_DIRECTORY / "decisions-2.json"
ZHIYONG_BUILD = BuildIdentity("zhiyong", 400, 1000)


@pytest.mark.parametrize("version", [1, 2])
def test_stored_decisions_are_encoded_again_without_loss(version):
    path = STORED_DIRECTORY / f"decisions-{version}.json"
    expected = path.read_bytes().replace(b'"format": 1', b'"format": 2')
    assert load_decisions(path).encode_json() == expected


@pytest.mark.parametrize(
    ("build", "expected_keys", "note_count"),
    [
        (ZHIYONG_BUILD, ["一", "二"], 1),
        (BuildIdentity("wangxizhi", 400, 1000), ["二"], 2),
        (BuildIdentity("zhiyong", 700, 1000), ["二"], 2),
        (BuildIdentity("zhiyong", 400, 2048), ["二"], 2),
    ],
)
def test_build_gets_its_own_rows_and_those_without_a_build(build, expected_keys, note_count):
    decision_file = load_decisions(FORMAT_2_PATH)
    decisions = decision_file.select_for_build(build)
    assert list(decisions) == expected_keys
    assert {decision.build for decision in decisions.values()} <= {build, None}
    assert len(decision_file.describe_other_builds(build)) == note_count


def test_builds_own_row_overrides_a_row_without_a_build():
    own_decision = load_decisions(FORMAT_2_PATH).select_for_build(ZHIYONG_BUILD)["一"]
    decision_file = DecisionFile(Path("a.json"), (own_decision, replace(own_decision, build=None)))
    assert decision_file.select_for_build(ZHIYONG_BUILD) == {"一": own_decision}


@pytest.mark.parametrize(
    "fields",
    [
        {"action": "delete"},
        {"build": "zhiyong"},
        {"curves": "arc"},
        {"strokes": [1, 2, 3]},
        {"outline": "M0"},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_invalid_row_is_reported_as_damage(fields):
    document = json.loads(FORMAT_2_PATH.read_bytes())
    document["decisions"][0] |= fields
    Path("a.json").write_text(json.dumps(document))
    with pytest.raises(CalliFontError, match=r"a\.json is truncated or damaged"):
        load_decisions(Path("a.json"))
