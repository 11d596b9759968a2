"""NumPy arrays of labels as codes: dense integers as they are, anything else through a hash."""

import itertools
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastfit.backends import Kernels, split
from fastfit.inputs.labels.hashing import KeyTable
from fastfit.inputs.labels.values import argsort_labels, plain_labels, refuse_mixed
from fastfit.inputs.times import NOT_A_TIME
from fastfit.kernels.constants import WIDEST_KEY

# How many labels the whole input has, roughly. A function, as most slices need not know.
Estimate = Callable[[], int]

_BLOCK = 1 << 17  # rows that are converted at a time, which stay in cache
_CODE_TYPES = (np.dtype(np.int64), np.dtype(np.int32))


class Codes(NamedTuple):
    """Row i has the label labels[codes[i] - offset], and none where that index is negative."""

    codes: np.ndarray  # contiguous, int32 or int64; may be the user's own array
    offset: int
    labels: np.ndarray  # distinct and sorted; some may have no row

    def sorted(self, kernels: Kernels) -> "Codes":
        return self

    def places(self) -> np.ndarray:
        """Each row's index into the labels, or -1."""
        places: np.ndarray = np.subtract(self.codes, self.offset, dtype=np.int64)
        places[places < 0] = -1
        return places

    def without(self, missing: np.ndarray, given: np.ndarray) -> "Codes":
        """The same, with no label for the flagged rows; in place, unless the codes are `given`."""
        is_given = np.may_share_memory(self.codes, given)
        codes = np.empty(len(self.codes), np.int32) if is_given else self.codes
        np.subtract(self.codes, self.offset, out=codes)
        codes |= -missing.view(np.int8)
        return self._replace(codes=codes, offset=0)

    def looked_up(self, categories: "Codes", kernels: Kernels) -> "Codes":
        """The codes of a categorical, from these of its indices and its categories' sorted ones."""
        places = np.append(categories.places(), -1)[self.labels]  # the index -1 is no label
        skipped = int(len(places) > 0 and places[0] < 0)  # a new offset drops the first for free
        kept = places[skipped:]
        if not len(kept) or (kept[0] >= 0 and (kept[1:] > kept[:-1]).all()):
            return Codes(self.codes, self.offset + skipped, categories.labels[kept])
        used, table = np.unique(np.append(places, -1), return_inverse=True)
        codes = np.empty(len(self.codes), np.int32)
        kernels.renumber(self.codes, self.offset, (table - 1).astype(np.int32), codes)
        return Codes(codes, 0, categories.labels[used[1:]])


class Unsorted(Codes):
    """Our own int32 codes, from 0, of labels in any order."""

    def sorted(self, kernels: Kernels) -> Codes:
        """With sorted labels, by a pass over the codes, in place."""
        order = argsort_labels(self.labels)
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order))
        return Codes(renumbered(self.codes, ranks, kernels), 0, self.labels[order])


def renumbered(codes: np.ndarray, places: np.ndarray, kernels: Kernels) -> np.ndarray:
    """places[codes], in the memory of these int32 codes. -1 stays -1."""
    if not np.array_equal(places, np.arange(len(places))):
        kernels.renumber(codes, 0, np.append(places, -1).astype(np.int32), codes)
    return codes


def encode_array(values: np.ndarray, name: str, kernels: Kernels, estimate: Estimate) -> Codes:
    """The codes of a 1-D array of integers, booleans, floats, dates, text, bytes or objects."""
    return encode_unsorted(values, name, kernels, estimate).sorted(kernels)


def encode_unsorted(values: np.ndarray, name: str, kernels: Kernels, estimate: Estimate) -> Codes:
    """The same, but `Unsorted` where that saves a pass."""
    kind = values.dtype.kind
    if kind in "cV" or (kind == "f" and values.itemsize > 8):
        raise TypeError(
            f"{name} must hold integers, floats, text, booleans or dates, not {values.dtype}: "
            "convert the labels first"
        )
    if kind == "O":
        return _from_objects(values, name, kernels)
    if kind == "T":
        return _through_dict(values, name, kernels)
    native = values.dtype.newbyteorder("=")
    if kind == "U" and (found := _from_letters(values, kernels)):
        return found
    if kind in "US":
        width = max(native.itemsize, 8)  # the kernel reads whole words
        dtype = np.dtype(f"{kind}{width // 4 if kind == 'U' else width}")
        return _hashed(values, dtype, kernels)
    if kind in "mM":
        values = values.view(np.dtype(np.int64).newbyteorder(values.dtype.byteorder))
    if kind != "f" and (found := _dense(values, native, kernels, estimate)):
        return found
    codes, _, labels = _hashed(values, np.dtype(np.float64 if kind == "f" else np.int64), kernels)
    labels = labels.astype(native, copy=False)
    if kind in "iu":
        return Unsorted(codes, 0, labels)
    labels, places = np.unique(labels, return_inverse=True)  # one zero, and one NaN or NaT, last
    if kind == "f":
        labels[labels == 0] = 0
    places = np.where(np.isnan(labels)[places], -1, places)
    return Codes(renumbered(codes, places, kernels), 0, labels[~np.isnan(labels)])


def can_be_codes(values: object) -> bool:
    """Whether the type and layout are those of `Codes.codes`."""
    if type(values) is not np.ndarray:
        return False
    return values.dtype in _CODE_TYPES and values.flags.c_contiguous and values.flags.aligned


def _dense(
    values: np.ndarray, dtype: np.dtype, kernels: Kernels, estimate: Estimate
) -> Codes | None:
    """Integers as their own codes, unless a table over their range would cost more than a hash."""
    if not (count := len(values)):
        return None
    if values.itemsize < 4:
        values = values.astype(np.int32)
    elif values.dtype.kind == "u":  # they wrap around here, and back in the labels
        values = values.view(values.dtype.str.replace("u", "i"))
    in_place, ends = can_be_codes(values), np.empty(2, np.int64)
    for part in [values] if count <= 4096 else [values[:256], values]:  # sparse ones show early
        if in_place:
            kernels.integer_range(part, ends)
        low, high = ends.tolist() if in_place else (int(part.min()), int(part.max()))
        span = high - low + 1
        is_cheap = span <= max(256, count // 128)  # even if most of the table stays empty
        if not is_cheap and (span > 2 * count or span > 3 * estimate()):
            return None
    if low == NOT_A_TIME or high == -NOT_A_TIME - 1:  # leave room to step off either end
        return None
    if low < 0 <= high and dtype.kind == "u":
        return None
    labels = np.arange(low, high + 1, dtype=np.int64).astype(dtype, copy=False)
    if in_place:
        return Codes(values, low, labels)
    return Codes(np.subtract(values, low, out=np.empty(count, np.int32)), 0, labels)


def _hashed(values: np.ndarray, dtype: np.dtype, kernels: Kernels) -> Codes:
    """Values are told apart by the bytes that they have as `dtype`."""
    codes, table = np.empty(len(values), np.int32), KeyTable(dtype.itemsize, len(values), kernels)
    longest = len(values) if values.dtype == dtype else max(1, 8 * _BLOCK // dtype.itemsize)
    for rows in split(len(values), longest):
        keys = values[rows].astype(dtype, copy=False)[:, None].view(np.uint8)
        table.number(keys, codes[rows])
    return Unsorted(codes, 0, table.keys.view(dtype)[:, 0])


def _from_letters(text: np.ndarray, kernels: Kernels) -> Codes | None:
    """Text in Latin-1 is hashed at a quarter of its size. None for other text."""
    width, is_plain = text.itemsize // 4, text.flags.c_contiguous and text.flags.aligned
    if not (8 <= width <= WIDEST_KEY and is_plain and text.dtype.isnative):
        return None
    codes, table = np.empty(len(text), np.int32), KeyTable(width, len(text), kernels)
    letters = text[:, None].view(np.uint32)
    if table.number(letters, codes) < len(text):
        return None
    return Unsorted(codes, 0, table.keys.astype(np.uint32).view(text.dtype)[:, 0])


def _from_objects(objects: np.ndarray, name: str, kernels: Kernels) -> Codes:
    """Rows mostly share a few objects: tell those apart by address, and only then by value."""
    count = len(objects)
    if count < 256 or objects.itemsize < 8:
        return _through_dict(objects, name, kernels)
    objects = np.ascontiguousarray(objects)
    addresses = np.frombuffer(objects.data, np.uint8).reshape(count, 8)
    codes, table, first = np.empty(count, np.int32), KeyTable(8, count, kernels), min(count, _BLOCK)
    table.number(addresses[:first], codes[:first])
    if len(table.keys) > 0.9 * first:
        return _through_dict(objects, name, kernels)
    table.number(addresses[first:], codes[first:])
    a_row, start = np.full(len(table.keys), -1), 0
    while a_row[-1] < 0:  # the last object to appear has the last code
        stop = min(start + min(start + 4096, _BLOCK), count)
        a_row[codes[start:stop]], start = np.arange(start, stop), stop
    by_value = _through_dict(objects[a_row], name, kernels)
    return by_value._replace(codes=renumbered(codes, by_value.codes, kernels))


def _through_dict(values: np.ndarray, name: str, kernels: Kernels) -> Codes:
    numbers: dict[object, int] = defaultdict(itertools.count().__next__)
    codes = np.empty(len(values), np.int32)
    for rows in split(len(values), _BLOCK):
        items = values[rows].tolist()
        try:
            codes[rows] = np.fromiter(map(numbers.__getitem__, items), np.int32, len(items))
        except TypeError:  # something has no hash: say what
            refuse_mixed(items, name)
            raise
    if set(map(type, numbers)) - {str, type(None)}:  # a dict takes True for 1
        refuse_mixed(values, name)
    places, labels = plain_labels(list(numbers), name)
    return Unsorted(renumbered(codes, places, kernels), 0, labels)
