"""Train a style on an existing font, and add the characters that the font lacks."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from fontforge_pipeline.charsets.coverage import select_covering_chars
from fontforge_pipeline.charsets.reference import has_reference
from fontforge_pipeline.compilation.font_extension import FontExtension
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.files import get_file_lock, read_bytes
from fontforge_pipeline.core.ownership import write_outputs
from fontforge_pipeline.core.progress import ProgressCallback, ignore_progress
from fontforge_pipeline.core.settings import Settings, TrainingSettings
from fontforge_pipeline.formats.build_identity import make_build_identity
from fontforge_pipeline.formats.decisions import (
    encode_rebased_decisions,
    get_decisions_path,
    load_decisions,
)
from fontforge_pipeline.formats.qa_report import get_report_path
from fontforge_pipeline.inputs.fonts import FontFace
from fontforge_pipeline.inputs.sample_dataset import SampleDataset, SampleEntry
from fontforge_pipeline.models.style_registry import MAX_STYLE_BYTES, STYLE_SUFFIX
from fontforge_pipeline.pipeline.build import BuildResult
from fontforge_pipeline.pipeline.build_outputs import apply_decisions, build_report
from fontforge_pipeline.pipeline.complete_charset import list_additions
from fontforge_pipeline.pipeline.complete_placement import fit_placement, measure_font
from fontforge_pipeline.pipeline.glyph_pipeline import GlyphPipeline
from fontforge_pipeline.pipeline.output_paths import require_font_outputs
from fontforge_pipeline.pipeline.train import train
from fontforge_pipeline.training.style_loading import load_style

_SAMPLES_PER_MINUTE = 150
_MIN_SAMPLE_COUNT = 100
_MAX_SAMPLE_COUNT = 1200


def complete(
    font: str | Path,
    output: str | Path,
    *,
    charset: str | Path = "gb2312",
    minutes: float = TrainingSettings.minutes,
    separate: bool = False,
    settings: Settings | None = None,
    progress: ProgressCallback = ignore_progress,
    encoding: str | None = None,
    force: bool = False,
) -> BuildResult:
    """Write `font` with the missing characters added or, if `separate`, those alone."""
    output = Path(output)
    settings = replace(settings or Settings(), alternates=0)
    training_settings = TrainingSettings(minutes, settings.seed, settings.device, name="Completion")
    face = FontFace(str(font))
    extension = FontExtension(face, output, separate)
    require_font_outputs([output], [face.path, Path(charset)], force)
    load_decisions(get_decisions_path(output))  # A corrupt file is rejected before training.
    additions = list_additions(face, charset, encoding, separate)

    hanzi = [char for char in face.hanzi if has_reference(char) and face.has_glyph(char)]
    if not hanzi:
        raise CalliFontError(f"{font} draws no hanzi that have reference strokes to learn from.")
    sample_count = int(np.clip(minutes * _SAMPLES_PER_MINUTE, _MIN_SAMPLE_COUNT, _MAX_SAMPLE_COUNT))
    sample_chars = select_covering_chars(sample_count, "", additions.new_chars, hanzi)
    with extension.report_table_errors():
        measurements = measure_font(extension.original, hanzi, sample_chars)
    template = measurements.template_glyph
    new_chars = additions.new_chars
    extension.validate_additions(new_chars, additions.select_aliases(new_chars), template)

    style_path = output.with_suffix(f".style{STYLE_SUFFIX}")
    dataset = SampleDataset(font)
    dataset.entries = list(map(SampleEntry, sample_chars))
    training = train(dataset, style_path, training_settings, progress, force=force)

    style_data = read_bytes(style_path, MAX_STYLE_BYTES)
    curve_type = extension.curve_type
    pipeline = GlyphPipeline(
        style_data, str(style_path), settings, [curve_type], additions.fallback_fonts
    )
    pipeline = replace(
        pipeline, placement=fit_placement(load_style(style_path), settings, measurements)
    )
    glyphs = pipeline.make_glyphs(new_chars, progress)

    progress("Saving", 0)
    units_per_em = extension.original["head"].unitsPerEm
    identity = make_build_identity(str(style_path), settings.weight, units_per_em, str(font))
    request = {"charset": str(charset), "completed": str(font), "separate": separate}
    with get_file_lock(get_decisions_path(output)):
        decision_files = encode_rebased_decisions(get_decisions_path(output), identity, glyphs)
        glyphs, decision_notes = apply_decisions(glyphs, output, set(new_chars), pipeline, identity)
        # The font's layout features are not extended, so it cannot use vertical forms.
        glyphs = {key: glyph for key, glyph in glyphs.items() if len(key) == 1}
        report, contents = build_report(
            glyphs, [output], additions.missing_chars, pipeline, request, identity
        )
        outlines = {char: glyph.outlines[curve_type] for char, glyph in glyphs.items()}
        aliases = additions.select_aliases(outlines)
        font_data, family = extension.encode_font(outlines, aliases, template)
        write_outputs({output: font_data, **contents, **decision_files})
    notes = [
        f"The {tag} table of {font} was truncated, and was padded."
        for tag in extension.repaired_tables
    ]
    return BuildResult(
        [output],
        [get_report_path(output)],
        family or output.stem,
        len(outlines) + len(aliases),
        report,
        notes + training.notes + decision_notes,
    )
