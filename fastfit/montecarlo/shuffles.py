"""The permutation test of Pearson's r."""

import math
from functools import cache
from itertools import accumulate, permutations
from typing import Any

import numpy as np

from fastfit.inputs.checks import ALTERNATIVES, check_choice, whole_number
from fastfit.kernels import select
from fastfit.memory import reserve
from fastfit.montecarlo.resamples import BUDGET, OVERHEAD
from fastfit.montecarlo.sample import Sample
from fastfit.montecarlo.schedule import LARGEST_SAMPLE, MOST_REPEATS, feed
from fastfit.montecarlo.seeds import draw_key
from fastfit.montecarlo.sums import MEANS, ORIGINS, SQUARES
from fastfit.results import Result

# SciPy's 100 roundings, but of r's range and not of r itself: ties at r = 0 are ties too.
_TIE = 100 * np.finfo(np.float64).eps
_COPIED_ROWS = 1 << 19  # up to here, each thread shuffles a copy of y
_TABLED_ROWS = 7


class PermutationTestResult(Result):
    """SciPy's fields, and whether all orders were enumerated."""

    _shown = ("statistic", "pvalue", "n", "exact", "null_distribution")
    statistic: np.float64
    pvalue: np.float64
    n: np.int64
    exact: bool
    null_distribution: np.ndarray


def permutation_test(
    x: Any, y: Any, *, n_resamples: int = 9999, alternative: str = "two-sided", rng: Any = None
) -> PermutationTestResult:
    """Test whether x and y are independent, by how r compares with that of shuffled pairings.

    If there are no more than `n_resamples` orders, each is taken once. Masked rows are skipped.
    """
    check_choice(alternative, "alternative", ALTERNATIVES)
    sample = Sample(x, y)
    whole_number(sample.n, "the number of pairs", 2, LARGEST_SAMPLE)
    orders = math.factorial(min(sample.n, 20))  # 20! is more than can be asked for
    if not (isinstance(n_resamples, float) and n_resamples == math.inf):
        n_resamples = whole_number(n_resamples, "n_resamples", most=MOST_REPEATS)
    exact = n_resamples >= orders
    null = reserve((min(n_resamples, orders),), f"n_resamples={n_resamples:,}", "ask for fewer")
    key = draw_key(rng)

    observed, pvalue = sample.statistic("rvalue", sample.sums)[0], math.nan
    if math.isnan(observed):
        null.fill(np.nan)
    else:
        if exact:
            _enumerate(_standardised(sample, 0), _standardised(sample, 1), null)
        else:
            (_shuffle if sample.n <= _COPIED_ROWS else _shuffle_long)(sample, key, null)
        null.clip(-1, 1, out=null)
        # Among random orders the observed one counts as one more, so that p is never 0.
        less, greater = (
            (np.count_nonzero(extreme) + (not exact)) / (len(null) + (not exact))
            for extreme in (null <= observed + _TIE, null >= observed - _TIE)
        )
        two_sided = min(2 * less, 2 * greater, 1)
        pvalue = {"less": less, "greater": greater, "two-sided": two_sided}[alternative]
    return PermutationTestResult(
        statistic=observed,
        pvalue=np.float64(pvalue),
        n=np.int64(sample.n),
        exact=exact,
        null_distribution=null,
    )


def _standardised_block(sample: Sample, axis: int, block: int) -> np.ndarray:
    """Centred and of length 1 over all blocks, so that r is the product of x and y."""
    sums, values = sample.sums[:, 0], sample.column(axis, block)
    values -= sums[ORIGINS][axis]
    values -= sums[MEANS][axis]
    values *= 1 / math.sqrt(sums[SQUARES][axis])
    return values


def _standardised(sample: Sample, axis: int) -> np.ndarray:
    whole = reserve((sample.n,), f"shuffling {sample.n:,} pairs", "test a part of them")
    for block, stop in enumerate(accumulate(sample.counts)):
        whole[stop - sample.counts[block] : stop] = _standardised_block(sample, axis, block)
    return whole


def _shuffle(sample: Sample, key: int, out: np.ndarray) -> None:
    kernels, x, y = select(sample.n * len(out)), _standardised(sample, 0), _standardised(sample, 1)
    feed(
        lambda span: kernels.shuffle_products(key, 0, span.start, x, y.copy(), out[span]),
        BUDGET.spans(sample.n + OVERHEAD, len(out)),
        lambda _: None,
    )


def _shuffle_long(sample: Sample, key: int, out: np.ndarray) -> None:
    """One copy of y, shuffled a block of x at a time: no more memory than an order takes."""
    kernels, pool = select(sample.n * len(out)), _standardised(sample, 1)
    for repeat in range(len(out)):
        for block, stop in enumerate(accumulate(sample.counts)):
            x = _standardised_block(sample, 0, block)
            rest, product = pool[stop - len(x) :], out[repeat : repeat + 1]
            kernels.shuffle_products(key, block, repeat, x, rest, product)


def _enumerate(x: np.ndarray, y: np.ndarray, out: np.ndarray) -> None:
    """Every order: the first rows' partners one choice at a time, the last rows' from a table."""
    looped = max(len(x) - _TABLED_ROWS, 0)
    tails = x[looped:][_orders(len(x) - looped)]
    choices = permutations(range(len(x)), looped)
    for chosen, products in zip(choices, out.reshape(-1, len(tails)), strict=True):
        others = [row for row in range(len(x)) if row not in chosen]
        products[:] = tails @ y[others] + x[:looped] @ y[list(chosen)]


@cache
def _orders(count: int) -> np.ndarray:
    return np.array(list(permutations(range(count))))
