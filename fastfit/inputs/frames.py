"""Columns and tables of data-frame libraries, as arrays that share their memory where they can.

NumPy cannot view a column that has nulls, lies in several pieces or holds decimals: that is copied.
"""

import sys
from collections import Counter
from collections.abc import Callable, Hashable
from operator import itemgetter, methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np

from fastfit.inputs.columns import EXACT_INTEGERS, Column, as_column, refuse_lazy

if TYPE_CHECKING:
    import narwhals.stable.v2 as nw

_POLARS_INTEGERS = {f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)}


def is_a(value: object, library: str, *classes: str) -> bool:
    """isinstance, without importing a library that the caller has not."""
    module = sys.modules.get(library)
    return isinstance(value, tuple([getattr(module, name, ()) for name in classes]))


def frame_column(value: Any, name: str) -> Column | None:
    """A frame library's column, or its table as rows by columns. None for anything else."""
    if view := array_viewer(value):
        values = view(value)
        return Column(values, zoned=values.dtype.kind == "M" and is_zoned(value))
    refuse_lazy(value, name)
    if is_a(value, "xarray", "DataArray", "Variable") and not _is_plain(value.dtype):
        value = value.to_index() if value.ndim == 1 else value  # NumPy would drop a time zone
    series = as_series(value)
    native = value if series is None else series.to_native()
    if view := array_viewer(native):
        return Column(view(native), zoned=is_zoned(native))
    if series is not None:
        return _converted(series, name)
    if is_a(value, "pandas", "DataFrame") and _is_one_plain_type(value):
        return Column(value.to_numpy())
    if (named := named_columns(value, name)) is None:
        return None
    parts = [as_column(named[key], f"column {key!r} of {name}", dates=True) for key in named]
    return _side_by_side(parts, name)


def named_columns(value: Any, name: str) -> dict[str, Any] | None:
    """A table's columns by name, as its library holds them. None for anything else."""
    if isinstance(value, np.ndarray | list | tuple):
        return None
    if is_a(value, "pandas", "DataFrame"):  # narwhals would refuse repeated names in its own words
        columns = [column for _, column in value.items()]
        return dict(zip(_checked_names(value, name), columns, strict=True))
    if is_a(value, "pyarrow", "Table", "RecordBatch"):
        return dict(zip(_checked_names(value, name), value.columns, strict=True))
    if is_a(value, "polars", "DataFrame"):
        return dict(zip(_checked_names(value, name), value.get_columns(), strict=True))
    refuse_lazy(value, name)
    import narwhals.stable.v2 as nw

    frame = nw.from_native(value, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(
            f"{name} is a lazy frame ({type(value).__name__}): collect it first, or update a "
            "state with one batch of its rows at a time"
        )
    if not isinstance(frame, nw.DataFrame):
        return None
    columns = [column.to_native() for column in frame.iter_columns()]
    return dict(zip(_checked_names(frame, name), columns, strict=True))


def column_names(table: Any) -> list[Hashable]:
    is_arrow = is_a(table, "pyarrow", "Table", "RecordBatch")
    return list(table.schema.names if is_arrow else table.columns)


def type_of(column: Any) -> Any:
    """In its library's terms."""
    return column.type if is_a(column, "pyarrow", "Array", "ChunkedArray") else column.dtype


def is_table(value: object) -> bool:
    """Whether it is a table of pandas, Polars or Arrow."""
    if is_a(value, "pandas", "DataFrame") or is_a(value, "polars", "DataFrame"):
        return True
    return is_a(value, "pyarrow", "Table", "RecordBatch")


def is_one_block(value: Any) -> bool:
    """Whether it is a frame of numbers that pandas holds as a single array."""
    if not is_a(value, "pandas", "DataFrame") or not _is_one_plain_type(value):
        return False
    first_row = value.iloc[:1]
    values, corner = first_row.to_numpy(), first_row.iloc[:, 0].to_numpy()
    return values.dtype.kind in "fiub" and np.may_share_memory(values, corner)


def frame_block(value: Any, name: str) -> tuple[Column, tuple[str, ...]] | None:
    """Rows by columns and their names, if pandas holds a frame of numbers as a single array."""
    return (Column(value.to_numpy()), _checked_names(value, name)) if is_one_block(value) else None


def as_series(value: Any) -> "nw.Series[Any] | None":
    """Any of a frame library's one-dimensional containers as a series, or None."""
    is_extension = is_a(value, "pandas.api.extensions", "ExtensionArray")
    if is_extension or is_a(value, "pandas", "Series", "Index"):
        pandas = sys.modules["pandas"]
        if getattr(value.dtype, "storage", None) == "pyarrow":
            value = sys.modules["pyarrow"].array(value)  # pandas itself would box each value
        elif not isinstance(value, pandas.Series):
            value = pandas.Series(value, dtype=value.dtype, copy=False)
    elif isinstance(getattr(value, "dtype", None), np.dtype):
        return None
    if is_a(value, "pyarrow", "Array"):
        value = sys.modules["pyarrow"].chunked_array([value])
    import narwhals.stable.v2 as nw

    series = nw.from_native(value, series_only=True, pass_through=True)
    return series if isinstance(series, nw.Series) else None


def array_viewer(column: Any) -> Callable[[Any], np.ndarray] | None:
    """What makes an array of this column, if it holds floats, instants or integers without nulls.

    That costs a tenth of a call through narwhals.
    """
    library = type(column).__module__.partition(".")[0]
    if library == "polars" and is_a(column, library, "Series"):
        kind = type(column.dtype).__name__
        whole = kind in _POLARS_INTEGERS and not column.null_count()
        if whole or kind in ("Float32", "Float64", "Datetime"):
            return methodcaller("to_numpy")
    elif library == "pyarrow" and is_a(column, library, "Array", "ChunkedArray"):
        types, kind = sys.modules[library].types, column.type
        whole = types.is_integer(kind) and not column.null_count
        if whole or types.is_floating(kind) or types.is_timestamp(kind):
            return np.asarray
    elif is_a(column, "pandas", "Series", "Index"):
        if _is_plain(dtype := column.dtype):
            return methodcaller("to_numpy")
        if is_a(dtype, "pandas", "DatetimeTZDtype"):
            return methodcaller("to_numpy", dtype.base)
    return None


def _is_plain(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind != "O"


def _is_one_plain_type(frame: Any) -> bool:
    dtypes = set(frame.dtypes.array)
    return len(dtypes) == 1 and _is_plain(dtypes.pop())


def _checked_names(table: object, name: str) -> tuple[str, ...]:
    if not (titles := tuple(map(str, column_names(table)))):
        raise ValueError(f"{name} has no columns")
    for title, count in Counter(titles).items():
        if count > 1:
            raise ValueError(f"{name} has {count} columns named {title!r}: rename or drop one")
    return titles


def _converted(series: "nw.Series[Any]", name: str) -> Column:
    """A column that NumPy cannot simply view."""
    import narwhals.stable.v2 as nw

    native = series.to_native()
    if is_decimal(native):
        from fastfit.inputs.decimals import from_decimal_column

        values, nulls, low = from_decimal_column(native)
        return Column(values, None, nulls, low)
    dtype = series.dtype
    if is_a(native, "pandas", "Series") and dtype in (nw.Object, nw.Unknown, nw.String):
        return Column(_pandas_objects(native))
    if dtype in (nw.Categorical, nw.Enum) and not is_a(native, "polars", "Series"):
        return _decoded(native, name)
    if dtype.is_float() or dtype in (nw.Date, nw.Datetime, nw.Duration):
        zoned = getattr(dtype, "time_zone", None) is not None
        return Column(series.to_numpy(), zoned=zoned)  # with NaN and NaT for nulls, and in UTC
    if dtype.is_integer() or dtype == nw.Boolean:
        if not series.null_count():
            return Column(series.to_numpy())
        filled = series.fill_null(False if dtype == nw.Boolean else 0)  # floats would round them
        return Column(filled.to_numpy(), None, series.is_null().to_numpy())
    if series.null_count() == len(series):  # a column without values may have any type
        return Column(np.broadcast_to(np.nan, len(series)))
    raise TypeError(f"{name} must hold numbers, not {dtype}: convert it, or leave it out")


def is_decimal(column: Any) -> bool:
    """Whether a column of Arrow or Polars holds decimals or 128-bit integers."""
    if is_a(column, "pyarrow", "ChunkedArray"):
        return bool(sys.modules["pyarrow"].types.is_decimal(column.type))
    return is_a(getattr(column, "dtype", None), "polars", "Decimal", "Int128", "UInt128")


def is_zoned(column: Any) -> bool:
    """Whether the type of a frame's column has a time zone."""
    dtype = getattr(type_of(column), "value_type", type_of(column))  # of Arrow's categorical
    return getattr(dtype, "tz", getattr(dtype, "time_zone", None)) is not None


def _pandas_objects(series: Any) -> np.ndarray:
    """Python objects, with None for each of pandas' kinds of null."""
    values = np.asarray(series)
    if values.dtype.kind != "O":
        return values
    objects = values.copy()
    objects[series.isna().to_numpy()] = None
    return objects


def _decoded(native: Any, name: str) -> Column:
    """The values that the codes of a categorical stand for."""
    if is_a(native, "pyarrow", "ChunkedArray"):
        return as_column(native.cast(native.type.value_type), name, dates=True)
    codes = native.array.codes
    if (codes < 0).all():
        return Column(np.broadcast_to(np.nan, len(codes)))
    column = as_column(native.array.categories, name, dates=True).map(itemgetter(codes))
    return column._replace(nulls=codes < 0 if codes.min() < 0 else None)


def _side_by_side(parts: list[Column], name: str) -> Column:
    """Columns as one array of a type that holds them all."""
    if len(kinds := {part.kind for part in parts}) > 1:
        raise TypeError(f"{name} mixes {' and '.join(sorted(kinds))}: pass its columns one by one")
    if np.result_type(*{part.values.dtype for part in parts}) == np.float64:
        parts = [_with_rest(part) for part in parts]
    values = np.stack([p.values for p in parts]).T if len(parts) > 1 else parts[0].values[:, None]
    nulls, low = _stacked([p.nulls for p in parts]), _stacked([p.low for p in parts])
    return Column(values, None, nulls, low, parts[0].zoned)


def _with_rest(column: Column) -> Column:
    """With what float64 would round off its integers."""
    values = column.values
    if values.dtype.kind == "f" or not values.size:
        return column
    if max(-int(values.min()), int(values.max())) <= EXACT_INTEGERS:
        return column
    return column._replace(low=Column(values).reals(values.astype(np.float64)))


def _stacked(arrays: list[np.ndarray | None]) -> np.ndarray | None:
    """Optional arrays as columns, with zeros for those that are None; None if all are."""
    if (some := next((array for array in arrays if array is not None), None)) is None:
        return None
    return np.stack([np.zeros_like(some) if array is None else array for array in arrays]).T
