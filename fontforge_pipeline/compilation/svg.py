"""Export glyphs as an SVG font, or as one SVG image each."""

import io
import zipfile
from datetime import date
from xml.etree.ElementTree import Element, SubElement, tostring

from fontforge_pipeline.compilation.font_data import FontData
from fontforge_pipeline.compilation.names import (
    ARPHIC_LICENSE_URL,
    format_arphic_notice,
    get_build_date,
    read_arphic_license,
)
from fontforge_pipeline.core.font_metrics import ASCENT, DESCENT, UNITS_PER_EM
from fontforge_pipeline.core.glyph_keys import NOTDEF, get_glyph_name
from fontforge_pipeline.vectorization.compiled_outline import decompile_outline
from fontforge_pipeline.vectorization.outline import Placement, to_path_data

_SVG_NAMESPACE = "http://www.w3.org/2000/svg"


def encode_svg_font(data: FontData) -> bytes:
    root = Element("svg", xmlns=_SVG_NAMESPACE)
    SubElement(root, "metadata").text = _format_license_text(data.names.build_date)
    font_attributes = {"horiz-adv-x": str(UNITS_PER_EM), "id": data.names.postscript}
    font = SubElement(SubElement(root, "defs"), "font", font_attributes)
    face_attributes = {
        "font-family": data.names.family,
        "font-weight": str(data.names.weight),
        "units-per-em": str(UNITS_PER_EM),
        "ascent": str(ASCENT),
        "descent": str(DESCENT),
    }
    SubElement(font, "font-face", face_attributes)
    # A glyph element has one character, so an alias repeats its glyph's outline.
    glyph_keys = {key: key for key in data.outlines} | data.character_map
    for key, source_key in glyph_keys.items():
        outline = data.outlines[source_key]
        attributes = {"glyph-name": get_glyph_name(key), "horiz-adv-x": str(outline.advance_units)}
        if len(key) == 1:
            attributes["unicode"] = key
        attributes["d"] = to_path_data(decompile_outline(outline, "cubic"))
        SubElement(font, "missing-glyph" if key == NOTDEF else "glyph", attributes)
    for (left, right), units in data.kerning.items():
        SubElement(font, "hkern", g1=get_glyph_name(left), g2=get_glyph_name(right), k=str(-units))
    return tostring(root, "utf-8", xml_declaration=True)


def encode_svg_archive(data: FontData) -> bytes:
    """Return a ZIP archive of the license and one SVG image for each glyph."""
    build_date = data.names.build_date
    members = {"LICENSE.txt": _format_license_text(build_date)}
    for key, outline in data.outlines.items():
        path = decompile_outline(outline, "cubic").transform(*Placement().to_screen)
        image = format_glyph_svg(to_path_data(path), outline.advance_units, build_date)
        members[f"{get_glyph_name(key).lstrip('.')}.svg"] = image
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def format_glyph_svg(
    path_data: str, advance_units: int = UNITS_PER_EM, change_date: date | None = None
) -> str:
    """Return an image of the em with `path_data`, y down. `change_date` defaults to today.

    Section 2(a) of the Arphic Public License requires the notice in each modified file.
    """
    notice = format_arphic_notice(change_date or get_build_date())
    root = Element("svg", xmlns=_SVG_NAMESPACE, viewBox=f"0 0 {advance_units} {UNITS_PER_EM}")
    SubElement(root, "metadata").text = f"{notice} Arphic Public License: {ARPHIC_LICENSE_URL}"
    SubElement(root, "path", d=path_data)
    return tostring(root, "unicode") + "\n"


def _format_license_text(change_date: date) -> str:
    return f"{format_arphic_notice(change_date)}\n\n{read_arphic_license()}"
