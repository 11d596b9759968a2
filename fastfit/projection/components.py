"""The result of a principal component analysis: its fields and scores."""

from itertools import count
from typing import NamedTuple

import numpy as np

from fastfit.backends import select
from fastfit.inputs.source import Names
from fastfit.projection.spectra import Spectrum
from fastfit.results import Result, lazy, stored
from fastfit.states.applying import Map
from fastfit.states.scatter_state import as_counts, quietly
from fastfit.tidy import Keys, unused
from fastfit.typing import Count, Data, Field, Floats, NanPolicy


class Fit(NamedTuple):
    """The arrays of a result, for a flat batch."""

    n: Floats
    centres: Floats
    lengths: Floats
    components: Floats
    total: Floats  # the length of all deviations
    unit: Floats  # what turns lengths into standard deviations
    scale: Floats  # (b, p), or (b, 0) unless standardised

    @classmethod
    def of(
        cls, spectrum: Spectrum, n: Floats, centres: Floats, total: Floats, divisors: Floats,
        columns: Floats | None,
    ) -> "Fit":  # fmt: skip
        """Fix signs and mark degenerate members. `columns` are lengths that were divided out."""
        (lengths, axes), roots = spectrum, np.sqrt(divisors)
        select(axes.size).orient(axes.reshape(-1, axes.shape[-1]))
        if columns is None:
            fit = cls(n, centres, lengths, axes, total, 1 / roots, np.empty((len(n), 0)))
        else:
            scale = np.where(columns == 0, 1, columns / roots[:, None])
            fit = cls(n, centres, lengths, axes, total, np.ones(len(n)), scale)
        if (usable := total / roots < np.inf).all():
            return fit
        for array in fit[2:]:
            array[~usable] = np.nan
        return fit._replace(centres=np.where(n[:, None, None] > 0, centres, np.nan))


def with_directions(
    axes: list[Keys], fields: dict[str, object], title: str, directions: Floats, names: Names
) -> tuple[list[Keys], dict[str, object]]:
    """A table with a row for each direction (..., k, p), counted from 1, and its entries."""
    for name, values in zip(names or count(), np.moveaxis(directions, -1, 0), strict=False):
        fields[unused(str(name), fields)] = values
    return [*axes, {title: 1 + np.arange(directions.shape[-2])}], fields


class PCAResult(Result):
    """Principal components. For a batch, or a state with groups, those axes come first."""

    _shown = (
        "groups", "columns", "n", "mean", "scale", "components", "explained_variance",
        "explained_variance_ratio",
    )  # fmt: skip

    groups: np.ndarray | None = None
    columns: Names = None
    scale: Floats | None = None  # what `standardize` divided each column by
    components: Floats  # (k, p), orthonormal rows
    whiten: bool
    _n: Field
    _centres: Floats
    _lengths: Floats  # times _unit: the standard deviation along each component
    _total: Field  # times _unit: the root of the total variance
    _unit: Field
    _nan_policy: NanPolicy
    _of_ranks = False

    @stored
    def n(self) -> Count | Field:
        """The number of rows."""
        return as_counts(self._n)

    @stored
    def mean(self) -> Floats:
        """(p,)"""
        return self._centres[..., 0, :]

    @property
    def _deviations(self) -> Floats:
        return self._lengths * np.asarray(self._unit)[..., None]

    @lazy
    def explained_variance(self) -> Floats:
        """(k,): the variance along each component, with divisor n - 1."""
        return np.square(self._deviations)

    @lazy
    def explained_variance_ratio(self) -> Floats:
        """(k,): the share of the total variance; NaN for constant data."""
        return np.square(self._lengths / np.asarray(self._total)[..., None])

    @lazy
    def _forward(self) -> Map:
        if self._of_ranks:
            raise TypeError("components of Spearman's r give no scores: use corr of ranked columns")
        # Fractions and exponents apart: the reciprocal of a deviation may be out of range.
        axes, powers = np.frexp(self.components.mT)
        divisors = [] if self.scale is None else [self.scale[..., None]]
        if self.whiten:  # a component without variance scores 0
            lengths = np.where(self._lengths == 0, np.inf, self._lengths)
            divisors += [lengths[..., None, :], np.asarray(self._unit)[..., None, None]]
        for fractions, exponents in map(np.frexp, divisors):
            axes, powers = axes / fractions, powers - exponents
        largest = powers.max(axis=-1, where=axes != 0, initial=-2000)
        shifts = np.where((np.abs(largest) > 900) & axes.any(axis=-1), largest, 0)
        axes, scales = np.ldexp(axes, powers - shifts[..., None]), -shifts if shifts.any() else None
        return Map(self._centres, axes, self.columns, self._nan_policy, "X", None, scales, True)

    def _table(self) -> tuple[list[Keys], dict[str, object]]:
        """A row for each component, with its loadings under the names of the columns."""
        names = ("n", "explained_variance", "explained_variance_ratio")
        axes, fields = super()._table()[0], {name: getattr(self, name) for name in names}
        return with_directions(axes, fields, "component", self.components, self.columns)

    def transform(self, X: Data) -> Floats:
        """The scores (..., n, k) of the rows of X."""
        return self._forward(X)

    @quietly
    def inverse_transform(self, scores: Data) -> Floats:
        """The rows (..., n, p) that scores stand for."""
        axes = self.components * self._deviations[..., None] if self.whiten else self.components
        if self.scale is not None:
            axes = axes * self.scale[..., None, :]
        origin = np.zeros((*axes.shape[:-2], 2, axes.shape[-2]))
        return Map(origin, axes, None, self._nan_policy, "scores", self.mean)(scores)
