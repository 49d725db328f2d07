"""The `calt` feature: a repeated character takes the form after its nearest preceding one.

There are two encodings with the same result. Fonts get class-based subtables, which every shaper
applies quickly. A UFO needs feature syntax, which cannot express those subtables.
"""

from collections.abc import Collection, Sequence

from fontTools.otlLib.builder import buildCoverage
from fontTools.ttLib import TTFont
from fontTools.ttLib.tables import otTables

from fontforge_pipeline.core.glyph_keys import ALTERNATE_SUFFIXES, get_glyph_name

CALT_CONTEXT_LENGTH = 16  # The number of preceding glyphs that `calt` searches.
_FORM_SUFFIXES = ("", *ALTERNATE_SUFFIXES)

FormCycle = Sequence[str]  # The glyph names of one character, the default form first.


def list_form_cycles(keys: Collection[str]) -> list[FormCycle]:
    """Return a cycle for each character that has alternates."""
    key_set = set(keys)
    chars = sorted({key[0] for key in keys if key[1:] in ALTERNATE_SUFFIXES})
    return [
        [get_glyph_name(char + suffix) for suffix in _FORM_SUFFIXES if char + suffix in key_set]
        for char in chars
    ]


def format_placeholder_calt(cycles: Sequence[FormCycle]) -> str:
    """Return feature syntax that declares the lookups which `install_class_contexts` completes."""
    text = ""
    for form in range(1, len(_FORM_SUFFIXES)):
        rules = [f"sub {cycle[0]} by {cycle[form % len(cycle)]};" for cycle in cycles]
        text += format_block("lookup", f"form{form}", rules)
    glyph = cycles[0][0]
    return text + format_block("feature", "calt", [f"sub {glyph} {glyph}' lookup form1;"])


def install_class_contexts(font: TTFont, cycles: Sequence[FormCycle]) -> None:
    """Replace the placeholder rule, in the last lookup of GSUB, with one subtable a cycle."""
    lookups = font["GSUB"].table.LookupList.Lookup
    first_lookup = len(lookups) - len(_FORM_SUFFIXES)
    rules = {count: _build_class_rules(count, first_lookup) for count in set(map(len, cycles))}
    lookups[-1].SubTable = [_build_subtable(font, cycle, rules[len(cycle)]) for cycle in cycles]
    lookups[-1].SubTableCount = len(cycles)
    font["OS/2"].usMaxContext = max(2, font["OS/2"].usMaxContext)


def format_source_calt(cycles: Sequence[FormCycle], glyph_names: Sequence[str]) -> str:
    """Return `calt` entirely in feature syntax.

    A rule for each character and distance would repeat the class of all glyphs tens of thousands
    of times, and take minutes to compile. So the characters are numbered, and one lookup for each
    distance compares two glyphs' numbers bit by bit. Nearer distances are applied last and prevail.
    """
    forms = range(len(_FORM_SUFFIXES))
    bits = range((len(cycles) - 1).bit_length())
    classes = {
        "any": glyph_names,
        "default": [cycle[0] for cycle in cycles],
        "cycled": [name for cycle in cycles for name in cycle],
    }
    for bit in bits:
        for value in (0, 1):
            selected = (cycle for index, cycle in enumerate(cycles) if index >> bit & 1 == value)
            classes[f"bit{bit}_{value}"] = [name for cycle in selected for name in cycle]
    for form in forms:
        classes[f"before{form}"] = [cycle[form - 1] for cycle in cycles if form < len(cycle)]
    forms_in_use = [form for form in forms if classes[f"before{form}"]]

    text = "# @any must list every glyph of the font.\n"
    text += "".join(f"@{tag} = [{' '.join(names)}];\n" for tag, names in classes.items() if names)
    for form in forms_in_use:
        rules = [
            f"sub [{' '.join(cycle)}] by {cycle[form]};" for cycle in cycles if form < len(cycle)
        ]
        text += format_block("lookup", f"form{form}", rules)
    for distance in range(1, CALT_CONTEXT_LENGTH + 1):
        gap = " @any" * (distance - 1)
        rules = [
            f"ignore sub @bit{bit}_{value}{gap} @bit{bit}_{1 - value}';"
            for bit in bits
            for value in (0, 1)
        ]
        rules += [f"sub @before{form}{gap} @cycled' lookup form{form};" for form in forms_in_use]
        text += format_block("lookup", f"distance{distance}", rules)
    calls = " ".join(f"lookup distance{distance}" for distance in range(CALT_CONTEXT_LENGTH, 0, -1))
    return text + format_block("feature", "calt", [f"sub @default' {calls};"])


def format_block(keyword: str, name: str, rules: Sequence[str]) -> str:
    """Return a `feature`, `lookup` or `table` block, or "" if there are no `rules`."""
    body = "".join(f"    {rule}\n" for rule in rules)
    return f"{keyword} {name} {{\n{body}}} {name};\n" if rules else ""


def _build_class_rules(form_count: int, first_lookup: int) -> otTables.ChainSubClassSet:
    """Classes 1 to `form_count` are the character's forms, and class 0 is every other glyph."""
    rules = otTables.ChainSubClassSet()
    rules.ChainSubClassRule = []
    for gap_length in range(CALT_CONTEXT_LENGTH):
        for form in range(1, form_count):  # No rule matches the last form, so the default follows.
            record = otTables.SubstLookupRecord()
            record.SequenceIndex = 0
            record.LookupListIndex = first_lookup + form - 1
            rule = otTables.ChainSubClassRule()
            rule.Backtrack = [0] * gap_length + [form]
            rule.Input = []
            rule.LookAhead = []
            rule.SubstLookupRecord = [record]
            rules.ChainSubClassRule.append(rule)
    return rules


def _build_subtable(
    font: TTFont, cycle: FormCycle, rules: otTables.ChainSubClassSet
) -> otTables.ChainContextSubst:
    classes = otTables.ClassDef()
    classes.classDefs = {name: number for number, name in enumerate(cycle, 1)}
    table = otTables.ChainContextSubst()
    table.Format = 2
    table.Coverage = buildCoverage(cycle[:1], font.getReverseGlyphMap())
    table.BacktrackClassDef = table.InputClassDef = table.LookAheadClassDef = classes
    table.ChainSubClassSet = [None, rules]
    return table
