"""calli-font build"""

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
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.settings import WEIGHT_CLASSES, Settings
from fontforge_pipeline.models.style_registry import locate_style


def _parse_weight(context: click.Context, option: click.Parameter, value: str) -> int:
    choices = WEIGHT_CLASSES | {str(weight): weight for weight in WEIGHT_CLASSES.values()}
    return choices[click.Choice(list(choices), case_sensitive=False)(value, option, context)]


@click.command()
@click.option(
    "--style",
    required=True,
    metavar="NAME|FILE",
    help="A built-in style, or one that `train` wrote.",
)
@click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    metavar="FONT",
    help="A .ttf, .otf, .woff2, .ufo or .svg font, a .css of web-font slices, or a .zip of SVG "
    "glyphs; may be repeated.  [default: STYLE.ttf, or STYLE-proof.ttf for your own characters]",
)
@click.option(
    "--charset",
    metavar="NAME|FILE",
    help="gb2312, gb2312-level1, gbk, big5, ascii, or a text file.  [default: gb2312]",
)
@encoding_option
@click.option("--text", help="Build only these characters, or add them to --charset.")
@click.option(
    "--source-font",
    metavar="simhei|kaiti|FILE",
    help="Plan from this font's proportions instead of the built-in Kai's.",
)
@click.option("--name", help="The font's family name.")
@click.option(
    "--weight",
    default="regular",
    metavar="NAME|NUMBER",
    callback=_parse_weight,
    help=f"{', '.join(WEIGHT_CLASSES)}, or 300 to 700. Weights of one name form a family.",
)
@click.option("--version", default="1.000", help="The font's version.")
@click.option("--vendor", default="NONE", metavar="TAG", help="The font's vendor, in four letters.")
@click.option(
    "--alternates",
    default=Settings.alternates,
    help="How many of the commonest characters get two more forms.",
)
@click.option(
    "--plain-rare/--no-plain-rare",
    default=Settings.plain_rare,
    help="Write rare characters plainly, so that fewer are misread.",
)
@click.option("--flair", default=Settings.flair, help="From 0, cautious, to 1, free.")
@click.option(
    "--min-score", default=Settings.min_score, help="A glyph that scores less is planned again."
)
@click.option(
    "--attempts",
    default=Settings.attempts,
    help="Plans to try for each glyph; 1 turns the filter off.",
)
@click.option("--strict", is_flag=True, help="Fail if any character is flagged or missing.")
@seed_option
@device_option
@force_option
@verbose_option
def build(
    style: str,
    outputs: tuple[str, ...],
    charset: str | None,
    encoding: str | None,
    text: str | None,
    name: str | None,
    version: str,
    vendor: str,
    strict: bool,
    force: bool,
    **settings_fields: Any,
) -> None:
    """Build a font in a style, with a QA report beside it."""
    settings = Settings(**settings_fields)
    locate_style(style)  # Reject an unknown style before torch is imported, which is slow.
    warn_if_potrace_is_missing()
    with show_progress_bars() as progress:
        result = api.build(
            style,
            outputs,
            charset=charset,
            text=text,
            name=name,
            version=version,
            vendor=vendor,
            settings=settings,
            progress=progress,
            encoding=encoding,
            force=force,
        )
    print_build_summary(result)
    flagged_count = result.report.counts["flagged"]
    missing_count = len(result.report.missing)
    if strict and (flagged_count or missing_count):
        raise CalliFontError(f"--strict: {flagged_count:,} flagged and {missing_count:,} missing.")
