"""The kernels for least squares in several variables against rational arithmetic."""

import numpy as np
import pytest
from exact_models import exact_fit, rational
from numpy.testing import assert_allclose

from fastfit.kernels.contract import regressions as step


def eliminate(kernels, rows, factored):
    b, n, q = rows.shape
    means = np.zeros((b, 1, 2, q))
    means[:, 0, 0] = rows.mean(axis=1)
    centred = (rows - means[:, :, 0])[:, None]
    matrices = np.linalg.qr(centred, mode="r") if factored else centred.mT @ centred
    steps, inverses = np.empty((b, step.STEP_ROWS, q)), np.empty((b, q, q))
    totals, scratch = np.full((b, 1), float(n)), step.eliminate_scratch(q)
    settled = kernels.eliminate(matrices, factored, totals, means, steps, inverses, scratch)
    return settled, steps, inverses, centred[:, 0]


@pytest.mark.parametrize("factored", [False, True])
@pytest.mark.parametrize(("b", "q"), [(1, 2), (2, 3), (3, 7), (8, 2), (9, 4), (17, 3)])
def test_eliminate(kernels, b, q, factored):
    rows = np.random.default_rng(q).normal(size=(b, 15, q)) * 10.0 ** np.arange(q) + 1
    settled, steps, inverses, centred = eliminate(kernels, rows, factored)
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
    right = eliminate(kernels, rows, False)[1]
    rows[9, :, column] = rows[9, :, column] * fault + rows[9, :, column - 1]
    settled, steps, _, _ = eliminate(kernels, rows, False)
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
        x, y, weights, centres, scales, models, sums, step.residual_scratch(p + 1)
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


@pytest.mark.parametrize("noise", [1, 1e-10])
@pytest.mark.parametrize("degree", [0, 1, 3])
def test_a_whole_fit_is_exact(kernels, degree, noise):
    """This drives `correct_models` and `to_powers` too."""
    rng = np.random.default_rng(degree)
    for n in range(12, 30):
        x, weights = rng.uniform(4, 6, (n, 4))[:, : 1 if degree else 3], rng.uniform(1, 2, (1, n))
        columns = rational(x) ** np.arange(1, degree + 1) if degree else x
        y, q = columns.sum(axis=1).astype(float) + noise * rng.normal(size=n), columns.shape[1] + 1
        table, scales = np.empty((1, step.FIT_ROWS, q)), np.array([0.9]) if degree else None
        assert kernels.fit_rows(
            x, y, weights, 5.1, scales, table, step.fit_scratch(q, n * bool(degree))
        )
        coefs, variances, variance = exact_fit(columns, y, weights[0])
        found = np.roll(table[0], 1, axis=1)
        rtol = 1e-11 if noise == 1 and not degree else 1e-15
        assert_allclose(found[step.COEF], coefs.astype(float), rtol)
        assert_allclose(found[step.VARIANCE], (variances / variance).astype(float), 1e-12)
        assert_allclose(found[step.PIVOT, 0], float(variance * (n - q)), 1e-12)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200, None])
def test_a_whole_fit_declines_what_needs_care(kernels, value):
    x = np.random.default_rng(0).normal(size=(20, 2))
    x[:, 1] = x[:, 0] + 1e-4 * x[:, 1]
    y = x.sum(axis=1)
    x[0, 0] = value or x[0, 0]
    table, weights = np.empty((1, step.FIT_ROWS, 3)), np.ones((1, 20))
    assert not kernels.fit_rows(x, y, weights, 0.0, None, table, step.fit_scratch(3, 0))
