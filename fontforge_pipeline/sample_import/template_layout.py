"""The layout of a template sheet, in millimeters from the top left of an A4 page.

Printed sheets must stay readable, so another layout needs another prefix in its QR codes.
"""

from contextlib import suppress

PAGE_MM = (210.0, 297.0)
CODE_MM = 26.0
CODE_POSITIONS_MM = ((12.0, 10.0), (172.0, 10.0), (172.0, 261.0), (12.0, 261.0))
BOX_MM = 24.0
_COLUMN_COUNT = 7
_ROW_COUNT = 7
CELLS_PER_SHEET = _COLUMN_COUNT * _ROW_COUNT
_FIRST_BOX_MM = (12.0, 45.5)
_BOX_PITCH_MM = (27.0, 31.0)
_CODE_PREFIX = b"\xc1f"


def get_box_corner(cell_index: int) -> tuple[float, float]:
    """Return the x and y of the top left corner of a cell's box."""
    row, column = divmod(cell_index, _COLUMN_COUNT)
    return _FIRST_BOX_MM[0] + _BOX_PITCH_MM[0] * column, _FIRST_BOX_MM[1] + _BOX_PITCH_MM[1] * row


def encode_sheet_code(corner_index: int, chars: str) -> bytes:
    return _CODE_PREFIX + bytes([corner_index]) + chars.encode("utf-16-be")


def decode_sheet_code(message: bytes) -> tuple[int, str] | None:
    """Return the corner's index and the sheet's characters, or None for any other QR code."""
    payload = message.removeprefix(_CODE_PREFIX)
    if (
        message.startswith(_CODE_PREFIX)
        and len(payload) > 1
        and payload[0] < len(CODE_POSITIONS_MM)
    ):
        with suppress(UnicodeDecodeError):
            return payload[0], payload[1:].decode("utf-16-be")[:CELLS_PER_SHEET]
    return None
