"""Permutation tests."""

import numpy as np

from fastfit.inputs.checks import ALTERNATIVES, check_choice
from fastfit.montecarlo.arguments import Choice, prepared, read
from fastfit.montecarlo.maxt import many
from fastfit.montecarlo.orders import Orders
from fastfit.montecarlo.seeds import Seed, draw_key
from fastfit.results import Result
from fastfit.tidy import Keys
from fastfit.typing import Alternative, Data, Field, Floats


class PermutationTestResult(Result):
    """SciPy's fields, whether all rearrangements were taken, and for many columns max-T."""

    _shown = ("statistic", "pvalue", "pvalue_maxt", "n", "exact", "null_distribution")
    statistic: Field
    pvalue: Field
    pvalue_maxt: Floats | None = None
    n: np.int64
    exact: bool
    null_distribution: Floats

    def _table(self) -> tuple[list[Keys], dict[str, object]]:
        fields = {name: getattr(self, name) for name in self.to_dict() if "null" not in name}
        return self._origin.axes(np.shape(self.pvalue), None), fields


def permutation_test(
    x: Data,
    y: Data,
    *,
    statistic: Choice | None = None,
    paired: bool = True,
    n_resamples: float = 9999,
    alternative: Alternative = "two-sided",
    rng: Seed = None,
) -> PermutationTestResult:
    """Test whether paired x and y are independent, or whether two samples have the same law.

    Parameters
    ----------
    x, y : array_like
        Masked rows are skipped. Each column of a 2-D `y` (n by q) is tested.
    statistic : str or callable, optional
        Of pairs "rvalue" (the default), "slope" or "intercept". Of two samples "mean" (the
        default), "median" or "std": that of x less that of y. Or a function `f(x, y)`.
    paired : bool
        Whether to shuffle y against x, or else the values between the two samples.
    n_resamples : int
        If there are no more rearrangements than this, each is taken once.
    alternative : {"two-sided", "less", "greater"}
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    PermutationTestResult
        With `statistic`, `pvalue`, `null_distribution`, `n` and `exact`. For a 2-D `y`,
        `pvalue_maxt` holds the chance of any false rejection among the columns to its level.

    Examples
    --------
    >>> float(permutation_test([5, 6, 7], [1, 2, 3], paired=False, alternative="greater").pvalue)
    0.05
    """
    check_choice(alternative, "alternative", ALTERNATIVES)
    if y is None:
        raise TypeError("y must be an array, not None")
    sources, choice = read(x, y, paired, statistic, "rvalue")
    if sources[-1].batch:
        orders, fields = many(sources, choice, n_resamples, draw_key(rng), alternative)
    else:
        chosen = prepared(sources, choice)
        null = chosen.null(orders := Orders(chosen.samples, n_resamples, draw_key(rng)))
        fields = {
            "statistic": null.in_units(np.array(null.observed)),
            "pvalue": null.pvalue(orders, alternative),
            "null_distribution": null.in_units(null.values),
        }
    return PermutationTestResult(
        **fields, n=np.int64(orders.n), exact=orders.exact, _origin=sources[-1].origin
    )
