"""calli-font strokes"""

from pathlib import Path
from typing import Any

import click

import fontforge_pipeline as api
from fontforge_pipeline.cli.console import print_warning, show_progress_bars
from fontforge_pipeline.cli.options import char_option, force_option, verbose_option


@click.command()
@click.argument("path")
@click.option(
    "-o",
    "--output",
    required=True,
    type=Path,
    metavar="DIR",
    help="Gets one subdirectory for each image.",
)
@char_option
@force_option
@verbose_option
def strokes(path: str, output: Path, **options: Any) -> None:
    """Split an image, or each image in a directory, into one mask for each stroke."""
    with show_progress_bars() as progress:
        result = api.strokes(path, output, progress=progress, **options)
    for note in result.notes:
        print_warning(note)
    input_count = len(result.folders) + len(result.notes)
    click.echo(f"Split {len(result.folders):,} of {input_count:,} into {output}.")
