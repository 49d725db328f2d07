"""Build fonts from a style. `build` shows the six stages in order."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

from fontforge_pipeline.charsets.normalization import get_aliases, unify_ideographs
from fontforge_pipeline.charsets.reference import has_reference
from fontforge_pipeline.charsets.sets import get_unique_chars, is_hanzi
from fontforge_pipeline.charsets.symbols import has_symbol
from fontforge_pipeline.compilation.compiled_glyph import CompiledGlyph
from fontforge_pipeline.compilation.exporters import OUTPUT_FORMATS, export_font
from fontforge_pipeline.compilation.font_data import FontData
from fontforge_pipeline.compilation.kerning import compute_kerning
from fontforge_pipeline.compilation.names import FontNames
from fontforge_pipeline.core.errors import CalliFontError, describe_char
from fontforge_pipeline.core.files import FileContent, get_file_lock, read_bytes
from fontforge_pipeline.core.glyph_keys import NOTDEF
from fontforge_pipeline.core.ownership import write_outputs
from fontforge_pipeline.core.progress import ProgressCallback, ignore_progress, log_duration
from fontforge_pipeline.core.settings import Settings
from fontforge_pipeline.formats.build_identity import make_build_identity
from fontforge_pipeline.formats.decisions import (
    encode_rebased_decisions,
    get_decisions_path,
    load_decisions,
)
from fontforge_pipeline.formats.qa_report import Report, get_report_path
from fontforge_pipeline.inputs.charset import load_charset
from fontforge_pipeline.inputs.fonts import locate_font
from fontforge_pipeline.models.style_registry import (
    MAX_STYLE_BYTES,
    locate_style,
    read_style_header,
)
from fontforge_pipeline.pipeline.build_outputs import apply_decisions, build_report
from fontforge_pipeline.pipeline.glyph_pipeline import GlyphPipeline
from fontforge_pipeline.pipeline.output_paths import (
    get_default_output,
    group_by_stem,
    parse_output_paths,
    require_font_outputs,
    require_no_larger_font,
)
from fontforge_pipeline.rendering.font_fallback import find_fallback_fonts, select_source_font

_SPACES = " \u00a0"  # Every font has these.
_MAX_CHARS_IN_ERROR = 5


@dataclass(frozen=True)
class BuildResult:
    fonts: list[Path]
    reports: list[Path]
    family: str
    characters: int  # The number of requested characters that are in the font.
    report: Report
    notes: list[str]


@dataclass(frozen=True)
class _BuildPlan:
    """A request whose inputs and outputs have been validated."""

    chars: str
    fonts: list[Path]
    names: FontNames
    pipeline: GlyphPipeline
    request: dict[str, Any]  # The options that the report stores in addition to Settings.
    notes: list[str]


def build(
    style: str | Path,
    outputs: str | Path | Sequence[str | Path] = (),
    *,
    charset: str | Path | None = None,
    text: str | None = None,
    name: str | None = None,
    version: str = FontNames.version,
    vendor: str = FontNames.vendor,
    settings: Settings | None = None,
    progress: ProgressCallback = ignore_progress,
    encoding: str | None = None,
    force: bool = False,
) -> BuildResult:
    """Build fonts for `charset` and `text` together or, with neither, for GB2312."""
    request = {
        "charset": charset and str(charset),
        "text": text,
        "name": name,
        "version": version,
        "vendor": vendor,
        "encoding": encoding,
    }
    with log_duration("Stage 1, select characters"):
        chars = _select_chars(charset, text, encoding)
    with log_duration("Validate inputs and outputs"):
        plan = _plan_build(style, outputs, chars, settings or Settings(), request, force)
    # Stages 2 to 5: render each source glyph, then generate, evaluate and vectorize the glyph.
    glyphs = plan.pipeline.make_glyphs([*_get_glyph_chars(chars), NOTDEF], progress)
    if not any(len(key.strip()) == 1 for key in glyphs):
        _raise_nothing_to_build(chars)
    progress("Saving", 0)
    with log_duration("Stage 6, compile fonts"):
        return _compile_and_save(plan, glyphs)


def _select_chars(charset: str | Path | None, text: str | None, encoding: str | None) -> str:
    listed_chars = load_charset(charset or "gb2312", encoding) if charset or text is None else ""
    chars = get_unique_chars(listed_chars + (text or "") + _SPACES)
    if not any(map(_is_drawable, _get_glyph_chars(chars))):
        _raise_nothing_to_build(chars)
    return chars


def _get_glyph_chars(chars: str) -> str:
    """Return the characters that need a glyph: an alias shares its unified ideograph's."""
    return "".join(sorted(set(unify_ideographs(chars))))


def _is_drawable(char: str) -> bool:
    return is_hanzi(char) or has_reference(char) or (has_symbol(char) and not char.isspace())


def _raise_nothing_to_build(chars: str) -> NoReturn:
    undrawable = ", ".join(map(describe_char, "".join(chars.split())[:_MAX_CHARS_IN_ERROR]))
    cause = f"nothing can draw {undrawable}" if undrawable else "none were given"
    raise CalliFontError(f"There are no characters to build: {cause}.")


def _plan_build(
    style: str | Path,
    outputs: str | Path | Sequence[str | Path],
    chars: str,
    settings: Settings,
    request: dict[str, Any],
    force: bool,
) -> _BuildPlan:
    """Raise CalliFontError for whatever would make the build fail after the long stages."""
    style_path = locate_style(style)
    style_data = read_bytes(style_path, MAX_STYLE_BYTES)
    metadata, _ = read_style_header(style_data, str(style_path))
    names = FontNames(
        request["name"] or metadata.name,
        request["name"] or metadata.chinese_name or metadata.name,
        metadata.credit,
        settings.weight,
        request["version"],
        request["vendor"],
    )
    source_font, note = select_source_font(settings.source_font)
    glyph_chars = _get_glyph_chars(chars)

    charset = request["charset"]
    fonts = parse_output_paths(outputs)
    if not fonts:
        fonts = [get_default_output(style_path, names.style, charset, request["text"])]
        if not force:
            require_no_larger_font(fonts[0], charset, len({*chars, *glyph_chars}))
    inputs = [style_path]
    inputs += [Path(charset)] if charset else []
    inputs += [locate_font(source_font)[0]] if source_font else []
    require_font_outputs(fonts, inputs, force)
    for group in group_by_stem(fonts):
        load_decisions(get_decisions_path(group[0]))  # Raises if the file is corrupt.

    pipeline = GlyphPipeline(
        style_data,
        str(style_path),
        replace(settings, source_font=source_font),
        curve_types={OUTPUT_FORMATS[font.suffix.lower()] for font in fonts},
        fallback_fonts=find_fallback_fonts(glyph_chars, source_font),
    )
    pipeline.validate_inputs()
    return _BuildPlan(chars, fonts, names, pipeline, request, [note] if note else [])


def _compile_and_save(plan: _BuildPlan, glyphs: Mapping[str, CompiledGlyph]) -> BuildResult:
    """Apply each output's review decisions, and write all fonts and reports together."""
    identity = make_build_identity(plan.pipeline.style_name, plan.pipeline.settings.weight)
    glyph_chars = set(_get_glyph_chars(plan.chars))
    groups = group_by_stem(plan.fonts)
    contents: dict[Path, FileContent] = {}
    reports = []
    notes = list(plan.notes)
    with ExitStack() as locks:  # A review must not save between reading decisions and writing.
        for group in sorted(groups):
            locks.enter_context(get_file_lock(get_decisions_path(group[0])))
        for group in groups:
            final_glyphs, decision_notes = apply_decisions(
                glyphs, group[0], glyph_chars, plan.pipeline, identity
            )
            notes += decision_notes
            report, report_files = build_report(
                final_glyphs, group, plan.chars, plan.pipeline, plan.request, identity
            )
            reports.append(report)
            contents |= _export_fonts(plan, final_glyphs, group) | report_files
            contents |= encode_rebased_decisions(get_decisions_path(group[0]), identity, glyphs)
        write_outputs(contents)
        report_paths = [get_report_path(group[0]) for group in groups]
    char_count = len(plan.chars) - len(reports[0].missing)
    return BuildResult(plan.fonts, report_paths, plan.names.family, char_count, reports[0], notes)


def _export_fonts(
    plan: _BuildPlan, glyphs: Mapping[str, CompiledGlyph], fonts: Collection[Path]
) -> dict[Path, FileContent]:
    margins = {key: glyph.margins for key, glyph in glyphs.items() if glyph.margins is not None}
    kerning = compute_kerning(margins)
    aliases = get_aliases(plan.chars)
    contents: dict[Path, FileContent] = {}
    for font in fonts:
        curve_type = OUTPUT_FORMATS[font.suffix.lower()]
        outlines = {key: glyph.outlines[curve_type] for key, glyph in glyphs.items()}
        contents |= export_font(FontData(outlines, plan.names, kerning, aliases), font)
    return contents
