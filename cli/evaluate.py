"""calli-font eval"""

from pathlib import Path
from typing import Any

import click

import fontforge_pipeline as api
from fontforge_pipeline.cli.console import print_warning, show_progress_bars
from fontforge_pipeline.cli.options import force_option, verbose_option


@click.command("eval")
@click.argument("style")
@click.argument("samples")
@click.option(
    "-o",
    "--sheet",
    type=Path,
    metavar="FILE.png",
    help="The comparison sheet.  [default: STYLE.eval.png]",
)
@click.option("--source-font", metavar="simhei|kaiti|FILE", help="[default: the style's own]")
@click.option("--size", "size_px", type=int, help="64, 128 or 256.  [default: the style's own]")
@force_option
@verbose_option
def evaluate(style: str, samples: str, sheet: Path | None, **options: Any) -> None:
    """Compare STYLE's glyphs with SAMPLES of characters that it never saw."""
    sheet = sheet or Path(f"{Path(style).stem}.eval.png")
    with show_progress_bars() as progress:
        result = api.evaluate(style, samples, sheet=sheet, progress=progress, **options)
    for note in result.notes:
        print_warning(note)
    click.echo(f"{f'{result.samples:,} samples':<16} SSIM   PSNR    IoU")
    rows = {"Style": result.style, "Source glyph": result.source, "Blank page": result.blank}
    for name, similarity in rows.items():
        click.echo(f"{name:<16}{similarity.ssim:.3f}  {similarity.psnr:5.2f}  {similarity.iou:.3f}")
    if result.style.collapsed:
        click.echo(
            f"Inconclusive: with {result.style.foreground_ratio:.0%} of the ink, "
            "it is nearly blank."
        )
    click.echo(f"{sheet} shows the source, the style and the sample, in that order.")
