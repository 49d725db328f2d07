"""Fused involution on CUDA. Tensors are (batch, h, w, channels).

Each program processes a block of pixels and one group's channels, and accumulates in float32.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

_ELEMENTS_PER_PROGRAM = 2048  # Pixels times channels.


def compute_output(features: Tensor, kernels: Tensor, size: int) -> Tensor:
    output = features.new_empty(features.shape)
    groups = kernels.shape[3] // size**2
    _launch_program(_gather_neighbors, features, kernels, output, groups, size, BACKWARD=False)
    return output


def compute_gradients(
    features: Tensor, kernels: Tensor, grad_output: Tensor, size: int
) -> tuple[Tensor, Tensor]:
    """Return the gradients with respect to `features` and `kernels`."""
    grad_features = features.new_empty(features.shape)
    grad_kernels = kernels.new_empty(kernels.shape)
    groups = kernels.shape[3] // size**2
    _launch_program(
        _gather_neighbors, grad_output, kernels, grad_features, groups, size, BACKWARD=True
    )
    _launch_program(_compute_kernel_gradient, features, grad_output, grad_kernels, groups, size)
    return grad_features, grad_kernels


def _launch_program(
    program: triton.JITFunction,
    features: Tensor,
    operand: Tensor,
    output: Tensor,
    groups: int,
    size: int,
    **flags: bool,
) -> None:
    batch_size, height, width, channels = features.shape
    pixel_count = batch_size * height * width
    block_channels = triton.next_power_of_2(channels // groups)
    block_pixels = max(1, _ELEMENTS_PER_PROGRAM // block_channels)
    with torch.cuda.device_of(features):  # Triton launches on the current device.
        program[triton.cdiv(pixel_count, block_pixels), groups](
            features.contiguous(), operand.contiguous(), output, pixel_count, height, width,
            GROUP_SIZE=channels // groups, GROUPS=groups, SIZE=size,
            BLOCK_PIXELS=block_pixels, BLOCK_CHANNELS=block_channels, **flags,
        )  # fmt: skip


@triton.jit
def _get_neighbors(
    pixels: tl.tensor, dy: int, dx: int, pixel_count: int, height: int, width: int
) -> tuple[tl.tensor, tl.tensor]:
    """Return the pixel indices at an offset, and which of them lie within their image."""
    y = pixels // width % height + dy
    x = pixels % width + dx
    is_inside = (pixels < pixel_count) & (y >= 0) & (y < height) & (x >= 0) & (x < width)
    return pixels + dy * width + dx, is_inside


@triton.jit
def _get_block_offsets(
    pixels: tl.tensor,
    is_inside: tl.tensor,
    GROUP_SIZE: tl.constexpr,
    GROUPS: tl.constexpr,
    BLOCK_CHANNELS: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:
    """Return the memory offsets of this program's channels at `pixels`, and their mask."""
    channels = tl.arange(0, BLOCK_CHANNELS)[None, :]
    offsets = (pixels[:, None] * GROUPS + tl.program_id(1)) * GROUP_SIZE + channels
    return offsets, is_inside[:, None] & (channels < GROUP_SIZE)


@triton.jit
def _gather_neighbors(
    features: tl.tensor, kernels: tl.tensor, output: tl.tensor,
    pixel_count: int, height: int, width: int,
    GROUP_SIZE: tl.constexpr, GROUPS: tl.constexpr, SIZE: tl.constexpr,
    BLOCK_PIXELS: tl.constexpr, BLOCK_CHANNELS: tl.constexpr, BACKWARD: tl.constexpr,
) -> None:  # fmt: skip
    """Sum the neighbors, weighted by the pixel's kernel or, if BACKWARD, by their own kernels."""
    pixels = tl.program_id(0).to(tl.int64) * BLOCK_PIXELS + tl.arange(0, BLOCK_PIXELS)
    total = tl.zeros((BLOCK_PIXELS, BLOCK_CHANNELS), tl.float32)
    for tap in tl.static_range(SIZE * SIZE):
        neighbors, is_inside = _get_neighbors(
            pixels, tap // SIZE - SIZE // 2, tap % SIZE - SIZE // 2, pixel_count, height, width
        )
        if BACKWARD:
            tap_offsets = (neighbors * GROUPS + tl.program_id(1) + 1) * SIZE * SIZE - 1 - tap
        else:
            tap_offsets = (pixels * GROUPS + tl.program_id(1)) * SIZE * SIZE + tap
        offsets, mask = _get_block_offsets(neighbors, is_inside, GROUP_SIZE, GROUPS, BLOCK_CHANNELS)
        weights = tl.load(kernels + tap_offsets, is_inside, 0.0).to(tl.float32)
        total += weights[:, None] * tl.load(features + offsets, mask, 0.0).to(tl.float32)
    is_valid = pixels < pixel_count
    offsets, mask = _get_block_offsets(pixels, is_valid, GROUP_SIZE, GROUPS, BLOCK_CHANNELS)
    tl.store(output + offsets, total, mask)


@triton.jit
def _compute_kernel_gradient(
    features: tl.tensor, grad_output: tl.tensor, grad_kernels: tl.tensor,
    pixel_count: int, height: int, width: int,
    GROUP_SIZE: tl.constexpr, GROUPS: tl.constexpr, SIZE: tl.constexpr,
    BLOCK_PIXELS: tl.constexpr, BLOCK_CHANNELS: tl.constexpr,
) -> None:  # fmt: skip
    """For each tap, store the dot product of the pixel's gradient and that neighbor's features."""
    pixels = tl.program_id(0).to(tl.int64) * BLOCK_PIXELS + tl.arange(0, BLOCK_PIXELS)
    is_valid = pixels < pixel_count
    offsets, mask = _get_block_offsets(pixels, is_valid, GROUP_SIZE, GROUPS, BLOCK_CHANNELS)
    grad_pixels = tl.load(grad_output + offsets, mask, 0.0).to(tl.float32)
    for tap in tl.static_range(SIZE * SIZE):
        neighbors, is_inside = _get_neighbors(
            pixels, tap // SIZE - SIZE // 2, tap % SIZE - SIZE // 2, pixel_count, height, width
        )
        offsets, mask = _get_block_offsets(neighbors, is_inside, GROUP_SIZE, GROUPS, BLOCK_CHANNELS)
        total = tl.sum(grad_pixels * tl.load(features + offsets, mask, 0.0).to(tl.float32), 1)
        tap_offsets = (pixels * GROUPS + tl.program_id(1)) * SIZE * SIZE + tap
        tl.store(grad_kernels + tap_offsets, total, is_valid)
