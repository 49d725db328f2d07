"""A font's names, and the notices that its licence requires."""

import calendar
import hashlib
import os
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

from fontTools.misc.timeTools import timestampSinceEpoch

from fontforge_pipeline.charsets.sets import DATA_DIRECTORY
from fontforge_pipeline.core.errors import CalliFontError
from fontforge_pipeline.core.settings import WEIGHT_CLASSES

ARPHIC_LICENSE_URL = "https://spdx.org/licenses/Arphic-1999.html"
_MAX_NAME_LENGTH = 31  # Windows' limit on family and style together, in UTF-16 code units.
_MAX_DESCRIPTION_LENGTH = 2000
_POSTSCRIPT_PREFIX_LENGTH = 15
_POSTSCRIPT_DIGEST_LENGTH = 8
_STYLE_NAMES = {number: name.capitalize() for name, number in WEIGHT_CLASSES.items()}


def get_build_date() -> date:
    """Return the current UTC date, or the date that SOURCE_DATE_EPOCH gives."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        return datetime.fromtimestamp(int(epoch or time.time()), UTC).date()
    except (ValueError, OverflowError, OSError) as error:
        raise CalliFontError(
            "SOURCE_DATE_EPOCH must be a number of seconds since 1970, such as 1800000000, "
            f"not {epoch!r}."
        ) from error


def get_head_timestamp(day: date) -> int:
    """Return the start of `day`, UTC, in the `head` table's seconds since 1904."""
    return timestampSinceEpoch(calendar.timegm(day.timetuple()))


def validate_family_name(name: str, style: str = "Regular") -> None:
    max_length = _MAX_NAME_LENGTH - len(f" {style}")
    is_printable = bool(name.strip()) and name.isprintable()
    if not is_printable or len(name.encode("utf-16-le")) > 2 * max_length:
        raise CalliFontError(
            f"{name!r} cannot name a font. Use 1 to {max_length} printable characters."
        )


def format_arphic_notice(change_date: date) -> str:
    return (
        "Derived from fonts that are Copyright (C) 1999 Arphic Technology Co., Ltd. "
        f"Changed on {change_date} by calli-font: "
        "characters redrawn from their strokes, shapes rescaled."
    )


def read_arphic_license() -> str:
    return (DATA_DIRECTORY / "ARPHICPL.TXT").read_text("utf-8")


@dataclass(frozen=True)
class FontNames:
    family: str
    chinese_family: str
    credit: str = ""
    weight: int = WEIGHT_CLASSES["regular"]
    version: str = "1.000"
    vendor: str = "NONE"
    build_date: date = field(default_factory=get_build_date)

    def __post_init__(self) -> None:
        validate_family_name(self.family, self.style)
        validate_family_name(self.chinese_family, self.style)
        if not re.fullmatch(r"[0-9]{1,4}(\.[0-9]{1,3})?", self.version):
            raise CalliFontError(f"The version must be a number like 1.002, not {self.version!r}.")
        if not re.fullmatch(r"[!-~]{1,4}", self.vendor):
            raise CalliFontError(
                f"The vendor must be a tag of up to four ASCII characters, not {self.vendor!r}."
            )

    @property
    def style(self) -> str:
        return _STYLE_NAMES[self.weight]

    @property
    def revision(self) -> str:
        return f"{float(self.version):.3f}"

    @property
    def postscript(self) -> str:
        """The ASCII name. If the family has other characters, a digest keeps it unique."""
        ascii_name = re.sub(r"[^A-Za-z0-9]", "", self.family)
        if ascii_name != self.family.replace(" ", ""):
            digest = hashlib.sha256(self.family.encode()).hexdigest()
            prefix = ascii_name[:_POSTSCRIPT_PREFIX_LENGTH] or "CalliFont"
            ascii_name = prefix + digest[:_POSTSCRIPT_DIGEST_LENGTH]
        return f"{ascii_name}-{self.style}"

    def get_name_records(self) -> dict[str, str | dict[str, str]]:
        """Return the name table in the form that fontTools' FontBuilder takes."""
        family = {"en": self.family, "zh": self.chinese_family}
        full_name = {language: f"{name} {self.style}" for language, name in family.items()}
        style = dict.fromkeys(family, self.style)
        family_records = {"familyName": family, "styleName": style}
        if self.style not in ("Regular", "Bold"):  # Name IDs 1 and 2 link only these two weights.
            family_records = {
                "familyName": full_name,
                "styleName": dict.fromkeys(family, "Regular"),
            }
            family_records |= {"typographicFamily": family, "typographicSubfamily": style}
        return {
            **family_records,
            "copyright": format_arphic_notice(self.build_date),
            "uniqueFontIdentifier": f"{self.revision};{self.build_date};{self.postscript}",
            "fullName": full_name,
            "version": f"Version {self.revision}",
            "psName": self.postscript,
            "description": self.credit[:_MAX_DESCRIPTION_LENGTH] or "Made with calli-font.",
            "licenseDescription": read_arphic_license(),
            "licenseInfoURL": ARPHIC_LICENSE_URL,
        }
