"""Pearson's correlation coefficient."""

import numpy as np

from fastfit.inputs.checks import ALTERNATIVES, check_choice
from fastfit.kernels.constants import COUNT, RSS, RVALUE, SLOPE, SXX
from fastfit.regression.inference import one_or_two_sided, t_pvalue, tail_share
from fastfit.regression.paired import PairResult, Pairs, Unpackable
from fastfit.results import ConfidenceInterval, lazy, stored
from fastfit.states.moments import Moments
from fastfit.states.pairs import FitOptions
from fastfit.typing import Alternative, Axis, Data, Field, Floats, NanPolicy, TimeUnit


class Correlation(PairResult, Unpackable):
    """Pearson's r. It unpacks as (statistic, pvalue), as SciPy's does."""

    _fields = ("statistic", "pvalue")
    _shown = ("groups", *_fields, "n")
    _fewest_pairs = 2

    @stored
    def statistic(self) -> Field:
        """r; NaN where x or y is constant."""
        return self._row(RVALUE)

    @property
    def correlation(self) -> Field:
        """SciPy's other name for the statistic."""
        return self.statistic

    @lazy
    def _odds(self) -> Floats:
        """r / sqrt(1 - r**2), from the residuals, so that it keeps its digits as r nears 1."""
        return self._row(SLOPE) * np.sqrt(self._row(SXX)) / np.sqrt(self._row(RSS))

    @lazy
    def pvalue(self) -> Field:
        """Of the t test that r is 0; 1 for two points, whose r is always 1 or -1."""
        dof = self._row(COUNT) - 2
        pvalue = t_pvalue(self._odds * np.sqrt(dof), dof, self._alternative)
        return np.where(dof == 0, np.abs(np.sign(self.statistic)), pvalue)

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval:
        """By Fisher's transformation: atanh(r) is nearly normal, with variance 1 / (n - 3)."""
        from scipy.special import ndtri

        quantile = -ndtri(tail_share(confidence_level, self._alternative))
        with np.errstate(all="ignore"):
            z, margin = np.arcsinh(self._odds), quantile / np.sqrt(self.n - 3.0)
            low, high = (np.where(self.n > 3, np.tanh(z + side * margin), side) for side in (-1, 1))
        return one_or_two_sided(low[()], high[()], self._alternative, 1.0)


def pearsonr(
    x: Data | Moments,
    y: Data | None = None,
    *,
    alternative: Alternative = "two-sided",
    axis: Axis = 0,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    weights: Data | None = None,
    by: Data | None = None,
    time_unit: TimeUnit = "s",
) -> Correlation:
    """Pearson's r of each series along `axis`, of each group in `by`, or of a `Moments` state.

    The options are those of `linregress`.

    Returns
    -------
    Correlation
        It unpacks as (statistic, pvalue).

    Examples
    --------
    >>> import fastfit as ff
    >>> r, p = ff.pearsonr([0, 1, 2, 3, 4], [1, 3, 2, 5, 4])
    >>> print(round(r, 3), round(p, 3))
    0.8 0.104
    """
    check_choice(alternative, "alternative", ALTERNATIVES)
    options = FitOptions("", nan_policy, "raise", time_unit).checked()
    return Correlation._fitted(Pairs(x, y, weights, by, axis, keepdims), options, alternative)
