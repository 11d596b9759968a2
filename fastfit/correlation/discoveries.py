"""The false discovery rate of many tests."""

from typing import Literal

import numpy as np

from fastfit.inputs.checks import check_choice
from fastfit.inputs.columns import as_column
from fastfit.typing import Data, Floats


def fdr(pvalues: Data, *, method: Literal["bh", "by"] = "bh") -> Floats:
    """Adjust p-values, so that those up to q have a false discovery rate of q at most.

    Parameters
    ----------
    pvalues : array of any shape
        All of them are one family of tests. NaN and masked entries are not counted.
    method : {"bh", "by"}
        Benjamini and Hochberg (1995), for independent or positively dependent tests; or Benjamini
        and Yekutieli (2001), for any dependence.

    Returns
    -------
    ndarray
        The q-values, in the same shape, with NaN for the entries that were not counted.

    Examples
    --------
    >>> fdr([0.01, 0.04, float("nan"), 0.03]).tolist()
    [0.03, 0.04, nan, 0.04]
    """
    check_choice(method, "method", ("bh", "by"))
    column = as_column(pvalues, "pvalues")
    values = column.reals()
    counted = ~np.isnan(values) if column.masked is None else ~(np.isnan(values) | column.masked)
    tests = values[counted].astype(np.float64, copy=False)
    order, m = np.argsort(tests), len(tests)
    rising, ranks = tests[order], np.arange(1.0, m + 1)
    if m and (rising[0] < 0 or rising[-1] > 1):
        raise ValueError(f"pvalues must lie from 0 to 1, not {rising[0 if rising[0] < 0 else -1]}")
    # The q-value of rank i is the least of p[j] m / j over j >= i.
    rising *= m * (np.sum(1 / ranks) if method == "by" else 1)
    rising /= ranks
    tests[order] = np.minimum.accumulate(rising[::-1])[::-1].clip(max=1)
    adjusted = np.full(values.shape, np.nan)
    adjusted[counted] = tests
    return adjusted
