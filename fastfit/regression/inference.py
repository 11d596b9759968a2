"""Tests and intervals from Student's t."""

from typing import Any

import numpy as np

from fastfit.inputs.checks import real_number
from fastfit.kernels import parallel_map, split
from fastfit.results import ConfidenceInterval


def t_pvalue(t: Any, dof: Any, alternative: str = "two-sided") -> Any:
    """The probability of a statistic at least as extreme as t."""
    tail = {"two-sided": -np.abs(t), "less": t, "greater": -t}[alternative]
    # p <= (1 + t^2 / dof)^(-dof / 2). On millions of rows that is mostly below the least float,
    # and importing SciPy would take longer than the fit did.
    if np.ndim(tail) == 0 and dof > 1e4 and tail < 0 and dof / 2 * np.log1p(t * t / dof) > 746:
        return np.float64(0)
    from scipy.special import stdtr

    factor = 2 if alternative == "two-sided" else 1
    if np.size(tail) <= 4096:
        return factor * stdtr(dof, tail)
    dofs, tails = (np.ravel(one) for one in np.broadcast_arrays(dof, tail))
    parts = parallel_map(lambda part: stdtr(dofs[part], tails[part]), split(tails.size, 4096))
    return factor * np.concatenate(parts).reshape(np.shape(tail))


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
