"""Print the scales of the ten metrics: the 90th percentile of each difference in real samples.

python benchmarks/calibrate.py SAMPLES...
"""

import sys
from collections import defaultdict
from functools import partial

import numpy as np

from fontforge_pipeline.charsets.reference import get_reference
from fontforge_pipeline.core.geometry import fit_to_em
from fontforge_pipeline.core.parallel import map_parallel
from fontforge_pipeline.core.raster import CROP_FILL_RATIO
from fontforge_pipeline.evaluation.metrics import compute_differences, compute_metrics
from fontforge_pipeline.inputs.sample_dataset import SampleDataset
from fontforge_pipeline.training.preprocessing import preprocess_sample

SAMPLES_PER_DATASET = 300
SCALE_PERCENTILE = 90
MIN_SAMPLES_PER_PROCESS = 100


def main() -> None:
    differences = defaultdict(list)
    for dataset in map(SampleDataset, sys.argv[1:]):
        entries = dataset.entries[:: len(dataset.entries) // SAMPLES_PER_DATASET or 1]
        scores = []
        for result in map_parallel(
            partial(preprocess_sample, dataset), entries, MIN_SAMPLES_PER_PROCESS
        ):
            if result.sample is None:
                continue
            reference = get_reference(result.sample.char)
            reference_strokes = fit_to_em(reference.strokes, CROP_FILL_RATIO)
            arguments = (result.sample.strokes, reference_strokes, reference.radical_mask)
            scores.append(compute_metrics(*arguments).score)
            for level, differences_by_name in compute_differences(*arguments).items():
                for name, values in differences_by_name.items():
                    differences[level, name] += values.tolist()
        print(
            f"{dataset.source}: {len(scores)} samples, median {np.median(scores):.2f}, "
            f"1st percentile {np.percentile(scores, 1):.2f}"
        )
    for (level, name), values in differences.items():
        print(f"{level} {name}: {np.percentile(values, SCALE_PERCENTILE):.3g}")


if __name__ == "__main__":
    main()
