"""What the user says about how the files are written. Each field is the option of its name."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Mark = Literal[".", ","]

ALIGNED = "spaces"  # the separator that stands for any run of spaces and tabs
NONE = "none"  # for --na and --date-format: the numbers are what they say
_SIGN = re.compile(r'(?![A-Za-z0-9"\r\n])[\x00-\x7f]')


@dataclass(frozen=True)
class Spelling:
    """A field that is not set leaves its question to the file."""

    encoding: str | None = None
    separator: str | None = None
    header_line: int | None = None
    no_header: bool = False
    sheet: str | None = None
    decimal: Mark | None = None
    na: tuple[str, ...] = ()
    date_format: str | None = None

    def __post_init__(self) -> None:
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except LookupError:
            raise ValueError(f"--encoding {self.encoding!r} is unknown; try cp1252") from None
        if (sign := self.separator) not in (None, ALIGNED) and not _SIGN.fullmatch(sign):
            raise ValueError(f"--separator must be one sign, tab or {ALIGNED}, not {sign!r}")
        if self.header_line and self.no_header:
            raise ValueError("--header-line and --no-header contradict each other; give one")
        if (layout := self.date_format) not in (None, NONE) and not _spells_days(layout):
            raise ValueError(f"--date-format must spell a day, like %d/%m/%Y, not {layout!r}")


def _spells_days(layout: str) -> bool:
    # Arrow reads the layouts that have %H, and knows no %f.
    day = datetime(2001, 2, 1, 0, 0, 0, 1) if "%H" in layout else datetime(2001, 2, 1, 12, 34, 56)
    with suppress(ValueError, re.error):
        has_year = "%y" in layout.lower()  # without one, strptime warns
        return has_year and datetime.strptime(day.strftime(layout), layout) == datetime(2001, 2, 1)
    return False
