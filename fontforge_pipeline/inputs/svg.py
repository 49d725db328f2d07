"""Read an SVG drawing as one outline. Only its geometry is kept."""

import io
from itertools import chain
from xml.etree.ElementTree import Element, fromstring

import pathops
import svgelements as svg

from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.font_metrics import UNITS_PER_EM
from fontforge_pipeline.inputs.images import MIN_LIGHT_VALUE
from fontforge_pipeline.inputs.svg_shapes import (
    UnsupportedClipError,
    VisibleShape,
    list_visible_shapes,
)

MAX_SVG_BYTES = 1_000_000
MAX_SEGMENT_COUNT = 10_000
_MAX_USE_COUNT = 20  # Each <use> element can double the number of shapes.
_MAX_SQUARE_ASPECT_ERROR = 0.01
_MIN_ALPHA = 64  # Of 255. More transparent paint is ignored.
_MITER_LIMIT = 4


def read_svg(data: bytes, name: str) -> tuple[pathops.Path, bool]:
    """Return the outline of the dark shapes, and whether the SVG's viewport is square.

    The outline has y down, and is scaled so that the viewport's longer side is one em. An SVG
    without a size is not square, and its shapes' longer side is one em.
    """
    if len(data) > MAX_SVG_BYTES:
        raise CalliFontError(
            f"{name} is larger than the limit for SVG, {MAX_SVG_BYTES // 10**6} MB."
        )
    try:
        root = fromstring(data)
        tags = [element.tag.rpartition("}")[2] for element in root.iter()]
        if tags.count("use") > _MAX_USE_COUNT or {"text", "image", "mask"} & set(tags):
            raise CalliFontError(
                f"{name} has text, images, masks or many clones. Convert them to paths."
            )
        drawing = svg.SVG.parse(io.BytesIO(data), reify=False)
        shapes = list_visible_shapes(drawing)
        paths = (path for shape in shapes for path in chain([shape.path], *shape.clips))
        if sum(map(len, paths)) > MAX_SEGMENT_COUNT:
            raise CalliFontError(f"{name} has over {MAX_SEGMENT_COUNT:,} segments. Simplify it.")
        has_viewport = _has_viewport(root)
        side = max(drawing.width, drawing.height) if has_viewport else _measure_extent(shapes)
        outline = pathops.Path()
        for shape in shapes:
            outline = _paint_shape(outline, shape, UNITS_PER_EM / side)
        is_square = (
            has_viewport and abs(drawing.width / drawing.height - 1) < _MAX_SQUARE_ASPECT_ERROR
        )
    except CalliFontError:
        raise
    except UnsupportedClipError as error:
        raise CalliFontError(
            f"{name} has the unsupported clip-path {error}. Intersect the shapes with it instead."
        ) from error
    except Exception as error:  # The parsers raise many types on a corrupt file.
        raise CalliFontError(f"Cannot read {name}: it is damaged, or not SVG.") from error
    if not outline.area > 1:
        raise CalliFontError(f"{name} has no dark shape.")
    return outline, is_square


def _has_viewport(root: Element) -> bool:
    """Whether the root element has a viewBox, or an absolute width and height."""
    sizes = (root.get(attribute, "100%") for attribute in ("width", "height"))
    return "viewBox" in root.attrib or not any("%" in size for size in sizes)


def _measure_extent(shapes: list[VisibleShape]) -> float:
    """Return the longer side of the shapes' bounding box, or 1 if that is empty."""
    box = svg.Group.union_bbox([shape.path for shape in shapes], with_stroke=True)
    return (box and max(box[2] - box[0], box[3] - box[1])) or 1


def _paint_shape(outline: pathops.Path, shape: VisibleShape, scale: float) -> pathops.Path:
    """Add the dark paint of `shape` to `outline`, and subtract its light paint."""
    source = shape.path
    for color, width in ((source.fill, None), (source.stroke, source.stroke_width)):
        if color is None or color.value is None or color.alpha * shape.opacity < _MIN_ALPHA:
            continue
        path = _convert_path(source, scale)
        if width is not None:
            cap = pathops.LineCap[f"{source.values.get('stroke-linecap', 'butt').upper()}_CAP"]
            scaled_width = width * scale * abs(source.transform.determinant) ** 0.5
            path.stroke(scaled_width, cap, pathops.LineJoin.ROUND_JOIN, _MITER_LIMIT)
            path.convertConicsToQuads()
        elif source.values.get("fill-rule") == "evenodd":
            path.fillType = pathops.FillType.EVEN_ODD
        for clip in shape.clips:
            path = pathops.op(path, _merge_clip_shapes(clip, scale), pathops.PathOp.INTERSECTION)
        is_light = min(color.red, color.green, color.blue) > MIN_LIGHT_VALUE
        operation = pathops.PathOp.DIFFERENCE if is_light else pathops.PathOp.UNION
        outline = pathops.op(outline, path, operation)
    return outline


def _merge_clip_shapes(clip: list[svg.Path], scale: float) -> pathops.Path:
    region = pathops.Path()
    for shape in clip:
        path = _convert_path(shape, scale)
        if shape.values.get("clip-rule") == "evenodd":
            path.fillType = pathops.FillType.EVEN_ODD
        region = pathops.op(region, path, pathops.PathOp.UNION)
    return region


def _convert_path(shape: svg.Path, scale: float) -> pathops.Path:
    """Return the segments of `shape` after its own transform and `scale`."""
    shape.approximate_arcs_with_cubics()
    path = pathops.Path()
    for segment in shape.segments(transformed=False):
        if isinstance(segment, svg.Move):
            path.moveTo(*segment.end)
        elif isinstance(segment, svg.Close):
            path.close()
        elif isinstance(segment, svg.CubicBezier):
            path.cubicTo(*segment.control1, *segment.control2, *segment.end)
        elif isinstance(segment, svg.QuadraticBezier):
            path.quadTo(*segment.control, *segment.end)
        else:
            path.lineTo(*segment.end)
    matrix = shape.transform * svg.Matrix.scale(scale)
    return path.transform(matrix.a, matrix.b, matrix.c, matrix.d, matrix.e, matrix.f)
