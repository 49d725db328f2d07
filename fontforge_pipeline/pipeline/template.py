"""Write printable sheets with one box for each sample."""

from pathlib import Path

from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.ownership import require_replaceable, write_outputs
from fontforge_pipeline.sample_import.template import render_template, select_template_chars


def template(
    output: str | Path, count: int = 200, text: str | None = None, *, force: bool = False
) -> str:
    """Write a PDF for `text`, or else for `count` hanzi and the symbols. Return its characters."""
    output = Path(output)
    if output.suffix.lower() != ".pdf":
        raise CalliFontError(f"{output} must end in .pdf.")
    chars = select_template_chars(count, text)
    require_replaceable([output], force=force)
    write_outputs({output: render_template(chars)})
    return chars
