"""Principal component analysis."""

import math
from numbers import Integral, Real

import numpy as np

from fastfit.correlation.matrix import CorrelationMatrix
from fastfit.inputs.arguments import table_source
from fastfit.inputs.checks import whole_number
from fastfit.inputs.source import Place, Source
from fastfit.inputs.tiling import CHUNK
from fastfit.projection.components import Fit, PCAResult
from fastfit.projection.gram import gram_fit
from fastfit.projection.spectra import Spectrum, decomposed
from fastfit.states.scale import unscaled
from fastfit.states.scatter import Scatter
from fastfit.states.scatter_chunks import careful_state
from fastfit.states.scatter_matrices import (
    FIT_RESOLUTION,
    check_size,
    rescaled,
    resolves,
    squared_lengths,
)
from fastfit.states.scatter_pass import (
    accumulate_at,
    gaps,
    is_wide,
    kernels_for,
    map_members,
    refuse_gaps,
)
from fastfit.states.scatter_refining import is_beyond_refining, refined
from fastfit.states.scatter_state import ScatterState, freedom, quietly
from fastfit.tidy import Origin
from fastfit.typing import Data, NanPolicy

_SHARE_ROUNDING = 2.0**-44  # a share of the variance that is missed by less counts as reached
_LARGEST_UNIT = 100  # bits: keeps all columns, in one unit, away from the ends of float64


@quietly
def pca(
    X: Data | Scatter | CorrelationMatrix,
    n_components: float | None = None,
    *,
    standardize: bool = False,
    whiten: bool = False,
    frequencies: Data | None = None,
    nan_policy: NanPolicy = "raise",
) -> PCAResult:
    """The principal components of the rows of X.

    Parameters
    ----------
    X : array (..., n, p), frame, Scatter or CorrelationMatrix
        Leading axes form a batch. A result of `corr`, as for a table with gaps, is always
        standardised; negative eigenvalues, which pairs with different rows can give, count as 0.
    n_components : int or float, optional
        A count, or a share of the variance between 0 and 1; by default all min(n, p).
    standardize : bool
        Divide each column by its standard deviation.
    whiten : bool
        Give the scores a variance of 1.
    frequencies : array, optional
        They count rows: 2 means the row twice.
    nan_policy : {"raise", "omit", "propagate"}
        What NaN in a row does.

    Returns
    -------
    PCAResult
        With `components`, `explained_variance`, `transform` and more.

    Examples
    --------
    >>> import fastfit as ff
    >>> fit = ff.pca([[0, 0], [3, 4], [6, 8]], 1)
    >>> print(fit.components.round(3), fit.explained_variance.round(3))
    [[0.6 0.8]] [25.]
    """
    count, share = _count_or_share(n_components)
    if isinstance(X, Scatter):
        refuse_frequencies(frequencies)
        held, nan_policy, origin = X._contents, X.nan_policy, Origin()
        shape, names, groups, state = held.shape, held.names, held.state.groups, held.by_member()
        if not held.p or not all(shape):
            raise ValueError("the state is empty: update it with rows first")
        most = min(held.p, max(state.matrices.shape[-2], math.ceil(state.counts.max())))
        k = _checked(count, most, held.p)
        fit = _of_state(state, k, standardize)
        rows = int(np.count_nonzero(fit.lengths > 0, axis=1).max())
    elif isinstance(X, CorrelationMatrix):
        if frequencies is not None:
            raise TypeError("frequencies cannot go with a correlation matrix")
        shape, names, groups, origin, standardize = (), X.columns, None, X._origin, True
        fit, rows, nan_policy = _of_correlations(X), len(X.r), "omit"
    else:
        if not isinstance(X, Source):
            X = table_source(X, frequencies=frequencies, nan_policy=nan_policy)
        shape, names, groups, origin, nan_policy = X.batch, X.names, None, X.origin, X.nan_policy
        fit, rows = _of_source(X, count, standardize), _rows_with_frequency(X)
    if not shape and math.isnan(fit.unit[0]) and np.isnan(freedom(fit.n, 1)):
        remedy = ": frequencies count rows, so scale them up" if rows > 1 else ""
        raise ValueError(f"pca needs more than one row, but X has {fit.n[0]:g} to use{remedy}")
    fit = _trimmed(fit, count, share, rows)
    n, centres, lengths, components, total, unit, scale = (
        array.reshape(shape + array.shape[1:]) for array in fit
    )
    return PCAResult(
        groups=groups, columns=names, scale=scale if standardize else None, components=components,
        whiten=bool(whiten), _n=n, _centres=centres, _lengths=lengths, _total=total, _unit=unit,
        _nan_policy=nan_policy, _origin=origin,
        _of_ranks=isinstance(X, CorrelationMatrix) and X.method == "spearman",
    )  # fmt: skip


def _of_source(source: Source, count: int | None, standardize: bool) -> Fit:
    """Members are solved as soon as they are summed, while their matrices are in the cache."""
    members, n, p, wide = math.prod(source.batch), source.n, source.p, is_wide(source)
    most = p if source.frequencies is not None and not wide else min(p, max(n, 1))
    k, kernels = _checked(count, most, p), kernels_for(source)
    check_size(1, 1, n if wide else p)

    def fitted(places: list[Place]) -> Fit:
        if wide:  # from the products of the rows if those resolve k components, else from the rows
            place = places[0]._replace(rows=slice(0, n))
            if fit := gram_fit(source, place, k, standardize):
                return fit
            state = careful_state(source.chunk(place), kernels, True, False, short=True)
            return _of_state(state, k, standardize)
        hopeless = k == p and is_beyond_refining(source, kernels, FIT_RESOLUTION)
        state = accumulate_at(source, places, kernels, factored=hopeless)
        if fit := _finalized(state, k, standardize):
            return fit
        if not resolves(state.matrices, FIT_RESOLUTION):
            found = refined(source, state, FIT_RESOLUTION)
            state = found or accumulate_at(source, places, kernels, factored=True)
        return _of_state(state.as_factors(short=True), k, standardize)

    if members == 1:
        (fit,) = map_members(source, fitted)
    else:
        shapes = (), (2, p), (k,), (k, p), (), (), (p * bool(standardize),)
        fit = Fit(*(np.empty((members, *shape)) for shape in shapes))

        def fill(places: list[Place]) -> None:
            for array, part in zip(fit, fitted(places), strict=True):
                array[places[0].flat] = part

        if members:
            map_members(source, fill)
    if not fit.n.any():
        refuse_gaps(gaps(source))
    return fit


def _of_correlations(matrix: CorrelationMatrix) -> Fit:
    """Pairs with different rows can contradict each other, and give negative eigenvalues. Those
    become 0, which leaves the positive semidefinite matrix nearest in the Frobenius norm."""
    r, centres, deviations, n = matrix._whole()
    values, vectors = np.linalg.eigh(r)
    values[values <= len(r) * np.finfo(float).eps * values[-1]] = 0
    spectrum = Spectrum(np.sqrt(values[None, ::-1]), vectors.T[None, ::-1].copy())
    total = np.sqrt(values.sum(keepdims=True))
    return Fit.of(spectrum, n, centres[None], total, np.ones(1), deviations[None])


def _of_state(state: ScatterState, k: int, standardize: bool) -> Fit:
    """Factors always give k components."""
    return _finalized(state, k, standardize) or _of_state(state.as_factors(), k, standardize)


def _finalized(state: ScatterState, k: int, standardize: bool) -> Fit | None:
    """The first k components; None if the state is products that do not give them."""
    factored, matrices = state.factored, state.matrices[:, 0]
    exponents = None if state.exponents is None else state.exponents[:, 0]
    squares, unit = squared_lengths(matrices, factored), None
    total = np.sqrt(np.einsum("bi->b", np.sign(squares) if standardize else squares))
    if standardize:
        units = np.where(squares == 0, 0, 1 / np.sqrt(squares))[:, None]
        matrices = matrices * (units if factored else units * units.mT)
    elif exponents is not None:  # the columns go into one unit, where only factors have room
        if not factored:
            return None
        unit = exponents.max(axis=1).clip(-_LARGEST_UNIT, _LARGEST_UNIT)
        matrices = rescaled(matrices, exponents - unit[:, None], factored=True)
        total = np.where(np.isnan(total), np.nan, np.hypot.reduce(matrices, axis=(1, 2)))
    if math.isnan(total.sum()):
        matrices = np.where(np.isnan(total)[:, None, None], 0, matrices)
    if (spectrum := decomposed(matrices, k, factored, in_range=unit is None)) is None:
        return None
    n, columns = state.counts[:, 0], np.sqrt(squares) if standardize else None
    divisors = freedom(n, 1) if state.counts is state.weights else state.divisors(1)
    fit = Fit.of(spectrum, n, state.means[:, 0], total, divisors, columns)
    if standardize and exponents is not None:
        return fit._replace(scale=unscaled(fit.scale, exponents * (squares > 0)))
    return fit if unit is None else fit._replace(unit=unscaled(fit.unit, unit))


def _trimmed(fit: Fit, count: int | None, share: float | None, rows: int) -> Fit:
    """Skipped rows lower the number of components; fractional frequencies of `rows` do not."""
    _, found, p = fit.components.shape
    k = _checked(count, min(found, max(rows, math.ceil(fit.n.max(initial=1)))), p)
    if share is not None:
        reached = np.cumsum(np.square(fit.lengths / fit.total[:, None]), axis=1)
        short = np.count_nonzero(reached < share - _SHARE_ROUNDING, axis=1)
        k = min(k, 1 + int(short.max(initial=0)))
    if k == found:
        return fit
    return fit._replace(lengths=fit.lengths[:, :k], components=fit.components[:, :k].copy())


def _rows_with_frequency(source: Source) -> int:
    """The most rows of any member whose frequency is given and not 0, as far as p."""
    if source.frequencies is None:
        return 0
    given, rows = source._replace(columns=(source.frequencies,)), np.zeros(math.prod(source.batch))
    for place in given.places(max(CHUNK // max(source.n, 1), 1), CHUNK):
        if rows[place.flat].min(initial=source.p) < source.p:
            rows[place.flat] += np.count_nonzero(
                given.chunk(place).columns[0].values, axis=-1
            ).ravel()
    return int(rows.max(initial=0))


def refuse_frequencies(frequencies: Data | None) -> None:
    if frequencies is not None:
        raise TypeError("frequencies cannot go with a state: pass them to its update()")


def _count_or_share(n_components: object) -> tuple[int | None, float | None]:
    if n_components is None:
        return None, None
    if isinstance(n_components, int | Integral):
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
