"""The permutation test of Pearson's r."""

import math
from functools import cache
from itertools import permutations

import numpy as np

from fastfit.backends import select
from fastfit.inputs.checks import ALTERNATIVES, check_choice, whole_number
from fastfit.memory import reserve
from fastfit.montecarlo.resamples import BUDGET, OVERHEAD
from fastfit.montecarlo.sample import Sample
from fastfit.montecarlo.schedule import LARGEST_SAMPLE, MOST_REPEATS, in_parallel
from fastfit.montecarlo.seeds import Seed, draw_key
from fastfit.montecarlo.sums import MEANS, ORIGINS, SQUARES
from fastfit.montecarlo.ties import tie_slack
from fastfit.results import Result
from fastfit.typing import Alternative, Data, Floats, Integers

_COPIED_ROWS = 1 << 19  # up to here, each thread shuffles a copy of y
_TABLED_ROWS = 8  # whose orders come from one matrix product


class PermutationTestResult(Result):
    """SciPy's fields, and whether all orders were enumerated."""

    _shown = ("statistic", "pvalue", "n", "exact", "null_distribution")
    statistic: np.float64
    pvalue: np.float64
    n: np.int64
    exact: bool
    null_distribution: Floats


def permutation_test(
    x: Data,
    y: Data,
    *,
    n_resamples: int = 9999,
    alternative: Alternative = "two-sided",
    rng: Seed = None,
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

    observed, pvalue = sample.statistic("rvalue", sample.sums).item(), math.nan
    if math.isnan(observed):
        null.fill(np.nan)
    else:
        if exact:
            _enumerate(_centred(sample, 0), _centred(sample, 1), null)
        else:
            (_shuffle if sample.n <= _COPIED_ROWS else _shuffle_long)(sample, key, null)
        null /= np.sqrt(sample.sums[SQUARES]).prod()
        null.clip(-1.0, 1.0, out=null)
        # By r's range and not by r itself: ties at r = 0 are ties too.
        slack = tie_slack(1.0, sample.blur(), 1 / math.sqrt(sample.n - 1))
        pvalue = _pvalue(null, observed, slack, alternative, exact)
    return PermutationTestResult(
        statistic=np.float64(observed),
        pvalue=np.float64(pvalue),
        n=np.int64(sample.n),
        exact=exact,
        null_distribution=null,
    )


def _pvalue(
    null: Floats, observed: float, slack: float, alternative: Alternative, exact: bool
) -> float:
    """Among random orders the observed one counts as one more, so that p is never 0."""
    less, greater = (
        (int(np.count_nonzero(tail)) + (not exact)) / (len(null) + (not exact))
        for tail in (null <= observed + slack, null >= observed - slack)
    )
    return {"less": less, "greater": greater}.get(alternative, min(2 * min(less, greater), 1))


def _centred(sample: Sample, axis: int) -> Floats:
    """All of x (axis 0) or y (axis 1), less its mean."""
    whole, start = reserve((sample.n,), "shuffling all the pairs", "test a part of them"), 0
    for block, rows in enumerate(sample.counts):
        part = (sample.x, sample.y)[axis].fill(block, whole[start : start + rows])
        part -= sample.sums[ORIGINS].item(axis)
        part -= sample.sums[MEANS].item(axis)
        start += rows
    return whole


def _shuffle(sample: Sample, key: int, out: Floats) -> None:
    """Add the product of x and a random order of y to each of `out`."""
    kernels, x, y = select(sample.n * len(out)), _centred(sample, 0), _centred(sample, 1)

    def shuffle(span: slice) -> None:
        kernels.shuffle_products(key, 0, span.start, x, y.copy(), out[span])

    for _ in in_parallel(shuffle, BUDGET.spans(sample.n + OVERHEAD, len(out))):
        pass


def _shuffle_long(sample: Sample, key: int, out: Floats) -> None:
    """One copy of y, shuffled a block of x at a time: no more memory than an order takes."""
    kernels, pool = select(sample.n * len(out)), _centred(sample, 1)
    space = np.empty(max(sample.counts))
    for repeat in range(len(out)):
        rest, product = pool, out[repeat : repeat + 1]
        for block, rows in enumerate(sample.counts):
            x = sample.x.fill(block, space[:rows])
            x -= sample.sums[ORIGINS].item(0)  # as y sums to 0, the rest of the mean adds nothing
            kernels.shuffle_products(key, block, repeat, x, rest, product)
            rest = rest[rows:]


def _enumerate(x: Floats, y: Floats, out: Floats) -> None:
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
def _order_tables(count: int) -> tuple[Integers, Integers]:
    """Rows of y and columns of x that make every pairing once: y chooses the first rows' partners,
    and the last five rows of x take every order."""
    rows, first = range(count), max(count - 5, 0)
    of_y = [(*chosen, *sorted({*rows} - {*chosen})) for chosen in permutations(rows, first)]
    of_x = [(*rows[:first], *order) for order in permutations(rows[first:])]
    return np.array(of_y), np.array(of_x).T.copy()
