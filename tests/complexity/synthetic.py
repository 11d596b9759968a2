"""Seeded timing series with a known law, for the tests and for bench/verdicts.py."""

import numpy as np

from fastfit.complexity import Timings

SHAPES = {
    "1": np.ones_like,
    "log n": np.log,
    "sqrt n": np.sqrt,
    "n": lambda n: n,
    "n log n": lambda n: n * np.log(n),
    "n^2": lambda n: n**2,
    "n^3": lambda n: n**3,
    "exponential": lambda n: 2 ** (20 * n / n[-1]),
}
TEXTBOOK_SIZES = 10.0 ** np.arange(2, 7)


def series(law, rng, *, instances=10, sizes=None):
    """8 to 14 sizes over 2 to 4 decades, with overhead, noise and slow outliers."""
    if sizes is None:
        first = 10 ** rng.uniform(1, 3)
        sizes = np.geomspace(first, first * 10 ** rng.uniform(2, 4), rng.integers(8, 15)).round()
    work = SHAPES[law](sizes)
    exact = (work / work[0] + rng.uniform(0, 3)) * 10 ** rng.uniform(-7, -2)
    shape = (len(sizes), instances)
    noise = rng.lognormal(0, rng.uniform(0.02, 0.10), shape)
    outliers = np.where(rng.random(shape) < 0.02, rng.uniform(1.5, 10, shape), 1)
    return Timings(sizes, exact[:, None] * noise * outliers)
