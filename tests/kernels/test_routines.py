"""The routines behind `fastfit.jit` and fastfit.h, on hard inputs, against exact arithmetic."""

from types import SimpleNamespace

import mpmath
import numpy as np
import pytest
from exact_lines import exact_line
from exact_models import assert_exact, rational
from numpy.testing import assert_allclose, assert_array_equal

import fastfit as ff
from fastfit.kernels.constants import FACTOR, MOMENTS_FIELDS

FIELDS = "slope intercept rvalue pvalue stderr intercept_stderr r2 residual_std".split()  # noqa: SIM905
NOT_FINITE, TOO_FEW_ROWS, COLLINEAR, OUT_OF_RANGE = 1, 2, 3, 4
U, V, W, E = np.random.default_rng(0).normal(size=(4, 2500))  # more than a block


def first(value, values):
    return np.r_[value, values[1:]]


def line_of(kernels, x, y, cuts=()):
    whole, out = np.zeros(MOMENTS_FIELDS), np.empty(8)
    for xs, ys in zip(np.split(x, cuts), np.split(y, cuts), strict=True):
        part = np.zeros(MOMENTS_FIELDS)
        kernels.moments_add(part, xs, ys, 0.0, 0.0)
        kernels.moments_merge(whole, part)
    kernels.moments_line(whole, out)
    return dict(zip(FIELDS, out, strict=True))


LINES = {
    "offset": (U + 1e12, U + E + 1e9),
    "outlier": (first(1e15, U), U + E + 1),
    "overflow": (U * 1e300, (U + E) * 1e290),
    "underflow": (U * 1e-300, (U + E) * 1e-170),
    "subnormal": (U * 1e-310, (U + E) * 1e-310),
    "late giant": (first(1e200, U)[::-1], (U + E) * 1e150),
    "zeros, then dwarfs": (np.r_[0 * U[:2100], U[2100:] * 1e-250], E),
    "strided float32": (np.float32(U + 1e3)[::-2], (U + E)[::-2]),
}


@pytest.mark.parametrize("cuts", [[], [0, 1, 3, 700, 700]], ids=["whole", "merged"])
@pytest.mark.parametrize("name", LINES)
def test_hard_lines(kernels, name, cuts):
    found, exact = line_of(kernels, *LINES[name], cuts), exact_line(*LINES[name])
    for field in ("slope", "intercept", "rvalue", "stderr", "intercept_stderr"):
        assert_allclose(found[field], getattr(exact, field), rtol=1e-11, err_msg=field)


def test_errors_of_a_near_perfect_line(kernels):
    x, y = U, 3 * U + 1e-10 * E
    assert_allclose(line_of(kernels, x, y)["stderr"], exact_line(x, y).stderr, rtol=1e-6)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (U, U + 30 * E),
        (U, 0 * U + 0.1),
        (0 * U + 0.1, U),
        (0 * U, 0 * U),
        (U[:2], V[:2]),
        (np.arange(9.0), 2 * np.arange(9.0)),
        (first(np.nan, U), V),
        (U, first(np.inf, V)[::-1]),
    ],
)
def test_lines_have_the_fields_of_linregress(kernels, x, y):
    fit = ff.linregress(x, y)
    for field, value in line_of(kernels, x, y, [1]).items():
        assert_allclose(value, getattr(fit, field), rtol=1e-11, atol=1e-15, err_msg=field)


def state_of(kernels, X, y=None, cuts=()):
    p = X.shape[1] + (y is not None)
    whole, scratch = np.zeros((FACTOR + p, p)), np.full(kernels.work_length(p, False), np.nan)
    for at in np.split(np.arange(len(X)), cuts):
        part = np.zeros_like(whole)
        assert kernels.factor_add(part, X[at], y if y is None else y[at], scratch) == 0
        kernels.factor_merge(whole, part, scratch)
    return whole


def model_of(kernels, X, y, cuts=(), refined=True):
    q, n = X.shape[1] + 1, len(X) * refined
    terms, quality, scratch = np.zeros((3, q)), np.zeros(2), np.empty(kernels.work_length(q, True))
    state = state_of(kernels, X, y, cuts)
    status = kernels.factor_ols(state, X[:n], y[:n], terms, quality, scratch)
    (coef, stderr, pvalue), (intercept, intercept_stderr, _) = terms[:, :-1], terms[:, -1]
    fields = {"coef": coef, "stderr": stderr, "pvalue": pvalue, "r2": quality[0]}
    fields |= {"intercept": intercept, "intercept_stderr": intercept_stderr}
    return SimpleNamespace(status=status, residual_std=quality[1], **fields)


X3, NOISE = np.c_[U, V, W][:300], E[:300]
Y3, POWERS = X3 @ [1, 2, 3] + NOISE, np.linspace(3, 9, 300)[:, None] ** np.arange(1, 8)
MODELS = {
    "offset": (X3 + np.array([1e12, 0, -1e9]), Y3 + 1e10, 1e-12),
    "outlier": (np.r_[[[1e12, 0, 0]], X3[1:]], Y3, 1e-12),
    "units": (X3 * [1e200, 1, 1e-200], Y3 * 1e50, 1e-12),
    "underflow": (X3 * 1e-300, Y3 * 1e-290, 1e-12),
    "near-perfect": (X3, X3 @ [1, 2, 3] + 1e-13 * NOISE, 1e-12),
    "nearly collinear": (np.c_[X3, X3[:, 0] + 1e-9 * E[-300:]], Y3, 1e-6),
    "powers": (POWERS, POWERS.sum(axis=1) + NOISE, 1e-8),
}


@pytest.mark.parametrize("cuts", [[], [0, 1, 200]], ids=["whole", "merged"])
@pytest.mark.parametrize("name", MODELS)
def test_hard_models(kernels, name, cuts):
    X, y, errors = MODELS[name]  # standard errors lose digits with the condition number
    fit = model_of(kernels, X, y, cuts)
    assert fit.status == 0
    assert_exact(fit, X, y, errors=errors)


@pytest.mark.parametrize("refined", [True, False])
@pytest.mark.parametrize("p", [1, 8, 140])
def test_models_have_the_fields_of_ols(kernels, p, refined):
    X = np.random.default_rng(p).normal(size=(300, p))
    ours, theirs = model_of(kernels, X, Y3, [150], refined), ff.ols(X, Y3)
    for field in vars(ours).keys() - {"status"}:
        assert_allclose(getattr(ours, field), getattr(theirs, field), rtol=1e-9, err_msg=field)


def test_perfect_fits(kernels):
    X = np.round(100 * X3)
    fit = model_of(kernels, X, X @ [2, 0, -1] + 5)
    assert (*fit.coef, fit.intercept, fit.residual_std, fit.r2) == (2, 0, -1, 5, 0, 1)
    fit = model_of(kernels, X, np.full(300, 0.1))
    assert (*fit.coef, fit.intercept, fit.residual_std) == (0, 0, 0, 0.1, 0)


def test_models_without_an_answer(kernels):
    for X in (X3, X3 + 1e6, np.float32(X3)):
        for extra in (X[:, 0] / 3 + X[:, 2], np.full_like(X[:, 0], 0.1)):
            assert model_of(kernels, np.c_[X, extra], Y3, [7]).status == COLLINEAR
    assert model_of(kernels, X3[:3], Y3[:3]).status == TOO_FEW_ROWS
    assert model_of(kernels, X3 * 1e-300, Y3 * 1e300).status == OUT_OF_RANGE


@pytest.mark.parametrize("bad", [np.nan, -np.inf])
def test_refused_rows_leave_the_state_alone(kernels, bad):
    state, scratch = state_of(kernels, X3), np.empty(kernels.work_length(3, False))
    assert kernels.factor_add(state, np.r_[X3, [[0, bad, 0]]], None, scratch) == NOT_FINITE
    assert_array_equal(state, state_of(kernels, X3))


MIXED = X3 @ np.array([[1, 1, 0], [0, 1, 1], [1, 0, 2]])
TABLES = {
    "offset": MIXED + 1e12,
    "units": MIXED * [1e40, 1, 1e-40],
    "overflow": MIXED * 1e300,
    "underflow": MIXED * 1e-300,
    "a giant constant": np.c_[MIXED, np.full(300, 1e300)],
    "outlier": np.r_[[[1e12, 0, 0]], MIXED],
}


@pytest.mark.parametrize("name", TABLES)
def test_hard_components(kernels, name):
    X, p = TABLES[name], TABLES[name].shape[1]
    fields, axes, scratch = np.empty((4, p)), np.empty((3, p)), np.empty(kernels.work_length(p, 1))
    assert kernels.factor_pca(state_of(kernels, X, cuts=[1, 200]), fields, axes, scratch) == 0
    mean = rational(X).mean(axis=0)
    with mpmath.workdps(250):
        centred = [[mpmath.mpf(v.numerator) / v.denominator for v in r] for r in rational(X) - mean]
        squares, vectors = mpmath.eigsy(mpmath.matrix(centred).T * mpmath.matrix(centred))
        squares = np.array(list(squares))[::-1]
        lengths = [float(abs(one) ** 0.5) for one in squares]
    assert_allclose(fields[0], mean.astype(float), rtol=1e-13)
    assert_allclose(fields[1], [float(one / (len(X) - 1)) for one in squares], rtol=1e-12)
    assert_allclose(fields[2], (squares / squares.sum()).astype(float), rtol=1e-12)
    assert_allclose(fields[3], lengths, rtol=1e-12)
    exact = np.array(vectors.tolist(), float).T[::-1][:3]
    signs = np.sign(exact[np.arange(3), np.abs(exact).argmax(axis=1)])
    assert_allclose(axes, exact * signs[:, None], atol=1e-13)
