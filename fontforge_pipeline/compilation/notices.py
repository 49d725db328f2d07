"""Record changes to an existing font, as section 2(a) of the Arphic Public License requires."""

import re

from fontTools.ttLib import TTFont

from fontforge_pipeline.compilation.names import (
    format_arphic_notice,
    get_build_date,
    get_head_timestamp,
    read_arphic_license,
)

_COPYRIGHT_NAME_ID = 0
_DESCRIPTION_NAME_ID = 10
_WINDOWS_ENGLISH = (3, 1, 0x409)  # Platform, encoding and language IDs.
_ADDITION_PREFIX = "Added glyphs: "
_CHANGE_DATE_PATTERN = re.compile(r"(?<=Changed on )\d{4}-\d\d-\d\d(?= by calli-font)")


def add_license_notice(font: TTFont) -> None:
    """Append the Arphic notice to the description. The copyright and license records stay."""
    description = str(font["name"].getName(_DESCRIPTION_NAME_ID, *_WINDOWS_ENGLISH) or "")
    if not (_ADDITION_PREFIX in description and _CHANGE_DATE_PATTERN.search(description)):
        notice = _ADDITION_PREFIX + format_arphic_notice(get_build_date())
        text = "\n\n".join(filter(None, (description, notice, read_arphic_license())))
        font["name"].setName(text, _DESCRIPTION_NAME_ID, *_WINDOWS_ENGLISH)
    update_change_date(font)


def update_change_date(font: TTFont) -> None:
    """Set the date of each Arphic notice in `font`, and `head.modified`, to today."""
    change_date = get_build_date()
    font["head"].modified = get_head_timestamp(change_date)
    for name_id in (_COPYRIGHT_NAME_ID, _DESCRIPTION_NAME_ID):
        text = str(font["name"].getName(name_id, *_WINDOWS_ENGLISH) or "")
        text, notice_count = _CHANGE_DATE_PATTERN.subn(str(change_date), text)
        if notice_count:
            font["name"].setName(text, name_id, *_WINDOWS_ENGLISH)
