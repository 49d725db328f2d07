"""Render text in a font, with the font's features, as a PDF or a PNG."""

import io
from itertools import islice

import pathops
import pypdfium2
import uharfbuzz
from fontTools.ttLib import woff2
from reportlab.pdfgen.canvas import Canvas

from fontforge_pipeline.charsets.sets import get_unique_chars
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.files import encode_png
from fontforge_pipeline.inputs.fonts import FontFace
from fontforge_pipeline.proofs.drawing import draw_outline
from fontforge_pipeline.proofs.line_layout import Line, break_lines

WIDTH_PX = 1600
HEIGHT_PX = 2263  # With WIDTH_PX, the proportions of A4.
MAX_PIXELS = 80_000_000
MAX_TEXT_LENGTH = 100_000
_MIN_SIZE_PX = 8
_MAX_SIZE_PX = 1000
_MARGIN_PX = 48
_A4_WIDTH_POINTS = 595.28
_GLYPH_CLIP_EM = 4  # The distance from a glyph's origin at which its PDF form is clipped.
_MAX_DEFAULT_CHARS = 300
# Wang Wei's 山居秋暝 and the opening of Fan Zhongyan's 岳阳楼记, with each block's size.
_SAMPLE_BLOCKS = (
    ("明月松间照清泉石上流", 150),
    ("空山新雨后，天气晚来秋。竹喧归浣女，莲动下渔舟。随意春芳歇，王孙自可留。", 83),
    ("《山居秋暝》Shān jū qiū míng, Wang Wei (701-761)", 60),
    (
        "庆历四年春，滕子京谪守巴陵郡。越明年，政通人和，百废具兴，乃重修岳阳楼，增其旧制，"
        "刻唐贤今人诗赋于其上，属予作文以记之。予观夫巴陵胜状，在洞庭一湖。衔远山，吞长江，"
        "浩浩汤汤，横无际涯，朝晖夕阴，气象万千，此则岳阳楼之大观也，前人之述备矣。",
        37,
    ),
)


def render_specimen(
    font: str, text: str | None, size_px: int, is_vertical: bool, is_pdf: bool
) -> tuple[bytes, str]:
    """Return a PDF or a PNG, and the characters of `text` that the font lacks.

    Without `text` it renders a sample page or, if the font lacks that page's characters, its hanzi.
    """
    face = FontFace(font)
    if not _MIN_SIZE_PX <= size_px <= _MAX_SIZE_PX:
        raise CalliFontError(
            f"The size must be from {_MIN_SIZE_PX} to {_MAX_SIZE_PX} pixels, not {size_px}."
        )
    if len(text or "") > MAX_TEXT_LENGTH:
        raise CalliFontError(f"The text is too long. Use up to {MAX_TEXT_LENGTH:,} characters.")
    blocks = [(text, size_px)] if text else _select_default_blocks(face, size_px)
    missing_chars = [char for char in get_unique_chars(text or "") if not face.has_glyph(char)]
    blank_chars = face.chars.intersection(missing_chars)  # Mapped to a blank or a placeholder.
    shaping_font = _load_shaping_font(face)
    length_px = (HEIGHT_PX if is_vertical and is_pdf else WIDTH_PX) - 2 * _MARGIN_PX
    lines = [
        line
        for block in blocks
        for line in break_lines(shaping_font, *block, length_px, is_vertical, blank_chars)
    ]
    if is_pdf:
        data = _render_pdf(shaping_font, lines, (WIDTH_PX, HEIGHT_PX), is_vertical)
    else:
        data = _render_png(shaping_font, lines, is_vertical)
    return data, "".join(missing_chars)


def _select_default_blocks(face: FontFace, size_px: int) -> list[tuple[str, int]]:
    blocks = [block for block in _SAMPLE_BLOCKS if all(map(face.has_glyph, block[0]))]
    if len(blocks) >= len(_SAMPLE_BLOCKS) - 1:
        return blocks
    for chars in (face.hanzi, sorted(face.chars)):
        text = "".join(islice(filter(face.has_glyph, chars), _MAX_DEFAULT_CHARS))
        if text.strip():
            return [(text, size_px)]
    raise CalliFontError(f"{face.path} has no visible glyphs.")


def _load_shaping_font(face: FontFace) -> uharfbuzz.Font:
    data = face.data
    if data.startswith(b"wOF"):  # HarfBuzz does not decompress WOFF or WOFF2.
        decompressed = io.BytesIO()
        woff2.decompress(io.BytesIO(data), decompressed)
        data = decompressed.getvalue()
    return uharfbuzz.Font(uharfbuzz.Face(data, face.face_index))


def _render_png(font: uharfbuzz.Font, lines: list[Line], is_vertical: bool) -> bytes:
    """Render one page that is as long as `lines` require."""
    depth_px = 2 * _MARGIN_PX + sum(line.pitch_px for line in lines)
    if depth_px * WIDTH_PX > MAX_PIXELS:
        raise CalliFontError("The page would be too long. Use less text, a smaller size or a PDF.")
    size_px = (depth_px, WIDTH_PX) if is_vertical else (WIDTH_PX, depth_px)
    with pypdfium2.PdfDocument(_render_pdf(font, lines, size_px, is_vertical)) as document:
        image = document[0].render(WIDTH_PX / _A4_WIDTH_POINTS, grayscale=True).to_pil()
        return encode_png(image.crop((0, 0, *size_px)))


def _render_pdf(
    font: uharfbuzz.Font, lines: list[Line], page_size_px: tuple[int, int], is_vertical: bool
) -> bytes:
    width_px, height_px = page_size_px
    points_per_px = _A4_WIDTH_POINTS / WIDTH_PX
    file = io.BytesIO()
    canvas = Canvas(file, (width_px * points_per_px, height_px * points_per_px), invariant=True)
    _define_glyph_forms(canvas, font, {glyph.glyph_id for line in lines for glyph in line.glyphs})
    depth_px = _MARGIN_PX
    for line in lines:
        if depth_px + line.pitch_px > (width_px if is_vertical else height_px) - _MARGIN_PX:
            canvas.showPage()
            depth_px = _MARGIN_PX
        scale = points_per_px * line.size_px / font.face.upem
        for glyph in line.glyphs:
            if is_vertical:
                x = width_px - depth_px - line.pitch_px / 2 + glyph.cross_px
                y = _MARGIN_PX + glyph.inline_px
            else:
                x = _MARGIN_PX + glyph.inline_px
                y = depth_px + line.size_px + glyph.cross_px
            canvas.saveState()
            canvas.transform(scale, 0, 0, scale, x * points_per_px, (height_px - y) * points_per_px)
            canvas.doForm(f"g{glyph.glyph_id}")
            canvas.restoreState()
        depth_px += line.pitch_px
    canvas.showPage()
    canvas.save()
    return file.getvalue()


def _define_glyph_forms(canvas: Canvas, font: uharfbuzz.Font, glyph_ids: set[int]) -> None:
    """Store each glyph once, as a form XObject named after its ID."""
    clip_units = _GLYPH_CLIP_EM * font.face.upem
    for glyph_id in glyph_ids:
        outline = pathops.Path()
        font.draw_glyph_with_pen(glyph_id, outline.getPen())
        canvas.beginForm(f"g{glyph_id}", -clip_units, -clip_units, clip_units, clip_units)
        draw_outline(canvas, outline)
        canvas.endForm()
