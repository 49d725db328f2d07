"""The final steps that `build` and `complete` share: apply decisions and write the QA report."""

import hashlib
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fontforge_pipeline.charsets.normalization import unify_ideographs
from fontforge_pipeline.compilation.compiled_glyph import CompiledGlyph
from fontforge_pipeline.core.files import FileContent
from fontforge_pipeline.formats.build_identity import BuildIdentity
from fontforge_pipeline.formats.decisions import get_decisions_path, load_decisions
from fontforge_pipeline.formats.qa_report import Report, get_report_path, get_shared_report_path
from fontforge_pipeline.models.device import get_compute_dtype, select_device
from fontforge_pipeline.models.style_registry import get_bundled_styles
from fontforge_pipeline.pipeline.glyph_pipeline import GlyphPipeline
from fontforge_pipeline.pipeline.output_paths import get_summary_path, select_report_paths
from fontforge_pipeline.proofs.qa_summary import render_qa_summary
from fontforge_pipeline.vectorization.outline import Placement


def apply_decisions(
    glyphs: Mapping[str, CompiledGlyph],
    font: Path,
    chars: Collection[str],
    pipeline: GlyphPipeline,
    identity: BuildIdentity,
) -> tuple[dict[str, CompiledGlyph], list[str]]:
    """Return `glyphs` with the outlines decided for `chars` in reviews of `font` with `identity`.

    Also return a note for each other build whose decisions were not applied.
    """
    decision_file = load_decisions(get_decisions_path(font))
    updated_glyphs = dict(glyphs)
    advance_units = pipeline.placement.advance_units
    for key, decision in decision_file.select_for_build(identity).items():
        if key[0] in chars and (len(key) == 1 or key[0] in updated_glyphs):
            outlines = {
                curve_type: decision.chosen.compile_outline(curve_type, advance_units)
                for curve_type in pipeline.curve_types
            }
            updated_glyphs[key] = CompiledGlyph(key, outlines, decision.result)
    return updated_glyphs, decision_file.describe_other_builds(identity)


def build_report(
    glyphs: Mapping[str, CompiledGlyph],
    fonts: list[Path],
    chars: str,
    pipeline: GlyphPipeline,
    request: dict[str, Any],
    identity: BuildIdentity,
) -> tuple[Report, dict[Path, FileContent]]:
    """Return the report for `fonts`, which have one stem, and the files for `write_outputs`.

    `chars` are the requested characters, and `request` the options that are not in Settings.
    """
    results = [glyph.result for _, glyph in sorted(glyphs.items()) if glyph.result]
    report = Report(
        glyphs=[result for result in results if not result.variant],
        build=_describe_build(fonts, pipeline, request, identity),
        missing="".join(char for char in chars if unify_ideographs(char) not in glyphs),
        alternates=[result for result in results if result.variant],
    )
    summary = render_qa_summary(report, glyphs, fonts[0].name, pipeline.placement)
    contents: dict[Path, FileContent] = {}
    for report_path in select_report_paths(fonts):
        contents[report_path] = report.to_json().encode(errors="backslashreplace")
        contents[get_summary_path(report_path)] = summary.encode(errors="backslashreplace")
    for font in fonts:  # A separate report would take precedence over a new shared one.
        previous_path = get_report_path(font)
        if previous_path not in contents and previous_path != get_shared_report_path(font):
            contents |= dict.fromkeys([previous_path, get_summary_path(previous_path)])
    return report, contents


def _describe_build(
    fonts: list[Path], pipeline: GlyphPipeline, request: dict[str, Any], identity: BuildIdentity
) -> dict[str, Any]:
    device = select_device(pipeline.settings.device)
    record = {
        "calli_font": version("calli-font"),
        "identity": identity.to_json(),
        "style": _describe_style(pipeline, fonts[0].resolve().parent),
        "seed": pipeline.settings.seed,
        "settings": asdict(pipeline.settings) | request,
        "spare_fonts": pipeline.fallback_fonts,
        "ran_on": f"{device} {get_compute_dtype(device)}",
        "outputs": [font.suffix.lower() for font in fonts],
    }
    if pipeline.placement != Placement():
        record["placement"] = asdict(pipeline.placement)
    return record


def _describe_style(pipeline: GlyphPipeline, output_directory: Path) -> dict[str, str]:
    style_path = Path(pipeline.style_name)
    digest = hashlib.sha256(pipeline.style_data).hexdigest()
    if style_path in get_bundled_styles().values():
        return {"name": style_path.stem, "sha256": digest}
    stored_path = str(style_path.resolve())
    with suppress(ValueError):  # On Windows, there is no relative path to another drive.
        stored_path = os.path.relpath(stored_path, output_directory)
    return {"name": str(style_path), "sha256": digest, "path": stored_path}
