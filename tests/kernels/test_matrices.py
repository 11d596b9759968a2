"""The matrix kernels against exact arithmetic, over every small shape."""

from fractions import Fraction
from itertools import pairwise

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastfit.kernels.contract import matrices as contract

NO_COLUMNS, NO_WEIGHTS, NO_ORDER = np.empty((0, 0, 0)), np.empty((0, 0)), np.empty(0, np.int64)


def dirty(scratch):
    return np.full_like(scratch, np.nan)


def scatter(kernels, x, y=NO_COLUMNS, weights=NO_WEIGHTS, order=NO_ORDER, starts=None, **flags):
    starts = np.array([0, x.shape[1]] if starts is None else starts, np.int64)
    b, g, p = len(x), len(starts) - 1, x.shape[2] + y.shape[2]
    shapes = (b, g), (b, g, 2, p), (b, 1 if flags.get("pooled") else g, p, p)
    totals, means, matrices = (np.full(shape, np.nan) for shape in shapes)
    factored, scratch = flags.get("factored", False), dirty(contract.scatter_scratch(p))
    sound = kernels.scatter(
        x,
        y,
        weights,
        order,
        starts,
        factored,
        totals,
        means,
        matrices,
        scratch,
        flags.get("offsets"),
    )
    if factored:
        assert not np.tril(matrices, -1).any()
    return totals, means, matrices.mT @ matrices if factored else matrices, sound


def exact(rows, weights):
    """Mean and scatter of whole numbers, rounded once."""
    rows, weight = rows.astype(np.int64), int(weights.sum())
    sums = weights @ rows
    return sums / weight, (weight * (rows.T * weights) @ rows - np.outer(sums, sums)) / weight


@pytest.mark.parametrize("factored", [False, True])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_scatter_of_every_small_shape_and_layout(kernels, dtype, factored):
    rng = np.random.default_rng(0)
    shapes = [(n, p) for n in range(1, 10) for p in range(1, 10)]
    shapes += [(n, 3) for n in range(124, 134)] + [(300, p) for p in range(10, 60)]
    for n, p in shapes:
        whole = rng.integers(-50, 50, (2, n, p))
        x = (whole + 2**20).astype(dtype)
        for laid in (x, x.mT.copy().mT, np.repeat(x, 2, axis=2)[:, ::-1, ::2]):
            totals, means, matrices, sound = scatter(kernels, laid, factored=factored)
            mean, matrix = exact(whole[1], np.ones(n, int))
            assert sound
            assert totals[1, 0] == n
            assert_allclose((means[1, 0, 0] - 2**20) + means[1, 0, 1], mean, atol=1e-13)
            assert_allclose(matrices[1, 0], matrix, rtol=0, atol=5e-15 * matrix.max())


@pytest.mark.parametrize("factored", [False, True])
@pytest.mark.parametrize("pooled", [False, True])
def test_scatter_with_groups_weights_and_more_columns(kernels, pooled, factored):
    rng = np.random.default_rng(1)
    for p in range(2, 20):
        whole, weights = rng.integers(-50, 50, (2, 700, p)), rng.integers(0, 4, (2, 700))
        order, starts = rng.permutation(700), [0, 5, 5, 20, 400, 690]
        weights[:, order[0]], weights[:, order[5:20]] = 1, 0
        x = np.where(weights[..., None] > 0, whole, np.nan)
        cut = p - 1 - p % 2
        totals, means, matrices, sound = scatter(
            kernels, x[..., :cut], x[..., cut:], weights * 1.0, order, starts,
            pooled=pooled, factored=factored,
        )  # fmt: skip
        expected = np.zeros((5, p, p))
        for group, (start, stop) in enumerate(pairwise(starts)):
            rows, mean = order[start:stop], 0
            if weights[1, rows].any():
                mean, expected[group] = exact(whole[1, rows], weights[1, rows])
            assert totals[1, group] == weights[1, rows].sum()
            assert_allclose(means[1, group].sum(axis=0), mean, atol=1e-13)
        assert sound
        assert_allclose(
            matrices[1], expected.sum(0, keepdims=True) if pooled else expected, atol=2e-8
        )


def test_scatter_is_exact_for_constants_and_flags_what_it_cannot_square(kernels):
    x = np.column_stack([np.full(1000, 0.1), np.arange(1000.0)])[None]
    _, means, matrices, sound = scatter(kernels, x, weights=np.linspace(0.1, 3, 1000)[None])
    assert sound
    assert_array_equal(means[0, 0, :, 0], [0.1, 0])
    assert_array_equal(matrices[0, 0, 0], 0)
    for scale in (1e160, 1e-170, np.nan, np.inf):
        assert not scatter(kernels, np.array([[[-scale], [scale]]]))[3]


def test_an_outlier_of_tiny_weight_costs_no_digits(kernels):
    x, weights = np.r_[1e15, np.arange(300) / 7], np.r_[1e-40, np.ones(300)]
    pairs = [(Fraction(w), Fraction(v)) for w, v in zip(weights, x, strict=True)]
    mean = sum(w * v for w, v in pairs) / sum(w for w, _ in pairs)
    found = scatter(kernels, x[None, :, None], weights=weights[None])[2]
    assert_allclose(found, float(sum(w * (v - mean) ** 2 for w, v in pairs)), rtol=1e-14)


def decompose(kernels, matrices, factored, k):
    b, p, _ = matrices.shape
    values, vectors = np.empty((b, p)), np.empty((b, k, p))
    kernels.decompose(matrices, factored, values, vectors, dirty(contract.decompose_scratch(p)))
    return values, vectors


def assert_eigenpairs(matrices, values, vectors):
    k, top = vectors.shape[1], max(values.max(), 1)
    assert_allclose(values[:, :k], np.linalg.eigvalsh(matrices)[:, : -k - 1 : -1], atol=1e-14 * top)
    assert_allclose(vectors @ matrices, values[:, :k, None] * vectors, atol=1e-14 * top)
    assert_allclose(vectors @ vectors.mT - np.eye(k), 0, atol=2e-14)


@pytest.mark.parametrize("factored", [False, True])
def test_decompose_every_small_batch_and_size(kernels, factored):
    rng = np.random.default_rng(2)
    for b, p in [(b, 3) for b in range(1, 18)] + [(9, p) for p in range(1, 33)]:
        factors = rng.normal(size=(b, p, p)) + 3 * np.eye(p)
        factors[0, :, p // 2] = 0
        if factored:
            factors[-1, p // 2 :] = 0
        matrices = factors.mT @ factors
        found = decompose(kernels, factors if factored else matrices, factored, (p + 1) // 2)
        assert_eigenpairs(matrices, *found)


def test_decompose_keeps_tiny_eigenvalues_and_spares_neighbours(kernels):
    factor = np.random.default_rng(3).normal(size=(20, 5)) * [1e-12, 1e9, 1, 1e-5, 1e20]
    matrices = np.stack([factor.T @ factor, np.full((5, 5), np.nan), 2 - np.eye(5)])
    values, vectors = decompose(kernels, matrices, False, 5)
    with mpmath.workdps(100):
        expected = mpmath.eigsy(mpmath.matrix(matrices[0].tolist()), eigvals_only=True)
    assert_allclose(values[0], [float(value) for value in expected][::-1], rtol=1e-13)
    assert np.isnan(values[1:]).all()
    assert np.isnan(vectors[1:]).all()


def test_largest_eigenpairs_also_of_singular_and_tied_matrices(kernels):
    rng = np.random.default_rng(4)
    for p in [*range(1, 35), 130]:
        rows, turn = rng.normal(size=(p + 2, p)), np.linalg.qr(rng.normal(size=(p, p)))[0]
        tied = (turn * (1 + np.arange(p) % 2)) @ turn.T
        plain = [np.eye(p), np.zeros((p, p)), np.ones((p, p)), rows[:2].T @ rows[:2]]
        for matrices in (np.stack([rows.T @ rows, tied]), np.stack(plain)):
            for k in {1, (p + 1) // 2, p}:
                values, vectors = np.empty((len(matrices), k)), np.empty((len(matrices), k, p))
                scratch = dirty(contract.eigenpairs_scratch(p, k))
                assert kernels.largest_eigenpairs(matrices, values, vectors, scratch)
                assert_eigenpairs(matrices, values, vectors)


def test_orient_follows_the_largest_entry_or_the_first_of_a_tie(kernels):
    vectors = np.array([[1, -2, 0], [0, -1, 1 + 1e-9], [0, 1, -1 - 1e-9], [0, 0, 0], [-1, 3, 2]])
    expected = vectors * [[-1], [-1], [1], [1], [1]]
    kernels.orient(vectors)
    assert_array_equal(vectors, expected)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_project_every_small_shape(kernels, dtype):
    rng = np.random.default_rng(5)
    shapes = [(n, 5, 3) for n in range(70)] + [(11, p, k) for p in range(1, 19) for k in (1, p)]
    for n, p, k in shapes + [(9, 3, k) for k in range(1, 60)]:
        whole, axes = rng.integers(-50, 50, (2, n, p)), rng.integers(-9, 9, (2, k, p)).mT * 1.0
        x, centres = (whole + 2**20).astype(dtype), np.full((2, 2, p), [[2**20], [0.25]])
        out, scratch = np.full((2, n, k + 1), 7.0), dirty(contract.project_scratch(p, k))
        for laid in (x, x.mT.copy().mT):
            assert kernels.project(laid, centres, axes, np.ones((2, k)), out[..., :k], scratch)
            assert_array_equal(out[..., :k], (whole - 0.25) @ axes + 1)
            assert_array_equal(out[..., k], 7)
    x[1, -1, 0] = np.nan
    assert not kernels.project(x, centres, axes, np.ones((2, k)), out[..., :k], scratch)
    assert np.isfinite(out[:, :-1]).all()


@pytest.mark.parametrize("p", [3, 8, 13])
def test_columns_that_lie_apart(kernels, p):
    columns = [np.random.default_rng(j).normal(j, size=301) for j in range(p)]
    offsets = np.array([column.ctypes.data - columns[0].ctypes.data for column in columns])
    first = np.broadcast_to(columns[0][:, None], (1, 301, p))
    matrix = scatter(kernels, first, offsets=offsets)[2][0, 0]
    np.testing.assert_allclose(matrix, 300 * np.cov(columns), rtol=0, atol=1e-11)
