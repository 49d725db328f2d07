"""Add glyphs to a user's font, or build its fallback font, and validate that in advance."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from fontTools.ttLib import TTFont

from fontforge_pipeline.charsets.symbols import get_symbol_outline
from fontforge_pipeline.compilation.fallback_font import build_fallback_font
from fontforge_pipeline.compilation.patch_font import add_glyphs, get_curve_type, parse_font
from fontforge_pipeline.compilation.table_repair import repair_truncated_tables
from fontforge_pipeline.compilation.tables import FONT_FORMATS, serialize_font
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.glyph_keys import NOTDEF
from fontforge_pipeline.inputs.fonts import FontFace
from fontforge_pipeline.vectorization.compiled_outline import (
    CompiledOutline,
    CurveType,
    compile_outline,
)


class FontExtension:
    """Encodes `output`: `face` with new glyphs or, if `is_separate`, the new glyphs alone."""

    def __init__(self, face: FontFace, output: Path, is_separate: bool) -> None:
        self.is_separate = is_separate
        self._path = face.path
        self._suffix = output.suffix.lower()
        if self._suffix not in FONT_FORMATS:
            raise CalliFontError(f"{output} must end in one of {', '.join(FONT_FORMATS)}.")
        with self.report_table_errors():
            source = parse_font(face.data, face.face_index)
            self._flavor_data = source.flavorData
            self._sfnt = serialize_font(source, ".ttf")  # WOFF2 is slow to decode, so do it once.
            self.original = parse_font(self._sfnt)  # For reading only.
            self.repaired_tables = repair_truncated_tables(self.original)
        self.curve_type = self._select_curve_type(output)

    def validate_additions(self, chars: str, aliases: Mapping[str, str], template: str) -> None:
        """Raise CalliFontError if `encode_font` would fail, by encoding placeholder glyphs."""
        notdef, _ = get_symbol_outline(NOTDEF)
        placeholder = compile_outline(notdef, [self.curve_type])[self.curve_type]
        self.encode_font(dict.fromkeys(chars, placeholder), aliases, template)

    def encode_font(
        self, outlines: Mapping[str, CompiledOutline], aliases: Mapping[str, str], template: str
    ) -> tuple[bytes, str | None]:
        """Return the output file and its family name. The arguments are those of `add_glyphs`."""
        with self.report_table_errors():
            if self.is_separate:
                font = build_fallback_font(self.original, outlines, aliases, self.curve_type)
            else:
                font = self._copy_original()
                add_glyphs(font, outlines, aliases, template)
            return serialize_font(font, self._suffix), font["name"].getBestFamilyName()

    @contextmanager
    def report_table_errors(self) -> Iterator[None]:
        """Convert a failure to read or write the font's tables to CalliFontError."""
        try:
            yield
        except CalliFontError:
            raise
        except Exception as error:  # fontTools raises many types for a corrupt table.
            remedy = "" if self.is_separate else ", or use --separate"
            raise CalliFontError(
                f"Cannot complete {self._path}, because a table is corrupt or too large "
                f"({type(error).__name__}: {error}). Repair it in a font editor{remedy}."
            ) from error

    def _copy_original(self) -> TTFont:
        font = parse_font(self._sfnt)
        font.flavorData = self._flavor_data
        repair_truncated_tables(font)
        return font

    def _select_curve_type(self, output: Path) -> CurveType:
        if self.is_separate:
            return FONT_FORMATS[self._suffix]
        font = self.original
        if "fvar" in font or not ("glyf" in font or "CFF " in font):
            raise CalliFontError(f"{self._path} is a variable or bitmap font. Use --separate.")
        curve_type = get_curve_type(font)
        if self._suffix != ".woff2" and FONT_FORMATS[self._suffix] != curve_type:
            expected_suffix = ".ttf" if curve_type == "quadratic" else ".otf"
            raise CalliFontError(
                f"{self._path}'s outlines are kept, "
                f"so {output} must end in {expected_suffix} or .woff2."
            )
        return curve_type
