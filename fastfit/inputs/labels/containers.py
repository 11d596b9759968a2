"""Labels in any container as a column that can be sliced, and the codes of such a slice."""

import sys
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from fastfit.backends import Kernels
from fastfit.inputs.columns import as_column, refuse_lazy
from fastfit.inputs.frames import as_series, is_a, is_decimal, is_zoned
from fastfit.inputs.labels.codes import Codes, Estimate, encode_unsorted
from fastfit.inputs.objects import is_missing
from fastfit.inputs.pieces import rows_of

# An array, which may be masked; a Series of pandas or Polars; or a ChunkedArray of Arrow.
LabelColumn = Any


def as_labels(by: Any, name: str) -> tuple[LabelColumn, LabelColumn | None]:
    """The rows' labels and None; or for a categorical, the rows' indices and its categories."""
    if isinstance(by, str | bytes):
        raise TypeError(f"{name} must hold a label for each row, not {by!r:.60}: pass the column")
    if isinstance(by, np.ndarray):
        return by if hasattr(by, "mask") else np.asarray(by), None
    if isinstance(by, Sequence) and not isinstance(by, range):  # NumPy would turn 1 into "1"
        return _from_list(by), None
    refuse_lazy(by, name)
    dtype = getattr(by, "dtype", None)
    if is_a(dtype, "pandas", "CategoricalDtype", "PeriodDtype", "IntervalDtype"):
        indices, categories = _pandas_categorical(by)
        return indices, as_labels(categories, name)[0]
    if isinstance(dtype, np.dtype) or (series := as_series(by)) is None:
        return np.asarray(by), None
    native = series.to_native()
    if is_a(dtype, "polars", "Categorical", "Enum"):
        return _polars_categorical(native)
    if _is_text(native) or _is_dictionary(native) or is_decimal(native):
        return native, None
    is_numbers = series.dtype.is_numeric()
    is_plain = type(series.dtype).__name__ in ("Boolean", "Date", "Datetime", "Duration")
    return native if is_numbers or is_plain else np.asarray(native), None


def encode_column(column: LabelColumn, name: str, kernels: Kernels, estimate: Estimate) -> Codes:
    """The codes of all its rows, which may be `Unsorted`."""
    if isinstance(column, np.ndarray):
        values, missing = np.asarray(column), getattr(column, "mask", None)
    elif not len(column):
        values, missing = np.empty(0, np.int64), None
    elif _is_text(column):
        from fastfit.inputs.labels.text import encode_text

        return encode_text(column, kernels, estimate)
    elif _is_dictionary(column):
        return _encode_dictionary(column, name, kernels, estimate)
    else:
        values, _, missing, low, _ = as_column(column, name, dates=True)
        if low is not None:  # as floats, two of these decimals could be one
            items = column.to_pylist() if hasattr(column, "chunks") else column.to_list()
            values, missing = _from_list(items), None
    if missing is None or not missing.any():
        return encode_unsorted(values, name, kernels, estimate)
    if values.dtype == object:  # what is masked may be of any kind
        return encode_unsorted(np.where(missing, np.array(None), values), name, kernels, estimate)
    return encode_unsorted(values, name, kernels, estimate).without(missing, values)


def has_zone(column: LabelColumn) -> bool:
    """Whether the labels are times with a zone, which `encode_column` gives in UTC."""
    if isinstance(column, np.ndarray) and column.dtype == object:
        first = next((label for label in column if not is_missing(label)), None)
        return getattr(first, "tzinfo", None) is not None
    return is_zoned(column)


def gathered(column: LabelColumn, rows: np.ndarray) -> LabelColumn:
    """Some sorted rows. Arrow's go piece by piece, as it would first join them all."""
    if not is_a(column, "pyarrow", "ChunkedArray"):
        return rows_of(column, rows)
    if str(column.type).endswith("_view"):  # Arrow has no `take` for these
        return _from_list([column[row].as_py() for row in rows.tolist()])
    starts = [0, *accumulate(map(len, column.chunks))]
    ranges = pairwise(np.searchsorted(rows, starts).tolist())
    pieces = [
        piece.take(rows[first:last] - start)
        for piece, start, (first, last) in zip(column.chunks, starts, ranges, strict=False)
        if first < last
    ]
    return sys.modules["pyarrow"].chunked_array(pieces, column.type)


def _from_list(items: Sequence[object]) -> np.ndarray:
    objects = np.fromiter(items, object, len(items))
    if masks := sys.modules.get("numpy.ma"):
        masked = np.frombuffer(objects.data, np.uintp) == id(masks.masked)
        return np.ma.array(objects, mask=masked) if masked.any() else objects
    return objects


def _is_text(column: LabelColumn) -> bool:
    """Whether it is text of Polars, or text or bytes of Arrow."""
    if is_a(column, "pyarrow", "ChunkedArray"):
        return str(column.type).removeprefix("large_").removesuffix("_view") in ("string", "binary")
    return is_a(column.dtype, "polars", "String")


def _is_dictionary(column: LabelColumn) -> bool:
    return is_a(column, "pyarrow", "ChunkedArray") and hasattr(column.type, "index_type")


def _pandas_categorical(by: Any) -> tuple[np.ndarray, Any]:
    by = getattr(by, "array", by)
    by = by if hasattr(by, "categories") else sys.modules["pandas"].Categorical(by)
    by = by.remove_unused_categories() if len(by.categories) > len(by) else by
    if is_a(by.categories, "pandas", "IntervalIndex"):
        return by.codes, [str(interval) for interval in by.categories]
    return by.codes, getattr(by.categories, "start_time", by.categories)  # of periods


def _polars_categorical(series: Any) -> tuple[LabelColumn, LabelColumn | None]:
    categories: Any = getattr(series.dtype, "categories", None)  # older releases have none
    categories = categories.to_series() if hasattr(categories, "to_series") else categories
    # A whole program may share them.
    if not is_a(categories, "polars", "Series") or len(categories) > len(series):
        return series.cast(str), None
    return series.to_physical(), categories


def _encode_dictionary(column: Any, name: str, kernels: Kernels, estimate: Estimate) -> Codes:
    """Arrow's categorical, whose pieces may each have a dictionary of their own."""

    def encode(values: object) -> Codes:
        return encode_column(as_labels(values, name)[0], name, kernels, estimate)

    index_type, value_type = column.type.index_type, str(column.type.value_type)
    if value_type.endswith("_view"):  # Arrow can neither unify nor decode these
        plain = f"large_{value_type.removesuffix('_view')}"
        column = column.cast(sys.modules["pyarrow"].dictionary(index_type, plain))
    dictionaries = [piece.dictionary for piece in column.chunks]
    # Too long to be worth reading whole, or with a null, which Arrow cannot unify.
    if any(len(entries) > len(column) or entries.null_count for entries in dictionaries):
        return encode(column.cast(column.type.value_type))
    whole = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return encode(whole.indices).looked_up(encode(whole.dictionary).sorted(kernels), kernels)
