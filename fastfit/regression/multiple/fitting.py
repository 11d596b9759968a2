"""The route of every fit of rows: accumulate, solve, and refine the members that need it.

A fast pass sums products, and shows how many digits cancel in each member. Where too many do, or
the values need care, a second pass makes a triangular factor without squaring.
"""

import math

import numpy as np

from fastfit.backends import parallel_map
from fastfit.inputs.source import Place
from fastfit.inputs.tiling import Tile, compact, tiles
from fastfit.kernels.constants import TERMS, USED, fit_length, record_length
from fastfit.regression.multiple.collinearity import dependent_columns
from fastfit.regression.multiple.design import BLOCK, Design
from fastfit.regression.multiple.groups import GroupedDesign
from fastfit.regression.multiple.iterative_refinement import refine
from fastfit.regression.multiple.preconditioning import preconditioned
from fastfit.regression.multiple.products import solve_shared
from fastfit.regression.multiple.solving import Records, solve
from fastfit.states.scatter_pass import accumulate, gaps, refuse_gaps
from fastfit.states.scatter_state import quietly
from fastfit.typing import Flags, Floats

_FEWEST_SHARED = 1 << 17  # values of all members; below, sharing x saves nothing
_WIDEST_ALONE = 128  # columns; for one y beside more, the kernel of states is the faster one
_SHARED_BLOCK = 1 << 20  # values of y
_LONG_SHARED = 4096  # rows
_FEWEST_SHARERS = 128  # in a block, so that summing x costs little beside them


def fit(design: Design) -> Records:
    """The fits of all members. Collinear regressors are an error for a single one, else NaN."""
    source, q, shared = design.source, design.width, _shares_x(design)
    members, n = math.prod(source.batch), source.n
    out = _room(design, members)

    def task(tile: Tile) -> None:
        block = design.at(tile.part, np.arange(tile.flat.start, tile.flat.stop), shared)
        _fit_block(block, Records(out.values[tile.flat], out.powers[tile.flat]))

    size = max(_SHARED_BLOCK // max(n, 8 * q), _FEWEST_SHARERS) if shared else design.block_size
    blocks = list(tiles(source.batch, size)) if members else []
    is_long = n > _LONG_SHARED if shared else n * q > BLOCK  # then a block shares out its rows
    list(map(task, blocks)) if is_long else parallel_map(task, blocks)
    return out


def fit_groups(design: Design) -> tuple[Records, np.ndarray]:
    """The fits of each member's groups, and the labels of those that have rows."""
    source, products = design.source, accumulate(design.source)
    groups = products.groups
    assert groups is not None
    if not len(groups):
        refuse_gaps(gaps(source))
    out = _room(design, math.prod(source.batch) * len(groups))
    for part, flat in tiles(source.batch, 1) if len(out.values) else ():
        member = GroupedDesign(design.at(part, np.array([flat.start])), groups)
        member.products, fits = (
            products.picked(flat),
            slice(len(groups) * flat.start, len(groups) * flat.stop),
        )
        _fit_block(member, Records(out.values[fits], out.powers[fits]))
    return out, groups


def _room(design: Design, b: int) -> Records:
    """Field by field, and off the same cache sets."""
    values = np.empty((record_length(design.width, design.degree is not None), b | 8)).T[:b]
    return Records(values, np.zeros((b, design.width + 1), np.int32))


def _shares_x(design: Design) -> bool:
    """Whether all members have the same regressors and weights, and enough work to gain by it."""
    source, q, members = design.source, design.width, math.prod(design.source.batch)
    if members * source.n * q < _FEWEST_SHARED or q < 2:
        return False
    if members == 1:
        return q <= _WIDEST_ALONE and len(source.columns) == 2  # a frame would be copied
    chunk = source.sample()
    *x, y = chunk.columns
    arrays = [a for column in (*x, chunk.weights) if column for a in column[:4] if a is not None]
    repeated = (math.prod(compact(array).shape[: len(source.batch)]) == 1 for array in arrays)
    return y.masked is None and all(repeated)


def _fit_block(design: Design, out: Records) -> Records:
    """Fill in the records of a block of members."""
    if design.is_short and not design.shared:
        hard = _fit_in_cache(design, out.values)
    else:
        hard = _fit_from_products(design, out)
    for chosen, part in design.portions(hard):
        if design.shared and len(hard) > 1:  # most often, their y has gaps or fits closely
            out.put(chosen, _fit_block(part, _room(part, len(chosen))))
        else:
            out.put(chosen, _fit_from_factors(part))
    return out


@quietly
def _fit_from_products(design: Design, out: Records) -> Flags:
    """Flag the members that sums of products do not resolve."""
    if design.shared and (found := preconditioned(design)):
        solution, is_final = found
        design.keep(solution)
        out.put(slice(None), solution.records() if is_final else refine(design, solution, True))
        return np.zeros(1, bool)
    if design.shared:
        solution = solve_shared(design)
    else:
        solution = solve(design.accumulate(False), design.intercept, design.kernels)
    design.keep(solution)
    records, posed = design.records(solution), solution.is_posed()
    out.put(slice(None), records)
    rough = ~solution.is_settled() | design.is_rough(records)
    if design.shared and design.is_short and len(posed) > 1:  # their own kernel refines them faster
        return ~posed | rough
    for chosen, part in design.portions(posed & rough):
        out.put(chosen, refine(part, solution.picked(chosen), False))
    return ~posed


def _fit_in_cache(design: Design, values: Floats) -> Flags:
    """The same for short members, in one kernel, which takes each through all those steps."""
    source, q, b = design.source, design.width, len(values)
    place = Place(design.members, slice(0, b), slice(0, source.n))
    rows = design.read(place if source.batch else None)
    scratch, degree = np.empty(fit_length(q, min(b, 8))), design.degree or 0
    factors = None if degree else np.empty((b, q, q))
    options = degree, design.intercept
    design.kernels.fit_members(*rows.reals(), rows.weights, *options, values, factors, scratch)
    if factors is not None:
        design.factors.append((design.numbers, factors))
    declined = np.isnan(values[:, USED])
    if not any(column.is_wide for column in rows.columns):
        return declined
    near = values[:, TERMS + 2 * q :]  # the means; or a series, its constant and the middle of x
    near = near[:, q : q - 2 : -1] if degree else near[:, :q]
    return declined | design.may_round(near if design.intercept else near + np.inf).any(axis=1)


@quietly
def _fit_from_factors(design: Design) -> Records:
    solution = solve(design.accumulate(True), design.intercept, design.kernels)
    dependent = dependent_columns(solution, design.precisions())
    if design.is_single and not solution.counts.any():
        refuse_gaps(gaps(design.source))
    if design.is_single and dependent.any():
        design.refuse(solution, dependent[0])
    solution.steps[dependent.any(axis=1) | (solution.counts[:, 0] == 0)] = np.nan
    design.keep(solution)
    return refine(design, solution, True)
