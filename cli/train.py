"""calli-font train"""

from pathlib import Path
from typing import Any

import click

import fontforge_pipeline as api
from fontforge_pipeline.cli.console import print_warning, show_progress_bars
from fontforge_pipeline.cli.options import device_option, force_option, verbose_option
from fontforge_pipeline.core.settings import (
    GENERATOR_PRESETS,
    TRAINING_METHODS,
    TrainingSettings,
)


@click.command()
@click.argument("samples")
@click.option(
    "-o",
    "--output",
    required=True,
    type=Path,
    metavar="FILE",
    help="The style file to write, such as mine.safetensors.",
)
@click.option("--minutes", default=TrainingSettings.minutes, help="How long to take in all.")
@click.option("--name", default="", help="The family name of its fonts.  [default: FILE's name]")
@click.option("--chinese-name", default="", help="The family name on Chinese systems.")
@click.option("--credit", default="", help="The calligrapher; goes into every font.")
@click.option(
    "--originals/--no-originals",
    default=TrainingSettings.originals,
    help="Keep the cleaned samples in the style.",
)
@click.option(
    "--start",
    default=TrainingSettings.start,
    metavar="base|nothing|STYLE",
    help="The weights to start from.",
)
@click.option("--seed", default=TrainingSettings.seed, help="Seeds the order of the samples.")
@device_option
@click.option(
    "--method",
    default=TrainingSettings.method,
    type=click.Choice(TRAINING_METHODS),
    help="`direct` is the paper's: a source font's glyph in, the style's out.",
)
@click.option(
    "--preset",
    default=TrainingSettings.preset,
    type=click.Choice(GENERATOR_PRESETS),
    help="The generator's size.",
)
@click.option("--steps", type=int, help="Train the generator this long, instead of --minutes.")
@click.option("--involution/--no-involution", default=True, help="Use involution in the blocks.")
@click.option("--res-sa/--no-res-sa", default=True, help="Use self-attention and residual blocks.")
@click.option(
    "--source-font",
    metavar="simhei|kaiti|FILE",
    help="The direct method's input.  [default: the built-in Kai]",
)
@click.option(
    "--size",
    "size_px",
    default=TrainingSettings.size_px,
    help="The direct method's pixels: 64, 128 or 256.",
)
@force_option
@verbose_option
def train(samples: str, output: Path, force: bool, **settings_fields: Any) -> None:
    """Learn a style from SAMPLES: a directory of images named like 永.png, or a font.

    Open FILE's .preview.png to watch it learn. If interrupted, run the same command again.
    """
    settings = TrainingSettings(**settings_fields)
    with show_progress_bars() as progress:
        result = api.train(samples, output, settings, progress, force=force)
    for note in result.notes:
        print_warning(note)
    if result.resumed:
        click.echo("Resumed the interrupted run.")
    click.echo(f"Learned from {result.samples:,} samples of {result.characters:,} characters.")
    click.echo(
        f"They have {result.covered:.0%} of GB2312's components. "
        f"These would add most if written next: {result.write_next}"
    )
    click.echo(f"Wrote {result.style}. {result.preview} shows held-out samples above its own,")
    click.echo(f"and {result.losses} the losses.")
    click.echo("Give it to `calli-font build --style` to make the font.")
