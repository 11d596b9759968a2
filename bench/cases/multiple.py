"""Least squares in several variables: ols, polyreg and the estimator."""

from importlib.util import find_spec

import numpy as np
from scipy import linalg
from sklearn import linear_model

import fastfit as ff
from bench.table import case
from fastfit.sklearn import LinearRegression

PEERS = ["scikit-learn", "scikit-learn-intelex"]


def noisy(rng, *shape, noise=1.0):
    X = rng.normal(size=shape)
    return X, X @ rng.normal(size=shape[-1]) + 1 + noise * rng.normal(size=shape[:-1])


def by_estimators(X, y, weights=None):
    models = dict(zip(PEERS, (linear_model.LinearRegression(), None), strict=True))
    if find_spec("sklearnex"):
        import sklearnex.linear_model

        models[PEERS[1]] = sklearnex.linear_model.LinearRegression()

    def peer(model):
        return model and (lambda: model.fit(X, y, weights).coef_)

    return {name: peer(model) for name, model in models.items()}


def with_errors(fit):
    return fit.coef, fit.stderr


def single(X, y, weights=None):
    calls = by_estimators(X, y, weights)
    return {"fastfit": lambda: with_errors(ff.ols(X, y, weights=weights)), **calls}


def normal_equations(X, y):
    """For a batch too, from a centred copy."""
    X = X - X.mean(axis=-2, keepdims=True)
    return np.linalg.solve(X.mT @ X, X.mT @ y[..., None])[..., 0]


def batch(X, y):
    return {"fastfit": lambda: with_errors(ff.ols(X, y)), "NumPy": lambda: normal_equations(X, y)}


@case("OLS 1,000,000 x 32", peers=PEERS, target=2.5)
def ols_1m_32(rng):
    return single(*noisy(rng, 1_000_000, 32))


@case("OLS 1,000,000 x 32, near-perfect fit", peers=PEERS)
def ols_tight(rng):
    return single(*noisy(rng, 1_000_000, 32, noise=1e-6))


@case("OLS 500,000 x 32, condition number 2,000", peers=PEERS, rtol=1e-5)
def ols_collinear(rng):
    X, y = noisy(rng, 500_000, 32)
    X[:, 1] = X[:, 0] + 1e-3 * X[:, 1]
    return single(X, y)


@case("OLS 500,000 x 32, condition number 1e5", peers=PEERS, rtol=1e-2)
def ols_by_qr(rng):
    X, y = noisy(rng, 500_000, 32)
    X[:, 1] = X[:, 0] + 2e-5 * X[:, 1]
    return single(X, y)


@case("OLS 1,000,000 x 12, float32 in Fortran order", peers=PEERS, atol=1e-3)
def ols_float32_fortran(rng):
    X, y = noisy(rng, 1_000_000, 12)
    return single(np.asfortranarray(X, np.float32), y.astype(np.float32))


@case("OLS 1,000,000 x 7, weighted", peers=["scikit-learn"])
def ols_weighted(rng):
    return single(*noisy(rng, 1_000_000, 7), rng.uniform(size=1_000_000))


@case("OLS 20,000 x 400", peers=PEERS)
def ols_400_columns(rng):
    return single(*noisy(rng, 20_000, 400))


@case("OLS 100 x 3", peers=["NumPy", "SciPy"])
def ols_100_3(rng):
    X, y = noisy(rng, 100, 3)
    return {
        "fastfit": lambda: ff.ols(X, y).coef,
        "NumPy": lambda: np.linalg.lstsq(np.column_stack([X, np.ones(100)]), y)[0][:3],
        "SciPy": lambda: linalg.lstsq(X - X.mean(axis=0), y, lapack_driver="gelsy")[0],
    }


@case("OLS 100 x 3, near-perfect fit", peers=["NumPy"])
def ols_small_tight(rng):
    X, y = noisy(rng, 100, 3, noise=1e-6)
    return {
        "fastfit": lambda: ff.ols(X, y).coef,
        "NumPy": lambda: np.linalg.lstsq(np.column_stack([X, np.ones(100)]), y)[0][:3],
    }


@case("OLS 100 x 3, weighted", peers=["NumPy"])
def ols_small_weighted(rng):
    (X, y), weights = noisy(rng, 100, 3), rng.uniform(size=100)

    def by_numpy():
        roots = np.sqrt(weights)
        return np.linalg.lstsq(np.column_stack([X * roots[:, None], roots]), y * roots)[0][:3]

    return {"fastfit": lambda: ff.ols(X, y, weights=weights).coef, "NumPy": by_numpy}


@case("OLS 20,000 x 32, one X and 100 y's", peers=[*PEERS, "NumPy"], atol=1e-10)
def ols_shared_x(rng):
    X, ys = rng.normal(size=(20_000, 32)), rng.normal(size=(100, 20_000))

    def by_numpy():
        centred = X - X.mean(axis=0)
        return np.linalg.solve(centred.T @ centred, (ys @ centred).T).T

    return {"fastfit": lambda: ff.ols(X, ys).coef, "NumPy": by_numpy, **by_estimators(X, ys.T)}


@case("100,000 OLS fits of 32 x 3", peers=["NumPy"])
def ols_batch_32_3(rng):
    return batch(*noisy(rng, 100_000, 32, 3))


@case("10,000 OLS fits of 100 x 12, near-perfect", peers=["NumPy"])
def ols_batch_tight(rng):
    return batch(*noisy(rng, 10_000, 100, 12, noise=1e-6))


@case("LinearRegression.fit 1,000,000 x 32", peers=PEERS)
def ols_estimator(rng):
    X, y = noisy(rng, 1_000_000, 32)
    return {"fastfit": lambda: LinearRegression().fit(X, y).coef_, **by_estimators(X, y)}


@case("LinearRegression.predict 1,000,000 x 32", peers=["scikit-learn"], atol=1e-10)
def ols_predict(rng):
    X, y = noisy(rng, 1_000_000, 32)
    ours, theirs = LinearRegression().fit(X, y), linear_model.LinearRegression().fit(X, y)
    return {"fastfit": lambda: ours.predict(X), "scikit-learn": lambda: theirs.predict(X)}


def cubic(x, y):
    return {
        "fastfit": lambda: ff.polyreg(x, y, 3).coef,
        "np.polyfit": lambda: np.polyfit(x, y.T, 3)[::-1].T,
    }


@case("cubic polynomial, 1,000,000 points", peers=["np.polyfit"])
def polyreg_1m(rng):
    x = rng.uniform(0, 3, 1_000_000)
    return cubic(x, np.exp(x) + rng.normal(size=len(x)))


@case("cubic polynomial, 100 points", peers=["np.polyfit"])
def polyreg_100(rng):
    x = rng.uniform(0, 3, 100)
    return cubic(x, np.exp(x) + rng.normal(size=len(x)))


@case("50,000 cubic polynomials of 100 points, one x", peers=["np.polyfit"], atol=1e-10)
def polyreg_batch(rng):
    x = rng.uniform(0, 3, 100)
    return cubic(x, np.exp(x) + rng.normal(size=(50_000, len(x))))
