"""Text to dates. Other spellings are rewritten to ISO 8601, which Arrow reads and checks."""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

import pyarrow as pa

from fastfit.cli.reading import compute as pc
from fastfit.cli.reading.cells import GAPS, looks_numeric, refuse, tidy
from fastfit.cli.reading.table import Memory

_MONTH_NAMES = ("%d {} %Y", "%d-{}-%Y", "%d{}%Y", "{} %d, %Y", "{} %d %Y", "{} %Y")
_LAYOUTS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m", "%d.%m.%Y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *(layout.format(month) for layout in _MONTH_NAMES for month in ("%b", "%B")),
)
_PARTS = (
    r"(?s)^(?P<day>.*?)(?:[T ,]+(?P<hour>\d\d?):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d{1,9}))?)? ?(?P<half>[AaPp][Mm])?"
    r" ?(?P<zone>Z|UTC|GMT|[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?)?)?$"
)
_SHORT_YEAR = re.compile(r"\d\d?([-/.])(\d\d?|[A-Za-z]{3})\1\d\d")
_NOT_A_DATE = (
    "is not a date with a four-digit year, spelled like those above it; give the spelling,"
    " such as --date-format %d/%m/%y, or name it with --na if it marks a gap"
)


@lru_cache(maxsize=1 << 16)
def _iso_day(text: str, layout: str) -> str | None:
    try:
        return datetime.strptime(text, layout).date().isoformat()
    except ValueError:
        return None


def layouts_for(cells: pa.Array, given: str | None) -> list[str] | None:
    """The layouts to try on a column that starts so: none for numbers, and None if it is empty."""
    if not len(filled := tidy(cells, GAPS).drop_null()):
        return None
    if not given and looks_numeric(filled[0].as_py()):
        return []
    day = pc.extract_regex(filled[0], _PARTS)["day"].as_py()
    is_date = _SHORT_YEAR.fullmatch(day) or any(_iso_day(day, each) for each in _LAYOUTS)
    return [given] if given else list(_LAYOUTS) if is_date else []


def read_dates(cells: pa.Array, memory: Memory) -> pa.Array:
    """Timestamps in microseconds, or in nanoseconds where the cells have them."""
    cells = tidy(cells, GAPS)
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), pa.timestamp("us"))
    if "%H" in (layout := (memory.day_layouts or [""])[0]):  # only --date-format spells times
        times = pc.strptime(cells, layout, "us", error_is_null=True)
        refuse(cells, pc.and_(times.is_null(), cells.is_valid()), f"is not spelled {layout}")
        return times
    if memory.day_layouts == ["%Y-%m-%d"]:
        with suppress(pa.ArrowInvalid):
            return _timestamps(cells, memory)
    day, hour, minute, second, fraction, half, zone = pc.extract_regex(cells, _PARTS).flatten()
    day = _iso_days(cells, day, memory)
    zoned = pc.not_equal(zone, "")
    if memory.zoned is None:
        memory.zoned = zoned.drop_null()[0].as_py()
    refuse(cells, pc.not_equal(zoned, memory.zoned), "mixes times with and without a time zone")
    hour = _on_24_hour_clock(hour, half)
    refuse(cells, pc.greater(hour, 23), "is not a time of day")
    hour, minute, second = (
        pc.utf8_lpad(part, 2, "0") for part in (hour.cast(pa.string()), minute, second)
    )
    fraction = pc.utf8_rpad(fraction, 1, "0")
    zone = pc.replace_substring_regex(zone, "UTC|GMT", "Z")
    parts = (day, "T", hour, ":", minute, ":", second, ".", fraction, zone)
    return _timestamps(pc.binary_join_element_wise(*parts, ""), memory)


def _timestamps(iso: pa.Array, memory: Memory) -> pa.Array:
    zone = "UTC" if memory.zoned else None
    try:
        return iso.cast(pa.timestamp("us", zone))
    except pa.ArrowInvalid:
        return iso.cast(pa.timestamp("ns", zone))


def _iso_days(cells: pa.Array, days: pa.Array, memory: Memory) -> pa.Array:
    """`days` under the layouts that have fitted every date so far, if these agree."""
    days = days.dictionary_encode()
    spellings = days.dictionary.to_pylist()  # in order of appearance, and few
    layouts = memory.day_layouts or []
    for code, text in enumerate(spellings):
        if not (layouts := [each for each in layouts if _iso_day(text, each)]):
            refuse(cells, pc.equal(days.indices, code), _NOT_A_DATE)
    memory.day_layouts = layouts
    first, *others = (
        pa.array([_iso_day(text, each) for text in spellings]).take(days.indices)
        for each in layouts
    )
    choices = " or ".join(f"--date-format {each}" for each in layouts)
    for other in others:
        refuse(cells, pc.not_equal(first, other), f"could be either of two days; give {choices}")
    return first


def _on_24_hour_clock(hour: pa.Array, half: pa.Array) -> pa.Array:
    hour = pc.utf8_lpad(hour, 1, "0").cast(pa.int64())
    from_zero = pc.if_else(pc.and_(pc.not_equal(half, ""), pc.equal(hour, 12)), 0, hour)
    return pc.if_else(pc.equal(pc.ascii_lower(half), "pm"), pc.add(from_zero, 12), from_zero)
