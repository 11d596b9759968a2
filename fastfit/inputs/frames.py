"""Columns and tables of data-frame libraries, as arrays that share their memory where they can.

NumPy cannot view a column that has nulls, lies in several pieces or holds decimals: that is copied.
"""

import sys
from collections import Counter
from collections.abc import Callable
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np

from fastfit.inputs.columns import EXACT_INTEGERS, Column, as_column, refuse_lazy

if TYPE_CHECKING:
    import narwhals.stable.v2 as nw

_POLARS_INTEGERS = {f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)}


def is_a(value: Any, library: str, *classes: str) -> bool:
    """isinstance, without importing a library that the caller has not."""
    module = sys.modules.get(library)
    return isinstance(value, tuple([getattr(module, name, ()) for name in classes]))


def frame_column(value: Any, name: str) -> Column | None:
    """A frame library's column, or its table as rows by columns. None for anything else."""
    if view := array_viewer(value):
        return Column(view(value))
    if (series := as_series(value)) is not None:
        return _column(series, name)
    if is_a(value, "pandas", "DataFrame") and _is_one_plain_type(value):
        return Column(value.to_numpy())
    columns = frame_columns(value, name, dates=True)
    return None if columns is None else _side_by_side(columns, name)


def frame_columns(value: Any, name: str, *, dates: bool = False) -> dict[str, Column] | None:
    """A table's columns of numbers (or, if allowed, dates) by name. None for anything else."""
    if (named := named_columns(value, name)) is None:
        return None
    return {
        title: as_column(column, f"column {title!r} of {name}", dates=dates)
        for title, column in named.items()
    }


def named_columns(value: Any, name: str) -> dict[str, Any] | None:
    """A table's columns by name, as its library holds them. None for anything else."""
    if (named := _named_columns(value, name)) is None:
        return None
    _check_names([title for title, _ in named], name)
    return dict(named)


def is_table(value: Any) -> bool:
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
    if not is_one_block(value):
        return None
    _check_names(titles := [str(title) for title in value.columns.tolist()], name)
    return Column(value.to_numpy()), tuple(titles)


def numbers_in_numpy(value: Any, name: str) -> np.ndarray:
    """A list or a frame's column as one array. Integers beside nulls stay exact, as objects."""
    values, masked, nulls = as_column(value, name, dates=True)[:3]
    if masked is not None:
        nulls = masked if nulls is None else masked | nulls
    return values if nulls is None else np.where(nulls, np.array(None), values)


def as_series(value: Any) -> "nw.Series[Any] | None":
    """Any of a frame library's one-dimensional containers as a series, or None."""
    if is_a(value, "pandas", "Series", "Index") or is_a(
        value, "pandas.api.extensions", "ExtensionArray"
    ):
        pandas = sys.modules["pandas"]
        if isinstance(value.dtype, pandas.ArrowDtype) or _is_arrow_text(value.dtype):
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


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind != "O"


def _is_arrow_text(dtype: Any) -> bool:
    return getattr(dtype, "storage", None) == "pyarrow"


def _is_one_plain_type(frame: Any) -> bool:
    dtypes = set(frame.dtypes.array)
    return len(dtypes) == 1 and _is_plain(dtypes.pop())


def _check_names(titles: list[str], name: str) -> None:
    if not titles:
        raise ValueError(f"{name} has no columns")
    for title, count in Counter(titles).items():
        if count > 1:
            raise ValueError(f"{name} has {count} columns named {title!r}: rename or drop one")


def _named_columns(value: Any, name: str) -> list[tuple[str, Any]] | None:
    """Names and columns. Narwhals would refuse repeated names in words of its own."""
    if isinstance(value, np.ndarray | list | tuple):
        return None
    if is_a(value, "pandas", "DataFrame"):
        return [(str(title), column) for title, column in value.items()]
    if is_a(value, "pyarrow", "Table", "RecordBatch"):
        return list(zip(value.schema.names, value.columns, strict=True))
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
    return [(str(column.name), column.to_native()) for column in frame.iter_columns()]


def _column(series: "nw.Series[Any]", name: str) -> Column:
    import narwhals.stable.v2 as nw

    native = series.to_native()
    if view := array_viewer(native):
        return Column(view(native))
    dtype = series.dtype
    if is_a(native, "pandas", "Series") and dtype in (nw.Object, nw.Unknown, nw.String):
        return Column(_pandas_objects(native))
    if dtype in (nw.Categorical, nw.Enum) and not is_a(native, "polars", "Series"):
        return _decoded(native, name)
    if dtype in (nw.Decimal, nw.Int128, nw.UInt128):
        dtype = nw.Int64() if fits_int64(series) else nw.Float64()
        series = series.cast(dtype)
    if dtype.is_float() or dtype in (nw.Date, nw.Datetime, nw.Duration):
        return Column(series.to_numpy())  # with NaN and NaT for nulls, and in UTC
    if dtype.is_integer() or dtype == nw.Boolean:
        if not series.null_count():
            return Column(series.to_numpy())
        filled = series.fill_null(False if dtype == nw.Boolean else 0)  # floats would round them
        return Column(filled.to_numpy(), None, series.is_null().to_numpy())
    if series.null_count() == len(series):  # a column without values may have any type
        return Column(np.broadcast_to(np.nan, len(series)))
    raise TypeError(f"{name} must hold numbers, not {dtype}: convert it, or leave it out")


def fits_int64(series: "nw.Series[Any]") -> bool:
    """Whether decimals or 128-bit integers are whole by their type, and int64 holds them."""
    if getattr(series.dtype, "scale", 0) != 0:
        return False
    return (series.min() or 0) >= -(2**63) and (series.max() or 0) < 2**63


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
    values = as_column(native.array.categories, name, dates=True).values
    return Column(values[codes], None, codes < 0 if codes.min() < 0 else None)


def _side_by_side(columns: dict[str, Column], name: str) -> Column:
    """Columns as one array of a type that holds them all."""
    arrays = [column.values for column in columns.values()]
    if len({array.dtype.kind if array.dtype.kind in "mM" else "f" for array in arrays}) > 1:
        raise TypeError(f"{name} mixes numbers, dates or durations: pass its columns one by one")
    if np.result_type(*{array.dtype for array in arrays}).kind == "f":
        for title, (values, *_) in columns.items():
            if values.dtype.kind in "iu" and _is_beyond_floats(values):
                raise ValueError(
                    f"column {title!r} of {name} holds integers beyond 2**53, which the other "
                    "columns' type would round: pass it on its own"
                )
    values = np.stack(arrays).T if len(arrays) > 1 else arrays[0][:, None]
    if all(column.nulls is None for column in columns.values()):
        return Column(values)
    none = np.zeros(len(values), bool)
    nulls = [none if column.nulls is None else column.nulls for column in columns.values()]
    return Column(values, None, np.stack(nulls).T)


def _is_beyond_floats(integers: np.ndarray) -> bool:
    return max(-int(integers.min(initial=0)), int(integers.max(initial=0))) > EXACT_INTEGERS
