"""Dates and durations as counts of a time unit."""

import re
from typing import Literal

import numpy as np

from fastfit.double_double import DoubleDouble
from fastfit.typing import Duration

# What a column holds. Zoned dates are instants; the others are readings of an unknown clock.
Kind = Literal["numbers", "dates", "zoned dates", "durations"]

_SECOND = 10**18
_DAY = 86_400 * _SECOND
_YEAR = _DAY * 3_652_425 // 10_000
# NumPy's codes, in attoseconds.
TIME_UNITS = {
    "Y": _YEAR,
    "M": _YEAR // 12,
    "W": 7 * _DAY,
    "D": _DAY,
    "h": 3_600 * _SECOND,
    "m": 60 * _SECOND,
    **{
        code: _SECOND // 1000**k for k, code in enumerate(("s", "ms", "us", "ns", "ps", "fs", "as"))
    },
}
# The units of a duration in words: NumPy's codes, and those of pandas and Polars that differ.
_WRITTEN = {code: length for code, length in TIME_UNITS.items() if code not in "YM"}
_WRITTEN |= {"w": 7 * _DAY, "d": _DAY, "min": 60 * _SECOND, "day": _DAY, "days": _DAY}
_TERM = r"(\d{1,30})\.?(\d{0,30}) ?([A-Za-z]+) ?"
NOT_A_TIME = np.iinfo(np.int64).min


def _even(dtype: np.dtype) -> np.dtype:
    """A native dtype whose ticks have one length, as calendar months and years do not."""
    if dtype.kind == "M" and np.datetime_data(dtype)[0] in "YM":
        return np.dtype("datetime64[D]")
    return dtype.newbyteorder("=")


def ticks(times: np.ndarray) -> np.ndarray:
    """Dates (since the Unix epoch) or durations as int64 counts of their tick."""
    return times.astype(_even(times.dtype), copy=False).view(np.int64)


def tick_length(dtype: np.dtype, time_unit: str) -> DoubleDouble:
    """The length of a tick in `time_unit`; 1 for numbers."""
    code, count = np.datetime_data(_even(dtype)) if dtype.kind in "mM" else ("generic", 1)
    if code == "generic":
        return 1.0, 0.0
    tick, unit = count * TIME_UNITS[code], TIME_UNITS[time_unit]
    top, bottom = (tick / unit).as_integer_ratio()
    return tick / unit, (tick * bottom - top * unit) / (unit * bottom)


def attoseconds(duration: Duration, name: str) -> int:
    """A positive duration, such as "30D", "1.5h" or "1h30min", as an exact number."""
    length = 0
    if not isinstance(duration, str):
        span = getattr(duration, "asm8", None) or np.timedelta64(
            duration
        )  # pandas' has more digits
        if np.datetime_data(span.dtype)[0] not in ("generic", "Y", "M"):
            length = int(span.view(np.int64)) * sum(map(int, tick_length(span.dtype, "as")))
    elif not re.sub(_TERM, "", duration):
        terms = re.findall(_TERM, duration)
        if all(unit in _WRITTEN for *_, unit in terms):
            length = sum(int(a + b) * _WRITTEN[unit] // 10 ** len(b) for a, b, unit in terms)
    if length <= 0:
        raise ValueError(
            f"{name} must be a positive duration such as '30D', in W, D, h, min, s, ms, us or ns "
            f"(months and years have no one length), not {duration!r}"
        )
    return length


def check_kind(fitted: Kind | None, given: Kind, title: str) -> None:
    """Refuse new values that are not on the axis that a fit was made on, if that is known.

    A plain number beside dates or durations counts units of time.
    """
    if fitted is not None and given not in (fitted, "numbers"):
        raise TypeError(
            f"{title} holds {given}, but the fit was made with {fitted}: convert it to the same"
        )
