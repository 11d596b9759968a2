"""Columns in pieces, or with nulls, give what whole arrays give, and are not copied whole."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from exact_lines import exact_line
from numpy.testing import assert_allclose

import fastfit as ff

ROWS = 3_000_000
RNG = np.random.default_rng(0)
X = 2**60 + RNG.integers(1000, size=ROWS)
Y = np.where(RNG.random(ROWS) < 0.01, np.nan, RNG.normal(size=ROWS) + X % 2**10 / 300)


def in_arrow(values, cuts=(10, 70_000, 70_000, 1_900_000)):
    return pa.chunked_array(pa.array(part, from_pandas=True) for part in np.split(values, cuts))


HOLDERS = {
    "Arrow": in_arrow,
    "Polars": lambda values: pl.from_arrow(in_arrow(values), rechunk=False),
    "pandas": lambda values: pd.Series(pd.array(values), index=np.arange(ROWS)[::-1]),
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_lines_of_columns_in_pieces(backend, hold):
    x, y, labels = hold(X), hold(Y), X % 3
    for options in ({}, {"by": labels}, {"weights": labels}):
        found = ff.linregress(x, y, nan_policy="omit", **options)
        expected = ff.linregress(X, Y, nan_policy="omit", **options)
        assert_allclose([found.slope, found.n], [expected.slope, expected.n], rtol=1e-11)
    assert np.isnan(ff.linregress(x, y).slope)
    with pytest.raises(ValueError, match=f"y contains NaN .*, and {np.isnan(Y).sum() - 1} more"):
        ff.Moments().update(x, y)
    with pytest.raises(ValueError, match="same length"):
        ff.linregress(X[1:], y)


def test_no_whole_copy():
    y = HOLDERS["pandas"](Y)
    with ff.use(threads=1):
        ff.linregress(X, y, nan_policy="omit")
        tracemalloc.start()
        ff.linregress(X, y, nan_policy="omit")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < Y.nbytes / 2


@pytest.mark.parametrize(("dtype", "scale"), [("f8", 1), ("f4", 1), ("f8", 1e200)])
def test_matrices_of_columns_that_lie_apart(backend, dtype, scale):
    rows = (scale * RNG.normal(5, size=(150_000, 11))).astype(dtype)
    frame = pa.table({f"c{j}": column.copy() for j, column in enumerate(rows.T)})
    labels, plain = X[: len(rows)] % 3, rows.astype(float) / scale
    assert_allclose(ff.Scatter().update(frame).corr(), np.corrcoef(plain.T), atol=1e-13)
    assert_allclose(ff.lda(frame, labels).eigenvalues, ff.lda(plain, labels).eigenvalues, 1e-9)
    y = rows[:, 0] + rows[::-1, 1]
    assert_allclose(ff.ols(frame, y).coef, ff.ols(rows, y).coef, atol=1e-13)


@pytest.mark.parametrize(("noise", "scale"), [(1, 1), (1e-9, 1), (1, 1e200), (1, 2.0**-195)])
def test_two_separate_columns(backend, noise, scale):
    x, errors = RNG.normal(size=(2, 5000))
    x, y = (x + 1e4) * scale, (3 * x + noise * errors) * scale
    right = exact_line(x, y)
    state = ff.Scatter().update(pa.table({"x": x, "y": y}))
    assert_allclose(state.mean, [right.mean_x, right.mean_y], rtol=1e-13)
    for fit in (ff.ols(state, "y"), ff.ols(x[:, None], y)):
        assert_allclose(fit.coef, [right.slope], rtol=1e-13)
        assert_allclose(fit.stderr, [right.stderr], rtol=1e-6)
