"""What reads as numbers and yet is no observation: fill values, dates in digits, and totals."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa

from fastfit.cli.reading.cells import looks_numeric
from fastfit.cli.reading.spelling import NONE

# Written for "no measurement". The last are those of NetCDF, climate models and rasters.
_CUSTOMARY = (
    *(-99, -99.9, -99.99, -999, -999.9, -999.99, -999.25, -9999, -9999.9, -99999, -999999),
    *(999.9, 9999, 9999.9, 99999, 999999, -32767, -32768),
    *(9.96921e36, -9.96921e36, 1e20, -1e30, -1e34, -3.4028234e38),
)
# As they are written, and as they come out of a float32.
_FILLS = frozenset([*_CUSTOMARY, *np.array(_CUSTOMARY, np.float32).tolist(), -3.4028235e38])

_TOTAL = re.compile(r"(?i)(?P<sure>grand |sub-?)?totals?(?: \(.*\))?[:*]?|(?P<sum>sum|all):?")
_SEEMS_TOTAL = "seems to hold totals; remove it, or move it among the rows if it is an observation"
_STATISTIC = re.compile(r"(?i)(mean|average|median|min|max|count):?")
_MOST_FOOTNOTES = 50


@dataclass(frozen=True)
class Extent:
    """The range of a column without its fill values. Extents add up, so all rows have a say."""

    low: float = math.inf
    high: float = -math.inf
    fills: dict[float, str] = field(default_factory=dict)  # each with a file that holds it
    like_dates: bool = True

    @classmethod
    def of(cls, values: np.ndarray, file: str) -> Self:
        if not len(values):
            return cls()
        low, high = float(values.min()), float(values.max())
        if low not in _FILLS and high not in _FILLS:  # one between other values is not far
            return cls(low, high, {}, _like_dates(values, low, high))
        filled = np.isin(values, list(_FILLS))
        rest, fills = cls.of(values[~filled], file), np.unique(values[filled]).tolist()
        return cls(rest.low, rest.high, dict.fromkeys(fills, file), rest.like_dates)

    def __add__(self, other: "Extent") -> "Extent":
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Extent(low, high, other.fills | self.fills, self.like_dates and other.like_dates)

    def refuse_fills(self, column: str) -> None:
        """Far is beyond the others by their spread (thrice, upward, where tails are long), and by
        half its own size. The only negative value of a column is far too."""
        spread = self.high - self.low
        for fill, file in self.fills.items():
            distance = max(self.low - fill, fill - self.high)
            near = max(spread * (3 if fill > 0 else 1), abs(fill) / 2)
            if distance > near or fill < 0 <= self.low:
                value = str(fill).removesuffix(".0")
                others = f"{self.low:g} to {self.high:g}" if spread >= 0 else "there are none"
                raise ValueError(
                    f"{file}: column {column!r} holds {value}, a customary mark for a gap, far from"
                    f" its other values ({others}); skip such rows with --na={value}, or keep them"
                    f" with --na {NONE}"
                )

    def refuse_dates(self, column: str) -> None:
        """As a number, 20240201 is 70 after 20240131."""
        if self.like_dates and self.low <= self.high:
            layout = "%Y%m%d%H%M%S"[: len(f"{self.low:.0f}") - 2]
            raise ValueError(
                f"column {column!r} seems to hold dates, such as {self.low:.0f}; read them so with"
                f" --date-format {layout}, or as numbers with --date-format {NONE}"
            )


def _like_dates(values: np.ndarray, low: float, high: float) -> bool:
    """Whether all are YYYYMM, or all go on with the day, the hour, ..., from 1800 to 2099."""
    digits = len(f"{high:.0f}")
    year = 10.0 ** (digits - 4)
    if digits not in (6, 8, 10, 12, 14) or not 1800 * year < low <= high < 2100 * year:
        return False
    limits = [(1, 12), (1, 31), (0, 23), (0, 59), (0, 59)][: digits // 2 - 2]
    return all(
        np.isin(part // 100**k % 100, range(least, most + 1)).all() and not (part % 1).any()
        for part in (values[:64], values[64:])  # the first few nearly always tell
        for k, (least, most) in enumerate(reversed(limits))
    )


def totals(
    batch: pa.RecordBatch | pa.Table, names: Sequence[str], used: Sequence[int], *, at_end: bool
) -> str:
    """A complaint if the first or last row is marked as totals, footnotes and statistics aside.

    A plain "Total" that recurs in its column is a category like the others, and so are "sum"
    and "all" anywhere but in the very last row.
    """
    may_be_sum = at_end
    for row in range(len(batch))[:: -1 if at_end else 1][:_MOST_FOOTNOTES]:
        cells = [column[row].as_py() for column in batch.columns]
        texts = ["" if cell is None else str(cell).strip() for cell in cells]
        for name, cell, text, column in zip(names, cells, texts, batch.columns, strict=True):
            if not (marked := _TOTAL.fullmatch(text)) or (marked["sum"] and not may_be_sum):
                continue
            if marked["sure"] or column.to_pylist().count(cell) == 1:
                return f"the row with {cell!r} in column {name!r} {_SEEMS_TOTAL}"
        if any(map(_STATISTIC.fullmatch, texts)):
            may_be_sum = False
        elif sum(map(bool, texts)) > 1 and any(looks_numeric(texts[i]) for i in used):
            break
    return ""
