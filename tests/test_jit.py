import numpy as np
import pytest
from exact_lines import exact_line
from numpy.testing import assert_allclose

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
