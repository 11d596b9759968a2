import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

import fastfit as ff

pytestmark = pytest.mark.usefixtures("backend")

X = np.linspace(1, 6, 25)
Y = 3 * 2 ** (0.7 * X) * np.random.default_rng(0).lognormal(0, 0.2, (4, 25))


def exponential(x, a, b):
    return a * 2 ** (b * x)


def power(x, a, k):
    return a * x**k


def test_log_fits_are_lines_through_logarithms():
    line, fit = stats.linregress(X, np.log10(Y[0])), ff.expfit(X, Y[0], base=10)
    expected = [10**line.intercept, line.slope, line.stderr, line.rvalue]
    assert_allclose([fit.a, fit.b, fit.stderr, fit.rvalue], expected, rtol=1e-12)
    assert_allclose(fit.predict(X), fit.a * 10 ** (fit.b * X), rtol=1e-12)

    line, fit = stats.linregress(np.log(X), np.log(Y[0])), ff.powerfit(X, Y[0])
    assert_allclose([fit.log_a, fit.k, fit.n], [line.intercept, line.slope, 25], rtol=1e-12)
    assert_allclose(fit.confidence_interval(), stats.t.interval(0.95, 23, line.slope, line.stderr))
    assert_allclose(fit.predict(X), power(X, fit.a, fit.k), rtol=1e-12)
    band = ff.linregress(np.log(X), np.log(Y[0])).predict_interval(np.log(X))
    assert_allclose(fit.predict_interval(X), np.exp(band), rtol=1e-12)


@pytest.mark.parametrize("method", ["log", "nls"])
def test_a_factor_out_of_range_is_nan_and_predictions_stay_right(method):
    years = np.arange(2000, 2010)
    fit = ff.expfit(years, 4 * 2.0 ** (years - 2000), method=method)
    assert np.isnan(fit.a)
    assert_allclose([fit.b, fit.log_a, fit.predict(2012)], [1, -1998 * np.log(2), 2**14], 1e-13)


@pytest.mark.parametrize("method", ["log", "nls"])
def test_values_without_a_logarithm(method):
    y = Y[0].copy()
    y[[3, 7]] = 0, -1
    with pytest.raises(ValueError, match=r"y contains 0.0 .row 3., and 1 more.*method='nls'"):
        ff.expfit(X, y)
    with pytest.raises(ValueError, match=r"x contains -1.0 .index 0, 0."):
        ff.powerfit(X - 2, Y, axis=1, method=method)
    right = ff.powerfit(X[y > 0], y[y > 0], method=method).k
    assert_allclose(ff.powerfit(X, y, nonpositive="omit", method=method).k, right)
    assert_allclose(ff.powerfit(X, np.ma.masked_less_equal(y, 0), method=method).k, right)
    assert_allclose(ff.powerfit(X, y, weights=y > 0, method=method).k, right)


@pytest.mark.parametrize(("fit", "law"), [(ff.expfit, exponential), (ff.powerfit, power)])
@pytest.mark.parametrize("weights", [None, 1 / X])
def test_nls_equals_curve_fit_alone_batched_and_grouped(fit, law, weights):
    sigma, tight = None if weights is None else weights**-0.5, {"xtol": 1e-15, "ftol": 1e-15}
    found = [optimize.curve_fit(law, X, y, (3, 1), sigma, **tight) for y in Y]
    expected = np.transpose([[*best, covariance[1, 1] ** 0.5] for best, covariance in found])
    tiled = None if weights is None else np.tile(weights, 4)
    cube = np.asfortranarray(Y.reshape(2, 2, 25))
    for result, members in (
        (fit(X, Y[1], weights=weights, method="nls"), 1),
        (fit(X, Y.T, weights=weights, method="nls"), slice(None)),
        (fit(X, cube, weights=weights, axis=2, keepdims=True, method="nls"), slice(None)),
        (
            fit(
                np.tile(X, 4),
                Y.ravel(),
                weights=tiled,
                by=np.repeat([0, 2, 3, 9], 25),
                method="nls",
            ),
            slice(None),
        ),
    ):
        fields = [result.a, result.b if fit is ff.expfit else result.k, result.stderr]
        assert_allclose(np.reshape(fields, (3, -1)).squeeze(), expected[:, members], rtol=2e-6)
        assert result.converged.all()


@pytest.mark.parametrize(("x_scale", "y_scale"), [(1e160, 1e-170), (1e-170, 1e200)])
def test_nls_at_any_scale(x_scale, y_scale):
    plain, fit = (
        ff.expfit(X, Y[0], method="nls"),
        ff.expfit(X * x_scale, Y[0] * y_scale, method="nls"),
    )
    assert_allclose([fit.b * x_scale, fit.stderr * x_scale], [plain.b, plain.stderr], rtol=1e-8)
    assert_allclose(fit.a / y_scale, plain.a, rtol=1e-8)


def test_nls_spares_the_neighbours_of_a_degenerate_member():
    y = Y.copy()
    y[1, 5], y[2] = np.nan, 7
    fit = ff.expfit(X, y, axis=1, method="nls")
    assert_array_equal(fit.converged, [True, False, True, True])
    assert_allclose(fit.b[:3], [ff.expfit(X, Y[0], method="nls").b, np.nan, 0], atol=1e-15)


def test_groups_with_a_value_to_skip_in_only_one_chunk():
    x = np.arange(1.0, 1_200_001)
    y, labels = x**2 * (1.5 + np.sin(x)), np.arange(len(x)) % 2
    y[100_000] = 0
    right = stats.linregress(np.log(x[::2][y[::2] > 0]), np.log(y[::2][y[::2] > 0]))
    fit = ff.powerfit(x, y, by=labels, nonpositive="omit")
    assert_allclose([fit.k[0], fit.log_a[0]], [right.slope, right.intercept], rtol=1e-10)


@pytest.mark.parametrize("length", [700, 70_000])
def test_nls_of_a_decay_over_the_whole_range_of_floats(length):
    t = np.arange(float(length))
    y = np.exp(-t + 0.01 * np.sin(t))
    fit = ff.expfit(t, y, base=np.e, method="nls", nonpositive="omit")
    right = optimize.curve_fit(exponential, t[:50], y[:50], (1, -1), xtol=1e-15)[0][1] * np.log(2)
    assert fit.converged
    assert_allclose(fit.b, right, rtol=1e-7)


def test_nls_reaches_a_minimum_despite_large_residuals():
    y = np.tile(Y[0], (25, 1)) * (1 + 49 * np.eye(25))[:, ::-1][:, :25]
    fit = ff.expfit(X, y[1:], axis=1, method="nls")
    assert fit.converged.all()
    for row, a, b in zip(y[1:], fit.a, fit.b, strict=True):
        nearby = [(a, b), (a * 1.001, b), (a / 1.001, b), (a, b + 1e-4), (a, b - 1e-4)]
        assert np.argmin([np.sum((row - exponential(X, *one)) ** 2) for one in nearby]) == 0
    assert ff.expfit([1, 2, 3, 4], [1, 1, 50, 1], method="nls").converged


def test_bad_parameters():
    for options in ({"base": 1}, {"base": -2}, {"method": "lm"}, {"nonpositive": "clip"}):
        with pytest.raises(ValueError, match=next(iter(options))):
            ff.expfit(X, Y[0], **options)
    with pytest.raises(ValueError, match="needs the data"):
        ff.expfit(ff.Moments(log="y").update(X, Y[0]), method="nls")


def test_no_false_minimum_near_the_fit_of_logarithms():
    x = np.linspace(0, 200, 1000)
    y = abs(np.exp(-x) + np.random.default_rng(0).normal(0, 0.05, 1000))
    fit = ff.expfit(x, y, base=np.e, method="nls")
    right = optimize.curve_fit(exponential, x, y, (1, -1), xtol=1e-15, ftol=1e-15)[0][1] * np.log(2)
    assert fit.converged
    assert -1.2 < fit.b < -0.8
    assert_allclose(fit.b, right, rtol=1e-6)


@pytest.mark.parametrize("offset", [False, True])
def test_noise_that_crosses_zero_counts_and_intervals_cover(offset):
    x = np.linspace(0, 5, 100)
    y = np.exp(-x) + np.random.default_rng(1).normal(0, 0.1, (4000, 100))
    fit = ff.expfit(x, y, axis=1, base=np.e, method="nls", offset=offset)
    assert fit.converged.all()
    assert (fit.n == 100).all()
    assert np.isnan(fit.rvalue).all()
    assert_allclose(np.median(fit.b), -1, atol=0.01)
    for (low, high), truth in (fit.confidence_interval(), -1), (fit.predict_interval(1), 1 / np.e):
        assert_allclose(np.mean((low < truth) & (truth < high)), 0.95, atol=0.015)


def test_a_negative_factor_and_a_power_of_zero():
    k = np.arange(8.0)
    fit = ff.expfit(k, -3 * 2**-k, method="nls")
    assert_allclose([fit.a, fit.b, fit.log_a, fit.predict(-1)], [-3, -1, np.log(3), -6], rtol=1e-13)
    low, high = ff.expfit(X, -Y[0], method="nls").predict_interval(X)
    assert_allclose([-high, -low], ff.expfit(X, Y[0], method="nls").predict_interval(X))
    fit = ff.powerfit(k, 2 * k**1.5, method="nls")
    assert_allclose([fit.a, fit.k, fit.n, fit.predict(0)], [2, 1.5, 8, 0], rtol=1e-13)


@pytest.mark.parametrize(("fit", "law"), [(ff.expfit, exponential), (ff.powerfit, power)])
@pytest.mark.parametrize("rate", [-3, -0.1, 0.05, 2])
def test_an_offset_equals_scipys(fit, law, rate):
    def model(x, a, b, c):
        return law(x, a, b) + c

    y = model(X, -4, rate, 7) + np.random.default_rng(0).normal(0, 1e-3, 25)
    tight = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15, "method": "trf", "jac": "3-point"}
    best, cov = optimize.curve_fit(model, X, y, (-4, rate, 7), X**0.5, **tight)
    found = fit(X, y, weights=1 / X, offset=True)
    assert found.converged
    assert_allclose([found.a, found._exponent, found.c], best, rtol=1e-6)
    assert_allclose([found.stderr, found.c_stderr], np.diag(cov)[1:] ** 0.5, rtol=1e-5)
    band = ff.curve_fit(model, X, y, best, weights=1 / X).predict_interval(X)
    assert_allclose(found.predict_interval(X) - y, band - y, atol=1e-6)


def test_an_offset_where_there_is_no_curve():
    flat, line = ff.expfit(X, 0 * X + 3, offset=True), ff.expfit(X, 2 * X, offset=True)
    assert_allclose([flat.a, flat.c, flat.stderr, flat.predict(9)], [0, 3, np.inf, 3])
    assert_allclose(line.predict(X), 2 * X, rtol=1e-5)
    assert np.isnan(ff.expfit([1, 2], [3, 4], offset=True).b)
    with pytest.raises(ValueError, match="cannot fit an offset"):
        ff.expfit(X, Y[0], method="log", offset=True)
    with pytest.raises(TypeError, match="subtract a known one"):
        ff.expfit(X, Y[0], offset=2.5)


def test_groups_without_logarithms_keep_their_place():
    by = np.repeat(["a", "b", "c"], 25)
    fit = ff.expfit(np.tile(X, 3), np.r_[Y[0], -Y[0], np.nan * X], by=by, method="nls")
    assert fit.to_frame()["group"].tolist() == ["a", "b", "c"]
    assert_allclose(fit.a[1:], [-fit.a[0], np.nan])
    assert_array_equal(np.isnan(fit.rvalue), [False, True, True])
