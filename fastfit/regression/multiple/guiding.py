"""A long fit that cancels many digits, in one pass that a sample of its rows guides.

The sample tells what nearly explains y, and each column that those before it nearly explain. The
pass takes that out without rounding, and sums the products of what is left, where little cancels.
That gives the triangular factor, as QR would, and a small correction to the sample's fit.
"""

import math

import numpy as np

from fastfit.doubled import two_product, two_sum
from fastfit.kernels.constants import (
    COEF,
    EXPLAINED,
    LITTLE_CANCELLATION,
    PIVOT,
    SIZE,
    VARIANCE,
)
from fastfit.regression.multiple.designs import Design
from fastfit.regression.multiple.solving import Solution, solve
from fastfit.states.scatter_sums import Sums

_FEWEST_VALUES, _SAMPLE_ROWS, _LONGEST_STEP = 1 << 21, 1024, 256
_MIXED_FROM, _QR_FROM = 2.0**3, 2.0**36  # cancellations in the sample


def guided(design: Design) -> tuple[Solution, bool] | None:
    """The solution, and whether its coefficients are final. None unless a sample calls for it."""
    mixes = _mixes(design)
    if mixes is None or (mixed := design.plain_sums(mixes)) is None:
        return None
    inner = solve(mixed, True, design.kernels)
    worst = (inner.steps[0, SIZE, :-1] / np.abs(inner.steps[0, PIVOT, :-1])).max()
    if not worst < LITTLE_CANCELLATION:  # the sample has misled
        return None
    sums = _unmixed(mixed.as_factors(), mixes)
    squares = (sums.matrices[0, 0, :, -1] ** 2).sum()
    if not inner.steps[0, SIZE, -1] < LITTLE_CANCELLATION * squares:  # it has made y larger
        return None
    if design.table.needs_anchor(sums.means[:, :, 0]) is not None:
        return None
    design.means[...] = sums.means[:, :, 0]
    solution = solve(sums, design.intercept, design.kernels)
    if not (design.intercept and inner.is_settled()[0]):
        return solution, False
    p, steps, changes = design.width - 1, solution.steps[0], inner.steps[0, COEF]
    terms = mixes[:, :-1]  # y = its mixed column - terms[-1] @ (x, 1), and likewise for the others
    steps[COEF] = (changes + changes[mixes[:-1, -1].astype(int)] @ terms[:-1]) - terms[-1]
    # The correction is good to its last bits, but was about so many standard errors long.
    length = inner.steps[0, EXPLAINED, -1] / p + 16 * steps[PIVOT, -1] / sums.counts.item()
    return solution, bool((worst * length * steps[VARIANCE] < 2 * steps[COEF] ** 2).all())


def _mixes(design: Design) -> np.ndarray | None:
    """For `sum_products`: y, and the columns that cancel in a sample. None if nothing does."""
    n, q = design.table.n, design.width
    step = min(n // max(_SAMPLE_ROWS, 8 * q), _LONGEST_STEP)
    if n * q < _FEWEST_VALUES or step < 8:
        return None
    while math.gcd(step, 2 * 3 * 5 * 7 * 13) > 1:  # not in step with hours, days or weeks
        step -= 1
    try:
        if (sample := design.sample(step)) is None or (sums := sample.plain_sums()) is None:
            return None
    except ValueError:  # a bad weight, which the pass over all rows will name
        return None
    guide = solve(sums, True, design.kernels)
    if guide.settled or guide.is_settled()[0]:
        return None
    if not (guide.steps[0, SIZE, :-1] < _QR_FROM * guide.steps[0, PIVOT, :-1]).all():
        guide = solve(sample.sums(True), True, design.kernels)
        if guide.exponents is not None or guide.dependent(design.precisions()).any():
            return None
    assert guide.inverses is not None
    chosen = guide.squares[0] > _MIXED_FROM * guide.steps[0, PIVOT]
    places = np.append(np.flatnonzero(chosen[:-1]), q - 1)
    rows = guide.inverses[0, places]
    constants = -np.vecdot(rows, guide.means[0, 0, 0])
    return np.column_stack([np.tril(guide.inverses[0], -1)[places, :-1], constants, places])


def _unmixed(sums: Sums, mixes: np.ndarray) -> Sums:
    """The factor and the means of the columns as they were given, by substitution.

    Its terms cancel as much as the columns do, so it is done in double-double.
    """
    highs = np.vstack([sums.matrices[0, 0], sums.means[0, 0, 0]])
    lows = np.zeros_like(highs)
    lows[-1] = sums.means[0, 0, 1]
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
    return sums._replace(matrices=highs[None, None, :-1], means=means[None, None])
