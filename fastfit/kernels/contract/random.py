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

    def fill_normals(self, key: int, out: np.ndarray) -> None:
        """Fill `out`, (n,), with standard normals.

        Values j and ceil(n / 2) + j come from the counter (j mod 256, 0, j div 256).
        """

    def mix_seed(self, count: int, state: np.ndarray) -> None:
        """Replace `state` by what NumPy's SeedSequence makes of its first `count` values.

        state: uint64 (m,). `count` is from 2 to m, and each value is two words of entropy.
        """

    def score_fits(
        self, metric: int, sizes: np.ndarray, guess: float, unit: float, scores: np.ndarray
    ) -> None:
        """Score N(mean, guess) and N(mean, the sample's deviation) against N(0, 1), over `unit`.

        sizes: int64 (k,), at least 2. scores: (3, k, m), whose first two rows come from
        `draw_normals`; they take the two scores, and the third takes the second less the first.
        Deviations are from 1e-100 to 1e100. No score depends on its neighbours.
        """

    def expect_scores(
        self, metric: int, n: float, guess: float, rule: np.ndarray, out: np.ndarray
    ) -> None:
        """The expectations of those two scores for samples of n, into `out`, (2,).

        rule: (2, nodes), the nodes and weights of a quadrature on (0, 1).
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

    def count_tails(self, values: np.ndarray, low: float, high: float, out: np.ndarray) -> None:
        """Clip `values`, (m,), to [-1, 1]. out: (2,), how many are <= `high`, and >= `low`."""

    def largest_magnitude(self, values: np.ndarray) -> float:
        """Of `values`, (n,); NaN if one is not finite."""

    def rescale_values(
        self,
        values: np.ndarray,
        exponent: int,
        origin: float,
        mean: float,
        factor: float,
        out: np.ndarray,
    ) -> None:
        """out = (values 2**exponent - origin - mean) factor, both (n,), for |exponent| < 2000."""

    def centre_pairs(self, pairs: np.ndarray, sums: np.ndarray) -> None:
        """The sums, (8, 1) as in `resample_pairs`, of all of `pairs`, (2, n) with n >= 1."""

    def leave_each_out(self, pairs: np.ndarray, sums: np.ndarray, out: np.ndarray) -> int:
        """Take each of `pairs`, (2, n), out of `sums`, (8, 1), by subtraction, into `out`, (8, n).

        Returns whether some sum of squares fell below 1/64 of the whole, and so lost digits.
        """

    def tally_values(self, values: np.ndarray, out: np.ndarray) -> None:
        """The moments along the last axis of `values`, (j, k, m) with m >= 1.

        out: (6, j, k): m, the mean, a scale, and the second to fourth central moments in units of
        that scale, with divisor m. A value that is not finite makes all but m NaN.
        """
