"""calli-font complete"""

from typing import Any

import click

import fontforge_pipeline as api
from fontforge_pipeline.cli.build_summary import print_build_summary, warn_if_potrace_is_missing
from fontforge_pipeline.cli.console import show_progress_bars
from fontforge_pipeline.cli.options import (
    device_option,
    encoding_option,
    force_option,
    seed_option,
    verbose_option,
)
from fontforge_pipeline.core.settings import Settings, TrainingSettings


@click.command()
@click.argument("font")
@click.option("-o", "--output", required=True, metavar="FONT", help="The font to write.")
@click.option("--charset", default="gb2312", metavar="NAME|FILE", help="The characters to cover.")
@encoding_option
@click.option("--minutes", default=TrainingSettings.minutes, help="The training time.")
@click.option("--separate", is_flag=True, help="Write only the new glyphs, as a fallback font.")
@seed_option
@device_option
@force_option
@verbose_option
def complete(font: str, output: str, seed: int, device: str, **options: Any) -> None:
    """Learn from FONT, and add the characters that it lacks. Its own glyphs stay as they are."""
    settings = Settings(seed, device=device)
    warn_if_potrace_is_missing()
    with show_progress_bars() as progress:
        result = api.complete(font, output, settings=settings, progress=progress, **options)
    print_build_summary(result, "new characters")
    if not options["separate"]:
        click.echo(
            "The new glyphs are under the Arphic Public License. If the font's own licence does "
            "not let you distribute the two as one, use --separate."
        )
