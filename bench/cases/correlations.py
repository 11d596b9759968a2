"""Correlation matrices: dense, pairwise, cross, of ranks, and their strongest pairs."""

import numpy as np
import pandas as pd
from scipy import stats

import fastfit as ff
from bench.table import case


def panel(rng, n, p, gaps=0.0):
    """Columns with one common factor."""
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) * rng.normal(size=p) + rng.normal(size=p)
    if gaps:
        X[rng.random((n, p)) < gaps] = np.nan
    return X


def unit_columns(X):
    Z = X - X.mean(axis=0)
    Z /= np.sqrt(np.einsum("ij,ij->j", Z, Z))
    return Z


def masked_products(X):
    gaps = np.isnan(X)
    Z, present = np.where(gaps, 0, X), (~gaps).astype(float)
    n, sums = present.T @ present, Z.T @ present
    spreads = n * ((Z * Z).T @ present) - sums * sums
    return (n * (Z.T @ Z) - sums * sums.T) / np.sqrt(spreads * spreads.T)


def pairwise(X):
    return {
        "fastfit": lambda: ff.corr(X, nan_policy="omit").r,
        "NumPy": lambda: masked_products(X),
    }


def dense(X):
    return {"fastfit": lambda: ff.corr(X).r, "NumPy": lambda: np.corrcoef(X, rowvar=False)}


@case("pairwise r, 2,500 x 600, 5% NaN", peers=["NumPy"], target=4, atol=1e-12)
def corr_pairwise(rng):
    return pairwise(panel(rng, 2500, 600, 0.05))


@case("pairwise r, 2,500 x 600, 50% NaN", peers=["NumPy"], atol=1e-12)
def corr_half_gaps(rng):
    return pairwise(panel(rng, 2500, 600, 0.5))


@case("pairwise r, 700 x 2,000, 2% NaN", peers=["NumPy"], atol=1e-12)
def corr_pairwise_wide(rng):
    return pairwise(panel(rng, 700, 2000, 0.02))


@case("pairwise r, 500,000 x 20, 5% NaN", peers=["NumPy"], atol=1e-12)
def corr_pairwise_tall(rng):
    return pairwise(panel(rng, 500_000, 20, 0.05))


@case("correlation matrix, 500 x 4,000", peers=["NumPy"], target=1.5, atol=1e-12)
def corr_dense(rng):
    return dense(panel(rng, 500, 4000))


@case("correlation matrix, 300,000 x 40, float32 by columns", peers=["NumPy"], atol=1e-12)
def corr_dense_tall(rng):
    return dense(np.asfortranarray(panel(rng, 300_000, 40), np.float32))


@case("correlation matrix with p-values, 100 x 5", peers=["SciPy"], atol=1e-12)
def corr_tiny(rng):
    X = panel(rng, 100, 5)

    def ours():
        found = ff.corr(X)
        return found.r, found.pvalue

    return {"fastfit": ours, "SciPy": lambda: tuple(stats.pearsonr(X[:, :, None], X[:, None]))}


@case("r of 20,000 with 50 columns, 500 rows", peers=["NumPy"], target=2, atol=1e-12)
def corr_cross(rng):
    X, Y = panel(rng, 500, 20_000), panel(rng, 500, 50)
    return {
        "fastfit": lambda: ff.corr(X, Y).r,
        "NumPy": lambda: unit_columns(X).T @ unit_columns(Y),
    }


@case("10 strongest partners, 500 x 10,000", peers=["NumPy"], target=2, atol=1e-12)
def corr_top(rng):
    X, k, block = panel(rng, 500, 10_000), 10, 500

    def blocked():
        Z, found = unit_columns(X), []
        for start in range(0, X.shape[1], block):
            r = Z[:, start : start + block].T @ Z
            np.fill_diagonal(r[:, start:], 0)
            best = np.take_along_axis(r, np.argpartition(np.abs(r), -k)[:, -k:], 1)
            found.append(np.take_along_axis(best, np.argsort(-np.abs(best)), 1))
        return np.ravel(found)

    return {"fastfit": lambda: ff.top_corr(X, k=k).r, "NumPy": blocked}


@case("Spearman's r, 2,500 x 600", peers=["SciPy"], target=2, atol=1e-12)
def corr_spearman(rng):
    X = panel(rng, 2500, 600)
    return {
        "fastfit": lambda: ff.corr(X, method="spearman").r,
        "SciPy": lambda: np.corrcoef(stats.rankdata(X, axis=0), rowvar=False),
    }


@case("pairwise Spearman's r, 1,000 x 100, 5% NaN", peers=["pandas"], atol=1e-12)
def corr_spearman_gaps(rng):
    frame = pd.DataFrame(panel(rng, 1000, 100, 0.05))
    return {
        "fastfit": lambda: ff.corr(frame, method="spearman", nan_policy="omit").r,
        "pandas": lambda: frame.corr("spearman").to_numpy(),
    }
