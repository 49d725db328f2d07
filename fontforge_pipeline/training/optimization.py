"""What the stroke model's and the renderer's training steps share: Muon, averaging, CUDA graphs."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

Network = TypeVar("Network", bound=nn.Module)

_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
_NEWTON_SCHULZ_STEP_COUNT = 5
_UPDATE_RMS = 0.2  # That of AdamW, so that one learning rate suits both (Liu et al., 2025).
_GRAPH_WARMUP_STEP_COUNT = 3


@dataclass(frozen=True)
class LearningRates:
    embedding: float
    base: float  # With 0, the network is frozen.
    matrix: float = 0.0  # Of Muon. With 0, the large matrices use `base` too.
    weight_decay: float = 0.0  # Of those matrices.


class BatchedMuon(torch.optim.Optimizer):
    """Muon (Jordan et al., 2024): momentum, orthogonalized by a Newton-Schulz iteration.

    Unlike torch.optim.Muon, it takes all matrices of one shape in one product, can be captured in
    a CUDA graph, and uses float32 on a CPU, where bfloat16 is usually emulated.
    """

    def __init__(
        self, matrices: Iterable[Tensor], lr: Tensor, weight_decay: float, momentum: float = 0.95
    ) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        groups = [{"params": group} for group in by_shape.values()]
        super().__init__(groups, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            matrices = group["params"]
            gradient = torch.stack([matrix.grad for matrix in matrices])
            state = self.state[matrices[0]]
            if not state:
                state["momentum"] = torch.zeros_like(gradient)
            state["momentum"].lerp_(gradient, 1 - group["momentum"])
            update = _orthogonalize(
                gradient.lerp(state["momentum"], group["momentum"]).flatten(2)
            ).float()
            update *= _UPDATE_RMS * max(update.shape[1:]) ** 0.5
            update = update.reshape(gradient.shape) + group["weight_decay"] * torch.stack(matrices)
            torch._foreach_sub_(matrices, list((group["lr"] * update).contiguous()))


def _orthogonalize(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalize(matrices.mT).mT
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    result = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    result = result.bfloat16() if result.is_cuda else result
    for _ in range(_NEWTON_SCHULZ_STEP_COUNT):
        gram = result @ result.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        result = torch.baddbmm(result, polynomial, result, beta=linear)
    return result


def build_adamw(
    groups: Iterable[tuple[Iterable[Tensor], float]], betas: tuple[float, float]
) -> torch.optim.AdamW:
    """Take (parameters, learning rate) pairs. The rates are tensors, which a CUDA graph reads."""
    options = []
    for parameters, learning_rate in groups:
        tensors = list(parameters)
        options.append({"params": tensors, "lr": tensors[0].new_tensor(learning_rate)})
    is_cuda = tensors[0].is_cuda
    return torch.optim.AdamW(options, betas=betas, weight_decay=0, fused=True, capturable=is_cuda)


def build_optimizers(
    network: nn.Module,
    matrices: Iterable[Tensor],
    embeddings: Iterable[Tensor],
    rates: LearningRates,
    betas: tuple[float, float],
) -> list[torch.optim.Optimizer]:
    """Use Muon for `matrices`, and AdamW for `embeddings` and the rest of `network`."""
    matrices = list(matrices) if rates.matrix else []
    matrix_ids = set(map(id, matrices))
    others = [parameter for parameter in network.parameters() if id(parameter) not in matrix_ids]
    optimizers: list[torch.optim.Optimizer] = [
        build_adamw([(others, rates.base), (embeddings, rates.embedding)], betas)
    ]
    if matrices:
        rate = matrices[0].new_tensor(rates.matrix)
        optimizers.append(
            BatchedMuon(matrices, rate, rates.weight_decay, momentum=(1 + betas[0]) / 2)
        )
    return optimizers


class MovingAverage(Generic[Network]):
    """An exponential moving average of a network's parameters, which starts with a short memory."""

    def __init__(self, source: Network, min_rate: float) -> None:
        self.network = deepcopy(source).eval().requires_grad_(False)
        self._source: list[Tensor] = list(source.parameters())
        self._min_rate = min_rate
        self._step_count = 0

    @torch.no_grad()
    def update(self) -> None:
        self._step_count += 1
        rate = max(self._min_rate, 10 / (9 + self._step_count))
        torch._foreach_lerp_(list(self.network.parameters()), self._source, rate)


class GraphedStep:
    """Run a training step whose inputs keep their shapes. On CUDA, replay it as one graph.

    These networks are so small that a GPU would otherwise wait for Python to launch each kernel.
    """

    def __init__(self, step: Callable[..., Tensor], device: torch.device) -> None:
        self._step = step
        self._device = device
        self._inputs: list[Tensor] = []
        self._call_count = 0
        self._output = torch.empty(0)

    def __call__(self, *inputs: Tensor) -> Tensor:
        if self._device.type != "cuda":
            return self._step(*(tensor.to(self._device) for tensor in inputs))
        with torch.cuda.device(self._device):
            if not self._inputs:
                self._inputs = [tensor.to(self._device, copy=True) for tensor in inputs]
                self._graph = torch.cuda.CUDAGraph()
                self._stream = torch.cuda.Stream()
            for buffer, tensor in zip(self._inputs, inputs, strict=True):
                buffer.copy_(tensor, non_blocking=True)
            self._call_count += 1
            if self._call_count <= _GRAPH_WARMUP_STEP_COUNT:
                return self._run_warmup_step()
            if self._call_count == _GRAPH_WARMUP_STEP_COUNT + 1:
                with torch.cuda.graph(
                    self._graph, stream=self._stream, capture_error_mode="thread_local"
                ):
                    self._output = self._step(*self._inputs)
            self._graph.replay()
            return self._output

    def _run_warmup_step(self) -> Tensor:
        """Let the libraries choose kernels, and the optimizers create their state."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            output = self._step(*self._inputs)
        torch.cuda.current_stream().wait_stream(self._stream)
        return output
