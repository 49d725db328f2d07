"""OpenType layout: vertical forms, alternates, kerning and baselines."""

from collections.abc import Collection, Sequence

from fontTools.feaLib.builder import addOpenTypeFeaturesFromString
from fontTools.ttLib import TTFont

from fontforge_pipeline.compilation.alternates import (
    format_block,
    format_placeholder_calt,
    format_source_calt,
    install_class_contexts,
    list_form_cycles,
)
from fontforge_pipeline.compilation.kerning import Kerning
from fontforge_pipeline.core.font_metrics import DESCENT
from fontforge_pipeline.core.glyph_keys import VERTICAL_SUFFIX, get_glyph_name

_SCRIPTS = ("DFLT", "cyrl", "grek", "hani", "kana", "latn")
_IDEOGRAPHIC_SCRIPTS = ("DFLT", "hani", "kana")


def add_features(font: TTFont, keys: Collection[str], kerning: Kerning, descent_units: int) -> None:
    """Add GSUB, GPOS and BASE. `descent_units` is the em's depth below the baseline, positive."""
    pairs = [
        f"pos {get_glyph_name(left)} {get_glyph_name(right)} {units};"
        for (left, right), units in kerning.items()
        if left in keys and right in keys
    ]
    text = _format_common_features(keys, descent_units) + format_block("feature", "kern", pairs)
    if cycles := list_form_cycles(keys):
        addOpenTypeFeaturesFromString(font, text + format_placeholder_calt(cycles))
        install_class_contexts(font, cycles)
    else:
        addOpenTypeFeaturesFromString(font, text)


def build_source_features(keys: Sequence[str]) -> str:
    """Return a UFO's features.fea. It omits `kern`, which compilers derive from kerning.plist."""
    text = _format_common_features(keys, -DESCENT)
    if cycles := list_form_cycles(keys):
        text += format_source_calt(cycles, list(map(get_glyph_name, keys)))
    return text


def _format_common_features(keys: Collection[str], descent_units: int) -> str:
    vertical_rules = [
        f"sub {get_glyph_name(key[0])} by {get_glyph_name(key)};"
        for key in keys
        if key[1:] == VERTICAL_SUFFIX
    ]
    alternate_rules = [
        f"sub {default} from [{' '.join(alternates)}];"
        for default, *alternates in list_form_cycles(keys)
    ]
    return (
        "".join(f"languagesystem {script} dflt;\n" for script in _SCRIPTS)
        + _format_base_table(descent_units)
        + format_block("feature", "vert", vertical_rules)
        + format_block("feature", "salt", alternate_rules)
    )


def _format_base_table(descent_units: int) -> str:
    rules = []
    for axis, roman_baseline in (("HorizAxis", 0), ("VertAxis", descent_units)):
        records = ", ".join(
            f"{script} {'ideo' if script in _IDEOGRAPHIC_SCRIPTS else 'romn'} "
            f"{roman_baseline - descent_units} {roman_baseline}"
            for script in _SCRIPTS
        )
        rules += [f"{axis}.BaseTagList ideo romn;", f"{axis}.BaseScriptList {records};"]
    return format_block("table", "BASE", rules)
