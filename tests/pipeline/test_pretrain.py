from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from scipy import ndimage

from fontforge_pipeline.core.progress import ignore_progress
from fontforge_pipeline.models.attributes import Attribute
from fontforge_pipeline.models.style_file import decode_style
from fontforge_pipeline.pipeline import pretrain
from fontforge_pipeline.training import stage_runner
from fontforge_pipeline.training.schedules import iterate_by_steps
from support.drawing import render_kai, save_sample, write_kai_font

CHARS = "永和九年在春"
REGISTER = ("pretrain", "register", "work", "heavy=samples", "plain.ttf", "--device", "cpu")


@pytest.fixture
def registration_output(cli):
    for char in CHARS:
        save_sample(ndimage.grey_dilation(render_kai(char), (7, 7)), Path(f"samples/{char}.png"))
    save_sample(render_kai("疆"), Path("samples/人.png"))
    write_kai_font("plain.ttf", CHARS)
    return cli(*REGISTER).stdout


def limit_steps(monkeypatch, step_count):
    monkeypatch.setattr(
        stage_runner, "iterate_by_time", lambda seconds, start: iterate_by_steps(step_count, start)
    )


def test_register_keeps_matching_samples_and_skips_finished_sources(cli, registration_output):
    assert "samples: kept 6 of 7" in registration_output
    Path("work/source-01.npz").unlink()
    (line,) = cli(*REGISTER).stdout.splitlines()
    assert line.startswith("plain.ttf: kept 6 of 6")
    assert "other sources" in cli("pretrain", "register", "work", "plain.ttf", code=1).stderr


def test_trained_networks_export_with_only_the_named_styles(cli, registration_output, monkeypatch):
    limit_steps(monkeypatch, 1)
    for network in ("aligner", "strokes", "renderer"):
        assert "100%" in cli("pretrain", "train", "work", network).stdout
    cli("pretrain", "export", "work", "heavy", "-o", "out", "--attribute", "heavy.contrast=0.5")
    assert sorted(path.name for path in Path("out").rglob("*.*")) == [
        "base.safetensors",
        "heavy.safetensors",
    ]
    assert not decode_style(Path("out/base.safetensors").read_bytes(), "base").samples
    data = Path("out/styles/heavy.safetensors").read_bytes()
    assert set(decode_style(data, "heavy").chars) == set(CHARS)
    tensors = load_file("out/styles/heavy.safetensors")
    assert tensors["attributes"][Attribute.CONTRAST] == 0.5
    assert torch.equal(
        tensors["embedding"], load_file("work/strokes.safetensors")["embeddings.0"][0]
    )


def test_interrupted_stage_resumes_and_reduces_the_loss(registration_output, monkeypatch):
    limit_steps(monkeypatch, 6)
    monkeypatch.setattr(stage_runner, "_CHECKPOINT_INTERVAL_S", -1)
    arguments = (Path("work"), "strokes", 1, None, None, ["heavy"], "cpu", ignore_progress)
    lines = pretrain.train_network(*arguments)
    first_loss = float(next(lines).split()[-1])
    assert [next(lines)[:3] for _ in range(2)] == ["17%", "33%"]
    resumed_lines = list(pretrain.train_network(*arguments))
    assert resumed_lines[0] == "Resuming at 33%."
    assert float(resumed_lines[-3].split()[-1]) < 0.9 * first_loss
    assert not Path("work/strokes.safetensors.checkpoint").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("train", "absent", "strokes"), "pretrain register"),
        (("register", "work", "a=absent"), "no file or directory"),
        (("export", "work", "-o", "out", "--attribute", "a.color=1"), "STYLE.ATTRIBUTE=NUMBER"),
    ],
)
def test_invalid_input_is_rejected(cli, arguments, message):
    assert message in cli("pretrain", *arguments, code=1).stderr
    assert not list(Path().iterdir())
