"""Run potrace on a bitmap: the C library where it is installed, or else its Python port."""

import ctypes
import ctypes.util
import sys
from ctypes import POINTER, c_double, c_int, c_void_p
from functools import cache
from pathlib import Path

import numpy as np

from fontforge_pipeline.core.array_types import BoolArray, FloatArray

# One contour: (n,) True for a corner segment, and (n, 3, 2) points. A corner uses the last two.
Curve = tuple[BoolArray, FloatArray]

MAX_DISCARDED_AREA_PX = 40  # Islands and holes up to this area are dropped.
CORNER_THRESHOLD = 1.05
TOLERANCE_PX = 0.6
INSTALL_HINT = (
    "libpotrace was not found, so tracing takes minutes longer. Install it with "
    "`apt install libpotrace0`, `brew install potrace` or `conda install -c conda-forge potrace`."
)
_CORNER_TAG = 2


# The structures of potracelib.h, up to the last field that is used.
class _Parameters(ctypes.Structure):
    _fields_ = (
        ("turdsize", c_int),
        ("turnpolicy", c_int),
        ("alphamax", c_double),
        ("opticurve", c_int),
        ("opttolerance", c_double),
    )


class _Bitmap(ctypes.Structure):
    _fields_ = (("w", c_int), ("h", c_int), ("dy", c_int), ("map", c_void_p))


class _Curve(ctypes.Structure):
    _fields_ = (("n", c_int), ("tag", c_void_p), ("c", c_void_p))


class _Path(ctypes.Structure):
    _fields_ = (("area", c_int), ("sign", c_int), ("curve", _Curve), ("next", c_void_p))


class _State(ctypes.Structure):
    _fields_ = (("status", c_int), ("plist", c_void_p))


@cache
def load_library() -> ctypes.CDLL | None:
    """Return libpotrace, or None if it is not installed."""
    # The loader does not search a conda environment or Homebrew's directory on Apple silicon.
    known_paths = (f"{sys.base_prefix}/lib/libpotrace.so.0", "/opt/homebrew/lib/libpotrace.dylib")
    name = ctypes.util.find_library("potrace") or next(
        (path for path in known_paths if Path(path).exists()), None
    )
    if name is None:
        return None
    library = ctypes.CDLL(name)
    library.potrace_param_default.restype = POINTER(_Parameters)
    library.potrace_trace.restype = POINTER(_State)
    return library


def trace_curves(mask: BoolArray) -> list[Curve]:
    """Trace a bitmap whose rows run upward. Outer curves are counterclockwise."""
    library = load_library()
    return _trace_native(library, mask) if library else trace_curves_reference(mask)


def trace_curves_reference(mask: BoolArray) -> list[Curve]:
    """Trace as `trace_curves` does, with the Python port."""
    import potrace

    # The port takes False for foreground.
    paths = potrace.Bitmap(~mask).trace(
        MAX_DISCARDED_AREA_PX, alphamax=CORNER_THRESHOLD, opttolerance=TOLERANCE_PX
    )
    curves = []
    for path in paths:
        controls = [
            (segment.c, segment.c) if segment.is_corner else (segment.c1, segment.c2)
            for segment in path
        ]
        points = np.array(
            [
                [(point.x, point.y) for point in (*pair, segment.end_point)]
                for pair, segment in zip(controls, path, strict=True)
            ]
        )
        curves.append((np.array([segment.is_corner for segment in path]), points))
    return curves


def _trace_native(library: ctypes.CDLL, mask: BoolArray) -> list[Curve]:
    # Rows are whole words, each with its leftmost pixel in the highest bit.
    word_bytes = ctypes.sizeof(ctypes.c_ulong)
    packed = np.packbits(mask, axis=1)
    words = (
        np.pad(packed, ((0, 0), (0, -packed.shape[1] % word_bytes)))
        .view(f">u{word_bytes}")
        .astype(f"=u{word_bytes}")
    )
    bitmap = _Bitmap(mask.shape[1], mask.shape[0], words.shape[1], words.ctypes.data)
    parameters = library.potrace_param_default()
    parameters.contents.turdsize = MAX_DISCARDED_AREA_PX
    parameters.contents.alphamax = CORNER_THRESHOLD
    parameters.contents.opttolerance = TOLERANCE_PX
    state = library.potrace_trace(parameters, ctypes.byref(bitmap))
    library.potrace_param_free(parameters)
    if not state or state.contents.status:
        raise MemoryError("potrace ran out of memory")
    curves: list[Curve] = []
    address = state.contents.plist
    while address:
        path = _Path.from_address(address)
        segment_count = path.curve.n
        tags = np.frombuffer(
            ctypes.string_at(path.curve.tag, segment_count * ctypes.sizeof(c_int)), np.intc
        )
        points = np.frombuffer(
            ctypes.string_at(path.curve.c, segment_count * 6 * ctypes.sizeof(c_double))
        )
        curves.append((tags == _CORNER_TAG, points.reshape(segment_count, 3, 2)))
        address = path.next
    library.potrace_state_free(state)
    return curves
