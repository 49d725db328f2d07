"""Registered glyphs as columns: what the stroke model and the renderer are trained on."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np

from fontforge_pipeline.charsets.reference import get_reference, get_stroke_counts
from fontforge_pipeline.core.array_types import FloatArray, IntArray
from fontforge_pipeline.core.geometry import transform_strokes
from fontforge_pipeline.models.attributes import get_normalizing_transform, measure_attributes
from fontforge_pipeline.models.registered_sample import RegisteredSample
from fontforge_pipeline.models.stroke_code import (
    CODE_SIZE,
    CONNECTOR_BOWS,
    CONNECTOR_FLAG,
    decode_connectors,
    decode_strokes,
    encode_stroke_codes,
)

_STROKE_COLUMNS = ("codes", "confidence")
# Stored codes are rounded to these steps, which move a point by 0.3 px of 256 on average.
_CODE_STEPS = np.full(CODE_SIZE, 1e-3, np.float32)
_CODE_STEPS[CONNECTOR_FLAG] = 1
_CODE_STEPS[CONNECTOR_BOWS] = 0.1
_CONFIDENCE_STEP = 0.05
_MIN_RADIUS_EM = 0.001


@dataclass(frozen=True, eq=False)
class GlyphTable:
    """Codes are at the size and center of each glyph's reference."""

    code_points: IntArray
    entry_indices: IntArray  # Of each glyph, in the dataset that it came from.
    transforms: FloatArray  # (glyphs, 3): the scale and shift from the sample's square crop.
    attributes: FloatArray
    overlap: FloatArray  # The IoU of the drawn strokes with the sample's ink.
    codes: FloatArray  # (strokes, CODE_SIZE), glyph after glyph.
    confidence: FloatArray  # (strokes,)

    def __len__(self) -> int:
        return len(self.code_points)

    @cached_property
    def stroke_counts(self) -> IntArray:
        counts = get_stroke_counts()
        return np.array([counts[chr(code)] for code in self.code_points.tolist()], np.int64)

    @cached_property
    def starts(self) -> IntArray:
        """The index of each glyph's first stroke."""
        return self.stroke_counts.cumsum() - self.stroke_counts

    def get_stroke_indices(self, glyph_indices: IntArray) -> IntArray:
        counts = self.stroke_counts[glyph_indices]
        offsets = self.starts[glyph_indices] - (counts.cumsum() - counts)
        return np.arange(counts.sum()) + np.repeat(offsets, counts)

    def select_glyphs(self, glyph_indices: IntArray) -> "GlyphTable":
        stroke_indices = self.get_stroke_indices(glyph_indices)
        return GlyphTable(
            *(
                getattr(self, name)[stroke_indices if name in _STROKE_COLUMNS else glyph_indices]
                for name in _COLUMNS
            )
        )

    def to_samples(self) -> list[RegisteredSample]:
        """Decode each glyph back into its sample's square crop."""
        samples = []
        for index, code_point in enumerate(self.code_points.tolist()):
            rows = slice(self.starts[index], self.starts[index] + self.stroke_counts[index])
            scale = self.transforms[index, 0]
            shift = self.transforms[index, 1:]
            strokes = decode_strokes(self.codes[rows])
            strokes[..., 2] = strokes[..., 2].clip(_MIN_RADIUS_EM)
            connectors = decode_connectors(self.codes[rows], strokes)
            lines = [
                transform_strokes(part, 1 / scale, -shift / scale) for part in (strokes, connectors)
            ]
            samples.append(
                RegisteredSample(chr(code_point), lines[0], lines[1], self.confidence[rows])
            )
        return samples


_COLUMNS = [column.name for column in fields(GlyphTable)]


def tabulate_samples(
    samples: Sequence[RegisteredSample],
    entry_indices: Sequence[int] | None = None,
    overlap: Sequence[float] | None = None,
) -> GlyphTable:
    transforms = []
    codes = []
    for sample in samples:
        scale, shift = get_normalizing_transform(sample.strokes, get_reference(sample.char).strokes)
        strokes = transform_strokes(sample.strokes, scale, shift)
        codes.append(
            encode_stroke_codes(strokes, transform_strokes(sample.connectors, scale, shift))
        )
        transforms.append([scale, *shift])
    return GlyphTable(
        np.array([ord(sample.char) for sample in samples], np.int32),
        np.array(entry_indices or range(len(samples)), np.int32),
        np.array(transforms, np.float32),
        measure_attributes(samples),
        np.array(overlap or [1] * len(samples), np.float32),
        np.concatenate(codes),
        np.concatenate([sample.confidence for sample in samples], dtype=np.float32),
    )


def concatenate_tables(tables: Sequence[GlyphTable]) -> GlyphTable:
    return GlyphTable(
        *(np.concatenate([getattr(table, name) for table in tables]) for name in _COLUMNS)
    )


def encode_table(table: GlyphTable) -> bytes:
    columns = {name: getattr(table, name) for name in _COLUMNS}
    columns["codes"] = (table.codes / _CODE_STEPS).round().astype(np.int16).T.copy()
    columns["confidence"] = (table.confidence / _CONFIDENCE_STEP).round().astype(np.uint8)
    columns["attributes"] = table.attributes.astype(np.float16)
    buffer = io.BytesIO()
    np.savez(buffer, **columns)
    return buffer.getvalue()


def read_table(path: Path) -> GlyphTable:
    with np.load(path) as archive:
        columns = {name: archive[name] for name in _COLUMNS}
    columns["codes"] = np.ascontiguousarray(columns["codes"].T) * _CODE_STEPS
    columns["confidence"] = columns["confidence"] * np.float32(_CONFIDENCE_STEP)
    columns["attributes"] = columns["attributes"].astype(np.float32)
    return GlyphTable(**columns)
