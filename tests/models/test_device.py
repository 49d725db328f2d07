"""Device selection and out-of-memory handling, with a mocked CUDA runtime."""

from types import SimpleNamespace

import pytest
import torch

from fontforge_pipeline import CalliFontError
from fontforge_pipeline.models import device as device_module
from fontforge_pipeline.models.device import (
    get_compute_dtype,
    is_out_of_memory,
    report_out_of_memory,
    select_device,
)

NO_KERNEL_ERROR = RuntimeError(
    "CUDA error: no kernel image is available for execution on the device\nSearch for ..."
)
OUT_OF_MEMORY_ERRORS = [
    torch.OutOfMemoryError(),
    RuntimeError("MPS backend out of memory (MPS allocated: 8.9 GB, max allowed: 9.07 GB)."),
    RuntimeError("CUDA error: out of memory"),
    RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
]


@pytest.fixture
def mock_cuda(monkeypatch):
    """Two CUDA devices, of which only the second has bfloat16. Both fail if `error` is set."""
    runtime = SimpleNamespace(error=None, current_index=0)
    cpu_ones = torch.ones

    def allocate_ones(*shape, device):
        if runtime.error:
            raise runtime.error
        return cpu_ones(*shape)

    def exchange_device(index):
        previous_index = runtime.current_index
        runtime.current_index = index
        return previous_index

    monkeypatch.setattr(torch, "ones", allocate_ones)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "_exchange_device", exchange_device)
    monkeypatch.setattr(torch.cuda, "_maybe_exchange_device", exchange_device)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: runtime.current_index == 1)
    clear_probe_caches()
    yield runtime
    clear_probe_caches()


def clear_probe_caches():
    device_module._probe_device.cache_clear()
    device_module._is_usable.cache_clear()


def test_auto_selects_a_working_gpu_without_a_note(mock_cuda, caplog):
    assert select_device("auto") == torch.device("cuda")
    assert select_device("cuda:1") == torch.device("cuda", 1)
    assert caplog.messages == []


def test_auto_falls_back_to_the_cpu_with_one_note_if_torch_has_no_kernels(mock_cuda, caplog):
    mock_cuda.error = NO_KERNEL_ERROR
    assert select_device("auto") == select_device("auto") == torch.device("cpu")
    (note,) = caplog.messages
    assert "no kernel image" in note
    assert "Using the CPU" in note


def test_named_gpu_without_kernels_is_an_error_with_its_cause(mock_cuda):
    mock_cuda.error = NO_KERNEL_ERROR
    with pytest.raises(CalliFontError, match=r"cuda:1 .*--device cpu") as raised:
        select_device("cuda:1")
    assert raised.value.__cause__ is NO_KERNEL_ERROR


@pytest.mark.parametrize("name", ["tpu", "mps", "cuda:2", "cuda:-1"])
def test_absent_device_is_an_error(mock_cuda, name):
    with pytest.raises(CalliFontError, match=r"no device .* Use cuda or cpu"):
        select_device(name)


def test_compute_dtype_depends_on_the_given_gpu_and_not_on_the_current_one(mock_cuda):
    assert get_compute_dtype(torch.device("cuda", 1)) == torch.bfloat16
    mock_cuda.current_index = 1
    assert get_compute_dtype(torch.device("cuda", 0)) == torch.float32


@pytest.mark.parametrize("error", OUT_OF_MEMORY_ERRORS)
def test_out_of_memory_is_reported_with_its_cause(error):
    assert is_out_of_memory(error)
    with pytest.raises(CalliFontError, match="--device cpu") as raised, report_out_of_memory():
        raise error
    assert raised.value.__cause__ is error


def test_other_runtime_errors_are_not_reported_as_out_of_memory():
    assert not is_out_of_memory(NO_KERNEL_ERROR)
    with pytest.raises(RuntimeError, match="no kernel image"), report_out_of_memory():
        raise NO_KERNEL_ERROR
