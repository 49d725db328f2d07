import numpy as np
import pytest
import torch

from fontforge_pipeline.charsets.reference import get_reference
from fontforge_pipeline.core.geometry import transform_strokes
from fontforge_pipeline.models.registered_sample import RegisteredSample
from fontforge_pipeline.models.stroke_model import STYLE_SIZE
from fontforge_pipeline.training.adaptation import FINE_TUNING, StyleAdapter
from fontforge_pipeline.training.glyph_table import encode_table, read_table, tabulate_samples
from fontforge_pipeline.training.optimization import BatchedMuon
from fontforge_pipeline.training.stroke_batches import AugmentationConfig, StrokeDataset
from support.drawing import compute_iou

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def samples():
    all_strokes = {
        char: transform_strokes(get_reference(char).strokes, 0.7, 0.1) for char in "永和九年赢"
    }
    return [
        RegisteredSample(char, strokes, np.zeros_like(strokes), np.ones(len(strokes)))
        for char, strokes in all_strokes.items()
    ]


def test_stored_table_decodes_to_its_samples(samples, tmp_path):
    path = tmp_path / "table.npz"
    path.write_bytes(encode_table(tabulate_samples(samples)))
    decoded = read_table(path).select_glyphs(np.array([4, 0])).to_samples()
    for actual, expected in zip(decoded, (samples[4], samples[0]), strict=True):
        assert actual.char == expected.char
        assert np.abs(actual.strokes - expected.strokes).mean() < 0.5 / 256


def test_glyphs_packed_in_one_row_do_not_affect_each_other(samples, wangxizhi_style):
    model = wangxizhi_style.stroke_model
    dataset = StrokeDataset(tabulate_samples(samples), np.zeros(len(samples), int), CPU)
    config = AugmentationConfig(0, 0, 0, 0, 0)
    velocities = []
    for glyph_indices in ([0, 1], [0, 4, 2]):
        rows = dataset.pack_rows(np.array(glyph_indices), 1)
        batch = dataset.build_batch(rows, torch.zeros(1, STYLE_SIZE), model.neutral_style, config)
        state = torch.ones_like(batch.targets)
        time = torch.full((1, 1, 1), 0.5)
        velocities.append(model.predict_velocity(model.encode(batch.tokens), state, time)[0])
    assert torch.allclose(velocities[0][:5], velocities[1][:5], atol=1e-4)
    assert not torch.allclose(velocities[0][5:10], velocities[1][5:10], atol=1e-2)


def test_renderer_targets_are_aligned_with_the_conditioning(samples, wangxizhi_style):
    trainer = StyleAdapter(wangxizhi_style, samples, FINE_TUNING, CPU)._renderer
    indices, conditioning, matrices, _ = trainer._load_batch(np.random.default_rng(0))
    targets = torch.nn.functional.avg_pool2d(trainer._align_targets(indices, matrices), 2)
    assert compute_iou(targets[:, 0].numpy() > 0.5, conditioning[..., 0].numpy() > 0) > 0.8


def test_batched_muon_matches_torch():
    torch.manual_seed(0)
    gradients = [torch.randn(shape) for shape in ((16, 48), (16, 48), (48, 16))]
    actual, expected = ([torch.ones_like(gradient) for gradient in gradients] for _ in range(2))
    optimizers = (
        BatchedMuon(actual, torch.tensor(0.1), 0.1),
        torch.optim.Muon(expected, 0.1, 0.1, adjust_lr_fn="match_rms_adamw"),
    )
    for matrices, optimizer in zip((actual, expected), optimizers, strict=True):
        for matrix, gradient in zip(matrices, gradients, strict=True):
            matrix.grad = gradient.clone()
        optimizer.step()
    for actual_matrix, expected_matrix in zip(actual, expected, strict=True):
        assert torch.allclose(actual_matrix, expected_matrix, atol=3e-3)
        assert (actual_matrix - 0.99).std() > 0.01
