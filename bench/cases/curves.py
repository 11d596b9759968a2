"""Non-linear fits: the growth laws on y itself, and users' models."""

import numpy as np
from scipy import optimize

import fastfit as ff
from bench.table import case


def decays(rng, count):
    t = np.linspace(0, 4, 32)
    y = 5 * np.exp(-rng.uniform(0.2, 0.6, (count, 1)) * t) + 0.05 * rng.normal(size=(count, 32))

    def curve(t, a, b):
        return a * np.exp(b * t)

    def jacobian(t, a, b):
        growth = np.exp(b * t)
        return np.column_stack([growth, a * t * growth])

    def loop():
        return [optimize.curve_fit(curve, t, one, (5, -0.4), jac=jacobian)[0][1] for one in y]

    return {
        "fastfit": lambda: ff.expfit(t, y, axis=1, base=np.e, method="nls").b,
        "curve_fit": loop,
    }


@case("5,000 exponential fits of 32 points, nls", peers=["curve_fit"], rtol=1e-5)
def nls_batch(rng):
    return decays(rng, 5000)


@case("one exponential fit of 32 points, nls", peers=["curve_fit"], rtol=1e-5)
def nls_single(rng):
    return decays(rng, 1)


def decay(x, a, b, c):
    return a * np.exp(-b * x) + c


def peak(x, height, centre, width, base):
    return height * np.exp(-0.5 * ((x - centre) / width) ** 2) + base


def noisy(rng, model, count, points, low, high):
    x, truth = np.linspace(0, 5, points), rng.uniform(low, high, (count, len(low)))
    return x, model(x, *truth.T[..., None]) + 0.05 * rng.normal(size=(count, points))


def looped(model, x, y, p0):
    params, covs = zip(*(optimize.curve_fit(model, x, one, p0) for one in y), strict=True)
    return np.array(params), np.diagonal(covs, axis1=1, axis2=2) ** 0.5


def curves(rng, model, count, points, low, high):
    (x, y), p0 = noisy(rng, model, count, points, low, high), np.add(low, high) / 2

    def batch():
        fit = ff.curve_fit(model, x, y, p0, axis=1)
        return fit.params, fit.stderr

    return {"fastfit": batch, "curve_fit": lambda: looped(model, x, y, p0)}


DECAYS = (1, 0.5, 0.5), (3, 2, 1.5)
SCIPYS = {"peers": ["curve_fit"], "rtol": 1e-3}  # its default tolerances are that loose


@case("40,000 decays of 60 points, the user's model", target=30, **SCIPYS)
def curves_40k(rng):
    return curves(rng, decay, 40_000, 60, *DECAYS)


@case("2,000 peaks of 400 points, the user's model", **SCIPYS)
def curves_peaks(rng):
    return curves(rng, peak, 2000, 400, (1, 2, 0.4, 0.5), (3, 3, 0.8, 1.5))


@case("one decay of 100,000 points, the user's model", **SCIPYS)
def curve_long(rng):
    return curves(rng, decay, 1, 100_000, *DECAYS)


@case("one decay of 60 points, the user's model", **SCIPYS)
def curve_single(rng):
    x, (y,) = noisy(rng, decay, 1, 60, *DECAYS)
    return {
        "fastfit": lambda: tuple(ff.curve_fit(decay, x, y, (1, 1, 1))),
        "curve_fit": lambda: optimize.curve_fit(decay, x, y, (1, 1, 1)),
    }


@case("10,000 decays of 60 points, offset=True", **SCIPYS)
def offset_10k(rng):
    x, y = noisy(rng, decay, 10_000, 60, *DECAYS)

    def batch():
        fit = ff.expfit(x, y, axis=1, base=np.e, offset=True)
        return (np.column_stack([fit.a, -fit.b, fit.c]),)

    return {"fastfit": batch, "curve_fit": lambda: looped(decay, x, y, (2, 1.25, 1))[:1]}
