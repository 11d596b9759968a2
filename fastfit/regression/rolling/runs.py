"""Cut series into the runs of positions that the window kernels work through."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastfit.backends import split
from fastfit.inputs.windows import Windows
from fastfit.kernels.constants import HISTORY, LENGTH, START, factor_length

_FEW_STEPS = 2048  # with so little work per lane, cores would cost more than they save
_LONGEST_SPAN = 512  # the lines of a longer window's suffixes would not stay in cache
_RUN = 640  # positions: long enough to pay for their history, and short enough for the cache
_SUFFIXES = 1 << 14  # numbers in a lane's factors of suffixes, which should stay in cache too
_PLANES = 3 << 12  # and in its planes, if it has no suffixes
MOST_CORE_RUNS = 1 << 13  # of all series in a task, which keeps two factors for each
TASK = 1 << 19  # values
_GROUPS = 1 << 14  # in a task, which keeps a few hundred bytes for each


class Runs(NamedTuple):
    table: np.ndarray  # as the kernels take it
    ages: np.ndarray  # how many rows of its group come before each run
    extent: slice  # the positions of all the runs, from whose start the table counts


class Cut(NamedTuple):
    """A window is `span` rows that change along a run, and a core that the whole run shares.

    The core is the last `core` rows before the run: whole runs, whose factors are found only once.
    `roll_fits` splits runs further, and for it `core` is only a bound.
    """

    bounds: np.ndarray  # group g has the positions bounds[g] to bounds[g + 1] - 1
    run: int  # the positions in each run but the last of a group
    span: int
    core: int

    @classmethod
    def for_lines(cls, window: int, bounds: np.ndarray, series: int) -> "Cut":
        fills_lanes = -(-int(bounds[-1]) * series // 8)
        if window <= _LONGEST_SPAN or fills_lanes <= _FEW_STEPS:
            rounds = -(-fills_lanes // (-(-_RUN // window) * window))  # of runs of whole blocks
            return cls(bounds, -(-fills_lanes // rounds), window, 0)
        run = window // min(max(window // _RUN, 2), MOST_CORE_RUNS)
        core = (window // run - 1) * run
        return cls(bounds, run, window - core, core)

    @classmethod
    def for_fits(cls, window: int, bounds: np.ndarray, q: int, windows: Windows) -> "Cut":
        """`window` is the most rows in one. Where all start with their group, none has a suffix."""
        longest = min(max(_SUFFIXES // factor_length(q), 32), _LONGEST_SPAN)
        if windows.duration is None and window == np.diff(bounds).max():
            longest = _PLANES // q if window <= _PLANES // q else 2 * longest
        if window <= longest:
            return cls(bounds, -(-_RUN // window) * window, window, 0)
        return cls(bounds, window // min(-(-window // longest), MOST_CORE_RUNS), 0, window)

    def chunks(self, series: int) -> list[slice]:
        """The positions of each task: so many that summing the core before them costs little."""
        parts = split(int(self.bounds[-1]), max(TASK // series, 12 * self.core, self.run), self.run)
        edges = {*(part.stop for part in parts), *self.bounds[::_GROUPS].tolist()}
        return [slice(*ends) for ends in pairwise(sorted(edges))]

    def reach(self, position: int, rows: int) -> int:
        """The position so many rows earlier, or the first of the same group."""
        group = self.bounds.searchsorted(position, "right") - 1
        return max(position - rows, int(self.bounds[group]))

    def runs(self, positions: slice) -> Runs:
        """The runs that start at one of the positions."""
        start, stop, run = positions.start, positions.stop, self.run
        first, last = self.bounds.searchsorted([start + 1, stop]).tolist()
        begins, ends = self.bounds[first - 1 : last], self.bounds[first : last + 1]
        before = -(np.minimum(begins - start, 0) // run)  # each group's runs before `start`
        counts = -((begins - np.minimum(ends, stop)) // run) - before
        skipped = (before - (counts.cumsum() - counts)).repeat(counts)
        ages = (np.arange(len(skipped)) + skipped) * run
        table = np.empty((len(ages), 3), np.int64)
        starts = begins.repeat(counts) + ages
        origin = int(starts[0]) if len(ages) else start
        table[:, START] = starts - origin
        table[:, LENGTH] = np.minimum(ends.repeat(counts) - starts, run)
        table[:, HISTORY] = np.minimum(np.maximum(ages - self.core, 0), self.span - 1)
        return Runs(table, ages, slice(origin, origin + int(table[:, LENGTH].sum())))
