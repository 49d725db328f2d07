"""Load and save the weights of the evaluator's networks."""

import json
from dataclasses import asdict
from functools import cache
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import nn

from fontforge_pipeline.models.extractor.aligner import Aligner
from fontforge_pipeline.models.extractor.biconv import BiConvArchitecture, BiConvExtractNet

ALIGNER_WEIGHTS_PATH = Path(__file__).with_name("aligner.safetensors")
BICONV_WEIGHTS_PATH = Path(__file__).with_name("biconv.safetensors")
_ARCHITECTURE_KEY = "shape"  # The only metadata entry in a weight file.


@cache
def load_aligner(path: Path = ALIGNER_WEIGHTS_PATH) -> Aligner:
    aligner = Aligner()
    aligner.load_state_dict(load_file(path))
    return aligner.eval()


@cache
def load_biconv(path: Path = BICONV_WEIGHTS_PATH) -> BiConvExtractNet:
    with safe_open(path, "pt") as file:
        network = BiConvExtractNet(
            BiConvArchitecture(**json.loads(file.metadata()[_ARCHITECTURE_KEY]))
        )
    network.load_state_dict(load_file(path))
    return network.eval()


def encode_network(network: nn.Module) -> bytes:
    """Return a safetensors file with the weights in float16."""
    tensors = {
        name: (value.half() if value.is_floating_point() else value).cpu().contiguous()
        for name, value in network.state_dict().items()
    }
    architecture = asdict(network.architecture) if isinstance(network, BiConvExtractNet) else {}
    return save(tensors, {_ARCHITECTURE_KEY: json.dumps(architecture)})


def is_network_file(path: Path) -> bool:
    """Return whether `path` has the metadata that `encode_network` writes."""
    try:
        with safe_open(path, "pt") as file:
            return list(file.metadata() or ()) == [_ARCHITECTURE_KEY]
    except (OSError, SafetensorError):
        return False
