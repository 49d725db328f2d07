import pytest

from fontforge_pipeline import CalliFontError
from fontforge_pipeline.inputs.svg import read_svg

BAR = '<rect x="10" y="40" width="80" height="20"/>'
FULL_SIZE = 'width="100" height="100"'


def read_drawing(content, size='viewBox="0 0 100 100"'):
    data = f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{content}</svg>'.encode()
    return read_svg(data, "a.svg")


@pytest.mark.parametrize(
    "invisible",
    [
        f'<rect {FULL_SIZE} opacity="0"/>',
        f'<rect {FULL_SIZE} style="opacity: 5%"/>',
        f'<rect {FULL_SIZE} fill="white" opacity="0"/>',
        f'<rect {FULL_SIZE} fill-opacity="0"/>',
        f'<rect {FULL_SIZE} visibility="hidden"/>',
        f'<rect {FULL_SIZE} display="none"/>',
        f'<g visibility="hidden"><rect {FULL_SIZE}/></g>',
        f'<g opacity="0"><rect {FULL_SIZE} opacity="1"/></g>',
        f'<g opacity="0.4"><rect {FULL_SIZE} opacity="0.4"/></g>',
        f'<style>.guide{{opacity:0}}</style><rect class="guide" {FULL_SIZE}/>',
        f'<defs><rect id="a" {FULL_SIZE}/></defs><use href="#a" opacity="0"/>',
    ],
)
def test_read_svg_ignores_invisible_shapes(invisible):
    outline, is_square = read_drawing(BAR + invisible)
    assert outline.bounds == pytest.approx((100, 400, 900, 600))
    assert is_square


@pytest.mark.parametrize(
    "content",
    [
        f'<g opacity="0.6"><g><g>{BAR}</g></g></g>',
        f'<g visibility="hidden"><g visibility="visible">{BAR}</g></g>',
        f'<defs><g id="a">{BAR}</g></defs><use href="#a"/>',
    ],
)
def test_read_svg_keeps_visible_shapes_in_groups(content):
    assert read_drawing(content)[0].bounds == pytest.approx((100, 400, 900, 600))


@pytest.mark.parametrize("size", ["", 'width="100%" height="100%"'])
def test_read_svg_scales_a_drawing_without_a_size_by_its_shapes(size):
    outline, is_square = read_drawing('<rect width="0.8" height="0.2"/>', size)
    assert outline.bounds == pytest.approx((0, 0, 1000, 250))
    assert not is_square


@pytest.mark.parametrize("size", ["", FULL_SIZE])
def test_read_svg_rejects_a_drawing_without_visible_shapes(size):
    with pytest.raises(CalliFontError, match="no dark shape"):
        read_drawing(f'<g opacity="0">{BAR}</g>', size)


LEFT_HALF = 'width="50" height="100"'


@pytest.mark.parametrize(
    ("content", "expected_range"),
    [
        (
            f'<g clip-path="url(#c)">{BAR}</g>'
            f'<defs><clipPath id="c"><rect {FULL_SIZE}/></clipPath></defs>',
            (100, 900),
        ),
        (
            f'<clipPath id="c"><rect {LEFT_HALF}/></clipPath><g clip-path="url(#c)">{BAR}</g>',
            (100, 500),
        ),
        (
            f'<defs><rect id="r" {LEFT_HALF}/><clipPath id="c"><use href="#r"/></clipPath></defs>'
            f'<g style="clip-path: url(#c)" transform="translate(5)"><g>{BAR}</g></g>',
            (150, 550),
        ),
        (
            f'<clipPath id="c"><rect {LEFT_HALF} transform="translate(20)"/></clipPath>'
            f'<g clip-path="url(#c)">{BAR}</g>',
            (200, 700),
        ),
    ],
)
def test_read_svg_intersects_shapes_with_their_clip_path(content, expected_range):
    outline, _ = read_drawing(content, 'viewBox="0 0 100 100" width="300" height="300"')
    assert outline.bounds[::2] == pytest.approx(expected_range)


def test_read_svg_rejects_a_clip_path_that_it_cannot_apply():
    with pytest.raises(CalliFontError, match=r"unsupported clip-path circle\(9px\)"):
        read_drawing(f'<g clip-path="circle(9px)">{BAR}</g>')


def test_read_svg_scales_a_stroke_width_with_its_transform():
    line = '<path d="M5 25H45" stroke="black" stroke-width="10" transform="scale(2)"/>'
    assert read_drawing(line)[0].bounds == pytest.approx((100, 400, 900, 600))
