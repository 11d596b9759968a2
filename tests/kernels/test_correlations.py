import numpy as np
import pandas as pd
import pytest

from fastfit.kernels.constants import MASS, PRESENT, SECOND, padded, pairs_scratch
from fastfit.states.pairwise_pass import Sums

RNG = np.random.default_rng(0)
X, Y = (np.where(RNG.random((450, p)) < 0.3, np.nan, RNG.normal(size=(450, p))) for p in (11, 29))


def test_weighted_sums_and_r_of_pairs(kernels):
    w, out = np.arange(450.0) % 5, np.empty((3, 11, 29))
    sums, scratch = Sums.zeros(padded(11), padded(29), 4, False), pairs_scratch(450, 48, True)
    kernels.sum_pairs(X, Y, w, np.zeros(11), np.ones(29), False, *sums, scratch)
    assert not kernels.finish_pairs(*sums, False, 2.0, out, np.empty((0, 0, 0)))
    for i, j in np.ndindex(11, 29):
        rows = ~np.isnan(X[:, i] + Y[:, j]) & (w > 0)
        x, y, weights = X[rows, i], Y[rows, j], w[rows]
        (xx, xy), (_, yy) = np.cov(x, y, aweights=weights)
        expected = [weights @ (y - 1) ** 2, len(x), weights.sum()]
        assert sums.of_y[[SECOND, PRESENT, MASS], i, j] == pytest.approx(expected, 1e-13)
        assert out[0, i, j] == pytest.approx(xy / np.sqrt(xx * yy), abs=1e-14)


def test_ranks_within_common_rows(kernels):
    frame, out = pd.DataFrame(X.round(1)), np.empty((3, 55))
    ranks = np.ascontiguousarray(frame.rank().to_numpy().T, np.float32)
    i, j = np.array(np.triu_indices(11, 1), np.int64)
    kernels.rerank_pairs(ranks, ranks, i, j, out, np.zeros(902, np.int64), np.empty(902))
    np.testing.assert_allclose(out[0], frame.corr("spearman").to_numpy()[i, j], 0, 1e-14)


def test_heaps_hold_the_strongest_and_of_equals_the_first(kernels):
    r, heaps = np.tanh(X).round(1).T.copy(), np.zeros((3, 11, 6))
    heaps[2] = np.inf
    kernels.keep_strongest(r, r, 0, 0, False, heaps, np.zeros(11))
    np.testing.assert_equal(np.sort(heaps[2]), np.sort(np.argsort(-abs(r), kind="stable")[:, :6]))
