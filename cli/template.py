"""calli-font template"""

from pathlib import Path

import click

import fontforge_pipeline as api
from fontforge_pipeline.cli.options import (
    force_option,
)


@click.command()
@click.option("-o", "--output", required=True, type=Path, metavar="FILE.pdf", help="The PDF.")
@click.option(
    "-n", "--count", default=200, help="How many hanzi, beside digits, letters and marks."
)
@click.option("--text", help="Make boxes for these characters instead.")
@force_option
def template(output: Path, count: int, text: str | None, force: bool) -> None:
    """Write sheets to print and fill in by hand."""
    chars = api.template(output, count, text, force=force)
    click.echo(f"Wrote {output}, with {len(chars):,} boxes.")
    click.echo("Print it, fill it in, and give photos of the sheets to `calli-font import`.")
