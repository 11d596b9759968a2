"""Least squares in several variables: ols, polyreg and the estimator."""

from importlib.util import find_spec

import numpy as np
import polars as pl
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


@case("OLS 1,000,000 x 32", peers=PEERS, target=4)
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


@case("OLS 2,000,000 x 4 in 10,000 groups", peers=["polars-ols"], target=30, atol=1e-9)
def ols_groups(rng):
    return grouped(rng, 2_000_000, 4, 10_000)


@case("OLS 1,000,000 x 9 in 50 groups", peers=["polars-ols"], atol=1e-9)
def ols_few_groups(rng):
    return grouped(rng, 1_000_000, 9, 50)


def grouped(rng, n, p, groups):
    X, y = noisy(rng, n, p)
    regressors = pl.DataFrame(X)
    frame = regressors.with_columns(y=y, key=rng.integers(groups, size=n))

    def by_polars():
        import polars_ols

        fit = polars_ols.compute_least_squares(
            "y", *regressors.columns, add_intercept=True, mode="coefficients"
        )
        fits = frame.group_by("key").agg(fit.alias("fit")).sort("key")
        return fits["fit"].struct.unnest().to_numpy()[:, :p]

    return {
        "fastfit": lambda: ff.ols(regressors, frame["y"], by=frame["key"]).coef,
        "polars-ols": by_polars if find_spec("polars_ols") else None,
    }


def robust(X, y, cov_type, lags=None, cluster=None):
    """The peer solves the normal equations, and takes HAC's meat from sums over windows."""

    def by_numpy():
        A = np.concatenate([X, np.ones((*X.shape[:-1], 1))], axis=-1)
        (n, k), bread = A.shape[-2:], np.linalg.inv(A.mT @ A)
        residuals = y - np.matvec(A, np.matvec(bread, np.vecmat(y, A)))
        if cov_type == "HC3":
            residuals /= 1 - np.einsum("...j,...j", A @ bread, A)
        scores, factor = A * residuals[..., None], n / (n - k) if cov_type == "HC1" else 1
        if cov_type == "HAC":
            sums = np.cumsum(np.pad(scores, [(lags + 1, lags), (0, 0)]), axis=0)
            scores, factor = sums[lags + 1 :] - sums[: -lags - 1], 1 / (lags + 1)
        if cov_type == "cluster":
            scores = np.column_stack([np.bincount(cluster, column) for column in scores.T])
            factor = len(scores) / (len(scores) - 1) * (n - 1) / (n - k)
        cov = bread @ (scores.mT @ scores) @ bread
        return np.sqrt(factor * np.diagonal(cov, axis1=-2, axis2=-1)[..., :-1])

    options = {"cov_type": cov_type, "lags": lags, "cluster": cluster}
    return {"fastfit": lambda: ff.ols(X, y, **options).stderr, "NumPy": by_numpy}


@case("OLS 1,000,000 x 6, HC1 errors", peers=["NumPy"], target=5)
def ols_hc1(rng):
    return robust(*noisy(rng, 1_000_000, 6), "HC1")


@case("OLS 1,000,000 x 6, HC3 errors", peers=["NumPy"], target=5)
def ols_hc3(rng):
    return robust(*noisy(rng, 1_000_000, 6), "HC3")


@case("OLS 1,000,000 x 6, HAC errors with 30 lags", peers=["NumPy"], target=5)
def ols_hac(rng):
    return robust(*noisy(rng, 1_000_000, 6), "HAC", lags=30)


@case("OLS 1,000,000 x 6, errors by 1,000 clusters", peers=["NumPy"], target=5)
def ols_clustered(rng):
    return robust(*noisy(rng, 1_000_000, 6), "cluster", cluster=rng.integers(1000, size=1_000_000))


@case("OLS 100,000 x 60, HC1 errors", peers=["NumPy"])
def ols_hc1_60_columns(rng):
    return robust(*noisy(rng, 100_000, 60), "HC1")


@case("20,000 OLS fits of 100 x 3, HC3 errors", peers=["NumPy"])
def ols_batch_hc3(rng):
    return robust(*noisy(rng, 20_000, 100, 3), "HC3")


@case("OLS 100 x 3, HC1 errors", peers=["NumPy"])
def ols_small_hc1(rng):
    return robust(*noisy(rng, 100, 3), "HC1")


@case("OLS 100 x 3, through the origin", peers=["NumPy"])
def ols_small_origin(rng):
    X, y = noisy(rng, 100, 3)
    return {
        "fastfit": lambda: ff.ols(X, y, intercept=False).coef,
        "NumPy": lambda: np.linalg.lstsq(X, y)[0],
    }
