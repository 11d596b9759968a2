"""Kernels for trailing windows of pairs.

Windows are found in runs: consecutive positions of one series, which one vector lane works through.
A table of runs is int64, (runs >= 1, 3), and holds the first position, the number of positions
(at least 1) and how many rows of history there are (at most `span` - 1). Every series has the same
runs; run r of series s is item r * series + s.

x and y are real, int32 or int64, (series, rows), with free strides. `lows` is None, or (2, series,
rows) with exact additions to x and to y. A pair with NaN is skipped, and infinity makes a line's
TILT and RSS NaN. A kernel's verdict is 0 if its lines are right, and else one of those below.
"""

from typing import Protocol

import numpy as np


class WindowKernels(Protocol):
    def roll(
        self,
        x: np.ndarray,
        y: np.ndarray,
        lows: np.ndarray | None,
        runs: np.ndarray,
        span: int,
        lag: int,
        cores: np.ndarray | None,
        min_count: int,
        fields: int,
        out: np.ndarray,
        scratch: np.ndarray,
    ) -> int:
        """Fit a line to the window that ends at each position of each run, and give the verdict.

        out: (fields, series, positions) with free strides. It gets the rows of a table of lines
            and STDERR whose bits are set in `fields`, in rising order. In a window of fewer than
            `min_count` pairs, COUNT, TILT, RSS and the derived rows are NaN, and the rest is open.
        x, y: their last rows are the positions; any before them serve as history.
        span, lag: a window is the last `span` rows of a run's history and the run itself. The
            history ends `lag` rows before the run.
        cores: None, or a table of lines, one per item, to add to each of its windows. No run is
            then longer than `span`.
        """

    def sum_runs(
        self,
        x: np.ndarray,
        y: np.ndarray,
        lows: np.ndarray | None,
        runs: np.ndarray,
        lines: np.ndarray,
        scratch: np.ndarray,
    ) -> int:
        """Write the line of each item to a table, and give the verdict. Runs have no history."""

    def roll_lines(self, lines: np.ndarray, firsts: np.ndarray, cores: np.ndarray) -> None:
        """cores[run r] = the merged lines of the runs firsts[r] to r - 1, series by series.

        lines, cores: tables with one column per item; `lines` is overwritten.
        firsts: int64 (runs,), never falling, with firsts[r] <= r.
        """

    def sort_rows(
        self, codes: np.ndarray, offset: int, bounds: np.ndarray, order: np.ndarray
    ) -> None:
        """Sort row numbers by their group codes[i] - offset, keeping the order within groups.

        codes: (n,) int32 or int64. A row whose group is not below len(bounds) - 2 is left out.
        bounds: int64, zeros. Group g then has the rows order[bounds[g] : bounds[g + 1]].
        order: (n,) int32 or int64.
        """

    def place_rows(
        self, codes: np.ndarray, offset: int, gap: int, ends: np.ndarray, places: np.ndarray
    ) -> None:
        """Find where each row goes in the same sort, with `gap` free places before each group.

        ends: int64 (groups >= 1,), zeros. It gets the place after each group's last row.
        places: int64 (n,). A row outside the groups gets ends[-1].
        """
