"""Map a function over items in this process and in worker processes, one thread in each."""

import gc
import logging
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from typing import Any, TypeVar

import cloudpickle
import psutil
from loky import BrokenProcessPool, ProcessPoolExecutor, cpu_count
from threadpoolctl import threadpool_limits

from fontforge_pipeline.core.errors import CalliFontError

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_PROCESS_COUNT = 64

_WORKER_MEMORY_BYTES = 600_000_000  # A worker has torch loaded, and uses 320 to 520 MB.
_WORKER_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # By default loky restarts a worker that grows by 300 MB, as torch's kernel caches make it do.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "2e9",
}
_QUEUED_JOBS_PER_WORKER = 3  # Enough that no worker idles while this process runs a job itself.
_JOBS_PER_STARTUP_TIME = 16  # A job takes this fraction of a worker's startup time.
_MMAP_THRESHOLD_BYTES = 30 * 2**20  # glibc's dynamic threshold stops at 32 MiB.
_PARENT_POLL_INTERVAL_S = 0.5

_logger = logging.getLogger(__name__)
_worker_function: Callable[[Any], Any]


def map_parallel(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    min_items_per_process: int,
    max_process_count: int = MAX_PROCESS_COUNT,
) -> Iterator[Result]:
    """Yield `function(item)` in order. `function` is sent to each worker once, so it may be large.

    `min_items_per_process` is the number of items that take as long as a worker's startup.
    """
    worker_count = get_worker_count(min(max_process_count, len(items) // min_items_per_process))
    _logger.debug("Processing %d items with %d worker processes", len(items), worker_count)
    with limit_to_one_thread():
        if not worker_count:
            yield from map(function, items)
            return
        job_size = max(1, min_items_per_process // _JOBS_PER_STARTUP_TIME)
        pool = ProcessPoolExecutor(
            worker_count,
            initializer=_initialize_worker,
            # Unpickling `function` from the pipe would block this process until torch had loaded.
            initargs=(cloudpickle.dumps(function), os.getpid()),
            env=_WORKER_ENVIRONMENT,
        )
        try:
            yield from _distribute_jobs(pool, worker_count, function, items, job_size)
        except BrokenProcessPool as error:
            raise CalliFontError(
                "A worker process was killed, perhaps for lack of memory. Try again, or set "
                "LOKY_MAX_CPU_COUNT to limit the number of processes."
            ) from error
        finally:
            pool.shutdown(kill_workers=True)


def get_worker_count(max_process_count: int) -> int:
    """Return how many workers fit beside this process, in the cores and the available memory."""
    memory_limit: int = psutil.virtual_memory().available // _WORKER_MEMORY_BYTES
    return max(0, min(cpu_count() - 1, max_process_count - 1, memory_limit))


def _distribute_jobs(
    pool: ProcessPoolExecutor,
    worker_count: int,
    function: Callable[[Item], Result],
    items: Sequence[Item],
    job_size: int,
) -> Iterator[Result]:
    """Submit each job to `pool`, or run it in this process if the pool's queue is full."""
    jobs: deque[Future[list[Result]]] = deque()
    pending_jobs: list[Future[list[Result]]] = []
    for start in range(0, len(items), job_size):
        job_items = items[start : start + job_size]
        pending_jobs = [job for job in pending_jobs if not job.done()]
        if len(pending_jobs) < _QUEUED_JOBS_PER_WORKER * worker_count:
            with _block_interrupts():
                job = pool.submit(_run_job, job_items)
            pending_jobs.append(job)
        else:
            job = Future()
            job.set_result([function(item) for item in job_items])
        jobs.append(job)
        while jobs and jobs[0].done():
            yield from jobs.popleft().result()
    while jobs:
        yield from jobs.popleft().result()


@contextmanager
def _block_interrupts() -> Iterator[None]:
    """Workers inherit the signal mask, so Ctrl-C during their startup prints no traceback."""
    if sys.platform == "win32":  # It has no signal masks.
        yield
        return
    resource_tracker.ensure_running()  # Starting it, as the first worker would, unblocks SIGINT.
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


@contextmanager
def limit_to_one_thread() -> Iterator[None]:
    """Limit torch and BLAS to one thread, so that floating-point results equal the workers'."""
    import torch  # Not at module level: a worker imports this module before it reads its pipe.

    raise_mmap_threshold()
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_num_threads(thread_count)


def raise_mmap_threshold() -> None:
    """Free one large block, after which glibc reuses smaller ones instead of mapping each anew."""
    bytes(_MMAP_THRESHOLD_BYTES)


def _initialize_worker(pickled_function: bytes, parent_pid: int) -> None:
    global _worker_function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C, and ends the pool.
    threading.Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()
    raise_mmap_threshold()
    _worker_function = cloudpickle.loads(pickled_function)
    gc.freeze()  # Otherwise each full collection traverses all of torch's objects.


def _exit_with_parent(parent_pid: int) -> None:
    """Exit when the parent has ended, because SIGKILL gives it no chance to end the pool."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_PARENT_POLL_INTERVAL_S)
    os._exit(1)


def _run_job(items: Sequence[Any]) -> list[Any]:
    return [_worker_function(item) for item in items]
