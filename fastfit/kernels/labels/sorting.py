"""A stable counting sort of rows by their group."""

import numpy as np

from fastfit.kernels.simd.compiling import kernel, specialised
from fastfit.kernels.simd.lanes import group_of
from fastfit.kernels.simd.memory import row
from fastfit.kernels.simd.types import Int1D, Integer1D


@specialised("codes", "out", "as_order")
@kernel
def sort_rows(
    codes: Integer1D, offset: int, gap: int, as_order: bool, ends: Int1D, out: Integer1D
) -> None:
    """Sort rows by their group codes[i] - offset, with `gap` free places before each group.

    ends: (groups,), zeros. It gets the place after each group's last row.
    out: (n,), the place of each row; one outside the groups gets the place after all. Or, if
        `as_order` and without a gap, the row at each place; one outside the groups is left out.
    """
    labels, nexts, to = row(codes, 0), row(ends, 0), row(out, 0)
    groups, used = np.uint64(len(ends)), 0
    for i in range(len(codes)):
        group = group_of(labels[i], offset)
        if group < groups:
            nexts[group] += 1
    for k in range(len(ends)):
        nexts[k], used = used + gap, used + gap + nexts[k]
    for i in range(len(codes)):
        group, place = group_of(labels[i], offset), used
        if group < groups:
            place = nexts[group]
            nexts[group] = place + 1
        if not as_order:
            to[i] = place
        elif place < used:
            to[place] = i
