"""Decimals, fractions and long integers against exact arithmetic, and times with zones."""

import datetime
from decimal import Context, Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastfit as ff
from fastfit.inputs.columns import as_column

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

STEPS = range(5)


def decimal(integer, scale):
    return Decimal(integer).scaleb(-scale, Context(prec=99))


def arrow_decimals(bits, digits, scale):
    if not hasattr(pa, f"decimal{bits}"):
        pytest.skip("this pyarrow lacks the type")
    return getattr(pa, f"decimal{bits}")(digits, scale)


def steps_of(value):
    column = as_column(value, "x")
    rests = column.reals(column.reals()[0])
    return rests - rests[0]


@pytest.mark.parametrize("hold", [list, np.array, pd.Series, pd.Categorical])
@pytest.mark.parametrize(
    ("first", "step"),
    [
        (Decimal(17 * 10**17), 100),
        (Decimal("1700000000.000"), Decimal("0.001")),
        (10**20, 5000),
        (-(10**30), 1),
        (Fraction(10**18, 3), Fraction(1, 7)),
    ],
)
def test_exact_objects_keep_their_steps(hold, first, step):
    items = [first + k * step for k in STEPS]
    assert_allclose(steps_of(hold(items)), [float(k * step) for k in STEPS], rtol=1e-12)


def test_long_integers_beside_floats_and_nulls():
    assert_array_equal(steps_of([2**60, 2**60 + 1, None, 2.0**60]), [0, 1, np.nan, 0])
    assert_array_equal(steps_of([2**63 + 1, 2**63 + 3, -1])[:2], [0, 2])


@pytest.mark.parametrize("kind", [pl.Int128, getattr(pl, "UInt128", pl.Int128)])
@pytest.mark.parametrize("first", [0, 2**63, 2**64 - 2, 10**20, 2**126])
def test_integers_of_128_bits(kind, first):
    series = pl.Series([first + k for k in STEPS], dtype=kind)
    assert_array_equal(steps_of(series), STEPS)
    assert as_column(series, "x").reals()[0] == float(first)


@pytest.mark.parametrize(("bits", "digits"), [(32, 9), (64, 18), (128, 38), (256, 76)])
@given(data=st.data())
def test_decimal_columns_against_fractions(bits, digits, data):
    scale = data.draw(st.integers(-3, digits))
    most = 10 ** data.draw(st.integers(1, digits + min(scale, 0))) - 1
    integers = data.draw(st.lists(st.none() | st.integers(-most, most), min_size=2))
    items = [None if k is None else decimal(k, scale) for k in integers]
    array = pa.array(items, arrow_decimals(bits, digits, scale))
    held = [array, pa.chunked_array([array[:1], array[1:]]), items]
    if bits == 128 and scale >= 0:
        held.append(pl.Series(array))
    for value in held:
        column = as_column(value, "x")
        values = column.reals()
        rests = column.reals(np.nan_to_num(values))
        for item, high, low in zip(items, values, rests, strict=True):
            if item is None:
                assert np.isnan(high)
            elif column.low is None and column.values.dtype == float:
                assert high == float(item)
            else:
                assert abs(Fraction(high) + Fraction(low) - Fraction(item)) <= 1e-30 * abs(high)


@pytest.mark.parametrize("scale", [1, 9, 18, 24])
def test_ordinary_decimals_are_plain_floats(scale):
    items = [Decimal("1013.1"), Decimal("-0.3"), Decimal("98765.4")]
    array = pa.array(items, pa.decimal128(38, scale))
    for value in items, array, pl.Series(array):
        column = as_column(value, "x")
        assert column.low is None
        assert_array_equal(column.values, [1013.1, -0.3, 98765.4])


@pytest.mark.parametrize("table", [pl.DataFrame, pa.table])
def test_a_table_keeps_the_digits_of_its_decimals(table):
    frame = table({"t": [decimal(10**20 + k, 3) for k in STEPS], "v": list(STEPS)})
    assert_allclose(steps_of(frame), np.outer(STEPS, [0.001, 1]), rtol=1e-12)


@pytest.mark.parametrize(
    "items", [[10**400, 1], [Decimal("1e400"), 1], [Fraction(10**400)], [Decimal("1e-400"), 0]]
)
def test_values_beyond_the_range_of_floats_are_refused(items):
    with pytest.raises(ValueError, match="x has values beyond the range of float64"):
        as_column(items, "x")


def test_infinite_and_negligible_decimals():
    items = [Decimal("inf"), Decimal("1e-999999"), Decimal(1)]
    assert_array_equal(as_column(items, "x").reals(0.0), [np.inf, 0, 1])


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_xarray_and_tables_tell_of_a_zone(zone):
    xr = pytest.importorskip("xarray")
    times = pd.date_range("2024", periods=3, tz=zone)
    cube = xr.DataArray([1, 2, 3], {"time": times})
    frame = pd.DataFrame({"a": times})
    for value in cube.time, cube.time.variable, frame, pa.table(frame), pl.DataFrame(frame):
        column = as_column(value, "x", dates=True)
        assert column.zoned == (zone is not None)
        assert_array_equal(column.values.ravel(), times.to_numpy("M8[us]"))


@pytest.mark.parametrize(
    "other", [datetime.datetime(2024, 1, 2), datetime.date(2024, 1, 2), np.datetime64("2024")]
)
def test_naive_beside_zoned_times_are_refused(other):
    with pytest.raises(TypeError, match="x mixes times with and without a time zone"):
        as_column([datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC), other], "x", dates=True)


def test_numbers_beside_durations_are_refused():
    with pytest.raises(TypeError, match="x mixes numbers, dates or durations"):
        as_column([datetime.timedelta(1), 5], "x", dates=True)


@pytest.mark.parametrize("hold", [pl.Series, pl.Series.to_arrow, pl.Series.to_pandas])
def test_a_long_column_is_exact_though_its_first_row_needs_no_care(hold):
    steps = np.arange(300_000)
    x = hold(pl.Series(steps).cast(pl.Decimal(30, 3)) * Decimal("0.001") + 17 * 10**14)
    assert_allclose(ff.linregress(x, steps, by=steps % 2).slope, [1000, 1000], rtol=1e-13)
    assert_allclose(ff.polyreg(x, steps, 1).predict(x[-2:]), steps[-2:], rtol=1e-13)
    assert_allclose(ff.ols(steps[:, None], x).coef, [0.001], rtol=1e-13)


def test_a_list_of_numpys_times_is_not_cast_unchecked():
    day, date = np.timedelta64(1, "D"), np.datetime64("2024-01-01")
    for mixed in ([day, 2, 3], [day, date, date], [np.arange(3) * day, np.arange(3)]):
        with pytest.raises(TypeError, match="mixes numbers, dates or durations"):
            ff.linregress(mixed, [1, 2, 3], axis=-1)
    with pytest.raises(ValueError, match="use one unit"):
        ff.linregress([np.datetime64("1500"), date.astype("M8[ns]"), date], [1, 2, 3])
    units = [date, (date + day).astype("M8[ns]"), np.datetime64("NaT")]
    fit = ff.linregress(units, [1, 3, 0], time_unit="D", nan_policy="omit")
    assert fit.slope == pytest.approx(2)
