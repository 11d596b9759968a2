"""Windows within groups, whose rows may lie anywhere among the others."""

from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from fastfit.backends import parallel_map, split, thread_count
from fastfit.inputs.columns import Column
from fastfit.inputs.labels import Codes
from fastfit.inputs.source import Place, Source
from fastfit.regression.rolling.batches import fill
from fastfit.regression.rolling.sweep import WindowOptions
from fastfit.regression.rolling.values import as_floats
from fastfit.typing import Floats, Integers

_CHUNK = 5 << 18  # numbers in a sorted chunk: for each of its rows a place, columns and the fields
_MOST_CHUNKS = 4  # held at a time
_GROUPS_PER_PASS = 1 << 19  # more are sorted in several passes, each with a share of the memory
_MOST_PASSES = 4  # each reads all labels


def fill_groups(source: Source, options: WindowOptions, out: Floats) -> None:
    """Write the fields (fields, series, rows); NaN for a row without a label.

    Sorting the rows a chunk at a time is five times as fast as fetching each from where it lies,
    but only works while a window of every group fits into a chunk.
    """
    assert source.labels is not None
    codes = source.labels.encode(slice(None), options.kernels)
    groups, room = len(codes.labels), _CHUNK // (1 + len(source.columns) + len(out))
    carried = groups * options.windows.rows
    if 0 < carried <= min(source.n, room * 2 // 5) and not source.batch:
        _by_chunks(source, codes, options, source.places(1, room - carried), out[:, 0])
        return
    out[:], source = np.nan, source._replace(columns=source.chunk().columns)
    for part in split(groups, max(_GROUPS_PER_PASS, -(-groups // _MOST_PASSES))):
        some = Codes(codes.codes, codes.offset + part.start, codes.labels[part])
        _by_index(source, some, options, out)


class Sorted(NamedTuple):
    """A chunk's rows by group, with room for a window of earlier rows before each group.

    No window of these rows reaches into another group, so they are rolled as one series.
    """

    rows: slice
    places: Integers  # of each row; ends[-1] for one without a label
    ends: Integers  # of the groups
    planes: list[Floats]  # the columns, and then any low parts


def _by_chunks(
    source: Source, codes: Codes, options: WindowOptions, places: list[Place], out: Floats
) -> None:
    window, q = options.windows.rows, len(source.columns)
    # Each group's last window. NaN stands for the rows before its first.
    latest = [_as_windows(np.full(window, np.nan), window)] * q

    @np.errstate(all="ignore")  # casts of long doubles and of signalling NaN
    def sort(place: Place) -> Sorted:
        keys, ends = codes.codes[place.rows], np.zeros(len(codes.labels), np.int64)
        chunk = Sorted(place.rows, np.empty(len(keys), np.int64), ends, [])
        options.kernels.sort_rows(keys, codes.offset, window, False, ends, chunk.places)
        floats, lows = as_floats(source.chunk(place).columns)
        for values in floats if lows is None else (*floats, *lows):
            chunk.planes.append(np.empty(ends[-1] + 1))
            chunk.planes[-1][chunk.places] = values
        return chunk

    def carry(chunk: Sorted) -> None:
        if len(latest) < len(chunk.planes):  # from here on there are low parts
            latest.extend([_as_windows(np.zeros(window), window)] * q)
        chunk.planes.extend(np.zeros((len(latest) - len(chunk.planes), chunk.ends[-1] + 1)))
        for k, plane in enumerate(chunk.planes):
            windows = _as_windows(plane, window)
            windows[np.append(0, chunk.ends[:-1])] = latest[k]
            latest[k] = windows[chunk.ends - window]

    def roll(chunk: Sorted) -> None:
        rows, places, ends, planes = chunk
        planes, n = [plane[:-1] for plane in planes], int(ends[-1])
        columns = tuple(Column(v, low=low) for v, low in zip_longest(planes[:q], planes[q:]))
        fields = np.empty((len(out), 1, n))
        fill(Source(columns, (n,), source.titles), options, fields, np.array([0, n]))
        for field, into in zip(fields[:, 0], out[:, rows], strict=True):
            field.take(places, out=into, mode="clip")
        if ends[-1] < len(ends) * window + len(places):
            out[:, rows][:, places == ends[-1]] = np.nan

    at_once = min(thread_count(), _MOST_CHUNKS)
    for start in range(0, len(places), at_once):
        chunks = parallel_map(sort, places[start : start + at_once])
        for chunk in chunks:
            carry(chunk)
        parallel_map(roll, chunks)
        del chunks, chunk


def _as_windows(values: Floats, window: int) -> np.ndarray:
    """A view with each window as one item, which NumPy copies faster than a row."""
    return np.ndarray(len(values) - window + 1, f"V{8 * window}", values.view("u1"), 0, 8)


def _by_index(source: Source, codes: Codes, options: WindowOptions, out: Floats) -> None:
    """Fill in the rows that have one of the labels. Only their part of `order` takes memory."""
    n, bounds = len(codes.codes), np.zeros(len(codes.labels) + 1, np.int64)
    order = np.empty(n, np.int32 if n < 2**31 else np.int64)
    options.kernels.sort_rows(codes.codes, codes.offset, 0, True, bounds[1:], order)
    if bounds[-1]:
        fill(source, options, out, bounds, order)
