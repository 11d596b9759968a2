"""Stable counting sorts of rows by their group."""

import numpy as np

from fastfit.kernels.simd.compiling import kernel, specialised
from fastfit.kernels.simd.lanes import group_of, signed
from fastfit.kernels.simd.memory import row
from fastfit.kernels.simd.types import Int1D, Integer1D


@specialised("codes", "order")
@kernel
def sort_rows(codes: Integer1D, offset: int, bounds: Int1D, order: Integer1D) -> None:
    """Sort row numbers by their group codes[i] - offset, keeping the order within groups.

    codes: (n,) int32 or int64. A row whose group is not below len(bounds) - 2 is left out.
    bounds: int64, zeros. Group g then has the rows order[bounds[g] : bounds[g + 1]].
    order: (n,) int32 or int64.
    """
    labels, rows, groups = row(codes, 0), row(order, 0), bounds.shape[0] - 2
    places = row(bounds, 1)  # places[g] ends as the start of group g + 1
    for i in range(codes.shape[0]):
        group = signed(group_of(labels[i], offset))
        if np.uint64(group) < np.uint64(groups):
            places[group + 1] += 1
    for group in range(groups):
        places[group + 1] += places[group]
    for i in range(codes.shape[0]):
        group = signed(group_of(labels[i], offset))
        if np.uint64(group) < np.uint64(groups):
            rows[places[group]] = i
            places[group] += 1


@specialised("codes")
@kernel
def place_rows(codes: Integer1D, offset: int, gap: int, ends: Int1D, places: Int1D) -> None:
    """Find where each row goes in the same sort, with `gap` free places before each group.

    ends: int64 (groups >= 1,), zeros. It gets the place after each group's last row.
    places: int64 (n,). A row outside the groups gets ends[-1].
    """
    labels, nexts, to = row(codes, 0), row(ends, 0), row(places, 0)
    groups, used = ends.shape[0], 0
    for i in range(codes.shape[0]):
        group = signed(group_of(labels[i], offset))
        if np.uint64(group) < np.uint64(groups):
            nexts[group] += 1
    for group in range(groups):
        nexts[group], used = used + gap, used + gap + nexts[group]
    for i in range(codes.shape[0]):
        group, place = signed(group_of(labels[i], offset)), used
        if np.uint64(group) < np.uint64(groups):
            place = nexts[group]
            nexts[group] = place + 1
        to[i] = place
