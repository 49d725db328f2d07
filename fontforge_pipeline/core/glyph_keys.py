"""A glyph's key is its character, then any suffix: "永", the alternate "永.1", "，.vert"."""

NOTDEF = ".notdef"
VERTICAL_SUFFIX = ".vert"
ALTERNATE_SUFFIXES = (".1", ".2")


def make_glyph_key(char: str, variant: int | None) -> str:
    return f"{char}.{variant}" if variant else char


def get_variant_index(key: str) -> int:
    """Return the alternate's number from 1, or 0 if `key` is not an alternate."""
    return int(key[2:]) if key[2:].isdecimal() else 0


def get_glyph_name(key: str) -> str:
    if key == NOTDEF:
        return key
    code = ord(key[0])
    return (f"uni{code:04X}" if code <= 0xFFFF else f"u{code:X}") + key[1:]
