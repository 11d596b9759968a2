"""Tests and intervals from Student's t."""

from typing import Any

import numpy as np

from fastfit.inputs.checks import real_number
from fastfit.kernels import parallel_map, select, split
from fastfit.results import ConfidenceInterval

_SIDES = {"two-sided": 0, "less": -1, "greater": 1}
_SHARE = 1 << 14  # p-values that are worth a thread's while


def t_pvalue(t: Any, dof: Any, alternative: str = "two-sided") -> Any:
    """The probability of a statistic at least as extreme as t."""
    given = np.empty((2, *np.broadcast(t, dof).shape))
    given[0], given[1] = t, dof
    ts, dofs = given.reshape(2, -1)
    tails, side, kernel = np.empty(len(ts)), _SIDES[alternative], select(0).student_tails
    parallel_map(lambda at: kernel(ts[at], dofs[at], side, tails[at]), split(len(ts), _SHARE))
    return tails.reshape(given.shape[1:])[()]


def slope_pvalues(table: np.ndarray, alternative: str) -> Any:
    """The same for the t of each slope in a table of lines."""
    side, kernel = _SIDES[alternative], select(0).slope_tails
    if table.ndim == 1:
        kernel(table, side, tails := np.empty(1))
        return tails[0]
    order = np.argsort(table.strides[1:])[::-1]  # as memory lies
    table = table.transpose(0, *order + 1)
    lines = table.reshape(len(table), -1)
    if lines.strides[1] != lines.itemsize:
        lines = lines.copy()
    tails = np.empty(lines.shape[1])
    parallel_map(lambda at: kernel(lines[:, at], side, tails[at]), split(len(tails), _SHARE))
    return tails.reshape(table.shape[1:]).transpose(np.argsort(order))


def tail_share(confidence_level: float, alternative: str) -> float:
    """The probability beyond each finite end of an interval."""
    outside = 1 - real_number(confidence_level, "confidence_level", 0, 1)
    return outside / 2 if alternative == "two-sided" else outside


def one_or_two_sided(low: Any, high: Any, alternative: str, limit: float) -> ConfidenceInterval:
    """With the end that the alternative leaves open at -limit or limit."""
    if alternative == "less":
        low = np.where(np.isnan(low), np.nan, -limit)[()]
    if alternative == "greater":
        high = np.where(np.isnan(high), np.nan, limit)[()]
    return ConfidenceInterval(low, high)


def t_interval(
    estimate: Any, stderr: Any, dof: Any, confidence_level: float, alternative: str = "two-sided"
) -> ConfidenceInterval:
    """estimate +- t * stderr."""
    from scipy.special import stdtrit

    dofs, places = np.unique(dof, return_inverse=True)  # a quantile is costly, and a batch has few
    quantiles = -stdtrit(dofs, tail_share(confidence_level, alternative))
    with np.errstate(all="ignore"):
        margin = quantiles[places].reshape(np.shape(dof)) * stderr
        return one_or_two_sided(estimate - margin, estimate + margin, alternative, np.inf)
