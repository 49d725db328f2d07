"""calli-font score"""

from typing import TYPE_CHECKING, Any

import click

import fontforge_pipeline as api
from fontforge_pipeline.cli.console import show_progress_bars
from fontforge_pipeline.cli.options import char_option, force_option, verbose_option
from fontforge_pipeline.core.settings import Settings
from fontforge_pipeline.evaluation.result import WEAK_METRIC_THRESHOLD, GlyphResult

if TYPE_CHECKING:
    from fontforge_pipeline.evaluation.metrics import Metrics
    from fontforge_pipeline.formats.qa_report import Report

_MAX_PRINTED_PER_STATUS = 40


@click.command()
@click.argument("path")
@char_option
@click.option("--reference", metavar="IMAGE", help="Grade PATH as a copy of this model character.")
@click.option(
    "--picture", metavar="FILE.png", help="Draw the strokes in colour, with the weak ones marked."
)
@click.option("--min-score", default=Settings.min_score, help="Flag whatever scores less.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole report as JSON.")
@force_option
@verbose_option
def score(path: str, reference: str | None, as_json: bool, **options: Any) -> None:
    """Grade an image, a directory or a font, and name each stroke that is wrong."""
    with show_progress_bars() as progress:
        report = api.score(path, model=reference, progress=progress, **options)
    if as_json:
        click.echo(report.to_json().encode(errors="backslashreplace"), nl=False)  # JSON is UTF-8.
    elif len(report.glyphs) > 1:
        _print_failures(report)
    else:
        (result,) = report.glyphs
        _print_result(result)
        if result.metrics:
            _print_metrics(result.metrics)
        if reference and not options["picture"]:
            click.echo("Add --picture FILE.png to see the strokes.")


def _print_result(result: GlyphResult) -> None:
    if result.score is None:
        click.echo(f"Unchecked: {result.message}")
        return
    click.echo(f"{result.char}  {result.score:.2f}  {result.status}  {result.file or ''}".rstrip())
    for finding in result.findings:
        click.echo(f"    {finding.rule}: {finding.message}")


def _print_failures(report: "Report") -> None:
    flagged = [result for result in report.glyphs if result.status == "flagged"]
    flagged.sort(key=lambda result: result.review_sort_key)
    unchecked = [result for result in report.glyphs if result.status == "unchecked"]
    for result in flagged[:_MAX_PRINTED_PER_STATUS] + unchecked[:_MAX_PRINTED_PER_STATUS]:
        _print_result(result)
    click.echo(
        f"{report.counts['pass']:,} passed, {len(flagged):,} flagged, {len(unchecked):,} unchecked."
    )
    if max(len(flagged), len(unchecked)) > _MAX_PRINTED_PER_STATUS:
        click.echo(f"Up to {_MAX_PRINTED_PER_STATUS} of each are shown; --json lists all.")


def _print_metrics(metrics: "Metrics") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    for level, scores_by_name in metrics.levels.items():
        table = Table(level.capitalize(), *scores_by_name, box=box.SIMPLE_HEAD, show_edge=False)
        for row_number, scores in enumerate(zip(*scores_by_name.values(), strict=True), 1):
            table.add_row(str(row_number) if level == "stroke" else "", *map(_format_score, scores))
        Console().print("", table)


def _format_score(value: float) -> str:
    return f"[red]{value:.2f} weak" if value < WEAK_METRIC_THRESHOLD else f"{value:.2f}"
