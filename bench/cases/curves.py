"""Non-linear fits: the growth laws on y itself, and users' models."""

from operator import attrgetter

import numpy as np
from scipy import optimize

import fastfit as ff
from bench.table import case

BLOCK = 1 << 14  # values at a time, which keeps the Jacobians in the cache
STEP = 1e-6  # a search ends at a step of this many standard errors


def levenberg_marquardt(linearised, x, y, p0):
    """The parameters and errors of all rows of y at once. Curves leave the batch as they converge.

    `linearised(x, *params)` gives the model's values, and its derivatives by each parameter.
    """

    def products(params, y):
        """Of the derivatives and the residuals, all with all."""
        values, derivatives = linearised(x, *params.T[..., None])
        rows = np.empty((p + 1, *y.shape))
        for row, terms in zip(rows, (*derivatives, y - values), strict=True):
            row[:] = terms
        return np.vecdot(rows[:, None], rows).T

    p = len(p0)
    params, damping = np.tile(np.array(p0, float), (len(y), 1)), np.full(len(y), 1e-3)
    sums, live, freedom = products(params, y), np.arange(len(y)), len(x) - p
    while len(live):
        now = sums[live]
        matrix = now[:, :p, :p] * (1 + damping[live, None, None] * np.eye(p))
        step = np.linalg.solve(matrix, now[:, :p, p:])[..., 0]
        far = np.vecdot(step, now[:, :p, p]) > STEP**2 * now[:, p, p] / freedom
        live, trial = live[far], (params[live] + step)[far]
        new = products(trial, y[live])
        better = new[:, p, p] <= sums[live, p, p] * (1 + 1e-12)  # less rounding
        params[live[better]], sums[live[better]] = trial[better], new[better]
        damping[live] *= np.where(better, 0.1, 10)
    variances = np.linalg.inv(sums[:, :p, :p]).diagonal(0, 1, 2) * sums[:, p, p:] / freedom
    return params, np.sqrt(variances)


def peers(model, linearised, x, y, p0):
    """Each gives the parameters and their errors. The user has worked out the derivatives."""

    def jacobian(x, *params):
        return np.array(np.broadcast_arrays(*linearised(x, *params)[1])).T

    def looped(**options):
        fits = (optimize.curve_fit(model, x, one, p0, **options) for one in y)
        params, covs = zip(*fits, strict=True)
        return np.array(params), np.diagonal(covs, axis1=1, axis2=2) ** 0.5

    def batched():
        blocks = np.array_split(y, min(len(y), 1 + y.size // BLOCK))
        fits = [levenberg_marquardt(linearised, x, block, p0) for block in blocks]
        return tuple(map(np.concatenate, zip(*fits, strict=True)))

    return {"curve_fit": looped, "curve_fit, jac": lambda: looped(jac=jacobian), "NumPy": batched}


# A search stops short of the minimum. SciPy's does so when the sum of squares has eight digits,
# which leaves the parameters four, and it takes the errors from the step before. The
# batched search goes further, and is limited by where fastfit's own stops.
ROUGH = {"curve_fit": 2e-4, "curve_fit, jac": 2e-4, "NumPy": 1e-5}
MANY = {"peers": ["curve_fit", "NumPy"], "rough": ROUGH}
ONE = {"peers": list(ROUGH), "rough": ROUGH}


def growth(x, a, b):
    return a * np.exp(b * x)


def growth_linearised(x, a, b):
    shape = np.exp(b * x)
    values = a * shape
    return values, (shape, values * x)


def decay(x, a, b, c):
    return a * np.exp(-b * x) + c


def decay_linearised(x, a, b, c):
    shape = np.exp(-b * x)
    values = a * shape
    return values + c, (shape, values * -x, 1.0)


def peak(x, height, centre, width, base):
    return height * np.exp(-0.5 * ((x - centre) / width) ** 2) + base


def peak_linearised(x, height, centre, width, base):
    z = (x - centre) / width
    shape = np.exp(-0.5 * z * z)
    by_centre = height / width * shape * z
    return height * shape + base, (shape, by_centre, by_centre * z, 1.0)


def noisy(rng, model, count, points, low, high):
    """x, y, and a start in the middle of the range of the parameters."""
    x, truth = np.linspace(0, 5, points), rng.uniform(low, high, (count, len(low)))
    y = model(x, *truth.T[..., None]) + 0.05 * rng.normal(size=(count, points))
    return x, y, np.add(low, high) / 2


def exponentials(rng, count):
    """Only the peers are given a start."""
    x, y, p0 = noisy(rng, growth, count, 32, (4, -0.6), (6, -0.2))

    def ours():
        fit = ff.expfit(x, y, axis=1, base=np.e, method="nls")
        return fit.a, fit.b, fit.stderr

    def picked(params, stderr):
        return *params.T, stderr[:, 1]

    calls = peers(growth, growth_linearised, x, y, p0)
    return {"fastfit": ours} | {name: lambda f=f: picked(*f()) for name, f in calls.items()}


@case("5,000 exponential fits of 32 points, nls", **MANY)
def nls_batch(rng):
    return exponentials(rng, 5000)


@case("one exponential fit of 32 points, nls", **ONE)
def nls_single(rng):
    return exponentials(rng, 1)


def curves(rng, model, linearised, *shape_and_range):
    x, y, p0 = noisy(rng, model, *shape_and_range)
    return {
        "fastfit": lambda: attrgetter("params", "stderr")(ff.curve_fit(model, x, y, p0, axis=1)),
        **peers(model, linearised, x, y, p0),
    }


DECAYS = (1, 0.5, 0.5), (3, 2, 1.5)


@case("40,000 decays of 60 points, the user's model", target=30, **MANY)
def curves_40k(rng):
    return curves(rng, decay, decay_linearised, 40_000, 60, *DECAYS)


@case("2,000 peaks of 400 points, the user's model", **MANY)
def curves_peaks(rng):
    return curves(rng, peak, peak_linearised, 2000, 400, (1, 2, 0.4, 0.5), (3, 3, 0.8, 1.5))


@case("one decay of 100,000 points, the user's model", **ONE)
def curve_long(rng):
    return curves(rng, decay, decay_linearised, 1, 100_000, *DECAYS)


@case("one decay of 60 points, the user's model", peers=["curve_fit"], target=1, rough=ROUGH)
def curve_single(rng):
    x, (y,), _ = noisy(rng, decay, 1, 60, *DECAYS)
    return {
        "fastfit": lambda: tuple(ff.curve_fit(decay, x, y, (1, 1, 1))),
        "curve_fit": lambda: optimize.curve_fit(decay, x, y, (1, 1, 1)),
    }
