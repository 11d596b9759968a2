import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from exact_models import EXACT, assert_exact, exact_fit, rational
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import fastfit as ff

pytestmark = pytest.mark.usefixtures("backend")

K = np.arange(12)
Y = np.random.default_rng(0).normal(size=12)


def powers(x, degree):
    return rational(np.array(np.asarray(x).tolist(), object))[:, None] ** np.arange(
        1, degree + 1, dtype=object
    )


@pytest.mark.parametrize("degree", [0, 1, 2, 5])
@pytest.mark.parametrize("n", [30, 400_000])
@pytest.mark.parametrize("weighted", [False, True])
def test_equals_statsmodels(degree, n, weighted):
    rng = np.random.default_rng(degree)
    x = rng.uniform(-1, 2, n)
    y, weights = np.sin(x) + rng.normal(size=n), rng.uniform(0.1, 2, n) if weighted else None
    fit = ff.polyreg(x, y, degree, weights=weights)
    right = sm.WLS(y, np.vander(x, degree + 1, True), weights if weighted else 1.0).fit()
    assert_allclose((fit.coef, fit.stderr, fit.pvalue), (right.params, right.bse, right.pvalues))
    assert (fit.intercept, fit.intercept_stderr, fit.n) == (fit.coef[0], fit.stderr[0], n)
    assert_allclose((fit.r2, fit.residual_std**2), (right.rsquared, right.scale), atol=1e-13)
    assert_allclose(np.transpose(fit.confidence_interval()), right.conf_int())
    assert_allclose(fit.predict(x), right.fittedvalues, atol=1e-11)
    assert fit.predict(x[0]) == pytest.approx(right.fittedvalues[0])


@given(
    st.integers(1, 7), st.integers(-2, 9), st.integers(0, 12), st.integers(-20, 20), st.booleans()
)
def test_any_offset_noise_and_unit_is_exact(degree, offset, noise, unit, weighted):
    rng = np.random.default_rng([degree, noise])
    t = rng.uniform(-1, 1, 20)
    x, weights = (t + 10.0**offset) * 10.0**unit, rng.uniform(0.5, 2, 20) if weighted else None
    y = np.polyval(rng.normal(size=degree + 1), t) + 10.0**-noise * rng.normal(size=20)
    assert_exact(ff.polyreg(x, y, degree, weights=weights), powers(x, degree), y, weights)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (1_700_000_000.0 + 60 * K, Y),
        (1_700_000_000_000_000_000 + 100 * K, Y),
        (1_700_000_000_000_000_000 + 100 * K, K**2 + 1e-9 * Y),
        (K, 10**18 + 10**8 * K**2 + K % 3),
        (K * 1e100, Y * 1e160),
        (K * 1e-100, (K**2 + 1e-9 * Y) * 1e-170),
        (K.astype(">f4"), Y.astype("f4")),
        ((30000 + K).astype("i2"), Y),
        (np.r_[K[:-1], 1e5], Y),
    ],
)
def test_hard_inputs_alone_and_in_a_batch(x, y):
    fit, columns = ff.polyreg(x, y, 2), powers(x, 2)
    errors = 1e-12 if x[-1] != 1e5 else 1e-10
    assert_exact(fit, columns, y, errors=errors)
    coef = exact_fit(columns, y)[0]
    right = (columns @ coef[1:] + coef[0]).astype(float)
    assert_allclose(fit.predict(x), right, rtol=0, atol=10 * errors * np.abs(y).max())
    both = np.stack([K.astype(y.dtype) % 5, y])
    assert_exact(ff.polyreg(x, both, 2), columns, y, errors=errors, index=1)
    assert_exact(
        ff.polyreg(np.stack([K.astype(x.dtype), x]), both, 2), columns, y, errors=errors, index=1
    )


def test_an_exact_polynomial_comes_back():
    fit = ff.polyreg(K, 2 - 3 * K**2, 4)
    assert (fit.coef.tolist(), fit.stderr.tolist()) == ([2, 0, -3, 0, 0], [0] * 5)
    assert np.isnan(ff.polyreg([0, 1, 2], [1, 2, 5], 2).stderr).all()


def test_a_high_degree_predicts_well():
    x = np.linspace(1000, 1010, 500)
    assert_allclose(ff.polyreg(x, np.sin(x), 40).predict(x), np.sin(x), atol=1e-13)


@pytest.mark.parametrize("resolution", ["D", "s", "ns"])
def test_dates(resolution):
    days = np.datetime64("2024-03-01") + K
    fit = ff.polyreg(days.astype(f"M8[{resolution}]"), Y, 3, time_unit="D")
    assert_exact(fit, powers(days.astype(int), 3), Y)
    assert_allclose(fit.predict(days.astype("M8[ms]")), np.polyval(np.polyfit(K, Y, 3), K))


@pytest.mark.parametrize("shape", [(2, 3, 15), (5000, 15)])
def test_batch_equals_loop(shape):
    x, y = np.random.default_rng(1).normal(size=(2, *shape))
    first, last = (0,) * (len(shape) - 1), (-1,) * (len(shape) - 1)
    x[first] = np.arange(15) % 2
    y[..., 1, :] = x[..., 1, :] ** 2 + 1e-8 * y[..., 1, :]
    y[last][3] = np.nan
    for xs in x, x[last]:
        fit = ff.polyreg(xs, y, 2, nan_policy="omit")
        predicted, xs = fit.predict(xs), np.broadcast_to(xs, shape)
        for index in [*list(np.ndindex(shape[:-1]))[1:6], last]:
            right = ff.polyreg(xs[index], y[index], 2, nan_policy="omit")
            assert_allclose((fit.coef[index], fit.stderr[index]), (right.coef, right.stderr))
            assert_allclose(predicted[index], right.predict(xs[index]))
    fit = ff.polyreg(x, y, 2, nan_policy="propagate")
    for index in first, last:
        assert np.isnan([*fit.coef[index], *fit.predict(K)[index], fit.r2[index]]).all()
    assert np.isnan(ff.polyreg(K, [Y * np.nan, Y], 0, nan_policy="omit").coef[0]).all()
    assert ff.polyreg(K, np.empty((0, 12)), 2).coef.shape == (0, 3)


def test_skipped_rows_do_not_stretch_the_interval():
    x, y, right = np.r_[K, 1e30], np.r_[Y, np.nan], ff.polyreg(K, Y, 3)
    for fit in (
        ff.polyreg(x, y, 3, nan_policy="omit"),
        ff.polyreg(x, np.ma.masked_invalid(y), 3),
        ff.polyreg(x, y, 3, weights=x < 99),
    ):
        assert_allclose((fit.coef, fit.stderr), (right.coef, right.stderr), rtol=1e-12)


@pytest.mark.parametrize(
    ("x", "y", "degree", "error", "message"),
    [
        (K, Y, -1, ValueError, "degree must be"),
        (K, Y, 2.0, TypeError, "degree must be"),
        (K, Y, 12, ValueError, "needs 13 points"),
        (K % 3, Y, 3, ValueError, "needs 4 distinct values of x, but only 3"),
        (0.1 + 0 * K, Y, 1, ValueError, "needs 2 distinct values of x, but only 1"),
        (K, Y[1:], 1, ValueError, "y has shape"),
        (3, Y, 1, ValueError, "x must be an array"),
        (np.r_[K[1:], np.nan], Y, 2, ValueError, r"x contains NaN \(row 11\)"),
        (np.r_[K[1:], np.nan], Y, 0, ValueError, r"x contains NaN \(row 11\)"),
        (np.r_[K[1:], np.inf], Y, 2, ValueError, r"x contains infinity \(row 11\)"),
        (K, np.r_[Y[1:], np.inf], 2, ValueError, r"y contains infinity \(row 11\)"),
    ],
)
def test_bad_input(x, y, degree, error, message):
    with pytest.raises(error, match=message):
        ff.polyreg(x, y, degree)


@pytest.mark.parametrize("y", [np.round(9 * Y), 3.0 + 2 * K])
def test_subnormal_x_and_weights(y):
    weights = 1.0 + K % 3
    right = ff.polyreg(K, y, 2, weights=weights)
    fit = ff.polyreg(K, y, 2, weights=np.ldexp(weights, -1060))
    assert_allclose((fit.coef, fit.stderr), (right.coef, right.stderr), rtol=1e-12)
    assert_allclose(fit.residual_std, np.ldexp(right.residual_std, -530), rtol=1e-12)
    x, line = K * 5e-324, ff.polyreg(K, y, 1)
    fit = ff.polyreg(x, np.ldexp(y, -74), 1)
    assert_allclose(np.ldexp(fit.coef, [74, -1000]), line.coef, rtol=1e-12)
    assert_allclose(np.ldexp(fit.predict(x), 74), line.predict(K), rtol=1e-12)
    with pytest.raises(ValueError, match="float64 cannot hold: scale x up"):
        ff.polyreg(x, y, 2)


@pytest.mark.parametrize("x", [K - 3.0, 1e4 + K, K * 1e-100, 10**18 + K, K.astype("M8[ms]")])
def test_many_ys_that_share_x_equal_single_fits(x):
    ys, weights = np.random.default_rng(2).normal(size=(4000, 12)), np.linspace(0, 1, 12)
    ys[0], ys[1], ys[2, 5], ys[3], ys[4] = 0.1, K**2, np.nan, Y * 1e200, 1e9 + Y
    fit = ff.polyreg(x, ys, 2, weights=weights, nan_policy="omit")
    for member in *range(9), 3999:
        right = ff.polyreg(x, ys[member], 2, weights=weights, nan_policy="omit")
        for name in "coef", "stderr", "r2", "n":
            assert_allclose(getattr(fit, name)[member], getattr(right, name), 1e-11, err_msg=name)
        assert_allclose(fit.predict(x)[member], right.predict(x), 1e-11, 1e-13)


def test_a_gap_in_the_first_y_leaves_the_shared_interval_alone():
    rng = np.random.default_rng(3)
    x = np.linspace(0, 9, 100_000)
    ys = x**2 + np.array([[1], [1e-9], [1]]) * rng.normal(size=(3, len(x)))
    ys[0, 1000:] = np.nan
    fit = ff.polyreg(x, ys, 2, nan_policy="omit")
    for member, y in enumerate(ys):
        right = ff.polyreg(x, y, 2, nan_policy="omit")
        assert_allclose((fit.coef[member], fit.stderr[member]), (right.coef, right.stderr), 1e-9)


def test_a_perfect_fit_keeps_coefficients_whose_variances_overflow():
    x, y = 2**60 + np.arange(13), np.arange(13.0) % 2
    highest = -(2**11) / np.prod(np.arange(1.0, 13))  # the 12th difference, over 12!
    fit = ff.polyreg(x, y, 12)
    assert np.allclose(fit.coef[[0, -1]], [highest * 2.0**720, highest], rtol=1e-12, atol=0)


def test_errors_whose_squares_overflow():
    k = np.arange(30)
    x, y = 2**60 + k, np.cos(k)
    fit, (coef, variances, _) = ff.polyreg(x, y, 12), exact_fit(powers(x, 12), y)
    assert fit.stderr[0] > 1e200
    assert_exact(fit, powers(x, 12), y, errors=1e-11)
    t = np.sqrt((coef**2 / variances).astype(float))
    assert_allclose(fit.pvalue, 2 * stats.t.sf(t, 17), rtol=1e-9)


def test_labels_must_agree():
    x, y = pd.Series(K), pd.Series(Y)
    assert_allclose(ff.polyreg(x[::-1], y[::-1], 2).coef, np.polyfit(K, Y, 2)[::-1])
    for other, weights in (y[::-1], None), (y, x[::-1]):
        with pytest.raises(ValueError, match=r"align.*to_numpy"):
            ff.polyreg(x, other, 2, weights=weights)


def test_predict_refuses_another_kind_of_x():
    naive = pd.date_range("2024-03-01", periods=12)
    kinds = [K, naive, naive.tz_localize("UTC"), naive - naive[0]]
    for fitted in kinds:
        fit = ff.polyreg(fitted, Y, 2, time_unit="D")
        assert_allclose(fit.predict(fitted), np.polyval(np.polyfit(K, Y, 2), K))
        for other in kinds[1:]:
            if other is not fitted:
                with pytest.raises(TypeError, match="the fit was made with"):
                    fit.predict(other)
    fit = ff.polyreg(naive, Y, 2, time_unit="D")
    assert fit.predict(19783) == pytest.approx(fit.predict(naive)[0])  # days since the epoch
    with pytest.raises(TypeError, match="y must hold real numbers"):
        ff.polyreg(K, naive, 1)


@pytest.mark.parametrize("times", [1, 20_000])
@pytest.mark.parametrize("kind", EXACT)
def test_values_with_more_digits_than_float64(kind, times):
    k, y = np.arange(5), np.array([1, 3, 2, 5, 4])
    exact = np.tile(np.asarray(EXACT[kind]), times)
    fit, right = ff.polyreg(exact, np.tile(y, times), 2), np.polyfit(100 * k, y, 2)
    assert_allclose(fit.coef[2], right[0], rtol=1e-12)
    assert_allclose(fit.predict(EXACT[kind]), np.polyval(right, 100 * k), rtol=1e-12)
    found = ff.polyreg(np.tile(y, times), exact, 2).coef[1:]
    assert_allclose(found, np.polyfit(y, 100 * k, 2)[1::-1], rtol=1e-12)


def test_nothing_left_to_fit():
    with pytest.raises(ValueError, match=r"1 along the last axis.*ravel"):
        ff.polyreg(K[:, None], Y[:, None], 2)
    for degree in 0, 2:
        with pytest.raises(ValueError, match="gap in y"):
            ff.polyreg(K, Y * np.nan, degree, nan_policy="omit")
        with pytest.raises(ValueError, match="gap in x"):
            ff.polyreg(K * np.nan, Y, degree, nan_policy="omit")
