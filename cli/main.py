"""The command group, and the one place where errors become messages."""

import _thread
import atexit
import gc
import io
import logging
import sys
import threading
from typing import Any

import click

from fontforge_pipeline.cli.build import build
from fontforge_pipeline.cli.complete import complete
from fontforge_pipeline.cli.evaluate import evaluate
from fontforge_pipeline.cli.import_pages import import_pages
from fontforge_pipeline.cli.pretrain import pretrain
from fontforge_pipeline.cli.review import review
from fontforge_pipeline.cli.score import score
from fontforge_pipeline.cli.specimen import specimen
from fontforge_pipeline.cli.strokes import strokes
from fontforge_pipeline.cli.styles import styles
from fontforge_pipeline.cli.template import template
from fontforge_pipeline.cli.train import train
from fontforge_pipeline.core.errors import CalliFontError

_INTERRUPT_DELAY_S = 0.05
# With the default of 700, collections during torch's import take most of a second.
_GC_THRESHOLD = 100_000

_logger = logging.getLogger(__name__)


def _reraise_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python discards a KeyboardInterrupt in a callback from C, as while Numba loads its cache."""
    if issubclass(unraisable.exc_type, KeyboardInterrupt):
        threading.Timer(_INTERRUPT_DELAY_S, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(unraisable)


def _skip_final_collection() -> None:
    """Exit without traversing torch's objects."""
    if "triton" not in sys.modules:  # Triton would report each of its objects as a leak.
        gc.freeze()


class CommandGroup(click.Group):
    """Configures the process, and prints a CalliFontError without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # A GBK console cannot encode every hanzi.
                stream.reconfigure(errors="backslashreplace")
        sys.unraisablehook = _reraise_interrupt
        gc.set_threshold(_GC_THRESHOLD)
        atexit.register(_skip_final_collection)
        try:
            return super().invoke(ctx)
        except CalliFontError as error:
            _logger.debug("The error and its cause:", exc_info=error)
            raise click.ClickException(str(error)) from error


@click.group(
    cls=CommandGroup,
    commands=[
        *(template, import_pages, train, evaluate, build, complete),
        *(review, score, strokes, specimen, styles, pretrain),
    ],
    context_settings={"show_default": True},
)
@click.version_option(package_name="calli-font")
def main() -> None:
    """Turn a few hundred characters of calligraphy into a complete font."""
