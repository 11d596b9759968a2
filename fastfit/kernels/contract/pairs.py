"""Kernels that reduce pairs (x, y) to least-squares lines.

A table of lines has the rows below and one column per series. A column whose COUNT is 0 is empty,
whatever else it holds. A pair is skipped if its weight is 0 or, with `skip_nan`, if x, y or the
weight is NaN; otherwise NaN or infinity makes the series' TILT and RSS NaN.

Pairs are summed around an aim, a line through a point: u = x - x0, v = y - y0 - tilt * u. The first
aim is level, through the first pair. Where centring the sums would cancel too many digits, they are
taken again around the line just found, so results are as good as from two passes or from QR.
"""

from typing import Protocol

import numpy as np

COUNT, WEIGHT = 0, 1  # pairs, and the sum of their weights
X, X_LOW, Y, Y_LOW = 2, 3, 4, 5  # the means, in double-double
SXX, TILT, RSS = 6, 7, 8  # sum w (x - mean)^2, the slope (0 for constant x), sum w residual^2
SLOPE, INTERCEPT, RVALUE = 9, 10, 11  # derived from the rows above; NaN where undefined
LINE_FIELDS = 12

# The sums of one series: its aim, then the sums of 1, w, w u, w v, w u u, w u v and w v v.
AIM_X, AIM_Y, AIM_TILT, SUM_1, SUM_W, SUM_U, SUM_V, SUM_UU, SUM_UV, SUM_VV = range(10)
SUM_FIELDS = 10

# Bits of a kernel's verdict.
SUSPECT = 1  # some x, y or weight is NaN, all zero, or of a size beyond 2**+-200
UNSETTLED = 2  # some group must be summed again

# The passes of sum_groups.
LATER_PASS, FIRST_PASS, RESUMED_PASS = range(3)

# The options of fold_series: skip NaN; take logarithms; read the least int64 (NaT) as NaN.
SKIP_NAN, LOG_X, LOG_Y, TIME_X, TIME_Y = 1, 2, 4, 8, 16

TINY_SQUARES = 2.0**-900  # a smaller SXX has lost digits to underflow, and x counts as constant
MOST_PASSES = 24  # each pass gains 15 digits, so this spans the range of float64


class PairKernels(Protocol):
    def fold_along(
        self,
        x: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | None,
        skip_nan: bool,
        lines: np.ndarray,
    ) -> int:
        """Merge the pairs into `lines` and give the verdict. Inputs are real, (series, pairs)."""

    def fold_across(
        self,
        x: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | None,
        skip_nan: bool,
        lines: np.ndarray,
    ) -> int:
        """The same for inputs of shape (pairs, series), whose last stride may also be 0."""

    def fold_series(
        self,
        x: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | None,
        options: int,
        line: np.ndarray,
    ) -> int:
        """Merge one series into `line`, of shape (LINE_FIELDS,), and give 1.

        Inputs are 1-D with any stride, and real, int32 or int64. Integers beyond 2**53 lose an
        origin before they are rounded. The kernel gives 0 and leaves `line` alone if the result
        would be SUSPECT, a weight is negative, a value has no logarithm, or the rounding of
        logarithms or integers would show in their spread.
        """

    def sum_groups(
        self,
        x: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | None,
        skip_nan: bool,
        codes: np.ndarray,
        offset: int,
        which_pass: int,
        sums: np.ndarray,
    ) -> None:
        """Add pair i to sums[codes[i] - offset], if there is such a row.

        Inputs are real and 1-D, `codes` is int32 or int64, and `sums` is contiguous, (groups,
        SUM_FIELDS). The first pass starts from zeros and aims each group at its first pair; a group
        whose pairs were all skipped has NaN in AIM_X. A later pass keeps all aims. A resumed pass
        goes on from sums that were settled, and aims only the groups that have no pair yet. SUM_W
        stays 0 without weights.
        """

    def settle_groups(self, sums: np.ndarray, lines: np.ndarray) -> int:
        """Overwrite `lines` from `sums`, and give the verdict.

        An unsettled group is aimed anew, and its COUNT is negative until it has settled.
        """

    def merge_lines(self, lines: np.ndarray, others: np.ndarray) -> None:
        """Merge each column of `others` into that of `lines`."""

    def student_tails(self, t: np.ndarray, dof: np.ndarray, side: int, tails: np.ndarray) -> None:
        """The probability of Student's t above t (side 1), below it (-1), or beyond +-t (0).

        Arrays are 1-D, and `tails` may be `t`. A `dof` that is not positive gives NaN.
        """
