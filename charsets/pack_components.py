"""Write data/components.npz: the types of three-stroke component in each character.

python -m fontforge_pipeline.charsets.pack_components
"""

from datetime import date

import numpy as np

from fontforge_pipeline.charsets.reference import get_reference, get_stroke_counts
from fontforge_pipeline.charsets.sets import DATA_DIRECTORY, get_frequency_rank
from fontforge_pipeline.core.array_types import FloatArray, Strokes

_RUN_LENGTH = 3
_KEY_POINT_INDICES = [0, 8, 15, 23]
_FEATURE_COUNT = 2 * _RUN_LENGTH * len(_KEY_POINT_INDICES)
_MAX_RMS_DISTANCE = 0.36  # Between two runs of one type, in standard deviations.
_VARIANCE_FLOOR = 1e-3


def _encode_runs(strokes: Strokes) -> FloatArray:
    """Return each run of consecutive strokes as a vector with zero mean and unit variance."""
    key_points = strokes[:, _KEY_POINT_INDICES, :2]
    run_count = len(key_points) - _RUN_LENGTH + 1
    runs = np.array([key_points[start : start + _RUN_LENGTH] for start in range(run_count)])
    runs = runs.reshape(-1, _FEATURE_COUNT // 2, 2)
    runs -= runs.mean(1, keepdims=True)
    return (runs / np.sqrt(runs.var(1, keepdims=True) + _VARIANCE_FLOOR)).reshape(
        -1, _FEATURE_COUNT
    )


def pack_components() -> None:
    """Cluster the runs with the leader algorithm, in order of character frequency."""
    leaders = np.empty((0, _FEATURE_COUNT), np.float32)
    types_by_char: dict[str, list[int]] = {}
    for char in sorted(get_stroke_counts(), key=get_frequency_rank):
        types_by_char[char] = []
        for run in _encode_runs(get_reference(char).strokes):
            squared_distances = np.append(np.square(leaders - run).mean(1), _MAX_RMS_DISTANCE**2)
            component_type = int(squared_distances.argmin())
            types_by_char[char].append(component_type)
            if component_type == len(leaders):
                leaders = np.vstack([leaders, run])
    component_types = [index for char in get_stroke_counts() for index in types_by_char[char]]
    np.savez_compressed(
        DATA_DIRECTORY / "components.npz",
        kinds=np.array(component_types, np.uint16),
        notice=f"Grouped from strokes.npz on {date.today()}. See ARPHICPL.TXT.",
    )


if __name__ == "__main__":
    pack_components()
