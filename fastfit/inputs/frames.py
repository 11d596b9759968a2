"""What the tables and columns of pandas, Polars and Arrow hold, without importing any of them."""

import re
import sys
from collections import Counter
from collections.abc import Hashable
from enum import Enum
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

# A NumPy array, an extension array of pandas, a Series of Polars or a ChunkedArray of Arrow.
Native = Any


class Content(Enum):
    """What a column holds, by how its type's name starts in pandas or Polars, or else in Arrow."""

    DECIMALS = "Decimal|U?Int128|decimal"
    FLOATS = "Float|(half)?float|double"
    INTEGERS = r"U?Int\d|u?int\d"
    BOOLEANS = "Bool|bool"
    TIMES = "Datetime|Duration|timestamp|duration"
    DAYS = "Date$|date"
    SPANS = "PeriodDtype|IntervalDtype"
    TEXT = "String$|(large_)?string"
    BYTES = "(large_)?binary"
    CATEGORIES = "Categorical|Enum|dictionary"
    OTHER = ""


def is_a(value: object, library: str, *classes: str) -> bool:
    """isinstance, without importing a library that the caller has not."""
    type_: type = type(value)
    return _derives(type_, library, classes)


@lru_cache(1024)
def _derives(type_: type, library: str, classes: tuple[str, ...]) -> bool:
    return issubclass(type_, tuple(getattr(sys.modules.get(library), c, ()) for c in classes))


def is_arrow(value: object) -> bool:
    return is_a(value, "pyarrow", "ChunkedArray", "Table", "RecordBatch")


def is_pandas(column: Native) -> bool:
    return is_a(column, "pandas.api.extensions", "ExtensionArray")


def is_table(value: object) -> bool:
    """Whether it is a table of pandas, Polars or Arrow."""
    if is_a(value, "pandas", "DataFrame") or is_a(value, "polars", "DataFrame"):
        return True
    return is_a(value, "pyarrow", "Table", "RecordBatch")


def _refuse_lazy(value: Any, name: str) -> None:
    """A Dask collection would be loaded whole."""
    if hasattr(type(value), "coords"):  # of a DataArray, only the values count
        value = getattr(value, "variable", value)
    if hasattr(type(value), "__dask_graph__") and value.__dask_graph__() is not None:
        raise TypeError(
            f"{name} is backed by Dask and would be loaded whole: use fastfit.dask.moments, "
            "scatter, pairwise or ols, or fastfit.xarray.fit, or call .compute() first"
        )


def named_columns(value: Any, name: str) -> dict[str, Any] | None:
    """A table's columns by name, as its library holds them. None for anything else."""
    if isinstance(value, np.ndarray | list | tuple):
        return None
    if not is_table(value):
        _refuse_lazy(value, name)
        import narwhals.stable.v2 as nw

        value = nw.from_native(value, pass_through=True)
        if isinstance(value, nw.LazyFrame):
            raise TypeError(
                f"{name} is a lazy frame ({type(value.to_native()).__name__}): collect it first, "
                "or update a state with one batch of its rows at a time"
            )
        if not isinstance(value, nw.DataFrame):
            return None
        columns = [column.to_native() for column in value.iter_columns()]
    elif is_a(value, "pandas", "DataFrame"):
        columns = [column for _, column in value.items()]
    else:
        columns = value.columns if is_arrow(value) else value.get_columns()
    return dict(zip(checked_names(value, name), columns, strict=True))


def column_names(table: Any) -> list[Hashable]:
    return list(table.schema.names if is_arrow(table) else table.columns)


def checked_names(table: object, name: str) -> tuple[str, ...]:
    if not (titles := tuple(map(str, column_names(table)))):
        raise ValueError(f"{name} has no columns")
    if len(set(titles)) < len(titles):
        ((title, count),) = Counter(titles).most_common(1)
        raise ValueError(f"{name} has {count} columns named {title!r}: rename or drop one")
    return titles


def column_types(table: Any) -> set[Any]:
    types = table.schema.types if is_arrow(table) else table.dtypes
    return set(getattr(types, "array", types))


def is_one_array(value: Any) -> bool:
    """Whether it is a pandas frame whose columns all have one type of NumPy's, but objects."""
    types = column_types(value) if is_a(value, "pandas", "DataFrame") else ()
    return len(types) == 1 and _is_plain(*types)


def _is_plain(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind != "O"


def one_block(value: Any) -> np.ndarray | None:
    """The rows by columns of a frame of numbers, if pandas holds it as a single array."""
    if not is_one_array(value):
        return None
    values = (first_row := value.iloc[:1]).to_numpy()
    is_view = values.dtype.kind in "fiub" and np.may_share_memory(values, first_row.to_numpy())
    return value.to_numpy() if is_view else None


def native_column(value: Any, name: str) -> Native | None:
    """Any one-dimensional container of these libraries, without its index. None for all else."""
    if is_a(value, "polars", "Series") or is_a(value, "pyarrow", "ChunkedArray"):
        return value
    if is_a(value, "pandas", "Series", "Index"):
        if isinstance(value.dtype, np.dtype):
            return np.asarray(value.values)
        value = value.array
    if is_pandas(value):
        if getattr(value.dtype, "storage", None) != "pyarrow":
            return np.asarray(value) if content_of(value) is Content.OTHER else value
        value = sys.modules["pyarrow"].array(value)  # pandas itself would box each value
    if is_a(value, "pyarrow", "Array", "ChunkedArray"):
        return value if is_arrow(value) else sys.modules["pyarrow"].chunked_array([value])
    _refuse_lazy(value, name)
    if is_a(value, "xarray", "DataArray", "Variable") and value.ndim == 1:
        # NumPy would drop a time zone, which older releases hide behind the type `object`.
        return None if _is_plain(value.dtype) else native_column(value.to_index(), name)
    return native_column(value.to_native(), name) if hasattr(type(value), "to_native") else None


def type_of(column: Native) -> Any:
    """In its library's terms."""
    return column.type if is_arrow(column) else column.dtype


def content_of(column: Native) -> Content:
    """Of any but a NumPy array."""
    return _content(str(column.type) if is_arrow(column) else type(column.dtype).__name__)


@lru_cache(1024)
def _content(name: str) -> Content:
    return next(content for content in Content if re.match(content.value, name))


def is_zoned(column: Native) -> bool:
    """Whether its type has a time zone."""
    dtype = getattr(dtype := type_of(column), "value_type", dtype)  # of Arrow's categorical
    return getattr(dtype, "tz", getattr(dtype, "time_zone", None)) is not None


def null_count(column: Native) -> int:
    if is_pandas(column):
        return int(np.count_nonzero(column.isna()))
    return int(column.null_count if is_arrow(column) else column.null_count())


def piece_count(column: Native) -> int:
    """A column that was read from a file lies in many pieces."""
    if is_a(column, "polars", "Series"):
        return int(column.n_chunks())
    return getattr(column, "num_chunks", 1)


def rows_of(value: Any, rows: slice | np.ndarray) -> Any:
    """A slice of a table or a native column, or some sorted rows of such a column."""
    if isinstance(rows, slice) or not is_arrow(value):
        return value.iloc[rows] if is_a(value, "pandas", "DataFrame") else value[rows]
    arrow = sys.modules["pyarrow"]
    if str(value.type).endswith("_view"):  # Arrow has no `take` for these
        return np.array([value[row].as_py() for row in rows.tolist()], object)
    # Piece by piece, as Arrow would first join them all.
    starts = [0, *accumulate(map(len, value.chunks))]
    ranges = pairwise(np.searchsorted(rows, starts).tolist())
    pieces = [
        piece.take(rows[first:last] - start)
        for piece, start, (first, last) in zip(value.chunks, starts, ranges, strict=False)
        if first < last
    ]
    return arrow.chunked_array(pieces, value.type)
