"""Turn a corpus's trained networks into the base style, and into styles that share its networks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fontforge_pipeline.models.attributes import Attribute
from fontforge_pipeline.models.style import GuidedStyle
from fontforge_pipeline.models.style_file import encode_style
from fontforge_pipeline.models.style_registry import (
    BASE_STYLE_PATH,
    STYLE_SUFFIX,
    STYLES_DIRECTORY,
    StyleMetadata,
    get_bundled_styles,
    read_style_header,
)
from fontforge_pipeline.training.adaptation import select_attributes
from fontforge_pipeline.training.corpus import Corpus
from fontforge_pipeline.training.glyph_table import concatenate_tables
from fontforge_pipeline.training.pretraining import load_renderer_weights, load_stroke_weights


def export_styles(
    corpus: Corpus, names: Sequence[str], overrides: Mapping[tuple[str, Attribute], float]
) -> dict[Path, bytes]:
    """Return the files by their paths relative to the `models` package.

    Only the embeddings of `names` are exported. A style has the brush of its first source, and
    `overrides` replace the attributes that its samples give.
    """
    style_indices = {
        name: corpus.get_style_index(name) for name in [*names, *(name for name, _ in overrides)]
    }
    stroke_model, embeddings = load_stroke_weights(corpus, corpus.get_weights_path("strokes"))
    renderer, brushes = load_renderer_weights(corpus, corpus.get_weights_path("renderer"))
    tables = corpus.read_tables()
    base = GuidedStyle(
        StyleMetadata("Base", "", "", 0, 0, 0),
        (),
        {},
        stroke_model,
        renderer,
        stroke_model.neutral_style.numpy(force=True),
        renderer.neutral_brush.numpy(force=True),
        select_attributes(np.concatenate([table.attributes for table in tables])),
    )
    base_data = encode_style(base)
    files = {Path(BASE_STYLE_PATH.name): base_data}
    for name in names:
        indices = [index for index, source in enumerate(corpus.sources) if source.style == name]
        table = concatenate_tables([tables[index] for index in indices])
        attributes = select_attributes(table.attributes)
        for attribute in Attribute:
            attributes[attribute] = overrides.get((name, attribute), attributes[attribute])
        style = replace(
            base,
            metadata=replace(_get_metadata(name), samples=len(table), minutes=0),
            samples=tuple(table.to_samples()),
            embedding=embeddings[style_indices[name]].numpy(),
            brush=brushes[indices[0]].numpy(),
            attributes=attributes,
        )
        files[Path(STYLES_DIRECTORY.name, name + STYLE_SUFFIX)] = encode_style(style, base_data)
    return files


def _get_metadata(name: str) -> StyleMetadata:
    """Keep the family names and the credit of the bundled style that `name` replaces."""
    if path := get_bundled_styles().get(name):
        return read_style_header(path.read_bytes(), name)[0]
    return StyleMetadata(name, "", "", 0, 0, 0)
