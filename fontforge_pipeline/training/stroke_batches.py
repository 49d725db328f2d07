"""Batches for the stroke model: rows of ROW_LENGTH tokens, each packed with several glyphs."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fontforge_pipeline.charsets.reference import get_reference
from fontforge_pipeline.core.array_types import FloatArray, IntArray
from fontforge_pipeline.core.jit import jit_compile
from fontforge_pipeline.models.attributes import Attribute, get_nominal_radius
from fontforge_pipeline.models.stroke_code import (
    CONNECTOR_WAIST,
    PATH_TERMS,
    RADIUS_TERMS,
    encode_stroke_codes,
)
from fontforge_pipeline.models.stroke_model import StrokeTokens
from fontforge_pipeline.training.glyph_table import GlyphTable

ROW_LENGTH = 48


@dataclass(frozen=True)
class AugmentationConfig:
    size_deviation: float = 0.05  # Of the log scale, which the model is told.
    shear_deviation: float = 0.035  # Applied to the reference and the target alike.
    attribute_dropout: float = 0.35
    style_dropout: float = 0.05
    radical_dropout: float = 0.15


@dataclass(frozen=True)
class StrokeBatch:
    tokens: StrokeTokens
    targets: Tensor  # Codes relative to the reference strokes and to the glyph's mean radius.
    confidence: Tensor  # (rows, tokens)
    is_stroke: Tensor  # (rows, tokens); False for padding.
    first_tokens: Tensor  # (rows, tokens, 1): where in its row each token's glyph starts.


class StrokeDataset:
    """A glyph table on a device, with one row a stroke."""

    def __init__(self, table: GlyphTable, style_indices: IntArray, device: torch.device) -> None:
        self._table = table
        code_points, char_indices = np.unique(table.code_points, return_inverse=True)
        references = [get_reference(chr(code)) for code in code_points]
        counts = np.array([len(reference.strokes) for reference in references])
        glyph_indices = np.repeat(np.arange(len(table)), table.stroke_counts)
        order = np.arange(len(glyph_indices)) - table.starts[glyph_indices]
        reference_rows = (counts.cumsum() - counts)[char_indices[glyph_indices]] + order
        strokes = np.concatenate([reference.strokes for reference in references])
        radical = np.concatenate([reference.radical_mask for reference in references])
        nominal_radii = np.array([get_nominal_radius(item.strokes) for item in references], "f")
        mean_radii = nominal_radii[char_indices] * np.exp(table.attributes[:, Attribute.WEIGHT])

        def upload(values: FloatArray | IntArray, dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.from_numpy(np.ascontiguousarray(values)).to(device, dtype)

        self._paths = upload(encode_stroke_codes(strokes)[reference_rows, PATH_TERMS])
        self._radical = upload(2 * radical[reference_rows] - 1)
        self._order = upload(np.stack([order, table.stroke_counts[glyph_indices]], 1))
        self._attributes = upload(table.attributes[glyph_indices])
        self._style_indices = upload(style_indices[glyph_indices], torch.long)
        self._confidence = upload(table.confidence)
        self._codes = upload(table.codes).clone()
        radii = upload(mean_radii[glyph_indices])
        self._codes[:, RADIUS_TERMS] /= radii[:, None]
        self._codes[:, CONNECTOR_WAIST] /= radii
        is_optional = [
            attribute not in (Attribute.WEIGHT, Attribute.SIZE) for attribute in Attribute
        ]
        self._is_optional = torch.tensor(is_optional, device=device)

    def get_relative_codes(self) -> Tensor:
        codes = self._codes.clone()
        codes[:, PATH_TERMS] -= self._paths
        return codes

    def pack_rows(self, glyph_indices: IntArray, row_count: int) -> Tensor:
        """Return (row_count, ROW_LENGTH) stroke indices of the leading glyphs; -1 is padding."""
        rows = np.full((row_count, ROW_LENGTH), -1, np.int64)
        _pack(self._table.starts[glyph_indices], self._table.stroke_counts[glyph_indices], rows)
        return torch.from_numpy(rows)

    def build_batch(
        self, rows: Tensor, styles: Tensor, neutral_style: Tensor, config: AugmentationConfig
    ) -> StrokeBatch:
        is_stroke = rows >= 0
        rows = rows.clamp(min=0)  # Padding becomes glyphs of one token.
        order = self._order[rows]
        first_tokens = (torch.arange(ROW_LENGTH, device=rows.device) - order[..., 0]).long()
        first_tokens = first_tokens[..., None]

        def draw_uniform(count: int) -> Tensor:
            values = torch.rand(*rows.shape, count, device=rows.device)
            return share_within_glyphs(values, first_tokens)

        noise = (draw_uniform(5) - 0.5) * 12**0.5
        log_scale = config.size_deviation * noise[..., 0]
        linear = torch.eye(2, device=rows.device) + config.shear_deviation * noise[
            ..., 1:
        ].unflatten(-1, (2, 2))
        paths = _transform_paths(self._paths[rows], linear)
        targets = self._codes[rows]
        scaled = linear * log_scale.exp()[..., None, None]
        targets[..., PATH_TERMS] = _transform_paths(targets[..., PATH_TERMS], scaled) - paths
        attributes = self._attributes[rows]
        attributes[..., Attribute.SIZE] += log_scale
        attributes[..., Attribute.WEIGHT] += log_scale
        # The dropout rate varies by glyph, so that all attributes, and none, are both common.
        dropout = draw_uniform(attributes.shape[-1] + 3)
        is_dropped = dropout[..., 3:] < 2 * config.attribute_dropout * dropout[..., :1]
        selection = self._style_indices[rows, None] == torch.arange(len(styles), device=rows.device)
        style = selection.to(styles.dtype) @ styles
        tokens = StrokeTokens(
            paths,
            self._radical[rows] * (dropout[..., 1] > config.radical_dropout),
            order,
            torch.where(dropout[..., 2:3] < config.style_dropout, neutral_style, style),
            attributes.masked_fill(is_dropped & self._is_optional, torch.nan),
            (first_tokens == first_tokens.mT)[:, None],
        )
        return StrokeBatch(tokens, targets, self._confidence[rows], is_stroke, first_tokens)


def share_within_glyphs(values: Tensor, first_tokens: Tensor) -> Tensor:
    """Give every token of (rows, tokens, n) `values` those of its glyph's first token."""
    return values.gather(1, first_tokens.expand_as(values))


def _transform_paths(paths: Tensor, linear: Tensor) -> Tensor:
    """Apply (..., 2, 2) matrices about the em's center to path terms."""
    terms = paths.unflatten(-1, (2, -1))
    result = (linear[..., None] * terms[..., None, :, :]).sum(-2)
    result[..., 0] += 0.5 * (1 - linear.sum(-1))
    return result.flatten(-2)


@jit_compile
def _pack(starts: IntArray, counts: IntArray, rows: IntArray) -> None:
    """Put each glyph in the first row with room. Stop when as many have found none as rows."""
    lengths = np.zeros(len(rows), np.int64)
    skipped_count = 0
    for glyph in range(len(starts)):
        for row in range(len(rows)):
            end = lengths[row] + counts[glyph]
            if end <= ROW_LENGTH:
                rows[row, lengths[row] : end] = starts[glyph] + np.arange(counts[glyph])
                lengths[row] = end
                break
        else:
            skipped_count += 1
        if skipped_count > len(rows):
            return
