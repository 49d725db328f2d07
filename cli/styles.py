"""calli-font styles"""

import click

from fontforge_pipeline.models.style_registry import (
    get_bundled_styles,
    read_style_header,
)


@click.command()
def styles() -> None:
    """List the built-in styles."""
    for name, path in get_bundled_styles().items():
        metadata, _ = read_style_header(path.read_bytes(), name)
        click.echo(
            f"{name:<13}{metadata.chinese_name}, from {metadata.samples:,} samples. "
            f"{metadata.credit}"
        )
