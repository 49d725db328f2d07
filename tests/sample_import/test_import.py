from pathlib import Path

import numpy as np
import pytest
from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont, ImageOps
from scipy import ndimage

import fontforge_pipeline as api
from fontforge_pipeline.inputs import scans
from fontforge_pipeline.inputs.fonts import FontFace
from fontforge_pipeline.inputs.images import read_image
from fontforge_pipeline.inputs.sample_dataset import SampleDataset
from fontforge_pipeline.models.style_file import decode_style
from fontforge_pipeline.registration.square_crop import crop_to_square
from fontforge_pipeline.sample_import import importer
from fontforge_pipeline.sample_import.template_layout import get_box_corner
from support.drawing import compute_iou, render_kai, to_grayscale_image
from support.photographing import PX_PER_MM, fill_template_sheets, render_text_page, simulate_photo

POEM = ["空山新雨后", "天气晚来秋", "明月松间照", "清泉石上流"]


@pytest.fixture(scope="module")
def poem_renderer(tmp_path_factory):
    """A function from a character of POEM to its coverage in the style of Wang Xizhi."""
    font = tmp_path_factory.mktemp("poem") / "poem.ttf"
    api.build("wangxizhi", font, text="".join(POEM), settings=api.Settings(alternates=0))
    face = ImageFont.truetype(font, 256)

    def render_char(char):
        image = Image.new("L", (256, 256))
        ImageDraw.Draw(image).text((0, 0.88 * 256), char, 255, face, "ls")
        return np.asarray(image, np.float32) / 255

    return render_char


def read_labels(directory, render_char):
    """Return the samples' labels, and check that each shows its own character."""
    samples = SampleDataset(directory)
    for entry in samples.entries:
        actual, expected = (
            crop_to_square(coverage).coverage > 0.5
            for coverage in (read_image(entry.file).coverage, render_char(entry.char))
        )
        assert compute_iou(actual, expected) > 0.55, entry.file
    return sorted(entry.char for entry in samples.entries)


def write_text_file(text, name="page.txt"):
    Path(name).write_text(text, "utf-8")


def draw_rubbing(coverage, rng):
    pixels = (
        45
        + 150 * coverage
        + 120 * (rng.random(coverage.shape) < 0.01)
        + rng.normal(0, 8, coverage.shape)
    )
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def draw_page_with_seal(coverage, rng):
    page = Image.new("RGB", coverage.shape[::-1], (215, 195, 160))
    for side in range(20, 150, 22):
        ImageDraw.Draw(page).circle((330, 300), side, outline=(200, 70, 50), width=8)
    page.paste((30, 30, 30), mask=to_grayscale_image(1 - coverage))
    return page.rotate(4, Image.Resampling.BILINEAR, fillcolor=(215, 195, 160))


def draw_ruled_page(coverage, rng):
    coverage = coverage.copy()
    coverage[52::143] = 0.8
    coverage[53::143] = 0.8
    return to_grayscale_image(
        coverage * 0.9 + np.linspace(0, 0.3, len(coverage))[:, None] * (1 - coverage)
    )


@pytest.mark.parametrize(
    ("draw_page", "is_horizontal"),
    [(draw_rubbing, False), (draw_page_with_seal, False), (draw_ruled_page, True)],
)
def test_import_aligns_a_text_with_punctuation_and_no_line_breaks(
    cli, poem_renderer, draw_page, is_horizontal
):
    rng = np.random.default_rng(0)
    draw_page(render_text_page(POEM, poem_renderer, rng, is_horizontal), rng).save("page.jpg")
    write_text_file("山居秋暝　{}，{}。{}，{}。竹喧".format(*POEM), "poem.txt")
    result = cli("import", "page.jpg", "--text", "poem.txt", "-o", "out")
    assert read_labels("out", poem_renderer) == sorted("".join(POEM))
    assert "20 samples, 0 set aside" in result.stdout
    assert Image.open(next(Path("out").rglob("overlay.png"))).size == Image.open("page.jpg").size


@pytest.mark.parametrize("is_horizontal", [False, True])
@pytest.mark.parametrize("marks", ["", "、"])
def test_import_distinguishes_dots_from_punctuation(is_horizontal, marks):
    def render_char(char):
        return (
            np.roll(render_kai("主", without=range(2, 6)), (60, -60), (0, 1))
            if char == "、"
            else render_kai(char)
        )

    lines = [marks.join(line) for line in ("照点黑", "然心小")]
    to_grayscale_image(
        render_text_page(lines, render_char, np.random.default_rng(0), is_horizontal)
    ).save("page.png")
    write_text_file("、".join("照点黑然心小"))
    api.import_pages("page.png", "out")
    assert read_labels("out", render_kai) == sorted("照点黑然心小")


def test_import_keeps_labels_aligned_after_errors_in_the_text(poem_renderer):
    to_grayscale_image(render_text_page(POEM, poem_renderer, np.random.default_rng(1))).save(
        "page.png"
    )
    write_text_file("空山新雨后\n天晚来秋\n明月松林间照\n清泉鸟上流")
    (page,) = api.import_pages("page.png", "out")
    assert read_labels("out", poem_renderer) == sorted(set("".join(POEM)) - set("气石"))
    assert len(page.set_aside) == 2
    assert "林" in page.not_found
    assert all(path.exists() for path in page.set_aside)


def test_import_reads_pdf_pages_and_keeps_edited_samples(cli, poem_renderer):
    rng = np.random.default_rng(2)
    first, second = (
        to_grayscale_image(render_text_page(part, poem_renderer, rng))
        for part in (POEM[2:], POEM[:2])
    )
    first.save("book.pdf", save_all=True, append_images=[second])
    write_text_file("".join(POEM), "book.txt")
    cli("import", "book.pdf", "-o", "out")
    assert read_labels("out", poem_renderer) == sorted("".join(POEM))
    edited = next(Path("out").glob("*.png"))
    edited.write_bytes(b"retouched")
    cli("import", "book.pdf", "-o", "out")
    assert edited.read_bytes() == b"retouched"
    assert len(list(Path("out").glob("*.png"))) == 20


def test_import_reports_each_bad_page_and_imports_the_others(cli, poem_renderer):
    to_grayscale_image(render_text_page(POEM, poem_renderer, np.random.default_rng(1))).save(
        "page.png"
    )
    Image.new("L", (400, 400), 230).save("blank.png")
    for name in ("truncated.jpg", "truncated.pdf"):
        Path(name).write_bytes(b"%PDF")
    write_text_file("".join(POEM))
    pages = ("blank.png", "truncated.jpg", "truncated.pdf", "page.png")
    errors = cli("import", *pages, "--text", "page.txt", "-o", "out", code=1).stderr
    for message in (
        "blank.png: No writing",
        "read truncated.jpg",
        "truncated.pdf as a PDF",
        "3 of 4 pages",
    ):
        assert message in errors
    assert len(read_labels("out", poem_renderer)) == 20


def test_import_writes_no_samples_without_a_matching_text(cli, poem_renderer, monkeypatch):
    to_grayscale_image(render_text_page(POEM, poem_renderer, np.random.default_rng(1))).save(
        "page.png"
    )
    assert "--text" in cli("import", "page.png", "-o", "out", code=1).stderr
    for text, message in (
        ("白日依尽黄河入海欲穷千里目更层楼" * 2, "follow"),
        ("abc", "no hanzi"),
        ("永" * 20_001, "20,000"),
    ):
        write_text_file(text)
        assert message in cli("import", "page.png", "-o", "out", code=1).stderr
    monkeypatch.setattr(scans, "MAX_PAGE_COUNT", 0)
    assert "pages" in cli("import", "page.png", "-o", "out", code=1).stderr
    assert [path.name for path in Path("out").rglob("*.png")] == ["overlay.png"]


def test_template_photos_give_every_sample_and_a_font(cli):
    chars = api.template("sheets.pdf", 30)
    api.build("zhiyong", "source.ttf", text=chars, settings=api.Settings(alternates=0))
    source_face = FontFace("source.ttf")
    rng = np.random.default_rng(0)
    empty = chars[3] + "Z"
    Path("photos").mkdir()
    sheets = fill_template_sheets(
        "sheets.pdf", chars, lambda char: None if char in empty else source_face.render_glyph(char)
    )
    for index, sheet in enumerate(sheets):
        simulate_photo(sheet, f"photos/IMG_{9 - index}.jpg", rng, quarter_turns=index + 1)

    cli("import", "photos", "-o", "samples")
    assert read_labels("samples", source_face.render_glyph) == sorted(set(chars) - set(empty))
    cli("train", "samples", "-o", "me.safetensors", "--steps", 1)
    assert "g" in decode_style(Path("me.safetensors").read_bytes(), "me").symbols
    cli("build", "--style", "me.safetensors", "--text", "钢g，ā", "-o", "me.ttf")
    actual, expected = (
        crop_to_square(face.render_glyph("g")).coverage > 0.5
        for face in (FontFace("me.ttf"), source_face)
    )
    assert compute_iou(actual, expected) > 0.7
    assert ord("钢") in TTFont("me.ttf").getBestCmap()


def test_import_rejects_a_wrong_character_and_a_cropped_sheet(cli):
    cli("template", "-o", "a.pdf", "--text", "永和 永春")
    (sheet,) = fill_template_sheets(
        "a.pdf", "永和春", lambda char: render_kai(char.replace("和", "鸟"))
    )
    sheet.save("a.png")
    assert "looks like 鸟" in cli("import", "a.png", "-o", "out").stdout
    assert read_labels("out", render_kai) == sorted("永春")
    sheet.crop((0, 0, sheet.width, sheet.height // 2)).save("half.png")
    assert "whole sheet" in cli("import", "half.png", "-o", "out", code=1).stderr


SHORT_TEXT = "天下大人山水日月文"


def save_kai_page(name="page.png", render_char=render_kai):
    lines = [SHORT_TEXT[start : start + 3] for start in (0, 3, 6)]
    page = to_grayscale_image(render_text_page(lines, render_char, np.random.default_rng(0)))
    page.save(name)
    write_text_file(SHORT_TEXT)
    return page


def test_import_with_a_corrected_text_replaces_the_mislabeled_sample():
    save_kai_page()
    write_text_file(SHORT_TEXT.replace("日", "曰"))
    api.import_pages("page.png", "out")
    (mislabeled,) = Path("out").glob("曰_*.png")
    write_text_file(SHORT_TEXT)
    (page,) = api.import_pages("page.png", "out")
    assert read_labels("out", render_kai) == sorted(SHORT_TEXT)
    assert [path.name for path in page.replaced] == [mislabeled.name]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (SHORT_TEXT.replace("山", "\u2f2d").replace("文", "\u2f42\ufe00"), "utf-8"),
        (SHORT_TEXT, "big5"),
    ],
)
def test_import_reads_radicals_and_legacy_encodings_as_unified_ideographs(text, encoding):
    save_kai_page()
    Path("page.txt").write_text(text, encoding)
    api.import_pages("page.png", "out", encoding=encoding)
    assert read_labels("out", render_kai) == sorted(SHORT_TEXT)


def test_import_reads_a_heic_page_with_red_writing_on_black():
    ImageOps.colorize(save_kai_page(), (210, 40, 30), (15, 15, 15)).save("page.heic")
    Path("page.png").unlink()
    api.import_pages(".", "out")
    assert read_labels("out", render_kai) == sorted(SHORT_TEXT)


def test_import_reports_degenerate_and_unsupported_images_in_a_directory():
    Path("pages").mkdir()
    save_kai_page("pages/d.png")
    Image.new("L", (1, 1)).save("pages/a.png")
    Image.new("L", (900, 5)).save("pages/b.png")
    Path("pages/c.dng").write_bytes(b"raw")
    *failed, imported = api.import_pages("pages", "out", text="page.txt")
    for page, cause in zip(failed, ("too narrow", "too small", "not an image"), strict=True):
        assert page.name in page.error
        assert cause in page.error
    assert len(imported.samples) == len(SHORT_TEXT)


def test_import_names_the_page_on_which_a_numerical_error_occurs(monkeypatch):
    save_kai_page()
    monkeypatch.setattr(importer, "segment_page", lambda page, text: np.array([]).max())
    with pytest.raises(api.CalliFontError, match=r"page\.png: Segmenting it failed.*ValueError"):
        api.import_pages("page.png", "out")


def render_seal_like_glyph(char):
    """Return symmetric arcs of even width, which resemble no regular-script character."""
    rng = np.random.default_rng(ord(char))
    image = Image.new("L", (256, 256))
    draw = ImageDraw.Draw(image)
    draw.line((128, 20, 128, 236), 255, 11)
    for left, top, start in rng.integers((45, 10, 0), (100, 150, 360), (4, 3)).tolist():
        draw.arc((left, top, 256 - left, top + 80), start, start + 250, 255, 11)
    return np.asarray(image, np.float32) / 255


@pytest.mark.parametrize(
    ("render_char", "text", "cause"),
    [
        (render_seal_like_glyph, SHORT_TEXT, "Seal script"),
        (render_kai, "黄河海欲穷里更层楼", "legible, but does not follow"),
    ],
)
def test_import_gives_the_cause_and_an_overlay_when_alignment_fails(render_char, text, cause):
    page = save_kai_page(render_char=render_char)
    write_text_file(text)
    with pytest.raises(api.CalliFontError, match=cause) as raised:
        api.import_pages("page.png", "out")
    (overlay,) = Path("out").rglob("*.png")
    assert str(overlay) in str(raised.value)
    assert (np.asarray(Image.open(overlay)) != np.asarray(page.convert("RGB"))).any()


def test_import_ignores_dirt_in_template_boxes_and_keeps_small_marks():
    chars = api.template("a.pdf", text="A永.十")
    (sheet,) = fill_template_sheets("a.pdf", chars, {"十": render_kai("十", 128)}.get)
    for index in range(len(chars)):
        center = (np.array(get_box_corner(index)) + 3) * PX_PER_MM
        ImageDraw.Draw(sheet).circle(tuple(center), 0.35 * PX_PER_MM, "black")
    sheet.save("a.png")
    (page,) = api.import_pages("a.png", "out")
    assert [path.name.partition("_")[0] for path in page.samples] == ["U+002E", "十"]
    assert not page.set_aside
    assert ndimage.label(np.asarray(Image.open(page.samples[1])) < 128)[1] == 1
