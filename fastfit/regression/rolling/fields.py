"""The fields that windows can give, and how they follow from a kernel's rows."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from fastfit.inputs.checks import check_choice
from fastfit.kernels import constants as field
from fastfit.regression.inference import t_pvalue
from fastfit.typing import Floats

OLSStatistic = Literal["n", "coef", "intercept", "r2", "stderr", "residual"]
LineStatistic = Literal[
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
    column: int = 0  # which regressor x is


_OF_LINE = {
    "n": Formula((field.COUNT,)),
    "slope": Formula((field.SLOPE,), x=-1, y=1),
    "intercept": Formula((field.INTERCEPT,), y=1),
    "rvalue": Formula((field.RVALUE,)),
    "r2": Formula((field.RVALUE,), np.square),
    "stderr": Formula((field.STDERR,), x=-1, y=1),
    "pvalue": Formula((field.WEIGHT, field.SLOPE, field.STDERR), _pvalue),
    "intercept_stderr": Formula(
        (field.WEIGHT, field.X, field.SXX, field.STDERR), _intercept_stderr, y=1
    ),
    "residual_std": Formula((field.WEIGHT, field.RSS, field.SLOPE), _residual_std, y=1),
}
_OF_OLS = {
    "n": _OF_LINE["n"],
    "coef": _OF_LINE["slope"],
    "intercept": _OF_LINE["intercept"],
    "r2": _OF_LINE["r2"],
    "stderr": _OF_LINE["stderr"],
    "residual": Formula((field.RESIDUAL_ROW,), y=1),
}


class Request(NamedTuple):
    """The wanted fields, and the rows that the kernel must write for them."""

    formulas: tuple[Formula, ...]  # in the order of their rows; one for each regressor
    places: tuple[tuple[str, int | slice], ...]  # the names in the user's order, and their formulas
    rows: tuple[tuple[int, int], ...]  # each with the number of its regressor
    is_plain: bool  # whether the rows are the fields
    of_line: bool

    @property
    def bits(self) -> int:
        return sum({1 << row for row, _ in self.rows})

    def with_row(self, row: int) -> "Request":
        return self._replace(rows=tuple(sorted({*self.rows, (row, 0)})), is_plain=False)


def request_for(stats: str | Iterable[str], p: int | None) -> Request:
    """For a fit on p columns, or with None for a line."""
    try:
        return _request((stats,) if isinstance(stats, str) else tuple(stats), p)
    except TypeError:
        known = list(_OF_OLS if p else _OF_LINE)
        raise TypeError(f"stats must be names out of {known}, not {stats!r}") from None


@lru_cache(maxsize=64)
def _request(stats: tuple[str, ...], p: int | None) -> Request:
    known, formulas, places = _OF_OLS if p else _OF_LINE, list[Formula](), dict[str, int | slice]()
    if not stats:
        raise ValueError(f"stats is empty: name at least one of {list(known)}")
    for name in stats:
        check_choice(name, "each of stats", known)
    for name in filter(stats.__contains__, known):
        each, first = p if p and known[name].x else 0, len(formulas)
        places[name] = slice(first, first + each) if each else first
        formulas += [known[name]._replace(column=j) for j in range(each or 1)]
    rows = tuple(sorted({(row, one.column) for one in formulas for row in one.rows}))
    is_plain = not any(formula.of_rows for formula in formulas)
    return Request(tuple(formulas), tuple((s, places[s]) for s in stats), rows, is_plain, not p)
