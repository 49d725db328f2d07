"""Involution (Li et al., CVPR 2021): each pixel has its own kernel, shared by a channel group.

Every operation here applies (batch, groups * size², h, w) kernels to (batch, channels, h, w)
features. Only the reference allocates the tensor of patches, which is size² times as large.
"""

from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from itertools import product
from types import ModuleType
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from fontforge_pipeline.models.device import is_out_of_memory, log_fallback

Operation = Callable[[Tensor, Tensor, int], Tensor]

_INITIAL_WEIGHT_SCALE = 0.1


def apply_involution_reference(features: Tensor, kernels: Tensor, size: int) -> Tensor:
    batch_size, _, height, width = features.shape
    kernels = kernels.reshape(batch_size, -1, 1, size * size, height, width)
    patches = functional.unfold(features, size, padding=size // 2)
    patches = patches.view(batch_size, kernels.shape[1], -1, size * size, height, width)
    return (patches * kernels).sum(3).reshape(features.shape)


def apply_involution_by_shifts(features: Tensor, kernels: Tensor, size: int) -> Tensor:
    """Sum one shifted view per kernel tap, in plain torch, for devices without a fused kernel."""
    height, width = features.shape[2:]
    taps = kernels.unflatten(1, (-1, 1, size, size))
    padded = functional.pad(features, [size // 2] * 4).unflatten(1, (taps.shape[1], -1))
    total = torch.zeros((), device=features.device)
    for i, j in product(range(size), repeat=2):
        total = total + (padded[..., i : i + height, j : j + width] * taps[:, :, :, i, j]).float()
    return total.flatten(1, 2).to(features.dtype)


def apply_involution(features: Tensor, kernels: Tensor, size: int) -> Tensor:
    """Use the fastest implementation that works on the device of `features`."""
    if backend := _load_fused_backend(features.device):
        return FusedInvolution.apply(features, kernels, size, backend)  # type: ignore[no-untyped-call]
    return apply_involution_by_shifts(features, kernels, size)


@cache
def _load_fused_backend(device: torch.device) -> ModuleType | None:
    if device.type == "cpu":
        from fontforge_pipeline.models import involution_numba

        return involution_numba
    if device.type == "cuda" and find_spec("triton"):
        return _load_triton_backend(device)
    return None


def _load_triton_backend(device: torch.device) -> ModuleType | None:
    """Return the Triton backend if a test launch on `device` succeeds.

    Triton builds its launcher at run time, which needs a C compiler and Python's header files.
    """
    try:
        from fontforge_pipeline.models import involution_triton

        values = torch.ones(1, 1, 1, 1, device=device)
        involution_triton.compute_output(values, values, 1)
    except Exception as error:  # Triton's compiler, driver and subprocess errors share no base.
        if is_out_of_memory(error):
            raise
        reason = str(error).partition("\n")[0]
        log_fallback(
            f"Triton cannot run on the device {device} ({reason}). "
            "Using the slower torch implementation of involution instead."
        )
        return None
    return involution_triton


class FusedInvolution(torch.autograd.Function):
    """Connects a backend's `compute_output` and `compute_gradients` to autograd.

    A backend's tensors are (batch, h, w, channels).
    """

    @staticmethod
    def forward(
        context: Any, features: Tensor, kernels: Tensor, size: int, backend: ModuleType
    ) -> Tensor:
        context.save_for_backward(features, kernels)
        context.size = size
        context.backend = backend
        output = backend.compute_output(_to_nhwc(features), _to_nhwc(kernels), size)
        return _to_nchw(output, features.dtype)

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> tuple[Tensor, Tensor, None, None]:
        features, kernels = context.saved_tensors
        grad_features, grad_kernels = context.backend.compute_gradients(
            _to_nhwc(features), _to_nhwc(kernels), _to_nhwc(grad_output), context.size
        )
        grad_features = _to_nchw(grad_features, features.dtype)
        grad_kernels = _to_nchw(grad_kernels, kernels.dtype)
        return grad_features, grad_kernels, None, None


def _to_nhwc(tensor: Tensor) -> Tensor:
    return tensor.detach().permute(0, 2, 3, 1)


def _to_nchw(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    return tensor.permute(0, 3, 1, 2).to(dtype)


class Involution(nn.Module):
    def __init__(self, channels: int, size: int, groups: int, reduction: int) -> None:
        super().__init__()
        self.size = size
        self.operation: Operation = apply_involution
        self.reduce = nn.Conv2d(channels, channels // reduction, 1)
        self.span = nn.Conv2d(channels // reduction, groups * size * size, 1)
        # Initialize near the identity, so that blocks without normalization also train.
        with torch.no_grad():
            self.span.weight.mul_(_INITIAL_WEIGHT_SCALE)
            assert self.span.bias is not None
            self.span.bias.zero_().view(groups, -1)[:, size * size // 2] = 1

    def forward(self, features: Tensor) -> Tensor:
        return self.operation(features, self.span(self.reduce(features).relu()), self.size)
