"""Write and read the versioned JSON files."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.files import read_bytes

MAX_JSON_BYTES = 100_000_000
# What parsing raises when a JSON value has an unexpected type, range or depth.
PARSE_ERRORS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


def format_json_rows(
    header: dict[str, Any], lists: Mapping[str, Iterable[dict[str, Any]]], ascii_only: bool = False
) -> str:
    """Return one object with the keys of `header` and `lists`, one row to a line for diff."""
    text = json.dumps(header, ensure_ascii=ascii_only).removesuffix("}")
    for key, rows in lists.items():
        lines = ",\n".join(json.dumps(row, ensure_ascii=ascii_only) for row in rows)
        text += f', "{key}": [\n{lines}\n]'
    return text + "}\n"


@contextmanager
def open_stored_json(path: Path, max_format: int, remedy: str) -> Iterator[dict[str, Any]]:
    """Yield the file's object. Any of PARSE_ERRORS in the block is reported as corruption."""
    data = read_bytes(path, MAX_JSON_BYTES)
    try:
        document = json.loads(data)
        if document["format"] > max_format:
            raise CalliFontError(
                f"{path} is in a newer format ({document['format']}). Upgrade calli-font."
            )
        yield document
    except PARSE_ERRORS as error:
        raise CalliFontError(f"{path} is truncated or damaged. {remedy}") from error
