"""Resolve the opacity, visibility and clip paths that apply to each shape of a parsed SVG."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import svgelements as svg

_REFERENCE_PATTERN = re.compile(r"""url\(\s*['"]?#([^'")\s]+)""")


class UnsupportedClipError(ValueError):
    """A clip path has a transform of its own, or is not a set of shapes in user space."""


@dataclass(frozen=True)
class VisibleShape:
    path: svg.Path
    opacity: float  # Its own, times that of its groups.
    clips: tuple[list[svg.Path], ...]  # It is painted only inside the union of each list.


def list_visible_shapes(drawing: svg.SVG) -> list[VisibleShape]:
    """Return the shapes that `drawing` paints, in painting order."""

    def visit_element(
        element: svg.SVGElement, opacity: float, clips: tuple[list[svg.Path], ...]
    ) -> Iterator[VisibleShape]:
        if not isinstance(element, svg.Shape | svg.Group | svg.Use):
            return
        attributes = element.values.get("attributes", {})  # Without the inherited ones.
        opacity *= _parse_opacity(attributes.get("opacity", "1"))
        if attributes.get("clip-path", "none").strip() != "none":
            clips = (*clips, _resolve_clip(drawing, element, attributes["clip-path"]))
        if not isinstance(element, svg.Shape):
            for child in element:
                yield from visit_element(child, opacity, clips)
        elif opacity > 0 and element.values.get("visibility", "").strip() not in (
            "hidden",
            "collapse",
        ):
            yield VisibleShape(svg.Path(element), opacity, clips)

    return list(visit_element(drawing, 1.0, ()))


def _parse_opacity(value: str) -> float:
    if value.strip() == "inherit":
        return 1.0
    return min(1.0, svg.Length(value.strip()).value(relative_length=1))


def _resolve_clip(drawing: svg.SVG, element: svg.SVGElement, value: str) -> list[svg.Path]:
    """Return the shapes of the clip path that `value` names, in the user space of `element`."""
    reference = _REFERENCE_PATTERN.match(value.strip())
    clip = drawing.get_element_by_id(reference[1]) if reference else None
    if not isinstance(clip, svg.ClipPath) or clip.unit_type != "userSpaceOnUse":
        raise UnsupportedClipError(value)
    if "transform" in clip.values["attributes"]:  # The parser merges it with its ancestors'.
        raise UnsupportedClipError(value)
    # The parser gave the clip's shapes the transforms of the position where it is defined.
    to_user_space = ~svg.Matrix(clip.values.get("transform", "")) * svg.Matrix(
        element.values.get("transform", "")
    )
    return [svg.Path(shape) * to_user_space for shape in _iterate_shapes(clip)]


def _iterate_shapes(container: list[svg.SVGElement]) -> Iterator[svg.Shape]:
    for child in container:
        if isinstance(child, svg.Shape):
            yield child
        elif isinstance(child, svg.Use):
            yield from _iterate_shapes(child)
