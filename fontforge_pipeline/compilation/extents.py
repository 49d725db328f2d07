"""Update the extents in a font's headers without decompiling its glyphs."""

from collections.abc import Callable, Collection

from fontTools.ttLib import TTFont

from fontforge_pipeline.vectorization.compiled_outline import CompiledOutline


def update_extents(
    font: TTFont, outlines: Collection[CompiledOutline], origin_y_units: int, reset: bool
) -> None:
    """Set the extents to those of `outlines` if `reset`, or else extend them to cover `outlines`.

    `origin_y_units` is the y of the vertical origin.
    """
    nonempty = [outline for outline in outlines if any(outline.bounds)] or list(outlines)
    lefts, bottoms, rights, tops = zip(*(outline.bounds for outline in nonempty), strict=True)
    right_bearings = [outline.advance_units - outline.bounds[2] for outline in nonempty]
    descent_units = font["head"].unitsPerEm - origin_y_units
    fields: list[tuple[str, str, Callable[[list[int]], int], Collection[int]]] = [
        ("head", "xMin", min, lefts),
        ("head", "yMin", min, bottoms),
        ("head", "xMax", max, rights),
        ("head", "yMax", max, tops),
        ("hhea", "advanceWidthMax", max, [outline.advance_units for outline in outlines]),
        ("hhea", "minLeftSideBearing", min, lefts),
        ("hhea", "minRightSideBearing", min, right_bearings),
        ("hhea", "xMaxExtent", max, rights),
        ("vhea", "minTopSideBearing", min, [origin_y_units - max(tops)]),
        ("vhea", "minBottomSideBearing", min, [descent_units + min(bottoms)]),
        ("vhea", "yMaxExtent", max, [origin_y_units - min(bottoms)]),
    ]
    if "glyf" in font:
        fields.append(("maxp", "maxPoints", max, [outline.point_count for outline in outlines]))
        fields.append(("maxp", "maxContours", max, [outline.contour_count for outline in outlines]))
    for tag, field, aggregate, values in fields:
        if tag in font:
            previous = [] if reset else [getattr(font[tag], field)]
            setattr(font[tag], field, aggregate([*previous, *values]))
    if "CFF " in font:
        head = font["head"]
        font["CFF "].cff.topDictIndex[0].FontBBox = [head.xMin, head.yMin, head.xMax, head.yMax]
