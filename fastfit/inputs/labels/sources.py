"""The containers that labels come in."""

import sys
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, Protocol

import numpy as np

from fastfit.inputs.columns import Column, refuse_lazy
from fastfit.inputs.frames import as_series, fits_int64, frame_column, is_a
from fastfit.inputs.labels.codes import Codes, Estimate, encode_array, in_order
from fastfit.inputs.labels.text import encode_short_text
from fastfit.inputs.labels.values import text_labels
from fastfit.kernels import Kernels, select

_SHORT_PIECE = 4096  # rows: pieces with fewer are cheaper to join than to read one by one


class Source(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...

    def encode(self, rows: slice, kernels: Kernels, estimate: Estimate) -> Codes:
        """The codes of the rows from rows.start to rows.stop."""

    def sample(self, rows: np.ndarray) -> "Source":
        """Labels that are equal where those of the given sorted rows are."""


def as_source(by: Any, name: str) -> Source:
    """Labels in any container, not yet read."""
    if isinstance(by, np.ndarray):
        mask: Any = getattr(by, "mask", None)
        return _Array(Column(np.asarray(by), mask if np.ndim(mask) else None), name)
    if isinstance(by, str | bytes):
        raise TypeError(f"{name} must hold a label for each row, not {by!r:.60}: pass the column")
    if isinstance(by, Sequence) and not isinstance(by, range):  # NumPy would turn 1 into "1"
        return _Array(Column(np.fromiter(by, object, len(by))), name)
    refuse_lazy(by, name)
    if is_a(dtype := getattr(by, "dtype", None), "pandas", "CategoricalDtype"):
        return _pandas_categorical(getattr(by, "array", by), name)
    if is_a(dtype, "pandas", "PeriodDtype", "IntervalDtype"):
        return _pandas_categorical(sys.modules["pandas"].Categorical(by), name)
    if isinstance(dtype, np.dtype) or (series := as_series(by)) is None:
        return _Array(Column(np.asarray(by)), name)
    return _from_series(series, name)


def _from_series(series: Any, name: str) -> Source:
    import narwhals.stable.v2 as nw

    native, dtype = series.to_native(), series.dtype
    if is_a(native, "pyarrow", "ChunkedArray") and dtype in (nw.String, nw.Binary, nw.Categorical):
        return _Arrow(native, name)
    if is_a(native, "polars", "Series") and hasattr(sys.modules["polars"], "Categories"):
        if dtype in (nw.Categorical, nw.Enum):
            return _polars_categorical(native, name)
        if dtype == nw.String:
            return _PolarsText(native, name)
    is_wide = dtype in (nw.Decimal, nw.Int128, nw.UInt128)
    if is_wide and not fits_int64(series):  # floats could merge two of them
        return as_source(series.to_list(), name)
    if dtype.is_numeric() or dtype in (nw.Boolean, nw.Date, nw.Datetime, nw.Duration):
        column = frame_column(native, name)
        assert column is not None
        return _Array(column, name)
    return _Array(Column(np.asarray(native)), name)


class _Array:
    def __init__(self, column: Column, name: str) -> None:
        values = column.values
        if values.dtype.kind in "cV" or (values.dtype.kind == "f" and values.itemsize > 8):
            raise TypeError(
                f"{name} must hold integers, floats, text, booleans or dates, not {values.dtype}: "
                "convert the labels first"
            )
        self.column, self.name, self.shape = column, name, values.shape

    def encode(self, rows: slice, kernels: Kernels, estimate: Estimate) -> Codes:
        values, masked, nulls = self.column.map(lambda array: array[rows])
        missing = nulls if masked is None else masked
        if missing is None or not missing.any():
            return encode_array(values, self.name, kernels, estimate)
        if values.dtype.kind == "O":  # what is masked may be of any kind
            return encode_array(np.where(missing, None, values), self.name, kernels, estimate)  # type: ignore[call-overload]
        return encode_array(values, self.name, kernels, estimate).without(missing)

    def sample(self, rows: np.ndarray) -> Source:
        return _Array(self.column.map(lambda array: array[rows]), self.name)


class _Indexed:
    """Indices into a list of labels, as a categorical has; -1 for no label."""

    def __init__(self, indices: Source, entries: Source) -> None:
        self.indices, self.shape = indices, indices.shape
        (count,) = entries.shape
        found = entries.encode(slice(0, count), select(0), lambda: count)
        self.places, self.labels = np.append(found.places(), -1), found.labels

    def encode(self, rows: slice, kernels: Kernels, estimate: Estimate) -> Codes:
        found = self.indices.encode(rows, kernels, estimate)
        return found.renamed(self.places[found.labels], self.labels, kernels)

    def sample(self, rows: np.ndarray) -> Source:
        return self.indices.sample(rows)


class _PolarsIndices:
    """The indices of a Polars categorical, converted a slice at a time."""

    def __init__(self, series: Any, name: str) -> None:
        self.series, self.name, self.shape = series, name, (len(series),)

    def encode(self, rows: slice, kernels: Kernels, estimate: Estimate) -> Codes:
        part = self.series[rows]
        if part.null_count():
            part = part.cast(sys.modules["polars"].Int32).fill_null(-1)
        values = part.to_numpy()
        values = values.view(np.int32) if values.dtype == np.uint32 else values
        return encode_array(values, self.name, kernels, estimate)

    def sample(self, rows: np.ndarray) -> Source:
        return _PolarsIndices(self.series.gather(rows), self.name)


def _pandas_categorical(categorical: Any, name: str) -> Source:
    if len(categorical.categories) > len(categorical):
        categorical = categorical.remove_unused_categories()
    entries = categorical.categories
    if is_a(entries, "pandas", "PeriodIndex"):
        entries = entries.start_time
    elif is_a(entries, "pandas", "IntervalIndex"):
        entries = [str(interval) for interval in entries]
    return _Indexed(as_source(categorical.codes, name), as_source(entries, name))


def _polars_categorical(series: Any, name: str) -> Source:
    entries = series.dtype.categories
    entries = entries if is_a(entries, "polars", "Series") else entries.to_series()
    if len(entries) > len(series):  # all of a program's categoricals may share one list
        return _PolarsText(series.cast(entries.dtype), name)
    return _Indexed(_PolarsIndices(series.to_physical(), name), _PolarsText(entries, name))


class _PolarsText:
    def __init__(self, series: Any, name: str) -> None:
        self.series, self.name, self.shape = series, name, (len(series),)

    def encode(self, rows: slice, kernels: Kernels, estimate: Estimate) -> Codes:
        polars, part = sys.modules["polars"], self.series[rows]
        if part.n_chunks() > 1 + len(part) // _SHORT_PIECE:
            part = part.rechunk()
        if found := encode_short_text(part, kernels, estimate):
            return found
        categories = polars.Categories.random()  # the global list would keep these labels
        part = part.cast(polars.Categorical(categories))
        indices = part.to_physical().cast(polars.Int32).fill_null(-1).to_numpy(writable=True)
        return in_order(indices, text_labels(categories.to_series().to_list()), kernels)

    def sample(self, rows: np.ndarray) -> Source:
        return _PolarsText(self.series.gather(rows), self.name)


class _Arrow:
    """Text, bytes or a dictionary, in pieces that may each have a dictionary of their own."""

    def __init__(self, array: Any, name: str) -> None:
        self.array, self.name, self.shape = array, name, (len(array),)

    def encode(self, rows: slice, kernels: Kernels, estimate: Estimate) -> Codes:
        part = self.array[rows]
        if not len(part):
            return Codes(np.empty(0, np.int32), 0, text_labels([]))
        if part.type in ("string", "large_string", "string_view"):
            if part.num_chunks > 1 + len(part) // _SHORT_PIECE:
                part = sys.modules["pyarrow"].chunked_array([_whole(part)])
            if found := encode_short_text(part, kernels, estimate):
                return found
        if not hasattr(part.type, "index_type"):
            part = _whole(part.dictionary_encode())
            indices = part.indices.fill_null(-1) if part.null_count else part.indices
            return in_order(np.array(indices), text_labels(part.dictionary.to_pylist()), kernels)
        dictionaries = [piece.dictionary for piece in part.chunks]
        # Too long to be worth reading whole, or with a null, which Arrow cannot unify.
        if any(len(entries) > len(part) or entries.null_count for entries in dictionaries):
            decoded = as_source(part.cast(part.type.value_type), self.name)
            return decoded.encode(slice(0, len(part)), kernels, estimate)
        part = _whole(part)
        indexed = _Indexed(
            as_source(part.indices, self.name), as_source(part.dictionary, self.name)
        )
        return indexed.encode(slice(0, len(part)), kernels, estimate)

    def sample(self, rows: np.ndarray) -> Source:
        """Piece by piece, as Arrow would first join them all."""
        if str(self.array.type).endswith("_view"):  # Arrow has no `take` for these
            return as_source([self.array[row].as_py() for row in rows.tolist()], self.name)
        starts = [0, *accumulate(map(len, self.array.chunks))]
        ranges = pairwise(np.searchsorted(rows, starts).tolist())
        pieces = [
            piece.take(rows[first:last] - start)
            for piece, start, (first, last) in zip(self.array.chunks, starts, ranges, strict=False)
        ]
        return _Arrow(sys.modules["pyarrow"].chunked_array(pieces, self.array.type), self.name)


def _whole(array: Any) -> Any:
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
