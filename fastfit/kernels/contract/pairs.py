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
