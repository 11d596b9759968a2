"""The permutation test of Pearson's r."""

import math
from functools import cache
from itertools import permutations
from typing import Any

import numpy as np

from fastfit.backends import select
from fastfit.inputs.checks import ALTERNATIVES, check_choice, whole_number
from fastfit.memory import reserve
from fastfit.montecarlo.resamples import BUDGET, OVERHEAD
from fastfit.montecarlo.sample import Sample
from fastfit.montecarlo.schedule import LARGEST_SAMPLE, MOST_REPEATS
from fastfit.montecarlo.seeds import draw_key
from fastfit.results import Result

# SciPy's 100 roundings, but of r's range and not of r itself: ties at r = 0 are ties too.
_TIE = 100 * math.ulp(1.0)
_COPIED_ROWS = 1 << 19  # up to here, each thread shuffles a copy of y
_TABLED_ROWS = 8

Shifts = tuple[tuple[float, ...], ...]  # for x and y: an origin, a mean and a factor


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
    key = draw_key(sample.kernels, rng)

    _, x0, y0, mx, my, xx, yy, xy = sample.sums.ravel().tolist()
    observed = pvalue = math.nan
    if xx > 0 and yy > 0:
        # Centred and of length 1, so that r is the product of x and y.
        shifts = (x0, mx, 1 / math.sqrt(xx)), (y0, my, 1 / math.sqrt(yy))
        observed = min(max(xy / (math.sqrt(xx) * math.sqrt(yy)), -1.0), 1.0)
        if exact:
            _enumerate(_standardised(sample, 0, shifts), _standardised(sample, 1, shifts), null)
        else:
            (_shuffle if sample.n <= _COPIED_ROWS else _shuffle_long)(sample, shifts, key, null)
        tails = np.empty(2)
        sample.kernels.count_tails(null, observed - _TIE, observed + _TIE, tails)
        less, greater = tails.tolist()
        # Among random orders the observed one counts as one more, so that p is never 0.
        extreme = {"less": less, "greater": greater}.get(alternative, min(less, greater))
        pvalue = (extreme + (not exact)) / (len(null) + (not exact))
        pvalue = min(2 * pvalue, 1) if alternative == "two-sided" else pvalue
    else:
        null.fill(np.nan)
    return PermutationTestResult(
        statistic=np.float64(observed),
        pvalue=np.float64(pvalue),
        n=np.int64(sample.n),
        exact=exact,
        null_distribution=null,
    )


def _standardised(sample: Sample, axis: int, shifts: Shifts) -> np.ndarray:
    whole, start = reserve((sample.n,), "shuffling all the pairs", "test a part of them"), 0
    for block, rows in enumerate(sample.counts):
        sample.fill(whole[start : start + rows], axis, block, shifts[axis])
        start += rows
    return whole


def _shuffle(sample: Sample, shifts: Shifts, key: int, out: np.ndarray) -> None:
    kernels = select(sample.n * len(out))
    x, y = _standardised(sample, 0, shifts), _standardised(sample, 1, shifts)
    BUDGET.run(
        lambda span: kernels.shuffle_products(key, 0, span.start, x, y.copy(), out[span]),
        sample.n + OVERHEAD,
        len(out),
    )


def _shuffle_long(sample: Sample, shifts: Shifts, key: int, out: np.ndarray) -> None:
    """One copy of y, shuffled a block of x at a time: no more memory than an order takes."""
    kernels, pool = select(sample.n * len(out)), _standardised(sample, 1, shifts)
    space = np.empty(max(sample.counts))
    for repeat in range(len(out)):
        rest, product = pool, out[repeat : repeat + 1]
        for block, rows in enumerate(sample.counts):
            sample.fill(space[:rows], 0, block, shifts[0])
            kernels.shuffle_products(key, block, repeat, space[:rows], rest, product)
            rest = rest[rows:]


def _enumerate(x: np.ndarray, y: np.ndarray, out: np.ndarray) -> None:
    """Every order: the first rows' partners one choice at a time, the last rows' from tables."""
    looped = max(len(x) - _TABLED_ROWS, 0)
    of_y, of_x = _order_tables(len(x) - looped)
    factors, choices = x[looped:][of_x], permutations(range(len(x)), looped)
    for chosen, products in zip(choices, out.reshape(-1, len(of_y), of_x.shape[1]), strict=True):
        others = np.delete(y, chosen) if looped else y
        np.matmul(others[of_y], factors, out=products)
        if looped:
            products += x[:looped] @ y[list(chosen)]


@cache
def _order_tables(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows of y and columns of x that make every pairing once: y chooses the first rows' partners,
    and the last five rows of x take every order."""
    rows, first = range(count), max(count - 5, 0)
    of_y = [(*chosen, *sorted({*rows} - {*chosen})) for chosen in permutations(rows, first)]
    of_x = [(*rows[:first], *order) for order in permutations(rows[first:])]
    return np.array(of_y), np.array(of_x).T.copy()
