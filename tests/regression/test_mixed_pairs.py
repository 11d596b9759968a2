"""Pairs that must not be taken together, and values that must not be rounded."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import fastfit as ff

pytestmark = pytest.mark.usefixtures("backend")

K, Y = np.arange(5), np.array([1.0, 3, 2, 5, 4])
KINDS = {
    "numbers": 2000 + K,
    "durations": K.astype("m8[D]"),
    "dates": np.datetime64("2000-01-01") + K,
    "zoned dates": [datetime(2000, 1, 1, tzinfo=UTC) + timedelta(k) for k in range(5)],
}
EXACT = {
    "decimals": [Decimal(17 * 10**17 + 100 * k) for k in range(5)],
    "decimals with a fraction": [Decimal(17 * 10**17 + 100 * k) / 10**9 for k in range(5)],
    "long integers": [10**20 + 5000 * k for k in range(5)],
    "integers whose squares overflow": [10**300 + 10**284 * k for k in range(5)],
    "fractions": [10**6 + Fraction(k, 3 * 10**10) for k in range(5)],
    "long doubles": np.longdouble(2.0**20) + K * 2**20 * np.finfo(np.longdouble).eps,
}
FITS = [ff.linregress, ff.pearsonr, ff.expfit, ff.powerfit, ff.Moments().update]


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize("labelled", [pd.Series, lambda v: xr.DataArray(v, {"t": K})])
def test_labels_that_disagree_are_refused(fit, labelled):
    series = labelled(Y)
    for given in ({"y": series[::-1]}, {"weights": series[::-1]}, {"by": series[::-1]}):
        with pytest.raises(ValueError, match=r"align.*to_numpy"):
            fit(series, **{"y": series} | given)


def test_labels_that_agree_or_are_absent_pair_by_position():
    series = pd.Series(Y, [5, 3, 8, 1, 1])
    assert ff.pearsonr(series, series.copy()).statistic == pytest.approx(1)
    assert_allclose(ff.pearsonr(series, series[::-1].to_numpy())[0], np.corrcoef(Y, Y[::-1])[0, 1])
    frame = pd.DataFrame({"a": Y, "b": K})
    assert_allclose(ff.pearsonr(frame, frame.add_suffix("2")).statistic, [1, 1])
    with pytest.raises(ValueError, match="another order"):
        ff.pearsonr(frame, frame[["b", "a"]])


def test_series_in_a_list_are_stacked_only_if_their_labels_agree():
    series = pd.Series(Y)
    assert_allclose(ff.linregress(K, [series, -series], axis=1).slope, [0.8, -0.8])
    with pytest.raises(ValueError, match=r"y\[0\] and y\[1\] have different labels"):
        ff.linregress(K, [series, series[::-1]], axis=1)


def test_dimensions_on_different_axes_are_refused():
    square = xr.DataArray(np.outer(Y, K + 1), dims=("site", "t"))
    assert_allclose(ff.linregress(square[0], square, axis=1).slope, Y)
    for x in (square[0], square.T):
        with pytest.raises(ValueError, match="different axes"):
            ff.linregress(x, square)


@pytest.mark.parametrize(("a", "b"), list(combinations(KINDS, 2)))
def test_kinds_are_not_mixed(a, b, tmp_path):
    state = ff.Moments().update(KINDS[a], Y)
    state.save(tmp_path / "state")
    with pytest.raises(ValueError, match=f"x holds {b} into a state of {a}"):
        ff.load(tmp_path / "state") + ff.Moments().update(KINDS[b], Y)
    with pytest.raises(ValueError, match="cannot merge"):
        state.update(KINDS[b], Y)
    assert state.n == 5
    with pytest.raises(ValueError, match="y holds"):
        ff.Moments().update(Y, KINDS[a]).update(Y, KINDS[b])
    for fit in (ff.linregress(state), ff.expfit(KINDS[a], Y, time_unit="Y", method="nls")):
        for predict in (fit.predict, fit.predict_interval):
            with pytest.raises(TypeError, match=f"holds {b}, but the fit was made with {a}"):
                predict(KINDS[b])


def test_a_chunk_without_pairs_has_no_kind():
    state = ff.Moments(nan_policy="omit", time_unit="D").update([None], [1.0])
    state.update(KINDS["dates"], Y).update([], [])
    assert ff.linregress(state).slope == pytest.approx(0.8)
    with pytest.raises(ValueError, match="cannot merge"):
        state.update(K, Y)


@pytest.mark.parametrize("name", EXACT)
def test_exact_values_are_not_rounded(name):
    x = np.array(EXACT[name])
    for r in (
        ff.pearsonr(x, Y).statistic,
        ff.linregress(Y, x).rvalue,
        ff.linregress(np.stack([x, x]), Y, axis=1).rvalue,
        ff.linregress(np.tile(x, 2), np.tile(Y, 2), by=np.arange(10) // 5).rvalue,
        ff.linregress(ff.Moments().update(x[:2], Y[:2]).update(x[2:], Y[2:])).rvalue,
        ff.powerfit(x, np.exp(Y)).rvalue,
    ):
        assert_allclose(r, 0.8, rtol=1e-12)
    assert_allclose(ff.linregress(x, Y).predict(x), 1.4 + 0.8 * K, rtol=1e-12)


@pytest.mark.parametrize("options", [{}, {"by": K // 3}, {"weights": K + 1.0}])
def test_a_stream_that_omits_nan_refuses_infinity(options):
    state = ff.Moments(nan_policy="omit").update(K, Y, **options)
    before = state.matrix
    for bad in ([0, 1, np.inf, 3, 4], [np.nan, np.nan, np.nan, np.nan, -np.inf]):
        for pair in ((bad, Y), (Y, bad)):
            with pytest.raises(ValueError, match="infinity"):
                state.update(*map(np.array, pair), **options)
    assert np.array_equal(state.matrix, before)


@pytest.mark.parametrize("fit", FITS[:4])
def test_series_of_one_value_name_the_axis(fit):
    with pytest.raises(ValueError, match=r"axis=0.*give the axis"):
        fit(Y[None], Y[None])
