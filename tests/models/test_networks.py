import pytest
import torch

from fontforge_pipeline.models.classifier import classify_glyph, make_classifier_input
from fontforge_pipeline.models.extractor.biconv import (
    BICONV_PRESETS,
    BiConvArchitecture,
    BiConvExtractNet,
)
from fontforge_pipeline.models.generator import (
    PAPER_ARCHITECTURE,
    Generator,
    InstanceNorm,
    build_patch_discriminator,
)
from fontforge_pipeline.training.renderer_trainer import PatchDiscriminator
from support.drawing import render_kai


def test_paper_preset_has_the_published_parameter_count():
    generator = Generator(PAPER_ARCHITECTURE)
    assert sum(parameter.numel() for parameter in generator.parameters()) == pytest.approx(
        15.8e6, rel=0.01
    )
    assert generator(torch.zeros(1, 1, 64, 64)).shape == (1, 1, 64, 64)


def test_discriminator_has_a_receptive_field_of_70_pixels():
    image = torch.randn(1, 1, 160, 160, requires_grad=True)
    layers = build_patch_discriminator(1, 16)
    # Instance norm would connect every output with every pixel through its statistics.
    local_layers = [layer for layer in layers if not isinstance(layer, InstanceNorm)]
    torch.nn.Sequential(*local_layers)(image)[0, 0, 8, 8].backward()
    assert image.grad[0, 0].any(0).sum() == 70


def test_renderers_discriminator_has_a_receptive_field_of_70_pixels():
    image = torch.randn(1, 1, 160, 160, requires_grad=True)
    logits, _ = PatchDiscriminator(1)(image, torch.ones(1, 2))
    logits[0, 0, 8, 8].backward()
    assert image.grad[0, 0].any(0).sum() == 70


@pytest.mark.parametrize("recurrent", [True, False])
def test_mask_depends_on_earlier_and_later_strokes_only_if_recurrent(recurrent):
    torch.manual_seed(0)
    inputs = torch.rand(1, 3, 5, 32, 32, requires_grad=True)
    BiConvExtractNet(BiConvArchitecture(32, 8, 2, recurrent)).eval()(inputs)[0, 1].sum().backward()
    assert inputs.grad[0].flatten(1).any(1).tolist() == [recurrent, True, recurrent]


def test_paper_extractor_runs_at_256_pixels():
    network = BiConvExtractNet(BICONV_PRESETS["paper"]).eval()
    assert network(torch.rand(1, 2, 5, 256, 256)).shape == (1, 2, 256, 256)


def test_classify_glyph_distinguishes_similar_characters():
    image = make_classifier_input(render_kai("清"))
    assert classify_glyph("清", image).margin > 0
    assert classify_glyph("情", image).margin < 0
    assert classify_glyph("情", image).top_other_class == "清"
