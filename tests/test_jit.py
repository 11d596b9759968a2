import numpy as np
import pytest
from exact_lines import exact_line
from numpy.testing import assert_allclose

import fastfit as ff

numba = pytest.importorskip("numba")
from fastfit import jit  # noqa: E402

K, Y = np.arange(5.0), np.array([1.0, 3, 2, 5, 4])


@numba.njit
def trends(x, rows):
    return [jit.linregress(x, row) for row in rows]


@pytest.mark.parametrize(
    "x", [K, K + 1e12, K * 1e160, K * 1e-170, 1_700_000_000_000_000_000 + 100 * np.arange(5)]
)
def test_inside_a_compiled_function(x):
    rows = np.asfortranarray([Y, Y**2])  # each row is strided
    right = [exact_line(x, row) for row in rows]
    assert_allclose(trends(x, rows), [(r.slope, r.intercept, r.rvalue) for r in right], rtol=1e-13)


def test_the_intercept_of_long_integers():
    x = 1_700_000_000_000_000_000 + 100 * np.arange(5)
    assert_allclose(jit.linregress(x, x + 7), (1, 7, 1))


def test_degenerate_and_bad_input():
    assert_allclose(jit.linregress(K, np.zeros(5)), (0, 0, np.nan))
    for x in (np.full(5, 0.1), K * np.nan):
        assert np.isnan(jit.linregress(x, Y)).all()
    assert np.isnan(jit.linregress(K[:0], Y[:0])).all()
    with pytest.raises(ValueError, match="same length"):
        jit.linregress(K, Y[:4])
    with pytest.raises(numba.TypingError, match="real numbers"):
        jit.linregress(K * 1j, Y)
    with pytest.raises(numba.TypingError, match="1-D"):
        jit.linregress(K[None], Y[None])


def assert_same_fields(ours, theirs):
    for name in set(ours._fields) - {"singular_values"}:
        assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-11, 1e-14, err_msg=name)


def test_a_callers_fastmath_does_not_reach_inside():
    line = numba.njit(fastmath=True)(lambda x, y: jit.line(x, y))
    for x in (np.float32(K) + 1e7, np.float32(K * np.nan)):
        assert_same_fields(line(x, Y * 1e200), ff.linregress(x, Y * 1e200))


@pytest.mark.parametrize("n", [2, 5])
def test_line_and_pearsonr(n):
    assert_same_fields(jit.line(K[:n], Y[:n]), ff.linregress(K[:n], Y[:n]))
    assert_same_fields(jit.pearsonr(K[:n], Y[:n]), ff.pearsonr(K[:n], Y[:n]))


@numba.njit
def in_pieces(x, y):
    state, other = jit.moments_init(), jit.moments_init()
    for k in range(3):
        jit.moments_add(state, x[k], y[k])
    jit.moments_add(other, x[3:], y[3:])
    jit.moments_merge(state, other)
    return jit.moments_line(state)


@pytest.mark.parametrize("x", [K * 1e200, -1_700_000_000_000_000_000 + 100 * np.arange(5)])
def test_a_running_state(x):
    assert_same_fields(in_pieces(x, Y), ff.linregress(x, Y))


def test_only_a_state_is_a_state():
    with pytest.raises(ValueError, match="moments_init"):
        jit.moments_line(np.zeros(3))
    with pytest.raises(numba.TypingError, match="moments_init"):
        jit.moments_line(jit.moments_init().astype(np.float32))


TABLE = np.random.default_rng(0).normal(size=(200, 4))


def test_ols():
    fit, X, y = numba.njit(lambda X, y: jit.ols(X, y)), TABLE[:, :3], TABLE[:, 3]
    assert_same_fields(fit(X, y), ff.ols(X, y))
    for message, *arguments in [
        ("collinear", np.c_[X[:, :2], X[:, :2]][:, :3], y),
        ("NaN", X, (TABLE * np.nan)[:, 3]),
        ("too few", X[:3], y[:3]),
        ("must be", X, y[:9]),
    ]:
        with pytest.raises(ValueError, match=message):
            fit(*arguments)


def test_pca():
    X = (100 * TABLE).astype(np.int64)
    assert_same_fields(jit.pca(X), ff.pca(X))
    assert_allclose(jit.pca(X).singular_values, np.linalg.svdvals(X - X.mean(axis=0)))
    wide = jit.pca(X[:3])
    assert_allclose(wide.components[:2], ff.pca(X[:3], 2).components)
    assert_allclose(wide.components @ wide.components.T, np.eye(3), atol=1e-14)
    with pytest.raises(ValueError, match="subtract an origin"):
        jit.pca(X + 2**60)
