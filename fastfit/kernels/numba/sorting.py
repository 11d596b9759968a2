"""Stable counting sorts of rows by their group."""

import numpy as np

from fastfit.kernels.numba.compiling import kernel
from fastfit.kernels.numba.memory import advance

Array = np.ndarray


@kernel
def sort_rows(codes: Array, offset: int, bounds: Array, order: Array) -> None:
    labels, rows, groups = advance(codes, 0), advance(order, 0), bounds.shape[0] - 2
    places = advance(bounds, 1)  # places[g] ends as the start of group g + 1
    for i in range(codes.shape[0]):
        group = labels[i] - offset
        if np.uint64(group) < np.uint64(groups):
            places[group + 1] += 1
    for group in range(groups):
        places[group + 1] += places[group]
    for i in range(codes.shape[0]):
        group = labels[i] - offset
        if np.uint64(group) < np.uint64(groups):
            rows[places[group]] = i
            places[group] += 1


@kernel
def place_rows(codes: Array, offset: int, gap: int, ends: Array, places: Array) -> None:
    labels, nexts, to = advance(codes, 0), advance(ends, 0), advance(places, 0)
    groups, used = ends.shape[0], 0
    for i in range(codes.shape[0]):
        group = labels[i] - offset
        if np.uint64(group) < np.uint64(groups):
            nexts[group] += 1
    for group in range(groups):
        nexts[group], used = used + gap, used + gap + nexts[group]
    for i in range(codes.shape[0]):
        group, place = labels[i] - offset, used
        if np.uint64(group) < np.uint64(groups):
            place = nexts[group]
            nexts[group] = place + 1
        to[i] = place
