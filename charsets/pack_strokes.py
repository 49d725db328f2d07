"""Pack the npm package hanzi-writer-data into data/strokes.npz.

python -m fontforge_pipeline.charsets.pack_strokes UNPACKED_PACKAGE
"""

import json
import sys
import zipfile
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
from fontTools.pens.basePen import BasePen
from fontTools.svgLib.path import parse_path
from numpy.typing import NDArray
from skimage.measure import approximate_polygon

from fontforge_pipeline.charsets.reference import STROKE_PACK_PATH
from fontforge_pipeline.core.array_types import FloatArray

_SOURCE_TOP_UNITS = 900  # The source's y runs up from -124 to 900.
_TOLERANCE_UNITS = 2.0  # Half a pixel at 256 px.
_T = np.linspace(0, 1, 9)[1:, None]  # The parameters at which a cubic curve is sampled.
_BERNSTEIN = np.hstack([(1 - _T) ** 3, 3 * _T * (1 - _T) ** 2, 3 * _T**2 * (1 - _T), _T**3])


class _PolygonPen(BasePen):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.points: list[Any] = []

    def _lineTo(self, point: Any) -> None:
        self.points.append(point)

    _moveTo = _lineTo

    def _curveToOne(self, *controls: Any) -> None:
        self.points.extend(_BERNSTEIN @ np.array([self._getCurrentPoint(), *controls]))


def _flip_to_y_down(points: Any) -> FloatArray:
    return np.array(points, float) * [1, -1] + [0, _SOURCE_TOP_UNITS]


def _encode_deltas(name: str, paths: list[FloatArray]) -> dict[str, NDArray[Any]]:
    columns = np.concatenate(paths).round().astype(np.int16).T
    return {
        name: np.ascontiguousarray(np.diff(columns, prepend=np.int16(0))),
        f"{name}_lengths": np.array([len(path) for path in paths], np.uint8),
    }


def pack_strokes(package: Path) -> None:
    files = sorted(path for path in package.glob("*.json") if len(path.stem) == 1)
    counts = []
    radical_flags = []
    medians = []
    outlines = []
    for file in files:
        source = json.loads(file.read_bytes())
        counts.append(len(source["strokes"]))
        radical_flags += [index in source.get("radStrokes", ()) for index in range(counts[-1])]
        for path, points in zip(source["strokes"], source["medians"], strict=True):
            pen = _PolygonPen()
            parse_path(path, pen)
            polygon = _flip_to_y_down(pen.points)
            median = _flip_to_y_down(points)
            radii = np.linalg.norm(median[:, None] - polygon, axis=2).min(1)
            medians.append(np.column_stack([median, radii]))
            outlines.append(approximate_polygon(polygon, _TOLERANCE_UNITS))
    notice = (
        "Derived from fonts by Arphic Technology Co., Ltd., through Make Me a Hanzi and "
        f"hanzi-writer-data. Changed on {date.today()}: outlines flattened to polygons, radii "
        "added to the medians, all delta-coded. Arphic Public License: see ARPHICPL.TXT."
    )
    members = {
        "notice": np.array(notice),
        "chars": np.array([ord(file.stem) for file in files], np.uint32),
        "counts": np.array(counts, np.uint8),
        "radical": np.array(radical_flags),
        **_encode_deltas("medians", medians),
        **_encode_deltas("outlines", outlines),
    }
    with zipfile.ZipFile(STROKE_PACK_PATH, "w", zipfile.ZIP_LZMA) as archive:
        for name, array in members.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array)


if __name__ == "__main__":
    pack_strokes(Path(sys.argv[1]))
