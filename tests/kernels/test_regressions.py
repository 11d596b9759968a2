"""The kernels for least squares in several variables against rational arithmetic."""

import numpy as np
import pytest
from exact_models import exact_fit, rational
from numpy.testing import assert_allclose

from fastfit.kernels import constants as step


def ldl_solve(kernels, rows, factored):
    b, n, q = rows.shape
    means = np.zeros((b, 1, 2, q))
    means[:, 0, 0] = rows.mean(axis=1)
    centred = (rows - means[:, :, 0])[:, None]
    matrices = np.linalg.qr(centred, mode="r") if factored else centred.mT @ centred
    steps, inverses = np.empty((b, step.STEP_ROWS, q)), np.empty((b, q, q))
    totals, scratch = np.full((b, 1), float(n)), step.ldl_scratch(q)
    settled = kernels.ldl_solve(matrices, factored, totals, means, steps, inverses, scratch)
    return settled, steps, inverses, centred[:, 0]


@pytest.mark.parametrize("factored", [False, True])
@pytest.mark.parametrize(("b", "q"), [(1, 2), (2, 3), (3, 7), (8, 2), (9, 4), (17, 3)])
def test_ldl_solve(kernels, b, q, factored):
    rows = np.random.default_rng(q).normal(size=(b, 15, q)) * 10.0 ** np.arange(q) + 1
    settled, steps, inverses, centred = ldl_solve(kernels, rows, factored)
    assert settled
    for member, own in zip(rows, steps, strict=True):
        coef, variances, variance = exact_fit(member[:, :-1], member[:, -1])
        assert_allclose(own[step.COEF], np.roll(coef, -1).astype(float), rtol=1e-11)
        assert_allclose(own[step.VARIANCE], np.roll(variances / variance, -1).astype(float), 1e-12)
    squares = (centred**2).sum(axis=1)
    assert_allclose(steps[:, step.PIVOT], ((centred @ inverses.mT) ** 2).sum(axis=1), rtol=1e-12)
    assert_allclose(steps[:, step.PIVOT] + steps[:, step.EXPLAINED], squares, rtol=1e-13)
    assert_allclose(steps[:, step.SIZE], np.matvec(inverses**2, squares), rtol=1e-13)


@pytest.mark.parametrize("column", [0, 1, 2])
@pytest.mark.parametrize("fault", [1e-3, 0, np.nan])
def test_a_doubtful_member_is_reported_and_spares_the_rest(kernels, column, fault):
    rows = np.random.default_rng(0).normal(size=(11, 15, 3))
    right = ldl_solve(kernels, rows, False)[1]
    rows[9, :, column] = rows[9, :, column] * fault + rows[9, :, column - 1]
    settled, steps, _, _ = ldl_solve(kernels, rows, False)
    assert not settled
    assert_allclose(np.delete(steps, 9, axis=0), np.delete(right, 9, axis=0), rtol=0)


def assert_residual_sums(kernels, x, weights, centres, scales, p):
    rng, (b, n, _) = np.random.default_rng(p), x.shape
    models = rng.normal(size=(b, 2, p + 1)) * [[1], [1e-17]]
    kept = np.ones((b, n)) if weights is None else weights
    columns = (
        rational(np.where(kept[..., None] > 0, x, 0).astype(float)) - rational(centres)[:, None]
    )
    if scales is not None:
        t = columns * rational(scales)[:, None, None]
        basis = [t**0, t]
        while len(basis) <= p:
            basis.append(2 * t * basis[-1] - basis[-2])
        columns = np.concatenate(basis[1:], axis=-1)
    columns = np.concatenate([columns, rational(np.ones((b, n, 1)))], axis=-1)
    fitted = (columns * rational(models).sum(axis=1)[:, None]).sum(axis=-1)
    y = fitted.astype(float) + 1e-9 * rng.normal(size=(b, n))
    r = (rational(y) - fitted)[..., None]
    right = (np.concatenate([columns, r], axis=-1) * r * rational(kept)[..., None]).sum(axis=1)
    sums = np.empty((b, 2, p + 2))
    y[kept == 0] = np.nan
    kernels.sum_residuals(
        x, y, weights, None, centres, scales, models, sums, step.residual_scratch(p + 1)
    )
    assert np.abs((rational(sums).sum(axis=1) - right).astype(float)).max() < 1e-27


@pytest.mark.parametrize(("dtype", "order"), [("f8", "C"), ("f8", "F"), ("f4", "C")])
def test_residual_sums_for_every_small_length(kernels, dtype, order):
    for n in range(1, 19):
        rng, p = np.random.default_rng(n), 1 + n % 4
        x, centres = (rng.normal(size=(2, n, p)) + 100).astype(dtype), 100 + rng.normal(size=(2, p))
        x = x.mT.copy().mT if order == "F" else x
        weights = rng.uniform(size=(2, n)) * (rng.random((2, n)) < 0.8) if n % 2 else None
        if weights is not None:
            x[weights == 0] = np.inf
        assert_residual_sums(kernels, x, weights, centres, None, p)


@pytest.mark.parametrize("degree", [1, 2, 6])
def test_residual_sums_of_polynomials(kernels, degree):
    x = np.random.default_rng(0).uniform(7, 13, (3, 11, 1))
    assert_residual_sums(kernels, x, None, np.full((3, 1), 10.1), np.array([0.3, 0.2, 0.1]), degree)


def products(kernels, x, ys, weights=None, interval=None, p=None):
    p, k = p or x.shape[1], len(ys)
    table, scratch = np.empty((p + step.PRODUCT_ROWS, p + k)), np.empty(step.products_length(p, k))
    kernels.cross_products(x, ys, weights, interval, None, table, scratch)
    return table


def assert_products(table, columns, weights):
    columns, weights = columns[weights > 0].astype(np.longdouble), weights[weights > 0]
    shifted = columns - columns[0]
    mean = np.average(shifted, 0, weights)
    right = (shifted - mean).T * weights @ (shifted - mean)
    lengths, p = np.sqrt(right.diagonal()), len(table) - step.PRODUCT_ROWS
    assert (np.abs(table[:p] - right[:p]) <= 1e-14 * lengths[:p, None] * lengths).all()
    assert_allclose(table[step.SQUARES], right.diagonal(), rtol=1e-14)
    assert (np.abs(table[step.MEAN] - columns[0] + table[step.LOW] - mean) <= 1e-14 * lengths).all()
    assert_allclose(table[step.TOTALS, :2], [weights.sum(), len(weights)], rtol=1e-14)


@pytest.mark.parametrize("layout", ["C", "F", "reversed"])
def test_products_of_every_small_shape(kernels, layout):
    for n in (*range(2, 20), 127, 128, 129, 700):
        rng, p, k = np.random.default_rng(n), 1 + n % 11, 1 + 5 * n % 21
        rows, weights = rng.normal(size=(n, p + k)) + 1e6, rng.uniform(size=n)
        rows[:, -1], rows[:, 0] = 0.1, np.arange(n)
        weights[3::4], rows[3::4] = 0, np.nan
        rows = rows[::-1, ::-1] if layout == "reversed" else rows.copy(layout)
        weights = weights[::-1] if layout == "reversed" else weights
        assert_products(products(kernels, rows[:, :p], rows[:, p:].T, weights), rows, weights)


def test_products_around_a_sample_that_misleads(kernels):
    rows = np.random.default_rng(0).normal(size=(1600, 3)).astype("f4")
    rows[50::100] += 1e6
    assert_products(products(kernels, rows[:, :2], rows[:, 2:].T), rows, np.ones(1600))


def test_products_of_a_polynomial(kernels):
    x, y = np.random.default_rng(0).uniform(3, 7, (2, 150))
    basis = np.polynomial.chebyshev.chebvander((x - 5) / 2, 5)[:, 1:]
    table = products(kernels, x[:, None], y[None], interval=np.array([5, 0.5]), p=5)
    assert_products(table, np.c_[basis, y], np.ones(150))


def fit_members(kernels, x, y, weights, degree=0):
    q = (degree or x.shape[2]) + 1
    records, scratch = (
        np.empty((len(x), step.record_length(q, degree))),
        np.empty(step.fit_length(q, len(x))),
    )
    return kernels.fit_members(x, y, weights, degree, True, records, None, scratch), records


@pytest.mark.parametrize("noise", [1, 1e-10])
@pytest.mark.parametrize("degree", [0, 1, 3])
def test_whole_fits_are_exact(kernels, degree, noise):
    """This drives `correct_models` and `to_powers` too."""
    rng = np.random.default_rng(degree)
    for n in range(12, 30):
        b, p = n - 11, 1 if degree else 3
        x, weights = rng.uniform(4, 6, (b, n, p + n % 2))[..., :p], rng.uniform(1, 2, (b, n))
        terms = x ** np.arange(1, degree + 1) if degree else x
        y, q = terms.sum(axis=2) + noise * rng.normal(size=(b, n)), terms.shape[2] + 1
        declined, records = fit_members(kernels, x, y, weights, degree)
        assert not declined
        columns = rational(x[-1]) ** np.arange(1, degree + 1) if degree else x[-1]
        coefs, variances, variance = exact_fit(columns, y[-1], weights[-1])
        found = records[-1, step.TERMS :]
        assert_allclose(
            found[:q], coefs.astype(float), 1e-11 if noise == 1 and not degree else 1e-15
        )
        assert_allclose(found[q : 2 * q], (variances / variance).astype(float), 1e-12)
        assert_allclose(records[-1, step.RESIDUAL], float(variance * (n - q)), 1e-12)


@pytest.mark.parametrize("b", [3, 11])
@pytest.mark.parametrize(
    "fault", [np.nan, np.inf, 1e200, 1e-200, "constant", "collinear", "weight"]
)
def test_a_member_that_needs_care_is_declined_alone(kernels, fault, b):
    rows, weights = np.random.default_rng(0).normal(size=(b, 20, 3)), np.ones((b, 20))
    right = fit_members(kernels, rows[..., :2], rows[..., 2], weights)[1]
    if fault == "weight":
        weights[1, 4] = -1
    elif isinstance(fault, str):
        rows[1, :, 1] = 0.1 + (fault == "collinear") * (rows[1, :, 0] + 1e-4 * rows[1, :, 1])
    else:
        rows[1, :, 2] *= fault
    declined, records = fit_members(kernels, rows[..., :2], rows[..., 2], weights)
    assert declined == 1
    assert np.isnan(records[1, step.USED])
    assert_allclose(np.delete(records, 1, axis=0), np.delete(right, 1, axis=0), rtol=0)


@pytest.mark.parametrize(("p", "dtype"), [(1, "f8"), (4, "f4"), (11, "f8")])
@pytest.mark.parametrize(
    ("power", "lags", "clustered"), [(0, 0, 0), (1, 0, 0), (2, 5, 0), (0, 0, 1)]
)
def test_scores_of_runs_of_rows(kernels, p, dtype, power, lags, clustered):
    rng, q, starts = np.random.default_rng(p), p + 1, np.array([0, 3, 3, 300])
    x, y = rng.normal(size=(1, 300, p)).astype(dtype), rng.normal(size=(1, 300))
    weights = rng.uniform(size=(1, 300)) * (rng.random(300) < 0.9)
    y[weights == 0] = np.nan
    means, transforms = rng.normal(size=(3, 2, q)), np.tril(rng.normal(size=(3, q, q))) / 99
    levels, clusters = np.array([0.1, 0.2, 0.0]), rng.integers(7, size=300)
    counts, sums = np.zeros(3), np.zeros((1, 7, q + 1) if clustered else (3, q, q))
    kernels.sum_scores(
        x, y, weights, starts, means, transforms, levels, power, np.full(3, lags),
        np.zeros((3, lags + 1, q)), clusters if clustered else None, counts, sums,
        step.scores_scratch(q),
    )  # fmt: skip
    totals = np.zeros((7, q))
    for k in range(3):
        rows = starts[k] + np.flatnonzero(weights[0, starts[k] : starts[k + 1]])
        z, w = (np.c_[x[0], y[0]][rows] - means[k].sum(axis=0)) @ transforms[k].T, weights[0, rows]
        residuals, z[:, -1] = z[:, -1].copy(), levels[k]
        scores = z * (w * residuals / (1 - w * (z * z).sum(axis=1)) ** (power / 2))[:, None]
        np.add.at(totals, clusters[rows], scores)
        ages = np.subtract.outer(*[np.arange(len(rows))] * 2)
        windows = ((ages >= 0) & (ages <= lags)) @ scores
        assert counts[k] == len(rows)
        if not clustered:
            assert_allclose(sums[k], np.tril(windows.T @ windows), 1e-11, 1e-18)
    if clustered:
        assert_allclose(sums[0, :, :-1], totals, 1e-11, 1e-18)


def test_mixes_are_rounded_once(kernels):
    rng = np.random.default_rng(0)
    x, mix = rng.normal(size=(150, 3)), rng.normal(size=4)
    y = -(x @ mix[:3] + mix[3]) + 1e-12 * rng.normal(size=150)
    left = (rational(y) + rational(x) @ rational(mix[:3]) + rational(mix)[3]).astype(float)
    table, scratch = np.empty((3 + step.PRODUCT_ROWS, 4)), np.empty(step.products_length(3, 1))
    kernels.cross_products(x, y[None], None, None, np.r_[mix, 3][None], table, scratch)
    assert_allclose(table[[step.SQUARES, step.MEAN], 3], [150 * left.var(), left.mean()], 1e-13)


def test_whole_fits_through_the_origin_and_their_factors(kernels):
    rows = np.random.default_rng(0).normal(size=(9, 20, 4)) + 1
    x, y, factors = rows[..., :3], rows[..., 3], np.empty((9, 4, 4))
    records, scratch = np.empty((9, step.record_length(4, 0))), np.empty(step.fit_length(4, 9))
    assert not kernels.fit_members(x, y, None, 0, False, records, factors, scratch)
    assert_allclose(records[8, step.TERMS :][:4], [0, *np.linalg.lstsq(x[8], y[8])[0]], 1e-12)
    inverse, pivots = np.tril(factors[8, :3, :3], -1) + np.eye(3), np.diag(factors[8])
    assert_allclose(inverse @ x[8].T @ x[8] @ inverse.T, np.diag(pivots[:3]), atol=1e-12)
    assert pivots[3] == np.inf
