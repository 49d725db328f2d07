"""Render pages of handwriting, and simulate phone photos of them."""

import numpy as np
import pypdfium2
from PIL import Image, ImageFilter
from scipy import ndimage
from skimage.transform import estimate_transform

from fontforge_pipeline.sample_import.template_layout import (
    BOX_MM,
    CELLS_PER_SHEET,
    PAGE_MM,
    get_box_corner,
)

PX_PER_MM = 10


def fill_template_sheets(pdf, chars, render_char):
    """Yield each sheet with `render_char(char)`, 256 px or None, in the box of each character."""
    for index, page in enumerate(pypdfium2.PdfDocument(pdf)):
        sheet = page.render(PAGE_MM[0] * PX_PER_MM / page.get_width()).to_pil().convert("RGB")
        for cell, char in enumerate(chars[index * CELLS_PER_SHEET : (index + 1) * CELLS_PER_SHEET]):
            if (coverage := render_char(char)) is not None:
                mask = Image.fromarray((255 * coverage).astype(np.uint8))
                mask = mask.resize([round(side * 0.72) for side in mask.size])
                center_px = (np.array(get_box_corner(cell)) + BOX_MM / 2) * PX_PER_MM
                sheet.paste(
                    (20, 25, 60), tuple((center_px - np.divide(mask.size, 2)).astype(int)), mask
                )
        yield sheet


def simulate_photo(page, path, rng, quarter_turns=0, skew=0.05):
    """Save `page` as if on a dark table, in perspective, under a shadow, blurred and as a JPEG."""
    size = np.array(page.size)
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    photo_corners = (0.09 + 0.82 * corners + rng.uniform(-skew, skew, (4, 2))) * size
    photo_to_page = estimate_transform("projective", photo_corners, corners * size).params
    photo = page.transform(
        page.size,
        Image.Transform.PERSPECTIVE,
        tuple((photo_to_page / photo_to_page[2, 2]).ravel()[:8]),
        Image.Resampling.BILINEAR,
        fillcolor=(90, 70, 50),
    ).filter(ImageFilter.GaussianBlur(1))
    y, x = np.ogrid[0 : 1 : size[1] * 1j, 0 : 1 : size[0] * 1j]
    shadow = 0.75 + 0.18 * np.tanh(14 * (x + rng.uniform(-0.5, 0.5) * y - rng.uniform(0.3, 0.7)))
    pixels = np.asarray(photo) * shadow[..., None].astype(np.float32) * np.float32((1, 0.96, 0.88))
    pixels += 3 * rng.standard_normal((*pixels.shape[:2], 1), np.float32)
    rotated = np.rot90(pixels.clip(0, 255).astype(np.uint8), quarter_turns)
    Image.fromarray(rotated).save(path, quality=70)
    return path


def render_text_page(lines, render_char, rng, rows=False, size=110):
    """Return coverage, 0 to 1: uneven columns from right to left, or rows."""
    pitch, max_line_length = round(1.3 * size), max(map(len, lines))
    page = np.zeros(((max_line_length + 1) * pitch, (len(lines) + 1) * pitch), np.float32)
    for index, line in enumerate(lines):
        offset_along = pitch // 2
        for char in line:
            coverage = ndimage.zoom(render_char(char), size / 256 * rng.uniform(0.9, 1.1), order=1)
            offset_across = (index if rows else len(lines) - 1 - index) * pitch + pitch // 2
            offset_across += rng.integers(-8, 8)
            region = page[
                offset_along : offset_along + len(coverage),
                offset_across : offset_across + len(coverage),
            ]
            np.maximum(region, coverage.T if rows else coverage, out=region)
            offset_along += len(coverage) + rng.integers(0, 16)
    return page.T if rows else page
