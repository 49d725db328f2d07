"""calli-font review"""

from pathlib import Path

import click


@click.command()
@click.argument("font", type=Path)
@click.option("--since", type=Path, metavar="FONT", help="An earlier build, to show what changed.")
@click.option("--port", default=0, type=click.IntRange(0, 65535), help="0 selects a free port.")
@click.option("--browser/--no-browser", default=True, help="Open the page.")
def review(font: Path, since: Path | None, port: int, browser: bool) -> None:
    """Review a built FONT in the browser, and accept, edit or replace its glyphs."""
    from fontforge_pipeline.review.server import serve_review

    with serve_review(font, since, port) as (url, run_server):
        click.echo(f"Reviewing {font} at {url}")
        click.echo("Each decision is saved at once. Ctrl-C ends the review.")
        if browser:
            click.launch(url)
        run_server()
