"""Correlation matrices: dense, pairwise, cross, of ranks, and their strongest pairs."""

import numpy as np
import pandas as pd
from scipy import special, stats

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


@case("pairwise r, 2,500 x 600, 5% NaN", peers=["NumPy"], target=4)
def corr_pairwise(rng):
    return pairwise(panel(rng, 2500, 600, 0.05))


@case("pairwise r, 2,500 x 600, 50% NaN", peers=["NumPy"])
def corr_half_gaps(rng):
    return pairwise(panel(rng, 2500, 600, 0.5))


@case("pairwise r, 500,000 x 20, 5% NaN", peers=["NumPy"])
def corr_pairwise_tall(rng):
    return pairwise(panel(rng, 500_000, 20, 0.05))


def unit_products(X):
    Z = unit_columns(X)
    return Z.T @ Z


@case("correlation matrix, 500 x 4,000", peers=["np.corrcoef", "NumPy"], target=1.5)
def corr_dense(rng):
    X = panel(rng, 500, 4000)
    return {
        "fastfit": lambda: ff.corr(X).r,
        "np.corrcoef": lambda: np.corrcoef(X, rowvar=False),
        "NumPy": lambda: unit_products(X),
    }


@case("correlation matrix with p-values, 100 x 5", peers=["SciPy", "NumPy"])
def corr_tiny(rng):
    X = panel(rng, 100, 5)

    def ours():
        found = ff.corr(X)
        return found.r, found.pvalue

    def by_hand():
        r = unit_products(X)
        return r, special.betainc(len(X) / 2 - 1, 0.5, np.maximum(1 - r * r, 0))

    return {
        "fastfit": ours,
        "SciPy": lambda: tuple(stats.pearsonr(X[:, :, None], X[:, None])),
        "NumPy": by_hand,
    }


@case("r of 20,000 with 50 columns, 500 rows", peers=["NumPy", "NumPy, raw sums"], target=2)
def corr_cross(rng):
    X, Y = panel(rng, 500, 20_000), panel(rng, 500, 50)

    def without_copy():  # it is enough that one side of a product is centred
        squares = np.einsum("ij,ij->j", X, X) - (np.ones(len(X)) @ X) ** 2 / len(X)
        return (unit_columns(Y).T @ X / np.sqrt(squares)).T

    return {
        "fastfit": lambda: ff.corr(X, Y).r,
        "NumPy": lambda: unit_columns(X).T @ unit_columns(Y),
        "NumPy, raw sums": without_copy,
    }


@case("10 strongest partners, 500 x 10,000", peers=["NumPy"], target=2)
def corr_top(rng):
    X, k, block = panel(rng, 500, 10_000), 10, 500

    def ours():
        found = ff.top_corr(X, k=k)
        return found.column, found.r

    def blocked():
        Z, partners, found = unit_columns(X), [], []
        for start in range(0, X.shape[1], block):
            r = Z[:, start : start + block].T @ Z
            np.fill_diagonal(r[:, start:], 0)
            best = np.argpartition(np.abs(r), -k)[:, -k:]
            order = np.argsort(-np.abs(np.take_along_axis(r, best, 1)))
            partners.append(np.take_along_axis(best, order, 1))
            found.append(np.take_along_axis(r, partners[-1], 1))
        return np.ravel(partners), np.ravel(found)

    return {"fastfit": ours, "NumPy": blocked}


@case("Spearman's r, 2,500 x 600", peers=["SciPy", "NumPy"], target=2)
def corr_spearman(rng):
    X = panel(rng, 2500, 600)

    def without_ties():
        ranks, places = np.empty(X.T.shape), np.arange(len(X)) - (len(X) - 1) / 2
        np.put_along_axis(ranks, np.argsort(X.T.copy()), places / np.linalg.norm(places), 1)
        return ranks @ ranks.T

    return {
        "fastfit": lambda: ff.corr(X, method="spearman").r,
        "SciPy": lambda: np.corrcoef(stats.rankdata(X, axis=0), rowvar=False),
        "NumPy": without_ties,
    }


@case("pairwise Spearman's r, 1,000 x 100, 5% NaN", peers=["pandas"])
def corr_spearman_gaps(rng):
    frame = pd.DataFrame(panel(rng, 1000, 100, 0.05))
    return {
        "fastfit": lambda: ff.corr(frame, method="spearman", nan_policy="omit").r,
        "pandas": lambda: frame.corr("spearman").to_numpy(),
    }
