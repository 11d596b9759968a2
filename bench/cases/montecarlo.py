"""Simulation and resampling. The contenders draw different numbers, so their answers agree only
within the Monte Carlo error, which sets each tolerance."""

import numpy as np
from scipy import optimize, special, stats

import fastfit as ff
from bench.table import case

SIZES = (3, 5, 10, 20, 50, 100, 200, 500, 1000)
GRID = np.linspace(-8, 8, 500)
PEAK = 1 / np.sqrt(2 * np.pi)
TRUTH = PEAK * np.exp(-0.5 * GRID**2)
CHUNK = 1 << 17  # values at a time, which keeps a peer in cache and within memory


def grid_score(m, s):
    s = np.reshape(s, (-1, 1))
    z = GRID - m[:, None]
    z *= z
    z *= -0.5 / (s * s)
    np.exp(z, out=z)
    z *= PEAK / s
    z -= TRUTH
    return np.abs(z, out=z).mean(1)


def crossing_gaps(m, s):
    root = s * np.sqrt(m * m + 2 * (s * s - 1) * np.log(s))
    x = np.array([m + root, m - root]) / (1 - s * s)
    return np.abs(special.ndtr(x) - special.ndtr((x - m) / s))


SCORES = {
    "grid": grid_score,
    "l1": lambda m, s: 2 * crossing_gaps(m, s).sum(0),
    "ks": lambda m, s: crossing_gaps(m, s).max(0),
}


def numpy_study(sizes, repeats, metric):
    rng, score, means = np.random.default_rng(1), SCORES[metric], np.zeros((2, len(sizes)))
    for column, n in enumerate(sizes):
        step = max(1, CHUNK // max(n, len(GRID) if metric == "grid" else 8))
        for start in range(0, repeats, step):
            samples = rng.standard_normal((min(step, repeats - start), n))
            m = samples.mean(1)
            samples -= m[:, None]
            s = np.sqrt(np.einsum("ij,ij->i", samples, samples) / (n - 1))
            means[:, column] += score(m, 0.9).sum(), score(m, s).sum()
    return tuple(means / repeats)


def study(sizes, repeats, metric="grid", keep=True):
    def ours():
        result = ff.bias_variance(sizes, repeats, metric=metric, keep=keep, rng=1)
        return result.restricted.mean, result.flexible.mean

    return {"fastfit": ours, "NumPy": lambda: numpy_study(sizes, repeats, metric)}


@case("bias-variance, default experiment", peers=["NumPy"], target=30, rtol=0.1)
def study_default(rng):
    return study(SIZES, 1000)


@case("bias-variance, a million repeats of n = 10", peers=["NumPy"], rtol=0.004)
def study_million(rng):
    return study([10], 1_000_000, keep=False)


@case("bias-variance, L1 score", peers=["NumPy"], rtol=0.1)
def study_l1(rng):
    return study(SIZES, 1000, "l1")


@case("bias-variance, KS score", peers=["NumPy"], rtol=0.1)
def study_ks(rng):
    return study(SIZES, 1000, "ks")


@case("bias-variance, KS score, 200,000 repeats of n = 3", peers=["NumPy"], rtol=0.01)
def study_ks_short(rng):
    return study([3], 200_000, "ks")


@case("bias-variance, 200 sizes of 20 repeats", peers=["NumPy"], rtol=1.5)
def study_many_sizes(rng):
    return study(range(2, 202), 20)


@case("bias-variance, 100 repeats of n = 10", peers=["NumPy"], rtol=0.3)
def study_tiny(rng):
    return study([10], 100)


@case("bias-variance, 2 repeats of n = 10 million", peers=["NumPy"], atol=5e-5)
def study_long(rng):
    return study([10_000_000], 2)


def quadrature_crossover(metric):
    """A coarse product rule, which finds n to within 1, and Brent's method."""
    z, weights = special.roots_legendre(16)
    z, weights = 2.5 * (z + 1), 5 * weights * stats.norm.pdf(2.5 * (z + 1))
    levels, shares = special.roots_hermitenorm(24)

    def lead(n):
        m = z / np.sqrt(n)
        s = np.sqrt(special.chdtri(n - 1, special.ndtr(levels).clip(max=1 - 1e-16)) / (n - 1))
        flexible = SCORES[metric](np.tile(m, len(s)), np.repeat(s, len(m))).reshape(len(s), -1)
        return (SCORES[metric](m, 0.9) - shares @ flexible / shares.sum()) @ weights

    return np.ceil(optimize.brentq(lead, 2, 1000, xtol=0.01))


def crossover(metric):
    return {
        "fastfit": lambda: ff.crossover(metric=metric),
        "SciPy": lambda: quadrature_crossover(metric),
    }


@case("crossover, grid score", peers=["SciPy"], atol=1)
def crossover_grid(rng):
    return crossover("grid")


@case("crossover, KS score", peers=["SciPy"], atol=1)
def crossover_ks(rng):
    return crossover("ks")


def normal(generator, shape):
    return generator.standard_normal(shape)


def numpy_simulation(estimators, sizes, repeats):
    rng, rows = np.random.default_rng(1), []
    for n in sizes:
        step, errors = max(1, CHUNK // n), np.empty((len(estimators), repeats))
        for start in range(0, repeats, step):
            samples = normal(rng, (min(step, repeats - start), n))
            errors[:, start : start + step] = [f(samples, axis=-1) for f in estimators.values()]
        terms = np.array([errors, (errors - errors.mean(1, keepdims=True)) ** 2, errors**2])
        rows.append((terms.mean(-1), terms.std(-1, ddof=1) / np.sqrt(repeats)))
    return np.array(rows)[:, 0, 2].T


def simulation(estimators, sizes, repeats):
    def ours():
        result = ff.simulate(estimators, normal, sizes, repeats, truth=0, rng=1)
        return np.array([result[name].mse for name in estimators])

    return {"fastfit": ours, "NumPy": lambda: numpy_simulation(estimators, sizes, repeats)}


@case("simulate mean and median, 3 sizes of 20,000 repeats", peers=["NumPy"], rtol=0.06)
def simulate_medians(rng):
    return simulation({"mean": np.mean, "median": np.median}, (10, 100, 500), 20_000)


@case("simulate a mean, a million repeats of n = 5", peers=["NumPy"], rtol=0.01)
def simulate_short(rng):
    return simulation({"mean": np.mean}, (5,), 1_000_000)


@case("simulate a mean, 50 sizes of 200 repeats", peers=["NumPy"], rtol=0.7)
def simulate_many_sizes(rng):
    return simulation({"mean": np.mean}, range(2, 52), 200)


@case("simulate a mean, 200 repeats of n = 10", peers=["NumPy"], rtol=0.5)
def simulate_tiny(rng):
    return simulation({"mean": np.mean}, (10,), 200)


def slope(x, y, axis=-1):
    dx = x - x.mean(axis, keepdims=True)
    return np.vecdot(dx, y) / np.vecdot(dx, dx)


def bootstrap(rng, n, resamples=9999, method="BCa", dtype=float):
    x = 10 * rng.normal(size=n)
    x, y = x.astype(dtype), (2 * x + 10 * rng.normal(size=n)).astype(dtype)
    options = {"n_resamples": resamples, "method": method, "rng": 1}
    batch = max(1, CHUNK // n)

    def percentiles_by_hand():
        generator = np.random.default_rng(1)
        drawn = (generator.integers(n, size=n) for _ in range(resamples))
        return tuple(np.quantile([slope(x[rows], y[rows]) for rows in drawn], [0.025, 0.975]))

    return {
        "NumPy": percentiles_by_hand,
        "fastfit": lambda: tuple(ff.bootstrap(x, y, **options).confidence_interval),
        "SciPy": lambda: tuple(
            stats.bootstrap((x, y), slope, paired=True, batch=batch, **options).confidence_interval
        ),
    }


@case("BCa bootstrap of a slope, 1,000 points", peers=["SciPy"], target=35, atol=0.005)
def bootstrap_1000(rng):
    return bootstrap(rng, 1000)


@case("BCa bootstrap of a slope, 30 points", peers=["SciPy"], atol=0.05)
def bootstrap_30(rng):
    return bootstrap(rng, 30)


@case("BCa bootstrap, 10 points, 199 resamples", peers=["SciPy"], atol=1)
def bootstrap_tiny(rng):
    return bootstrap(rng, 10, 199)


# SciPy's jackknife takes time n^2, so BCa would flatter fastfit here.
@case("percentile bootstrap, 100,000 points, 199 resamples", peers=["NumPy", "SciPy"], atol=0.003)
def bootstrap_100k(rng):
    return bootstrap(rng, 100_000, 199, "percentile")


@case("percentile bootstrap, 2 million int64 points, 9 resamples", peers=["NumPy"], atol=0.003)
def bootstrap_long(rng):
    return bootstrap(rng, 2_000_000, 9, "percentile", np.int64)


def permutation(rng, n, resamples=9999):
    x, y = rng.normal(size=(2, n))
    options = {"n_resamples": resamples, "rng": 1}

    def standardised():
        """Only y is shuffled, and both are standardised once: r is then a product."""
        return ((one - one.mean()) / np.linalg.norm(one - one.mean()) for one in (x, y))

    def by_hand():
        generator, (u, v) = np.random.default_rng(1), standardised()
        null = np.array([generator.permutation(v) @ u for _ in range(resamples)])
        return min(1, 2 * (1 + min(sum(null <= u @ v), sum(null >= u @ v))) / (resamples + 1))

    def scipy():
        u, v = standardised()
        return stats.permutation_test(
            (v,),
            lambda shuffled, axis: shuffled @ u,
            permutation_type="pairings",
            batch=max(1, CHUNK // n),
            **options,
        ).pvalue

    return {
        "fastfit": lambda: ff.permutation_test(x, y, **options).pvalue,
        "SciPy": scipy,
        "NumPy": by_hand,
    }


@case("permutation test of r, 1,000 points", peers=["SciPy"], target=35, atol=0.05)
def permutation_1000(rng):
    return permutation(rng, 1000)


@case("permutation test of r, 30 points", peers=["SciPy"], atol=0.05)
def permutation_30(rng):
    return permutation(rng, 30)


@case("permutation test, 10 points, 199 resamples", peers=["SciPy"], atol=0.3)
def permutation_tiny(rng):
    return permutation(rng, 10, 199)


@case("permutation test, all orders of 8 points", peers=["SciPy"])
def permutation_exact(rng):
    return permutation(rng, 8, 40_320)


@case("permutation test, 100,000 points, 199 resamples", peers=["NumPy", "SciPy"], atol=0.3)
def permutation_100k(rng):
    return permutation(rng, 100_000, 199)


@case("permutation test, 2 million points, 9 resamples", peers=["NumPy"], atol=0.8)
def permutation_long(rng):
    return permutation(rng, 2_000_000, 9)


def one_sample(rng, n, statistic, theirs, resamples=9999, method="BCa", vectorized=True):
    x = rng.normal(size=n)
    options = {"n_resamples": resamples, "method": method, "rng": 1}
    return {
        "fastfit": lambda: tuple(ff.bootstrap(x, None, statistic, **options).confidence_interval),
        "SciPy": lambda: tuple(
            stats.bootstrap(
                (x,), theirs, vectorized=vectorized, batch=max(1, CHUNK // n), **options
            ).confidence_interval
        ),
    }


@case("BCa bootstrap of a median, 1,000 points", peers=["SciPy"], target=10, atol=0.02)
def bootstrap_median(rng):
    return one_sample(rng, 1000, "median", np.median)


@case("BCa bootstrap of a median, 75 points", peers=["SciPy"], atol=0.1)
def bootstrap_median_75(rng):
    return one_sample(rng, 75, "median", np.median)


@case("bootstrap of a median, 100,000 points, 199 resamples", peers=["SciPy"], atol=0.005)
def bootstrap_median_100k(rng):
    return one_sample(rng, 100_000, "median", np.median, 199, "percentile")


@case("BCa bootstrap of a mean, 1,000 points", peers=["SciPy"], atol=0.005)
def bootstrap_mean(rng):
    return one_sample(rng, 1000, "mean", np.mean)


@case("BCa bootstrap of a mean, 10 points, 199 resamples", peers=["SciPy"], atol=0.5)
def bootstrap_mean_tiny(rng):
    return one_sample(rng, 10, "mean", np.mean, 199)


@case("BCa bootstrap of np.var, 1,000 points", peers=["SciPy"], atol=0.01)
def bootstrap_function(rng):
    return one_sample(rng, 1000, np.var, np.var)


def huber(x):
    """Five steps toward Huber's estimate of location."""
    centre = x.mean()
    for _ in range(5):
        pull = 0.0
        for value in x:
            pull += min(max(value - centre, -1.345), 1.345)
        centre += pull / len(x)
    return centre


def compiled_statistic(rng, n):
    import numba

    statistic = numba.njit(huber)
    return one_sample(rng, n, statistic, statistic, vectorized=False)


@case("BCa bootstrap of an @njit statistic, 200 points", peers=["SciPy"], target=3, atol=0.015)
def bootstrap_njit(rng):
    return compiled_statistic(rng, 200)


@case("BCa bootstrap of an @njit statistic, 1,000 points", peers=["SciPy"], atol=0.006)
def bootstrap_njit_1000(rng):
    return compiled_statistic(rng, 1000)


def two_samples(rng, n, name, resamples=9999):
    x, y, function = rng.normal(size=n), rng.normal(size=n + 2), getattr(np, name)
    options = {"n_resamples": resamples, "rng": 1}
    return {
        "fastfit": lambda: (
            ff.permutation_test(x, y, statistic=name, paired=False, **options).pvalue
        ),
        "SciPy": lambda: (
            stats.permutation_test(
                (x, y),
                lambda x, y, axis: function(x, axis) - function(y, axis),
                batch=CHUNK // (2 * n),
                **options,
            ).pvalue
        ),
    }


@case("permutation test of two means, 500 points each", peers=["SciPy"], atol=0.05)
def permutation_means(rng):
    return two_samples(rng, 500, "mean")


@case("permutation test of two medians, all splits of 6 and 8", peers=["SciPy"])
def permutation_medians_exact(rng):
    return two_samples(rng, 6, "median")


@case("permutation test of two means, 10 points each, 199 resamples", peers=["SciPy"], atol=0.3)
def permutation_means_tiny(rng):
    return two_samples(rng, 10, "mean", 199)


def max_t(rng, n, q, resamples):
    x = rng.normal(size=n)
    y = rng.normal(size=(n, q)) + np.outer(x, rng.normal(size=q)) / np.sqrt(n)

    def by_hand():
        u, v = (one - one.mean(0) for one in (x, y))
        u, v = u / np.linalg.norm(u), v / np.sqrt(np.einsum("ij,ij->j", v, v))
        generator, r, below, largest = np.random.default_rng(1), u @ v, 0, []
        for start in range(0, resamples, 256):
            orders = np.tile(u, (min(256, resamples - start), 1))
            null = generator.permuted(orders, axis=1, out=orders) @ v
            below += (null <= r).sum(0)
            largest.append(np.abs(null, out=null).max(1))
        beyond = resamples - np.sort(np.concatenate(largest)).searchsorted(np.abs(r))
        pvalue = np.minimum(2 * (1 + np.minimum(below, resamples - below)) / (resamples + 1), 1)
        return pvalue, (1 + beyond) / (resamples + 1)

    def ours():
        test = ff.permutation_test(x, y, n_resamples=resamples, rng=1)
        return test.pvalue, test.pvalue_maxt

    return {"fastfit": ours, "NumPy": by_hand}


@case("max-T of 10,000 columns, 200 rows, 1,999 orders", peers=["NumPy"], target=1, atol=0.15)
def permutation_maxt(rng):
    return max_t(rng, 200, 10_000, 1999)


@case("max-T of 2,000 columns, 30 rows", peers=["NumPy"], target=1, atol=0.07)
def permutation_maxt_short(rng):
    return max_t(rng, 30, 2000, 9999)


@case("max-T of 20 columns, 5,000 rows, 999 orders", peers=["NumPy"], target=1, atol=0.2)
def permutation_maxt_tall(rng):
    return max_t(rng, 5000, 20, 999)
