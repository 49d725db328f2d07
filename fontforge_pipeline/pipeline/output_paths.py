"""Choose and validate the paths that `build` and `complete` write."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from fontforge_pipeline.charsets.sets import NAMED_CHARSETS
from fontforge_pipeline.compilation.exporters import OUTPUT_FORMATS
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.ownership import is_own_output, require_replaceable
from fontforge_pipeline.core.signatures import SIGNED_SUFFIXES
from fontforge_pipeline.formats.qa_report import (
    get_report_path,
    get_separate_report_path,
    get_shared_report_path,
    list_shared_report_fonts,
    read_report,
)
from fontforge_pipeline.inputs.fonts import FontFace

_PROOF_SUFFIX = "-proof"


def parse_output_paths(outputs: str | Path | Sequence[str | Path]) -> list[Path]:
    """Return the distinct paths. Raise CalliFontError for an unsupported one."""
    names = [outputs] if isinstance(outputs, str | Path) else outputs
    paths = list(dict.fromkeys(map(Path, names)))
    for path in paths:
        if path.suffix.lower() not in OUTPUT_FORMATS:
            raise CalliFontError(f"{path} must end in one of {', '.join(OUTPUT_FORMATS)}.")
        if path.suffix.lower() == ".ufo" and path.exists():
            raise CalliFontError(f"{path} exists, and may hold edits. Remove it or choose another.")
    return paths


def get_default_output(
    style_path: Path, weight_name: str, charset: str | Path | None, text: str | None
) -> Path:
    """Return STYLE[-WEIGHT].ttf for a named character set, and else STYLE[-WEIGHT]-proof.ttf."""
    stem = style_path.stem
    if weight_name != "Regular":
        stem += f"-{weight_name.lower()}"
    is_named_charset = str(charset).lower() in NAMED_CHARSETS if charset else text is None
    return Path(f"{stem}.ttf" if is_named_charset else f"{stem}{_PROOF_SUFFIX}.ttf")


def require_no_larger_font(font: Path, charset: str | Path | None, char_count: int) -> None:
    """Raise CalliFontError if `font`, a default output, has more than `char_count` characters.

    A proof of `text` alone, or of the same `charset` file, is always replaced.
    """
    if not is_own_output(font):
        return
    if font.stem.endswith(_PROOF_SUFFIX):
        with suppress(CalliFontError, LookupError, TypeError):
            previous_charset = read_report(get_report_path(font)).build["settings"]["charset"]
            if previous_charset in (None, str(charset)):
                return
    existing_count = len(FontFace(str(font)).chars)
    if existing_count > char_count:
        raise CalliFontError(
            f"{font} has {existing_count:,} characters, and this build has {char_count:,}. "
            "Choose another output with -o, or use --force to replace it."
        )


def group_by_stem(fonts: Iterable[Path]) -> list[list[Path]]:
    """Group the outputs that differ only in suffix. A group shares its report and decisions."""
    groups = defaultdict(list)
    for font in fonts:
        groups[get_shared_report_path(font).resolve()].append(font)
    return list(groups.values())


def select_report_paths(group: list[Path]) -> list[Path]:
    """Return NAME.qa.json or, if a font outside `group` still needs that, one path per font."""
    suffixes = {font.suffix.lower() for font in group}
    if any(font.suffix.lower() not in suffixes for font in list_shared_report_fonts(group[0])):
        return list(map(get_separate_report_path, group))
    return [get_shared_report_path(group[0])]


def get_summary_path(report_path: Path) -> Path:
    return report_path.with_suffix(".html")


def require_font_outputs(fonts: Sequence[Path], inputs: Sequence[Path], force: bool) -> None:
    """Raise CalliFontError unless `fonts`, their reports and their slices may be written."""
    require_replaceable(fonts, inputs, force=force, is_own=_is_own_font_output)
    for stylesheet in (font for font in fonts if font.suffix.lower() == ".css"):
        slices = stylesheet.with_name(f"{stylesheet.stem}-woff2").glob("[0-9][0-9][0-9].woff2")
        require_replaceable(slices, inputs, force=force)
    for group in group_by_stem(fonts):
        for report_path in select_report_paths(group):
            require_replaceable([report_path], inputs, force=force)
            # A summary is derived from its report, and older ones have no signature.
            is_derived = is_own_output(report_path)
            require_replaceable([get_summary_path(report_path)], inputs, force=force or is_derived)


def _is_own_font_output(path: Path) -> bool:
    """Also accept an output that is older than signatures, if the report of that time lists it."""
    if is_own_output(path):
        return True
    with suppress(CalliFontError, LookupError, TypeError):
        build = read_report(get_report_path(path)).build
        suffix = path.suffix.lower()
        return "identity" not in build and suffix in SIGNED_SUFFIXES and suffix in build["outputs"]
    return False
