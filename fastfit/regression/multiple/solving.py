"""Finalize a state: explain its last column by the others, through S = L D L'."""

from typing import NamedTuple

import numpy as np

from fastfit.backends import Kernels
from fastfit.backends.blas import serial_blas
from fastfit.kernels import constants as step
from fastfit.kernels.constants import COEF, EXPLAINED, PIVOT, SIZE, TERMS, VARIANCE
from fastfit.states.scale import choose_scale, scaled
from fastfit.states.scatter_matrices import diagonals, in_common_scale, triangular
from fastfit.states.scatter_state import ScatterState
from fastfit.typing import Exponents, Flags, Floats, Integers

LARGEST_FOR_KERNEL = 96  # columns, with a member in each lane; LAPACK solves for more
_HUGE_MEAN = 500  # an exponent; times the root of a weight, a larger mean may overflow


# Members, and their `Solution.factors`: one for all if they share x. A later entry prevails.
Factors = list[tuple[Integers, Floats]]


class Records(NamedTuple):
    """Finished fits, laid out as `fit_members` writes them."""

    values: Floats  # (b, record_length)
    powers: Exponents  # (b, q + 1): the scale of each term, and of a residual


class Fits(NamedTuple):
    """The records of all members, which threads fill in."""

    values: Floats
    powers: Exponents
    factors: Factors | None  # a polynomial has no covariance matrix, and keeps none

    @classmethod
    def room(cls, b: int, q: int, degree: int | None = None) -> "Fits":
        """Field by field, and off the same cache sets."""
        values = np.empty((step.record_length(q, degree is not None), b | 8)).T[:b]
        return cls(values, np.zeros((b, q + 1), np.int32), [] if degree is None else None)

    def put(self, members: slice | Integers, records: Records) -> None:
        self.values[members], self.powers[members] = records

    def keep(self, members: Integers, solution: "Solution") -> None:
        """Remember what a covariance matrix needs."""
        if self.factors is not None:
            self.factors.append((members, solution.factors()))

    def fields(self) -> dict[str, object]:
        """As a result keeps them."""
        powers = self.powers if np.count_nonzero(self.powers) else None
        return {"_records": self.values, "_powers": powers, "_q": self.powers.shape[1] - 1}


class Solution(NamedTuple):
    """The fits of b members. In `steps` and `inverses`, a column has the scale of its exponent."""

    steps: Floats  # (b, STEP_ROWS, q)
    inverses: Floats  # (b, q, q): of L; row j combines the columns into the residual of column j
    counts: Floats  # (b, 1)
    weights: Floats  # (b, 1); infinite without an intercept, which is then known exactly
    means: Floats  # (b, 2, q); 0 without an intercept
    centres: Floats  # (b, q): the means, also without an intercept
    exponents: Exponents  # (b, q)
    halves: Exponents  # (b, 1): the weights are in units of 4**halves

    @property
    def pivots(self) -> Floats:
        """(b, q): D, the squares that the columns before leave of each."""
        return self.steps[:, PIVOT]

    @property
    def squares(self) -> Floats:
        """(b, q): the diagonal of S."""
        return self.steps[:, PIVOT] + self.steps[:, EXPLAINED]

    def scaled(self, values: Floats) -> Floats:
        """Values (b, q) or (b, 2, q) of the columns, in their scale."""
        exponents = self.exponents if values.ndim == 2 else self.exponents[:, None]
        return scaled(values, exponents) if exponents.any() else values

    def is_posed(self) -> Flags:
        """(b,): whether sums of products resolve the regressors, so that QR is not needed.

        Refinement then gives the coefficients in full. Standard errors keep 12 digits.
        """
        resolved = self.steps[:, SIZE, :-1] < step.MOST_CANCELLATION * self.pivots[:, :-1]
        has_y = np.isfinite(self.pivots[:, -1]) & (self.counts[:, 0] > 0)
        return np.asarray(resolved.all(axis=1) & has_y)

    def is_settled(self) -> Flags:
        """(b,): whether a solution from sums of products is good as it is."""
        sizes, pivots = self.steps[:, SIZE], self.pivots
        regressors = (sizes[:, :-1] < step.LITTLE_CANCELLATION * pivots[:, :-1]).all(axis=1)
        return np.asarray(regressors & (sizes[:, -1] <= step.MOST_CANCELLATION * pivots[:, -1]))

    def factors(self) -> Floats:
        """(b, q, q): the inverses, with x's pivots and then the weight on the diagonal."""
        factors = self.inverses.copy()
        diagonals(factors)[...] = np.hstack([self.pivots[:, :-1], self.weights])
        return factors

    def picked(self, chosen: np.ndarray) -> "Solution":
        """A copy of some members."""
        return Solution._make(np.ascontiguousarray(array[chosen]) for array in self)

    def records(self, ending: Floats | None = None) -> Records:
        """They end with the means, unless another `ending` (b, k) is given."""
        steps, (b, q) = self.steps, self.exponents.shape
        ending = np.hstack([self.means[:, 0], self.means[:, 1]]) if ending is None else ending
        values = np.empty((TERMS + 2 * q + ending.shape[1], b))
        values[:TERMS] = self.counts[:, 0], steps[:, PIVOT, -1], steps[:, EXPLAINED, -1]
        for start, row in (TERMS, COEF), (TERMS + q, VARIANCE):  # the intercept comes first
            values[start], values[start + 1 : start + q] = steps[:, row, -1], steps[:, row, :-1].T
        values[TERMS + 2 * q :] = ending.T
        if not (self.exponents.any() or self.halves.any()):
            return Records(values.T, np.zeros((b, q + 1), np.int32))
        of_x, of_y = self.exponents[:, :-1], self.exponents[:, -1:]
        return Records(values.T, np.hstack([of_y, of_y - of_x, of_y + self.halves]))


def solve(state: ScatterState, intercept: bool, kernels: Kernels) -> Solution:
    """Of a state with one group for each member."""
    state, centres = state.as_factors() if state.is_short else state, state.means[:, 0, 0]
    halves = np.zeros(state.weights.shape, np.int32)
    if (extreme := choose_scale(state.weights)) is not None:
        halves = extreme // 2
        exponents = state.all_exponents() - halves[..., None]
        state = state._replace(weights=scaled(state.weights, 2 * halves), exponents=exponents)
    state = state if intercept else through_origin(state)
    (b, q), weights, matrices = centres.shape, state.weights, np.ascontiguousarray(state.matrices)
    steps, inverses = np.empty((b, step.STEP_ROWS, q)), np.empty((b, q, q))
    means, exponents = state.means[:, 0], state.all_exponents()[:, 0]
    solution = Solution(steps, inverses, state.counts, weights, means, centres, exponents, halves)
    tame = np.ascontiguousarray(solution.scaled(means))[:, None]
    if q <= LARGEST_FOR_KERNEL:
        scratch = step.ldl_scratch(q)
        kernels.ldl_solve(matrices, state.factored, weights, tame, steps, inverses, scratch)
        return solution
    for k, (matrix,) in enumerate(matrices):
        factor = matrix if state.factored else _cholesky(matrix)
        inverses[k] = _eliminate(factor, weights[k, 0], tame[k, 0, 0], steps[k])
    return solution


def through_origin(state: ScatterState) -> ScatterState:
    """The state around 0: S + weight * mean mean'."""
    if (
        huge := choose_scale(np.fmax(np.abs(state.means[:, :, 0]), 1), limit=_HUGE_MEAN)
    ) is not None:
        return through_origin(state.times(-huge)).times(huge)
    heavy = (np.sqrt(state.weights)[..., None] * state.means.sum(axis=2))[:, :, None]
    own = state.matrices, state.exponents
    (matrices,), heavy, exponents = in_common_scale([own], heavy, state.factored)
    if state.factored:  # reflections keep the light rows' digits if the heavy row comes first
        matrices = triangular(np.concatenate([heavy, matrices], axis=-2))
    else:
        matrices = matrices + heavy.mT * heavy
    weights, means = np.full_like(state.weights, np.inf), np.zeros_like(state.means)
    return state._replace(weights=weights, means=means, matrices=matrices, exponents=exponents)


def _cholesky(matrix: Floats) -> Floats:
    """The upper factor, which may end in 0 for a perfect fit; zeros if there is none."""
    # NumPy and SciPy may each bring their own BLAS. Used in turn, the idle threads of one stall the
    # other for far longer than the work takes, so all that might use threads here is SciPy's.
    from scipy.linalg.lapack import dpotrf

    eased, constant = matrix.copy(), matrix[-1, -1] == 0
    eased[-1, -1] = 1 if constant else 2 * matrix[-1, -1]
    with serial_blas(len(matrix)):
        lower, failed = dpotrf(eased.T, lower=True, overwrite_a=True)
    if failed:
        return np.zeros_like(matrix)
    factor: Floats = lower.T
    factor[-1, -1] = np.sqrt(np.maximum(factor[-1, -1] ** 2 - matrix[-1, -1] - constant, 0))
    return factor


def _eliminate(factor: Floats, weight: float, mean: Floats, steps: Floats) -> Floats:
    """What the kernel does, for one large factor: fill in its steps, and give the inverse of L."""
    from scipy.linalg.lapack import dtrtri

    diagonal = factor.diagonal()
    unit = factor / np.where(diagonal == 0, 1, diagonal)[:, None]
    np.fill_diagonal(unit, 1)
    with serial_blas(len(factor)):
        inverse: Floats = dtrtri(unit.T, lower=True, unitdiag=True, overwrite_c=True)[0]
    squares, levels = inverse**2, np.einsum("ji,i", inverse, mean)
    steps[PIVOT], steps[EXPLAINED] = diagonal**2, (np.triu(factor, 1) ** 2).sum(axis=0)
    steps[SIZE] = np.einsum("ji,i", squares, steps[PIVOT] + steps[EXPLAINED])
    steps[COEF, :-1], steps[COEF, -1] = 0 - inverse[-1, :-1], levels[-1]
    steps[VARIANCE, :-1] = np.einsum("j,ji", 1 / steps[PIVOT, :-1], squares[:-1, :-1])
    steps[VARIANCE, -1] = 1 / weight + (levels[:-1] ** 2 / steps[PIVOT, :-1]).sum()
    return inverse
