"""Select a device and its compute dtype, and recognize its out-of-memory errors."""

import logging
import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from typing import TypeVar

import torch
from torch import nn

from fontforge_pipeline.core.errors import CalliFontError

Network = TypeVar("Network", bound=nn.Module)

# MPS, the CUDA runtime, cuBLAS and cuDNN report a failed allocation as a plain RuntimeError.
_OUT_OF_MEMORY_MESSAGES = ("out of memory", "_STATUS_ALLOC_FAILED")

_logger = logging.getLogger(__name__)


def select_device(name: str = "auto") -> torch.device:
    """Return the device called `name`, or for "auto" the first of CUDA, MPS and CPU that works."""
    device_counts = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    device_types = [device_type for device_type, count in device_counts.items() if count]
    if name == "auto":
        return next(filter(_is_usable, map(torch.device, device_types)))
    device_type, _, index = name.partition(":")
    is_valid_index = index.isdecimal() and int(index) < device_counts.get(device_type, 0)
    if name not in device_types and not is_valid_index:
        raise CalliFontError(
            f"This computer has no device {name!r}. Use {' or '.join(device_types)}."
        )
    device = torch.device(device_type, int(index)) if index else torch.device(device_type)
    if error := _probe_device(device):
        raise CalliFontError(
            f"{_describe_probe_error(device, error)} "
            "Use --device cpu, or install a torch build that supports this GPU."
        ) from error
    return device


@cache
def _is_usable(device: torch.device) -> bool:
    if error := _probe_device(device):
        log_fallback(f"{_describe_probe_error(device, error)} Using the CPU instead.")
    return error is None


@cache
def _probe_device(device: torch.device) -> RuntimeError | None:
    """Run a convolution on a GPU, and return the error if it fails.

    `torch.cuda.is_available` is also true for a GPU that the torch build has no kernels for.
    """
    if device.type == "cpu":
        return None
    try:
        values = torch.ones(1, 1, 2, 2, device=device)
        nn.functional.conv2d(values, values).item()
    except RuntimeError as error:
        return error
    return None


def _describe_probe_error(device: torch.device, error: RuntimeError) -> str:
    first_line = str(error).partition("\n")[0]
    return f"torch {torch.__version__} cannot run on the device {device} ({first_line})."


def log_fallback(message: str) -> None:
    """Log a warning, except in a worker process, which would repeat its parent's warning."""
    if multiprocessing.parent_process() is None:
        _logger.warning(message)


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether `error` reports a failed allocation on a CUDA or MPS device."""
    if isinstance(error, torch.OutOfMemoryError):
        return True
    return isinstance(error, RuntimeError) and any(
        message in str(error) for message in _OUT_OF_MEMORY_MESSAGES
    )


@contextmanager
def report_out_of_memory() -> Iterator[None]:
    """Raise a GPU's out-of-memory error as a CalliFontError, and let all other errors pass."""
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise CalliFontError(
            "The GPU is out of memory. Close other programs that use it, or use --device cpu."
        ) from error


def get_compute_dtype(device: torch.device) -> torch.dtype:
    """Return bfloat16 if `device` supports it natively. Emulation is slower than float32."""
    if device.type == "cuda":
        with torch.cuda.device(device):  # The query applies to the current device.
            has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device.type == "cpu":
        # The second condition follows ATEN_CPU_CAPABILITY, which can disable AVX-512.
        has_bfloat16 = (
            torch.cpu._is_avx512_bf16_supported()
            and torch.backends.cpu.get_cpu_capability() == "AVX512"
        )
    else:
        has_bfloat16 = False
    return torch.bfloat16 if has_bfloat16 else torch.float32


def enable_autocast(device: torch.device) -> torch.autocast:
    """Return an autocast context for `device`, which is disabled if its dtype is float32."""
    dtype = get_compute_dtype(device)
    if device.type == "cuda" and dtype == torch.float32 and torch.is_inference_mode_enabled():
        dtype = torch.float16  # Older GPUs support it. Training would need gradient scaling.
    is_enabled = dtype != torch.float32
    return torch.autocast(device.type, dtype if is_enabled else torch.bfloat16, enabled=is_enabled)


def to_channels_last(network: Network) -> Network:
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def copy_for_inference(network: Network, device: torch.device) -> Network:
    """Return a copy on `device` whose weights are channels-last and in the compute dtype."""
    network = to_channels_last(deepcopy(network).eval().requires_grad_(False).to(device))
    return network.to(get_compute_dtype(device))


def get_free_memory_bytes(device: torch.device) -> int | None:
    """Return a CUDA device's free memory, or None for a device that uses system memory."""
    return torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else None
