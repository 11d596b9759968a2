import pickle
from functools import partial

import numpy as np
import pytest
import statsmodels.api as sm
from exact_lines import exact_line
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastfit as ff

pytestmark = pytest.mark.usefixtures("backend")

ALTERNATIVES = ["two-sided", "less", "greater"]


def sample(*shape):
    rng = np.random.default_rng(shape)
    x = rng.normal(3, 2, shape)
    return x, 0.2 * x + rng.normal(size=shape)


def two_pass_slope(x, y, axis, w=1.0):
    x, y, w = np.broadcast_arrays(*(np.asarray(one, float) for one in (x, y, w)))
    dx, dy = (one - np.average(one, axis, w, keepdims=True) for one in (x, y))
    return (w * dx * dy).sum(axis) / (w * dx * dx).sum(axis)


@pytest.mark.parametrize("alternative", ALTERNATIVES)
def test_replaces_scipy(alternative):
    x, y = sample(40)
    ours, theirs = ff.linregress(x, y, alternative), stats.linregress(x, y, alternative)
    assert_allclose([*ours, ours.intercept_stderr], [*theirs, theirs.intercept_stderr], rtol=1e-12)
    assert (len(ours), ours[0], ours[-2:]) == (5, ours.slope, (ours.pvalue, ours.stderr))

    ours, theirs = (one.pearsonr(x, y, alternative=alternative) for one in (ff, stats))
    assert_allclose([*ours, ours.correlation], [*theirs, theirs.correlation], rtol=1e-12)
    assert_allclose(ours.confidence_interval(0.9), theirs.confidence_interval(0.9), rtol=1e-12)


def test_p_values_on_either_side_of_underflow():
    x, noise = np.random.default_rng(0).normal(size=(2, 20_000))
    for slope in (0.2, 0.26, 0.3, 1):
        for alternative in ALTERNATIVES:
            ours, theirs = (m.linregress(x, slope * x + noise, alternative) for m in (ff, stats))
            assert_allclose(ours.pvalue, theirs.pvalue, rtol=1e-9)


def test_too_few_points():
    assert tuple(ff.pearsonr([1, 3], [6, 2])) == (-1, 1)
    assert ff.pearsonr([1, 2, 3], [2, 5, 6]).confidence_interval() == (-1, 1)
    assert np.isnan(tuple(ff.pearsonr([1, 1], [2, 3]))).all()
    for x in ([], [1.0]):
        assert np.isnan(tuple(ff.linregress(x, x))).all()
        with pytest.raises(ValueError, match="at least 2"):
            ff.pearsonr(x, x)
    assert ff.linregress(np.empty((4, 0)), np.empty((4, 0))).slope.shape == (0,)
    assert_array_equal(ff.linregress(np.empty((0, 3)), np.empty((0, 3))).n, [0, 0, 0])


@pytest.mark.parametrize("intercept", [True, False])
def test_weighted_equals_statsmodels(intercept):
    x, y = sample(30)
    w, new = np.linspace(0.1, 3, 30), np.array([-1.0, 9])
    design = sm.add_constant if intercept else lambda values: values
    theirs = sm.WLS(y, design(x), w).fit()
    ours = ff.linregress([*x, np.nan], [*y, 5], weights=[*w, 0], intercept=intercept)
    assert_allclose(
        [ours.slope, ours.stderr, ours.pvalue, ours.r2, ours.residual_std**2, ours.n],
        [theirs.params[-1], theirs.bse[-1], theirs.pvalues[-1], theirs.rsquared, theirs.scale, 30],
        rtol=1e-11,
    )
    expected = [theirs.params[0], theirs.bse[0]] if intercept else [0, 0]
    assert_allclose([ours.intercept, ours.intercept_stderr], expected, rtol=1e-12)
    assert_allclose(ours.confidence_interval(), theirs.conf_int()[-1], rtol=1e-10)
    assert_allclose(ours.predict(new), theirs.predict(design(new)), rtol=1e-12)
    band = theirs.get_prediction(design(new)).conf_int(alpha=0.1)
    assert_allclose(ours.predict_interval(new, 0.9), band.T, rtol=1e-10)


LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, -1)[..., ::2],
    "reversed": lambda a: a[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
    "sliced": lambda a: np.pad(a, 1)[1:-1, 1:-1, 1:-1],
    "unaligned": lambda a: np.frombuffer(b"-" + a.tobytes(), offset=1).reshape(a.shape),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(4, 5, 6), (3, 700, 301)])
def test_any_axis_and_memory_order(layout, shape):
    x, y = sample(*shape)
    laid = LAYOUTS[layout](y)
    for axis in (0, 1, -1, None, (0, 2)):
        for xs in (x, LAYOUTS[layout](x)):
            found = ff.linregress(xs, laid, axis=axis).slope
            assert_allclose(found, two_pass_slope(x, y, axis), rtol=1e-9, atol=1e-13, strict=True)
    assert_array_equal(laid, y)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_broadcasting(axis):
    _, y = sample(5, 5, 5)
    t, shape = np.array([1, 2, 4, 8, 9]), np.roll([5, 1, 1], axis)
    laid = t.reshape(shape)
    assert_allclose(ff.linregress(t, y, axis=axis).slope, two_pass_slope(laid, y, axis))
    assert_allclose(ff.linregress(y, t, axis=axis).slope, two_pass_slope(y, laid, axis))
    for given, meant in ((t, laid), (2, 2), (np.abs(y[0]),) * 2, (np.abs(y[..., :1]),) * 2):
        found = ff.linregress(t, y, axis=axis, weights=given).slope
        assert_allclose(found, two_pass_slope(laid, y, axis, meant))
    fit, kept = (ff.linregress(t, y, axis=axis, keepdims=keep) for keep in (False, True))
    assert_array_equal(kept.pvalue, np.expand_dims(fit.pvalue, axis))
    for one in (fit, kept):
        assert_allclose(one.predict(t), kept.intercept + kept.slope * laid)
        assert_allclose(one.predict(0), one.intercept)


def test_without_an_axis_arrays_pair_up_flat():
    x, y = sample(6)
    for shapes in (((6, 1), (6,)), ((2, 3), (3, 2))):
        assert ff.pearsonr(*map(np.reshape, (x, y), shapes), axis=None) == ff.pearsonr(x, y)
    with pytest.raises(ValueError, match="same length"):
        ff.linregress(x[:, None], y[:5], axis=None)


def test_rows_without_a_label_are_skipped_unless_the_policy_is_to_raise():
    labels = ["a", "a", "a", None]
    assert_allclose(ff.powerfit([1, 2, 3, 0], [1, 4, 9, 0], by=labels).k, [2])
    assert ff.linregress([1, 2, 3, np.nan], [0] * 4, by=labels).n == [3]
    for refusing in (partial(ff.linregress, nan_policy="raise"), ff.Moments().update):
        with pytest.raises(ValueError, match=r"missing label \(row 3\)"):
            refusing([1, 2, 3, 4], [0] * 4, by=labels)


def test_predictions_over_many_chunks():
    x, y = sample(70_000, 3)
    fit = ff.linregress(x, y)
    assert_allclose(fit.predict(x), fit.intercept + fit.slope * x, atol=1e-14)
    assert_allclose(np.mean(fit.predict_interval(x[:, 0]), 0), fit.predict(x[:, 0]), atol=1e-14)


def test_nan_is_skipped_per_series_or_spreads_or_is_refused():
    x, y = sample(20, 3)
    y[4, 1] = np.nan
    assert_array_equal(np.isnan(ff.pearsonr(x, y).statistic), [False, True, False])
    fit = ff.linregress(x, y, nan_policy="omit")
    assert_array_equal(fit.n, [20, 19, 20])
    assert_allclose(fit.stderr[1], exact_line(np.delete(x[:, 1], 4), np.delete(y[:, 1], 4)).stderr)
    with pytest.raises(ValueError, match=r"y contains NaN .index 4, 1.: .*nan_policy='omit'"):
        ff.linregress(x, y, nan_policy="raise")
    assert ff.linregress(x, np.ma.masked_invalid(y), nan_policy="raise").n[1] == 19
    assert ff.linregress([1, 2, None, 4], [2, 4, 0, 8], nan_policy="omit").slope == 2


@pytest.mark.parametrize("resolution", ["D", "12h", "s", "ms", "ns"])
def test_dates_in_any_resolution(resolution):
    days = np.array([19000, 19001, 19003, 19400])
    dates, y = days.astype("M8[D]").astype(f"M8[{resolution}]"), np.array([1, 3, 2, 9])
    right = exact_line(days, y)
    fit = ff.linregress(dates, y, time_unit="Y")
    assert_allclose([fit.slope, fit.intercept], [right.slope * 365.2425, right.intercept], 1e-13)
    assert_allclose(fit.predict(dates), right.intercept + right.slope * days, rtol=1e-12)
    assert_allclose(ff.linregress(y, dates - dates[0], time_unit="D").rvalue, right.rvalue)
    dates[1] = "NaT"
    assert np.isnan(ff.linregress(dates, y).slope)
    assert ff.linregress(dates, y, nan_policy="omit").n == 3


def test_months_are_calendar_months():
    months = np.arange("2024-01", "2024-04", dtype="M8[M]")
    assert ff.linregress(months, [0, 31, 60], time_unit="D").slope == pytest.approx(1, rel=1e-14)


def test_predict_keeps_nanoseconds():
    x = 1_700_000_000_000_000_000 + 100 * np.arange(5)
    for values in (x, x.view("M8[ns]")):
        fit = ff.linregress(values, [1, 3, 2, 5, 4])
        assert_allclose(fit.predict(values), [1.4, 2.2, 3, 3.8, 4.6], rtol=1e-13)


@pytest.mark.parametrize(("rows", "names"), [(50, ["b", "a", "é"]), (700_000, [5, -2, 900, 7])])
def test_groups_equal_a_loop(rows, names):
    x, y = sample(rows)
    labels = np.random.default_rng(0).choice(names, rows)
    labels[:9], labels[9:][labels[9:] == names[0]] = names[0], names[1]  # only in the first span
    fit = ff.linregress(x, y, by=labels)
    assert fit.groups.tolist() == sorted(names)
    loop = [stats.linregress(x[labels == name], y[labels == name]) for name in fit.groups]
    assert_allclose(tuple(fit), np.transpose(loop), rtol=1e-9)


def test_a_group_of_nan_stays_and_a_missing_label_goes():
    x, labels = [1, 2, np.nan, 7], [3, 3, 5, np.nan]
    fit = ff.linregress(x, x, by=labels, nan_policy="omit")
    assert_array_equal([fit.groups, fit.n, fit.slope], [[3, 5], [2, 0], [1, np.nan]])


def test_the_same_bits_for_any_number_of_threads():
    x, y = sample(2_000_001)
    answers = []
    for threads in (1, 2, 5):
        with ff.use(threads=threads):
            fits = (
                ff.linregress(x, y),
                ff.linregress(x, y, by=np.arange(len(x)) % 7),
                ff.linregress(x.reshape(-1, 3), y.reshape(-1, 3)),
            )
        answers.append(
            np.hstack([[fit.slope, fit.stderr] for fit in fits[1:]] + [np.c_[fits[0][:2]].T])
        )
    assert_array_equal(answers[0], answers[1])
    assert_array_equal(answers[0], answers[2])


def test_results_are_immutable_and_hold_no_input():
    x, y = sample(9, 2)
    fit = ff.linregress(x, y)
    expected = two_pass_slope(x, y, 0)
    x[:] = 0
    with pytest.raises(AttributeError, match="immutable"):
        fit.slope = 1
    with pytest.raises(ValueError, match="read-only"):
        fit.slope[0] = 1
    assert_allclose(pickle.loads(pickle.dumps(fit)).to_dict()["slope"], expected)
    assert "intercept_stderr" in repr(fit)
    assert type(ff.linregress(y[:, 0], y[:, 1]).slope) is np.float64


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"y": [1, 2]}, ValueError, r"x has shape \(3,\), y has shape \(2,\)"),
        ({"y": [1]}, ValueError, "same length"),
        ({"y": None}, TypeError, "y must be an array"),
        ({"x": 3}, ValueError, "x must be an array"),
        ({"x": ["1", "2", "3"]}, TypeError, "x must hold real numbers or dates, not text"),
        ({"x": np.array([1, "2", 3], object)}, TypeError, "not '2'"),
        ({"y": np.array([1j, 2, 3])}, TypeError, "complex"),
        ({"y": [[1, 2], [3], [4]]}, ValueError, "rectangular"),
        ({"axis": 1}, ValueError, "axis 1 is out of bounds"),
        ({"axis": "rows"}, TypeError, "axis must be"),
        ({"weights": [1, -2, -1]}, ValueError, "weights contains -2.0 .row 1., and 1 more"),
        ({"weights": np.ones(2)}, ValueError, "weights has shape"),
        ({"by": [1, 2]}, ValueError, "by"),
        ({"y": np.ones((3, 2)), "by": [1, 2, 3]}, ValueError, "1-D"),
        ({"nan_policy": "skip"}, ValueError, "nan_policy must be one of .* not 'skip'"),
        ({"alternative": "both"}, ValueError, "alternative"),
        ({"time_unit": "days"}, ValueError, "time_unit"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        ff.linregress(**{"x": np.arange(3.0), "y": np.arange(3.0)} | arguments)
