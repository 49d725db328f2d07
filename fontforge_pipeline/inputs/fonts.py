"""Locate font files, and render their glyphs as bitmaps."""

import io
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
from fontTools.pens.boundsPen import ControlBoundsPen
from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont

from fontforge_pipeline.charsets.sets import is_hanzi
from fontforge_pipeline.charsets.symbols import SYMBOL_FONT_PATH
from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.files import read_bytes
from fontforge_pipeline.core.font_metrics import ASCENT, UNITS_PER_EM
from fontforge_pipeline.inputs.legacy_cmap import add_unicode_cmap
from fontforge_pipeline.inputs.placeholders import PlaceholderDetector

FONT_SUFFIXES = {".otc", ".otf", ".ttc", ".ttf", ".woff", ".woff2"}
MAX_FONT_BYTES = 300_000_000
# File names on Windows and macOS. Pillow searches each system's font directories for them.
SYSTEM_FONT_FILES = {
    "simhei": ("simhei.ttf", "SimHei.ttf"),
    "kaiti": ("simkai.ttf", "Kaiti.ttf", "Kaiti.ttc", "STKAITI.TTF"),
}
# macOS keeps the fonts that it downloads on demand, such as Kaiti, outside those directories.
_MACOS_ASSETS_DIRECTORY = Path("/System/Library/AssetsV2")
_MACOS_ASSET_PATTERN = "com_apple_MobileAsset_Font*/*.asset/AssetData"
_OUTLINE_TABLES = ("glyf", "CFF ", "CFF2")
_NON_OUTLINE_TABLES = {
    "COLR": "color layers",
    "SVG ": "color SVG drawings",
    "CBDT": "color bitmaps",
    "sbix": "color bitmaps",
    "EBDT": "bitmaps",
}
_RENDER_SIZE_PX = 256
_MAX_GLYPH_SIDE_PX = 1024
_PADDING_PX = 4


def find_installed_font(files: Iterable[str]) -> str | None:
    """Return the path of the first FILE or FILE#FACE that is in a system font directory."""
    for name in files:
        file, face_index = _split_face_index(name)
        with suppress(OSError):
            return f"{ImageFont.truetype(str(file)).path!s}#{face_index}"
        for directory in sorted(_MACOS_ASSETS_DIRECTORY.glob(_MACOS_ASSET_PATTERN)):
            if (directory / file).is_file():
                return f"{directory / file}#{face_index}"
    return None


def locate_font(name: str) -> tuple[Path, int]:
    """Resolve `simhei`, `kaiti`, FILE or FILE#FACE to a file and a face index."""
    path = (
        find_installed_font(SYSTEM_FONT_FILES[name.lower()])
        if name.lower() in SYSTEM_FONT_FILES
        else name
    )
    if path is None:
        raise CalliFontError(f"{name} is not installed here. Give the path of a font file instead.")
    return _split_face_index(path)


def _split_face_index(name: str) -> tuple[Path, int]:
    if match := re.fullmatch(r"(.+)#(\d+)", name):
        return Path(match[1]), int(match[2])
    return Path(name), 0


def is_font(name: str) -> bool:
    return locate_font(name)[0].suffix.lower() in FONT_SUFFIXES


def render_symbol(char: str, size_px: int) -> FloatArray:
    """Return a built-in symbol's coverage over the em."""
    image = Image.new("L", (size_px, size_px))
    baseline = size_px * ASCENT / UNITS_PER_EM
    font = ImageFont.truetype(SYMBOL_FONT_PATH, size_px, layout_engine=ImageFont.Layout.BASIC)
    ImageDraw.Draw(image).text((size_px / 2, baseline), char, 255, font, "ms", stroke_width=1)
    return np.asarray(image, np.float32) / 255


class FontFace:
    """One face of a font file.

    `data` and `face_index` are a font that FreeType and HarfBuzz can use, with a Unicode cmap.
    """

    def __init__(self, name: str) -> None:
        self.path, self.face_index = locate_font(name)
        self.data = read_bytes(self.path, MAX_FONT_BYTES)
        try:
            font = TTFont(io.BytesIO(self.data), fontNumber=self.face_index, lazy=True)
            if add_unicode_cmap(font):
                self.data = _serialize_font(font)
                self.face_index = 0
            notdef_name = font.getGlyphName(0)
            self._glyph_names = {
                chr(code_point): glyph_name
                for code_point, glyph_name in (font.getBestCmap() or {}).items()
                if glyph_name != notdef_name
            }
            self.chars = set(self._glyph_names)
            self._require_outlines(font)
            self._face = ImageFont.truetype(
                io.BytesIO(self.data),
                _RENDER_SIZE_PX,
                self.face_index,
                layout_engine=ImageFont.Layout.BASIC,
            )
        except CalliFontError:
            raise
        except Exception as error:  # fontTools raises many types on a corrupt file.
            raise CalliFontError(f"Cannot read {self.path} as a font: {error}.") from error

    @property
    def hanzi(self) -> list[str]:
        """The hanzi in the font's cmap, including those with a blank or placeholder glyph."""
        return sorted(filter(is_hanzi, self.chars))

    def has_glyph(self, char: str) -> bool:
        """Whether `char` is mapped to a glyph that is neither blank nor a placeholder."""
        return char in self.chars and (char.isspace() or not self._detector.is_missing(char))

    def render_glyph(self, char: str) -> FloatArray | None:
        """Return the glyph's coverage at 256 px per em, or None unless `has_glyph(char)`."""
        if not self.has_glyph(char):
            return None
        left, top, right, bottom = map(int, self._face.getbbox(char))
        width = min(right - left, _MAX_GLYPH_SIDE_PX) + 2 * _PADDING_PX
        height = min(bottom - top, _MAX_GLYPH_SIDE_PX) + 2 * _PADDING_PX
        image = Image.new("L", (width, height))
        ImageDraw.Draw(image).text((_PADDING_PX - left, _PADDING_PX - top), char, 255, self._face)
        coverage = np.asarray(image, np.float32) / 255
        return coverage if coverage.max() > 0.5 else None

    @cached_property
    def _detector(self) -> PlaceholderDetector:
        return PlaceholderDetector(self._face, self._glyph_names)

    def _require_outlines(self, font: TTFont) -> None:
        """Raise CalliFontError if the glyphs exist only as color layers, SVG or bitmaps."""
        tags = [tag for tag in _NON_OUTLINE_TABLES if tag in font]
        if not tags:
            return
        if any(tag in font for tag in _OUTLINE_TABLES):
            glyph_set = font.getGlyphSet()
            for char in self.hanzi or self.chars:
                pen = ControlBoundsPen(glyph_set)
                glyph_set[self._glyph_names[char]].draw(pen)
                if pen.bounds:
                    return
        raise CalliFontError(
            f"{self.path} draws its characters only as {_NON_OUTLINE_TABLES[tags[0]]} "
            f"(the {tags[0].strip()} table). Use a version of it with plain outlines."
        )


def _serialize_font(font: TTFont) -> bytes:
    font.flavor = None
    font.recalcBBoxes = False
    file = io.BytesIO()
    font.save(file)
    return file.getvalue()
