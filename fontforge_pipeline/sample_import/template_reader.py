"""Crop the boxes from a photo of a filled template sheet, in any orientation."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
import zxingcpp
from PIL import Image, ImageFilter
from scipy import ndimage
from skimage.transform import ProjectiveTransform, estimate_transform

from fontforge_pipeline.charsets import sets
from fontforge_pipeline.charsets.reference import has_reference
from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.inputs.foreground import extract_foreground, get_edge_pixels
from fontforge_pipeline.sample_import.box_noise import remove_box_noise
from fontforge_pipeline.sample_import.character_crop import CharacterCrop
from fontforge_pipeline.sample_import.label_check import describe_mislabeling
from fontforge_pipeline.sample_import.template_layout import (
    BOX_MM,
    CODE_MM,
    CODE_POSITIONS_MM,
    decode_sheet_code,
    get_box_corner,
)

_PX_PER_MM = 14
_MAX_BOX_OFFSET_MM = 3.0  # From the position that the QR codes give, as paper is never flat.
_BOX_INSET_MM = 0.7
_BOX_LINE_BLUR_PX = 1.5
_MIN_INK_SIDE_MM = 0.4  # A box with less ink than a square of this side is empty.
_MAX_EDGE_CONTACT_MM = 1.5
_MIN_CODE_COUNT = 3
_DETECTION_ZOOMS = (1.0, 1.6, 0.7, 2.2)
_SHARPENING_PERCENT = 150
_UNIT_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])

_CodeCorners: TypeAlias = dict[int, FloatArray]  # Four points on the photo, by corner index.


def read_sheets(page: Image.Image) -> list[CharacterCrop] | None:
    """Return the crops of the filled boxes, or None if `page` shows no template sheet."""
    sheets = _find_codes(page.convert("L"))
    if not sheets:
        return None
    if any(len(codes) < _MIN_CODE_COUNT for codes in sheets.values()):
        raise CalliFontError(
            "It is a template sheet, but fewer than three of its corner codes can be read. "
            "Photograph the whole sheet, sharp and flat."
        )
    red_channel = page.getchannel("R")  # Blue ink is darkest in this channel.
    return [
        crop
        for chars, codes in sheets.items()
        for crop in _crop_boxes(red_channel, chars, _estimate_homography(codes))
    ]


def _find_codes(gray: Image.Image) -> dict[str, _CodeCorners]:
    """Return the QR codes by sheet, retrying at other zooms until every sheet has all four."""
    sheets: dict[str, _CodeCorners] = defaultdict(dict)
    for zoom in _DETECTION_ZOOMS:
        image = gray.resize((round(gray.width * zoom), round(gray.height * zoom)))
        if zoom != 1:
            image = image.filter(ImageFilter.UnsharpMask(2 * zoom, _SHARPENING_PERCENT, 0))
        formats = zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.QRCode)
        for code in zxingcpp.read_barcodes(image, formats):
            if message := decode_sheet_code(code.bytes):
                corner_index, chars = message
                quad = code.position
                corners = (quad.top_left, quad.top_right, quad.bottom_right, quad.bottom_left)
                points = np.array([(point.x, point.y) for point in corners]) / zoom
                sheets[chars].setdefault(corner_index, points)
        is_complete = all(len(codes) == len(CODE_POSITIONS_MM) for codes in sheets.values())
        if is_complete and (sheets or zoom != 1):
            break
    return sheets


def _estimate_homography(codes: _CodeCorners) -> ProjectiveTransform:
    """Return the transform from millimeters on the sheet to pixels of the photo."""
    sheet_points = [CODE_POSITIONS_MM[index] + CODE_MM * _UNIT_SQUARE for index in codes]
    return estimate_transform("projective", np.vstack(sheet_points), np.vstack([*codes.values()]))


def _crop_boxes(
    photo: Image.Image, chars: str, homography: ProjectiveTransform
) -> Iterator[CharacterCrop]:
    for cell_index, char in enumerate(chars):
        if not has_reference(char) and char not in sets.get_symbol_chars():
            continue
        corner_mm = np.array(get_box_corner(cell_index), float)
        surroundings = _rectify_box(photo, homography, corner_mm, _MAX_BOX_OFFSET_MM)
        corner_mm += _find_box_offset(surroundings)
        coverage = extract_foreground(_rectify_box(photo, homography, corner_mm, -_BOX_INSET_MM))
        coverage = remove_box_noise(char, coverage, _PX_PER_MM)
        if (coverage > 0.5).sum() < (_MIN_INK_SIDE_MM * _PX_PER_MM) ** 2:
            continue
        if get_edge_pixels(coverage > 0.5).sum() > _MAX_EDGE_CONTACT_MM * _PX_PER_MM:
            reason = "it runs out of its box"
        else:
            reason = describe_mislabeling(char, coverage)
        yield CharacterCrop(char, homography(corner_mm + BOX_MM * _UNIT_SQUARE), coverage, reason)


def _rectify_box(
    photo: Image.Image, homography: ProjectiveTransform, corner_mm: FloatArray, margin_mm: float
) -> FloatArray:
    """Return the brightness, 0 to 1, of the box at `corner_mm` and `margin_mm` around it."""
    left, top = corner_mm - margin_mm
    pixel_mm = 1 / _PX_PER_MM
    matrix = homography.params @ [[pixel_mm, 0, left], [0, pixel_mm, top], [0, 0, 1]]
    square = photo.transform(
        (round((BOX_MM + 2 * margin_mm) * _PX_PER_MM),) * 2,
        Image.Transform.PERSPECTIVE,
        tuple((matrix / matrix[2, 2]).ravel()[:8]),
        Image.Resampling.BICUBIC,
        fillcolor=255,
    )
    return np.asarray(square, np.float32) / 255


def _find_box_offset(surroundings: FloatArray) -> FloatArray:
    """Return the x and y offset, in millimeters, of the printed box from the image's center."""
    side_px = round(BOX_MM * _PX_PER_MM)
    best_offsets_mm = []
    for axis in (0, 1):
        profile = np.median(surroundings, axis)
        background = ndimage.grey_closing(profile, _PX_PER_MM)
        darkness = (background - ndimage.gaussian_filter1d(profile, _BOX_LINE_BLUR_PX)).clip(0)
        # Both sides must be dark, because the next box's side is also within the search range.
        scores = np.sqrt(darkness[:-side_px] * darkness[side_px:])
        offsets_mm = np.arange(len(scores)) / _PX_PER_MM - _MAX_BOX_OFFSET_MM
        prior = 1 - (offsets_mm / _MAX_BOX_OFFSET_MM) ** 2 / 2
        best_offsets_mm.append(offsets_mm[((scores + 1e-4) * prior).argmax()])
    return np.array(best_offsets_mm)
