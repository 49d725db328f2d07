"""Render printable sheets for writing samples. Each corner's QR code lists the characters."""

import io

import numpy as np
import zxingcpp
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas

from fontforge_pipeline.charsets import sets
from fontforge_pipeline.charsets.coverage import select_covering_chars
from fontforge_pipeline.charsets.normalization import unify_ideographs
from fontforge_pipeline.charsets.reference import has_reference
from fontforge_pipeline.core.errors import CalliFontError, describe_char
from fontforge_pipeline.core.font_metrics import UNITS_PER_EM
from fontforge_pipeline.proofs.drawing import draw_outline, get_reference_outline
from fontforge_pipeline.sample_import.template_layout import (
    BOX_MM,
    CELLS_PER_SHEET,
    CODE_MM,
    CODE_POSITIONS_MM,
    PAGE_MM,
    encode_sheet_code,
    get_box_corner,
)

MAX_TEMPLATE_CHARS = 3000
TEMPLATE_SYMBOLS = (
    "，。、；：？！“”（）《》—…0123456789"
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz.,:;!?'\"()-/&%@+="
)
_PROMPT_SIZE_MM = 5.0
_PROMPT_GAP_MM = 0.2
_BOX_LINE_WIDTH_MM = 0.2
_BOX_LINE_GRAY = 0.6
_TITLE_BASELINE_MM = 16
_INSTRUCTIONS_BASELINE_MM = 24
_INSTRUCTIONS_LEADING_MM = 4.5
_INSTRUCTIONS = (
    "Write each character in the box below it, in dark ink,",
    "clear of the edges. Boxes may be left empty.",
    "Photograph the whole sheet, with its four corners.",
)


def render_template(chars: str) -> bytes:
    """Return a PDF with one box for each of `chars`."""
    file = io.BytesIO()
    canvas = Canvas(file, (PAGE_MM[0] * mm, PAGE_MM[1] * mm), invariant=True)
    canvas.setTitle("calli-font template")
    sheets = [
        chars[start : start + CELLS_PER_SHEET] for start in range(0, len(chars), CELLS_PER_SHEET)
    ]
    for sheet_number, sheet_chars in enumerate(sheets, 1):
        _draw_heading(canvas, f"calli-font: sheet {sheet_number} of {len(sheets)}")
        canvas.transform(mm, 0, 0, -mm, 0, PAGE_MM[1] * mm)  # Millimeters, with y down.
        for corner_index, (left, top) in enumerate(CODE_POSITIONS_MM):
            _draw_code(canvas, encode_sheet_code(corner_index, sheet_chars), left, top)
        for cell_index, char in enumerate(sheet_chars):
            _draw_cell(canvas, char, *get_box_corner(cell_index))
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def select_template_chars(count: int, text: str | None) -> str:
    """Return the distinct characters of `text` in order, or else `count` hanzi and the symbols."""
    if text is None:
        if not 1 <= count <= MAX_TEMPLATE_CHARS:
            raise CalliFontError(
                f"The count must be from 1 to {MAX_TEMPLATE_CHARS:,}, not {count}."
            )
        return select_covering_chars(count) + TEMPLATE_SYMBOLS
    text = sets.compose_text(unify_ideographs(text))
    visible_chars = {char for char in sets.get_unique_chars(text) if not char.isspace()}
    chars = "".join(char for char in dict.fromkeys(text) if char in visible_chars)
    for char in chars:
        if not has_reference(char) and char not in sets.get_symbol_chars():
            raise CalliFontError(
                f"A style cannot learn {describe_char(char)}. Remove it from the text."
            )
    if not 1 <= len(chars) <= MAX_TEMPLATE_CHARS:
        raise CalliFontError(f"The text must have from 1 to {MAX_TEMPLATE_CHARS:,} characters.")
    return chars


def _draw_heading(canvas: Canvas, title: str) -> None:
    center_x = PAGE_MM[0] / 2 * mm
    canvas.setFont("Helvetica-Bold", 13)
    canvas.drawCentredString(center_x, (PAGE_MM[1] - _TITLE_BASELINE_MM) * mm, title)
    canvas.setFont("Helvetica", 10)
    for index, line in enumerate(_INSTRUCTIONS):
        baseline_mm = _INSTRUCTIONS_BASELINE_MM + _INSTRUCTIONS_LEADING_MM * index
        canvas.drawCentredString(center_x, (PAGE_MM[1] - baseline_mm) * mm, line)


def _draw_code(canvas: Canvas, message: bytes, left: float, top: float) -> None:
    code = zxingcpp.create_barcode(message, zxingcpp.BarcodeFormat.QRCode, ec_level="L")
    is_dark = np.asarray(code.to_image(add_quiet_zones=False)) < 128
    module_mm = CODE_MM / len(is_dark)
    path = canvas.beginPath()
    for row, column in np.argwhere(is_dark).tolist():
        path.rect(left + column * module_mm, top + row * module_mm, module_mm, module_mm)
    canvas.drawPath(path, stroke=0, fill=1, fillMode=1)


def _draw_cell(canvas: Canvas, char: str, left: float, top: float) -> None:
    canvas.setStrokeGray(_BOX_LINE_GRAY)
    canvas.setLineWidth(_BOX_LINE_WIDTH_MM)
    canvas.rect(left, top, BOX_MM, BOX_MM)
    scale = _PROMPT_SIZE_MM / UNITS_PER_EM
    prompt_top = top - _PROMPT_SIZE_MM - _PROMPT_GAP_MM
    draw_outline(
        canvas, get_reference_outline(char).transform(scale, 0, 0, scale, left, prompt_top)
    )
