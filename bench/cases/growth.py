"""Naming the growth law of run times."""

import numpy as np
from scipy import optimize

from bench.table import case
from fastfit import complexity

LAWS = ["log n", "sqrt n", "n", "n log n", "n^2", "n^3"]


@case("growth law of 10 sizes, one of them disturbed", peers=["SciPy"])
def growth_law(rng):
    """Plain least squares, as in big_O, is quicker than either but misses this answer."""
    n = 2.0 ** np.arange(8, 18)
    times = (1e-6 + 1e-9 * n * np.log2(n))[:, None] * rng.lognormal(0, 0.03, (10, 10))
    times[-2] *= 3
    timings = complexity.Timings(n, times)

    def robust(mean, term):  # reweighted lines: many times faster than least_squares(loss=...)
        rows, trust = np.c_[1 / mean, term / mean], np.ones(len(n))
        for _ in range(4):
            model = optimize.nnls(rows * trust[:, None], trust)[0]
            misfit = 1 + ((rows @ model - 1) / 0.08) ** 2
            trust = misfit**-0.5
        return np.log(misfit).sum(), model[1], trust

    def scipy():  # only the named laws, and then a free power
        mean, logs = times.mean(axis=1), np.log2(n)
        fits = [robust(mean, term) for term in (logs, n**0.5, n, n * logs, n**2, n**3)]
        law = np.argmin([misfit for misfit, _, _ in fits])
        _, coefficient, trust = fits[law]
        power, _ = optimize.curve_fit(
            lambda x, a, b, k: np.log(abs(a + b * x**k)),
            n / n[-1],
            np.log(mean),
            [*mean[[0, -1]], 1],
            sigma=1 / trust,
        )
        return law, coefficient, power[2]

    def fastfit():
        growth = complexity.fit(timings)
        return LAWS.index(growth.law), growth.coefficient, growth.exponent

    def stderr(law, coefficient, exponent):
        """The two discount the disturbed size differently, so they agree only within the noise."""
        noise = 0.03 / np.sqrt(times.size)
        return 0, noise * coefficient, noise / np.log(n).std()

    return {"fastfit": fastfit, "SciPy": scipy, "stderr": stderr}
