"""Export a UFO 3 that ufo2ft and fontmake compile to the equivalent of the built font."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

from fontTools.pens.pointPen import AbstractPointPen, SegmentToPointPen
from fontTools.ttLib import TTFont

from fontforge_pipeline.compilation.features import build_source_features
from fontforge_pipeline.compilation.font_data import FontData
from fontforge_pipeline.compilation.names import FontNames
from fontforge_pipeline.compilation.tables import (
    DROPOUT_CONTROL_ASSEMBLY,
    GASP_RANGES,
    build_font_tables,
)
from fontforge_pipeline.core.font_metrics import UNITS_PER_EM
from fontforge_pipeline.core.glyph_keys import get_glyph_name
from fontforge_pipeline.vectorization.compiled_outline import CompiledOutline, decompile_outline

# The key of fontinfo.plist for each field of a table.
_INFO_KEYS_BY_TABLE = {
    "head": {"unitsPerEm": "unitsPerEm", "lowestRecPPEM": "openTypeHeadLowestRecPPEM"},
    "hhea": {
        "ascent": "openTypeHheaAscender",
        "descent": "openTypeHheaDescender",
        "lineGap": "openTypeHheaLineGap",
    },
    "vhea": {
        "ascent": "openTypeVheaVertTypoAscender",
        "descent": "openTypeVheaVertTypoDescender",
        "lineGap": "openTypeVheaVertTypoLineGap",
        "caretSlopeRise": "openTypeVheaCaretSlopeRise",
        "caretSlopeRun": "openTypeVheaCaretSlopeRun",
    },
    "post": {
        "underlinePosition": "postscriptUnderlinePosition",
        "underlineThickness": "postscriptUnderlineThickness",
    },
    "OS/2": {
        "usWeightClass": "openTypeOS2WeightClass",
        "achVendID": "openTypeOS2VendorID",
        "sTypoAscender": "openTypeOS2TypoAscender",
        "sTypoDescender": "openTypeOS2TypoDescender",
        "sTypoLineGap": "openTypeOS2TypoLineGap",
        "usWinAscent": "openTypeOS2WinAscent",
        "usWinDescent": "openTypeOS2WinDescent",
        "sxHeight": "xHeight",
        "sCapHeight": "capHeight",
        "yStrikeoutPosition": "openTypeOS2StrikeoutPosition",
        "yStrikeoutSize": "openTypeOS2StrikeoutSize",
    },
}
_INFO_KEYS_BY_NAME_ID = {
    0: "copyright",
    1: "styleMapFamilyName",
    3: "openTypeNameUniqueID",
    5: "openTypeNameVersion",
    6: "postscriptFontName",
    10: "openTypeNameDescription",
    13: "openTypeNameLicense",
    14: "openTypeNameLicenseURL",
}
_ENGLISH_LANGUAGE_ID = 0x409


def write_ufo(data: FontData, directory: Path) -> None:
    from fontTools.ufoLib import UFOWriter  # It loads slowly.

    font = build_font_tables(data, "cubic")
    code_points: dict[str, list[int]] = {}
    for char, key in data.character_map.items():
        # A glyph's own character is its primary code point, which comes first.
        code_points.setdefault(key, []).insert(0, ord(char))
    with UFOWriter(directory) as ufo:
        ufo.writeInfo(SimpleNamespace(**_build_font_info(font, data.names)))
        ufo.writeLib(_build_lib(font))
        ufo.writeFeatures(build_source_features(data.glyph_keys))
        ufo.writeKerning(
            {tuple(map(get_glyph_name, pair)): units for pair, units in data.kerning.items()}
        )
        glyph_set = ufo.getGlyphSet(validateWrite=False)
        for key, outline in data.outlines.items():
            _write_glyph(glyph_set, get_glyph_name(key), outline, code_points.get(key, []))
        glyph_set.writeContents()
        ufo.writeLayerContents()


def _write_glyph(
    glyph_set: Any, name: str, outline: CompiledOutline, code_points: list[int]
) -> None:
    def draw_points(pen: AbstractPointPen) -> None:
        decompile_outline(outline, "cubic").draw(SegmentToPointPen(pen))

    glyph = SimpleNamespace(width=outline.advance_units, height=UNITS_PER_EM, unicodes=code_points)
    glyph_set.writeGlyph(name, glyph, draw_points)


def _build_font_info(font: TTFont, names: FontNames) -> dict[str, object]:
    """Return fontinfo.plist, with the values of the tables of `font`."""
    info: dict[str, object] = {
        key: getattr(font[tag], field)
        for tag, keys in _INFO_KEYS_BY_TABLE.items()
        for field, key in keys.items()
    }
    name_table = font["name"]
    for name_id, key in _INFO_KEYS_BY_NAME_ID.items():
        info[key] = name_table.getDebugName(name_id)
    major_version, minor_version = map(int, names.revision.split("."))
    return info | {
        "familyName": names.family,
        "styleName": names.style,
        "styleMapStyleName": name_table.getDebugName(2).lower(),
        "versionMajor": major_version,
        "versionMinor": minor_version,
        "ascender": font["OS/2"].sTypoAscender,
        "descender": font["OS/2"].sTypoDescender,
        "openTypeHeadCreated": f"{names.build_date:%Y/%m/%d} 00:00:00",
        "openTypeOS2Type": _list_set_bits(font["OS/2"].fsType),
        "openTypeOS2CodePageRanges": _list_set_bits(font["OS/2"].ulCodePageRange1),
        "openTypeGaspRangeRecords": [
            {"rangeMaxPPEM": max_ppem, "rangeGaspBehavior": _list_set_bits(behavior)}
            for max_ppem, behavior in GASP_RANGES.items()
        ],
        "openTypeNameRecords": [
            {
                "nameID": record.nameID,
                "platformID": record.platformID,
                "encodingID": record.platEncID,
                "languageID": record.langID,
                "string": record.toUnicode(),
            }
            for record in name_table.names
            if record.langID != _ENGLISH_LANGUAGE_ID
        ],
    }


def _build_lib(font: TTFont) -> dict[str, object]:
    return {
        "public.glyphOrder": font.getGlyphOrder(),
        "public.openTypeMeta": {tag: text.split(", ") for tag, text in font["meta"].data.items()},
        "public.truetype.instructions": {
            "formatVersion": "1",
            "controlValueProgram": "\n".join(DROPOUT_CONTROL_ASSEMBLY),
            "maxStackElements": 1,
        },
    }


def _list_set_bits(flags: int) -> list[int]:
    return [bit for bit in range(flags.bit_length()) if flags >> bit & 1]
