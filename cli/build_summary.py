"""The messages that `build` and `complete` share."""

import sys
from typing import TYPE_CHECKING

import click

from fontforge_pipeline.charsets.sets import is_hanzi
from fontforge_pipeline.cli.console import format_char_list, format_truncated_list, print_warning

if TYPE_CHECKING:
    from fontforge_pipeline.pipeline.build import BuildResult

_INSTALL_STEPS_BY_PLATFORM = {
    "win32": "right-click the font and choose Install",
    "darwin": "open the font and choose Install in Font Book",
}
_DEFAULT_INSTALL_STEPS = "copy the font to ~/.local/share/fonts"


def warn_if_potrace_is_missing() -> None:
    from fontforge_pipeline.vectorization import potrace

    if not potrace.load_library():
        print_warning(potrace.INSTALL_HINT)


def print_build_summary(result: "BuildResult", count_label: str = "characters") -> None:
    report = result.report
    counts = report.counts
    for note in result.notes:
        print_warning(note)
    click.echo(f"Wrote {', '.join(map(str, result.fonts))}: {result.characters:,} {count_label}.")
    click.echo(
        f"Of {len(report.glyphs):,} hanzi, {counts['pass']:,} passed, {counts['repaired']:,} were "
        f"repaired and {counts['flagged']:,} are flagged."
    )
    click.echo(f"Details: {result.reports[0].with_suffix('.html')} and {result.reports[0].name}")
    if counts["unchecked"]:
        click.echo(f"{counts['unchecked']:,} have no reference strokes, and are unchecked.")
    decided_count = sum(glyph.origin == "review" for glyph in report.glyphs + report.alternates)
    if decided_count:
        click.echo(f"{decided_count:,} are as they were decided in review.")
    flagged_chars = [glyph.char for glyph in report.glyphs if glyph.status == "flagged"]
    if flagged_chars:
        click.echo(f"Flagged: {format_truncated_list(flagged_chars)}")
    if report.missing:
        names = format_char_list(report.missing)
        print_warning(f"Not in the font, as nothing could draw them: {names}")
    if any(map(is_hanzi, report.missing)):
        print_warning("Install AR PL UKai, or give `build` a --source-font that has those hanzi.")
    if any(font.suffix.lower() in (".ttf", ".otf") for font in result.fonts):
        steps = _INSTALL_STEPS_BY_PLATFORM.get(sys.platform, _DEFAULT_INSTALL_STEPS)
        click.echo(f'To install it, {steps}. It appears as "{result.family}".')
