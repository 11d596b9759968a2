"""PCA and LDA: single, batched, streamed, applied, and through the estimators."""

from functools import partial
from importlib.util import find_spec
from operator import attrgetter

import numbagg
import numpy as np
import pandas as pd
from scipy import linalg, sparse
from sklearn import decomposition, discriminant_analysis

import fastfit as ff
from bench.cases.correlations import unit_products
from bench.table import case, unsigned
from fastfit.sklearn import PCA

NARROW = ["scikit-learn-intelex", "scikit-learn", "NumPy"]
WIDE = ["scikit-learn", "scikit-learn-intelex", "NumPy", "SciPy"]
pca_case = partial(case, compared=unsigned)
of_result = attrgetter("explained_variance", "components")
of_estimator = attrgetter("explained_variance_", "components_")


def correlated(rng, *shape):
    """Rows with standard deviations from 3 down to 1/2 along random axes."""
    p = shape[-1]
    axes = np.linalg.qr(rng.normal(size=(p, p)))[0]
    return rng.normal(size=shape) @ (np.geomspace(3, 0.5, p)[:, None] * axes)


def classes(rng, n, p, count):
    y = rng.integers(count, size=n)
    return correlated(rng, n, p) + rng.normal(size=(count, p))[y], y


def intelex(k):
    if find_spec("sklearnex"):
        from sklearnex.decomposition import PCA

        return PCA(k)
    return None


def covariance(X):
    """From raw products, which spares the centred copy."""
    n = X.shape[-2]
    sums = np.ones((1, n), X.dtype) @ X
    return (X.mT @ X - sums.mT * sums / n) / (n - 1)


def leading(values, vectors, k=None):
    """The variances and components, from what `eigh` returns."""
    return values[..., ::-1][..., :k], vectors.mT[..., ::-1, :][..., :k, :]


def single_pca(X, k=4):
    def peer(model):
        return model and (lambda: of_estimator(model.fit(X)))

    array, last = np.asarray(X), (X.shape[1] - k, X.shape[1] - 1)
    return {
        "fastfit": lambda: of_result(ff.pca(X, k)),
        "scikit-learn": peer(decomposition.PCA(k, svd_solver="covariance_eigh")),
        "scikit-learn-intelex": peer(intelex(k)),
        "NumPy": lambda: leading(*np.linalg.eigh(covariance(array)), k),
        "SciPy": lambda: leading(*linalg.eigh(covariance(array), subset_by_index=last)),
    }


@pca_case("PCA, 4,000,000 x 8", peers=NARROW, target=7)
def pca_8(rng):
    return single_pca(correlated(rng, 4_000_000, 8))


@pca_case("PCA, 1,000,000 x 32", peers=NARROW, target=6)
def pca_32(rng):
    return single_pca(correlated(rng, 1_000_000, 32))


@pca_case("PCA, 200,000 x 128", peers=WIDE, target=3)
def pca_128(rng):
    return single_pca(correlated(rng, 200_000, 128))


@pca_case("PCA, 50,000 x 512", peers=WIDE, target=1.5)
def pca_512(rng):
    return single_pca(correlated(rng, 50_000, 512))


@pca_case("PCA, 10,000 x 1,000", peers=WIDE)
def pca_1000(rng):
    return single_pca(correlated(rng, 10_000, 1000))


@pca_case("PCA, 150 x 4", peers=["scikit-learn", "NumPy"])
def pca_tiny(rng):
    return single_pca(correlated(rng, 150, 4), 2)


# The peers add in float32, and fastfit in float64.
@pca_case("PCA, 1,000,000 x 32, float32", peers=NARROW, rough=dict.fromkeys(NARROW, 2e-5))
def pca_float32(rng):
    return single_pca(correlated(rng, 1_000_000, 32).astype(np.float32))


@pca_case("PCA, pandas frame of 1,000,000 x 13", peers=NARROW)
def pca_frame(rng):
    return single_pca(pd.DataFrame(correlated(rng, 1_000_000, 13)).add_prefix("x"))


def ill_conditioned(rng, deviations):
    """All components of 50,000 rows with these standard deviations along random axes.

    The peers square the data, and so lose the small variances: only those that they keep are
    compared.
    """
    p, kept = len(deviations), np.count_nonzero(deviations > 1e-2)
    X = rng.normal(size=(50_000, p)) * deviations @ np.linalg.qr(rng.normal(size=(p, p)))[0]

    def large(variances, components):
        return variances[:kept], components[:kept]

    return {
        "fastfit": lambda: large(*of_result(ff.pca(X))),
        "scikit-learn": lambda: large(*of_estimator(decomposition.PCA().fit(X))),
        "NumPy": lambda: leading(*np.linalg.eigh(covariance(X)), kept),
    }


@pca_case(
    "PCA, 50,000 x 256, 8 nearly dependent columns", peers=["scikit-learn", "NumPy"], target=1
)
def pca_dependent(rng):
    return ill_conditioned(rng, np.r_[np.geomspace(3, 0.5, 248), np.geomspace(1e-5, 1e-9, 8)])


@pca_case("PCA, 50,000 x 256, variances over 16 orders", peers=["scikit-learn", "NumPy"], target=1)
def pca_graded(rng):
    return ill_conditioned(rng, np.geomspace(1, 1e-8, 256))


@case("Scatter, correlations of 450 x 3,700", peers=["np.corrcoef", "NumPy"], target=1)
def scatter_wide(rng):
    X = rng.normal(size=(450, 3700)) + rng.normal(size=(450, 1))
    return {
        "fastfit": lambda: ff.Scatter().update(X).corr(),
        "np.corrcoef": lambda: np.corrcoef(X.T),
        "NumPy": lambda: unit_products(X),
    }


@pca_case("PCA, 40 x 100,000", peers=["scikit-learn", "NumPy"])
def pca_wide(rng):
    X = correlated(rng, 100_000, 40).T.copy()
    model = decomposition.PCA(4, svd_solver="arpack")

    def by_hand():
        centred = X - X.mean(axis=0)
        values, vectors = np.linalg.eigh(centred @ centred.T)
        return values[:-5:-1] / 39, (vectors[:, :-5:-1] / np.sqrt(values[:-5:-1])).T @ centred

    return {
        "fastfit": lambda: of_result(ff.pca(X, 4)),
        "scikit-learn": lambda: of_estimator(model.fit(X)),
        "NumPy": by_hand,
    }


def batched_pca(X):
    turned = np.ascontiguousarray(X.mT)
    return {
        "fastfit": lambda: of_result(ff.pca(X)),
        "numbagg + eigh": lambda: leading(*np.linalg.eigh(numbagg.nancovmatrix(turned))),
        "NumPy": lambda: leading(*np.linalg.eigh(covariance(X))),
    }


@pca_case("100,000 PCAs of 32 x 3", peers=["numbagg + eigh", "NumPy"], target=10)
def pca_batch_3(rng):
    return batched_pca(correlated(rng, 100_000, 32, 3))


@pca_case("20,000 PCAs of 100 x 8", peers=["numbagg + eigh", "NumPy"], target=9)
def pca_batch_8(rng):
    return batched_pca(correlated(rng, 20_000, 100, 8))


def streamed_pca(X, rows):
    chunks = np.split(X, len(X) // rows)

    def streamed(kind):
        model = kind()  # with all components, IncrementalPCA is exact too
        for chunk in chunks:
            model.partial_fit(chunk)
        return of_estimator(model)

    def by_hand():
        """Products about the first chunk's mean, and one decomposition at the end."""
        centre, ones, sums, products = chunks[0].mean(axis=0), np.ones(rows), 0, 0
        for chunk in chunks:
            centred = chunk - centre
            sums, products = sums + ones @ centred, products + centred.T @ centred
        return leading(*np.linalg.eigh((products - np.outer(sums, sums) / len(X)) / (len(X) - 1)))

    return {
        "fastfit": partial(streamed, PCA),
        "IncrementalPCA": partial(streamed, decomposition.IncrementalPCA),
        "NumPy": by_hand,
    }


@pca_case("PCA, stream of 30 x 10,000 x 32", peers=["IncrementalPCA", "NumPy"], target=10)
def pca_stream(rng):
    return streamed_pca(correlated(rng, 300_000, 32), 10_000)


@pca_case("PCA, stream of 300 x 20 x 8", peers=["IncrementalPCA", "NumPy"])
def pca_trickle(rng):
    return streamed_pca(correlated(rng, 6000, 8), 20)


@pca_case("PCA transform, 1,000,000 x 32", peers=NARROW)
def pca_transform(rng):
    X = correlated(rng, 1_000_000, 32)
    fit = ff.pca(X, 4)

    def peer(model):
        return model and partial(model.fit(X).transform, X)

    def by_hand():
        scores = fit.components @ X.T
        scores -= (fit.components @ fit.mean)[:, None]
        return scores.T

    return {
        "fastfit": lambda: fit.transform(X),
        "scikit-learn": peer(decomposition.PCA(4)),
        "scikit-learn-intelex": peer(intelex(4)),
        "NumPy": by_hand,
    }


def eigen_solver():
    return discriminant_analysis.LinearDiscriminantAnalysis(solver="eigen")


def single_lda(X, y):
    """The class means, and the directions with their shares."""
    n, count = len(y), y.max() + 1
    k = min(count - 1, X.shape[1])

    def ours():
        fit = ff.lda(X, y, ddof=0)
        return fit.means, fit.explained_variance_ratio, fit.scalings

    def scikit_learn():
        model = eigen_solver().fit(X, y)
        return model.means_, model.explained_variance_ratio_, model.scalings_[:, :k]

    def by_hand():
        sums = sparse.csc_array((np.ones(n), y, np.arange(n + 1)), (count, n)) @ X
        means, total = sums / np.bincount(y)[:, None], sums.sum(axis=0)
        between, within = means.T @ sums - np.outer(total, total) / n, X.T @ X - means.T @ sums
        values, vectors = leading(*linalg.eigh(between, within / n), k)
        return means, values / values.sum(), vectors.T

    return {"fastfit": ours, "scikit-learn": scikit_learn, "NumPy": by_hand}


@case(
    "LDA, 1,000,000 x 32, 5 classes", peers=["scikit-learn", "NumPy"], compared=unsigned, target=30
)
def lda_32(rng):
    return single_lda(*classes(rng, 1_000_000, 32, 5))


@case("LDA, 200,000 x 13, 1,000 classes", peers=["scikit-learn", "NumPy"], compared=unsigned)
def lda_many_classes(rng):
    return single_lda(*classes(rng, 200_000, 13, 1000))


@case("LDA predict_proba, 1,000,000 x 32", peers=["scikit-learn", "NumPy"])
def lda_predict_proba(rng):
    X, y = classes(rng, 1_000_000, 32, 5)
    fit, model = ff.lda(X, y, ddof=0), eigen_solver().fit(X, y)

    def by_hand():
        odds = model.coef_ @ X.T  # a row for each class, which NumPy reduces faster
        odds += model.intercept_[:, None]
        odds -= odds.max(axis=0)
        np.exp(odds, out=odds)
        odds /= odds.sum(axis=0)
        return odds.T

    return {
        "fastfit": lambda: fit.predict_proba(X),
        "scikit-learn": lambda: model.predict_proba(X),
        "NumPy": by_hand,
    }
