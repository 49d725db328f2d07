"""Training of the evaluator's networks: the loops, and the command that runs them."""

from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from PIL import Image

from fontforge_pipeline.charsets.reference import get_stroke_counts
from fontforge_pipeline.cli import train_evaluator
from fontforge_pipeline.models.classifier import CharacterClassifier, make_classifier_input
from fontforge_pipeline.models.extractor.biconv import (
    BiConvArchitecture,
    BiConvExtractNet,
    build_extractor_inputs,
)
from fontforge_pipeline.models.extractor.weights import (
    ALIGNER_WEIGHTS_PATH,
    is_network_file,
    load_aligner,
    load_biconv,
)
from fontforge_pipeline.training.datasets import make_mask_example
from fontforge_pipeline.training.labeled_glyphs import compute_iou_matrix
from fontforge_pipeline.training.schedules import iterate_by_steps
from fontforge_pipeline.training.train_biconv import BiConvTrainingConfig, train_biconv
from fontforge_pipeline.training.train_classifier import (
    ClassifierTrainingConfig,
    synthesize_classifier_examples,
    train_classifier,
)
from support.drawing import render_kai, save_sample


@pytest.mark.parametrize(("learning_rate", "should_learn"), [(3e-3, True), (0.0, False)])
def test_train_classifier_learns_to_classify_unseen_images(learning_rate, should_learn):
    chars = "永和九年"
    torch.manual_seed(0)
    classifier = CharacterClassifier()
    examples = [example for char in chars for example in synthesize_classifier_examples(char)]
    config = ClassifierTrainingConfig(learning_rate, batch_size=16)
    rng = np.random.default_rng(0)
    list(train_classifier(classifier, iterate_by_steps(40), examples, rng, config))

    images = torch.tensor(np.array([make_classifier_input(render_kai(char)) for char in chars]))
    cosines = classifier(images[:, None]) @ torch.nn.functional.normalize(classifier.prototypes).T
    class_chars = list(get_stroke_counts())
    predicted_chars = "".join(class_chars[index] for index in cosines.argmax(1))
    assert (predicted_chars == chars) == should_learn


@pytest.mark.parametrize(("learning_rate", "should_learn"), [(1e-2, True), (0.0, False)])
def test_train_biconv_learns_masks_that_differ_from_the_prior(learning_rate, should_learn):
    # Each target mask is the whole foreground, while the prior gives a stroke only its own pixels.
    example = make_mask_example(64, 0)
    example.masks[:] = 255 * example.coverage
    torch.manual_seed(0)
    network = BiConvExtractNet(BiConvArchitecture(64, 8, 1))
    config = BiConvTrainingConfig(learning_rate, batch_size=2)
    rng = np.random.default_rng(0)
    list(train_biconv(network, iterate_by_steps(60), [example], [], rng, config))

    inputs = build_extractor_inputs(
        example.coverage, example.segments, example.strokes, example.stroke_types
    )
    foreground = example.coverage > 0.5
    masks = (network(torch.from_numpy(inputs)[None])[0] > 0).numpy() & foreground
    assert (compute_iou_matrix(masks, foreground[None]).mean() > 0.8) == should_learn


def run_command(*arguments, exit_code=0):
    arguments = [*map(str, arguments), "--minutes", "0.01"]
    result = CliRunner().invoke(train_evaluator.main, arguments, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.stderr


@pytest.fixture
def mask_directory():
    save_sample(render_kai("二"), Path("masks/二.png"))
    masks = [render_kai("二", without=[stroke_number]) > 0.5 for stroke_number in (1, 2)]
    Image.fromarray(np.hstack(masks)).save("masks/二.strokes.png")
    return "masks"


def test_aligner_command_labels_real_glyphs_and_updates_the_weights(mask_directory, tmp_path):
    save_sample(render_kai("永"), Path("real/永.png"))
    messages = run_command(
        "aligner", "real", "-o", "a", "--start", ALIGNER_WEIGHTS_PATH, "--masks", mask_directory
    )
    assert "Kept 1 of 1 from masks" in messages
    assert "Kept 1 of 1 from real" in messages
    assert not torch.equal(load_aligner(tmp_path / "a").claim.weight, load_aligner().claim.weight)


def test_biconv_command_stores_the_architecture(mask_directory, tmp_path):
    messages = run_command(
        "biconv", "-o", "a", "--invented", 3, "--masks", mask_directory, "--no-lstm"
    )
    assert "Kept 5 of 5 from masks" in messages
    assert not load_biconv(tmp_path / "a").architecture.recurrent


def test_command_replaces_its_own_weights_but_other_files_only_with_force():
    arguments = ("biconv", "-o", "notes.txt", "--invented", 1)
    Path("notes.txt").write_text("A user's file.")
    assert "--force" in run_command(*arguments, exit_code=1)
    assert Path("notes.txt").read_text() == "A user's file."
    run_command(*arguments, "--force")
    assert is_network_file(Path("notes.txt"))
    run_command(*arguments)
