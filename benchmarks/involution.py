"""Time the paper's generator in calli-font, in a plain baseline, and with `torch.compile` of that.

python benchmarks/involution.py [--no-compile]
"""

import argparse
from collections.abc import Callable
from copy import deepcopy

import numpy as np
import torch
from timing import time_function
from torch import nn

from fontforge_pipeline.core.parallel import raise_mmap_threshold
from fontforge_pipeline.models.device import copy_for_inference, enable_autocast
from fontforge_pipeline.models.generator import (
    PAPER_ARCHITECTURE,
    Generator,
    InstanceNorm,
    translate_images,
)
from fontforge_pipeline.models.involution import Involution, apply_involution_reference
from fontforge_pipeline.training.train_direct import ChannelsLastAdam

CPU = torch.device("cpu")
GLYPH_COUNT = 20
SIZE_PX = 256

Forward = Callable[[torch.Tensor], torch.Tensor]


class BaselineInstanceNorm(nn.Module):
    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return nn.functional.instance_norm(features)


def build_baseline_generator() -> Generator:
    """Return the paper's generator as it is usually written: `unfold`, float32, channels first."""
    generator = Generator(PAPER_ARCHITECTURE)
    for module in list(generator.modules()):
        if isinstance(module, Involution):
            module.operation = apply_involution_reference
        for name, child in module.named_children():
            if isinstance(child, InstanceNorm):
                setattr(module, name, BaselineInstanceNorm())
    return generator


def time_inference(forward: Forward) -> float:
    source = torch.rand(1, 1, SIZE_PX, SIZE_PX)
    with torch.no_grad():
        return time_function(lambda: forward(source).tanh(), GLYPH_COUNT)


def time_training_step(generator: nn.Module, forward: Forward) -> float:
    source = torch.rand(1, 1, SIZE_PX, SIZE_PX)
    optimizer = torch.optim.Adam(generator.parameters())

    def run_step() -> None:
        optimizer.zero_grad()
        (forward(source).tanh() - source).abs().mean().backward()
        optimizer.step()

    return time_function(run_step, repeat_count=5)


def time_calli_font() -> tuple[float, float]:
    """Return the seconds per glyph and per training step."""
    generator = Generator(PAPER_ARCHITECTURE)
    inference_generator = copy_for_inference(generator, CPU)
    optimizer = ChannelsLastAdam(generator)
    sources = np.full((GLYPH_COUNT, SIZE_PX, SIZE_PX), 0.5, np.float32)
    source = torch.rand(1, 1, SIZE_PX, SIZE_PX)

    def run_step() -> None:
        with enable_autocast(CPU):
            output = generator(source).tanh()
        optimizer.minimize_loss((output - source).abs().mean())

    seconds = time_function(lambda: translate_images(inference_generator, sources), repeat_count=2)
    return seconds / GLYPH_COUNT, time_function(run_step, repeat_count=10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--no-compile", action="store_true", help="skip torch.compile, which is slow and needs g++"
    )
    options = parser.parse_args()
    baseline = build_baseline_generator()
    rows = {"baseline": (time_inference(baseline), time_training_step(baseline, baseline))}
    raise_mmap_threshold()
    rows["calli-font"] = time_calli_font()
    if not options.no_compile:
        baseline = deepcopy(baseline)
        compiled = torch.compile(baseline)
        rows["torch.compile"] = (time_inference(compiled), time_training_step(baseline, compiled))
    print(f"{torch.get_num_threads()} threads, {SIZE_PX} px: one glyph, then one training step")
    for name, durations in rows.items():
        cells = (
            f"{1000 * seconds:6.0f} ms {baseline_seconds / seconds:5.1f}x"
            for seconds, baseline_seconds in zip(durations, rows["baseline"], strict=True)
        )
        print(f"{name:<16}", *cells)


if __name__ == "__main__":
    main()
