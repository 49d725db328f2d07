"""Time a function, or a command together with the memory of all its processes."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import psutil

CLI_PATH = str(Path(sys.executable).with_name("calli-font"))
_MEMORY_POLL_INTERVAL_S = 0.25


def time_function(function: Callable[[], object], repeat_count: int) -> float:
    """Return the mean seconds per call, after one warmup call."""
    function()
    start_time = time.perf_counter()
    for _ in range(repeat_count):
        function()
    return (time.perf_counter() - start_time) / repeat_count


def run_command(
    arguments: Sequence[object],
    environment: Mapping[str, str] | None = None,
    program: str = CLI_PATH,
    expected_exit_code: int = 0,
) -> tuple[float, float]:
    """Return the seconds, and the peak of the processes' summed resident memory in GB."""
    start_time = time.perf_counter()
    peak_bytes = 0
    process = psutil.Popen(
        [program, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={**os.environ, **(environment or {})},
    )
    # A blocking wait in a thread gives the exact end time. A wait with a timeout would poll.
    with ThreadPoolExecutor(1) as executor:
        completion = executor.submit(lambda: (process.wait(), time.perf_counter()))
        while not wait([completion], _MEMORY_POLL_INTERVAL_S).done:
            with suppress(psutil.Error):
                processes = [process, *process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in processes))
    exit_code, end_time = completion.result()
    if exit_code != expected_exit_code:
        raise SystemExit(
            f"{program} {arguments} exited with {exit_code} instead of {expected_exit_code}."
        )
    return end_time - start_time, peak_bytes / 1e9
