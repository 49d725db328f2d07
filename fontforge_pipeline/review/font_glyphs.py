"""Read and replace the outlines of a compiled font, by glyph key."""

import threading
from collections.abc import Mapping
from pathlib import Path

from fontforge_pipeline.compilation.patch_font import get_curve_type, parse_font, replace_glyphs
from fontforge_pipeline.compilation.tables import serialize_font
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.files import read_bytes
from fontforge_pipeline.formats.decisions import GlyphRevision
from fontforge_pipeline.inputs.fonts import MAX_FONT_BYTES
from fontforge_pipeline.vectorization.compiled_outline import decompile_outline
from fontforge_pipeline.vectorization.outline import get_glyph_outline, to_path_data


class FontGlyphs:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()  # fontTools decompiles lazily, so a read mutates the font.
        data = read_bytes(path, MAX_FONT_BYTES)
        try:
            self._font = parse_font(data)
            self._cmap: dict[int, str] = dict(self._font.getBestCmap())
            self._metrics: dict[str, tuple[int, int]] = self._font["hmtx"].metrics
            self._vertical_metrics = self._font["vmtx"].metrics if "vmtx" in self._font else {}
            self.units_per_em: int = self._font["head"].unitsPerEm
            self._font.getGlyphSet()
        except Exception as error:  # fontTools raises many exception types for a corrupt file.
            raise CalliFontError(f"Cannot read {path} as a font: {error}.") from error
        self.curve_type = get_curve_type(self._font)

    def find_glyph_name(self, key: str) -> str | None:
        name = self._cmap.get(ord(key[0]), "") + key[1:]
        return name if name in self._metrics else None

    def get_outline(self, key: str) -> str | None:
        """Return SVG path data in the font's units, y up, or None if there is no such glyph."""
        name = self.find_glyph_name(key)
        with self._lock:
            return name and to_path_data(get_glyph_outline(self._font, name))

    def has_same_glyph(self, other: "FontGlyphs", key: str) -> bool:
        """Compare outlines. Bearings and bytes settle most glyphs without decompiling them."""
        name = self.find_glyph_name(key)
        other_name = other.find_glyph_name(key)
        if name is None or other_name is None or self._metrics[name] != other._metrics[other_name]:
            return False
        if self._vertical_metrics.get(name) != other._vertical_metrics.get(other_name):
            return False
        if self._get_program(name) == other._get_program(other_name):
            return True
        return self.get_outline(key) == other.get_outline(key)

    def serialize_with_revisions(
        self, revisions: Mapping[str, GlyphRevision], advance_units: int
    ) -> bytes | None:
        """Put `revisions` into this font and return its file, or None if no outline changes."""
        outlines = {}
        for key, revision in revisions.items():
            name = self.find_glyph_name(key)
            current_outline = self.get_outline(key)
            if name and current_outline != revision.outline:
                compiled = revision.compile_outline(self.curve_type, advance_units)
                if current_outline != to_path_data(decompile_outline(compiled, self.curve_type)):
                    outlines[name] = compiled
        if not outlines:
            return None
        replace_glyphs(self._font, outlines)
        return serialize_font(self._font, self._path.suffix.lower())

    def _get_program(self, name: str) -> bytes:
        """Return the glyph's `glyf` entry without padding, or its charstring."""
        with self._lock:
            if self.curve_type == "quadratic":
                table = self._font["glyf"]
                return bytes(table.glyphs[name].compile(table, False).rstrip(b"\0"))
            charstring = self._font["CFF "].cff.topDictIndex[0].CharStrings[name]
            charstring.compile()
            return bytes(charstring.bytecode)
