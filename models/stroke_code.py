"""The vector of CODE_SIZE numbers by which the stroke model describes one stroke.

A code holds the leading DCT coefficients of the stroke's x, y and radius, then the parameters of
the connector that leads to the next stroke: whether there is one, its two bows, and its waist.
"""

import numpy as np
from scipy.fft import dct

from fontforge_pipeline.core.array_types import FloatArray, Strokes
from fontforge_pipeline.core.geometry import POINTS_PER_STROKE, has_connector, to_complex_paths

PATH_TERM_COUNT = 16
RADIUS_TERM_COUNT = 12
CONNECTOR_SIZE = 4
X_TERMS = slice(0, PATH_TERM_COUNT)
Y_TERMS = slice(PATH_TERM_COUNT, 2 * PATH_TERM_COUNT)
PATH_TERMS = slice(0, Y_TERMS.stop)
RADIUS_TERMS = slice(Y_TERMS.stop, Y_TERMS.stop + RADIUS_TERM_COUNT)
SHAPE_TERMS = slice(0, RADIUS_TERMS.stop)
CONNECTOR_FLAG = RADIUS_TERMS.stop  # 1 where there is a connector, and 0 where there is none.
CONNECTOR_BOWS = slice(CONNECTOR_FLAG + 1, CONNECTOR_FLAG + 3)
CONNECTOR_WAIST = CONNECTOR_FLAG + 3
CODE_SIZE = CONNECTOR_FLAG + CONNECTOR_SIZE
# The order of each shape term: 0 for the mean, 1 for the first harmonic, and so on.
TERM_ORDERS = np.r_[:PATH_TERM_COUNT, :PATH_TERM_COUNT, :RADIUS_TERM_COUNT]

# Orthogonal rows with a mean square of 1, so that the first coefficient is the mean.
BASIS = (dct(np.eye(POINTS_PER_STROKE), axis=0, norm="ortho") * POINTS_PER_STROKE**0.5).astype(
    np.float32
)
_PROGRESS = np.linspace(0, 1, POINTS_PER_STROKE, dtype=np.float32)
# How far a connector leaves its chord, for a unit bow at its start and at its end.
BOW_SHAPES = _PROGRESS * (1 - _PROGRESS) * np.stack([1 - _PROGRESS, _PROGRESS])
_BOW_SOLVER = np.linalg.pinv(BOW_SHAPES)
_END_BLEND = 0.75 * np.stack([1 - _PROGRESS, _PROGRESS]) ** 3
_WAIST_POINTS = slice(POINTS_PER_STROKE // 3, -POINTS_PER_STROKE // 3)
_MIN_CHORD_EM = 1e-4


def encode_stroke_codes(strokes: Strokes, connectors: Strokes | None = None) -> FloatArray:
    """Return (strokes, CODE_SIZE) codes. `connectors` is all zero where there is none."""
    codes = np.zeros((len(strokes), CODE_SIZE), np.float32)
    terms = BASIS @ strokes / POINTS_PER_STROKE
    codes[:, X_TERMS] = terms[:, :PATH_TERM_COUNT, 0]
    codes[:, Y_TERMS] = terms[:, :PATH_TERM_COUNT, 1]
    codes[:, RADIUS_TERMS] = terms[:, :RADIUS_TERM_COUNT, 2]
    if connectors is not None:
        is_connected = has_connector(connectors)
        paths = to_complex_paths(connectors[is_connected])
        chords = paths[:, -1:] - paths[:, :1]
        offsets = ((paths - paths[:, :1]) * chords.conj()).imag
        offsets /= np.abs(chords).clip(_MIN_CHORD_EM) ** 2
        codes[is_connected, CONNECTOR_FLAG] = 1
        codes[is_connected, CONNECTOR_BOWS] = offsets @ _BOW_SOLVER
        codes[is_connected, CONNECTOR_WAIST] = connectors[is_connected, _WAIST_POINTS, 2].min(1)
    return codes


def decode_strokes(codes: FloatArray) -> Strokes:
    channels = [codes[..., terms] for terms in (X_TERMS, Y_TERMS, RADIUS_TERMS)]
    return np.stack([terms @ BASIS[: terms.shape[-1]] for terms in channels], -1, dtype=np.float32)


def decode_connectors(codes: FloatArray, strokes: Strokes) -> Strokes:
    """Return the connector from each stroke's end to the next one's start; zero where none."""
    connectors = np.zeros_like(strokes)
    indices = np.flatnonzero(codes[:-1, CONNECTOR_FLAG] > 0.5)
    ends = np.stack([strokes[indices, -1], strokes[indices + 1, 0]], 1)
    start, end = np.split(to_complex_paths(ends), 2, axis=1)
    paths = start + (end - start) * (_PROGRESS + 1j * codes[indices, CONNECTOR_BOWS] @ BOW_SHAPES)
    radii = np.maximum(codes[indices, CONNECTOR_WAIST, None], ends[..., 2] @ _END_BLEND)
    connectors[indices] = np.stack([paths.real, paths.imag, radii], -1)
    return connectors
