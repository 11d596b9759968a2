"""Student's t interval for a mean against the BCa bootstrap, as the data grow skewed."""

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

import fastfit as ff
from fastfit import plot


def lognormal(generator, shape, sigma):
    return generator.lognormal(0, sigma, shape)


def student(samples, axis):
    """With an axis, a function gets many samples at once."""
    return stats.ttest_1samp(samples, 0, axis=axis).confidence_interval(0.95)


def bca(sample):
    """Without one, it gets one sample at a time."""
    return ff.bootstrap(sample, n_resamples=999, rng=0).confidence_interval


study = ff.simulate(
    {},
    lognormal,
    sizes=[10, 30, 100],
    repeats=1000,
    truth=lambda sigma: np.exp(sigma**2 / 2),
    conditions={"sigma": [0.25, 1, 2]},
    intervals={"t": student, "BCa": bca},
    rng=0,
)
print(study)
plot.simulation(study)
plt.savefig("coverage.png")

# Student's interval is the better one for a few nearly normal values, and BCa under heavy skew.
assert study["t"].coverage[0, 0] > study["BCa"].coverage[0, 0]
assert (study["BCa"].coverage[-1] > study["t"].coverage[-1]).all()
