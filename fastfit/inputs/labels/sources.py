"""The containers that labels come in."""

import sys
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, Protocol

import numpy as np

from fastfit.backends import Kernels, select
from fastfit.inputs.columns import refuse_lazy
from fastfit.inputs.frames import array_viewer, as_series, frame_column, is_a, is_decimal
from fastfit.inputs.labels.codes import Codes, Estimate, can_be_codes, encode_array, relabelled
from fastfit.inputs.labels.text import encode_short_text
from fastfit.inputs.labels.values import ranked, text_labels
from fastfit.inputs.slabs import SHORT_PIECE, row_slabs, rows_of


class Source(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...

    def encode(self, rows: slice, kernels: Kernels, estimate: Estimate) -> Codes:
        """The codes of the rows from rows.start to rows.stop."""

    def sample(self, rows: np.ndarray) -> "Source":
        """Labels that are equal where those of the given sorted rows are."""


def as_source(by: Any, name: str) -> Source:
    """Labels in any container, not yet read."""
    if type(by) is np.ndarray:
        return _Array(by, None, name)
    if isinstance(by, np.ndarray):
        mask: Any = getattr(by, "mask", None)
        return _Array(np.asarray(by), mask if np.ndim(mask) else None, name)
    if isinstance(by, str | bytes):
        raise TypeError(f"{name} must hold a label for each row, not {by!r:.60}: pass the column")
    if isinstance(by, Sequence) and not isinstance(by, range):  # NumPy would turn 1 into "1"
        return _Array(np.fromiter(by, object, len(by)), None, name)
    refuse_lazy(by, name)
    if is_a(dtype := getattr(by, "dtype", None), "pandas", "CategoricalDtype"):
        return _pandas_categorical(getattr(by, "array", by), name)
    if is_a(dtype, "pandas", "PeriodDtype", "IntervalDtype"):
        return _pandas_categorical(sys.modules["pandas"].Categorical(by), name)
    if isinstance(dtype, np.dtype) or (series := as_series(by)) is None:
        return _Array(np.asarray(by), None, name)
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
    if is_decimal(native):
        return _Sliced(native, name)
    if dtype.is_numeric() or dtype in (nw.Boolean, nw.Date, nw.Datetime, nw.Duration):
        in_place = array_viewer(native) and row_slabs([native]) is None
        return _numbers(native, name) if in_place else _Sliced(native, name)
    return _Array(np.asarray(native), None, name)


class _Array:
    def __init__(self, values: np.ndarray, missing: np.ndarray | None, name: str) -> None:
        if (kind := values.dtype.kind) in "cV" or (kind == "f" and values.itemsize > 8):
            raise TypeError(
                f"{name} must hold integers, floats, text, booleans or dates, not {values.dtype}: "
                "convert the labels first"
            )
        self.values, self.missing, self.name, self.shape = values, missing, name, values.shape

    @property
    def own_codes(self) -> np.ndarray | None:
        """The values, if a kernel could take them for codes."""
        return self.values if self.missing is None and can_be_codes(self.values) else None

    def encode(self, rows: slice, kernels: Kernels, estimate: Estimate) -> Codes:
        values = self.values[rows]
        if self.missing is None or not (missing := self.missing[rows]).any():
            return encode_array(values, self.name, kernels, estimate)
        if values.dtype.kind == "O":  # what is masked may be of any kind
            return encode_array(np.where(missing, None, values), self.name, kernels, estimate)  # type: ignore[call-overload]
        return encode_array(values, self.name, kernels, estimate).without(missing, values)

    def sample(self, rows: np.ndarray) -> Source:
        missing = None if self.missing is None else self.missing[rows]
        return _Array(self.values[rows], missing, self.name)


def _numbers(native: Any, name: str) -> Source:
    column = frame_column(native, name)
    assert column is not None
    if column.low is not None:  # floats could merge two of them
        return as_source(
            native.to_pylist() if hasattr(native, "chunks") else native.to_list(), name
        )
    return _Array(column.values, column.nulls, name)


class _Sliced:
    """A frame's numbers or dates that NumPy cannot view, converted a slice at a time."""

    def __init__(self, native: Any, name: str) -> None:
        self.native, self.name, self.shape = native, name, (len(native),)

    def encode(self, rows: slice, kernels: Kernels, estimate: Estimate) -> Codes:
        part = _numbers(rows_of(self.native, rows), self.name)
        return part.encode(slice(0, rows.stop - rows.start), kernels, estimate)

    def sample(self, rows: np.ndarray) -> Source:
        return _numbers(_gathered(self.native, rows), self.name)


def _gathered(column: Any, rows: np.ndarray) -> Any:
    """Some sorted rows of a column. Arrow's go piece by piece, as it would first join them all."""
    if not is_a(column, "pyarrow", "ChunkedArray"):
        return getattr(column, "iloc", column)[rows]
    starts = [0, *accumulate(map(len, column.chunks))]
    ranges = pairwise(np.searchsorted(rows, starts).tolist())
    pieces = [
        piece.take(rows[first:last] - start)
        for piece, start, (first, last) in zip(column.chunks, starts, ranges, strict=False)
        if first < last
    ]
    return sys.modules["pyarrow"].chunked_array(pieces, column.type)


class _Indexed:
    """Indices into a list of labels, as a categorical has; -1 for no label."""

    def __init__(self, indices: Source, entries: Source) -> None:
        self.indices, self.shape = indices, indices.shape
        (count,) = entries.shape
        found = entries.encode(slice(0, count), select(0), lambda: count).sorted(select(0))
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
        if part.n_chunks() > 1 + len(part) // SHORT_PIECE:
            part = part.rechunk()
        if found := encode_short_text(part, kernels, estimate):
            return found
        categories = polars.Categories.random()  # the global list would keep these labels
        part = part.cast(polars.Categorical(categories))
        indices = part.to_physical().cast(polars.Int32).fill_null(-1).to_numpy(writable=True)
        return relabelled(indices, *ranked(text_labels(categories.to_series().to_list())), kernels)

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
            if part.num_chunks > 1 + len(part) // SHORT_PIECE:
                part = sys.modules["pyarrow"].chunked_array([_whole(part)])
            if found := encode_short_text(part, kernels, estimate):
                return found
        if not hasattr(part.type, "index_type"):
            part = _whole(part.dictionary_encode())
            indices = part.indices.fill_null(-1) if part.null_count else part.indices
            labels = text_labels(part.dictionary.to_pylist())
            return relabelled(np.array(indices), *ranked(labels), kernels)
        if str(part.type.value_type).endswith("_view"):  # Arrow can neither unify nor decode these
            arrow, plain = sys.modules["pyarrow"], str(part.type.value_type).removesuffix("_view")
            part = part.cast(arrow.dictionary(part.type.index_type, f"large_{plain}"))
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
        if str(self.array.type).endswith("_view"):  # Arrow has no `take` for these
            return as_source([self.array[row].as_py() for row in rows.tolist()], self.name)
        return _Arrow(_gathered(self.array, rows), self.name)


def _whole(array: Any) -> Any:
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
