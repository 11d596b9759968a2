"""The pair kernels against exact arithmetic, on every backend and vector width."""

from decimal import Decimal
from functools import cache

import numpy as np
import pytest
from exact_lines import exact_line
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import stdtr

from fastfit.kernels import constants as field

ROWS = {
    "n": field.COUNT,
    "weight": field.WEIGHT,
    "mean_x": field.X,
    "mean_y": field.Y,
    "sxx": field.SXX,
    "rss": field.RSS,
    "slope": field.SLOPE,
    "intercept": field.INTERCEPT,
    "rvalue": field.RVALUE,
}


def along(kernels, x, y, w, skip_nan):
    lines = guarded(len(y))
    return lines, kernels.fold_along(x, y, w, skip_nan, lines)


def across(kernels, x, y, w, skip_nan):
    lines = guarded(len(y))
    x, y, w = (None if one is None else one.T.copy() for one in (x, y, w))
    return lines, kernels.fold_across(x, y, w, skip_nan, lines)


def grouped(kernels, x, y, w, skip_nan):
    codes = np.broadcast_to(np.arange(len(y))[:, None] - 3, y.shape)
    x, y, w, codes = (None if one is None else one.T.flatten() for one in (x, y, w, codes))
    lines, sums = guarded(len(y) and codes.max() + 4), np.zeros((codes.max() + 4, field.SUM_FIELDS))
    for number in range(field.MOST_PASSES):
        sums[:, field.SUM_1 :] = 0
        kernels.sum_groups(x, y, w, skip_nan, codes, -3, int(number == 0), sums)
        if not (verdict := kernels.finalize_groups(sums, lines)) & field.UNSETTLED:
            return lines, verdict
    raise AssertionError("the groups never settled")


def guarded(series):
    """An empty table of garbage, with room after each row that must stay untouched."""
    lines = np.full((field.LINE_FIELDS, series + 8), np.nan)[:, :series]
    lines[field.COUNT] = 0
    return lines


def check(lines, expected, rtol=1e-12):
    assert np.isnan(lines.base[:, lines.shape[1] :]).all()
    for name, row in ROWS.items():
        assert_allclose(lines[row], [getattr(one, name) for one in expected], rtol, 0, err_msg=name)


@cache
def sample(series, length, dtype, gaps):
    rng = np.random.default_rng([series, length])
    x = (5 + rng.normal(size=(series, length))).astype(dtype)
    y = (3 * x + rng.normal(size=x.shape) - 400).astype(dtype)
    if not gaps:
        return x, y, None, [exact_line(*one) for one in zip(x, y, strict=True)]
    w = rng.uniform(0.5, 2, x.shape).astype(dtype)
    kept = rng.random(x.shape) > 0.3
    kept[:, -1] = True
    expected = [exact_line(x[k, at], y[k, at], w[k, at]) for k, at in enumerate(kept)]
    cause = np.where(kept, -1, rng.integers(0, 4, x.shape))
    x[cause == 0], y[cause == 1], w[cause == 2] = np.nan, np.nan, np.nan
    x[cause == 3], w[cause == 3] = np.inf, 0
    return x, y, w, expected


layouts = pytest.mark.parametrize("fold", [along, across, grouped])


@layouts
@pytest.mark.parametrize(("dtype", "gaps"), [("f8", False), ("f8", True), ("f4", False)])
def test_every_small_shape_and_the_edges_of_blocks(kernels, fold, dtype, gaps):
    shapes = [(1 + length % 3, length) for length in range(1, 36)]
    shapes += [(series, 7) for series in (*range(1, 18), 127, 513)] + [(1, 2048), (2, 2049)]
    for shape in shapes:
        x, y, w, expected = sample(*shape, dtype, gaps)
        lines, verdict = fold(kernels, x, y, w, gaps)
        check(lines, expected, rtol=2e-11)
        assert verdict == 0


@layouts
def test_sums_that_cancel_are_taken_again(kernels, fold):
    rng = np.random.default_rng(1)
    x = np.tile(rng.normal(size=300), (4, 1))
    y, w = x + rng.normal(size=x.shape), np.ones(x.shape)
    x[0, 0], w[0, 0] = 1e40, 1e-90  # a first pair far from all the weight
    y[1, 0], w[1, 0] = -1e15, 1e-32
    x[2] += 1e12
    y[3] = 3 * x[3] + 7 + 1e-5 * rng.normal(size=300)
    lines, _ = fold(kernels, x, y, w, False)
    check(lines, [exact_line(*one) for one in zip(x, y, w, strict=True)], rtol=2e-11)


@layouts
def test_degenerate_series_spare_their_neighbours(kernels, fold):
    x = np.array([[0.1] * 3, [1, 2, 4], [1, 2, 4], [1, np.inf, 4], [1, 2, 4]])
    y = np.array([[1, 2, 4], [0.1] * 3, [1, np.nan, 3], [1, 2, 3], [1, 3, 2]])
    lines, verdict = fold(kernels, x, y, None, False)
    assert_array_equal(lines[field.SLOPE, :4], [np.nan, 0, np.nan, np.nan])
    assert_allclose(lines[field.RVALUE], [*[np.nan] * 4, exact_line(x[4], y[4]).rvalue])
    assert lines[field.SXX, 0] == lines[field.RSS, 1] == 0
    assert verdict == field.SUSPECT


@layouts
@pytest.mark.parametrize("scale", [1e-170, 1e160])
def test_sums_out_of_range_are_suspect(kernels, fold, scale):
    plain = np.array([[1.0, 2, 4]])
    for x, y in ((plain * scale, plain), (plain, plain * scale)):
        assert fold(kernels, x, y, None, False)[1] == field.SUSPECT


def test_across_takes_one_x_for_all_series(kernels):
    x, y, _, _ = sample(11, 20, "f8", False)
    lines = guarded(11)
    kernels.fold_across(np.broadcast_to(x[0, :, None], (20, 11)), y.T.copy(), None, False, lines)
    check(lines, [exact_line(x[0], one) for one in y])


@pytest.mark.parametrize("cut", [0, 1, 2, 9, 20])
def test_folding_on_and_merging_equal_the_whole(kernels, cut):
    x, y, _, expected = sample(11, 20, "f8", False)
    (head, _), (tail, _) = (
        along(kernels, x[:, at], y[:, at], None, False) for at in (slice(cut), slice(cut, 20))
    )
    kernels.merge_lines(tail, head)
    check(tail, expected)
    kernels.fold_along(x[:, cut:], y[:, cut:], None, False, head)
    check(head, expected)


def test_rows_without_a_group_are_dropped_and_skipped_groups_are_marked(kernels):
    codes = np.array([5, 4, 8, -(2**31), 6, 5], np.int32)
    x, sums = np.array([1, 9, 9, 9, np.nan, 3]), np.zeros((3, field.SUM_FIELDS))
    kernels.sum_groups(x, x, None, True, codes, 5, field.FIRST_PASS, sums)
    assert_array_equal(sums[:, [field.SHIFT_X, field.SUM_1]], [[1, 2], [np.nan, 0], [0, 0]])


def series(kernels, x, y, w=None, options=0):
    lines = guarded(1)
    return lines, kernels.fold_series(x, y, w, options, lines[:, 0])


@pytest.mark.parametrize(("x_type", "y_type"), [("f8", "f8"), ("i4", "f4"), ("i8", "f8")])
def test_a_series_of_any_type_and_stride(kernels, x_type, y_type):
    rng = np.random.default_rng(2)
    x = (rng.integers(-999, 999, 6200) - (x_type == "i8") * (2**62 + 1)).astype(x_type)
    y = (x - x[0] + rng.normal(size=len(x))).astype(y_type)
    for rows in (*map(slice, (3, 7, 8, 9, 17, 33, 2050)), slice(60, 0, -1), slice(0, None, 3)):
        lines, done = series(kernels, x[rows], y[rows])
        assert done
        check(lines, [exact_line(x[rows], y[rows])], rtol=2e-11)


def test_a_series_skips_what_is_missing(kernels):
    x, y, w, expected = sample(1, 35, "f8", True)
    check(series(kernels, x[0], y[0], w[0], field.SKIP_NAN)[0], expected)
    times, y = 2**60 + np.array([0, 1, 2, 4, 7]), np.array([9.0, 1, 3, 9, 2])
    times[[0, 3]] = -(2**63)
    lines, _ = series(kernels, times, y, None, field.SKIP_NAN | field.TIME_X)
    check(lines, [exact_line(times[[1, 2, 4]], y[[1, 2, 4]])])


def test_logarithms_are_good_to_an_ulp(kernels):
    rng = np.random.default_rng(3)
    near_one = 1 + rng.normal(size=100) * 10 ** rng.uniform(-15, -1, 100)
    values = [*np.exp(rng.uniform(-744, 709, 200)), *rng.uniform(0.5, 2, 200), *near_one]
    for value in (*values, 5e-324, 2.0**-1022, np.finfo(float).max):
        # Beside log 1 = 0 and over a step of 1, the slope is the logarithm.
        lines, _ = series(kernels, np.array([0.0, 1]), np.array([1, value]), None, field.LOG_Y)
        exact = Decimal(value).ln()
        assert abs(Decimal(lines[field.SLOPE, 0]) - exact) <= np.spacing(abs(float(exact)))


@pytest.mark.parametrize(
    ("y", "w", "options"),
    [
        ([1, 0, 2], None, field.LOG_Y),
        ([1, -np.inf, 2], None, field.LOG_Y | field.SKIP_NAN),
        ([1, np.inf, 2], None, field.LOG_Y | field.SKIP_NAN),
        ([1, np.nan, 2], None, 0),
        ([1e9, 1e9 + 1, 1e9 + 3], None, field.LOG_Y),
        ([1e-170, 3e-170, 0], None, 0),
        ([1, 3, 2], np.array([1, -1e-9, 1]), 0),
    ],
)
def test_a_series_that_needs_care_leaves_the_line_alone(kernels, y, w, options):
    lines, done = series(kernels, np.arange(3.0), np.array(y, float), w, options)
    assert not done
    assert_array_equal(lines, guarded(1))


def test_the_tilt_of_one_block_does_not_mislead_the_next(kernels):
    rng = np.random.default_rng(4)
    x = np.r_[1e-9 * rng.normal(size=2048), rng.normal(size=2048), 1e9, -1e9]
    y = np.r_[1e3 * x[:2048], x[2048:]] + 1e-11 * rng.normal(size=len(x))
    for stop in (4096, 4098):
        check(series(kernels, x[:stop], y[:stop])[0], [exact_line(x[:stop], y[:stop])], 1e-6)


@pytest.mark.parametrize("groups", [7, 5000])
def test_runs_of_one_group_and_a_resumed_pass(kernels, groups):
    rng = np.random.default_rng(5)
    codes = np.repeat([0, 1, 9999, 2, 1, 3, 4, 3], [600, 16, 40, 2500, 15, 1, 700, 30])
    x = rng.normal(size=len(codes))
    y = np.where(np.arange(len(x)) < 9, 5 * x, 3 * x) + 1e-6 * rng.normal(size=len(x))
    y[[0, 600, 1000]] = np.nan
    lines, sums = guarded(groups), np.zeros((groups, field.SUM_FIELDS))
    for rows, first in ((slice(9), field.FIRST_PASS), (slice(9, len(x)), field.RESUMED_PASS)):
        kernels.sum_groups(x[rows], y[rows], None, True, codes[rows], 0, first, sums)
        while kernels.finalize_groups(sums, lines) & field.UNSETTLED:
            sums[:, field.SUM_1 :], seen = 0, slice(rows.stop)
            kernels.sum_groups(x[seen], y[seen], None, True, codes[seen], 0, field.LATER_PASS, sums)
    kept = [(codes == group) & ~np.isnan(y) for group in range(5)]
    for name in ("n", "slope", "rss"):
        expected = [getattr(exact_line(x[at], y[at]), name) for at in kept]
        assert_allclose(lines[ROWS[name], :5], expected, 1e-9)


def test_students_tails(kernels):
    sizes = [0, 1e-200, 1e-9, *np.linspace(0.05, 6, 120), 10, 37, 1e3, 1e9, 1e100, np.inf, np.nan]
    dofs = [0, 1, 2, 3, 5, 12, 13, 31, 32, 98, 1e3, 1e6, 1e12, np.nan]
    t, dof = (one.ravel() for one in np.meshgrid([*sizes, *np.negative(sizes)], dofs))
    tails = np.empty(len(t))
    for side, expected in ((1, stdtr(dof, -t)), (-1, stdtr(dof, t)), (0, 2 * stdtr(dof, -abs(t)))):
        kernels.student_tails(t, dof, side, tails)
        usual = (dof != 1) | (abs(t) > 1e-3)  # SciPy rounds the rest to 1/2
        assert_allclose(tails[usual], expected[usual], 5e-13, 1e-305)
    kernels.student_tails(np.array([1e-9, 1e200]), np.ones(2), 0, tails[:2])
    assert_allclose(tails[:2], 2 / np.pi * np.arctan([1e9, 1e-200]), 2e-13)
