"""Tests and intervals from Student's t."""

from typing import get_args

import numpy as np

from fastfit.backends import parallel_map, select, split
from fastfit.inputs.checks import real_number
from fastfit.results import ConfidenceInterval
from fastfit.typing import Alternative, Field, IntervalKind

INTERVAL_KINDS = get_args(IntervalKind)
_SIDES = {"two-sided": 0, "less": -1, "greater": 1}
_SHARE = 1 << 14  # p-values that are worth a thread's while


def t_pvalue(t: Field, dof: Field, alternative: Alternative = "two-sided") -> Field:
    """The probability of a statistic at least as extreme as t."""
    side, kernel = _SIDES[alternative], select(0).student_tails
    shape: tuple[int, ...] = np.broadcast(t, dof).shape
    found, dofs = np.empty(shape), np.empty(shape)
    found[...], dofs[...] = t, dof
    tails, dofs = found.reshape(-1), dofs.reshape(-1)
    parallel_map(lambda at: kernel(tails[at], dofs[at], side, tails[at]), split(found.size, _SHARE))
    return found[()]


def tail_share(confidence_level: float, alternative: Alternative) -> float:
    """The probability beyond each finite end of an interval."""
    outside = 1 - real_number(confidence_level, "confidence_level", 0, 1)
    return outside / 2 if alternative == "two-sided" else outside


def one_or_two_sided(
    low: Field, high: Field, alternative: Alternative, limit: float
) -> ConfidenceInterval:
    """With the end that the alternative leaves open at -limit or limit."""
    if alternative == "less":
        low = np.where(np.isnan(low), np.nan, -limit)[()]
    if alternative == "greater":
        high = np.where(np.isnan(high), np.nan, limit)[()]
    return ConfidenceInterval(low, high)


def t_interval(
    estimate: float | Field,
    stderr: Field,
    dof: Field,
    confidence_level: float,
    alternative: Alternative = "two-sided",
) -> ConfidenceInterval:
    """estimate +- t * stderr."""
    from scipy.special import stdtrit

    dofs, places = np.unique(dof, return_inverse=True)  # a quantile is costly, and a batch has few
    quantiles = -stdtrit(dofs, tail_share(confidence_level, alternative))
    with np.errstate(all="ignore"):
        margin = quantiles[places].reshape(np.shape(dof)) * stderr
        return one_or_two_sided(estimate - margin, estimate + margin, alternative, np.inf)
