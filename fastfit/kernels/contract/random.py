"""The Monte Carlo kernels.

Randomness is a pure function: Philox4x32-10 of a 64-bit `key` (passed as a signed integer) and
the counter (position, stream, low and high word of the repeat). Every vector width draws the same.
"""

from typing import Protocol

import numpy as np


class RandomKernels(Protocol):
    def philox(self, key: int, position: int, stream: int, repeat: int, out: np.ndarray) -> None:
        """The generator's bare output, for the counters from `position` on.

        out: uint32 (4 m,), m a multiple of 8. Its first half takes words 0 and 1 of each counter,
        its second half words 2 and 3.
        """

    def draw_normals(
        self, key: int, sizes: np.ndarray, first: int, start: int, stop: int, out: np.ndarray
    ) -> None:
        """Draw values `start` to min(`stop`, n) of a sample of standard normals, for each size n.

        sizes: int64 (k,), above `start` and below 2**32. `start` is even, and below `stop`.
        out: (2, k, m), the mean and the centred sum of squares of repeats `first` to `first` + m.
        Values 2 j and 2 j + 1 come from the counter (j, n, repeat).
        """

    def grid_distances(
        self,
        means: np.ndarray,
        deviations: np.ndarray,
        truth: np.ndarray,
        step: float,
        out: np.ndarray,
    ) -> None:
        """The sum of |normal density - truth| over the points +-(j + 1/2) `step`.

        means, deviations, out: (m,), with deviations from 1e-100 to 1e100. truth: (points,), the
        value at both points j. No entry of `out` depends on its neighbours.
        """

    def resample_pairs(
        self,
        key: int,
        stream: int,
        first: int,
        pairs: np.ndarray,
        counts: np.ndarray,
        sums: np.ndarray,
    ) -> None:
        """Draw columns of `pairs` with replacement, for repeats `first` to `first` + m.

        pairs: (2, n), finite x and y, n from 1 to 2**15. counts: float32 (n,), left holding how
        often the last repeat drew each pair. sums: (8, m), whose row 0 gives the number of draws,
        from 0 to 2**24. The others take an origin for x and y, their means less that, and the
        centred sums of xx, yy and xy, which are exactly 0 for constant values.
        """

    def shuffle_products(
        self, key: int, stream: int, first: int, x: np.ndarray, pool: np.ndarray, out: np.ndarray
    ) -> None:
        """For repeats `first` to `first` + m, shuffle `pool` and add x @ pool[:n] to `out`.

        x: (n,). pool: at least n and fewer than 2**32 values; each repeat starts from the order
        that the last one left, and fills the first n places at random. out: (m,).
        """
