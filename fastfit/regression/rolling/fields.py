"""The fields of a line that windows can give, and how they follow from a kernel's rows."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from fastfit.inputs.checks import check_choice
from fastfit.kernels.constants import COUNT, INTERCEPT, RSS, RVALUE, SLOPE, STDERR, SXX, WEIGHT, X
from fastfit.regression.inference import t_pvalue
from fastfit.typing import Floats

Statistic = Literal[
    "n",
    "slope",
    "intercept",
    "rvalue",
    "r2",
    "stderr",
    "pvalue",
    "intercept_stderr",
    "residual_std",
]


def _pvalue(n: Floats, slope: Floats, stderr: Floats) -> Floats:
    return np.asarray(t_pvalue(slope / stderr, np.maximum(n - 2, 0)))


def _intercept_stderr(weight: Floats, mean: Floats, sxx: Floats, stderr: Floats) -> Floats:
    return stderr * np.sqrt(sxx / weight + mean**2)


def _residual_std(n: Floats, rss: Floats, slope: Floats) -> Floats:
    return np.where((n > 2) & np.isfinite(slope), np.sqrt(rss / (n - 2)), np.nan)


class Formula(NamedTuple):
    rows: tuple[int, ...]  # of the kernel's
    of_rows: Callable[..., Floats] | None = None  # None if the field is its one row
    x: int = 0  # the powers of x and y in its unit
    y: int = 0


FORMULAS = {
    "n": Formula((COUNT,)),
    "slope": Formula((SLOPE,), x=-1, y=1),
    "intercept": Formula((INTERCEPT,), y=1),
    "rvalue": Formula((RVALUE,)),
    "r2": Formula((RVALUE,), np.square),
    "stderr": Formula((STDERR,), x=-1, y=1),
    "pvalue": Formula((COUNT, SLOPE, STDERR), _pvalue),
    "intercept_stderr": Formula((WEIGHT, X, SXX, STDERR), _intercept_stderr, y=1),
    "residual_std": Formula((COUNT, RSS, SLOPE), _residual_std, y=1),
}


class Request(NamedTuple):
    """The wanted fields, and the rows that the kernel must write for them."""

    formulas: tuple[Formula, ...]  # in the order of FORMULAS, which is that of their rows
    places: tuple[tuple[str, int], ...]  # the names in the user's order, with their formula's index
    rows: tuple[int, ...]
    bits: int  # of the rows
    is_plain: bool  # whether the rows are the fields

    def with_row(self, row: int) -> "Request":
        rows = tuple(sorted({*self.rows, row}))
        return self._replace(rows=rows, bits=self.bits | 1 << row, is_plain=False)


def request_for(stats: str | Iterable[str]) -> Request:
    try:
        return _request((stats,) if isinstance(stats, str) else tuple(stats))
    except TypeError:
        raise TypeError(f"stats must be names out of {list(FORMULAS)}, not {stats!r}") from None


@lru_cache(maxsize=64)
def _request(stats: tuple[str, ...]) -> Request:
    if not stats:
        raise ValueError(f"stats is empty: name at least one of {list(FORMULAS)}")
    for name in stats:
        check_choice(name, "each of stats", FORMULAS)
    names = [name for name in FORMULAS if name in stats]
    formulas = tuple(FORMULAS[name] for name in names)
    rows = tuple(sorted({row for formula in formulas for row in formula.rows}))
    places = tuple((name, names.index(name)) for name in stats)
    is_plain = not any(formula.of_rows for formula in formulas)
    return Request(formulas, places, rows, sum(1 << row for row in rows), is_plain)
