import gc
import os
from types import SimpleNamespace

import psutil
import pytest

from fontforge_pipeline.core import parallel
from fontforge_pipeline.core.parallel import map_parallel


def set_resources(monkeypatch, core_count, available_bytes):
    monkeypatch.setattr(parallel, "cpu_count", lambda: core_count)
    monkeypatch.setattr(
        psutil, "virtual_memory", lambda: SimpleNamespace(available=available_bytes)
    )


@pytest.mark.parametrize(
    ("core_count", "available_bytes", "max_process_count", "expected"),
    [(32, 2 * 10**9, 64, 3), (4, 10**11, 64, 3), (32, 10**11, 2, 1), (32, 10**11, 0, 0)],
)
def test_worker_count_is_limited_by_memory_cores_and_request(
    monkeypatch, core_count, available_bytes, max_process_count, expected
):
    set_resources(monkeypatch, core_count, available_bytes)
    assert parallel.get_worker_count(max_process_count) == expected


@pytest.mark.parametrize(("available_bytes", "process_count"), [(10**8, 1), (10**10, 2)])
def test_map_parallel_keeps_order_and_starts_workers_only_if_they_fit(
    monkeypatch, available_bytes, process_count
):
    set_resources(monkeypatch, 2, available_bytes)
    results = list(map_parallel(lambda item: (item, os.getpid()), range(50), 1))
    items, process_ids = zip(*results, strict=True)
    assert items == tuple(range(50))
    assert len({os.getpid(), *process_ids}) == process_count


def test_map_parallel_leaves_the_garbage_collector_unfrozen():
    expected = gc.get_freeze_count()
    assert list(map_parallel(lambda _: gc.get_freeze_count(), [0], 100)) == [expected]
