"""Measured attributes of a written glyph, on which the stroke model is conditioned.

Training tells the model each sample's attributes. Generation then asks for the writer's typical
values or for better ones, such as a high registration confidence and little wobble. That is how
the model learns from eroded and badly registered samples without reproducing their defects.
"""

from collections.abc import Sequence
from enum import IntEnum
from functools import cache

import numpy as np

from fontforge_pipeline.charsets.reference import get_reference
from fontforge_pipeline.core.array_types import FloatArray, Strokes
from fontforge_pipeline.core.geometry import (
    get_bounds,
    get_centroid,
    get_length_fractions,
    get_mean_radius,
    get_stroke_lengths,
    has_connector,
    to_complex_paths,
    transform_strokes,
)
from fontforge_pipeline.core.raster import rasterize_strokes
from fontforge_pipeline.models.classifier import (
    compute_cosine_similarities,
    render_classifier_input,
)
from fontforge_pipeline.models.registered_sample import RegisteredSample


class Attribute(IntEnum):
    WEIGHT = 0  # The log of the mean radius over `get_nominal_radius`.
    SIZE = 1  # The log of the size over the reference's.
    MEAN_CONFIDENCE = 2  # Of registration.
    MIN_CONFIDENCE = 3
    LEGIBILITY = 4  # The classifier's cosine with the character.
    CONNECTION = 5  # The fraction of the reference's pen lifts that the ink bridges.
    CONTRAST = 6  # The relative standard deviation of the radius.
    DISPLACEMENT = 7  # The log of the root mean square distance from the reference, in em.
    WOBBLE = 8  # The log of the radius's relative curvature along long strokes.
    OPENNESS = 9  # The log of the edge length per stroke length, over the reference's.


ATTRIBUTE_COUNT = len(Attribute)

# Dense characters are written with a finer line: radius ~ crowding ** _RADIUS_EXPONENT.
_RADIUS_EXPONENT = -0.39
_UNIT_RADIUS_EM = 0.04
_TYPICAL_STROKE_EM = 0.37
_MIN_CROWDING_EM = 1.5
_SIZE_NORM = 4  # Near the longer side, which must fit the em, and still sensitive to the other.
_MIN_LIFT_EM = 0.02
_EDGE_RASTER_PX = 128
_CLASSIFIER_CHUNK_SIZE = 64
_EPSILON = 1e-3


def get_nominal_radius(reference: Strokes) -> float:
    """Return the mean radius, in em, that a glyph with these strokes has at a weight of 0."""
    crowding = np.sqrt(get_stroke_lengths(reference).sum() * _TYPICAL_STROKE_EM * len(reference))
    return float(_UNIT_RADIUS_EM * max(_MIN_CROWDING_EM, crowding) ** _RADIUS_EXPONENT)


def get_optical_center(strokes: Strokes) -> FloatArray:
    low, high = get_bounds(strokes)
    return (low + high) / 4 + get_centroid(strokes) / 2


def get_size(strokes: Strokes) -> float:
    low, high = get_bounds(strokes)
    return float(np.linalg.norm(high - low, _SIZE_NORM))


def get_normalizing_transform(strokes: Strokes, reference: Strokes) -> tuple[float, FloatArray]:
    """Return the scale and shift that give `strokes` the size and center of `reference`."""
    scale = get_size(reference) / get_size(strokes)
    return scale, get_optical_center(reference) - scale * get_optical_center(strokes)


def measure_attributes(samples: Sequence[RegisteredSample]) -> FloatArray:
    """Return (samples, ATTRIBUTE_COUNT), each sample measured at its reference's size."""
    images = np.stack([render_classifier_input(sample.all_strokes) for sample in samples])
    attributes = np.array([_measure_geometry(sample) for sample in samples], np.float32)
    for start in range(0, len(samples), _CLASSIFIER_CHUNK_SIZE):
        chunk = slice(start, start + _CLASSIFIER_CHUNK_SIZE)
        chars = "".join(sample.char for sample in samples[chunk])
        cosines, _ = compute_cosine_similarities(images[chunk], chars)
        attributes[chunk, Attribute.LEGIBILITY] = cosines.diagonal()
    return attributes


def _measure_geometry(sample: RegisteredSample) -> list[float]:
    char = sample.char
    confidence = sample.confidence
    reference = get_reference(char).strokes
    is_connected = has_connector(sample.connectors)
    transform = get_normalizing_transform(sample.strokes, reference)
    strokes = transform_strokes(sample.strokes, *transform)
    fractions = get_length_fractions(strokes)
    radius = get_mean_radius(strokes)
    radii = strokes[:, 2:-2, 2] / radius
    is_bridged = is_connected[:-1] | (_get_lifts(strokes) < 0)
    is_lifted = _get_lifts(reference) > _MIN_LIFT_EM
    distances = np.abs(to_complex_paths(strokes) - to_complex_paths(reference))
    wobble = np.average(np.abs(np.diff(radii[:, ::2], 2)).mean(1), weights=fractions**2)
    values = {
        Attribute.WEIGHT: np.log(radius / get_nominal_radius(reference)),
        Attribute.MEAN_CONFIDENCE: confidence.mean(),
        Attribute.MIN_CONFIDENCE: confidence.min(),
        Attribute.CONNECTION: is_bridged[is_lifted].sum() / max(1, is_lifted.sum()),
        Attribute.CONTRAST: np.sqrt(fractions @ np.square(radii - 1).mean(1)),
        Attribute.DISPLACEMENT: np.log(np.sqrt(np.square(distances).mean()) + _EPSILON),
        Attribute.WOBBLE: np.log(wobble + _EPSILON),
        Attribute.OPENNESS: np.log(measure_edge_ratio(strokes) / get_reference_edge_ratio(char)),
    }
    return [values.get(attribute, 0) for attribute in Attribute]


def measure_edge_ratio(strokes: Strokes) -> float:
    """Return the drawn edge's length over the strokes' length. Clogged counters lower it."""
    foreground = rasterize_strokes(strokes, _EDGE_RASTER_PX, 0.5).foreground
    edge_px = sum(np.count_nonzero(np.diff(foreground, axis=axis)) for axis in (0, 1))
    return float((edge_px + 1) / _EDGE_RASTER_PX / get_stroke_lengths(strokes).sum())


@cache
def get_reference_edge_ratio(char: str) -> float:
    return measure_edge_ratio(get_reference(char).strokes)


def _get_lifts(strokes: Strokes) -> FloatArray:
    """Return the gap between each stroke's end and the next one's start; negative if they touch."""
    ends = strokes[:-1, -1]
    starts = strokes[1:, 0]
    return np.abs(to_complex_paths(starts) - to_complex_paths(ends)) - starts[:, 2] - ends[:, 2]
