"""Labels in any container as a column that can be sliced, and the codes of such a slice."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastfit.backends import Kernels
from fastfit.inputs import frames
from fastfit.inputs.columns import as_column
from fastfit.inputs.frames import Content, Native, content_of, is_a, is_arrow
from fastfit.inputs.labels.codes import Codes, Estimate, encode_unsorted
from fastfit.inputs.objects import is_missing


def as_labels(by: Any, name: str) -> tuple[Native, Native | None]:
    """The rows' labels and None; or for a categorical, the rows' indices and its categories."""
    if isinstance(by, np.ndarray):
        return by if hasattr(by, "mask") else np.asarray(by), None
    if isinstance(by, str | bytes):
        raise TypeError(f"{name} must hold a label for each row, not {by!r:.60}: pass the column")
    if isinstance(by, Sequence) and not isinstance(by, range):  # NumPy would turn 1 into "1"
        return _from_list(by), None
    native = frames.native_column(by, name)
    if native is None or isinstance(native, np.ndarray) or content_of(native) is Content.OTHER:
        return np.asarray(by if native is None else native), None
    if content_of(native) not in (Content.CATEGORIES, Content.SPANS) or is_arrow(native):
        return native, None
    if not frames.is_pandas(native):
        return _polars_categorical(native)
    indices, categories = _pandas_categorical(native)
    return indices, as_labels(categories, name)[0]


def encode_column(column: Native, name: str, kernels: Kernels, estimate: Estimate) -> Codes:
    """The codes of all its rows, which may be `Unsorted`."""
    if isinstance(column, np.ndarray):
        values, missing = np.asarray(column), getattr(column, "mask", None)
    elif not len(column):
        values, missing = np.empty(0, np.int64), None
    elif (content := content_of(column)) in (Content.TEXT, Content.BYTES):
        from fastfit.inputs.labels.text import encode_text

        return encode_text(column, kernels, estimate)
    elif content is Content.CATEGORIES:
        return _encode_dictionary(column, name, kernels, estimate)
    else:
        values, _, missing, low, _ = as_column(column, name, dates=True)
        if low is not None:  # as floats, two of these decimals could be one
            items = column.to_pylist() if is_arrow(column) else column.to_list()
            values, missing = _from_list(items), None
    if missing is None or not missing.any():
        return encode_unsorted(values, name, kernels, estimate)
    if values.dtype == object:  # what is masked may be of any kind
        return encode_unsorted(np.where(missing, np.array(None), values), name, kernels, estimate)
    return encode_unsorted(values, name, kernels, estimate).without(missing, values)


def has_zone(column: Native) -> bool:
    """Whether the labels are times with a zone, which `encode_column` gives in UTC."""
    if isinstance(column, np.ndarray) and column.dtype == object:
        first = next((label for label in column if not is_missing(label)), None)
        return getattr(first, "tzinfo", None) is not None
    return frames.is_zoned(column)


def _from_list(items: Sequence[object]) -> np.ndarray:
    objects = np.fromiter(items, object, len(items))
    if masks := sys.modules.get("numpy.ma"):
        masked = np.frombuffer(objects.data, np.uintp) == id(masks.masked)
        return np.ma.array(objects, mask=masked) if masked.any() else objects
    return objects


def _pandas_categorical(by: Any) -> tuple[np.ndarray, Any]:
    by = by if hasattr(by, "categories") else sys.modules["pandas"].Categorical(by)
    by = by.remove_unused_categories() if len(by.categories) > len(by) else by
    if is_a(by.categories, "pandas", "IntervalIndex"):
        return by.codes, [str(interval) for interval in by.categories]
    return by.codes, getattr(by.categories, "start_time", by.categories)  # of periods


def _polars_categorical(series: Any) -> tuple[Native, Native | None]:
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
