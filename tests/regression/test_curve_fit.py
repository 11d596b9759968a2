"""curve_fit against SciPy, NIST and exact answers."""

import math
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from nist_nonlinear import MODELS, certified, digits
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special

import fastfit as ff
from fastfit.regression.nonlinear import models

pytestmark = pytest.mark.usefixtures("backend")

X = np.linspace(0, 5, 30)
TRUTH = np.random.default_rng(0).uniform([1, 0.5, -1], [3, 2, 1], (6, 3))
RATE = 1.0


def decay(x, a, b, c):
    return a * np.exp(-b * x) + c


def decay_in_a_loop(x, a, b, c):
    y = np.empty(len(x))
    for i in range(len(x)):
        y[i] = a * math.exp(-b * x[i] * RATE) + c
    return y


Y = decay(X[:, None], *TRUTH.T) + np.random.default_rng(1).normal(0, 0.05, (30, 6))


def scipy(model, x, y, p0, **options):
    tight = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15, "method": "trf", "jac": "3-point"}
    return optimize.curve_fit(model, x, y, p0, **tight, **options)


def assert_as_scipy(fit, member, *problem, **options):
    params, cov = scipy(*problem, **options)
    errors = np.diag(cov) ** 0.5
    assert fit.converged[member]
    assert_allclose((fit.params[member] - params) / errors, 0, atol=1e-5)
    assert_allclose(fit.stderr[member], errors, rtol=1e-5)
    assert_allclose((fit.cov[member] - cov) / np.outer(errors, errors), 0, atol=1e-5)


@pytest.mark.parametrize("start", ["near", "far"])
@pytest.mark.parametrize("name", MODELS)
def test_certified_values(reference, name, start):
    problem = certified(reference, name)
    fit = ff.curve_fit(MODELS[name], problem.x, problem.y, getattr(problem, start))
    assert fit.converged
    assert digits(fit.params, problem.params) > 6
    # Lanczos1 has residuals of 1e-13: the exact fit of its data as float64 has 3.4 digits right.
    assert digits(fit.stderr, problem.stderr) > (2.5 if name == "Lanczos1" else 4)


def test_one_curve_unpacks_as_scipys():
    fit = ff.curve_fit(decay, list(X), list(Y[:, 0]))
    assert_as_scipy(fit, (), decay, X, Y[:, 0], TRUTH[0])
    params, cov = pickle.loads(pickle.dumps(fit))
    assert (params.shape, cov.shape, fit.names, fit.n) == ((3,), (3, 3), ("a", "b", "c"), 30)
    assert_allclose(fit.residual_std**2, np.sum((Y[:, 0] - decay(X, *params)) ** 2) / 27)
    assert_allclose([fit.predict(2), *fit.predict([2])], decay(2, *params))
    assert fit.to_frame()["term"].tolist() == ["a", "b", "c"]


@pytest.mark.parametrize("model", [decay, decay_in_a_loop])
def test_batches_and_groups_with_weights_and_gaps(model):
    rng = np.random.default_rng(2)
    x, w = X[:, None] + rng.uniform(0, 0.1, Y.shape), rng.uniform(1, 3, Y.shape)
    x[3, 0], w[5, 1] = np.nan, 0
    y = np.ma.masked_array(Y.copy(), np.arange(30)[:, None] > [30, 30, 30, 20, 9, 30])
    y[7, 2] = np.nan
    kept = ~np.isnan(x + y.filled(np.nan)) & (w > 0)
    rows = rng.permutation(np.flatnonzero(~y.mask))
    batch = ff.curve_fit(model, x, y, TRUTH, weights=w, nan_policy="omit")
    labels = np.array(list("abcdef"))[rows % 6]
    long = x.flat[rows], y.data.flat[rows]
    groups = ff.curve_fit(model, *long, TRUTH, weights=w.flat[rows], by=labels, nan_policy="omit")
    assert groups.groups.tolist() == list("abcdef")
    for fit in batch, groups:
        assert_array_equal(fit.n, kept.sum(axis=0))
        assert_allclose(fit.predict(X), decay(X[:, None], *fit.params.T))
        assert_allclose(fit.predict(x), decay(x, *fit.params.T))
        assert_allclose(fit.predict(2), decay(2, *fit.params.T))
        for k, own in enumerate(kept.T):
            assert_as_scipy(fit, k, decay, x[own, k], Y[own, k], TRUTH[k], sigma=w[own, k] ** -0.5)


def test_a_member_of_a_large_batch_is_the_single_fit():
    cube = np.tile(Y, 900).reshape(30, 60, 90).transpose(1, 0, 2)
    fit = ff.curve_fit(decay, X, cube, axis=1)
    assert fit.predict(X).shape == cube.shape
    for k in range(6):
        assert_allclose(fit.params[-1, k], ff.curve_fit(decay, X, Y[:, k]).params, rtol=1e-9)


def test_several_predictors():
    def model(x, a, b):
        return a * (2 * x)[0] / (b + x[1])

    def plain(x, a, b):
        return a * 2 * x[0] / (b + x[1])

    x = np.random.default_rng(3).uniform(1, 3, (2, 30))
    y = model(x, 2, 1) + 0.01 * np.sin(9 * X)
    for function in model, plain:
        for given in x, tuple(x), x.tolist(), pd.DataFrame(x.T):
            fit = ff.curve_fit(function, given, y)
            assert_as_scipy(fit, (), model, x, y, (2, 1))
            assert_allclose(fit.predict(given), model(x, *fit.params))
        assert_as_scipy(ff.curve_fit(function, x, np.c_[-y, y]), 1, model, x, y, (2, 1))
    with pytest.raises(ValueError, match=r"as in x\.T"):
        ff.curve_fit(model, x.T, y)


def in_place(x, a, b):
    y = np.zeros_like(x)
    y += a * x
    y *= np.exp(-b * x / 9)
    return y


def swallowing(x, a, b):
    try:
        shift = float(b)
    except TypeError:
        shift = 0
    return a * x + shift + 0 * b


@pytest.mark.parametrize(
    "model",
    [
        lambda x, a, b: a * (x - x.mean()) + b,
        lambda x, a, b: a * (x - x[0]) + b,
        lambda x, a, b: np.cumsum(a - b * x) / len(x),
        lambda x, a, b: b * np.exp(-a * x) / np.exp(-a * x).sum(),
        lambda x, a, b: a * x + b if a > 0 else a * x**2 + b,
        lambda x, *p: np.polyval(p, np.asarray(x)),
        lambda x, a, b: np.where(x % 2 < 1, a, b),
        lambda x, a, b, fixed=3: a * special.erfc(x / fixed) + b * X,
        in_place,
        swallowing,
    ],
)
@pytest.mark.parametrize("is_shared", [False, True])
def test_a_model_never_mixes_curves_up(model, is_shared):
    x = X[:, None] + np.arange(6) * (not is_shared)
    fit = ff.curve_fit(model, X if is_shared else x, Y + 2, (1, 1))
    for k in 0, 5:
        assert_as_scipy(fit, k, model, x[:, k], Y[:, k] + 2, fit.params[k] * 1.01)


def test_the_compiled_model_equals_numpys_and_sees_a_changed_global(monkeypatch, backend):
    monkeypatch.setattr(models, "WORTH_COMPILING", 2)
    y = np.where(np.eye(30, 6) > 0, np.nan, Y)
    expected = ff.curve_fit(decay, X, y, nan_policy="omit")
    for rate in 1.0, 2.0:
        monkeypatch.setitem(globals(), "RATE", rate)
        fit = ff.curve_fit(decay_in_a_loop, X, y, nan_policy="omit")
        assert_allclose(fit.params * [1, rate, 1], expected.params, rtol=1e-7)
    model = models.Model(decay_in_a_loop, None, 3)
    assert model.prepare([(X[None, None], X[None] > 0)], TRUTH) == (backend == "numba")
    fit = ff.curve_fit(lambda x, *p: decay_in_a_loop(x, *p), X, y, (1, 1, 1), nan_policy="omit")
    assert_allclose(fit.params * [1, 2, 1], expected.params, rtol=1e-7)  # this does not compile


def test_models_that_fail():
    def writing(x, a):
        x[0] = a
        return x

    with pytest.raises(ZeroDivisionError) as caught:
        ff.curve_fit(lambda x, a: 1 / 0, X, Y)
    assert "parameters [1.]" in caught.value.__notes__[0]
    for model, error, message in (
        (lambda x, a: a * x[1:], ValueError, r"shape \(30,\), not \(29,\)"),
        (lambda x, a: a * x[:, None], ValueError, "one value for each point"),
        (lambda x, a: None, TypeError, "not None"),
        (lambda x, a: a * x * 1j, TypeError, "real numbers, not complex"),
        (lambda x, *p: x, ValueError, "pass p0"),
        (writing, ValueError, "read-only"),
        ("decay", TypeError, "must be a function"),
    ):
        with pytest.raises(error, match=message):
            ff.curve_fit(model, X, Y)


def test_bad_arguments():
    for options, message in (
        ({"p0": (1, 1)}, "a value for each"),
        ({"p0": np.ones((5, 3))}, r"shape \(6, 3\)"),
        ({"p0": (1, np.nan, 1)}, "finite"),
        ({"p0": (1, 1, 1), "bounds": (2, 3)}, "within the bounds"),
        ({"bounds": (0, [1, 0, 1])}, "bound of 'b'"),
        ({"bounds": [(0, 1)] * 3}, r"\(low, high\)"),
        ({"weights": -X}, "cannot be negative"),
        ({"weights": np.where(X > 1, np.nan, 1), "nan_policy": "raise"}, "weights contains NaN"),
    ):
        with pytest.raises(ValueError, match=message):
            ff.curve_fit(decay, X, Y, **options)
    with pytest.raises(ValueError, match="need as many points"):
        ff.curve_fit(decay, X[:2], Y[:2])


@pytest.mark.parametrize("model", [decay, decay_in_a_loop])
def test_a_curve_that_yields_nan_spares_the_rest(model):
    y, p0 = Y.copy(), TRUTH.copy()
    y[3, 0], y[4, 1], p0[2, 1], p0[3, 0] = np.nan, np.inf, -1e4, np.nan
    fit = ff.curve_fit(model, X, y, p0)
    assert_array_equal(fit.converged, [False] * 4 + [True] * 2)
    assert np.isnan([fit.params[:4], fit.stderr[:4], fit.cov[:4, 0]]).all()
    assert np.isnan([fit.residual_std[:4], fit.predict(1)[:4]]).all()
    assert_array_equal(fit.params[4:], ff.curve_fit(model, X, Y, TRUTH).params[4:])
    assert ff.curve_fit(model, X, Y[:, :0]).params.shape == (0, 3)


@pytest.mark.parametrize("bounds", [(0, np.inf), ([0, 0, 0], [1.5, 1, 0.2]), (-np.inf, 1.2)])
def test_bounds_hold_for_every_call_and_give_scipys_minimum(bounds):
    def model(x, *p):
        assert np.all((bounds[0] <= np.array(p)) & (np.array(p) <= bounds[1]))
        return decay(x, *p)

    fit = ff.curve_fit(lambda x, a, b, c: model(x, a, b, c), X, Y, bounds=bounds)
    assert fit.converged.all()
    for params, y in zip(fit.params, Y.T, strict=True):
        assert_allclose(params, scipy(decay, X, y, None, bounds=bounds)[0], atol=1e-6)


def test_parameters_that_the_data_do_not_determine():
    line = ff.linregress(X, Y[:, 0])
    for model, free in (
        (lambda x, a, b, c: a * b * x + c, [True, True, False]),
        (lambda x, a, b, c: a * x + c, [False, True, False]),
        (lambda x, a, b, c: (a + 1e6 * b) * x + c, [True, True, False]),
    ):
        fit = ff.curve_fit(model, X, Y[:, 0])
        assert fit.converged
        assert_array_equal(np.isinf(fit.stderr), free)
        assert_array_equal(np.isinf(np.diag(fit.cov)), free)
        assert_allclose(
            [fit.params[2], fit.stderr[2]], [line.intercept, line.intercept_stderr], 1e-5
        )
    flat = ff.curve_fit(decay, X, np.outer(X**0, [2, 0]))
    assert flat.converged.all()
    assert np.isinf(flat.stderr[0, 1])
    assert_allclose(flat.predict(1), [2, 0], atol=1e-14)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-12, 1e15), (1e160, 1e-170), (1e-100, 1e200)])
def test_parameters_of_any_size(x_unit, y_unit):
    units = np.array([y_unit, 1 / x_unit, y_unit])
    plain, fit = ff.curve_fit(decay, X, Y), ff.curve_fit(decay, X * x_unit, Y * y_unit, units)
    assert fit.converged.all()
    assert_allclose([fit.params / units, fit.stderr / units], [plain.params, plain.stderr], 1e-6)


@pytest.mark.parametrize(("unit", "start"), [(1, 0), (1, 1e-20), (1e20, 0), (1e-20, 1), (1e12, 1)])
def test_a_start_that_tells_nothing_of_the_size(unit, start):
    line = ff.linregress(X, Y[:, 0] * unit)
    fit = ff.curve_fit(lambda x, a, b: a + b * x, X, Y[:, 0] * unit, (start, start))
    assert fit.converged
    assert_allclose([*fit.params, fit.stderr[1]], [line.intercept, line.slope, line.stderr], 1e-7)


@pytest.mark.parametrize(("shift", "base"), [(0, 0), (1e4, 0), (1.7e9, 0), (1e6, 1e6)])
def test_a_narrow_peak_far_from_zero(shift, base):
    def peak(x, a, centre, width, c):
        return a * np.exp(-(((x - centre) / width) ** 2)) + c

    x = (X - 2.5 + shift) - shift
    y = peak(x, 2, 0, 1, 0) + 0.05 * np.cos(40 * x)
    plain = ff.curve_fit(peak, x, y, (1, 0.3, 1.3, 0))
    fit = ff.curve_fit(peak, x + shift, y + base, (1, shift + 0.3, 1.3, base))
    assert fit.converged
    assert_allclose(fit.params - [0, shift, 0, base], plain.params, atol=1e-5)
    assert_allclose(fit.stderr, plain.stderr, rtol=1e-3)


@pytest.mark.parametrize("level", [1e7, 1e8, 1e9, 1e10])
@pytest.mark.parametrize("start", [(1, 1), (2.2, 1.4)])
def test_a_curve_on_a_large_constant(level, start):
    y = Y + level
    fit = ff.curve_fit(decay, X, y, (*start, level))
    assert fit.converged.all()
    for k in range(6):
        params, cov = scipy(decay, X, y[:, k] - level, TRUTH[k])
        errors = np.diag(cov) ** 0.5
        assert_allclose((fit.params[k] - [0, 0, level] - params) / errors, 0, atol=2e-3)
        assert_allclose(fit.stderr[k], errors, rtol=3e-3)


@pytest.mark.parametrize("level", [31, 101, 1001, 1e4])
def test_a_search_that_slides_toward_infinity_has_not_converged(level):
    t = np.linspace(0, 5, 60)
    noise = np.random.default_rng(0).normal(0, 0.03, (60, 20))
    fit = ff.curve_fit(decay, t, 3 * np.exp(-0.7 * t)[:, None] + level + noise)
    assert np.array_equal(fit.converged, fit.residual_std < 0.06)


def test_converged_is_never_true_away_from_a_stationary_point():
    starts = np.random.default_rng(4).normal(size=(600, 3)) * np.geomspace(0.1, 300, 600)[:, None]
    y = Y[:, 0]
    fit = ff.curve_fit(decay, X, np.tile(y, (600, 1)), starts, axis=1)
    assert fit.converged.mean() > 0.3
    for a, b, c in fit.params[fit.converged]:
        residuals, e = y - decay(X, a, b, c), np.exp(-b * X)
        for column in e, a * X * e, X**0:
            column = column / abs(column).max()
            assert abs(column @ residuals) < 1e-5 * np.linalg.norm(residuals) * np.linalg.norm(
                column
            )


def test_the_band_of_a_line_is_that_of_linregress():
    fit, line = ff.curve_fit(lambda x, a, b: a + b * x, X, Y), ff.linregress(X, Y)
    assert_allclose(fit.predict_interval(X, 0.9), line.predict_interval(X, 0.9), atol=1e-8)
    assert_allclose(np.array(fit.confidence_interval())[..., 1], line.confidence_interval())


def test_durations_count_the_time_unit():
    hours = (X * 3.6e12).round().astype("m8[ns]")
    fit = ff.curve_fit(decay, hours, Y, time_unit="h")
    assert_allclose(fit.predict(hours), ff.curve_fit(decay, X, Y).predict(X), atol=1e-8)


def test_memory_does_not_grow_with_the_curves():
    extra = []
    for count in 6000, 60_000:
        y = np.broadcast_to(Y[:, :1], (30, count))
        with ff.use(threads=1):
            ff.curve_fit(decay, X, Y)
            tracemalloc.start()
            fit = ff.curve_fit(decay, X, y, TRUTH[0])
            extra.append(tracemalloc.get_traced_memory()[1] - fit._records.nbytes)
            tracemalloc.stop()
    assert extra[1] < 2 * extra[0] < 2e7


def test_a_plateau_is_no_minimum_and_unpacking_says_so():
    fit = ff.curve_fit(lambda x, a, b: a * (1 - np.exp(-b * x)), X + 1, 2 + 1 / (X + 1), (1, 900))
    assert not fit.converged
    assert np.isfinite(fit.params).all()
    with pytest.warns(RuntimeWarning, match="did not reach a minimum"):
        _, _ = fit


def changes_a_number(x, a, b, c):
    rate = b
    rate *= 2
    return a * np.exp(-rate * x) + b * c


def changes_an_array(x, a, b, c):
    y = same = np.exp(-b * x)
    same *= a
    return y + c


@pytest.mark.parametrize(
    "model",
    [
        changes_a_number,
        changes_an_array,
        lambda x, a, b, c: decay(x, a, b, c if np.isscalar(c) else 2 * c),
        lambda x, a, b, c: decay(x, a, b, c if isinstance(x, np.ndarray) else 2 * c),
        lambda x, a, b, c: decay(x, a, b, c if hasattr(x, "__len__") else 2 * c),
        lambda x, a, b, c: decay(x, a, b, c if np.iterable(x) else 2 * c),
    ],
)
def test_a_model_means_what_it_does_on_numbers(model):
    assert_as_scipy(ff.curve_fit(model, X, Y[:, 0]), (), model, X, Y[:, 0], [1, 1, 1])
    fit = ff.curve_fit(model, X, Y)
    assert_as_scipy(fit, 1, model, X, Y[:, 1], [1, 1, 1])
    assert_allclose(fit.predict(X)[:, 1], model(X, *fit.params[1]))


def test_a_choice_on_a_shared_x_is_evaluated_for_all_curves_at_once():
    calls = []

    def step(x, a, b):
        calls.append(1)
        return np.where(x < x.mean(), a, b)

    assert_allclose(ff.curve_fit(step, X, Y).params.T, Y.reshape(2, 15, 6).mean(axis=1))
    assert len(calls) <= 2


def test_a_frame_of_one_predictor_reaches_the_model_as_a_row():
    with pytest.raises(ValueError, match=r"with shape \(30,\), not \(1, 30\)"):
        ff.curve_fit(decay, pd.DataFrame({"t": X}), Y[:, 0])


def test_predict_matches_the_predictors_of_a_frame_by_name():
    frame = pd.DataFrame({"u": X, "v": np.cos(X)})
    fit = ff.curve_fit(lambda x, a, b: a * x[0] + b * x[1], frame, 2 * X - np.cos(X))
    assert_allclose(fit.predict(frame[["v", "u"]]), 2 * X - np.cos(X))
    with pytest.raises(ValueError, match=r"lacks columns \['v'\]"):
        fit.predict(frame.rename(columns={"v": "w"}))


@pytest.mark.parametrize(
    "fitted",
    [
        lambda x, y, **options: ff.curve_fit(decay, x, y, **options),
        lambda x, y, **options: ff.curve_fit(decay_in_a_loop, x, y, **options),
        lambda x, y, **options: ff.expfit(x, y, offset=True, **options),
        ff.powerfit,
    ],
)
def test_each_row_gets_the_curve_of_its_own_group(fitted):
    order = np.random.default_rng(2).permutation(90)
    x, y = np.repeat(X + 0.1, 3)[order], Y[:, :3].ravel()[order] + 2
    by = np.tile(["b", "c", "a"], 30)[order]
    fit = fitted(x, y, by=by)
    curve, band = fit.predict(x, by), np.array(fit.predict_interval(x, by=by))
    for own in by == np.unique(by)[:, None]:
        alone = fitted(x[own], y[own])
        assert_allclose(curve[own], alone.predict(x[own]), rtol=1e-6)
        assert_allclose(band[:, own], alone.predict_interval(x[own]), rtol=1e-6)
    assert_array_equal(np.isnan(fit.predict([1, 1, np.nan], ["a", "z", "a"])), [0, 1, 1])
    with pytest.raises(ValueError, match="label 'z'"):
        fitted(x, y, by=by, nan_policy="raise").predict([1], ["z"])
