from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from fontforge_pipeline import CalliFontError
from fontforge_pipeline.inputs import images
from fontforge_pipeline.inputs.foreground import extract_foreground
from fontforge_pipeline.inputs.samples import list_image_files
from fontforge_pipeline.registration.square_crop import crop_to_square
from support.drawing import compute_iou, render_kai, save_sample, to_grayscale_image

COVERAGE = render_kai("永")


def read_mask(path):
    return crop_to_square(images.read_image(Path(path)).coverage).coverage > 0.5


def draw_on_transparency(color):
    return Image.fromarray(
        np.dstack([np.full((*COVERAGE.shape, 3), color), 255 * COVERAGE]).astype(np.uint8)
    )


def draw_with_seal_and_grid():
    paper = Image.new("RGB", COVERAGE.shape, (230, 210, 160))
    draw = ImageDraw.Draw(paper)
    for corners in ((0, 0, 255, 255), (0, 255, 255, 0), (128, 0, 128, 255), (0, 128, 255, 128)):
        draw.line(corners, (220, 60, 50), 2)
    draw.rectangle((200, 10, 250, 60), (210, 40, 40))
    light = np.linspace(0.55, 1, 256)[:, None, None]
    return Image.fromarray(
        (np.asarray(paper) * light * (1 - 0.85 * COVERAGE[..., None])).astype(np.uint8)
    )


def draw_rubbing():
    stone = np.random.default_rng(0).normal(50, 12, COVERAGE.shape)
    return Image.fromarray((stone + 130 * COVERAGE).clip(0, 255).astype(np.uint8))


IMAGE_FACTORIES = {
    "palette.png": lambda: to_grayscale_image(COVERAGE).convert("P"),
    "one-bit.png": lambda: to_grayscale_image(COVERAGE).convert("1", dither=None),
    "deep.png": lambda: Image.fromarray((60000 - 55000 * COVERAGE).astype(np.uint16)),
    "cmyk.jpg": lambda: to_grayscale_image(COVERAGE).convert("CMYK"),
    "lossy.webp": lambda: to_grayscale_image(COVERAGE),
    "scan.tiff": lambda: to_grayscale_image(COVERAGE),
    "black-on-clear.png": lambda: draw_on_transparency(0),
    "white-on-clear.png": lambda: draw_on_transparency(255),
    "red-ink.png": lambda: ImageOps.colorize(to_grayscale_image(COVERAGE), (255, 30, 20), "white"),
    "sealed.png": draw_with_seal_and_grid,
    "rubbing.png": draw_rubbing,
    "tiny.png": lambda: to_grayscale_image(render_kai("永", 64)),
    "huge.png": lambda: to_grayscale_image(render_kai("永", 2000)),
    "margins.png": lambda: to_grayscale_image(np.pad(COVERAGE, 200)),
    "tight.png": lambda: to_grayscale_image(COVERAGE).crop(
        ImageOps.invert(to_grayscale_image(COVERAGE)).getbbox()
    ),
}


@pytest.mark.parametrize("name", IMAGE_FACTORIES)
def test_read_image_gives_the_same_glyph_for_every_format_and_background(name):
    IMAGE_FACTORIES[name]().save(name)
    assert compute_iou(read_mask(name), crop_to_square(COVERAGE).coverage > 0.5) > 0.82


def test_read_image_applies_exif_orientation():
    exif = Image.Exif()
    exif[0x0112] = 6
    to_grayscale_image(COVERAGE).rotate(90).save("photo.jpg", exif=exif)
    assert compute_iou(read_mask("photo.jpg"), crop_to_square(COVERAGE).coverage > 0.5) > 0.9


def test_read_image_keeps_a_tightly_cropped_horizontal_stroke():
    image = to_grayscale_image(render_kai("一"))
    image.crop(ImageOps.invert(image).getbbox()).save("one.png")
    assert compute_iou(read_mask("one.png"), crop_to_square(render_kai("一")).coverage > 0.5) > 0.85


@pytest.mark.parametrize("noise", [0, 6])
def test_read_image_rejects_a_blank_image(noise):
    Image.fromarray(np.random.default_rng(0).normal(220, noise, (99, 99)).astype(np.uint8)).save(
        "a.png"
    )
    with pytest.raises(CalliFontError, match="is blank"):
        read_mask("a.png")


def test_read_image_rejects_a_truncated_or_oversized_file(monkeypatch):
    path = save_sample(COVERAGE, Path("a.png"))
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(CalliFontError, match="damaged"):
        read_mask(path)
    monkeypatch.setattr(images, "MAX_IMAGE_PIXELS", 1000)
    with pytest.raises(CalliFontError, match="megapixels"):
        read_mask(path)


def add_border(image, width, color):
    return ImageOps.expand(image.convert("RGB"), width, color)


def colorize(ink_color, background_color):
    return ImageOps.colorize(to_grayscale_image(COVERAGE), ink_color, background_color)


PAPER = to_grayscale_image(COVERAGE)
BORDERED_IMAGE_FACTORIES = {
    "thin-frame": lambda: add_border(PAPER, 3, "black"),
    "thick-frame": lambda: add_border(PAPER, 15, "black"),
    "dark-table": lambda: add_border(PAPER, 120, (60, 45, 30)),
    "inset-frame": lambda: add_border(add_border(PAPER, 2, "black"), 20, "white"),
    "one-edge": lambda: add_border(PAPER, (4, 0, 0, 0), "black"),
    "rubbing-margin": lambda: add_border(draw_rubbing(), 12, "white"),
    "rubbing-wide-margin": lambda: add_border(draw_rubbing(), (90, 40, 10, 0), "white"),
    "rubbing-one-margin": lambda: add_border(draw_rubbing(), (0, 0, 0, 4), "white"),
    "rotated-rubbing": lambda: add_border(
        draw_rubbing().rotate(-2, fillcolor=50), 20, "white"
    ).rotate(2, fillcolor="white"),
    "red-on-black": lambda: colorize((210, 40, 30), (15, 15, 15)),
    "gold-on-red": lambda: colorize((230, 190, 50), (170, 25, 30)),
}


@pytest.mark.parametrize("name", BORDERED_IMAGE_FACTORIES)
def test_read_image_removes_frames_margins_and_colored_backgrounds(name):
    BORDERED_IMAGE_FACTORIES[name]().save("a.png")
    assert compute_iou(read_mask("a.png"), crop_to_square(COVERAGE).coverage > 0.5) > 0.85


def test_read_image_keeps_the_position_of_ink_inside_a_frame():
    add_border(PAPER, 10, "black").save("a.png")
    sample = images.read_image(Path("a.png"))
    assert sample.size_px == (276, 276)
    assert compute_iou(sample.coverage > 0.5, np.pad(COVERAGE, 10) > 0.5) > 0.95


@pytest.mark.parametrize(
    ("rectangles", "margin"),
    [
        ([(0, 0, 199, 199)], 0),
        ([(0, 0, 199, 199), (60, 60, 139, 139)], 20),
        ([(0, 0, 199, 199), (0, 0, 110, 110), (89, 89, 199, 199)], 20),
        ([(20, 0, 179, 21), (30, 90, 169, 111), (0, 178, 199, 199)], 0),
    ],
    ids=["口", "回", "田", "三"],
)
def test_read_image_keeps_ruled_outer_strokes(rectangles, margin):
    image = Image.new("L", (200, 200), 255)
    for rectangle in rectangles:
        ImageDraw.Draw(image).rectangle(rectangle, outline=0, width=22)
    image = ImageOps.expand(image, margin, 255)
    image.save("a.png")
    actual = images.read_image(Path("a.png")).coverage > 0.5
    assert compute_iou(actual, np.asarray(image) < 128) > 0.95


def test_read_image_decodes_heic_and_applies_its_orientation():
    exif = Image.Exif()
    exif[0x0112] = 6
    PAPER.rotate(90).convert("RGB").save("永.HEIC", "HEIF", exif=exif.tobytes())
    assert list_image_files(Path()) == ([Path("永.HEIC")], [])
    assert compute_iou(read_mask("永.HEIC"), crop_to_square(COVERAGE).coverage > 0.5) > 0.9


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size_px", [(9248, 6936), (16320, 12240)])
def test_read_image_decodes_a_full_resolution_phone_photo(size_px):
    exif = Image.Exif()
    exif[0x0112] = 6
    photo = ImageOps.pad(PAPER.rotate(90), (400, 300), color=255)
    photo.resize(size_px, Image.Resampling.NEAREST).save("a.jpg", exif=exif)
    pillow_limit = Image.MAX_IMAGE_PIXELS
    sample = images.read_image(Path("a.jpg"))
    assert sample.size_px == size_px[::-1]
    actual, expected = (
        crop_to_square(coverage).coverage > 0.5 for coverage in (sample.coverage, COVERAGE)
    )
    assert compute_iou(actual, expected) > 0.85
    assert pillow_limit == Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize("size_px", [(1200, 2), (1, 1), (2, 300), (5000, 12)])
def test_read_image_names_an_image_that_is_too_narrow(size_px):
    Image.new("L", size_px, 128).save("一.png")
    with pytest.raises(CalliFontError, match=r"一\.png is .* too narrow"):
        images.read_image(Path("一.png"))


def test_extract_foreground_returns_no_ink_if_brightness_varies_only_by_rounding():
    brightness = np.full((40, 90), 0.5, np.float32)
    brightness[:, 45:] += 2e-7
    assert not extract_foreground(brightness).any()
