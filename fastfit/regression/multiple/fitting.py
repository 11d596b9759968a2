"""The route of every fit of rows. Each stage leaves to the next the members that it cannot fit.

Members that share x are summed together. Then a fast pass sums each one's products, and shows how
many digits cancel. Where too many do, or the values need care, a last pass makes a triangular
factor without squaring.
"""

import math
from functools import partial

import numpy as np

from fastfit.inputs.source import Place
from fastfit.inputs.tiling import compact
from fastfit.kernels.constants import TERMS, USED, fit_length
from fastfit.regression.multiple.collinearity import dependent_columns
from fastfit.regression.multiple.design import Design
from fastfit.regression.multiple.groups import GroupedDesign
from fastfit.regression.multiple.iterative_refinement import refine
from fastfit.regression.multiple.preconditioning import preconditioned
from fastfit.regression.multiple.products import SharedX, cross_products
from fastfit.regression.multiple.solving import Fits, solve
from fastfit.states.scatter_pass import accumulate, gaps, refuse_gaps
from fastfit.states.scatter_state import quietly
from fastfit.typing import Flags

_FEWEST_SHARED = 1 << 17  # values of all members; below, sharing x saves nothing
_WIDEST_ALONE = 128  # columns; for one y beside more, the kernel of states is the faster one


def fit(design: Design) -> Fits:
    """The fits of all members. Collinear regressors are an error for a single one, else NaN."""
    members = math.prod(design.source.batch)
    fits = Fits.room(members, design.width, design.degree)
    if not _shares_x(design, members):
        design.map(partial(_fit_block, fits), design.blocks())
        return fits
    left = _fit_shared(fits, design.members_at(np.zeros(1, np.int64), shared=True).with_basis())
    blocks = [design.members_at(numbers) for numbers in design.portions(left)]
    design.map(partial(_fit_block if members > 1 else _fit_from_factors, fits), blocks)
    return fits


def fit_groups(design: Design) -> tuple[Fits, np.ndarray]:
    """The fits of each member's groups, and the labels of those that have rows."""
    source, products = design.source, accumulate(design.source)
    groups = products.groups
    assert groups is not None
    if not len(groups):
        refuse_gaps(gaps(source))
    fits = Fits.room(math.prod(source.batch) * len(groups), design.width)
    for member in design.blocks(1) if len(groups) else ():
        _fit_block(fits, GroupedDesign(member, groups, products.picked(member.flat)))
    return fits, groups


def _shares_x(design: Design, members: int) -> bool:
    """Whether all members have the same regressors and weights, and enough work to gain by it."""
    source, q = design.source, design.width
    if members * source.n * q < _FEWEST_SHARED or q < 2:
        return False
    if members == 1:
        return q <= _WIDEST_ALONE and len(source.columns) == 2  # a frame would be copied
    chunk = source.sample()
    *x, y = chunk.columns
    arrays = [a for column in (*x, chunk.weights) if column for a in column[:4] if a is not None]
    repeated = (math.prod(compact(array).shape[: len(source.batch)]) == 1 for array in arrays)
    return y.masked is None and all(repeated)


@quietly
def _fit_shared(fits: Fits, design: Design) -> Flags:
    """`design` is the first member. Flag those that are left: often, their y has gaps."""
    if found := preconditioned(design):
        solution, is_final = found
        fits.keep(design.numbers, solution)
        fits.put(design.flat, solution.records() if is_final else refine(design, solution, True))
        return np.zeros(1, bool)
    blocks = design.blocks()
    table = cross_products(design if blocks[1:] else blocks[0])
    if not (x := SharedX(design, table)).is_posed:
        return np.ones(len(fits.values), bool)

    def task(block: Design) -> Flags:
        return x.fit(block, cross_products(block) if blocks[1:] else table, fits)

    return np.concatenate(design.map(task, blocks))


def _fit_block(fits: Fits, design: Design) -> None:
    left = _fit_in_cache(fits, design) if design.is_short else _fit_from_products(fits, design)
    for chosen in design.portions(left):
        _fit_from_factors(fits, design.picked(chosen))


@quietly
def _fit_from_products(fits: Fits, design: Design) -> Flags:
    """Flag the members that sums of products do not resolve."""
    design = design.with_basis()
    solution = solve(design.accumulate(False), design.intercept, design.kernels)
    records, posed = design.records(solution), solution.is_posed()
    fits.keep(design.numbers, solution)
    fits.put(design.flat, records)
    rough = ~solution.is_settled() | design.is_rough(records.values)
    for chosen in design.portions(posed & rough):
        part = design.picked(chosen).with_basis()
        fits.put(part.flat, refine(part, solution.picked(chosen), False))
    return ~posed


def _fit_in_cache(fits: Fits, design: Design) -> Flags:
    """The same for short members, in one kernel, which takes each through all those steps."""
    source, q, b, flat = design.source, design.width, len(design.numbers), design.flat
    place = Place(design.members, slice(0, b), slice(0, source.n)) if source.batch else None
    rows, values, degree = design.read(place), fits.values[flat], design.degree or 0
    factors, scratch = None if degree else np.empty((b, q, q)), np.empty(fit_length(q, min(b, 8)))
    options = degree, design.intercept
    design.kernels.fit_members(*rows.reals(), rows.weights, *options, values, factors, scratch)
    fits.values[flat] = values
    if fits.factors is not None and factors is not None:
        fits.factors.append((design.numbers, factors))
    declined = np.isnan(values[:, USED])
    if not design.is_wide:
        return declined
    near = values[:, TERMS + 2 * q :]  # the means; or a series, its constant and the middle of x
    near = near[:, q : q - 2 : -1] if degree else near[:, :q]
    return declined | design.may_round(near if design.intercept else near + np.inf).any(axis=1)


@quietly
def _fit_from_factors(fits: Fits, design: Design) -> None:
    design = design.with_basis()
    solution = solve(design.accumulate(True), design.intercept, design.kernels)
    dependent = dependent_columns(solution, design.precisions())
    if design.is_single and not solution.counts.any():
        refuse_gaps(gaps(design.source))
    if design.is_single and dependent.any():
        design.refuse(solution, dependent[0])
    solution.steps[dependent.any(axis=1) | (solution.counts[:, 0] == 0)] = np.nan
    fits.keep(design.numbers, solution)
    fits.put(design.flat, refine(design, solution, True))
