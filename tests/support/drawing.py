"""Small inputs that the tests draw for themselves."""

import numpy as np
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from PIL import Image, ImageDraw

from fontforge_pipeline.charsets.reference import get_stroke_outlines
from fontforge_pipeline.core.geometry import POINTS_PER_STROKE
from fontforge_pipeline.vectorization.tracing import rasterize_outline


def render_kai(char, size=256, without=()):
    """Return the built-in Kai's glyph as coverage, omitting the strokes numbered in `without`."""
    image = Image.new("L", (2 * size, 2 * size))
    for stroke_number, polygon in enumerate(get_stroke_outlines(char), 1):
        if stroke_number not in without:
            ImageDraw.Draw(image).polygon((polygon * 2 * size).ravel().tolist(), 255)
    return np.asarray(image.reduce(2), np.float32) / 255


def to_grayscale_image(coverage):
    return Image.fromarray((255 - 255 * coverage).astype(np.uint8))


def save_sample(coverage, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    to_grayscale_image(coverage).save(path)
    return path


def make_line_stroke(x0, y0, x1, y1, radius=0.02):
    return np.linspace((x0, y0, radius), (x1, y1, radius), POINTS_PER_STROKE, dtype=np.float32)


def compute_iou(a, b):
    return (a & b).sum() / (a | b).sum()


def compute_outline_difference(a, b):
    """Return the differing fraction of `a`'s area. Skia's XOR fails on nearly equal curves."""
    a, b = (rasterize_outline(outline.transform(1, 0, 0, -1, 0, 880)) for outline in (a, b))
    return np.abs(a - b).sum() / a.sum()


def write_kai_font(path, chars, squeeze=1.0, blank="", boxed=""):
    """Write a font of Kai outlines, `squeeze` times as wide, and blank or placeholder glyphs."""
    contours = {
        char: [
            polygon * (1000 * squeeze, -1000) + (0, 880) for polygon in get_stroke_outlines(char)
        ]
        for char in chars
    }
    contours |= {char: [] for char in blank}
    contours |= dict.fromkeys(boxed, (np.array([(100, 0), (100, 800), (900, 800), (900, 0)]),))
    glyphs = {".notdef": TTGlyphPen(None).glyph()}
    for char, polygons in contours.items():
        pen = TTGlyphPen(None)
        for polygon in polygons:
            pen.moveTo(tuple(polygon[0]))
            for point in polygon[1:]:
                pen.lineTo(tuple(point))
            pen.closePath()
        glyphs[f"u{ord(char):X}"] = pen.glyph()
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({ord(char): f"u{ord(char):X}" for char in contours})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics({name: (1000, glyph.xMin) for name, glyph in glyphs.items()})
    builder.setupHorizontalHeader(ascent=880, descent=-120)
    builder.setupNameTable({"familyName": "Test", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return path
