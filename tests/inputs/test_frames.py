import datetime
from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastfit as ff
from fastfit.inputs.arguments import table_source
from fastfit.inputs.columns import as_column
from fastfit.inputs.frames import named_columns
from fastfit.inputs.pieces import LazyColumn, column_or_lazy
from fastfit.inputs.series import frame_column

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

BIG = 1_700_000_000_000_000_001
NULLABLE = {"int64": "Int64", "uint8": "UInt8", "double": "Float64", "bool": "boolean"}


def nullable(array):
    if str(array.type) in NULLABLE:
        return pd.Series(array.to_pylist(), dtype=NULLABLE[str(array.type)])
    return array.to_pandas()


HOLDERS = {
    "arrow": lambda array: array,
    "arrow pieces": lambda array: pa.chunked_array([array[:1], array[1:]]),
    "polars": pl.Series,
    "pandas": nullable,
    "pandas array": lambda array: nullable(array).array,
    "pandas index": lambda array: pd.Index(nullable(array)),
    "pandas on arrow": lambda array: pd.Series(array, dtype=pd.ArrowDtype(array.type)),
    "pandas objects": lambda array: pd.Series(array.to_pylist(), dtype=object).fillna(pd.NA),
    "pandas categories": lambda array: nullable(array).astype("category"),
    "arrow dictionary": lambda array: array.dictionary_encode(),
}
TABLES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "batch": pa.record_batch,
}
holders = pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
tables = pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)


@holders
@pytest.mark.parametrize("kind", ["int64", "uint8", "double", "bool", pa.decimal128(25, 2)])
@pytest.mark.parametrize("items", [[1, 0, 1], [1, None, 0], [None, None], []], ids=str)
def test_numbers_and_nulls(hold, kind, items):
    column = as_column(hold(pa.array(items, "int64").cast(kind)), "x")
    assert_array_equal(column.reals(), np.array(items, float))


@holders
def test_large_integers_stay_exact_beside_nulls(hold):
    value = hold(pa.array([BIG, None, BIG + 2]))
    assert_array_equal(as_column(value, "x").reals(float(BIG - 1)), [1, np.nan, 3])


@holders
@pytest.mark.parametrize("zone", [None, "America/New_York"])
@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_times_are_instants(hold, zone, unit):
    times = np.array(["2024-11-03T05:30", "NaT", "2024-11-03T06:30"], f"M8[{unit}]")
    column = as_column(hold(pa.array(times).cast(pa.timestamp(unit, zone))), "x", dates=True)
    assert_array_equal(np.isnan(column.reals()), [False, True, False])
    assert_array_equal(column.values[::2], times[::2])
    assert column.zoned == (zone is not None)


@holders
@pytest.mark.parametrize("item", [datetime.date(2024, 2, 29), datetime.timedelta(hours=5)])
def test_dates_and_durations(hold, item):
    column = as_column(hold(pa.array([item, None])), "x", dates=True)
    assert column.values[0] == np.array([item], "M8" if hasattr(item, "year") else "m8")[0]
    assert np.isnan(column.reals()[1])


@holders
def test_text_is_refused(hold):
    with pytest.raises(TypeError, match=r"^x must hold"):
        as_column(hold(pa.array(["1", "2"])), "x")


def test_fractions_and_wide_integers():
    assert_array_equal(as_column(pl.Series([Decimal("0.25"), None]), "x").reals(), [0.25, np.nan])
    assert as_column(pl.Series([2**100], dtype=pl.Int128), "x").reals() == 2.0**100
    assert as_column(pl.Series([BIG], dtype=pl.Int128), "x").values[0] == BIG
    assert as_column(pa.array([BIG, None], pa.decimal128(38, 0)), "x").values[0] == BIG


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "M8[ns]"])
def test_columns_are_not_copied(dtype):
    values = np.arange(100).astype(dtype)
    arrow = pa.array(values)
    held = [pd.Series(values, copy=False), pd.Index(values, copy=False), arrow, pl.Series(arrow)]
    for value in [*held, pa.chunked_array([arrow]), HOLDERS["pandas on arrow"](arrow)]:
        assert np.shares_memory(frame_column(value, "x").values, values), type(value)


def test_zoned_and_nullable_columns_are_not_copied():
    zoned = pd.Series(pd.date_range("2020", periods=9, tz="Asia/Tokyo"))
    for value in [zoned, pl.Series(zoned), pa.array(zoned), pd.Series([1, 2], dtype="Int64")]:
        assert np.shares_memory(frame_column(value, "x").values, frame_column(value, "x").values)


def test_a_pandas_block_is_not_copied():
    values = np.arange(12.0).reshape(4, 3)
    frame = pd.DataFrame(values, copy=False)
    assert np.shares_memory(frame_column(frame, "y").values, values)
    source = table_source(frame)
    assert np.shares_memory(source.columns[0].values, values)
    assert (source.names, source.widths) == (("0", "1", "2"), [3])
    frame["apart"] = np.ones(4)
    assert table_source(frame).widths == [1] * 4


@tables
def test_a_table_as_rows_by_columns(table):
    frame = table({"a": [1, None, 3], "b": [0.5, 1.5, None], "c": [True, False, True]})
    expected = np.array([[1, 0.5, 1], [np.nan, 1.5, 0], [3, np.nan, 1]])
    assert_array_equal(as_column(frame, "y").reals(), expected)
    source = table_source(frame)
    assert source.names == ("a", "b", "c")
    assert_array_equal([column.reals() for column in source.columns], expected.T)


@tables
def test_a_table_that_no_one_type_holds(table):
    long = as_column(table({"t": [BIG], "v": [0.5]}), "y")
    assert_array_equal(long.reals(np.array([BIG - 1.0, 0])), [[1, 0.5]])
    dated = table({"t": np.array([1], "M8[ms]"), "v": [1]})
    with pytest.raises(TypeError, match="mixes dates and numbers"):
        frame_column(dated, "y")
    with pytest.raises(TypeError, match="column 't' of X must hold real numbers"):
        table_source(dated)
    with pytest.raises(TypeError, match="column 'city' of X must hold"):
        table_source(table({"v": [1.0], "city": ["Oslo"]}))
    with pytest.raises(ValueError, match="X has no columns"):
        named_columns(table({}), "X")


def test_repeated_names_are_refused():
    for frame in [pd.DataFrame([[1, 2]], columns=[1, "1"]), pa.table([[1], [2]], ["1", "1"])]:
        with pytest.raises(ValueError, match="X has 2 columns named '1'"):
            named_columns(frame, "X")


@pytest.mark.parametrize("read", [frame_column, named_columns])
def test_lazy_frames_are_refused(read):
    with pytest.raises(TypeError, match="X is a lazy frame"):
        read(pl.LazyFrame({"a": [1]}), "X")
    dd = pytest.importorskip("dask.dataframe")
    with pytest.raises(TypeError, match=r"fastfit\.dask"):
        read(dd.from_dict({"a": [1]}, 1), "X")


def test_other_things_are_not_frames():
    for value in [np.ones(3), [1], {"a": [1]}, memoryview(b"a"), "text"]:
        assert frame_column(value, "x") is None
        assert named_columns(value, "x") is None
    assert named_columns(pd.Series([1]), "x") is None
    assert named_columns(pl.Series([1]), "x") is None


@pytest.mark.parametrize("dtype", ["f8", "u2", "M8[us]"])
def test_rows_of_a_column_in_pieces(dtype):
    values = np.arange(300_000).astype(dtype)
    pieces = pa.chunked_array(np.split(values, [5000, 5000, 20_000]))
    for native in pieces, pl.from_arrow(pieces, rechunk=False):
        column = column_or_lazy(native, "x", dates=True)
        for start, stop in (0, 5000), (5000, 5001), (4999, 20_001), (0, 300_000), (25_000, 30_000):
            found = column.rows(slice(start, stop)).values
            assert_array_equal(found, values[start:stop], strict=True)


def test_only_frames_that_would_be_copied_are_read_lazily():
    values = np.zeros((300_000, 8), np.int8)
    assert isinstance(column_or_lazy(pl.DataFrame(values), "y"), LazyColumn)
    for given in values, pd.DataFrame(values), pl.DataFrame(values[:1000]):
        assert not isinstance(column_or_lazy(given, "y"), LazyColumn)


def test_a_long_frame_as_a_batch_equals_its_array():
    rng = np.random.default_rng(0)
    x, values = rng.random(300_000), rng.integers(100, size=(300_000, 8), dtype=np.int8)
    slopes = ff.linregress(x, pl.DataFrame(values)).slope
    np.testing.assert_allclose(slopes, np.polyfit(x, values, 1)[0], rtol=1e-8)
