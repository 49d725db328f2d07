from pathlib import Path

import numpy as np
from PIL import Image

from fontforge_pipeline.sample_import.character_crop import CharacterCrop
from fontforge_pipeline.sample_import.sample_store import SampleStore
from support.drawing import render_kai

OUTPUT = Path("out")


def save_crop(label, shape="日", reason="", page_color="white", stem="page"):
    crop = CharacterCrop(label, np.zeros((4, 2)), render_kai(shape, 32), reason)
    return SampleStore(OUTPUT, Image.new("RGB", (9, 9), page_color), stem).save_crops([crop])


def list_labels():
    return sorted(path.name[0] for path in OUTPUT.glob("*.png"))


def test_save_crops_supersedes_a_different_crop_of_a_renamed_page_and_no_other_page():
    save_crop("永", "永", page_color="gray")
    save_crop("曰", "曰")
    (replaced,) = save_crop("日", stem="renamed").replaced
    assert list_labels() == ["日", "永"]
    assert replaced.name[0] == "曰"
    assert replaced.is_file()


def test_save_crops_keeps_every_edit_of_a_superseded_sample():
    for content in (b"first edit", b"second edit"):
        save_crop("曰").samples[0].write_bytes(content)
        save_crop("日")
    contents = [path.read_bytes() for path in OUTPUT.glob("_import/*/replaced/曰*")]
    assert sorted(contents) == [b"first edit", b"second edit"]


def test_save_crops_keeps_a_label_that_the_user_corrected_by_renaming():
    (path,) = save_crop("曰").samples
    renamed = path.rename(path.with_name(path.name.replace("曰", "日")))
    assert save_crop("曰").samples == [renamed]
    assert list_labels() == ["日"]


def test_save_crops_keeps_a_rejected_crop_that_the_user_accepted():
    (path,) = save_crop("曰", reason="it looks like 日").rejected
    path.rename(OUTPUT / path.name.replace("曰", "日"))
    assert not save_crop("曰", reason="it looks like 日").replaced
    assert list_labels() == ["日"]


def test_save_crops_supersedes_an_identical_crop_without_a_manifest():
    save_crop("曰")
    next(OUTPUT.rglob("files.txt")).unlink()
    save_crop("日")
    assert list_labels() == ["日"]


def test_save_crops_restores_a_deleted_sample():
    save_crop("日").samples[0].unlink()
    save_crop("日")
    assert list_labels() == ["日"]
