"""The bootstrap and permutation tests.

The contenders draw different numbers, so their answers must agree within a few Monte Carlo standard
errors, which each case gives as "stderr". The statistic of the data themselves has none.
"""

from functools import partial

import numba
import numpy as np
from scipy import special, stats

import fastfit as ff
from bench import loops
from bench.cases.montecarlo import CHUNK
from bench.table import LOOP, case

RESAMPLES = 9999


def interval(result):
    return *result.confidence_interval, result.standard_error


def bca(observed, drawn, left_out):
    """Efron's interval at 95%, and the standard error."""
    bias = special.ndtri(((drawn < observed).mean() + (drawn <= observed).mean()) / 2)
    gaps = left_out.mean() - left_out
    acceleration = (gaps**3).sum() / (6 * (gaps @ gaps) ** 1.5)
    z = bias + special.ndtri([0.025, 0.975])
    return *np.quantile(drawn, special.ndtr(bias + z / (1 - acceleration * z))), drawn.std(ddof=1)


def bootstrap(data, ours, theirs, of_rows=None, vectorized=True):
    """`of_rows(data, rows)` is the statistic for the compiled loop."""
    n, options = data.shape[-1], {"n_resamples": RESAMPLES, "rng": 1}
    samples = tuple(np.atleast_2d(data))
    scipys = {"paired": len(samples) > 1, "vectorized": vectorized, "batch": CHUNK // n}

    def stderr(low, high, spread):
        """A 2.5% quantile has 2.7 spreads / sqrt(resamples), and BCa's estimate of the bias adds to
        that. A standard deviation has 0.7."""
        return [factor * spread / np.sqrt(RESAMPLES) for factor in (3.5, 3.5, 0.7)]

    return {
        "fastfit": lambda: interval(ff.bootstrap(*samples, statistic=ours, **options)),
        "SciPy": lambda: interval(stats.bootstrap(samples, theirs, **scipys, **options)),
        LOOP: lambda: bca(of_rows(data, np.arange(n)), *loops.resampled(of_rows, data, RESAMPLES)),
        "stderr": stderr,
    }


def slope(x, y, axis=-1):
    dx = x - x.mean(axis, keepdims=True)
    return np.vecdot(dx, y) / np.vecdot(dx, dx)


@loops.serial
def slope_of_rows(data, rows):
    sx = sy = sxx = sxy = 0.0
    for row in rows:
        a, b = data[0, row], data[1, row]
        sx, sy, sxx, sxy = sx + a, sy + b, sxx + a * a, sxy + a * b
    return (len(rows) * sxy - sx * sy) / (len(rows) * sxx - sx * sx)


@case("BCa bootstrap of a slope, 1,000 points", peers=["SciPy", LOOP], target=35)
def bootstrap_1000(rng):
    x = 10 * rng.normal(size=1000)
    data = np.array([x, 2 * x + 10 * rng.normal(size=1000)])
    return bootstrap(data, "slope", slope, slope_of_rows)


@loops.serial
def median_of_rows(ordered, rows):
    """From how often each of the sorted values was drawn."""
    counts = np.zeros(len(ordered), np.int32)
    for row in rows:
        counts[row] += 1
    running = counts.cumsum()
    low, high = np.searchsorted(running, ((len(rows) + 1) // 2, len(rows) // 2 + 1))
    return (ordered[low] + ordered[high]) / 2


@case("BCa bootstrap of a median, 1,000 points", peers=["SciPy", LOOP], target=10)
def bootstrap_median(rng):
    x = rng.normal(size=1000)

    def loop():
        return bca(np.median(x), *loops.resampled(median_of_rows, np.sort(x), RESAMPLES))

    return bootstrap(x, "median", np.median) | {LOOP: loop}


@case("BCa bootstrap of np.var, 1,000 points", peers=["SciPy"])
def bootstrap_function(rng):
    return bootstrap(rng.normal(size=1000), np.var, np.var)


@numba.njit
def huber(x):
    """Five steps toward Huber's estimate of location."""
    centre = x.mean()
    for _ in range(5):
        pull = 0.0
        for value in x:
            pull += min(max(value - centre, -1.345), 1.345)
        centre += pull / len(x)
    return centre


@case("BCa bootstrap of an @njit statistic, 200 points", peers=["SciPy", LOOP], target=3)
def bootstrap_njit(rng):
    of_rows = numba.njit(lambda x, rows: huber(x[rows]))
    return bootstrap(rng.normal(size=200), huber, huber, of_rows, vectorized=False)


def share_stderr(share, resamples):
    """The binomial error, and a step of the count."""
    return np.sqrt(share * (1 - share) / resamples) + 1 / resamples


def two_sided(below, above, resamples):
    return np.minimum(2 * (1 + np.minimum(below, above)) / (resamples + 1), 1)


def summary(statistic, pvalue, null):
    return statistic, pvalue, np.std(null)


def permutation(ours, linear, resamples):
    """The statistic, its p-value and the null distribution.

    `linear()` gives u and v, whose product is the statistic. Only v has to be shuffled.
    """

    def of_test(test):
        return test.statistic, test.pvalue, test.null_distribution

    def of_null(u, v, null):
        return u @ v, two_sided((null <= u @ v).sum(), (null >= u @ v).sum(), resamples), null

    def scipy():
        u, v = linear()
        options = {"permutation_type": "pairings", "batch": CHUNK // len(v), "rng": 1}
        return of_test(
            stats.permutation_test((v,), lambda w, axis: w @ u, n_resamples=resamples, **options)
        )

    def numpy():
        (u, v), generator = linear(), np.random.default_rng(1)
        step, null = CHUNK // len(v), []
        for start in range(0, resamples, step):
            orders = np.tile(v, (min(step, resamples - start), 1))
            null.append(generator.permuted(orders, axis=1, out=orders) @ u)
        return of_null(u, v, np.concatenate(null))

    def loop():
        u, v = linear()
        return of_null(u, v, loops.shuffled_products(u, v, resamples))

    def stderr(statistic, pvalue, null):
        return 0, 2 * share_stderr(pvalue / 2, resamples), null.std() / np.sqrt(2 * resamples)

    return {
        "fastfit": lambda: of_test(ours(n_resamples=resamples, rng=1)),
        "SciPy": scipy,
        "NumPy": numpy,
        LOOP: loop,
        "stderr": stderr,
    }


def unit(values):
    centred = values - values.mean(axis=0)
    return centred / np.sqrt(np.einsum("i...,i...", centred, centred))


def of_r(rng, n, resamples):
    x, noise = rng.normal(size=(2, n))
    y = noise + x / np.sqrt(n)
    return permutation(partial(ff.permutation_test, x, y), lambda: (unit(x), unit(y)), resamples)


SHUFFLES = {"peers": ["SciPy", "NumPy", LOOP], "compared": summary}


@case("permutation test of r, 1,000 points", target=35, **SHUFFLES)
def permutation_1000(rng):
    return of_r(rng, 1000, RESAMPLES)


@case("permutation test, 10 points, 199 resamples", peers=["SciPy", "NumPy"], compared=summary)
def permutation_tiny(rng):
    return of_r(rng, 10, 199)


@case("permutation test of two means, 500 points each", **SHUFFLES)
def permutation_means(rng):
    x, y = rng.normal(size=(2, 500))
    ours = partial(ff.permutation_test, x, y, statistic="mean", paired=False)
    return permutation(ours, lambda: (np.repeat([1, -1], 500) / 500, np.r_[x, y]), RESAMPLES)


def max_t(rng, n, q, resamples):
    x = rng.normal(size=n)
    y = rng.normal(size=(n, q)) + np.outer(x, rng.normal(size=q)) / np.sqrt(n)

    def by_hand():
        u, v = unit(x), unit(y)
        generator, r, below, largest = np.random.default_rng(1), u @ v, 0, []
        for start in range(0, resamples, 256):
            orders = np.tile(u, (min(256, resamples - start), 1))
            null = generator.permuted(orders, axis=1, out=orders) @ v
            below += (null <= r).sum(0)
            largest.append(np.abs(null, out=null).max(1))
        beyond = resamples - np.sort(np.concatenate(largest)).searchsorted(np.abs(r))
        return r, two_sided(below, resamples - below, resamples), (1 + beyond) / (resamples + 1)

    def ours():
        test = ff.permutation_test(x, y, n_resamples=resamples, rng=1)
        return test.statistic, test.pvalue, test.pvalue_maxt

    def stderr(r, pvalue, adjusted):
        return 0, 2 * share_stderr(pvalue / 2, resamples), share_stderr(adjusted, resamples)

    return {"fastfit": ours, "NumPy": by_hand, "stderr": stderr}


@case("max-T of 10,000 columns, 200 rows, 1,999 orders", peers=["NumPy"], target=1)
def permutation_maxt(rng):
    return max_t(rng, 200, 10_000, 1999)


@case("max-T of 2,000 columns, 30 rows", peers=["NumPy"], target=1)
def permutation_maxt_short(rng):
    return max_t(rng, 30, 2000, RESAMPLES)


@case("max-T of 20 columns, 5,000 rows, 999 orders", peers=["NumPy"], target=1)
def permutation_maxt_tall(rng):
    return max_t(rng, 5000, 20, 999)
