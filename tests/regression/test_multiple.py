import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from exact_models import EXACT, assert_exact, exact_fit, rational
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastfit as ff

pytestmark = pytest.mark.usefixtures("backend")

K, Y = np.arange(5), np.array([1, 3, 2, 5, 4])
B = np.array([(i % 5, 3 * i % 7) for i in range(20)], float)
NOISE = np.random.default_rng(0).normal(size=20)
FIELDS = ("coef", "stderr", "intercept", "intercept_stderr", "pvalue", "r2", "residual_std", "n")


def noisy(seed, *shape, noise=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=shape) + rng.normal(size=shape[-1])
    return X, X @ rng.normal(size=shape[-1]) + 3 + noise * rng.normal(size=shape[:-1])


def assert_same(found, right, index=(), rtol=1e-10):
    for name in FIELDS:
        ours = np.asarray(getattr(found, name))[index]
        assert_allclose(ours, getattr(right, name), rtol=rtol, atol=1e-200, err_msg=name)


def state_of(X, y, parts=3, **options):
    rows = np.column_stack([X, y])
    return sum(ff.Scatter(**options).update(part) for part in np.array_split(rows, parts))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("n", "p", "noise"), [(9, 1, 1), (300, 7, 1), (300, 7, 1e-3), (400, 120, 9)]
)
def test_equals_statsmodels(n, p, noise, weighted, intercept):
    X, y = noisy(0, n, p, noise=noise)
    weights = np.random.default_rng(1).uniform(0.1, 3, n) if weighted else None
    fit = ff.ols(X, y, weights=weights, intercept=intercept)
    right = sm.WLS(
        y, sm.add_constant(X) if intercept else X, 1.0 if weights is None else weights
    ).fit()
    assert_allclose(np.r_[fit.intercept, fit.coef], np.r_[[0] * (not intercept), right.params])
    assert_allclose(
        np.r_[fit.intercept_stderr, fit.stderr], np.r_[[0] * (not intercept), right.bse]
    )
    assert_allclose(fit.pvalue, right.pvalues[-p:], atol=1e-250)
    assert_allclose((fit.r2, fit.residual_std**2, fit.n), (right.rsquared, right.scale, n))
    assert_allclose(np.transpose(fit.confidence_interval(0.9)), right.conf_int(0.1)[-p:])
    assert_allclose(fit.predict(X), right.fittedvalues, atol=1e-11)
    assert fit.predict(X[0]) == pytest.approx(right.fittedvalues[0])


@given(st.integers(1, 5), st.integers(0, 11), st.integers(0, 12), st.integers(0, 9), st.booleans())
def test_any_condition_noise_and_offset_is_exact(p, condition, noise, offset, weighted):
    rng = np.random.default_rng([p, condition, noise, offset])
    mixing = (
        np.geomspace(1, 10.0**-condition, p)[:, None] * np.linalg.qr(rng.normal(size=(p, p)))[0]
    )
    X = rng.normal(size=(25, p)) @ mixing + 10.0 ** min(offset, 12 - condition)
    X *= 10.0 ** rng.integers(-20, 20, p)
    y = X @ (rng.normal(size=p) / X.std(axis=0)) + 10.0**-noise * rng.normal(size=25)
    weights = rng.uniform(0.5, 2, 25) if weighted else None
    assert_exact(
        ff.ols(X, y, weights=weights), X, y, weights, errors=1e-12 + 10.0 ** (condition - 14)
    )


HARD = {
    "timestamps": (1_700_000_000 + 60 * K[:, None], Y),
    "nanoseconds": (1_700_000_000_000_000_000 + 100 * K[:, None], Y),
    "long y": (K[:, None], 1_700_000_000_000_000_000 + 100 * Y),
    "long and tight": (10**18 + 100 * K[:, None], 10**18 + 10**9 * K + Y),
    "near-perfect": (K[:, None], K + np.array([1, -1, 0, -1, 1]) * 2.0**-30),
    "huge": ((K[:, None] + 1) * 1e160, Y * 1e160),
    "tiny": ((K[:, None] + 1) * 1e-170, Y * 1e-170),
    "huge and tight": (B * [1e160, 1e-100], (B @ [1, 2] + 1e-5 * NOISE) * 1e120),
    "small integers": (
        np.array([[30000], [31000], [32000], [29000], [28000]], "i2"),
        Y.astype("i2"),
    ),
    "big-endian": (K[:, None].astype(">f8"), Y.astype(">f4")),
    "offset": (B + 1e9, NOISE + 1e9),
    "float32 at an offset": ((B + 1e4).astype("f4"), NOISE.astype("f4")),
    "units": (B * [1e-12, 1e12], NOISE),
    "nearly collinear": (B @ [[1, 1], [0, 2.0**-30]], NOISE),
    "first row an outlier": (np.r_[[[1e8, -1e8]], B], np.r_[3e8, NOISE]),
}


@pytest.mark.parametrize("name", HARD)
def test_hard_inputs_alone_in_a_batch_and_streamed(name):
    X, y = HARD[name]
    errors = 1e-6 if name in ("nearly collinear", "first row an outlier") else 1e-12
    assert_exact(ff.ols(X, y), X, y, errors=errors)
    frame = pd.DataFrame(X.astype(X.dtype.newbyteorder("="))).add_prefix("x")
    assert_exact(ff.ols(frame, y), X, y, errors=errors)
    other = (np.arange(len(y)) ** 2 % 11).astype(y.dtype)
    batch = ff.ols(np.stack([X, X[::-1]] * 2), np.stack([other, other, y, other]))
    assert_exact(batch, X, y, errors=errors, index=2)
    assert_exact(batch, X[::-1], other, errors=errors, index=1)
    rough = 1e-5 if "tight" in name or errors > 1e-12 or name == "near-perfect" else 1e-12
    state = ff.Scatter()
    for rows in np.array_split(np.arange(len(y)), 3):
        state.update(frame.assign(y=y.astype(y.dtype.newbyteorder("="))).iloc[rows])
    assert_exact(ff.ols(state, "y"), X, y, values=rough, errors=rough)


@pytest.mark.parametrize(
    "name", ["timestamps", "long and tight", "huge", "huge and tight", "offset"]
)
def test_hard_inputs_through_the_origin(name):
    X, y = HARD[name]
    assert_exact(ff.ols(X, y, intercept=False), X, y, intercept=False, errors=1e-6)


def test_timestamp_regressor():
    x = 1_700_000_000.0 + 60 * K
    for fit in ff.ols(x[:, None], Y), ff.ols(np.c_[np.ones(5), x], Y, intercept=False):
        assert fit.coef[-1] == pytest.approx(1 / 75, rel=1e-14)
        assert fit.stderr[-1] == pytest.approx(0.0057735026918962576, rel=1e-12)
    X, y = HARD["nanoseconds"]
    assert_allclose(ff.ols(X, y).predict(X), 1.4 + 0.8 * K, rtol=1e-14)


@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_only_ratios_of_weights_matter(scale):
    X, y = noisy(1, 30, 3, noise=1e-4)
    weights = np.linspace(1, 2, 30)
    assert_exact(ff.ols(X, y, weights=weights * scale), X, y, weights * scale)


def test_perfect_and_degenerate_fits():
    fit = ff.ols(B, 3 * B[:, 0] + 1)
    assert (fit.coef.tolist(), fit.intercept, fit.r2, fit.residual_std) == ([3, 0], 1, 1, 0)
    fit = ff.ols([[1], [3]], [2, 6])
    assert fit.coef == 2
    assert np.isnan([*fit.stderr, *fit.pvalue, fit.residual_std, fit.intercept_stderr]).all()
    for fit in ff.ols([[1], [2], [4]], [0.1] * 3), ff.ols(state_of([1, 2, 4], [0.1] * 3), 1):
        assert (fit.coef, fit.intercept) == (0, 0.1)
        assert np.isnan([fit.r2, *fit.pvalue]).all()


@pytest.mark.parametrize("noise", [1, 1e-4])
def test_skipped_rows(noise):
    X, y = noisy(2, 50, 3, noise=noise)
    right, weights = ff.ols(X[3:], y[3:]), np.ones(50)
    X[0, 1] = y[1] = weights[2] = np.nan
    assert_same(ff.ols(X, y, weights=weights, nan_policy="omit"), right)
    assert_same(ff.ols(X, y, weights=np.arange(50) > 2), right)
    y[2] = np.inf
    assert_same(ff.ols(np.ma.masked_invalid(X), np.ma.masked_invalid(y)), right)
    assert np.isnan(ff.ols(X, y, nan_policy="propagate").coef).all()
    assert np.isnan(ff.ols(X, y, nan_policy="omit").predict(X[:5])).all()
    with pytest.raises(ValueError, match=r"NaN \(row 0, column 1\).*omit"):
        ff.ols(X, y)
    with pytest.raises(ValueError, match=r"y contains NaN \(row 0\)"):
        ff.ols(X[1:], y[1:])


def collinear_columns():
    rng = np.random.default_rng(3)
    a, b, c = rng.normal(size=(3, 40))
    dummies = np.eye(3)[np.arange(40) % 3]
    yield np.c_[a, b, a], "column 2 is a linear combination of column 0 "
    yield np.c_[a, c, b, 0.1 * a - 7 * b], "column 3 is a linear combination of columns 0, 2 "
    yield np.c_[a * 1e-9, b * 1e9, a + b, c], "column 2 .* columns 0, 1 "
    yield np.c_[a, a + 1e6], "column 1 .* column 0 "
    yield np.c_[a, b, a + b].astype("f4"), "column 2 .* columns 0, 1 "
    yield np.c_[a, dummies], r"column 3 .* columns 1, 2 \(up to a constant"
    yield np.c_[a, np.full(40, 0.1), b], "column 1 is constant"
    yield np.c_[rng.normal(size=(200, 110)) @ np.eye(110)[:, [*range(110), 4]]], "110 .* column 4 "


@pytest.mark.parametrize(("X", "message"), list(collinear_columns()))
def test_collinear_columns_are_named(X, message):
    y = np.cos(np.arange(len(X)))
    with pytest.raises(ValueError, match=message):
        ff.ols(X, y)
    if X.dtype == float:
        with pytest.raises(ValueError, match=message):
            ff.ols(state_of(X, y), -1)
    sound = noisy(4, *X.shape)[0].astype(X.dtype)
    batch = ff.ols(np.stack([X, sound]), y)
    assert all(np.isnan(getattr(batch, name)[0]).all() for name in FIELDS[:-1])
    assert_same(batch, ff.ols(sound, y), 1)


def test_collinear_columns_among_many_rows_and_by_name():
    a, b, y = np.random.default_rng(5).normal(size=(3, 2_000_000))
    with pytest.raises(ValueError, match=r"'sum' is a linear combination of columns 'a', 'b'"):
        ff.ols(pl.DataFrame({"a": a, "b": b, "sum": a + b}), y)


def test_batch_equals_loop():
    X, y = noisy(6, 3, 4, 30, 3)
    weights = np.random.default_rng(0).uniform(size=(4, 30))
    y[0, 1] = X[0, 1] @ [1, 2, 3] + 1e-7 * y[0, 1]
    X[1, 2, :, 2] = X[1, 2, :, 1] + 1e-7 * X[1, 2, :, 2]
    X[2, 0] *= 1e200
    X[2, 3, 5, 0] = np.nan
    for xs, ys, ws in (X, y, None), (X, y[0, 0], weights), (X[1, 2], y, weights[0]):
        fit = ff.ols(xs, ys, weights=ws, nan_policy="omit")
        assert fit.coef.shape == (3, 4, 3)
        xs, ys = np.broadcast_to(xs, X.shape), np.broadcast_to(ys, y.shape)
        predicted = fit.predict(xs)
        for index in np.ndindex(3, 4):
            own = None if ws is None else np.broadcast_to(ws, y.shape)[index]
            right = ff.ols(xs[index], ys[index], weights=own, nan_policy="omit")
            assert_same(fit, right, index, 1e-8)
            assert_allclose(predicted[index], right.predict(xs[index]), atol=1e-7)


@pytest.mark.parametrize("shape", [(300_000, 5), (9000, 12, 3), (2, 150_000, 2)])
@pytest.mark.parametrize("noise", [1, 1e-6])
def test_many_tasks_give_the_same_bits(shape, noise):
    X, y = noisy(7, *shape, noise=noise)
    X[..., 1] += 1e3 * (noise < 1) * X[..., 0]
    with ff.use(threads=1):
        alone = ff.ols(X, y)
    with ff.use(threads=3):
        assert_same(ff.ols(X, y), alone, rtol=0)
    last = (-1,) * (len(shape) - 2)
    right = sm.OLS(y[last], sm.add_constant(X[last])).fit()
    assert_allclose(alone.coef[last], right.params[1:], rtol=1e-8)
    assert_allclose(alone.stderr[last], right.bse[1:], rtol=1e-5)
    assert_same(ff.ols(np.asfortranarray(X), y), alone, rtol=1e-9)


@pytest.mark.parametrize("gap", [1e-3, 1e-5])
def test_errors_of_many_nearly_collinear_rows(gap):
    X, y = noisy(7, 40, 3)
    X[:, 1] = X[:, 0] + gap * X[:, 1]
    fit, few = ff.ols(np.tile(X, (1000, 1)), np.tile(y, 1000)), ff.ols(X, y)
    assert_allclose(fit.coef, few.coef, rtol=1e-14)
    assert_allclose(fit.stderr, few.stderr * np.sqrt(36 / 39_996), rtol=1e-9)


@given(st.integers(1, 8), st.integers(0, 3), st.booleans())
def test_a_state_equals_its_rows(parts, column, intercept):
    rows = np.column_stack(noisy(parts, 40, 3))
    right = ff.ols(np.delete(rows, column, axis=1), rows[:, column], intercept=intercept)
    assert_same(
        ff.ols(state_of(rows[:, :3], rows[:, 3], parts), column, intercept=intercept), right
    )


def test_a_state_with_groups_and_weights():
    X, y = noisy(8, 61, 2)
    by, weights = np.array(["b", "a"] * 30 + ["c"]), np.linspace(1, 3, 61)
    frame = pd.DataFrame({"u": X[:, 0], "y": y, "v": X[:, 1]})
    fit = ff.ols(ff.Scatter().update(frame, weights=weights, by=by), "y")
    assert (fit.groups.tolist(), fit.columns) == (["a", "b", "c"], ("u", "v"))
    assert_same(fit, ff.ols(X[1::2], y[1::2], weights=weights[1::2]), 0)
    assert np.isnan(fit.coef[2]).all()
    assert_allclose(fit.predict(frame[["v", "u"]]), fit.intercept[:, None] + fit.coef @ X.T)


def test_result_is_a_record_without_the_input():
    X, y = noisy(9, 5000, 2)
    before = X.copy()
    fit = ff.ols(X, y)
    assert set(fit.to_dict()) == {*FIELDS, "tvalue", "r2_adjusted", "fvalue", "f_pvalue"}
    assert "residual_std" in repr(fit)
    assert len(pickle.dumps(fit)) < 3000
    assert_same(pickle.loads(pickle.dumps(fit)), fit)
    with pytest.raises(ValueError, match="read-only"):
        fit.coef[0] = 1
    assert_array_equal(X, before)
    assert ff.ols(np.empty((0, 9, 2)), np.empty(9)).coef.shape == (0, 2)
    assert np.isnan(ff.ols(np.ones((3, 9, 2)), np.ones(9), weights=np.zeros(9)).coef).all()


def test_the_careful_path_copies_no_input():
    X = np.random.default_rng(0).integers(1000, size=(2_000_000, 4))
    X[:, 1] += 10**6 * X[:, 0]
    y = X @ [1.0, 2, 3, 4]
    ff.ols(X[:99], y[:99])
    tracemalloc.start()
    with ff.use(threads=2):
        fit = ff.ols(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4
    assert fit.coef.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("gap", [1, 1e-6])
def test_a_frame_in_pieces_is_not_copied(gap):
    X, y = noisy(10, 1_500_000, 7, noise=gap)
    X[:, 1] = X[:, 0] + gap * X[:, 1]
    X[1_000_003, 2] = np.nan
    whole = pl.DataFrame(X).with_columns(time=10**18 + np.arange(len(y)), y=y).fill_nan(None)
    frame = pl.concat([whole[:400_000], whole[400_000:]], rechunk=False)
    regressors = frame.drop("y")
    right = ff.ols(whole.drop("y").to_pandas(), y, nan_policy="omit")
    tracemalloc.start()
    with ff.use(threads=2):
        fit = ff.ols(regressors, frame["y"], nan_policy="omit")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert fit.columns == right.columns
    assert_same(fit, right, rtol=1e-7)
    with pytest.raises(ValueError, match="row 1000003, column 'column_2'"):
        ff.ols(regressors, frame["y"])


def test_the_exact_reference_knows_a_published_value():
    assert float(exact_fit(1_700_000_000 + 60 * K[:, None], Y)[0][1]) == 1 / 75


@pytest.mark.parametrize(
    ("X", "y", "options", "error", "message"),
    [
        (K, Y, {}, ValueError, r"X\[:, None\]"),
        (B, NOISE[1:], {}, ValueError, r"shape \(20,\), not \(19,\)"),
        (B, NOISE[:, None], {}, ValueError, "last axis"),
        (np.ones((3, 0, 2)), [], {}, ValueError, "0 rows along its axis -2"),
        (B, 3, {}, ValueError, "y must hold one value per row"),
        (B[:2], NOISE[:2], {}, ValueError, "at least 3"),
        (B, NOISE, {"weights": np.zeros(20)}, ValueError, "0 usable rows"),
        (B, NOISE, {"weights": -np.ones(20)}, ValueError, "not negative"),
        (B, NOISE, {"weights": np.r_[np.inf, np.ones(19)]}, ValueError, "finite"),
        (B, NOISE, {"weights": np.ones(3)}, ValueError, "weights must hold one value"),
        (B, NOISE, {"nan_policy": "skip"}, ValueError, "nan_policy"),
        (B + 1j, NOISE, {}, TypeError, "complex"),
        (B * [1, 0], NOISE, {"intercept": False}, ValueError, "column 1 is all zeros"),
        (ff.Scatter(), 0, {}, ValueError, "empty"),
        (ff.Scatter().update(B), 2, {}, ValueError, "from -2 to 1"),
        (ff.Scatter().update(B), "y", {}, ValueError, "no names"),
        (ff.Scatter().update(B), NOISE, {}, TypeError, "column to explain"),
        (ff.Scatter().update(B), 0, {"weights": NOISE}, TypeError, "state"),
    ],
)
def test_bad_input(X, y, options, error, message):
    with pytest.raises(error, match=message):
        ff.ols(X, y, **options)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("kind", ["plain", "weights", "collinear", "nan", "huge", "long integers"])
def test_many_ys_that_share_x_equal_single_fits(backend, kind, intercept):
    rng = np.random.default_rng(5)
    X, weights = rng.normal(size=(900, 9)), rng.uniform(size=900) if kind == "weights" else None
    if kind == "collinear":
        X[:, 1] = X[:, 0] + 1e-7 * X[:, 1]
    ys = rng.normal(size=(40, 9)) @ X.T + np.logspace(0, -12, 40)[:, None] * rng.normal(size=900)
    ys[3, 7] *= {"nan": np.nan, "huge": 1e200}.get(kind, 1)
    if kind == "long integers":
        ys = (1000 * ys).astype(np.int64) + 2**60
    options = {"weights": weights, "intercept": intercept, "nan_policy": "propagate"}
    batch, singles = ff.ols(X, ys, **options), [ff.ols(X, y, **options) for y in ys]
    for name in ("coef", "intercept", "stderr", "r2", "n"):
        expected = [getattr(fit, name) for fit in singles]
        np.testing.assert_allclose(getattr(batch, name), expected, 1e-8, 1e-20, err_msg=name)
    if kind == "nan":
        with pytest.raises(ValueError, match=r"y contains NaN \(member 3, row 7"):
            ff.ols(X, ys)


def test_one_x_under_different_masks_is_not_shared(backend):
    rng = np.random.default_rng(6)
    X, ys, mask = rng.normal(size=(900, 9)), rng.normal(size=(2, 900)), np.zeros((2, 900, 9), bool)
    mask[1, :100] = True
    fit = ff.ols(np.ma.array(np.broadcast_to(X, mask.shape), mask=mask), ys)
    np.testing.assert_allclose(fit.coef[1], ff.ols(X[100:], ys[1, 100:]).coef, 1e-10)


def test_degenerate_members_of_a_batch_with_many_columns(backend):
    rng = np.random.default_rng(7)
    X, y = rng.normal(size=(5, 400, 100)), rng.normal(size=(5, 400))
    y[0], y[1, 3], X[2, 3, 4], X[3, :, 4] = 0.1, np.nan, np.inf, 2
    fit = ff.ols(X, y, nan_policy="propagate")
    assert not fit.coef[0].any()
    assert (fit.intercept[0], fit.residual_std[0]) == (0.1, 0)
    assert np.isnan(fit.coef[1:4]).all()
    expected = np.linalg.lstsq(X[4] - X[4].mean(axis=0), y[4])[0]
    np.testing.assert_allclose(fit.coef[4], expected, atol=1e-13)


def repeated(X, y, times):
    """The same fit from many rows, in any order."""
    order = np.random.default_rng(0).permutation(len(y) * times) % len(y)
    return X[order], y[order], order


@pytest.mark.parametrize(
    ("gap", "noise", "offset", "options"),
    [
        (1, 1e-9, 0, {}),
        (1e-3, 1, 0, {}),
        (1e-5, 1e-3, 1e4, {"weights": True}),
        (1e-9, 1e-12, 0, {}),
        (1e-5, 1, 3, {"intercept": False}),
    ],
)
def test_long_fits_that_cancel_are_exact(gap, noise, offset, options):
    X, y = noisy(11, 30, 7, noise=noise)
    X[:, 2] = X[:, 0] - X[:, 1] + gap * X[:, 2]
    X, intercept = X + offset, options.get("intercept", True)
    weights = np.linspace(1, 9, 30) if "weights" in options else None
    *rows, order = repeated(X, y, 9000)
    fit = ff.ols(*rows, intercept=intercept, weights=None if weights is None else weights[order])
    coefs, variances, _ = exact_fit(X, y, weights, intercept)
    errors = np.sqrt(variances.astype(float) * (30 - len(coefs)) / (len(order) - len(coefs)))
    assert_allclose(np.r_[fit.intercept, fit.coef][-len(coefs) :], coefs.astype(float), rtol=4e-15)
    assert_allclose(fit.stderr, errors[-7:], rtol=1e-13 + 1e-14 / gap)
    fitted = (rational(X) @ coefs[-7:] + coefs[0] * intercept).astype(float)
    assert_allclose(fit.predict(X), fitted, atol=1e-13 / gap, rtol=0)


def test_long_fits_with_an_outlier_no_noise_or_a_bad_weight():
    X, y = noisy(12, 270_000, 7, noise=0)
    X[:, 1] = X[:, 0] + 1e-6 * X[:, 1]
    X[1, 1:3] += 1e9
    right = np.linalg.lstsq(np.c_[X, np.ones(len(y))] / np.r_[X.std(axis=0), 1], y)[0][:-1]
    assert_allclose(ff.ols(X, y).coef, right / X.std(axis=0), rtol=1e-6)
    whole = np.random.default_rng(0).integers(99, size=X.shape)
    perfect = ff.ols(whole, whole @ np.arange(7.0) + 2)
    assert (perfect.coef.tolist(), perfect.intercept, perfect.residual_std) == ([*range(7)], 2, 0)
    weights = np.r_[np.ones(200_000), -np.ones(70_000)]
    with pytest.raises(ValueError, match=r"-1.0 \(row 200000"):
        ff.ols(X, y, weights=weights)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("noise", [1, 0])
@pytest.mark.parametrize(
    "powers", [(0, 0, -1060), (-1030, -1030, 0), (0, -1030, 0), (1020, 1015, 0), (500, 500, -1060)]
)
def test_the_ends_of_the_range(powers, noise, intercept):
    y, weights = B @ [2, 3] + noise * np.round(9 * NOISE) + 4 * intercept, 1.0 + np.arange(20) % 3
    right, (of_x, of_y, of_weights) = ff.ols(B, y, weights=weights, intercept=intercept), powers
    rows, weights = (np.ldexp(B, of_x), np.ldexp(y, of_y)), np.ldexp(weights, of_weights)
    fit = ff.ols(*rows, weights=weights, intercept=intercept)
    for name in "coef", "stderr":
        assert_allclose(getattr(fit, name), np.ldexp(getattr(right, name), of_y - of_x), 1e-11)
    assert_allclose(fit.intercept, np.ldexp(right.intercept, of_y), 1e-11, 1e-322)
    assert_allclose(
        fit.residual_std, np.ldexp(right.residual_std, of_y + of_weights // 2), 1e-11, 1e-322
    )


def test_a_coefficient_that_overflows_is_an_error():
    with pytest.raises(ValueError, match="float64 cannot hold: scale X up"):
        ff.ols(B * 1e-310, NOISE)


def test_very_many_columns():
    X, y = noisy(13, 1400, 650, noise=9)
    assert_allclose(ff.ols(X, y).coef, np.linalg.lstsq(X - X.mean(axis=0), y)[0], atol=1e-11)


@pytest.mark.parametrize("leverage", [1, 1e3])
def test_r2_of_a_long_fit_with_large_cancelling_coefficients(leverage):
    X, y = noisy(14, 31, 3)
    X[:, 1] = X[:, 0] + 1e-10 * X[:, 1]
    X[-1, 1] *= leverage  # ends the collinearity, in one row of many
    order = np.arange(540_000) % 30
    order[1] = 30
    counts = np.bincount(order)
    residual = exact_fit(X, y, counts.tolist())[2] * (31 - 4)
    total = exact_fit(X[:, :0], y, counts.tolist())[2] * (31 - 1)
    assert_allclose(ff.ols(X[order], y[order]).r2, float(1 - residual / total), rtol=1e-13)
    assert_allclose(ff.ols(X, y, weights=counts).r2, float(1 - residual / total), rtol=1e-13)


@pytest.mark.parametrize("times", [121, 128, 129, 8000, 60_000])
def test_rounding_does_not_add_up_over_rows_that_repeat(times):
    X, y = B[:16, :1] + NOISE[:16, None], B[:16, 0] + NOISE[:16] + NOISE[4:] / 16
    variance = exact_fit(X, y)[2] * 14 * times / (16 * times - 2)
    fit = ff.ols(np.tile(X, (times, 1)), np.tile(y, times))
    assert_allclose(fit.residual_std, float(variance) ** 0.5, rtol=2e-12)


def test_one_x_for_many_ys_omits_missing_weights():
    X, y = noisy(15, 400, 3)
    ys, weights = y + np.random.default_rng(0).normal(size=(100, 400)), np.ones(400, ">f8")
    weights[7] = np.nan
    right = ff.ols(np.delete(X, 7, 0), np.delete(ys, 7, 1))
    assert_same(ff.ols(X, ys, weights=weights, nan_policy="omit"), right)
    curves = ff.polyreg(X[:, 0], ys, 3, weights=weights, nan_policy="omit")
    assert_same(curves, ff.polyreg(np.delete(X[:, 0], 7), np.delete(ys, 7, 1), 3))
    with pytest.raises(ValueError, match=r"weights contains NaN.*row 7"):
        ff.ols(X, ys, weights=weights)


def test_float32_targets_and_weights_are_converted_in_short_pieces():
    y = np.random.default_rng(0).random(8_000_000, np.float32)
    ff.ols(y[::-9, None], y[::9], weights=y[::9])
    tracemalloc.start()
    with ff.use(threads=4):
        ff.ols(y[::-1, None], y, weights=y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_labels_must_agree():
    X, y = pd.DataFrame(B, columns=["a", "b"]), pd.Series(NOISE)
    assert_same(ff.ols(X[::-1], y[::-1]), ff.ols(B, NOISE))
    for other, weights in (y[::-1], None), (y, y[::-1] ** 2):
        with pytest.raises(ValueError, match=r"align.*to_numpy"):
            ff.ols(X, other, weights=weights)
    with pytest.raises(ValueError, match=r"align.*to_numpy"):
        ff.ols(X.to_xarray().to_array().T, y.to_xarray()[::-1])


@pytest.mark.parametrize("times", [1, 20_000])
@pytest.mark.parametrize("kind", EXACT)
def test_values_with_more_digits_than_float64(kind, times):
    x, y = np.tile(np.asarray(EXACT[kind]), times), np.tile(Y, times)
    fit = ff.ols(x[:, None], y)
    assert_allclose((*fit.coef, fit.r2), (0.008, 0.64), rtol=1e-13)
    assert_allclose(fit.predict(x[:5, None]), 1.4 + 0.8 * K, rtol=1e-13)
    assert_allclose(ff.ols(y[:, None], [x, x]).coef, 80, rtol=1e-13)
    tight = ff.ols(x[:, None], np.tile(K + np.array([1, -1, 0, -1, 1]) * 2.0**-30, times))
    assert_allclose(tight.residual_std**2, 4 * times * 2.0**-60 / (5 * times - 2), rtol=1e-12)


def test_gaps_that_leave_no_row_are_named():
    X = pd.DataFrame({"a": [1, np.nan] * 4, "b": np.arange(8), "c": [np.nan, 2] * 4})
    with pytest.raises(ValueError, match="gap in column 'a', column 'c'"):
        ff.ols(X, np.arange(8), nan_policy="omit")
    with pytest.raises(ValueError, match="gap in y"):
        ff.ols(B, NOISE * np.nan, nan_policy="omit")
    with pytest.raises(ValueError, match="gap in column 'a', column 'c'"):
        ff.ols(ff.Scatter(nan_policy="omit").update(X), "b")


def test_a_grid_of_ys_shares_a_frame():
    X, y = noisy(16, 400, 3)
    ys = y + np.random.default_rng(0).normal(size=(10, 12, 400))
    ys[2, 3], ys[4, 5, 6], ys[7, 8] = np.nan, np.nan, X @ [1, 2, 3] + 1e-9 * y
    fit = ff.ols(pl.DataFrame(X), ys, nan_policy="omit")
    assert np.isnan(fit.coef[2, 3]).all()
    for index in (0, 0), (4, 5), (7, 8), (9, 11):
        assert_same(fit, ff.ols(X, ys[index], nan_policy="omit"), index)


def test_a_fit_that_has_no_group_predicts_nan():
    X, y, by = np.arange(4.0)[:, None], np.ones(4), [1, 2, 1, 2]
    fit = ff.ols(X, y, by=np.full(4, np.nan), nan_policy="omit")
    found = fit.predict(X, by), fit.residuals(X, y, by), *fit.predict_interval(X, by=by)
    np.testing.assert_array_equal(found, np.full((4, 4), np.nan))
    assert fit.predict(X).shape == (0, 4)
