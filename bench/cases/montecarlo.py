"""Simulation: the bias-variance study, its crossover, and users' estimators.

The contenders draw different numbers, so their answers must agree within a few Monte Carlo standard
errors, which each case gives as "stderr".
"""

from operator import attrgetter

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


def fitted_normals(rng, n, repeats):
    samples = rng.standard_normal((repeats, n))
    m = samples.mean(1)
    samples -= m[:, None]
    return m, np.sqrt(np.einsum("ij,ij->i", samples, samples) / (n - 1))


def drawn_directly(rng, n, repeats):
    """The mean and deviation of a normal sample have known laws, which spares the sample."""
    return rng.normal(0, n**-0.5, repeats), np.sqrt(rng.chisquare(n - 1, repeats) / (n - 1))


def numpy_study(estimates, repeats):
    rng, scores = np.random.default_rng(1), np.empty((2, len(SIZES), repeats))
    for column, n in enumerate(SIZES):
        step = CHUNK // max(n, len(GRID))
        for start in range(0, repeats, step):
            m, s = estimates(rng, n, min(step, repeats - start))
            scores[:, column, start : start + step] = grid_score(m, 0.9), grid_score(m, s)
    return scores.mean(-1), scores.std(-1, ddof=1) / np.sqrt(repeats)


def errors_of(repeats):
    """Of means and of their standard errors. The latter are those of a standard deviation,
    sqrt((kurtosis - 1) / 4 repeats) of itself, where a squared normal has a kurtosis of 15."""
    return lambda means, stderr: (np.array(stderr), np.array(stderr) * np.sqrt(3.5 / repeats))


@case("bias-variance, default experiment", peers=["NumPy", "NumPy, no samples"], target=30)
def study_default(rng):
    def ours():
        result = ff.bias_variance(SIZES, 1000, rng=1)
        models = result.restricted, result.flexible
        return [model.mean for model in models], [model.stderr for model in models]

    return {
        "fastfit": ours,
        "NumPy": lambda: numpy_study(fitted_normals, 1000),
        "NumPy, no samples": lambda: numpy_study(drawn_directly, 1000),
        "stderr": errors_of(1000),
    }


def quadrature_crossover():
    """A coarse product rule and Brent's method."""
    z, weights = special.roots_legendre(16)
    z, weights = 2.5 * (z + 1), 5 * weights * stats.norm.pdf(2.5 * (z + 1))
    levels, shares = special.roots_hermitenorm(24)

    def lead(n):
        m = z / np.sqrt(n)
        s = np.sqrt(special.chdtri(n - 1, special.ndtr(levels).clip(max=1 - 1e-16)) / (n - 1))
        flexible = grid_score(np.tile(m, len(s)), np.repeat(s, len(m))).reshape(len(s), -1)
        return (grid_score(m, 0.9) - shares @ flexible / shares.sum()) @ weights

    return np.ceil(optimize.brentq(lead, 2, 1000, xtol=0.01))


@case("crossover, grid score", peers=["SciPy"])
def crossover_grid(rng):
    return {"fastfit": ff.crossover, "SciPy": quadrature_crossover}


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
    return tuple(np.transpose(rows, (1, 3, 2, 0)))


def simulation(estimators, sizes, repeats):
    """Bias, variance and mean squared error, and the standard error of each."""
    measures = attrgetter("bias", "variance", "mse")
    errors = attrgetter("bias_stderr", "variance_stderr", "mse_stderr")

    def ours():
        result = ff.simulate(estimators, normal, sizes, repeats, truth=0, rng=1)
        return tuple([read(result[name]) for name in estimators] for read in (measures, errors))

    return {
        "fastfit": ours,
        "NumPy": lambda: numpy_simulation(estimators, sizes, repeats),
        "stderr": errors_of(repeats),
    }


@case("simulate mean and median, 3 sizes of 20,000 repeats", peers=["NumPy"])
def simulate_medians(rng):
    return simulation({"mean": np.mean, "median": np.median}, (10, 100, 500), 20_000)


@case("simulate a mean, 200 repeats of n = 10", peers=["NumPy"])
def simulate_tiny(rng):
    return simulation({"mean": np.mean}, (10,), 200)
