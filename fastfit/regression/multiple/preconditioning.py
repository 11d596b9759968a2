"""A long fit that cancels many digits, in one pass: Cholesky QR, preconditioned by a sample.

The sample tells what nearly explains y, and each column that those before it nearly explain. The
pass takes that out without rounding, and sums the products of what is left, where little cancels.
That gives the triangular factor, as reflections would, and a small correction to the sample's fit.
"""

import math

import numpy as np

from fastfit.double_double import two_product, two_sum
from fastfit.inputs.pieces import LazyColumn
from fastfit.kernels.constants import COEF, EXPLAINED, LITTLE_CANCELLATION, SIZE, VARIANCE
from fastfit.regression.multiple.collinearity import dependent_columns
from fastfit.regression.multiple.design import Design
from fastfit.regression.multiple.products import are_sound, cross_products, state_of
from fastfit.regression.multiple.solving import Solution, solve
from fastfit.states.scatter_chunks import fast_state
from fastfit.states.scatter_state import ScatterState
from fastfit.typing import Floats

_FEWEST_VALUES = 1 << 21  # beside which a sample costs little
_SAMPLE_ROWS, _SHORTEST_STEP, _LONGEST_STEP = 1024, 8, 256
_MIXED_FROM = 2.0**3  # the cancellation in a column that is worth taking out


def preconditioned(design: Design) -> tuple[Solution, bool] | None:
    """The solution, and whether it needs no refinement. None unless a sample calls for it."""
    if (mixes := _mixes(design)) is None:
        return None
    p, table = design.width - 1, cross_products(design, mixes)
    inner = solve(mixed := state_of(table, p), True, design.kernels)
    worst = (inner.steps[0, SIZE, :-1] / np.abs(inner.pivots[0, :-1])).max()
    if not (are_sound(table).all() and worst < LITTLE_CANCELLATION):  # the sample has misled
        return None
    state = _unmixed(mixed.as_factors(), mixes)
    solution = solve(state, design.intercept, design.kernels)
    has_grown = (
        inner.steps[0, SIZE, -1] >= LITTLE_CANCELLATION * (state.matrices[..., p] ** 2).sum()
    )
    is_collinear = dependent_columns(solution, design.precisions()).any()
    if has_grown or is_collinear or design.is_rounded(solution.centres)[0]:
        return None
    if not (design.intercept and inner.is_settled()[0]):
        return solution, False
    # y = its mixed column - terms[-1] @ (x, 1), and likewise for the others.
    steps, changes, terms = solution.steps[0], inner.steps[0, COEF], mixes[:, :-1]
    steps[COEF] = (changes + changes[mixes[:-1, -1].astype(int)] @ terms[:-1]) - terms[-1]
    # The correction is good to its last bits, but was about so many standard errors long.
    length = inner.steps[0, EXPLAINED, -1] / p + 16 * solution.pivots[0, -1] / state.counts.item()
    return solution, bool((worst * length * steps[VARIANCE] < 2 * steps[COEF] ** 2).all())


def _mixes(design: Design) -> Floats | None:
    """For `cross_products`: y, and the columns that cancel in a sample. None if nothing does."""
    source, q = design.source, design.width
    step = min(source.n // max(_SAMPLE_ROWS, 8 * q), _LONGEST_STEP)
    if source.batch or design.degree or source.n * q < _FEWEST_VALUES or step < _SHORTEST_STEP:
        return None
    if isinstance(source.columns[0], LazyColumn):
        return None
    while math.gcd(step, 2 * 3 * 5 * 7 * 13) > 1:  # not in step with hours, days or weeks
        step -= 1
    sample = source.map(lambda array: array[::step], (len(range(0, source.n, step)),))
    try:
        table = cross_products(Design(sample, True, design.kernels).but(shared=True))
    except ValueError:  # the pass over all rows will name the right one
        return None
    if not are_sound(table).all():
        return None
    guide = solve(state_of(table, q - 1), True, design.kernels)
    if not guide.is_posed()[0]:
        if (state := fast_state(sample.chunk(), design.kernels, True, False)) is None:
            return None
        guide = solve(state, True, design.kernels)
    if guide.is_settled()[0]:
        return None
    if guide.halves.any() or dependent_columns(guide, design.precisions()).any():
        return None
    cancelling = guide.squares[0, :-1] > _MIXED_FROM * guide.pivots[0, :-1]
    places = np.append(np.flatnonzero(cancelling), q - 1)
    constants = -np.vecdot(guide.inverses[0, places], guide.means[0, 0])
    return np.column_stack([np.tril(guide.inverses[0], -1)[places, :-1], constants, places])


def _unmixed(state: ScatterState, mixes: Floats) -> ScatterState:
    """The factor and the means of the columns as they were given, by substitution.

    Its terms cancel as much as the columns do, so it is done in double-double.
    """
    highs = np.vstack([state.matrices[0, 0], state.means[0, 0, 0]])
    lows = np.zeros_like(highs)
    lows[-1] = state.means[0, 0, 1]
    for mix in mixes:
        j = int(mix[-1])
        taken, errors = two_product(highs[:, :j], -mix[:j])
        terms = np.column_stack([taken, highs[:, j], np.zeros(len(highs))])
        terms[-1, -1] = -mix[-2]
        # Rounded to a common grid, the terms add up exactly (Rump, Ogita and Oishi, 2008).
        bounds = 4 * np.abs(terms).sum(axis=1, keepdims=True)
        coarse = (bounds + terms) - bounds
        fine = (terms - coarse).sum(axis=1) + (errors - lows[:, :j] * mix[:j]).sum(axis=1)
        highs[:, j], lows[:, j] = two_sum(coarse.sum(axis=1), fine + lows[:, j])
    means = np.stack([highs[-1], lows[-1]])
    return state._replace(matrices=highs[None, None, :-1], means=means[None, None])
