"""Load a style of any format version. One whose networks are outdated is migrated first.

Migration adapts the pretrained networks to the stored samples. The style file is not changed: the
result goes into the user's cache directory, so that only the first use has to wait for it.
"""

import hashlib
import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from platformdirs import user_cache_path

from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.files import read_bytes, write_files
from fontforge_pipeline.core.parallel import limit_to_one_thread
from fontforge_pipeline.core.progress import log_duration
from fontforge_pipeline.models.style import DirectStyle, GuidedStyle, StoredSamples, Style
from fontforge_pipeline.models.style_file import (
    decode_style,
    encode_style,
    get_base_digest,
    load_base_style,
)
from fontforge_pipeline.models.style_registry import MAX_STYLE_BYTES, STYLE_SUFFIX, locate_style

_STEPS_PER_SAMPLE = 3
_MAX_STEP_COUNT = 240
_STEPS_PER_BRUSH_STEP = 6
_MAX_CACHED_STYLE_COUNT = 8

_logger = logging.getLogger(__name__)


def load_style(style: str | Path) -> Style:
    """Load a bundled style by its name, or a style file by its path."""
    path = locate_style(style)
    return open_style(read_bytes(path, MAX_STYLE_BYTES), str(path))


def open_style(data: bytes, name: str) -> Style:
    stored = decode_style(data, name)
    if isinstance(stored, GuidedStyle | DirectStyle):
        return stored
    digest = hashlib.sha256(data + get_base_digest().encode()).hexdigest()
    path = user_cache_path("calli-font", appauthor=False) / "styles" / f"{digest}{STYLE_SUFFIX}"
    with suppress(CalliFontError):
        return _decode_migrated(read_bytes(path, MAX_STYLE_BYTES), name)
    _logger.warning("Adapting the current networks to the samples in %s. This is done once.", name)
    with log_duration("Migrating the style"):
        migrated_data = encode_style(_migrate_style(stored))
    with suppress(CalliFontError, OSError):  # Without the cache, the next use migrates it again.
        write_files({path: migrated_data})
        by_age = sorted(path.parent.glob(f"*{STYLE_SUFFIX}"), key=lambda file: file.stat().st_mtime)
        for outdated_path in by_age[:-_MAX_CACHED_STYLE_COUNT]:
            outdated_path.unlink()
    return _decode_migrated(migrated_data, name)


def _decode_migrated(data: bytes, name: str) -> GuidedStyle:
    style = decode_style(data, name)
    if not isinstance(style, GuidedStyle):
        raise CalliFontError(f"The cached migration of {name} has no networks.")
    return style


def _migrate_style(stored: StoredSamples) -> GuidedStyle:
    """Take a fixed number of seeded steps on one thread, so that the result can be repeated."""
    # Imported here because a build of a current style would pay for loading the trainers.
    from fontforge_pipeline.training.adaptation import FINE_TUNING, StyleAdapter

    rng = np.random.default_rng(0)
    step_count = min(_MAX_STEP_COUNT, _STEPS_PER_SAMPLE * len(stored.samples))
    has_bitmaps = any(sample.bitmap_png for sample in stored.samples)
    with limit_to_one_thread(), torch.random.fork_rng([]):
        torch.manual_seed(0)
        adapter = StyleAdapter(load_base_style(), stored.samples, FINE_TUNING, torch.device("cpu"))
        for step in range(step_count):
            adapter.train_stroke_model(step / step_count, rng)
            if has_bitmaps and step % _STEPS_PER_BRUSH_STEP == 0:
                adapter.train_renderer(step / step_count, rng)
    return replace(
        adapter.get_style(),
        metadata=stored.metadata,
        samples=stored.samples,
        symbols=stored.symbols,
    )
