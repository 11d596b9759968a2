"""The window kernels against rational arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastfit.kernels import constants as field
from fastfit.kernels.constants import (
    EXTREME,
    ROUNDED,
    STDERR,
    factor_length,
    factor_scratch,
    scratch_length,
)

DERIVED = [field.COUNT, field.SLOPE, field.INTERCEPT, field.RVALUE, STDERR]
SUMS = [field.COUNT, field.X, field.Y, field.SXX, field.RSS, *DERIVED[1:]]


def exact_rows(x, y, least):
    """The rows SUMS of one window, whose pairs are floats or fractions."""
    pairs = [(Fraction(a), Fraction(b)) for a, b in zip(x, y, strict=True) if a == a and b == b]
    if len(pairs) < least:
        return None
    mean_x, mean_y = (sum(values) / len(pairs) for values in zip(*pairs, strict=True))
    sxx = sum((a - mean_x) ** 2 for a, _ in pairs)
    sxy = sum((a - mean_x) * (b - mean_y) for a, b in pairs)
    syy = sum((b - mean_y) ** 2 for _, b in pairs)
    slope, r = sxy / sxx, sxy / float(sxx * syy) ** 0.5
    rows = len(pairs), mean_x, mean_y, sxx, syy - slope * sxy, slope, mean_y - slope * mean_x, r
    variance = rows[4] / (len(pairs) - 2) / sxx if len(pairs) > 2 else np.nan
    return dict(zip(SUMS, map(float, (*rows, variance**0.5)), strict=True))


def assert_windows(out, rows, x, y, window, least=2):
    for series, end in np.ndindex(x.shape):
        part = series, slice(max(0, end + 1 - window), end + 1)
        right = exact_rows(x[part].tolist(), y[part].tolist(), least)
        found = dict(zip(rows, out[:, series, end], strict=True))
        if right is None:
            assert np.isnan([found[k] for k in DERIVED if k in found]).all()
        else:
            right = {k: right[k] for k in rows}
            assert found == pytest.approx(right, rel=1e-11, abs=1e-13, nan_ok=True)


def pairs_with_gaps(series, length, dtype="f8"):
    rng = np.random.default_rng(length)
    x, y = (rng.normal(size=(2, series, length)) + 1000).astype(dtype)
    x[rng.random(x.shape) < 0.1] = y[rng.random(x.shape) < 0.1] = np.nan
    return x, y


def runs_of(length, run, span, core=0):
    starts = np.arange(0, length, run)
    return np.c_[starts, np.minimum(length - starts, run), np.clip(starts - core, 0, span - 1)]


def roll(kernels, x, y, runs, span, rows, lows=None, lag=0, cores=None):
    """The rows and the verdict; nothing may be written beside the result or the scratch."""
    padded = np.full((len(rows), len(x), x.shape[1] + 2), 7.0)
    scratch = np.full(scratch_length(span, runs[:, 1].max(), len(rows)) + 8, 7.0)
    bits, out = sum(1 << k for k in rows), padded[..., 1:-1]
    verdict = kernels.roll(x, y, lows, runs, span, lag, cores, 2, bits, out, scratch[:-8])
    assert (padded[..., [0, -1]] == 7).all()
    assert (scratch[-8:] == 7).all()
    return out, verdict


def joined(kernels, tree, q, firsts, stops):
    factors = np.empty((factor_length(q), len(firsts) * tree.shape[1]))
    kernels.join_runs(tree, q, True, firsts, stops, factors, factor_scratch(q, 0, 0, 0))
    return factors


def tree_of(kernels, x, y, lows, runs, decays=None):
    q, size = len(x) + 1, factor_length(len(x) + 1)
    tree, leaves = np.zeros((2 * len(runs), len(y), size)), np.empty((size, len(runs) * len(y)))
    scratch = factor_scratch(q, 0, runs[:, 1].max(), 0)
    assert not kernels.sum_runs(x, y, lows, decays, 1.0, True, runs, leaves, scratch)
    tree[::2] = leaves.T.reshape(-1, len(y), size)
    for n in 2 ** np.arange(1, len(runs).bit_length()):
        firsts = np.arange(len(runs) // n) * n
        merged = joined(kernels, tree, q, firsts, firsts + n)
        tree[2 * firsts + n - 1] = merged.T.reshape(-1, len(y), size)
    return tree


@pytest.mark.parametrize(("p", "series"), [(1, 1), (1, 9), (3, 2)])
def test_weighted_fits_in_durations(kernels, p, series):
    rng, n, q = np.random.default_rng(p), 90, p + 1
    x, y = rng.normal(size=(p, series, n)), rng.normal(size=(series, n))
    y[rng.random(y.shape) < 0.1] = np.nan
    times = np.cumsum(rng.integers(0, 3, n) + 22 * (np.arange(n) == 50))  # many rows leave at once
    counts, firsts = np.empty(n, np.int64), np.searchsorted(times, times - 30, "right")
    for given, ticks in (times, 30), ((times * 1.0).view(np.int64), 0):
        kernels.count_within(given, None, np.array([0, n]), 0, 1, 30.0, ticks, counts)
        assert_array_equal(counts, np.arange(n) + 1 - firsts)

    runs, parts, depths = runs_of(n, 4, 1), np.zeros((n, 4), np.int64), np.zeros(n, np.int64)
    parts = parts[: kernels.split_runs(runs, runs[:, 0].copy(), n, counts, 4, parts, depths)]
    assert parts[:, field.HISTORY].max() < 8
    decays = np.broadcast_to(0.9 ** np.diff(times, prepend=0), y.shape)
    tree, stops = tree_of(kernels, x, y, None, runs, decays), parts[:, field.START] // 4
    cores = joined(kernels, tree, q, stops - parts[:, field.LAG] // 4, stops)
    out, scratch = np.empty((q, series, n)), np.append(factor_scratch(q, 7, 4, q), [7.0] * 8)
    assert not kernels.roll_fits(
        x, y, None, decays, 1.0, True, parts, np.broadcast_to(depths, y.shape), cores, q + 1,
        1 << field.SLOPE | 1 << field.INTERCEPT, 0.0, np.zeros(p), out, scratch[:-8],
    )  # fmt: skip
    assert (scratch[-8:] == 7).all()
    for s, end in np.ndindex(y.shape):
        rows = firsts[end] + np.flatnonzero(~np.isnan(y[s, firsts[end] : end + 1]))
        table = np.c_[x[:, s, rows].T, np.ones(len(rows)), y[s, rows]]
        table *= 0.9 ** ((times[end] - times[rows, None]) / 2)
        right = np.linalg.lstsq(table[:, :-1], table[:, -1])[0] if len(rows) > q else np.nan
        assert_allclose(out[:, s, end], right, rtol=1e-10)


@pytest.mark.parametrize("rows", [[field.RVALUE], DERIVED[:-1], DERIVED, SUMS])
def test_every_small_length(kernels, rows):
    for length in range(1, 20):
        span, run = 2 + length % 5, 1 + length * 3 % 11
        x, y = pairs_with_gaps(1 + length % 3, length)
        out, verdict = roll(kernels, x, y, runs_of(length, run, span), span, rows)
        assert not verdict
        assert_windows(out, rows, x, y, span)


def test_float32_and_free_strides(kernels):
    x, y = pairs_with_gaps(11, 9, "f4")
    x, y = np.broadcast_to(x[0, ::-1], x.shape), np.asfortranarray(y)
    assert_windows(roll(kernels, x, y, runs_of(9, 5, 4), 4, DERIVED)[0], DERIVED, x, y, 4)


@pytest.mark.parametrize("rows", [DERIVED, SUMS])
@pytest.mark.parametrize(("series", "length", "whole_runs"), [(1, 41, 3), (3, 22, 1), (9, 13, 2)])
def test_cores_and_low_parts(kernels, rows, series, length, whole_runs):
    x, y = pairs_with_gaps(series, length)
    lows = np.random.default_rng(0).integers(-9, 9, (2, series, length)) / 64
    x, y, core = np.round(x * 2**20) / 2**20, np.round(y * 2**20) / 2**20, 3 * whole_runs
    runs = runs_of(length, 3, 1)
    tree, stops = tree_of(kernels, x[None], y, lows, runs), np.arange(len(runs))
    cores = joined(kernels, tree, 2, np.maximum(stops - whole_runs, 0), stops)
    out, _ = roll(kernels, x, y, runs_of(length, 3, 4, core), 4, rows, lows, core, cores)
    assert_windows(out, rows, x + lows[0], y + lows[1], 4 + core)


@pytest.mark.parametrize(
    ("value", "verdict"), [(1e46, 1), (-1e-300, 1), (1e45, 0), (0, 0), (np.inf, 0), (np.nan, 0)]
)
def test_verdict(kernels, value, verdict):
    for side, place in np.ndindex(2, 9):
        pairs = np.zeros((2, 1, 10)) if 0 < abs(value) < 1 else np.ones((2, 1, 10))
        pairs[side, 0, place] = value
        rest = runs_of(10, 3, 1), np.empty((factor_length(2), 4)), factor_scratch(2, 0, 3, 0)
        assert roll(kernels, *pairs, runs_of(10, 3, 4), 4, SUMS)[1] == verdict
        assert kernels.sum_runs(pairs[:1], pairs[1], None, None, 1.0, True, *rest) == verdict


def test_each_series_is_scaled_on_its_own(kernels):
    x, y = pairs_with_gaps(5, 30)
    x_power, y_power = np.array([[900, 0, -1020, 0, 500], [800, -400, -1000, 0, 100]])[..., None]
    right, _ = roll(kernels, x, y, runs_of(30, 12, 4), 4, DERIVED)
    x, y = np.ldexp(x, x_power), np.ldexp(y, y_power)
    found, verdict = roll(kernels, x, y, runs_of(30, 12, 4), 4, DERIVED)
    assert not verdict
    powers = [0 * x_power, y_power - x_power, y_power, 0 * x_power, y_power - x_power]
    assert_array_equal(found, np.ldexp(right, powers))
    assert roll(kernels, x, y[::-1], runs_of(30, 12, 4), 4, DERIVED)[1] == EXTREME
    assert not roll(kernels, x, y[::-1], runs_of(30, 12, 4), 4, [field.RVALUE])[1]
    x[0, 7] = 1e-100
    assert roll(kernels, x, y, runs_of(30, 12, 4), 4, DERIVED)[1] == EXTREME


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("length", [9, 37])
def test_whole_vectors_of_integers(kernels, order, length):
    rng = np.random.default_rng(0)
    x = rng.integers(-(2**53) + 1, 2**53, (11, length)).copy(order)
    y = rng.integers(-(2**31), 2**31, x.shape, "i4").copy(order)
    runs = runs_of(length, 13, 11)
    out, verdict = roll(kernels, x, y, runs, 11, DERIVED)
    assert not verdict
    assert_array_equal(out, roll(kernels, x * 1.0, y * 1.0, runs, 11, DERIVED)[0])
    assert_windows(out[:, -2:], DERIVED, x[-2:], y[-2:], 11)
    x[5, 8] = -(2**53) - 1
    assert roll(kernels, x, y, runs, 11, DERIVED)[1] == ROUNDED


@pytest.mark.parametrize(("codes", "rows"), [("i4", "i4"), ("i8", "i8")])
def test_sort_rows(kernels, codes, rows):
    given = np.random.default_rng(0).integers(-4, 9, 50).astype(codes)
    bounds, order = np.zeros(7 + 1, np.int64), np.empty(50, rows)
    kernels.sort_rows(given, -2, 0, True, bounds[1:], order)
    for group in range(7):
        assert_array_equal(
            order[bounds[group] : bounds[group + 1]], np.flatnonzero(given == group - 2)
        )


def test_sort_rows_into_places_with_gaps(kernels):
    given = np.random.default_rng(0).integers(-4, 9, 50)
    given[given == 1] = 8
    ends, places = np.zeros(7, np.int64), np.empty(50, np.int64)
    kernels.sort_rows(given, -2, 3, False, ends, places)
    for group, start in enumerate(np.append(0, ends[:-1])):
        assert_array_equal(places[given == group - 2], np.arange(start + 3, ends[group]))
    assert (places[(given < -2) | (given > 4)] == ends[-1]).all()
