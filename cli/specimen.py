"""calli-font specimen"""

from pathlib import Path

import click

import fontforge_pipeline as api
from fontforge_pipeline.cli.console import format_char_list, print_warning
from fontforge_pipeline.cli.options import force_option


@click.command()
@click.argument("font")
@click.option(
    "-o",
    "--output",
    type=Path,
    metavar="FILE",
    help="A .png or .pdf.  [default: FONT's name with .png]",
)
@click.option("--text", help="Set this instead of the sample page.")
@click.option("--size", default=96, help="The size of --text in pixels.")
@click.option("--vertical", is_flag=True, help="Set it in columns, from right to left.")
@force_option
def specimen(
    font: str, output: Path | None, text: str | None, size: int, vertical: bool, force: bool
) -> None:
    """Set a page of text in FONT, as an image or a PDF."""
    output = output or Path(font).parent / f"{Path(font).stem}.png"
    missing_chars = api.specimen(font, output, text, size, vertical, force=force)
    if missing_chars:
        print_warning(f"The font lacks {format_char_list(missing_chars)}.")
    click.echo(f"Wrote {output}.")
