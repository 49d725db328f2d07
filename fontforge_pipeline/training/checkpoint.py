"""Save the training state, so that the same command resumes after an interruption."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save
from torch import Tensor, nn
from torch.optim import Optimizer

from fontforge_pipeline.models.style_file import export_weights, restore_weights
from fontforge_pipeline.training.loss_history import LossHistory

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkpoint:
    """A safetensors file with the weights, the optimizers' state, the losses and the progress."""

    path: Path
    fingerprint: bytes  # A hash of the samples and settings. A file with another one is ignored.
    networks: Mapping[str, nn.Module]
    loss_history: LossHistory
    optimizers: Sequence[Optimizer] = ()

    def encode_state(self, progress: float) -> bytes:
        arrays = {
            "spent": np.array([progress]),
            "fingerprint": np.frombuffer(self.fingerprint, np.uint8),
            "curves": self.loss_history.sums,
        }
        for name, network in self.networks.items():
            arrays |= export_weights(name, network)
        for index, optimizer in enumerate(self.optimizers):
            arrays |= _export_optimizer_state(f"optimizer.{index}.", optimizer)
        return save(arrays)

    def restore_state(self) -> float | None:
        """Load the file in place and return its progress, or None if it cannot be resumed.

        An optimizer whose state is not in the file starts with an empty state.
        """
        try:
            arrays = load(self.path.read_bytes())
        except (OSError, SafetensorError) as error:
            _logger.debug("Not resuming from %s: %s", self.path, error)
            return None
        if bytes(arrays.get("fingerprint", b"")) != self.fingerprint:
            _logger.debug("Not resuming from %s: the samples or settings differ.", self.path)
            return None
        for name, network in self.networks.items():
            restore_weights(name, network, arrays)
        for index, optimizer in enumerate(self.optimizers):
            _restore_optimizer_state(f"optimizer.{index}.", optimizer, arrays)
        self.loss_history.sums[:] = arrays["curves"]
        return float(arrays["spent"][0])


def _export_optimizer_state(prefix: str, optimizer: Optimizer) -> dict[str, NDArray[Any]]:
    """Return the state's tensors, named by `prefix`, the parameter's index and the state's key."""
    return {
        f"{prefix}{index}.{key}": tensor.cpu().contiguous().numpy()
        for index, parameter_state in optimizer.state_dict()["state"].items()
        for key, tensor in parameter_state.items()
    }


def _restore_optimizer_state(
    prefix: str, optimizer: Optimizer, arrays: Mapping[str, NDArray[Any]]
) -> None:
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    state: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for name, array in arrays.items():
        if not name.startswith(prefix):
            continue
        index, key = name.removeprefix(prefix).split(".", 1)
        parameter = parameters[int(index)]
        tensor = torch.tensor(array)
        if key != "step" and tensor.shape == parameter.shape:
            # A fused optimizer requires its moments to have the parameter's memory format.
            tensor = torch.empty_like(parameter).copy_(tensor)
        state[int(index)][key] = tensor
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
