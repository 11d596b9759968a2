"""Inputs long enough for slabs, spans and threads, against two passes in long double."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastfit as ff
from fastfit.backends import select

pytestmark = pytest.mark.usefixtures("backend")

ROWS = 600_000


def two_passes(x, y, codes=None):
    """Slope and residual sum of squares of each group."""
    codes = np.zeros(len(x), int) if codes is None else codes

    def sums(values):
        found = np.zeros(codes.max() + 1, np.longdouble)
        np.add.at(found, codes, values)
        return found

    counts = np.bincount(codes)
    dx, dy = (v - (sums(v) / counts)[codes] for v in (x.astype("g"), y.astype("g")))
    slope = sums(dx * dy) / sums(dx * dx)
    return slope.astype(float), sums((dy - slope[codes] * dx) ** 2).astype(float)


def check(fit, expected, rtol=1e-10):
    assert_allclose(fit.slope, expected[0], rtol)
    assert_allclose(fit.residual_std**2 * (fit.n - 2), expected[1], rtol)


def test_slabs_that_need_care_join_those_that_do_not():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 9, ROWS)
    y = x**2 * rng.lognormal(0, 0.1, ROWS)
    y[[400_000, 599_999]] = 0, -1
    law = ff.powerfit(x, y, nonpositive="omit")
    assert law.n == ROWS - 2
    assert_allclose(law.k, two_passes(np.log(x[y > 0]), np.log(y[y > 0]))[0], 1e-12)
    with pytest.raises(ValueError, match=r"row 400000., and 1 more: it has no logarithm"):
        ff.powerfit(x, y)
    with pytest.raises(ValueError, match=r"weights contains -1.0 .row 599999.:"):
        ff.linregress(x, x, weights=y)


def test_nanoseconds_with_gaps():
    rng = np.random.default_rng(1)
    steps = 3 * np.arange(ROWS)
    dates, y = (1_700_000_000 * 10**9 + steps).view("M8[ns]"), steps + rng.normal(size=ROWS)
    kept = np.arange(ROWS) % 1024 > 1
    dates[~kept] = np.datetime64("NaT", "ns")
    slope, rss = two_passes(steps[kept], y[kept])
    check(ff.linregress(dates, y, nan_policy="omit", time_unit="us"), (1000 * slope, rss), 1e-9)
    assert np.isnan(ff.linregress(dates, y).slope)


@pytest.mark.parametrize(
    ("groups", "noise"), [(100, 1), (100, 1e-6), (100_000, 1), (100_000, 1e-3)]
)
def test_groups_few_or_small_and_loose_or_tight(groups, noise):
    rng = np.random.default_rng(2)
    codes, x = rng.permutation(ROWS) % groups, rng.normal(size=ROWS)
    y = (1 + codes % 3) * x + noise * rng.normal(size=ROWS)
    y[:2000] += noise * 5 * x[:2000]  # the first rows aim a little wrong
    fits = []
    for threads in (1, 3):
        with ff.use(threads=threads):
            fits.append(ff.linregress(x + 100, y, by=codes - 7))
    check(fits[0], two_passes(x + 100, y, codes), 1e-8)
    assert_array_equal(fits[0].stderr, fits[1].stderr)


def test_a_steep_start_does_not_overflow_at_distant_x():
    rng, steps = np.random.default_rng(6), np.arange(ROWS)
    x = steps * np.where(steps < 1000, 1e-110, 1e50)
    y = np.where(steps < 1000, steps, rng.random(len(steps)))
    check(ff.linregress(x, y, by=steps % 2), two_passes(x, y, steps % 2))


def test_rounding_does_not_pile_up_in_long_groups_of_few_values(backend):
    if backend == "c" and "avx" not in select(0).simd:
        pytest.skip("this variant keeps no tally")
    rng, rows = np.random.default_rng(7), 2_000_000
    codes, x = rng.integers(0, 2, rows), 0.1 * rng.integers(0, 3, rows)
    y = 0.7 * x + 0.03 * rng.integers(0, 2, rows)
    apart = [ff.linregress(x[codes == code], y[codes == code]).stderr for code in (0, 1)]
    assert_allclose(ff.linregress(x, y, by=codes).stderr, apart, 1e-11)


def test_a_rare_label_outside_the_range_of_the_rest():
    rng = np.random.default_rng(3)
    codes, (x, y) = rng.integers(0, 50, ROWS), rng.normal(size=(2, ROWS))
    codes[[5, 6, 7]], codes[-1], y[-1] = 50, -1, np.nan
    fit = ff.linregress(x, y, by=codes, nan_policy="omit")
    assert fit.groups.tolist() == list(range(-1, 51))
    assert fit.n[0] == 0
    assert_allclose(fit.slope[1:], two_passes(x[:-1], y[:-1], codes[:-1])[0], 1e-9)


@pytest.mark.parametrize("shared_x", [False, True])
def test_the_middle_axis_of_large_sheets(shared_x):
    x, y = np.random.default_rng(4).normal(size=(2, 3, 70, 67))
    x = np.broadcast_to(x[0, :, :1], y.shape) if shared_x else x
    codes = np.broadcast_to(np.arange(3 * 67).reshape(3, 1, 67), y.shape)
    expected = two_passes(x.ravel(), y.ravel(), codes.ravel())
    check(ff.linregress(x, y, axis=1), [one.reshape(3, 67) for one in expected])


def test_a_frame_of_separate_columns_is_read_in_slabs():
    pl = pytest.importorskip("polars")
    x, *columns = np.random.default_rng(5).normal(size=(5, ROWS))
    fit = ff.linregress(x, pl.DataFrame(dict(zip("abcd", columns, strict=True))))
    check(fit, np.hstack([two_passes(x, y) for y in columns]))
