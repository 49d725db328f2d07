"""The style file: one safetensors file with a writer's networks and registered samples.

docs/formats.md describes it. Nothing in it is executed or unpickled.
"""

import hashlib
import json
from dataclasses import asdict, replace
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save
from torch import nn

from fontforge_pipeline.charsets.reference import get_stroke_counts
from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.geometry import POINTS_PER_STROKE, has_connector
from fontforge_pipeline.models.attributes import ATTRIBUTE_COUNT
from fontforge_pipeline.models.generator import Architecture, Generator
from fontforge_pipeline.models.registered_sample import RegisteredSample
from fontforge_pipeline.models.renderer import BRUSH_SIZE, Renderer
from fontforge_pipeline.models.stroke_model import STYLE_SIZE, StrokeModel, StrokeModelConfig
from fontforge_pipeline.models.style import DirectStyle, GuidedStyle, StoredSamples, Style
from fontforge_pipeline.models.style_registry import (
    BASE_STYLE_PATH,
    METADATA_KEY,
    STYLE_FORMAT_VERSION,
    StyleMetadata,
    read_style_header,
)

Arrays = dict[str, NDArray[Any]]

_MAX_COORDINATE_EM = 8
_MAX_LEVEL_COUNT = 5
_MAX_WIDTH = 512
_MAX_DEPTH = 12


def export_weights(prefix: str, network: nn.Module) -> Arrays:
    return {
        f"{prefix}.{name}": value.cpu().contiguous().numpy()
        for name, value in network.state_dict().items()
    }


def restore_weights(prefix: str, network: nn.Module, arrays: Arrays) -> None:
    network.load_state_dict(
        {
            name.removeprefix(f"{prefix}."): torch.tensor(array)
            for name, array in arrays.items()
            if name.startswith(f"{prefix}.")
        }
    )


def encode_style(style: Style, base_data: bytes | None = None) -> bytes:
    """With `base_data`, the encoded base style, refer to its networks instead of storing them."""
    header: dict[str, Any] = {
        "format": STYLE_FORMAT_VERSION,
        "about": asdict(style.metadata),
        "chars": style.chars,
    }
    if isinstance(style, DirectStyle):
        header["architecture"] = asdict(style.generator.architecture)
        header |= {"size_px": style.size_px, "source_font": style.source_font}
        arrays = export_weights("generator", style.generator)
    else:
        header["symbols"] = "".join(style.symbols)
        arrays = _encode_samples(style)
        arrays |= {"embedding": style.embedding, "brush": style.brush}
        # The format has no NaN: an attribute that is left to the model is masked out.
        arrays["attributes"] = np.nan_to_num(style.attributes)
        arrays["attribute_mask"] = np.isfinite(style.attributes)
        if base_data:
            header["base_sha256"] = hashlib.sha256(base_data).hexdigest()
        else:
            for name, network in (
                ("stroke_model", style.stroke_model),
                ("renderer", style.renderer),
            ):
                header[name] = asdict(network.config)
                weights = export_weights(name, network)
                arrays |= {key: array.astype(np.float16) for key, array in weights.items()}
    return save(arrays, {METADATA_KEY: json.dumps(header, ensure_ascii=False)})


def _encode_samples(style: GuidedStyle) -> Arrays:
    samples = style.samples
    no_strokes = np.zeros((0, POINTS_PER_STROKE, 3))
    connectors = np.concatenate([no_strokes, *(sample.connectors for sample in samples)])
    bitmaps = [*(sample.bitmap_png for sample in samples), *style.symbols.values()]
    return {
        "strokes": np.concatenate([no_strokes, *(s.strokes for s in samples)], dtype=np.float16),
        "confidence": np.concatenate([[], *(s.confidence for s in samples)], dtype=np.float16),
        "joined": has_connector(connectors),
        "ligatures": connectors[has_connector(connectors)].astype(np.float16),
        "originals": np.frombuffer(b"".join(bitmaps), np.uint8),
        "original_sizes": np.array([len(bitmap) for bitmap in bitmaps], np.int32),
    }


def decode_style(data: bytes, name: str) -> Style | StoredSamples:
    """Return only the samples of a guided style whose networks this release does not have."""
    metadata, header = read_style_header(data, name)
    try:
        arrays = load(data)
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("A tensor has a value that is not finite.")
        if "size_px" in header:
            return _decode_direct_style(metadata, header, arrays)
        stored = _decode_samples(metadata, header, arrays)
        if "stroke_model" in header:
            return _decode_guided_style(stored, arrays, *_decode_networks(header, arrays))
        if not stored.samples:
            raise ValueError("The style has neither networks nor samples.")
        if header.get("base_sha256") == get_base_digest():
            base = load_base_style()
            return _decode_guided_style(stored, arrays, base.stroke_model, base.renderer)
        return stored
    except (
        SafetensorError,
        LookupError,
        AttributeError,
        TypeError,
        ValueError,
        RuntimeError,
        ArithmeticError,
    ) as error:
        raise CalliFontError(f"{name} is truncated or damaged. Copy or train it again.") from error


@cache
def get_base_digest() -> str:
    return hashlib.sha256(BASE_STYLE_PATH.read_bytes()).hexdigest()


@cache
def load_base_style() -> GuidedStyle:
    """Return the pretrained networks with a neutral style. Copy a network before training it."""
    style = decode_style(BASE_STYLE_PATH.read_bytes(), str(BASE_STYLE_PATH))
    assert isinstance(style, GuidedStyle)
    return style


def _decode_direct_style(
    metadata: StyleMetadata, header: dict[str, Any], arrays: Arrays
) -> DirectStyle:
    # Format 2 stores two more fields, which are the same for every direct style.
    fields = {k: v for k, v in header["architecture"].items() if k not in ("inputs", "guided")}
    size_px = header["size_px"]
    source_font = header["source_font"]
    if size_px not in (64, 128, 256) or not isinstance(source_font, str | None):
        raise ValueError(f"Invalid size_px {size_px!r} or source_font {source_font!r}.")
    generator = Generator(_parse_architecture(fields))
    restore_weights("generator", generator, arrays)
    chars = "".join(header["chars"])
    return DirectStyle(metadata, generator.eval(), int(size_px), source_font, chars)


def _decode_networks(header: dict[str, Any], arrays: Arrays) -> tuple[StrokeModel, Renderer]:
    config = StrokeModelConfig(**header["stroke_model"])
    depths = (config.encoder_depth, config.denoiser_depth, config.expansion)
    if config.width > _MAX_WIDTH or max(depths) > _MAX_DEPTH or config.width % config.head_count:
        raise ValueError(f"{config} is too large or inconsistent.")
    stroke_model = StrokeModel(config)
    renderer = Renderer(_parse_architecture(header["renderer"]))
    restore_weights("stroke_model", stroke_model, arrays)
    restore_weights("renderer", renderer, arrays)
    return stroke_model.eval(), renderer.eval()


def _parse_architecture(fields: dict[str, Any]) -> Architecture:
    """Refuse an oversized architecture before its weights are allocated."""
    architecture = replace(Architecture(**fields), widths=tuple(fields["widths"]))
    widths = architecture.widths
    is_small = len(widths) <= _MAX_LEVEL_COUNT and max(widths) <= _MAX_WIDTH
    is_small &= architecture.residual_blocks <= _MAX_DEPTH and architecture.kernel in (3, 5, 7)
    if not is_small or any(width % architecture.groups for width in widths):
        raise ValueError(f"{architecture} is too large or inconsistent.")
    return architecture


def _decode_guided_style(
    stored: StoredSamples, arrays: Arrays, stroke_model: StrokeModel, renderer: Renderer
) -> GuidedStyle:
    def get_vector(name: str, size: int) -> FloatArray:
        return arrays[name].astype(np.float32).reshape(size)

    attributes = get_vector("attributes", ATTRIBUTE_COUNT)
    attributes[get_vector("attribute_mask", ATTRIBUTE_COUNT) == 0] = np.nan
    embedding = get_vector("embedding", STYLE_SIZE)
    brush = get_vector("brush", BRUSH_SIZE)
    return GuidedStyle(
        stored.metadata,
        stored.samples,
        stored.symbols,
        stroke_model,
        renderer,
        embedding,
        brush,
        attributes,
    )


def _decode_samples(
    metadata: StyleMetadata, header: dict[str, Any], arrays: Arrays
) -> StoredSamples:
    chars = header["chars"]
    stroke_counts = get_stroke_counts()
    ends = np.cumsum([stroke_counts[char] for char in chars], dtype=np.int64)
    strokes = arrays["strokes"].astype(np.float32).reshape(ends[-1:].sum(), POINTS_PER_STROKE, 3)
    connectors = np.zeros_like(strokes)
    connectors[arrays["joined"]] = arrays["ligatures"]
    if (strokes[..., 2] <= 0).any() or (np.abs([strokes, connectors]) > _MAX_COORDINATE_EM).any():
        raise ValueError("A stroke has no width, or lies far outside the em.")
    confidence = arrays["confidence"].astype(np.float32).reshape(len(strokes))
    bitmaps = list(map(bytes, np.split(arrays["originals"], arrays["original_sizes"].cumsum())))[
        :-1
    ]
    columns = (np.split(column, ends)[:-1] for column in (strokes, connectors, confidence))
    rows = zip(chars, *columns, bitmaps[: len(chars)], strict=True)
    symbols = dict(zip(header.get("symbols", ""), bitmaps[len(chars) :], strict=True))
    return StoredSamples(metadata, tuple(RegisteredSample(*row) for row in rows), symbols)
