"""The result of `curve_fit`."""

import math
import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from fastfit.inputs.arguments import pair_source
from fastfit.inputs.columns import Column, as_column
from fastfit.inputs.frames import named_columns
from fastfit.inputs.source import positions
from fastfit.inputs.tiling import expanded, tiles
from fastfit.inputs.times import Kind, check_kind
from fastfit.kernels import constants as search
from fastfit.regression.inference import t_interval
from fastfit.regression.nonlinear.batches import curves_of
from fastfit.regression.nonlinear.models import Function, Model
from fastfit.regression.nonlinear.predictors import in_units, several, stacked
from fastfit.regression.own_groups import answer_shape, check_by
from fastfit.regression.paired import Unpackable
from fastfit.results import ConfidenceInterval, Result, lazy, stored
from fastfit.tidy import Keys
from fastfit.typing import Count, Data, Field, Flags, Floats, NanPolicy, TimeUnit

# A record starts as a row of `searches` does. Then come the parameters, their errors, and a root of
# their covariance.
_HEAD = search.FREEDOM + 1
_NUDGE = 1e-4  # of a margin of error: the step for the derivatives of a band


def records_of(p: int) -> int:
    """The length of a record."""
    return _HEAD + p * (2 + p)


class ModelFit(Result, Unpackable):
    """y = model(x, *params). It unpacks as (params, cov), as SciPy's result does."""

    _fields = ("params", "cov")
    _shown = ("groups", "names", "params", "stderr", "residual_std", "n", "converged")
    __eq__, __hash__ = object.__eq__, object.__hash__
    model: Function
    names: tuple[str, ...]
    groups: np.ndarray | None
    _records: Floats  # (*batch, record)
    _predictors: int | None
    _x_names: tuple[str, ...]  # of the predictors, if they were a frame's
    _nan_policy: NanPolicy
    _kinds: tuple[Kind, ...]
    _axis: int | None  # where the points lay among the batch axes
    _time_unit: TimeUnit

    def __iter__(self) -> Iterator[Field]:
        """Whoever unpacks does not see `converged`, where SciPy would have raised an error."""
        is_stopped = self._records[..., search.PHASE] == search.STOPPED
        if np.count_nonzero(is_stopped) and np.isfinite(self.params[is_stopped]).any():
            remedy = "try another p0, or keep the result and read its field `converged`"
            warnings.warn(f"curve_fit did not reach a minimum: {remedy}", RuntimeWarning, 2)
        return iter((self.params, self.cov))

    @staticmethod
    def _recorded(searches: Floats, p: int) -> Floats:
        vectors, q = searches[:, search.SEARCH_FIELDS :], p + 1
        root = vectors[:, -q * q :].reshape(-1, q, q)[:, :p, :p].reshape(-1, p * p)
        return np.concatenate([searches[:, :_HEAD], vectors[:, : 2 * p], root], axis=1)

    @stored
    def params(self) -> Floats:
        """In the last axis, in the order of `names`."""
        return self._records[..., _HEAD : _HEAD + len(self.names)]

    @stored
    def stderr(self) -> Floats:
        """The standard errors of `params`; infinite for one that the data do not determine."""
        return self._records[..., _HEAD + len(self.names) : _HEAD + 2 * len(self.names)]

    @property
    def _root(self) -> Floats:
        p = len(self.names)
        return self._records[..., -p * p :].reshape(*self.params.shape, p)

    @lazy
    def cov(self) -> Floats:
        """(..., p, p). The row and column of a parameter that is not determined are infinite."""
        cov, is_free = self._root @ self._root.mT, np.isinf(self.stderr)
        if np.count_nonzero(is_free):
            cov[is_free[..., None] | is_free[..., None, :]] = np.inf
        return cov

    @stored
    def converged(self) -> np.bool_ | Flags:
        """Whether `params` is a stationary point of the sum of squares, within the bounds."""
        return np.asarray(self._records[..., search.PHASE] == search.CONVERGED)

    @stored
    def residual_std(self) -> Field:
        """sqrt(sum(w * residual**2) / degrees of freedom)."""
        return self._records[..., search.COST]

    @stored
    def n(self) -> Count:
        """The number of points that were used."""
        return self._records[..., search.POINTS].astype(np.int64)

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval:
        """Of each of `params`, from its standard error and Student's t."""
        dof = self._records[..., search.FREEDOM, None]
        return t_interval(self.params, self.stderr, dof, confidence_level)

    def predict(self, x: Data, by: Data | None = None) -> Field:
        """The model at x. For a batch, a 1-D x lies along the fit's axis.

        A frame's columns are matched by name. With `by`, each row gets the curve of its own group;
        without, the groups count as a batch.
        """
        return self._at(x, by, self.params)[()]

    @np.errstate(all="ignore")
    def predict_interval(
        self, x: Data, confidence_level: float = 0.95, *, by: Data | None = None
    ) -> ConfidenceInterval:
        """The confidence band of the curve at x, by the delta method."""
        dof = self._records[..., search.FREEDOM, None, None]
        changes = np.asarray(t_interval(0.0, self._root, dof, confidence_level).high)
        curve = self.predict(x, by)
        margin = np.zeros_like(curve)
        for change in _NUDGE * np.moveaxis(changes, -1, 0):
            rise = self._at(x, by, self.params + change) - self._at(x, by, self.params - change)
            margin = np.hypot(margin, rise / (2 * _NUDGE))
        return ConfidenceInterval(curve - margin, curve + margin)

    def _table(self) -> tuple[list[Keys], dict[str, object]]:
        """A row for each parameter."""
        axes = self._origin.axes(np.shape(self.n), self.groups)
        names = ("params", "stderr", "residual_std", "n", "converged")
        return [*axes, {"term": self.names}], {name: getattr(self, name) for name in names}

    def _given(self, x: Data) -> list[Data]:
        """The predictors, in the order of the fit."""
        given = several(x) if self._predictors else [x]
        if self._x_names and (named := named_columns(x, "x")):
            return [given[k] for k in positions(tuple(named), self._x_names, "x")]
        if len(given) != len(self._kinds):
            raise ValueError(f"x must hold {len(self._kinds)} predictors, not {len(given)}")
        return given

    def _points(self, given: list[Data]) -> Sequence[Floats]:
        """In the fit's units and one shape, with NaN where they are masked."""
        columns = [as_column(one, "x", dates=True) for one in given]
        for column, kind in zip(columns, self._kinds, strict=True):
            check_kind(kind, column.kind, "x")
        return np.broadcast_arrays(
            *(
                np.where(c.masked is not None and c.masked, np.nan, in_units(c, self._time_unit))
                for c in columns
            )
        )

    @np.errstate(all="ignore")
    def _at(self, x: Data, by: Data | None, params: Floats) -> Floats:
        check_by(by, self.groups, needed=False)
        given, model = self._given(x), Model(self.model, self._predictors, len(self.names))
        xs = self._points(given)
        if by is None or self.groups is None:
            return self._of_batch(model, xs, params)
        labels = pair_source(given[0], xs[0], by=by, nan_policy=self._nan_policy).labels
        assert labels
        out, points = np.full(xs[0].shape, np.nan), np.array(xs, np.float64)[:, None]
        places = labels.fitted(self.groups, slice(0, len(out)), self._nan_policy)
        rows = np.flatnonzero((places >= 0) & ~np.isnan(points).any(axis=(0, 1)))
        rows = rows[np.argsort(places[rows], kind="stable")]
        for own in np.split(rows, np.flatnonzero(np.diff(places[rows])) + 1) if len(rows) else ():
            out[own] = _curves(model, points[..., own], params[places[own[:1]]])[0]
        return out

    def _of_batch(self, model: Model, xs: Sequence[Floats], params: Floats) -> Floats:
        """Each member's points are moved to the last axis, for the model to get them together."""
        batch = params.shape[:-1]
        given, fits = xs[0].shape, batch
        if batch and self._axis is not None and len(given) in (1, len(batch) + 1):
            fits = (*batch[: self._axis], 1, *batch[self._axis :])
            if len(given) == 1:
                given = (1,) * self._axis + given + (1,) * (len(batch) - self._axis)
        shape = answer_shape([given], fits, self.groups)
        is_shared = np.array((1,) * (len(shape) - len(fits)) + fits) == 1
        order, ends = np.argsort(is_shared, kind="stable"), int((~is_shared).sum())
        moved = [expanded(one.reshape(given), shape).transpose(order) for one in xs]
        out, params = np.empty(moved[0].shape), params.reshape(-1, model.p)
        n = math.prod(out.shape[ends:])
        for part, flat in tiles(out.shape[:ends], curves_of(n)) if out.size else ():
            rows = stacked([Column(one[part].reshape(-1, n)) for one in moved], self._time_unit)
            out.reshape(-1, n)[flat] = _curves(model, rows, params[flat])
        return out.transpose(np.argsort(order))


def _curves(model: Model, x: Floats, params: Floats) -> Floats:
    """(curves, points), for x (predictors, curves, points) and params (curves, p)."""
    kept = np.asarray(~np.isnan(x).any(axis=0) & ~np.isnan(params[:, :1]))
    values = model.evaluator(x, kept, 0)(params.T[:, None], np.arange(len(kept)))
    return np.where(kept, values[0], np.nan)
