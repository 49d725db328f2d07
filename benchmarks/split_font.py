"""Render a font as sample directories: DIR/50, DIR/200 and DIR/800 to train on, and DIR/test.

python benchmarks/split_font.py FONT DIR

The characters are drawn at random from GB2312's first level. No training set shares one with test.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

from fontforge_pipeline.charsets.sets import is_common
from fontforge_pipeline.inputs.fonts import FontFace

TEST_SAMPLE_COUNT = 100
TRAIN_SAMPLE_COUNTS = (50, 200, 800)


def write_splits(font: str, output_directory: Path, splits: dict[str, slice]) -> None:
    """Write one subdirectory for each slice of the font's shuffled common hanzi."""
    face = FontFace(font)
    chars = np.random.default_rng(0).permutation(list(filter(is_common, face.hanzi))).tolist()
    for name, char_slice in splits.items():
        (output_directory / name).mkdir(parents=True)
        for char in chars[char_slice]:
            if (coverage := face.render_glyph(char)) is not None:
                image = Image.fromarray((255 - 255 * coverage).astype(np.uint8))
                image.save(output_directory / name / f"{char}.png")


def main() -> None:
    splits = {"test": slice(TEST_SAMPLE_COUNT)}
    for count in TRAIN_SAMPLE_COUNTS:
        splits[str(count)] = slice(TEST_SAMPLE_COUNT, TEST_SAMPLE_COUNT + count)
    write_splits(sys.argv[1], Path(sys.argv[2]), splits)


if __name__ == "__main__":
    main()
