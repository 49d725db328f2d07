"""Progress bars and messages. File names and users' text are printed as they are."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from fontforge_pipeline.core.errors import describe_char
from fontforge_pipeline.core.progress import ProgressCallback

_MAX_LISTED_ITEMS = 30


@contextmanager
def show_progress_bars() -> Iterator[ProgressCallback]:
    """Show one bar for each stage, with the time left, on standard error."""
    from rich import progress as rich
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        "{task.description}",
        rich.BarColumn(),
        rich.TaskProgressColumn(),
        rich.TimeRemainingColumn(elapsed_when_finished=True),
    )
    tasks: dict[str, rich.TaskID] = {}
    with rich.Progress(*columns, console=console, disable=not console.is_terminal) as bars:

        def complete_tasks() -> None:
            for task in tasks.values():
                bars.update(task, completed=1)

        def update_stage(stage: str, fraction: float) -> None:
            if stage not in tasks:
                complete_tasks()
                tasks[stage] = bars.add_task(stage, total=1)
                if not console.is_terminal:
                    print_warning(f"{stage}...")
            bars.update(tasks[stage], completed=fraction)

        yield update_stage
        complete_tasks()


def print_warning(message: str) -> None:
    click.echo(message, sys.stderr)  # `err=True` would bypass the progress bars' redirection.


def format_truncated_list(items: Sequence[str], separator: str = " ") -> str:
    omitted_count = len(items) - _MAX_LISTED_ITEMS
    suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
    return separator.join(items[:_MAX_LISTED_ITEMS]) + suffix


def format_char_list(chars: str) -> str:
    """List characters with their code points."""
    return format_truncated_list([describe_char(char) for char in chars], ", ")
