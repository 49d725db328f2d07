import numpy as np

from fontforge_pipeline.charsets.reference import get_reference
from fontforge_pipeline.registration.extraction import extract_stroke_masks, predict_stroke_logits
from fontforge_pipeline.registration.register import register_strokes
from fontforge_pipeline.registration.square_crop import crop_to_square
from fontforge_pipeline.training.labeled_glyphs import compute_iou_matrix, synthesize_labeled_glyph


def test_extracted_masks_match_the_strokes_of_synthetic_glyphs_in_order():
    mean_ious = []
    for seed in range(8):
        glyph = synthesize_labeled_glyph(seed, held_out=True)
        reference = get_reference(glyph.char)
        crop = crop_to_square(glyph.image.coverage)
        logits = predict_stroke_logits(reference, crop, register_strokes(reference, crop))
        masks = np.array(extract_stroke_masks(logits, crop, glyph.image))
        mean_ious.append(compute_iou_matrix(masks, glyph.masks).diagonal().mean())
    assert np.mean(mean_ious) > 0.75
