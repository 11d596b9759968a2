"""NumPy arrays of labels as codes: dense integers as they are, anything else through a hash."""

from collections import defaultdict
from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from fastfit.inputs.labels.hashing import KeyTable
from fastfit.inputs.labels.values import plain_labels, refuse_mixed
from fastfit.inputs.times import NOT_A_TIME
from fastfit.kernels import Kernels, split

# How many labels the whole input has, roughly. A function, as most slices need not know.
Estimate = Callable[[], int]

_PIECE = 1 << 17  # rows that are converted at a time


class Codes(NamedTuple):
    """Row i has the label labels[codes[i] - offset], and none where that index is out of range."""

    codes: np.ndarray  # contiguous, int32 or int64; may be the user's own array
    offset: int
    labels: np.ndarray  # distinct, in any order; some may have no row

    def places(self) -> np.ndarray:
        """Each row's index into the labels, or -1."""
        places: np.ndarray = np.subtract(self.codes, self.offset, dtype=np.int64)
        places[places.view(np.uint64) >= len(self.labels)] = -1
        return places

    def without(self, missing: np.ndarray) -> "Codes":
        """The same, with no label for the flagged rows."""
        codes = (self.codes - self.offset).astype(np.int32, copy=False)
        codes |= -missing.view(np.int8)
        return Codes(codes, 0, self.labels)

    def renamed(self, places: np.ndarray, labels: np.ndarray) -> "Codes":
        """The same, with labels[places[k]] for label k. Places may repeat; -1 is no label."""
        skipped = int(len(places) > 0 and places[0] < 0)  # a new offset drops the first for free
        kept = places[skipped:]
        if not len(kept) or (kept.min() >= 0 and np.bincount(kept).max() == 1):
            return Codes(self.codes, self.offset + skipped, labels[kept])
        used, table = np.unique(np.concatenate([[-1], places, [-1]]), return_inverse=True)
        table = (table - 1).astype(np.int32)
        codes = np.empty(len(self.codes), np.int32)
        for rows in split(len(codes), _PIECE):
            indices = np.subtract(self.codes[rows], self.offset, dtype=np.intp)
            table.take(np.add(indices, 1, out=indices), mode="clip", out=codes[rows])
        return Codes(codes, 0, labels[used[1:]])


def encode_array(values: np.ndarray, name: str, kernels: Kernels, estimate: Estimate) -> Codes:
    """The codes of a 1-D array of integers, booleans, floats, dates, text, bytes or objects."""
    kind, native = values.dtype.kind, values.dtype
    if kind == "O":
        return _from_objects(values, name, kernels)
    if kind == "T":
        return _through_dict(values, name)
    native = native.newbyteorder("=")
    if kind in "US":
        width = max(native.itemsize, 8)  # the kernel reads whole words
        return _hashed(values, np.dtype(f"{kind}{width // 4 if kind == 'U' else width}"), kernels)
    if kind == "f":
        found = _hashed(values, np.dtype(np.float64), kernels)
        return _present(found._replace(labels=found.labels.astype(native)))
    if kind in "mM":
        values = values.astype(native, copy=False).view(np.int64)
    found = _dense(values, kernels, estimate) or _hashed(values, np.dtype(np.int64), kernels)
    return _present(found._replace(labels=found.labels.astype(native, copy=False)))


def _present(found: Codes) -> Codes:
    """Without the labels NaN and NaT, and with -0.0 as 0.0."""
    labels = found.labels
    if labels.dtype.kind not in "fmM":
        return found
    places = np.where(np.isnan(labels), -1, np.arange(len(labels)))
    if labels.dtype.kind == "f" and (zeros := np.flatnonzero(labels == 0)).size:
        places[zeros], labels[zeros] = zeros[0], 0
    return found.renamed(places, labels)


def _dense(values: np.ndarray, kernels: Kernels, estimate: Estimate) -> Codes | None:
    """Integers as their own codes, unless a table over their range would cost more than a hash."""
    if not len(values):
        return None
    # uint64 wraps around here, and back when the labels get their own type again.
    wide = np.int64 if values.itemsize == 8 or values.dtype.str[1:] == "u4" else np.int32
    if values.dtype == np.uint64:
        values = values.view(np.int64)
    ends = np.empty(2, np.int64)
    for rows in slice(256), slice(None):  # the first rows mostly show sparse labels already
        codes = np.require(values[rows], wide, ["C", "A"])
        kernels.integer_range(codes, ends)
        low, high = ends.tolist()
        span = high - low + 1
        if span > max(256, len(values) // 128) and (
            span > 2 * len(values) or span > 3 * estimate()
        ):
            return None
    if low == NOT_A_TIME or high == -NOT_A_TIME - 1:  # leave room to step off either end
        return None
    return Codes(codes, low, np.arange(low, high + 1, dtype=np.int64))


def _hashed(values: np.ndarray, dtype: np.dtype, kernels: Kernels) -> Codes:
    """Codes in order of first appearance, by the bytes that the values have as `dtype`."""
    codes = np.empty(len(values), np.int32)
    table = KeyTable(np.empty((0, dtype.itemsize), np.uint8), len(values), kernels)
    longest = len(values) if values.dtype == dtype else max(1, 8 * _PIECE // dtype.itemsize)
    for rows in split(len(values), longest):
        table.number(values[rows].astype(dtype, copy=False)[:, None].view(np.uint8), codes[rows])
    return Codes(codes, 0, table.keys.view(dtype)[:, 0].copy())


def _from_objects(objects: np.ndarray, name: str, kernels: Kernels) -> Codes:
    """Rows mostly share a few objects: tell those apart by address, and only then by value."""
    objects = np.ascontiguousarray(objects)
    addresses = np.frombuffer(objects.data, np.int64 if objects.itemsize == 8 else np.int32)
    first = addresses[:_PIECE]
    if len(first) < 256 or len(_hashed(first, np.dtype(np.int64), kernels).labels) > 0.9 * len(
        first
    ):
        return _through_dict(objects, name)
    by_address = _hashed(addresses, np.dtype(np.int64), kernels)
    a_row = np.empty(len(by_address.labels), np.intp)
    for rows in split(len(objects), _PIECE):
        a_row[by_address.codes[rows]] = np.arange(rows.start, rows.stop)
    by_value = _through_dict(objects[a_row], name)
    return by_address.renamed(by_value.places(), by_value.labels)


def _through_dict(values: np.ndarray, name: str) -> Codes:
    numbers: dict[Any, int] = defaultdict(count().__next__)
    codes = np.empty(len(values), np.int32)
    for rows in split(len(values), _PIECE):
        items = values[rows].tolist()
        try:
            codes[rows] = np.fromiter(map(numbers.__getitem__, items), np.int32, len(items))
        except TypeError:  # something has no hash: say what
            refuse_mixed(items, name)
            raise
    if set(map(type, numbers)) - {str, type(None)}:  # a dict takes True for 1
        refuse_mixed(values, name)
    return Codes(codes, 0, np.empty(len(numbers))).renamed(*plain_labels(list(numbers), name))
