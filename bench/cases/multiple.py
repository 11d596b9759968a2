"""Least squares in several variables: ols, polyreg and the estimator."""

from importlib.util import find_spec
from operator import attrgetter

import numpy as np
import polars as pl
import polars_ols
from sklearn import linear_model

import fastfit as ff
from bench import loops
from bench.table import LOOP, case
from fastfit.sklearn import LinearRegression

LARGE = ["scikit-learn-intelex", "scikit-learn", "NumPy"]
SMALL = ["scikit-learn", "NumPy", "np.linalg.lstsq"]
of_result = attrgetter("coef", "intercept")


def noisy(rng, *shape, noise=1.0):
    X = rng.normal(size=shape)
    return X, X @ rng.normal(size=shape[-1]) + 1 + noise * rng.normal(size=shape[:-1])


def normal_equations(X, y, weights=None):
    """From raw products, which spares the centred copy. Several y's are rows."""
    weighted = X if weights is None else X * weights[:, None]
    weights = np.ones(len(X)) if weights is None else weights
    n, sums, totals = weights.sum(), weights @ X, y @ weights
    right = y @ weighted - np.multiply.outer(totals / n, sums)
    coef = np.linalg.solve(weighted.T @ X - np.outer(sums, sums / n), right.T).T
    return coef, (totals - coef @ sums) / n


def least_squares(X, y, weights):
    A = np.column_stack([X, np.ones(len(X))])
    if weights is not None:
        roots = np.sqrt(weights)
        A, y = A * roots[:, None], y * roots
    found = np.linalg.lstsq(A, y)[0]
    return found[:-1], found[-1]


def intelex():
    if find_spec("sklearnex"):
        from sklearnex.linear_model import LinearRegression

        return LinearRegression()
    return None


def single(X, y, weights=None):
    def peer(model):
        return model and (lambda: attrgetter("coef_", "intercept_")(model.fit(X, y.T, weights)))

    return {
        "fastfit": lambda: of_result(ff.ols(X, y, weights=weights)),
        "scikit-learn": peer(linear_model.LinearRegression()),
        "scikit-learn-intelex": peer(intelex()),
        "NumPy": lambda: normal_equations(X, y, weights),
        "np.linalg.lstsq": lambda: least_squares(X, y, weights),
    }


@case("OLS 1,000,000 x 32", peers=LARGE, target=4)
def ols_1m_32(rng):
    return single(*noisy(rng, 1_000_000, 32))


# Normal equations square the condition number, and so keep about five digits.
@case(
    "OLS 500,000 x 32, condition number 1e5",
    peers=LARGE,
    rough={"scikit-learn-intelex": 2e-5, "NumPy": 2e-5},
)
def ols_by_qr(rng):
    X, y = noisy(rng, 500_000, 32)
    X[:, 1] = X[:, 0] + 2e-5 * X[:, 1]
    return single(X, y)


@case("OLS 1,000,000 x 7, weighted", peers=["scikit-learn", "NumPy"])
def ols_weighted(rng):
    return single(*noisy(rng, 1_000_000, 7), rng.uniform(size=1_000_000))


@case("OLS 100 x 3", peers=SMALL)
def ols_100_3(rng):
    return single(*noisy(rng, 100, 3))


@case("OLS 100 x 3, near-perfect fit", peers=SMALL)
def ols_small_tight(rng):
    return single(*noisy(rng, 100, 3, noise=1e-6))


@case("OLS 100 x 3, weighted", peers=SMALL)
def ols_small_weighted(rng):
    return single(*noisy(rng, 100, 3), rng.uniform(size=100))


@case("OLS 20,000 x 32, one X and 100 y's", peers=LARGE)
def ols_shared_x(rng):
    return single(rng.normal(size=(20_000, 32)), rng.normal(size=(100, 20_000)))


def solved(products):
    """Coefficients and intercepts from A.T @ [A, y], where A = [X, 1]."""
    found = np.linalg.solve(products[..., :-1], products[..., -1:])[..., 0]
    return found[..., :-1], found[..., -1]


@case("100,000 OLS fits of 32 x 3", peers=["NumPy", LOOP])
def ols_batch_32_3(rng):
    X, y = noisy(rng, 100_000, 32, 3)
    rows = X.reshape(-1, 3), y.ravel(), np.arange(len(X)).repeat(32), len(X)

    def by_numpy():
        table = np.dstack([X, np.ones(y.shape), y])
        return solved(table[..., :-1].mT @ table)

    return {
        "fastfit": lambda: of_result(ff.ols(X, y)),
        "NumPy": by_numpy,
        LOOP: lambda: solved(loops.products_of_groups(*rows)),
    }


@case("LinearRegression.predict 1,000,000 x 32", peers=["scikit-learn", "NumPy"])
def ols_predict(rng):
    X, y = noisy(rng, 1_000_000, 32)
    ours, theirs = LinearRegression().fit(X, y), linear_model.LinearRegression().fit(X, y)
    return {
        "fastfit": lambda: ours.predict(X),
        "scikit-learn": lambda: theirs.predict(X),
        "NumPy": lambda: X @ theirs.coef_ + theirs.intercept_,
    }


def cubic(x, y):
    def by_numpy():  # the normal equations
        square = x * x
        powers = np.array([np.ones(len(x)), x, square, square * x])
        return (y @ powers.T) @ np.linalg.inv(powers @ powers.T)

    return {
        "fastfit": lambda: ff.polyreg(x, y, 3).coef,
        "np.polyfit": lambda: np.polyfit(x, y.T, 3)[::-1].T,
        "NumPy": by_numpy,
    }


@case("cubic polynomial, 1,000,000 points", peers=["np.polyfit", "NumPy"])
def polyreg_1m(rng):
    x = rng.uniform(0, 3, 1_000_000)
    return cubic(x, np.exp(x) + rng.normal(size=len(x)))


@case("cubic polynomial, 100 points", peers=["np.polyfit", "NumPy"])
def polyreg_100(rng):
    x = rng.uniform(0, 3, 100)
    return cubic(x, np.exp(x) + rng.normal(size=len(x)))


@case("50,000 cubic polynomials of 100 points, one x", peers=["np.polyfit", "NumPy"])
def polyreg_batch(rng):
    x = rng.uniform(0, 3, 100)
    return cubic(x, np.exp(x) + rng.normal(size=(50_000, len(x))))


@case("OLS 2,000,000 x 4 in 10,000 groups", peers=["polars-ols", "NumPy", LOOP], target=30)
def ols_groups(rng):
    (X, y), count = noisy(rng, 2_000_000, 4), 10_000
    regressors, labels = pl.DataFrame(X), rng.integers(count, size=len(y))
    frame = regressors.with_columns(y=y, key=labels)
    columns = [*np.ascontiguousarray(X.T), np.ones(len(y)), y]

    def by_polars():
        fit = polars_ols.compute_least_squares(
            "y", *regressors.columns, add_intercept=True, mode="coefficients"
        )
        fits = frame.group_by("key").agg(fit.alias("fit")).sort("key")
        found = fits["fit"].struct.unnest().to_numpy()
        return found[:, :-1], found[:, -1]

    def by_numpy():
        products = np.empty((6, 6, count))
        for j, k in zip(*np.triu_indices(5, m=6), strict=True):
            products[j, k] = products[k, j] = np.bincount(labels, columns[j] * columns[k])
        return solved(products.T[:, :-1])

    return {
        "fastfit": lambda: of_result(ff.ols(regressors, frame["y"], by=frame["key"])),
        "polars-ols": by_polars,
        "NumPy": by_numpy,
        LOOP: lambda: solved(loops.products_of_groups(X, y, labels, count)),
    }


def robust(X, y, cov_type, lags=None, cluster=None):
    """The peers solve the normal equations, and take HAC's meat from sums over windows."""
    n, k = len(X), X.shape[1] + 1

    def by_numpy(order):
        A = np.empty((n, k), order=order)
        A[:, :-1], A[:, -1] = X, 1
        bread = np.linalg.inv(A.T @ A)
        coef = bread @ (y @ A)
        residuals = y - A @ coef
        if cov_type == "HC3":
            residuals /= 1 - np.einsum("ij,ij->i", np.matmul(A, bread, order=order), A)
        A *= residuals[:, None]
        scores, factor = A, n / (n - k) if cov_type == "HC1" else 1
        if cov_type == "HAC":
            sums = np.cumsum(np.pad(scores, [(lags + 1, lags), (0, 0)]), axis=0)
            scores, factor = sums[lags + 1 :] - sums[: -lags - 1], 1 / (lags + 1)
        if cov_type == "cluster":
            scores = np.column_stack([np.bincount(cluster, column) for column in scores.T])
            factor = len(scores) / (len(scores) - 1) * (n - 1) / (n - k)
        cov = bread @ (scores.T @ scores) @ bread
        return coef[:-1], np.sqrt(factor * cov.diagonal()[:-1])

    options = {"cov_type": cov_type, "lags": lags, "cluster": cluster}
    return {
        "fastfit": lambda: attrgetter("coef", "stderr")(ff.ols(X, y, **options)),
        "NumPy": lambda: by_numpy("C"),
        "NumPy, by columns": lambda: by_numpy("F"),
    }


ROBUST = ["NumPy", "NumPy, by columns"]


@case("OLS 1,000,000 x 6, HC1 errors", peers=ROBUST, target=5)
def ols_hc1(rng):
    return robust(*noisy(rng, 1_000_000, 6), "HC1")


@case("OLS 1,000,000 x 6, HC3 errors", peers=ROBUST, target=5)
def ols_hc3(rng):
    return robust(*noisy(rng, 1_000_000, 6), "HC3")


@case("OLS 1,000,000 x 6, HAC errors with 30 lags", peers=ROBUST, target=5)
def ols_hac(rng):
    return robust(*noisy(rng, 1_000_000, 6), "HAC", lags=30)


@case("OLS 1,000,000 x 6, errors by 1,000 clusters", peers=ROBUST, target=5)
def ols_clustered(rng):
    return robust(*noisy(rng, 1_000_000, 6), "cluster", cluster=rng.integers(1000, size=1_000_000))


@case("OLS 100 x 3, HC1 errors", peers=["NumPy"])
def ols_small_hc1(rng):
    return robust(*noisy(rng, 100, 3), "HC1")


@case("OLS 100 x 3, through the origin", peers=SMALL)
def ols_small_origin(rng):
    (X, y), model = noisy(rng, 100, 3), linear_model.LinearRegression(fit_intercept=False)
    return {
        "fastfit": lambda: ff.ols(X, y, intercept=False).coef,
        "scikit-learn": lambda: model.fit(X, y).coef_,
        "NumPy": lambda: np.linalg.solve(X.T @ X, y @ X),
        "np.linalg.lstsq": lambda: np.linalg.lstsq(X, y)[0],
    }
