"""Report the progress of long stages to the caller, and log their durations."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

ProgressCallback = Callable[[str, float], None]  # A stage's name, and its completed fraction.
Result = TypeVar("Result")

_logger = logging.getLogger(__name__)


def ignore_progress(stage: str, fraction: float) -> None:
    """The default ProgressCallback."""


def track_progress(
    progress: ProgressCallback, stage: str, results: Iterable[Result], result_count: int
) -> Iterator[Result]:
    """Yield `results`, calling `progress` after each one, and log the stage's duration."""
    with log_duration(stage):
        progress(stage, 0)
        for completed_count, result in enumerate(results, 1):
            yield result
            progress(stage, completed_count / result_count)


@contextmanager
def log_duration(stage: str) -> Iterator[None]:
    """Log the wall-clock time of the block at the INFO level, unless it raises."""
    start_s = time.perf_counter()
    yield
    _logger.info("%s: %.2f s", stage, time.perf_counter() - start_s)


class StageTimer:
    """Total durations of stages that alternate, and that may run in several processes."""

    def __init__(self) -> None:
        self._durations_s: dict[str, float] = defaultdict(float)

    @contextmanager
    def measure_stage(self, stage: str) -> Iterator[None]:
        start_s = time.perf_counter()
        yield
        self._durations_s[stage] += time.perf_counter() - start_s

    def add_totals(self, other: "StageTimer") -> None:
        for stage, duration_s in other._durations_s.items():
            self._durations_s[stage] += duration_s

    def log_totals(self) -> None:
        for stage, duration_s in self._durations_s.items():
            _logger.info("%s: %.2f s, summed over all processes", stage, duration_s)
