"""Principal component analysis."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from fastfit.backends import Kernels, select
from fastfit.inputs.checks import NAN_POLICIES, whole_number
from fastfit.inputs.rows import Table
from fastfit.inputs.tables import as_table, frame_slabs
from fastfit.inputs.tiling import compact
from fastfit.projection.components import PCAResult
from fastfit.projection.gram import wide_fit
from fastfit.projection.shortcut import small_pca
from fastfit.projection.spectra import Spectrum, of_factors, of_products
from fastfit.projection.wide import Centring, is_wide, row_weights
from fastfit.states.scatter import Scatter
from fastfit.states.scatter_reading import kernels_for, map_blocks, read_block
from fastfit.states.scatter_sums import (
    FIT_RESOLUTION,
    Sums,
    check_size,
    freedom,
    quietly,
    resolves,
    scaled,
    squared_lengths,
)


class _Fit(NamedTuple):
    """The arrays of a result, for a flat batch."""

    n: np.ndarray
    centres: np.ndarray
    lengths: np.ndarray
    components: np.ndarray
    total: np.ndarray
    unit: np.ndarray  # what turns lengths into standard deviations
    scale: np.ndarray | None


def pca(
    X: Any,
    n_components: float | None = None,
    *,
    standardize: bool = False,
    whiten: bool = False,
    frequencies: Any = None,
    nan_policy: str = "raise",
) -> PCAResult:
    """The principal components of the rows of X: an array (..., n, p), a frame or a `Scatter`.

    `n_components` is a count, or a share of the variance between 0 and 1; by default all
    min(n, p). `standardize` divides each column by its standard deviation, and `whiten` gives
    the scores a variance of 1. `frequencies` count rows: 2 means the row twice.
    """
    (count, share), whiten = _count_or_share(n_components), bool(whiten)
    plain = frequencies is None and share is None and not standardize
    if plain and nan_policy in NAN_POLICIES and (small := small_pca(X, count, whiten, nan_policy)):
        return small
    return _planned(X, count, share, standardize, whiten, frequencies, nan_policy)


@quietly
def _planned(
    X: Any, count: int | None, share: float | None, standardize: bool, whiten: bool,
    frequencies: Any, nan_policy: str,
) -> PCAResult:  # fmt: skip
    if slabs := frame_slabs(X, frequencies):
        X = Scatter(nan_policy=nan_policy)._update_by_slabs(X, slabs, {"frequencies": frequencies})
        frequencies = None
    if isinstance(X, Scatter):
        refuse_frequencies(frequencies)
        held, nan_policy = X._contents, X.nan_policy
        shape, p, names, groups = held.shape, held.p, held.names, held.sums.groups
        if not p or not all(shape):
            raise ValueError("the state is empty: update it with rows first")
        sums = held.by_member()
        fit = _from_sums(sums, sums.as_factors, _checked(count, p, p), standardize, select(p * p))
        rows = np.count_nonzero(fit.lengths > 0, axis=1).max()
    else:
        table = as_table(X, frequencies=frequencies, nan_policy=nan_policy)
        shape, p, names, groups, rows = table.batch, table.p, table.names, None, table.n
        most = p if table.frequencies is not None and not is_wide(table) else min(p, max(rows, 1))
        fit = _from_table(table, _checked(count, most, p), standardize)
        given = table.frequencies
        rows = (
            0 if given is None else min(p, np.count_nonzero(compact(given.values), axis=-2).max())
        )
    if not shape and np.isnan(freedom(fit.n[0], 1)):
        remedy = ": frequencies count rows, so scale them up" if rows > 1 else ""
        raise ValueError(f"pca needs more than one row, but X has {fit.n[0]:g} to use{remedy}")
    # Skipped rows lower the number of components; fractional frequencies do not.
    k = fit.lengths.shape[1]
    if shape or fit.n[0] < k:
        k = _checked(count, min(k, max(rows, math.ceil(fit.n.max(initial=1)))), p)
    if share is not None:
        reached = np.cumsum(np.square(fit.lengths / fit.total[:, None]), axis=1)
        k = min(k, 1 + int(np.count_nonzero(reached < share - 2.0**-44, axis=1).max(initial=0)))
    if k < fit.lengths.shape[1]:
        fit = fit._replace(lengths=fit.lengths[:, :k], components=fit.components[:, :k].copy())
    n, centres, lengths, components, total, unit, scale = (
        None if array is None else array.reshape(shape + array.shape[1:]) for array in fit
    )
    return PCAResult(
        groups=groups, columns=names, _n=n, scale=scale, components=components, whiten=whiten,
        _centres=centres, _lengths=lengths, _total=total, _unit=unit, _nan_policy=nan_policy,
    )  # fmt: skip


def refuse_frequencies(frequencies: Any) -> None:
    if frequencies is not None:
        raise TypeError("frequencies cannot go with a state: pass them to its update()")


def _count_or_share(n_components: Any) -> tuple[int | None, float | None]:
    if n_components is None:
        return None, None
    if type(n_components) is int and n_components > 0:  # ten times quicker than the checks below
        return n_components, None
    if isinstance(n_components, Integral):
        return whole_number(n_components, "n_components"), None
    if not isinstance(n_components, Real) or not 0 < float(n_components) < 1:
        raise (ValueError if isinstance(n_components, Real) else TypeError)(
            "n_components must be a whole number, or a share of the variance above 0 and "
            f"below 1, not {n_components!r}"
        )
    return None, float(n_components)


def _checked(count: int | None, most: int, p: int) -> int:
    if count is not None and count > most:
        limit = "columns" if most == p else "rows"
        raise ValueError(f"n_components must be at most {most}, the number of {limit}, not {count}")
    return count or most


def _from_table(table: Table, k: int, standardize: bool) -> _Fit:
    kernels, members, p, wide = kernels_for(table), math.prod(table.batch), table.p, is_wide(table)
    check_size(1, 1, min(p, table.n) if wide else p)

    def fitted(block: Table) -> _Fit:
        if wide:
            return _from_wide(block, k, standardize, kernels)
        sums = read_block(block, kernels)

        def factors() -> Sums:
            if resolves(sums.matrices, FIT_RESOLUTION):
                return sums.as_factors()
            return read_block(block, kernels, factored=True)

        return _from_sums(sums, factors, k, standardize, kernels)

    if members == 1:
        return fitted(table)
    shapes = [(), (2, p), (k,), (k, p), (), (), (p,) if standardize else None]
    arrays: list[Any] = [None if s is None else np.empty((members, *s)) for s in shapes]
    whole = _Fit(*arrays)

    def fill(block: Table, place: slice) -> None:
        for array, part in zip(whole, fitted(block), strict=True):
            if array is not None:
                array[place] = part

    if members:
        map_blocks(table, fill)
    return whole


def _from_sums(
    sums: Sums, factors: Callable[[], Sums], k: int, standardize: bool, kernels: Kernels
) -> _Fit:
    """Straight from the products if they resolve k components, else from factors()."""
    spectrum, shift = None, None
    if not sums.factored and (standardize or sums.exponents is None):
        matrices, squares, total = _prepared(sums, standardize)
        spectrum = of_products(matrices, k, kernels)
    if spectrum is None:
        sums = factors()
        matrices, squares, total = _prepared(sums, standardize)
        if sums.exponents is not None and not standardize:
            exponents = sums.exponents[:, 0]
            shift = np.clip(exponents.max(axis=1), -100, 100)  # away from the ends of float64
            matrices = scaled(matrices, exponents - shift[:, None], factored=True)
            total = np.where(np.isnan(total), np.nan, np.hypot.reduce(matrices, axis=(1, 2)))
        spectrum = of_factors(matrices, k, kernels, extreme=shift is not None)
    columns = np.sqrt(squares) if standardize else None
    n = sums.counts[:, 0]
    divisors = freedom(n, 1) if sums.counts is sums.weights else sums.divisors(1)
    fit = _finished(spectrum, n, divisors, sums.means[:, 0], total, columns, kernels)
    if fit.scale is not None and sums.exponents is not None:
        return fit._replace(scale=np.ldexp(fit.scale, sums.exponents[:, 0] * (squares > 0)))
    return fit if shift is None else fit._replace(unit=np.ldexp(fit.unit, shift))


def _prepared(sums: Sums, standardize: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The matrices to decompose, their diagonals before standardising, and their total lengths.

    A member that is not finite has a matrix of zeros and a total of NaN.
    """
    matrices = sums.matrices[:, 0]
    squares = squared_lengths(matrices, sums.factored)
    total = np.sqrt(np.einsum("bi->b", np.sign(squares) if standardize else squares))
    if standardize:
        units = np.where(squares == 0, 0, 1 / np.sqrt(squares))
        matrices = matrices * (
            units[:, None] if sums.factored else units[:, None] * units[..., None]
        )
    if math.isnan(total.sum()):
        matrices = np.where(np.isnan(total)[:, None, None], 0, matrices)
    return matrices, squares, total


def _from_wide(table: Table, k: int, standardize: bool, kernels: Kernels) -> _Fit:
    weights = row_weights(table)
    wide, n = wide_fit(Centring(table, weights), k, standardize, kernels), weights.sum(axis=1)
    fit = _finished(wide.spectrum, n, freedom(n, 1), wide.means, wide.total, wide.columns, kernels)
    if wide.powers is None:
        return fit
    if fit.scale is None:
        return fit._replace(unit=np.ldexp(fit.unit, wide.powers[:, 0]))
    return fit._replace(scale=np.ldexp(fit.scale, wide.powers * (wide.columns != 0)))


def _finished(
    spectrum: Spectrum, n: np.ndarray, divisors: np.ndarray, centres: np.ndarray,
    total: np.ndarray, columns: np.ndarray | None, kernels: Kernels,
) -> _Fit:  # fmt: skip
    """Fix signs and mark degenerate members. `columns` are the lengths that were divided out."""
    lengths, axes = spectrum
    kernels.orient(axes.reshape(-1, axes.shape[-1]))
    roots = np.sqrt(divisors)
    if columns is None:
        fit = _Fit(n, centres, lengths, axes, total, 1 / roots, None)
    else:
        scale = np.where(columns == 0, 1, columns / roots[:, None])
        fit = _Fit(n, centres, lengths, axes, total, np.ones(len(n)), scale)
    usable = total / roots < np.inf
    if usable.all():
        return fit
    for array in fit[2:]:
        if array is not None:
            array[~usable] = np.nan
    return fit._replace(centres=np.where(n[:, None, None] > 0, centres, np.nan))
