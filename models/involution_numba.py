"""Fused involution on the CPU. Tensors are (batch, h, w, channels)."""

from collections.abc import Callable
from functools import cache

import numba
import numpy as np
import torch
from torch import Tensor

from fontforge_pipeline.core.array_types import FloatArray
from fontforge_pipeline.core.jit import jit_compile, jit_compile_parallel

Loop = Callable[..., None]
_MAX_SERIAL_ELEMENTS = 2**17  # An image with more feature values than this uses several threads.


def compute_output(features: Tensor, kernels: Tensor, size: int) -> Tensor:
    gather_output, _, _ = _select_loops(features, kernels, size)
    output = torch.empty(features.shape)
    _run_per_image(gather_output, _add_padding(features, size), _to_float32(kernels), output)
    return output


def compute_gradients(
    features: Tensor, kernels: Tensor, grad_output: Tensor, size: int
) -> tuple[Tensor, Tensor]:
    """Return the gradients with respect to `features` and `kernels`."""
    _, scatter_feature_gradient, compute_kernel_gradient = _select_loops(features, kernels, size)
    padded = _add_padding(features, size)
    grad_output = _to_float32(grad_output)
    grad_padded = torch.zeros_like(padded)
    grad_kernels = torch.empty(kernels.shape)
    _run_per_image(scatter_feature_gradient, _to_float32(kernels), grad_output, grad_padded)
    _run_per_image(compute_kernel_gradient, padded, grad_output, grad_kernels)
    return _remove_padding(grad_padded, size), grad_kernels


def _to_float32(tensor: Tensor) -> Tensor:
    return tensor.float().contiguous()


def _add_padding(features: Tensor, size: int) -> Tensor:
    batch_size, height, width, channels = features.shape
    padded = torch.zeros(batch_size, height + size - 1, width + size - 1, channels)
    _remove_padding(padded, size).copy_(features)
    return padded


def _remove_padding(padded: Tensor, size: int) -> Tensor:
    """Return a view of the interior."""
    return padded[:, size // 2 : -(size // 2), size // 2 : -(size // 2)]


def _run_per_image(loop: Loop, *tensors: Tensor) -> None:
    for arrays in zip(*(tensor.numpy() for tensor in tensors), strict=True):
        loop(*arrays)


def _select_loops(features: Tensor, kernels: Tensor, size: int) -> tuple[Loop, Loop, Loop]:
    is_parallel = torch.get_num_threads() > 1 and features[0].numel() > _MAX_SERIAL_ELEMENTS
    return _compile_loops(features.shape[3], kernels.shape[3] // size**2, size, is_parallel)


@cache
def _compile_loops(
    channels: int, groups: int, size: int, is_parallel: bool
) -> tuple[Loop, Loop, Loop]:
    """Compile for one layer's shape. With constant bounds, LLVM vectorizes over the channels."""
    group_size = channels // groups
    compile_loop = jit_compile_parallel if is_parallel else jit_compile
    row_range: Callable[[int], range] = numba.prange if is_parallel else range

    @compile_loop
    def gather_output(padded: FloatArray, kernels: FloatArray, output: FloatArray) -> None:
        height, width, _ = kernels.shape
        row_stride = np.uint64((width + size - 1) * channels)
        flat_features = padded.reshape(-1)
        for y in row_range(height):
            for x in range(width):
                window = flat_features[(np.int64(y) * (width + size - 1) + x) * channels :]
                weights = kernels[y, x]
                output_pixel = output[y, x]
                for group in range(groups):
                    for channel in range(group * group_size, (group + 1) * group_size):
                        total = np.float32(0)
                        for i in range(size):
                            for j in range(size):
                                column_offset = np.uint64(j * channels + channel)
                                offset = np.uint64(i) * row_stride + column_offset
                                total += weights[(group * size + i) * size + j] * window[offset]
                        output_pixel[channel] = total

    @compile_loop
    def scatter_feature_gradient(
        kernels: FloatArray, grad_output: FloatArray, grad_padded: FloatArray
    ) -> None:
        height, width, _ = kernels.shape
        for row in row_range(len(grad_padded)):  # Each thread writes its own rows.
            signed_row: int = np.int64(row)  # type: ignore[assignment]  # `prange` is unsigned.
            for y in range(max(0, signed_row - size + 1), min(height, signed_row + 1)):
                for x in range(width):
                    grad_pixel = grad_output[y, x]
                    for j in range(size):
                        target = grad_padded[row, x + j]
                        for group in range(groups):
                            weight = kernels[y, x, (group * size + signed_row - y) * size + j]
                            for channel in range(group * group_size, (group + 1) * group_size):
                                target[channel] += weight * grad_pixel[channel]

    @compile_loop
    def compute_kernel_gradient(
        padded: FloatArray, grad_output: FloatArray, grad_kernels: FloatArray
    ) -> None:
        for y in row_range(len(grad_kernels)):
            for x in range(grad_kernels.shape[1]):
                grad_pixel = grad_output[y, x]
                for i in range(size):
                    for j in range(size):
                        neighbor = padded[np.int64(y) + i, x + j]
                        for group in range(groups):
                            total = np.float32(0)
                            for channel in range(group * group_size, (group + 1) * group_size):
                                total += grad_pixel[channel] * neighbor[channel]
                            grad_kernels[y, x, (group * size + i) * size + j] = total

    return gather_output, scatter_feature_gradient, compute_kernel_gradient
