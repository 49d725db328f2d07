"""calli-font's Python API. docs/api.md describes it.

The functions load on first use, so that importing the package does not load torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.settings import Settings, TrainingSettings

if TYPE_CHECKING:
    from fontforge_pipeline.pipeline.build import build
    from fontforge_pipeline.pipeline.complete import complete
    from fontforge_pipeline.pipeline.evaluate import evaluate
    from fontforge_pipeline.pipeline.import_pages import import_pages
    from fontforge_pipeline.pipeline.score import score
    from fontforge_pipeline.pipeline.specimen import specimen
    from fontforge_pipeline.pipeline.strokes import strokes
    from fontforge_pipeline.pipeline.template import template
    from fontforge_pipeline.pipeline.train import train

__all__ = [
    "CalliFontError",
    "Settings",
    "TrainingSettings",
    "build",
    "complete",
    "evaluate",
    "import_pages",
    "score",
    "specimen",
    "strokes",
    "template",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.pipeline.{name}"), name)
