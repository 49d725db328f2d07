"""Write a specimen page of a font."""

from pathlib import Path

from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.ownership import require_replaceable, write_outputs
from fontforge_pipeline.inputs.fonts import locate_font
from fontforge_pipeline.proofs.specimen import render_specimen


def specimen(
    font: str | Path,
    output: str | Path,
    text: str | None = None,
    size_px: int = 96,
    vertical: bool = False,
    *,
    force: bool = False,
) -> str:
    """Write a PNG or a PDF, and return the characters of `text` that the font lacks."""
    output = Path(output)
    suffix = output.suffix.lower()
    if suffix not in (".png", ".pdf"):
        raise CalliFontError(f"{output} must end in .png or .pdf.")
    require_replaceable([output], [locate_font(str(font))[0]], force=force)
    data, missing_chars = render_specimen(str(font), text, size_px, vertical, suffix == ".pdf")
    write_outputs({output: data})
    return missing_chars
