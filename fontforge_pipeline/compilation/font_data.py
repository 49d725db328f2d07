"""Everything that an exporter needs to write one font."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fontforge_pipeline.compilation.kerning import Kerning
from fontforge_pipeline.compilation.names import FontNames
from fontforge_pipeline.core.glyph_keys import NOTDEF
from fontforge_pipeline.vectorization.compiled_outline import CompiledOutline


@dataclass(frozen=True)
class FontData:
    outlines: Mapping[str, CompiledOutline]  # By glyph key, with NOTDEF, in one curve type.
    names: FontNames
    kerning: Kerning
    # Characters without a glyph of their own, each with the character whose glyph it shares.
    aliases: Mapping[str, str] = field(default_factory=dict)

    @property
    def glyph_keys(self) -> list[str]:
        """The keys in glyph order: NOTDEF, the characters by code point, then the other forms."""
        return sorted(self.outlines, key=lambda key: (key != NOTDEF, len(key) > 1, key))

    @property
    def character_map(self) -> dict[str, str]:
        """The glyph key of each mapped character."""
        aliases = {alias: char for alias, char in self.aliases.items() if char in self.outlines}
        return aliases | {key: key for key in self.glyph_keys if len(key) == 1}
