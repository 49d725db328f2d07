"""Replace or add glyphs in an existing font, and leave the other glyphs unchanged."""

import io
from collections.abc import Collection, Mapping
from itertools import chain, count
from typing import Any

from fontTools.misc.psCharStrings import T2CharString
from fontTools.ttLib import TTFont
from fontTools.ttLib.tables._g_l_y_f import Glyph
from fontTools.ttLib.tables.O_S_2f_2 import intersectUnicodeRanges

from fontforge_pipeline.compilation.cmap import map_code_points
from fontforge_pipeline.compilation.extents import update_extents
from fontforge_pipeline.compilation.metrics import LATIN_1_CODE_PAGE, get_chinese_code_pages
from fontforge_pipeline.compilation.notices import add_license_notice, update_change_date
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.font_metrics import UNITS_PER_EM
from fontforge_pipeline.core.glyph_keys import get_glyph_name
from fontforge_pipeline.vectorization.compiled_outline import CompiledOutline, CurveType
from fontforge_pipeline.vectorization.outline import get_glyph_outline

MAX_GLYPH_COUNT = 0xFFFF
# Optional caches with an entry for each glyph, and the signature, which any change invalidates.
_INVALIDATED_TABLES = ("hdmx", "LTSH", "DSIG")
# Tables that fontTools can decompile only with the glyph count that they were written for.
_GLYPH_COUNT_TABLES = ("post", "hmtx", "vmtx", "cmap", "VORG", "glyf", "CFF ", "sbix")


def parse_font(data: bytes, face_index: int = 0) -> TTFont:
    """Parse `data` so that saving the font recalculates neither its bounds nor its timestamp."""
    return TTFont(
        io.BytesIO(data), fontNumber=face_index, recalcBBoxes=False, recalcTimestamp=False
    )


def get_curve_type(font: TTFont) -> CurveType:
    return "quadratic" if "glyf" in font else "cubic"


def replace_glyphs(font: TTFont, outlines: Mapping[str, CompiledOutline]) -> None:
    """Replace the outlines of glyphs, by glyph name, and update the font's date of change."""
    for name, outline in outlines.items():
        _store_outlines(font, {name: outline}, name)
    update_change_date(font)


def add_glyphs(
    font: TTFont,
    outlines: Mapping[str, CompiledOutline],
    aliases: Mapping[str, str],
    template_glyph: str,
) -> None:
    """Append and map a glyph for each character of `outlines`, and add the Arphic notice.

    Each of `aliases` is mapped to its character's glyph, new or old. The new glyphs get the
    vertical metrics and the CFF private dictionary of the glyph named `template_glyph`.
    """
    for tag in _INVALIDATED_TABLES:
        if tag in font:
            del font[tag]
    for tag in _GLYPH_COUNT_TABLES:
        font.get(tag)
    old_order = list(font.getGlyphOrder())
    if len(old_order) + len(outlines) > MAX_GLYPH_COUNT:
        raise CalliFontError(
            f"The font has {len(old_order):,} glyphs, and {len(outlines):,} more would exceed the "
            f"limit of {MAX_GLYPH_COUNT:,}. Use --separate."
        )
    names = _choose_glyph_names(font, outlines)
    if "CFF " in font:
        _extend_cff_charset(font, list(names.values()), template_glyph)
    font.setGlyphOrder([*old_order, *names.values()])
    _store_outlines(font, {names[char]: outlines[char] for char in names}, template_glyph)
    mapping = {ord(char): name for char, name in names.items()}
    cmap = font.getBestCmap() | mapping
    for alias, char in aliases.items():
        mapping[ord(alias)] = cmap[ord(char)]
    map_code_points(font, mapping)
    if "OS/2" in font:
        _declare_coverage(font, mapping)
    add_license_notice(font)


def _get_top_dict(font: TTFont) -> Any:
    return font["CFF "].cff.topDictIndex[0]


def _is_cid_keyed(font: TTFont) -> bool:
    return "CFF " in font and hasattr(_get_top_dict(font), "ROS")


def _get_cid(glyph_name: str) -> int:
    """Return the CID of a glyph that fontTools has named "cid01234" or ".notdef"."""
    return int(glyph_name.removeprefix("cid")) if glyph_name.startswith("cid") else 0


def _choose_glyph_names(font: TTFont, chars: Collection[str]) -> dict[str, str]:
    used_names = set(font.getGlyphOrder())
    if _is_cid_keyed(font):
        # A gap among the CIDs may belong to another character of the font's collection.
        first_cid = max(_get_top_dict(font).CIDCount, 1 + max(map(_get_cid, used_names)))
        cids = chain(range(first_cid, MAX_GLYPH_COUNT), range(1, first_cid))
        free_names = (name for cid in cids if (name := f"cid{cid:05}") not in used_names)
        return dict(zip(chars, free_names, strict=False))
    names = {}
    for char in chars:
        base_name = get_glyph_name(char)
        candidates = chain([base_name], (f"{base_name}.new{number}" for number in count()))
        names[char] = next(name for name in candidates if name not in used_names)
    return names


def _extend_cff_charset(font: TTFont, names: list[str], template_glyph: str) -> None:
    """Append an empty entry for each of `names`, for `_store_outlines` to fill."""
    top_dict = _get_top_dict(font)
    charstrings = top_dict.CharStrings
    for name in names:
        charstrings.charStrings[name] = len(charstrings.charStringsIndex)
        charstrings.charStringsIndex.append(None)
    if _is_cid_keyed(font):
        font_dict_index = top_dict.FDSelect[font.getGlyphID(template_glyph)]
        top_dict.FDSelect.gidArray += [font_dict_index] * len(names)
        top_dict.CIDCount = max(top_dict.CIDCount, 1 + max(map(_get_cid, names)))
    top_dict.charset = [*font.getGlyphOrder(), *names]


def _store_outlines(
    font: TTFont, outlines: Mapping[str, CompiledOutline], template_glyph: str
) -> None:
    origin_y = _get_vertical_origin(font, template_glyph)
    for name, outline in outlines.items():
        if "glyf" in font:
            font["glyf"].glyphs[name] = Glyph(outline.program)
        else:
            charstrings = _get_top_dict(font).CharStrings
            charstrings[name] = _convert_charstring(outline, charstrings[template_glyph])
        font["hmtx"][name] = (outline.advance_units, outline.bounds[0])
        if "vmtx" in font:
            font["vmtx"][name] = (font["vmtx"][template_glyph][0], origin_y - outline.bounds[3])
        if "VORG" in font:
            font["VORG"][name] = origin_y
    update_extents(font, outlines.values(), origin_y, reset=False)


def _get_vertical_origin(font: TTFont, glyph_name: str) -> int:
    if "VORG" in font:
        return font["VORG"][glyph_name]
    if "vmtx" not in font:
        return 0
    if "glyf" in font:
        top = getattr(font["glyf"][glyph_name], "yMax", 0)  # An empty glyph has no bounds.
    else:
        top = round(get_glyph_outline(font, glyph_name).bounds[3])
    return top + font["vmtx"][glyph_name][1]


def _convert_charstring(outline: CompiledOutline, template: T2CharString) -> T2CharString:
    """Return the charstring with its width relative to the private dictionary of `template`."""
    private = template.private
    charstring = T2CharString(outline.program, private=private, globalSubrs=template.globalSubrs)
    charstring.decompile()
    program = charstring.program
    if outline.advance_units != UNITS_PER_EM:
        program = program[1:]  # Any other advance is the first operand.
    if outline.advance_units != private.defaultWidthX:
        program = [outline.advance_units - private.nominalWidthX, *program]
    charstring.setProgram(program)
    return charstring


def _declare_coverage(font: TTFont, code_points: Collection[int]) -> None:
    """Set the Unicode ranges of `code_points` and the Chinese code pages in OS/2."""
    os2 = font["OS/2"]
    os2.setUnicodeRanges(os2.getUnicodeRanges() | intersectUnicodeRanges(code_points))
    if os2.version == 0:  # Version 1 adds only the code pages.
        os2.version = 1
        os2.ulCodePageRange1 = os2.ulCodePageRange2 = 0
    chinese_code_pages = get_chinese_code_pages(set(map(chr, font.getBestCmap())))
    os2.ulCodePageRange1 = (os2.ulCodePageRange1 or LATIN_1_CODE_PAGE) | chinese_code_pages
