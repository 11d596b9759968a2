"""PCA and LDA: single, batched, streamed, applied, and through the estimators."""

from functools import partial
from importlib.util import find_spec

import numbagg
import numpy as np
import pandas as pd
from sklearn import decomposition, discriminant_analysis

import fastfit as ff
from bench.table import case
from fastfit.sklearn import PCA, LinearDiscriminantAnalysis

PEERS = ["scikit-learn", "scikit-learn-intelex"]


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


def single_pca(X, k=4, prepare=lambda X: X, **options):
    """`prepare` is what the peers need in place of fastfit's options."""

    def peer(model):
        return model and (lambda: model.fit(prepare(X)).explained_variance_)

    return {
        "fastfit": lambda: ff.pca(X, k, **options).explained_variance,
        "scikit-learn": peer(decomposition.PCA(k, svd_solver="covariance_eigh")),
        "scikit-learn-intelex": peer(intelex(k)),
        "NumPy": lambda: np.linalg.eigh(np.cov(prepare(X).T))[0][: -k - 1 : -1],
    }


@case("PCA, 4,000,000 x 8", peers=PEERS, target=7)
def pca_8(rng):
    return single_pca(correlated(rng, 4_000_000, 8))


@case("PCA, 1,000,000 x 32", peers=PEERS, target=6)
def pca_32(rng):
    return single_pca(correlated(rng, 1_000_000, 32))


@case("PCA, 200,000 x 128", peers=PEERS, target=3)
def pca_128(rng):
    return single_pca(correlated(rng, 200_000, 128))


@case("PCA, 50,000 x 512", peers=PEERS, target=1.5)
def pca_512(rng):
    return single_pca(correlated(rng, 50_000, 512))


@case("PCA, 10,000 x 1,000", peers=PEERS)
def pca_1000(rng):
    return single_pca(correlated(rng, 10_000, 1000))


@case("PCA, 150 x 4", peers=[*PEERS, "NumPy"])
def pca_tiny(rng):
    return single_pca(correlated(rng, 150, 4), 2)


@case("PCA, 5,000,000 x 2", peers=PEERS)
def pca_2(rng):
    return single_pca(correlated(rng, 5_000_000, 2), 1)


@case("PCA, 1,000,000 x 32, float32", peers=PEERS, rtol=1e-3)
def pca_float32(rng):
    return single_pca(correlated(rng, 1_000_000, 32).astype(np.float32))


@case("PCA, 1,000,000 x 13, Fortran order", peers=PEERS)
def pca_fortran(rng):
    return single_pca(np.asfortranarray(correlated(rng, 1_000_000, 13)))


@case("PCA, 300,000 x 50, every other column", peers=PEERS)
def pca_strided(rng):
    return single_pca(correlated(rng, 300_000, 100)[:, ::2])


@case("PCA, 1,000,000 x 5, int64", peers=PEERS)
def pca_integers(rng):
    return single_pca((100 * correlated(rng, 1_000_000, 5)).astype(np.int64))


@case("PCA, pandas frame of 1,000,000 x 13", peers=PEERS)
def pca_frame(rng):
    return single_pca(pd.DataFrame(correlated(rng, 1_000_000, 13)).add_prefix("x"))


@case("PCA, 1,000,000 x 13, 1% NaN", peers=PEERS)
def pca_nan(rng):
    X = correlated(rng, 1_000_000, 13)
    X[rng.random(X.shape) < 0.01] = np.nan
    return single_pca(X, prepare=lambda X: X[~np.isnan(X @ np.ones(13))], nan_policy="omit")


@case("PCA, 1,000,000 x 13, frequencies", peers=["NumPy"])
def pca_frequencies(rng):
    X, counts = correlated(rng, 1_000_000, 13), rng.integers(1, 5, 1_000_000)
    return {
        "fastfit": lambda: ff.pca(X, frequencies=counts).explained_variance,
        "NumPy": lambda: np.linalg.eigh(np.cov(X.T, fweights=counts))[0][::-1],
    }


@case("PCA, 300,000 x 32, nearly collinear", peers=["scikit-learn full SVD"], rtol=1e-5)
def pca_careful(rng):
    X = correlated(rng, 300_000, 32)
    X[:, 1] = X[:, 0] + 1e-8 * X[:, 1]
    model = decomposition.PCA(svd_solver="full")  # the others lose the last variance
    return {
        "fastfit": lambda: ff.pca(X).explained_variance,
        "scikit-learn full SVD": lambda: model.fit(X).explained_variance_,
    }


def ill_conditioned(rng, deviations):
    """All components of 50,000 rows with these standard deviations along random axes.

    The peer's default squares the data, and so loses the small variances: only those that it keeps
    are compared.
    """
    p, kept = len(deviations), np.count_nonzero(deviations > 1e-3)
    X = rng.normal(size=(50_000, p)) * deviations @ np.linalg.qr(rng.normal(size=(p, p)))[0]
    return {
        "fastfit": lambda: ff.pca(X).explained_variance[:kept],
        "scikit-learn": lambda: decomposition.PCA().fit(X).explained_variance_[:kept],
    }


@case("PCA, 50,000 x 256, 8 nearly dependent columns", peers=["scikit-learn"], target=1)
def pca_dependent(rng):
    return ill_conditioned(rng, np.r_[np.geomspace(3, 0.5, 248), np.geomspace(1e-5, 1e-9, 8)])


@case("PCA, 50,000 x 256, variances over 16 orders", peers=["scikit-learn"], target=1)
def pca_graded(rng):
    return ill_conditioned(rng, np.geomspace(1, 1e-8, 256))


@case("Scatter, correlations of 450 x 3,700", peers=["NumPy"], target=1, atol=1e-12)
def scatter_wide(rng):
    X = rng.normal(size=(450, 3700)) + rng.normal(size=(450, 1))
    return {
        "fastfit": lambda: ff.Scatter().update(X).corr()[::100],
        "NumPy": lambda: np.corrcoef(X.T)[::100],
    }


@case("PCA, 40 x 100,000", peers=["scikit-learn", "NumPy"])
def pca_wide(rng):
    X = correlated(rng, 100_000, 40).T.copy()
    model = decomposition.PCA(4, svd_solver="arpack")

    def by_hand():
        centred = X - X.mean(axis=0)
        values, vectors = np.linalg.eigh(centred @ centred.T)
        return values[:-5:-1] / 39, (vectors[:, :-5:-1] / np.sqrt(values[:-5:-1])).T @ centred

    return {
        "fastfit": lambda: ff.pca(X, 4).explained_variance,
        "scikit-learn": lambda: model.fit(X).explained_variance_,
        "NumPy": lambda: by_hand()[0],
    }


def batched_pca(X):
    turned = np.ascontiguousarray(X.mT)
    return {
        "fastfit": lambda: ff.pca(X).explained_variance,
        "numbagg + eigh": lambda: np.linalg.eigh(numbagg.nancovmatrix(turned))[0][:, ::-1],
    }


@case("100,000 PCAs of 32 x 3", peers=["numbagg + eigh"], target=10)
def pca_batch_3(rng):
    return batched_pca(correlated(rng, 100_000, 32, 3))


@case("20,000 PCAs of 100 x 8", peers=["numbagg + eigh"], target=9)
def pca_batch_8(rng):
    return batched_pca(correlated(rng, 20_000, 100, 8))


def streamed_pca(X, rows):
    def streamed(kind):
        model = kind()  # with all components, IncrementalPCA is exact too
        for start in range(0, len(X), rows):
            model.partial_fit(X[start : start + rows])
        return model.explained_variance_

    return {
        "fastfit": partial(streamed, PCA),
        "IncrementalPCA": partial(streamed, decomposition.IncrementalPCA),
    }


@case("PCA, stream of 30 x 10,000 x 32", peers=["IncrementalPCA"], target=10)
def pca_stream(rng):
    return streamed_pca(correlated(rng, 300_000, 32), 10_000)


@case("PCA, stream of 300 x 20 x 8", peers=["IncrementalPCA"])
def pca_trickle(rng):
    return streamed_pca(correlated(rng, 6000, 8), 20)


@case("PCA transform, 1,000,000 x 32", peers=PEERS, atol=1e-9)
def pca_transform(rng):
    X = correlated(rng, 1_000_000, 32)
    models = [ff.pca(X, 4), decomposition.PCA(4).fit(X), intelex(4) and intelex(4).fit(X)]
    calls = [m and (lambda m=m: np.abs(m.transform(X)[::1000])) for m in models]
    return dict(zip(["fastfit", *PEERS], calls, strict=True))


@case("PCA estimator, fit of 1,000,000 x 32", peers=PEERS)
def pca_estimator(rng):
    X = correlated(rng, 1_000_000, 32)
    return single_pca(X) | {"fastfit": lambda: PCA(4).fit(X).explained_variance_}


def eigen_solver():
    return discriminant_analysis.LinearDiscriminantAnalysis(solver="eigen")


def single_lda(X, y):
    return {
        "fastfit": lambda: ff.lda(X, y).explained_variance_ratio,
        "scikit-learn": lambda: eigen_solver().fit(X, y).explained_variance_ratio_,
    }


@case("LDA, 1,000,000 x 32, 5 classes", peers=["scikit-learn"], target=30)
def lda_32(rng):
    return single_lda(*classes(rng, 1_000_000, 32, 5))


@case("LDA, 150 x 4, 3 classes", peers=["scikit-learn"])
def lda_tiny(rng):
    return single_lda(*classes(rng, 150, 4, 3))


@case("LDA, 200,000 x 13, 1,000 classes", peers=["scikit-learn"])
def lda_many_classes(rng):
    return single_lda(*classes(rng, 200_000, 13, 1000))


@case("LDA estimator, fit of 1,000,000 x 32", peers=["scikit-learn"])
def lda_estimator(rng):
    X, y = classes(rng, 1_000_000, 32, 5)
    model = LinearDiscriminantAnalysis()
    return single_lda(X, y) | {"fastfit": lambda: model.fit(X, y).explained_variance_ratio_}


@case("500 LDAs of 200 x 16, 3 classes", peers=["scikit-learn", "NumPy"])
def lda_batch(rng):
    y = rng.integers(3, size=200)
    X = correlated(rng, 500, 200, 16) + rng.normal(size=(500, 3, 16))[:, y]

    def by_hand():
        counts = np.bincount(y)[:, None]
        means = np.eye(3)[y].T @ X / counts
        rest, gaps = X - means[:, y], np.sqrt(counts) * (means - X.mean(axis=1, keepdims=True))
        white = np.linalg.solve(np.linalg.cholesky(rest.mT @ rest), gaps.mT)
        values = np.linalg.svd(white, full_matrices=False)[1][:, :2] ** 2
        return values / values.sum(axis=1, keepdims=True)

    return {
        "fastfit": lambda: ff.lda(X, y).explained_variance_ratio,
        "scikit-learn": lambda: [eigen_solver().fit(x, y).explained_variance_ratio_ for x in X],
        "NumPy": by_hand,
    }


def applied_lda(rng, method):
    X, y = classes(rng, 1_000_000, 32, 5)
    models = {"fastfit": ff.lda(X, y, ddof=0), "scikit-learn": eigen_solver().fit(X, y)}
    return {name: partial(getattr(model, method), X) for name, model in models.items()}


@case("LDA predict, 1,000,000 x 32", peers=["scikit-learn"])
def lda_predict(rng):
    return applied_lda(rng, "predict")


@case("LDA predict_proba, 1,000,000 x 32", peers=["scikit-learn"], atol=1e-9)
def lda_predict_proba(rng):
    return applied_lda(rng, "predict_proba")
