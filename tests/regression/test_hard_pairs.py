"""Inputs that other libraries get wrong: alone, in a batch, as a group, and over a stream."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from exact_lines import exact_line, exact_logs
from numpy.testing import assert_allclose

import fastfit as ff

pytestmark = pytest.mark.usefixtures("backend")

K, Y = np.arange(5), np.array([1, 3, 2, 5, 4])
NAN = np.nan
LOGS = {ff.linregress: None, ff.expfit: "y", ff.powerfit: "xy"}


def neighbour(values):
    """Ordinary values of the same type."""
    return (1 + np.arange(len(values)) ** 2).astype(values.dtype)


def stacked(values, axis):
    return np.ma.stack([neighbour(values), values], axis).astype(values.dtype)


def alone(fit, x, y, **options):
    return fit(x, y, **options), ()


def in_rows(fit, x, y, **options):
    return fit(stacked(x, 0), stacked(y, 0), axis=1, **options), 1


def in_columns(fit, x, y, **options):
    return fit(stacked(x, 1), stacked(y, 1), **options), 1


def as_group(fit, x, y, **options):
    labels = np.tile([-7, 10**12], len(x))
    return fit(stacked(x, 1).ravel(), stacked(y, 1).ravel(), by=labels, **options), 1


def streamed(step):
    def form(fit, x, y, **options):
        state = ff.Moments(log=LOGS[fit], **options)
        for start in range(0, len(x), step):
            state.update(x[start : start + step], y[start : start + step])
        return fit(state), ()

    return form


def merged_groups(fit, x, y, **options):
    head, tail = (ff.Moments(log=LOGS[fit], **options) for _ in range(2))
    head.update(x[:2], y[:2], by=["b"] * 2)
    tail.update(neighbour(x), neighbour(y), by=["a"] * len(x))
    return fit(tail.update(x[2:], y[2:], by=["b"] * (len(x) - 2)) + head), 1


FORMS = [alone, in_rows, in_columns, as_group, streamed(1), streamed(3), merged_groups]
forms = pytest.mark.parametrize("form", FORMS)

RIGHT = {
    "timestamps": (1_700_000_000 + 60 * K, Y, {"slope": 1 / 75, "stderr": 0.0057735026918962576}),
    "nanoseconds": (1_700_000_000_000_000_000 + 100 * K, Y, {"slope": 1 / 125, "rvalue": 0.8}),
    "nanoseconds in y": (K, -(2**63) + 1 + Y, {"slope": 0.8, "rvalue": 0.8}),
    "unsigned": (np.uint64(2**64 - 1) - K.astype("u8"), Y, {"slope": -0.8, "rvalue": -0.8}),
    "dates": ((1_700_000_000_000_000_000 + 100 * K).view("M8[ns]"), Y, {"slope": 1e9 / 125}),
    "constant x": ([0.1] * 3, [1, 2, 4], {"slope": NAN, "rvalue": NAN, "residual_std": NAN}),
    "constant long x": ([2**62 + 1] * 4, [1, 2, 4, 3], {"slope": NAN, "rvalue": NAN}),
    "constant y": ([1, 2, 4], [0.1] * 3, {"slope": 0, "rvalue": NAN, "pvalue": NAN}),
    "zero y": ([1, 2, 4], [0.0] * 3, {"slope": 0, "rvalue": NAN, "intercept": 0}),
    "two points": ([1, 3], [2, 6], {"slope": 2, "stderr": NAN, "rvalue": 1}),
    "huge": ((K + 1) * 1e160, Y * 1e160, {"rvalue": 0.8, "slope": 0.8, "intercept": 6e159}),
    "tiny": ((K + 1) * 1e-170, Y * 1e-170, {"rvalue": 0.8, "slope": 0.8, "intercept": 6e-171}),
    "tiny from zero": (K * 1e-170, Y, {"rvalue": 0.8, "slope": 0.8e170}),
    "largest": ((K - 2) * 8e307, Y, {"rvalue": 0.8, "slope": 1e-308}),
    "subnormal": (K * 5e-324, Y * 5e-324, {"rvalue": 0.8, "slope": 0.8}),
    "small integers": (np.int16([30000, 31000, 32000, 29000, 28000]), Y, {"rvalue": -0.6}),
    "big-endian": (K.astype(">f8"), Y.astype(">i8"), {"rvalue": 0.8}),
    "half floats": (K.astype("f2"), Y.astype("f4"), {"rvalue": 0.8}),
    "a fill value": ([1, 2, 3, 4, 1e170], Y, {"rvalue": 0.125**0.5}),
    "the largest fill value": ([1, 2, 3, 4, 1.79e308], Y, {"rvalue": 0.125**0.5}),
    "masked": (
        K + 1,
        np.ma.array([1, 3, 2, 5, -1e300], mask=[0, 0, 0, 0, 1]),
        {"slope": 1.1, "stderr": 0.51961524227066319, "n": 4},
    ),
}


@forms
@pytest.mark.parametrize("kind", RIGHT)
def test_right_values(form, kind):
    x, y, right = RIGHT[kind]
    fit, member = form(ff.linregress, np.asanyarray(x), np.asanyarray(y))
    for name, value in right.items():
        assert_allclose(getattr(fit, name)[member], value, rtol=1e-13, err_msg=name)


@forms
def test_nan_does_not_count_toward_the_error(form):
    y = np.array([NAN, NAN, 2, 5, 4, 7])
    fit, member = form(ff.linregress, np.arange(6), y, nan_policy="omit")
    assert_allclose([fit.slope[member], fit.stderr[member]], [1.4, 0.565685424949238], rtol=1e-13)


@forms
def test_infinity_gives_nan(form):
    fit, member = form(ff.linregress, K, np.array([1, 3, np.inf, 5, 4]), nan_policy="propagate")
    assert np.isnan([fit.slope[member], fit.rvalue[member], fit.stderr[member]]).all()


@forms
def test_two_clocks_that_differ_by_less_than_float64_resolves(form):
    x = 1_700_000_000_000_000_000 + np.array([0, *K]) * 10**12
    y = np.ma.array(x + 10 * np.array([0, 1, -1, 0, -1, 1]), mask=[1, 0, 0, 0, 0, 0])
    x[0] = y.data[0] = 0
    fit, member = form(ff.linregress, x, y)
    assert_allclose(fit.residual_std[member], (400 / 3) ** 0.5, rtol=1e-4)


def test_lists_keep_their_masks_and_digits():
    slices = [np.ma.masked_equal([v, v], -999) for v in (1, 3, 2, 5, -999)]
    assert_allclose(ff.linregress(K, slices).slope, [1.1, 1.1])
    x = [1_700_000_000_000_000_000 + 100 * k for k in range(5)]
    for gap in (NAN, None, np.ma.masked, pd.NA):
        assert_allclose(ff.linregress([*x, gap], [*Y, 1], nan_policy="omit").rvalue, 0.8)
    with pytest.raises(ValueError, match="cannot hold"):
        ff.linregress([datetime(1500, 1, 1), pd.Timestamp(1, unit="ns")], [1, 2])


@pytest.mark.parametrize("method", ["log", "nls"])
def test_a_power_law_of_close_x_is_an_exponential(method):
    x = 1_700_000_000_000_000_000 + 100 * K
    law, twin = ff.powerfit(x, Y, method=method), ff.expfit(K, Y, method=method)
    assert_allclose(law.predict(x), twin.predict(K), rtol=1e-8)


@forms
def test_near_perfect_fit(form):
    fit, member = form(ff.linregress, K, K + np.array([1, -1, 0, -1, 1]) * 2.0**-30)
    assert_allclose(fit.stderr[member], 3.4007092162045719e-10, rtol=1e-6)


@forms
def test_wild_first_value_and_offset(form):
    rng = np.random.default_rng(2)
    x, y = 1e9 + rng.normal(size=(2, 60))
    y[0] = 1e17
    fit, member = form(ff.linregress, x, y)
    right = exact_line(x, y)
    for name in ("slope", "rvalue", "stderr", "intercept_stderr"):
        assert_allclose(getattr(fit, name)[member], getattr(right, name), rtol=1e-12, err_msg=name)


@forms
def test_logarithms_at_an_offset(form):
    x, y = 1_700_000_000_000 + 60 * K, 1e12 + Y
    fit, member = form(ff.powerfit, x, y)
    right = exact_line(exact_logs(x), exact_logs(y))
    assert_allclose([fit.k[member], fit.rvalue[member]], [right.slope, right.rvalue], rtol=1e-12)


@forms
def test_logarithm_of_a_constant_is_constant(form):
    fit, member = form(ff.expfit, K, np.full(5, 1e12 + 0.1))
    assert fit.b[member] == 0
    assert np.isnan(fit.rvalue[member])


@pytest.mark.parametrize("scale", [1e-300, 1e-101, 1e300])
def test_weights_of_any_size(scale):
    weights = np.array([1, 2, 3, 2, 1.0])
    fit, plain = ff.linregress(K, Y, weights=weights * scale), ff.linregress(K, Y, weights=weights)
    assert_allclose(tuple(fit), tuple(plain), rtol=1e-13)
    assert_allclose(fit.residual_std, plain.residual_std * scale**0.5, rtol=1e-13)


def test_hard_series_across_many_spans():
    k = np.arange(1_500_000)
    noise = np.where(k % 4 % 3 == 0, 1.0, -1.0)  # + - - +: no mean and no trend
    fit = ff.linregress(2**62 + k, (k + noise * 2.0**-8) * 2.0**600)
    assert_allclose(fit.slope, 2.0**600, rtol=1e-14)
    assert_allclose(fit.residual_std, 2.0**592 * np.sqrt(len(k) / (len(k) - 2)), rtol=1e-7)
