import os
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from unittest.mock import Mock

import pytest
import torch

from fontforge_pipeline import models
from fontforge_pipeline.models import involution
from fontforge_pipeline.models.involution import (
    FusedInvolution,
    apply_involution,
    apply_involution_by_shifts,
    apply_involution_reference,
)

# Channels, groups, kernel size, height and width.
SHAPES = [(32, 1, 5, 8, 8), (6, 2, 3, 5, 7), (8, 4, 7, 1, 3), (12, 4, 7, 9, 11)]
requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def assert_matches_reference(operation, channels, groups, size, height, width, device="cpu"):
    torch.manual_seed(0)
    features = torch.randn(2, channels, height, width, requires_grad=True, device=device)
    kernels = torch.randn(2, groups * size**2, height, width, requires_grad=True, device=device)
    grad_output = torch.randn_like(features)
    results = []
    for implementation in (operation, apply_involution_reference):
        output = implementation(features, kernels, size)
        results.append((output, *torch.autograd.grad(output, (features, kernels), grad_output)))
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("operation", [apply_involution, apply_involution_by_shifts])
@pytest.mark.parametrize("shape", [*SHAPES, (32, 1, 5, 67, 65)])
def test_involution_matches_the_reference_in_values_and_gradients(operation, shape):
    assert_matches_reference(operation, *shape)


@pytest.mark.skipif(not find_spec("triton"), reason="needs Triton")
def test_gpu_kernel_matches_the_reference_in_the_triton_interpreter():
    # Triton reads TRITON_INTERPRET when it is imported, so this needs a new process.
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    result = subprocess.run([sys.executable, __file__], env=environment, capture_output=True)
    assert result.stdout.split() == [b"matches"] * len(SHAPES), result.stderr.decode()


@pytest.fixture
def mock_triton(monkeypatch):
    """An installed Triton backend, with CPU tensors in place of those on the CUDA device."""
    backend = Mock()
    backend.compute_output.side_effect = lambda features, kernels, size: 2 * features
    load_backend = cache(involution._load_fused_backend.__wrapped__)
    cpu_ones = torch.ones
    cuda = torch.device("cuda")
    monkeypatch.setattr(involution, "_load_fused_backend", lambda device: load_backend(cuda))
    monkeypatch.setattr(involution, "find_spec", lambda name: True)
    monkeypatch.setattr(models, "involution_triton", backend, raising=False)
    monkeypatch.setattr(torch, "ones", lambda *shape, device: cpu_ones(*shape))
    return backend


def test_working_triton_is_used_without_a_note(mock_triton, caplog):
    features = torch.rand(1, 4, 5, 5)
    assert torch.equal(apply_involution(features, torch.rand(1, 9, 5, 5), 3), 2 * features)
    assert caplog.messages == []


@pytest.mark.parametrize(
    "error",
    [
        RuntimeError("Failed to find C compiler. Please specify via CC environment variable."),
        subprocess.CalledProcessError(1, "gcc"),  # As when Python.h is not installed.
    ],
)
def test_triton_that_cannot_compile_falls_back_with_one_note(mock_triton, caplog, error):
    mock_triton.compute_output.side_effect = error
    for shape in SHAPES[:2]:
        assert_matches_reference(apply_involution, *shape)
    (note,) = caplog.messages
    assert str(error) in note


def test_out_of_memory_in_the_test_launch_does_not_disable_triton(mock_triton, caplog):
    mock_triton.compute_output.side_effect = torch.OutOfMemoryError
    with pytest.raises(torch.OutOfMemoryError):
        apply_involution(torch.rand(1, 4, 5, 5), torch.rand(1, 9, 5, 5), 3)
    assert caplog.messages == []


@requires_cuda
@pytest.mark.parametrize("shape", SHAPES)
def test_gpu_kernel_matches_the_reference_on_cuda(shape):
    assert_matches_reference(apply_involution, *shape, device="cuda")


@requires_cuda
def test_cuda_builds_and_trains(cli):
    from support.drawing import write_kai_font  # Not importable when this file runs as a script.

    font = write_kai_font("samples.ttf", "永和九年在春")
    cli("train", font, "-o", "a", "--steps", 20, "--device", "cuda")
    result = cli("build", "--style", "a", "--text", "钢A", "--device", "cuda")
    assert "0 are flagged" in result.stdout


if __name__ == "__main__":
    backend = involution._load_triton_backend(torch.device("cpu"))
    assert backend is not None, "The test launch failed."
    for shape in SHAPES:
        assert_matches_reference(
            lambda *arguments: FusedInvolution.apply(*arguments, backend), *shape
        )
        print("matches")
