"""Run the CUDA tests, and time the involution kernel and a full build on a CUDA device.

python benchmarks/gpu.py
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from timing import run_command, time_function

from fontforge_pipeline.models.involution import (
    Operation,
    apply_involution,
    apply_involution_reference,
)

# The channel count and side of each involution's input in the paper's generator.
LAYERS = ((64, 128), (128, 64), (256, 32), (256, 16), (512, 8), (512, 16), (512, 32), (256, 64))
KERNEL_SIZE = 7
GROUPS = 4
BATCH_SIZE = 16
REPEAT_COUNT = 20
# The script exits with status 1 beyond these limits, which are intended for an H100.
MIN_KERNEL_SPEEDUP = 5
MAX_BUILD_SECONDS = 20


@torch.inference_mode()
def time_kernel(operation: Operation, memory_format: torch.memory_format) -> float:
    """Return the seconds for one batch through all LAYERS."""

    def make_input(channels: int, side: int) -> torch.Tensor:
        values = torch.rand(BATCH_SIZE, channels, side, side, device="cuda", dtype=torch.bfloat16)
        return values.contiguous(memory_format=memory_format)

    inputs = [
        (make_input(channels, side), make_input(GROUPS * KERNEL_SIZE**2, side))
        for channels, side in LAYERS
    ]

    def run_layers() -> None:
        for features, kernels in inputs:
            operation(features, kernels, KERNEL_SIZE)
        torch.cuda.synchronize()

    return time_function(run_layers, REPEAT_COUNT)


def main() -> None:
    if not torch.cuda.is_available():
        raise SystemExit("This computer has no CUDA device.")
    print(torch.cuda.get_device_name())
    tests_directory = Path(__file__).parents[1] / "tests"
    pytest_command = [sys.executable, "-m", "pytest", "-q", "-k", "cuda or gpu", tests_directory]
    has_passed = subprocess.call(pytest_command) == 0
    reference_seconds = time_kernel(apply_involution_reference, torch.contiguous_format)
    speedup = reference_seconds / time_kernel(apply_involution, torch.channels_last)
    with tempfile.TemporaryDirectory() as directory:
        build = ["build", "--style", "wangxizhi", "--device", "cuda", "-o", f"{directory}/a.ttf"]
        run_command([*build, "--text", "永钢A"])  # Fills Numba's and Triton's caches.
        build_seconds, _ = run_command(build)
    print(f"CUDA tests: {'pass' if has_passed else 'FAIL'}")
    print(f"Kernel: {speedup:.1f} times faster than unfold (minimum {MIN_KERNEL_SPEEDUP})")
    print(f"Full build: {build_seconds:.1f} s (maximum {MAX_BUILD_SECONDS})")
    is_fast_enough = speedup >= MIN_KERNEL_SPEEDUP and build_seconds <= MAX_BUILD_SECONDS
    sys.exit(0 if has_passed and is_fast_enough else 1)


if __name__ == "__main__":
    main()
