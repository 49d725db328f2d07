"""The exception for invalid input, and the description of a character in its messages."""


class CalliFontError(Exception):
    """An error that the user can correct. The command line prints it without a traceback."""


def describe_char(char: str) -> str:
    """Return `char` with its code point, or only the code point if it is not printable."""
    code = f"U+{ord(char):04X}"
    return f"{char} ({code})" if char.isprintable() else code
