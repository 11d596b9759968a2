"""Solve least squares from the scatter of the regressors and y."""

from typing import Any, NamedTuple

import numpy as np

from fastfit.backends import Kernels
from fastfit.kernels.constants import (
    COEF,
    EXPLAINED,
    LITTLE_CANCELLATION,
    MOST_CANCELLATION,
    PIVOT,
    RANGE,
    SIZE,
    STEP_ROWS,
    VARIANCE,
    eliminate_scratch,
    padded,
)
from fastfit.states.scatter_sums import FIT_RESOLUTION, Sums, in_common_units, triangular

MANY_ROWS = 10_000
LARGEST_FOR_KERNEL = 96  # columns, with a member in each lane
_LARGEST_WITHOUT_LAPACK = 640  # up to here its idle threads cost the next pass more than it saves


class Solution(NamedTuple):
    """The fits of b members. Column j is in units of 2**exponents[:, j], but for its mean."""

    steps: np.ndarray  # (b, STEP_ROWS, q)
    counts: np.ndarray  # (b, 1)
    weights: np.ndarray  # (b, 1); infinite without an intercept, which is then known exactly
    means: np.ndarray  # (b, 1, 2, q); 0 without an intercept
    exponents: np.ndarray | None  # (b, 1, q)
    halves: np.ndarray | None = None  # (b, 1): the weights are in units of 4**halves
    inverses: np.ndarray | None = None  # (b, q, q), as the kernel gives them
    settled: bool = False  # whether it is known that no member needs refinement

    @property
    def scaled_means(self) -> Any:
        if self.exponents is None:
            return self.means
        return np.ldexp(self.means, -self.exponents[:, :, None])

    @property
    def squares(self) -> Any:
        """(b, q): the diagonal of the scatter."""
        return self.steps[:, PIVOT] + self.steps[:, EXPLAINED]

    def is_posed(self) -> Any:
        """(b,): whether sums of products resolve the regressors, so that QR is not needed.

        Refinement then gives the coefficients in full. Standard errors keep 12 digits, or 9 for
        so many rows that QR would cost real time.
        """
        sizes, pivots = self.steps[:, SIZE, :-1], self.steps[:, PIVOT, :-1]
        limits = np.where(self.counts < MANY_ROWS, MOST_CANCELLATION, 1 / FIT_RESOLUTION)
        return (sizes < limits * pivots).all(axis=1)

    def is_settled(self) -> Any:
        """(b,): whether a solution from sums of products is good as it is."""
        sizes, pivots = self.steps[:, SIZE], self.steps[:, PIVOT]
        regressors = (sizes[:, :-1] < LITTLE_CANCELLATION * pivots[:, :-1]).all(axis=1)
        return regressors & (sizes[:, -1] <= MOST_CANCELLATION * pivots[:, -1])

    def dependent(self, precisions: Any) -> Any:
        """(b, p): the regressors of which only rounding is left after taking out those before."""
        assert self.inverses is not None
        means = self.scaled_means[:, 0, 0, :-1]
        rounding = rounding_of(self.squares[:, :-1], self.weights, means, precisions)
        noise = np.matvec(self.inverses[:, :-1, :-1] ** 2, np.nan_to_num(rounding, posinf=0))
        return self.steps[:, PIVOT, :-1] <= np.fmax(noise, 0)

    def terms(self) -> np.ndarray:
        """The start of each member's record, up to the variances."""
        steps, order = self.steps, np.arange(-1, self.steps.shape[2] - 1)
        squares = steps[:, PIVOT, -1:], steps[:, EXPLAINED, -1:]
        return np.hstack([self.counts, *squares, steps[:, COEF, order], steps[:, VARIANCE, order]])

    def powers(self) -> np.ndarray | None:
        """(b, q + 1): the exponents of the intercept, the coefficients and a residual."""
        if self.exponents is None:
            return None
        of_x, of_y = self.exponents[:, 0, :-1], self.exponents[:, 0, -1:]
        return np.hstack([of_y, of_y - of_x, of_y if self.halves is None else of_y + self.halves])

    def with_members(self, chosen: Any, part: "Solution") -> "Solution":
        """Overwrite the steps of some members, in place."""
        self.steps[chosen] = part.steps
        if self.exponents is None and part.exponents is None:
            return self
        exponents = self.all_exponents()
        exponents[chosen] = part.all_exponents()
        return self._replace(exponents=exponents)

    def all_exponents(self) -> np.ndarray:
        if self.exponents is None:
            return np.zeros(self.means[:, :, 0].shape, np.int32)
        return self.exponents.copy()


def rounding_of(squares: Any, weights: Any, means: Any, precisions: Any) -> Any:
    """The squares within which a column is uncertain, given its own around its mean.

    Its stored values are rounded, to relative `precisions`, and so is the factor that holds it.
    The cap spares columns whose spread is near their spacing, such as timestamps.
    """
    stored = (2 * precisions) ** 2 * (squares + np.fmax(weights * means**2, 0))
    return np.fmin(np.fmax(stored, 2.0**-88 * squares), 2.0**-20 * squares)


def with_tame_weights(sums: Sums) -> tuple[Sums, np.ndarray | None]:
    """The sums for weights divided by 4**halves, where their total is extreme; and those halves."""
    if 2.0**-RANGE < sums.weights.min(initial=1) <= sums.weights.max(initial=1) < 2.0**RANGE:
        return sums, None
    halves = np.frexp(sums.weights)[1] // 2
    given = (
        np.zeros(sums.matrices.shape[:-1], np.int32) if sums.exponents is None else sums.exponents
    )
    weights = np.ldexp(sums.weights, -2 * halves)
    return sums._replace(weights=weights, exponents=given - halves[..., None]), halves


def through_origin(sums: Sums) -> Sums:
    """The sums around 0: S + weight * mean mean'."""
    if (huge := np.abs(sums.means[:, :, 0]) > 2.0**500).any():
        powers = huge * np.int32(600)
        return through_origin(sums.times(-powers)).times(powers)
    heavy = (np.sqrt(sums.weights)[..., None] * sums.means.sum(axis=2))[:, :, None]
    (matrices,), heavy, exponents = in_common_units([sums[3:5]], heavy, sums.factored)
    if sums.factored:  # reflections keep the light rows' digits if the heavy row comes first
        matrices = triangular(np.concatenate([heavy, matrices], axis=-2))
    else:
        matrices = matrices + heavy.mT * heavy
    weights, means = np.full_like(sums.weights, np.inf), np.zeros_like(sums.means)
    return sums._replace(weights=weights, means=means, matrices=matrices, exponents=exponents)


def solve(sums: Sums, intercept: bool, kernels: Kernels) -> Solution:
    """Explain the last column of each member by the others."""
    sums, halves = with_tame_weights(sums)
    sums = sums if intercept else through_origin(sums)
    b, _, q, _ = sums.matrices.shape
    steps, inverses = np.empty((b, STEP_ROWS, q)), np.empty((b, q, q))
    solution = Solution(
        steps, sums.counts, sums.weights, sums.means, sums.exponents, halves, inverses
    )
    matrices, means = np.ascontiguousarray(sums.matrices), solution.scaled_means
    if q <= LARGEST_FOR_KERNEL:
        means, scratch = np.ascontiguousarray(means), eliminate_scratch(q)
        settled = kernels.eliminate(
            matrices, sums.factored, sums.weights, means, steps, inverses, scratch
        )
        return solution._replace(settled=bool(settled))
    for k in range(b):
        if sums.factored or q > _LARGEST_WITHOUT_LAPACK:
            factor = matrices[k, 0] if sums.factored else _factor(matrices[k, 0])
            inverses[k] = _inverse(factor, steps[k])
        else:
            inverse = np.zeros((q, padded(q)))
            kernels.orthogonalise(matrices[k, 0], inverse, steps[k])
            inverses[k] = inverse[:, :q]
        _complete(inverses[k], sums.weights[k, 0], means[k, 0, 0], steps[k])
    return solution


def _factor(matrix: np.ndarray) -> np.ndarray:
    """Cholesky's factor, which may end in 0 for a perfect fit; zeros if there is none."""
    # NumPy and SciPy may each bring their own BLAS. Used in turn, the idle threads of one stall the
    # other for far longer than the work takes, so all that might use threads here is SciPy's.
    from scipy.linalg.lapack import dpotrf

    eased, constant = matrix.copy(), matrix[-1, -1] == 0
    eased[-1, -1] = 1 if constant else 2 * matrix[-1, -1]
    lower, failed = dpotrf(eased.T, lower=True, overwrite_a=True)
    if failed:
        return np.zeros_like(matrix)
    factor: np.ndarray = lower.T
    factor[-1, -1] = np.sqrt(np.maximum(factor[-1, -1] ** 2 - matrix[-1, -1] - constant, 0))
    return factor


def _inverse(factor: np.ndarray, steps: np.ndarray) -> Any:
    """What `orthogonalise` does, for a triangular factor."""
    from scipy.linalg.lapack import dtrtri

    diagonal = factor.diagonal()
    unit = factor / np.where(diagonal == 0, 1, diagonal)[:, None]
    np.fill_diagonal(unit, 1)
    steps[PIVOT], steps[EXPLAINED] = diagonal**2, (np.triu(factor, 1) ** 2).sum(axis=0)
    return dtrtri(unit.T, lower=True, unitdiag=True, overwrite_c=True)[0]


def _complete(inverse: np.ndarray, weight: float, mean: np.ndarray, steps: np.ndarray) -> None:
    """The steps after PIVOT and EXPLAINED."""
    squares, levels = inverse**2, np.einsum("ji,i", inverse, mean)
    steps[SIZE] = np.einsum("ji,i", squares, steps[PIVOT] + steps[EXPLAINED])
    steps[COEF, :-1], steps[COEF, -1] = 0 - inverse[-1, :-1], levels[-1]
    steps[VARIANCE, :-1] = np.einsum("j,ji", 1 / steps[PIVOT, :-1], squares[:-1, :-1])
    steps[VARIANCE, -1] = 1 / weight + (levels[:-1] ** 2 / steps[PIVOT, :-1]).sum()
