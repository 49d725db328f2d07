"""Options that several commands share."""

import logging

import click

from fontforge_pipeline.cli.console import print_warning
from fontforge_pipeline.core.settings import Settings


class _StderrHandler(logging.Handler):
    """Looks up standard error for each record, because the progress bars redirect it."""

    def emit(self, record: logging.LogRecord) -> None:
        print_warning(self.format(record))


def _enable_logging(context: click.Context, option: click.Parameter, is_verbose: bool) -> None:
    if not is_verbose:
        return
    logger = logging.getLogger("fontforge_pipeline")
    handler = _StderrHandler()
    previous_level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)

    @context.find_root().call_on_close
    def restore_logger() -> None:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)


verbose_option = click.option(
    "-v",
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_enable_logging,
    help="Log the duration of each stage, and the cause of an error.",
)
force_option = click.option(
    "--force", is_flag=True, help="Replace an output even if calli-font did not write it."
)
encoding_option = click.option(
    "--encoding",
    metavar="NAME",
    help="The text file's encoding, such as gbk or big5.  [default: UTF-8, or its BOM's]",
)
char_option = click.option(
    "--char",
    metavar="C",
    help="The character, if the file's name does not say; or one glyph of a font.",
)
seed_option = click.option("--seed", default=Settings.seed, help="Another seed gives other glyphs.")
device_option = click.option("--device", default=Settings.device, help="cpu, cuda, cuda:N or mps.")
