import pytest

from fontforge_pipeline.evaluation.similarity import compute_similarity
from support.drawing import render_kai


def test_identical_images_have_maximal_similarity():
    similarity = compute_similarity([render_kai("永")], [render_kai("永")])
    assert (similarity.ssim, similarity.psnr, similarity.iou) == pytest.approx((1, 100, 1))
    assert not similarity.collapsed


def test_faint_output_counts_as_collapsed():
    assert compute_similarity([0.4 * render_kai("永")], [render_kai("永")]).collapsed
