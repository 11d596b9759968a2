"""The windows of one block.

A run is cut into blocks of one window's length; each window is then a suffix of one block plus a
prefix of the next (van Herk, 1992). Pairs are only ever added. Sums around the block's first
pair are tried first; lines take over where they lose digits.
"""

from typing import NamedTuple

import numpy as np

from fastfit.kernels.constants import LINE_SUMS, RVALUE
from fastfit.kernels.pairs.line import Line
from fastfit.kernels.pairs.sums import no_sums
from fastfit.kernels.rolling.ranges import MOST_SQUARES
from fastfit.kernels.rolling.runs import FetchPlan, fetch_step
from fastfit.kernels.rolling.steps import (
    Planes,
    first_pairs,
    is_ordinary_shift,
    keep_line,
    keep_sums,
    kept_line,
    line_with_step,
    no_line,
    put_line,
    put_sums,
    sums_of_line,
    sums_with_step,
)
from fastfit.kernels.simd.compiling import called, inline, unrolled
from fastfit.kernels.simd.memory import advance
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import FloatPtr
from fastfit.kernels.simd.vector import first_lanes, lane_bits

PART = LINE_SUMS * LANES


# For the first field, for x and y, and for the history of x and y.
Plans = tuple[FetchPlan, FetchPlan, FetchPlan, FetchPlan, FetchPlan]


class Block(NamedTuple):
    """Window i is the steps start + 1 - span + i to start + i, as far as they exist."""

    start: int
    steps: int
    span: int
    shortest: int  # the windows before this one begin where it does, with the history
    min_count: float
    suffixes: FloatPtr
    results: FloatPtr
    pitch: int
    plans: Plans
    lagged: bool
    has_core: bool


@inline
def _suffix(b: Block, i: int) -> FloatPtr:
    """The place of window i's suffix. Those past the block's last window share one."""
    return advance(b.suffixes, min(max(i, b.shortest), b.steps) * PART)


@inline
def _fetch_coming(b: Block, i: int) -> None:
    for k in unrolled(3):
        fetch_step(b.plans[k], b.start + i)
    if b.lagged:
        for k in unrolled(3, 5):
            fetch_step(b.plans[k], b.start + i)


@called
def roll_lines_of_block(b: Block, fields: int, planes: Planes, line: Line) -> None:
    for i in range(b.span - 1, b.shortest, -1):
        keep_line(_suffix(b, i), line)
        line = line_with_step(line, planes, b.start - b.span + i)
    keep_line(_suffix(b, 0), line)
    line = no_line()
    for i in range(b.steps):
        _fetch_coming(b, i)
        line = line_with_step(line, planes, b.start + i)
        to = advance(b.results, (b.start + i) * LANES)
        put_line(kept_line(_suffix(b, i)), line, b.min_count, fields, to, b.pitch)


@inline
def _roll_sums_of_block(b: Block, fields: int, planes: Planes, core: Line, surveyed: bool) -> bool:
    shift = first_pairs(planes, b.start, b.start + b.steps)
    if not (surveyed or is_ordinary_shift(shift)):
        return False
    sums = sums_of_line(core, shift) if b.has_core else no_sums()
    for i in range(b.span - 1, b.shortest, -1):
        keep_sums(_suffix(b, i), sums)
        sums = sums_with_step(sums, shift, planes, b.start - b.span + i)
    keep_sums(_suffix(b, 0), sums)
    squares, sums, rough = sums.uu + sums.vv, no_sums(), first_lanes(0)
    for i in range(b.steps):
        _fetch_coming(b, i)
        sums = sums_with_step(sums, shift, planes, b.start + i)
        to = advance(b.results, (b.start + i) * LANES)
        rough |= put_sums(_suffix(b, i), sums, shift, b.min_count, fields, to, b.pitch)
    in_range = squares + sums.uu + sums.vv < (np.inf if surveyed else MOST_SQUARES)
    return not lane_bits(rough | ~in_range)


@called
def roll_sums(b: Block, fields: int, planes: Planes, core: Line, surveyed: bool) -> bool:
    """Returns whether the sums were good enough and, unless the planes are surveyed, in range."""
    if fields == 1 << RVALUE:  # so little work that testing for the other fields would show
        return _roll_sums_of_block(b, 1 << RVALUE, planes, core, surveyed)
    return _roll_sums_of_block(b, fields, planes, core, surveyed)
