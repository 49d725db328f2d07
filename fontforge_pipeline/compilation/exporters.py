"""Write a font in the format that an output's suffix names."""

from functools import partial
from pathlib import Path

from fontforge_pipeline.compilation.font_data import FontData
from fontforge_pipeline.compilation.svg import encode_svg_archive, encode_svg_font
from fontforge_pipeline.compilation.tables import FONT_FORMATS, build_font_tables, serialize_font
from fontforge_pipeline.compilation.ufo import write_ufo
from fontforge_pipeline.compilation.web_slices import export_web_slices
from fontforge_pipeline.core.files import FileContent
from fontforge_pipeline.vectorization.compiled_outline import CurveType

OUTPUT_FORMATS: dict[str, CurveType] = {
    **FONT_FORMATS,
    ".css": "quadratic",
    ".ufo": "cubic",
    ".svg": "cubic",
    ".zip": "cubic",
}


def export_font(data: FontData, path: Path) -> dict[Path, FileContent]:
    """Return the content of `path` and of the files that it refers to."""
    match suffix := path.suffix.lower():
        case ".css":
            return dict(export_web_slices(data, path))
        case ".ufo":
            return {path: partial(write_ufo, data)}
        case ".svg":
            return {path: encode_svg_font(data)}
        case ".zip":
            return {path: encode_svg_archive(data)}
    return {path: serialize_font(build_font_tables(data, FONT_FORMATS[suffix]), suffix)}
