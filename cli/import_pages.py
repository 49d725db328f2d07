"""calli-font import"""

from pathlib import Path
from typing import Any

import click

import fontforge_pipeline as api
from fontforge_pipeline.cli.console import format_truncated_list, print_warning, show_progress_bars
from fontforge_pipeline.cli.options import encoding_option, verbose_option
from fontforge_pipeline.core.errors import CalliFontError


@click.command("import")
@click.argument("pages", nargs=-1, required=True, metavar="PAGE...")
@click.option(
    "--text",
    type=Path,
    metavar="FILE",
    help="The text of the pages.  [default: each page's name with .txt]",
)
@encoding_option
@click.option(
    "-o", "--output", required=True, type=Path, metavar="DIR", help="The directory for the samples."
)
@verbose_option
def import_pages(pages: tuple[str, ...], output: Path, **options: Any) -> None:
    """Cut photos, scans or PDFs into samples for `train`. Template sheets need no text."""
    with show_progress_bars() as progress:
        results = api.import_pages(pages, output, progress=progress, **options)
    for page in results:
        if page.error:
            print_warning(page.error)
            continue
        click.echo(
            f"{page.name}: {len(page.samples):,} samples, {len(page.set_aside):,} set aside. "
            f"See {page.overlay}"
        )
        for path, reason in page.set_aside.items():
            click.echo(f"    {path.name}: {reason}.")
        if page.replaced:
            click.echo(
                f"    Moved {len(page.replaced):,} superseded samples of this page to "
                f"{page.replaced[0].parent}."
            )
        if page.not_found:
            click.echo(f"    In the text but not found: {format_truncated_list(page.not_found)}")
    click.echo(f"Put {sum(len(page.samples) for page in results):,} samples in {output}.")
    failed_count = sum(bool(page.error) for page in results)
    if failed_count:
        raise CalliFontError(f"{failed_count:,} of {len(results):,} pages could not be imported.")
