from pathlib import Path

import pytest
import torch
from safetensors.numpy import load

from fontforge_pipeline import TrainingSettings, train
from fontforge_pipeline.models.device import to_channels_last
from fontforge_pipeline.training.checkpoint import Checkpoint
from fontforge_pipeline.training.loss_history import LossHistory
from fontforge_pipeline.training.schedules import TrainingStep
from support.drawing import write_kai_font


def make_checkpoint(seed, fingerprint=b"samples"):
    torch.manual_seed(seed)
    network = to_channels_last(torch.nn.Conv2d(2, 3, 3))
    optimizer = torch.optim.Adam(network.parameters(), 0.1, fused=True)
    path = Path("a.checkpoint")
    return Checkpoint(
        path, fingerprint, {"generator": network}, LossHistory(["pixel"]), [optimizer]
    )


def run_steps(checkpoint, step_count):
    network = checkpoint.networks["generator"]
    (optimizer,) = checkpoint.optimizers
    for _ in range(step_count):
        optimizer.zero_grad()
        network(torch.linspace(-1, 1, 32).view(1, 2, 4, 4)).square().mean().backward()
        optimizer.step()
    return network.weight


def test_resumed_run_equals_an_uninterrupted_run():
    original = make_checkpoint(seed=0)
    run_steps(original, 3)
    original.loss_history.add_step(TrainingStep(0.25, {"pixel": 1}))
    original.path.write_bytes(original.encode_state(0.25))

    resumed = make_checkpoint(seed=1)
    assert resumed.restore_state() == 0.25
    assert resumed.loss_history.encode_csv().splitlines()[1] == b"1,1.00000"
    weight = run_steps(resumed, 3)
    assert torch.equal(weight, run_steps(original, 3))
    assert resumed.optimizers[0].state[weight]["exp_avg"].stride() == weight.stride()


def test_checkpoint_without_optimizer_state_restores_the_weights():
    original = make_checkpoint(seed=0)
    data = original.encode_state(0.5)  # Adam has no state before its first step.
    assert set(load(data)) == {
        *("spent", "fingerprint", "curves", "generator.weight", "generator.bias")
    }
    original.path.write_bytes(data)
    resumed = make_checkpoint(seed=1)
    assert resumed.restore_state() == 0.5
    assert torch.equal(run_steps(resumed, 1), run_steps(original, 1))


def test_missing_truncated_or_unrelated_checkpoint_is_not_resumed():
    checkpoint = make_checkpoint(seed=0)
    assert checkpoint.restore_state() is None
    checkpoint.path.write_bytes(checkpoint.encode_state(0.5)[:-1])
    assert checkpoint.restore_state() is None
    checkpoint.path.write_bytes(make_checkpoint(0, b"other samples").encode_state(0.5))
    assert checkpoint.restore_state() is None


def test_direct_training_saves_and_resumes_both_optimizers():
    def interrupt_after_checkpoint(stage, progress):
        if stage == "Learning the brush":
            raise KeyboardInterrupt

    font = write_kai_font("samples.ttf", "永和九年在春")
    settings = TrainingSettings(method="direct", size_px=64, steps=10)
    for expected_step_count in (1, 2):
        with pytest.raises(KeyboardInterrupt):
            train(font, "a", settings, interrupt_after_checkpoint)
        arrays = load(Path("a.checkpoint").read_bytes())
        assert arrays["optimizer.0.0.step"] == arrays["optimizer.1.0.step"] == expected_step_count
