"""calli-font pretrain. Each command imports its step itself, because that loads torch."""

from collections.abc import Iterable
from pathlib import Path

import click

from fontforge_pipeline.cli.console import show_progress_bars
from fontforge_pipeline.cli.options import device_option, force_option, verbose_option

_EXISTING_PATH = click.Path(exists=True, path_type=Path)
_directory_argument = click.argument("directory", type=Path)


@click.group()
def pretrain() -> None:
    """Train the networks that every style starts from. An interrupted step resumes."""


@pretrain.command("register")
@_directory_argument
@click.argument("sources", nargs=-1, required=True)
@click.option("--aligner", type=_EXISTING_PATH, help="Weights to use instead of the bundled ones.")
@click.option("--limit", type=click.IntRange(1), help="The most samples to take from one source.")
@device_option
@verbose_option
def register_sources(
    directory: Path, sources: tuple[str, ...], aligner: Path | None, limit: int | None, device: str
) -> None:
    """Find the strokes in SOURCES, each a sample directory or a font, as [STYLE=]PATH."""
    from fontforge_pipeline.pipeline import pretrain as steps

    with show_progress_bars() as progress:
        _print_lines(steps.register_sources(directory, sources, aligner, limit, device, progress))


@pretrain.command("train")
@_directory_argument
@click.argument("network", type=click.Choice(["aligner", "strokes", "renderer"]))
@click.option("--minutes", default=60.0, type=click.FloatRange(0, min_open=True))
@click.option("--start", type=_EXISTING_PATH, help="An earlier run's weights, or a style file.")
@click.option("--masks", type=_EXISTING_PATH, help="For the aligner: glyphs with stroke masks.")
@click.option("--focus", multiple=True, metavar="STYLE", help="For strokes: draw it more often.")
@device_option
@verbose_option
def train_network(
    directory: Path,
    network: str,
    minutes: float,
    start: Path | None,
    masks: Path | None,
    focus: tuple[str, ...],
    device: str,
) -> None:
    """Train one network on the strokes registered in DIRECTORY."""
    from fontforge_pipeline.pipeline import pretrain as steps

    with show_progress_bars() as progress:
        _print_lines(
            steps.train_network(directory, network, minutes, start, masks, focus, device, progress)
        )


@pretrain.command("export")
@_directory_argument
@click.argument("styles", nargs=-1)
@click.option("-o", "--output", required=True, type=Path, metavar="DIRECTORY")
@click.option(
    "--attribute",
    "assignments",
    multiple=True,
    metavar="STYLE.NAME=VALUE",
    help="Ask for this value instead of the one that the style's samples give.",
)
@force_option
def export_networks(
    directory: Path,
    styles: tuple[str, ...],
    output: Path,
    assignments: tuple[str, ...],
    force: bool,
) -> None:
    """Write base.safetensors, and styles/STYLE.safetensors for each of STYLES."""
    from fontforge_pipeline.pipeline import pretrain as steps

    _print_lines(steps.export_networks(directory, styles, assignments, output, force))


def _print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(line)
