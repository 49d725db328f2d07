"""Encode TrueType contours as a simple glyph (OpenType, the `glyf` table)."""

import struct

import numpy as np

from fontforge_pipeline.vectorization.quadratic_fit import TrueTypeContours

_SHORT_VECTOR_FLAGS = np.array([0x02, 0x04])  # For x and y.
_SAME_OR_POSITIVE_FLAGS = np.array([0x10, 0x20])
_MAX_SHORT_DELTA = 255


def encode_glyf_entry(contours: TrueTypeContours, bounds: tuple[int, int, int, int]) -> bytes:
    """Return the glyph's data, without instructions."""
    points, contour_ends = contours
    deltas = np.diff(points[:, :2], axis=0, prepend=0).T
    is_stored = deltas != 0
    is_short = is_stored & (np.abs(deltas) <= _MAX_SHORT_DELTA)
    is_same_or_positive = np.where(is_short, deltas > 0, ~is_stored)
    flags = points[:, 2] + _SHORT_VECTOR_FLAGS @ is_short
    flags += _SAME_OR_POSITIVE_FLAGS @ is_same_or_positive
    # Each delta as two bytes, of which a short one keeps the second and a zero keeps neither.
    delta_bytes = np.where(is_short, np.abs(deltas), deltas).astype(">i2").ravel().view(np.uint8)
    is_byte_stored = np.stack([is_stored & ~is_short, is_stored], -1).ravel()
    contour_count = len(contour_ends)
    header = struct.pack(f">5h{contour_count + 1}H", contour_count, *bounds, *(contour_ends - 1), 0)
    return header + flags.astype(np.uint8).tobytes() + delta_bytes[is_byte_stored].tobytes()
