"""The matrix kernels against exact arithmetic, over every small shape."""

from fractions import Fraction
from itertools import pairwise

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, special

from fastfit.kernels import constants as contract

NO_COLUMNS, NO_WEIGHTS = np.empty((0, 0, 0)), np.empty((0, 0))


def dirty(scratch):
    return np.full_like(scratch, np.nan)


def scatter(kernels, x, y=NO_COLUMNS, weights=NO_WEIGHTS, starts=None, **flags):
    starts = np.array([0, x.shape[1]] if starts is None else starts, np.int64)
    b, g, p = len(x), len(starts) - 1, x.shape[2] + y.shape[2]
    shapes = (b, g), (b, g, 2, p), (b, 1 if flags.get("pooled") else g, p, p)
    totals, means, matrices = (np.full(shape, np.nan) for shape in shapes)
    factored, scratch = flags.get("factored", False), dirty(contract.scatter_scratch(p))
    sound = kernels.scatter(
        x,
        y,
        weights,
        starts,
        flags.get("mode", 0) | contract.FACTORED * factored,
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
        starts = [0, 5, 5, 20, 400, 690]
        weights[:, 0], weights[:, 5:20] = 1, 0
        x = np.where(weights[..., None] > 0, whole, np.nan)
        cut = p - 1 - p % 2
        totals, means, matrices, sound = scatter(
            kernels, x[..., :cut], x[..., cut:], weights * 1.0, starts,
            pooled=pooled, factored=factored,
        )  # fmt: skip
        expected = np.zeros((5, p, p))
        for group, (start, stop) in enumerate(pairwise(starts)):
            rows, mean = slice(start, stop), 0
            if weights[1, rows].any():
                mean, expected[group] = exact(whole[1, rows], weights[1, rows])
            assert totals[1, group] == weights[1, rows].sum()
            assert_allclose(means[1, group].sum(axis=0), mean, atol=1e-13)
        assert sound
        assert_allclose(
            matrices[1], expected.sum(0, keepdims=True) if pooled else expected, atol=2e-8
        )


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_rows_are_arranged_from_any_layout(kernels, dtype):
    rng = np.random.default_rng(0)
    for n, p, q, weighted in [(70, p, p % 3, p % 2) for p in range(1, 20)] + [(1, 3, 0, 0)]:
        table, places = rng.integers(-50, 50, (2, n, p + q + weighted)) * 1.0, rng.permutation(n)
        x, y, weights = table[..., :p].astype(dtype), table[..., p : p + q], table[..., p + q :]
        columns = x.mT.copy().mT
        apart = np.broadcast_to(columns[..., :1], x.shape), np.arange(p) * columns.strides[2]
        for laid, offsets in (x, None), (columns, None), (x[:, ::-1].copy()[:, ::-1], None), apart:
            out = np.full(table.shape, np.nan)
            kernels.arrange_rows(laid, y, weights, offsets, places, out)
            assert_array_equal(out[:, places], table)


@pytest.mark.parametrize("p", [1, 3, 8, 13])
def test_means_merge_from_the_heavier_side(kernels, p):
    before, added = np.array([[0, 0, 3, 1, 1e-30, 5.0], [0, 2, 0, 3, 5, 1e-30]])
    means, others = np.zeros((2, 6, 2 * p))
    means[before > 0, :p], others[added > 0, :p] = 2.0**60, 2.0**60 + 1024
    means[before > 0, p:] = np.arange(p)
    links, gaps = np.full((6, p), np.nan), 1024.0 - np.arange(p)
    kernels.merge_means(before, added, means, others, links)
    expected = np.outer([0, 0, 1, 1 / 4, 0, 1], -gaps)
    assert_allclose((means[:, :p] - (2.0**60 + 1024) + means[:, p:])[1:], expected[1:], atol=1e-25)
    assert_allclose(links, np.outer(np.sqrt([0, 0, 0, 3 / 4, 1e-30, 1e-30]), gaps), rtol=1e-15)
    assert not means[0].any()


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


@pytest.mark.parametrize("p", [2, 5, 32])
def test_are_definite_finds_the_least_eigenvalue_of_the_correlations(kernels, p):
    rng, scratch = np.random.default_rng(p), dirty(contract.decompose_scratch(p))
    for b in (1, 7, 19):
        x = rng.normal(size=(b, p + 3, p)) * np.geomspace(1e-30, 1e30, p)
        unit, matrices = x / np.linalg.norm(x, axis=1, keepdims=True), x.mT @ x
        least = np.linalg.eigvalsh(unit.mT @ unit).min()
        assert kernels.are_definite(matrices, 0.999 * least, scratch)
        assert not kernels.are_definite(matrices, 1.001 * least, scratch)


def test_are_definite_passes_over_constants_and_nan(kernels):
    scratch, singular = dirty(contract.decompose_scratch(2)), [[1, 1], [1, 1]]
    fine = [[[0, 0], [0, 1]], [[1, 0], [0, 0]], [[1, np.nan], [np.nan, np.nan]]]
    assert kernels.are_definite(np.array(fine), 0.0, scratch)
    for bad in (singular, [[1, 0], [0, -1]], [[1, np.nan], [np.nan, 1]]):
        assert not kernels.are_definite(np.array([*fine, bad]), 0.0, scratch)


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
        own = max(p - n % 3, 1)
        for laid in (x, x.mT.copy().mT):
            parts = laid[..., :own], laid[..., own:].astype(float)
            assert kernels.project(*parts, centres, axes, np.ones((2, k)), out[..., :k], scratch)
            assert_array_equal(out[..., :k], (whole - 0.25) @ axes + 1)
            assert_array_equal(out[..., k], 7)
    x[1, -1, 0] = np.nan
    parts = x, np.empty((0, 0, 0))
    assert not kernels.project(*parts, centres, axes, np.ones((2, k)), out[..., :k], scratch)
    assert np.isfinite(out[:, :-1]).all()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("own", "k"), [(5, 1), (4, 1), (2, 3)])
def test_project_groups(kernels, dtype, own, k):
    rng = np.random.default_rng(5)
    x, places = rng.integers(-50, 50, (2, 40, 5)), rng.integers(-2, 6, 40, np.int32)
    centres, offsets = rng.integers(-9, 9, (2, 6, 2, 5)) / 4, rng.integers(-9, 9, (2, 6, k)) * 1.0
    axes, out, g = rng.integers(-9, 9, (2, 6, k, 5)).mT * 1.0, np.empty((2, 40, k)), places.clip(0)
    for laid in layouts(x.astype(dtype)):
        parts = laid[..., :own], laid[..., own:].astype(float)
        assert kernels.project_groups(*parts, places, centres, axes, offsets, out)
        assert_array_equal(out, np.vecmat(x - centres[:, g].sum(2), axes[:, g]) + offsets[:, g])
    parts[0][1, 3, 0] = np.inf
    assert not kernels.project_groups(*parts, places, centres, axes, offsets, out)


@pytest.mark.parametrize("p", [3, 8, 13])
def test_columns_that_lie_apart(kernels, p):
    columns = [np.random.default_rng(j).normal(j, size=301) for j in range(p)]
    offsets = np.array([column.ctypes.data - columns[0].ctypes.data for column in columns])
    first = np.broadcast_to(columns[0][:, None], (1, 301, p))
    matrix = scatter(kernels, first, offsets=offsets)[2][0, 0]
    np.testing.assert_allclose(matrix, 300 * np.cov(columns), rtol=0, atol=1e-11)


def layouts(x):
    return x, x.mT.copy().mT, np.repeat(x, 2, axis=2)[..., ::2]


@pytest.mark.parametrize("factored", [False, True])
def test_scatter_omits_rows(kernels, factored):
    rng = np.random.default_rng(6)
    for n, p in [(1, 1), (7, 2), (131, 5), (400, 13), (400, 27)]:
        whole, kept = rng.integers(-50, 50, (1, n, p)), rng.random(n) < 0.7
        kept[0], kept[128:256] = True, False
        holed = whole * 1.0
        holed[0, ~kept, rng.integers(p, size=n)[~kept]] = np.nan
        mean, matrix = exact(whole[0], kept * 1)
        for laid in layouts(holed):
            found = scatter(kernels, laid, mode=contract.OMIT, factored=factored)
            totals, means, matrices, sound = found
            assert sound
            assert totals.item() == kept.sum()
            assert_allclose(means[0, 0].sum(axis=0), mean, atol=1e-13)
            assert_allclose(matrices[0, 0], matrix, atol=2e-9)


def within(kernels, x, weights, codes, groups):
    b, _, p = x.shape
    outs = [np.full(shape, np.nan) for shape in [(b, groups), (b, groups, 2, p), (b, 1, p, p)]]
    scratch = dirty(contract.scatter_scratch(p, groups))
    return *outs, kernels.scatter_within(x, weights, codes, 10, *outs, scratch, None)


def test_scatter_within_unsorted_groups(kernels):
    rng = np.random.default_rng(7)
    for p in [1, 2, 3, 8, 9, 27]:
        whole, weights = rng.integers(-50, 50, (2, 301, p)), rng.integers(0, 4, (2, 301))
        codes = rng.choice([9, 10, 11, 13, 14], 301)
        codes[:140], weights[:, :140] = 10, 1
        x = np.where(((weights > 0) & (codes != 9))[..., None], whole + 2.0**40, np.nan)
        parts = [exact(whole[1], weights[1] * (codes == code)) for code in (10, 11, 13)]
        for laid in layouts(x):
            totals, means, matrices, sound = within(kernels, laid, weights * 1.0, codes, 4)
            assert sound
            assert_array_equal(totals[1], np.bincount(codes, weights[1])[10:14])
            assert_array_equal(means[1, 2], 0)
            found = (means[1, [0, 1, 3], 0] - 2.0**40) + means[1, [0, 1, 3], 1]
            assert_allclose(found, [mean for mean, _ in parts], atol=1e-13)
            assert_allclose(matrices[1, 0], sum(matrix for _, matrix in parts), atol=2e-9)


def test_scatter_within_on_hard_inputs(kernels):
    x = np.column_stack([np.r_[1e15, np.arange(300) / 7], np.full(301, 0.1)])[None]
    weights, codes = np.r_[1e-50, np.ones(300)][None], np.full(301, 10)
    matrix = within(kernels, x, weights, codes, 1)[2][0, 0]
    assert_allclose(matrix, [[300 * np.var(x[0, 1:, 0]), 0], [0, 0]], rtol=1e-14)
    for scale in (1e160, 1e-170, np.nan, np.inf):
        assert not within(kernels, np.array([[[-scale], [scale]]]), NO_WEIGHTS, codes[:2], 1)[3]


def test_discriminate_solves_the_general_eigenproblem(kernels):
    rng = np.random.default_rng(8)
    for b, g, p in [(1, 2, 1), (3, 2, 5), (9, 4, 3), (11, 9, 3), (2, 6, 17)]:
        k, counts = min(g - 1, p), rng.integers(5, 9, (b, g)) * 1.0
        means, rows = rng.normal(size=(b, g, 2, p)), rng.normal(size=(b, 1, 40, p))
        given = counts, counts, means, rows.mT @ rows, 0.0, 1.0
        outs = [np.empty((b, *shape)) for shape in [(), (2, p), (p, k), (g, k), (k,)]]
        priors, scratch = counts.copy(), dirty(contract.discriminate_scratch(p))
        assert kernels.discriminate(*given, priors, *outs, scratch)
        n, centres, axes, scores, lengths = (out[-1] for out in outs)
        gaps, matrix = means[-1].sum(axis=1) - centres.sum(axis=0), given[3][-1, 0]
        values, vectors = linalg.eigh(gaps.T * counts[-1] @ gaps, matrix)
        vectors = vectors[:, : -k - 1 : -1] * np.sqrt(n - g)
        assert_allclose(priors[-1] @ gaps, 0, atol=1e-14)
        assert_allclose(lengths**2, values[: -k - 1 : -1])
        assert_allclose(axes, vectors * np.sign(gaps[0] @ vectors), atol=1e-11)
        assert_allclose(scores, gaps @ axes, atol=1e-13)
        for value in 1e9, np.nan:
            means[-1, -1, 0, 0] = value
            assert not kernels.discriminate(*given, priors, *outs, scratch)


def test_logits_become_places_and_probabilities(kernels):
    for n, g in [(3, 2), (8, 3), (21, 11)]:
        logits = np.round(5 * np.random.default_rng(n).normal(size=(2, n, g))) + 1e4
        logits[1, 0], logits[0, 1, 0], logits[0, 2, 1] = np.nan, -np.inf, -1e4
        places, expected = np.empty((2, n), np.int64), special.softmax(logits, axis=2)
        kernels.largest_places(logits, places)
        assert_array_equal(places, np.where(np.isnan(logits[..., 0]), -1, logits.argmax(axis=2)))
        kernels.softmax(logits, dirty(contract.softmax_scratch(g)))
        assert_allclose(logits, expected, rtol=2e-15)


@pytest.mark.parametrize("standardize", [False, True])
def test_wide_products(kernels, standardize):
    rng = np.random.default_rng(9)
    for n, p in [(2, 3), (9, 128), (19, 301)]:
        whole, weights = rng.integers(-50, 50, (2, n, p)), rng.integers(1, 4, (2, n)) * 1.0
        whole[..., 1], weights[1, 0] = 7, 0
        x = np.where(weights[..., None] > 0, whole + 2.0**40, np.nan)
        mean = weights[:, None] @ whole / weights.sum(axis=1)[:, None, None]
        rows = np.sqrt(weights)[..., None] * (whole - mean)
        sizes, mixes = np.linalg.norm(rows, axis=1), rng.normal(size=(2, n - 1, n))
        rows /= np.where(sizes > 0, sizes, 1)[:, None] if standardize else 1
        means, lengths = np.empty((2, 2, p)), np.empty((2, p)) if standardize else None
        for laid in layouts(x):
            for given, expected in (None, rows @ rows.mT), (mixes, mixes @ rows):
                out, scratch = np.empty(expected.shape), dirty(contract.wide_scratch(n))
                assert kernels.wide_products(laid, weights, given, means, lengths, out, scratch)
                assert_allclose(out, expected, atol=1e-14 * np.abs(expected).max())
        assert_allclose((means[:, 0] - 2.0**40) + means[:, 1], mean[:, 0], atol=1e-13)
        assert_allclose(sizes if lengths is None else lengths, sizes)
    assert not kernels.wide_products(x * 1e200, weights, mixes, means, lengths, out, scratch)


@pytest.mark.parametrize("p", [2, 11])
def test_scatter_keeps_its_digits_when_the_mean_moves(kernels, p):
    rng = np.random.default_rng(10)
    whole = rng.integers(-3, 4, (1500, p))
    for drift in np.arange(1500) * 9, (np.arange(1500) >= 128) * 9999, (np.arange(1500) < 1) * 9999:
        for weights in np.ones(1500, int), 1 + (np.arange(1500) // 500) ** 5:
            rows = whole + drift[:, None]
            _, means, matrices, _ = scatter(
                kernels, rows[None] + 2.0**40, weights=weights[None] * 1.0
            )
            mean, matrix = exact(rows, weights)
            assert_allclose((means[0, 0, 0] - 2.0**40) + means[0, 0, 1], mean, atol=5e-12)
            assert_allclose(matrices[0, 0], matrix, rtol=5e-15)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_scatter_per_lane(kernels, dtype):
    for b, n, p in [(1, 1, 1), (8, 5, 2), (19, 33, 4)]:
        whole = np.random.default_rng(b).integers(-50, 50, (b, n, p))
        whole[:, :, -1], scratch = 3, dirty(contract.per_lane_scratch(n, p))
        means, matrices = np.empty((b, 1, 2, p)), np.empty((b, 1, p, p))
        expected = [exact(rows, np.ones(n, int)) for rows in whole]
        for x in layouts((whole + 2**20).astype(dtype)):
            assert kernels.scatter_per_lane(x, means, matrices, scratch)
            found = (means[:, 0, 0] - 2**20) + means[:, 0, 1]
            assert_allclose(found, [mean for mean, _ in expected], atol=1e-13)
            assert_allclose(matrices[:, 0], [matrix for _, matrix in expected], atol=1e-11)
            assert not matrices[:, 0, -1].any()
    for scale in (1e160, 1e-170, np.nan):
        assert not kernels.scatter_per_lane(whole * scale, means, matrices, scratch)


def test_triangulate_keeps_columns_of_any_units(kernels):
    for n, p in [(1, 3), (9, 8), (131, 19)]:
        units = 10.0 ** np.linspace(-40, 40, p)
        rows, factors = np.random.default_rng(p).normal(size=(2, n, p)), np.empty((2, p, p))
        rows[..., 1] = 0
        kernels.tsqr_update(rows * units, factors, dirty(contract.scatter_scratch(p)))
        assert not np.tril(factors, -1).any()
        assert_allclose((factors / units).mT @ (factors / units), rows.mT @ rows, atol=2e-15 * n)
