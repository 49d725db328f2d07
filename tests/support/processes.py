"""Run the command in a process of its own."""

import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

# A test run in the background inherits an ignored SIGINT, so the handler is restored.
_MAIN_SCRIPT = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
from fontforge_pipeline.cli.main import main
main()
"""


@contextmanager
def start_cli_process(*arguments, prelude="", **options):
    """Run `prelude`, then the command, in a new process group. Kill its processes on exit."""
    process = psutil.Popen(
        [sys.executable, "-c", f"{prelude}\n{_MAIN_SCRIPT}", *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        **options,
    )
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in [*process.children(True), process]:
                member.kill()
        process.communicate()


def wait_until(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"The condition was false for {timeout_s} s."
        time.sleep(0.02)
    return result


def wait_for_exit(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return wait_until(lambda: not any(map(is_alive, processes)), 30)
