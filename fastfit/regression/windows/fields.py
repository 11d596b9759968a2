"""The fields of a line that windows can give, and how they follow from a kernel's rows."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fastfit.inputs.checks import check_choice
from fastfit.kernels.constants import COUNT, INTERCEPT, RSS, RVALUE, SLOPE, STDERR, SXX, WEIGHT, X
from fastfit.regression.lines import LineFit
from fastfit.states.lines import Lines


class Field(NamedTuple):
    rows: tuple[int, ...]  # of a table of lines
    is_row: bool = False  # whether the field is its one row
    x: int = 0  # the powers of x and y in its unit
    y: int = 0


FIELDS = {
    "n": Field((COUNT,), True),
    "slope": Field((SLOPE,), True, x=-1, y=1),
    "intercept": Field((INTERCEPT,), True, y=1),
    "rvalue": Field((RVALUE,), True),
    "r2": Field((RVALUE,)),
    "stderr": Field((STDERR,), True, x=-1, y=1),
    "pvalue": Field((COUNT, SLOPE, STDERR)),
    "intercept_stderr": Field((WEIGHT, X, SXX, STDERR), y=1),
    "residual_std": Field((COUNT, RSS, SLOPE), y=1),
}


class Request(NamedTuple):
    """The wanted fields, and the rows that a kernel must write for them."""

    names: tuple[str, ...]  # in the order of FIELDS, which is that of their rows
    places: tuple[tuple[str, int], ...]  # in the user's order, with their index in `names`
    rows: tuple[int, ...]
    bits: int
    is_plain: bool  # whether the rows are the fields

    def with_row(self, row: int) -> "Request":
        rows = tuple(sorted({*self.rows, row}))
        return self._replace(rows=rows, bits=self.bits | 1 << row, is_plain=False)


def request_for(stats: str | Iterable[str]) -> Request:
    try:
        return _request((stats,) if isinstance(stats, str) else tuple(stats))
    except TypeError:
        raise TypeError(f"stats must be names out of {list(FIELDS)}, not {stats!r}") from None


@lru_cache(maxsize=64)
def _request(stats: tuple[str, ...]) -> Request:
    if not stats:
        raise ValueError(f"stats is empty: name at least one of {list(FIELDS)}")
    for name in stats:
        check_choice(name, "each of stats", FIELDS)
    names = tuple(name for name in FIELDS if name in stats)
    rows = tuple(sorted({row for name in names for row in FIELDS[name].rows}))
    places = tuple((name, names.index(name)) for name in stats)
    is_plain = all(FIELDS[name].is_row for name in names)
    return Request(names, places, rows, sum(1 << row for row in rows), is_plain)


class WindowFit(LineFit):
    """A line's formulas, on some rows of a table."""

    _lines = Lines.empty()  # for its scale of 1
    _rows: dict[int, np.ndarray]

    def _row(self, row: int) -> Any:
        return self._rows[row]

    @property
    def _stderr(self) -> Any:
        return self._rows[STDERR]

    def field(self, name: str) -> Any:
        rows, is_row, *_ = FIELDS[name]
        return self._rows[rows[0]] if is_row else getattr(self, name)
