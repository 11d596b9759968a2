"""y = a * exp(rate * u) + c by least squares on y itself, with u = x or log x."""

import math
from typing import Self

import numpy as np

from fastfit import double_double
from fastfit.backends import parallel_map, select
from fastfit.inputs.columns import Column
from fastfit.inputs.tiling import compact, expanded
from fastfit.inputs.times import Kind, tick_length
from fastfit.kernels import constants as row
from fastfit.kernels.constants import LAW_FIELDS, LAW_ROOT
from fastfit.regression.centres import deviations, log_deviations
from fastfit.regression.inference import t_interval
from fastfit.regression.nonlinear.batches import Batch, Curves, as_rows
from fastfit.regression.nonlinear.predictors import in_units
from fastfit.regression.paired import PairResult, Pairs
from fastfit.results import lazy
from fastfit.states.pairs import FitOptions, PairState
from fastfit.states.pairs.coordinates import LOG_BITS
from fastfit.states.scale import hypot
from fastfit.typing import Count, Data, Field, Flags, Floats

_ORIGIN = LAW_FIELDS  # a record's one further field: what was taken off u


class Law(PairResult):
    """It answers as the line through the logarithms of y - c would."""

    factor: Field  # y - c at the anchor
    slope: Field
    offset: Field
    has_offset: bool
    converged: np.bool_ | Flags
    n: Count
    groups: np.ndarray | None
    _records: Floats  # (LAW_FIELDS + 1, *batch)
    _kinds: tuple[Kind, ...]

    @classmethod
    def fitted(cls, pairs: Pairs, options: FitOptions, has_offset: bool) -> Self:
        source, axes = pairs.source(options)
        curves = Curves(source, len(axes))
        shape, records = curves.shape, np.zeros((math.prod(curves.shape), LAW_FIELDS + 1))
        kernel, log_x = select(math.prod(source.shape)).fit_laws, "x" in options.log

        @np.errstate(all="ignore")
        def fit(batch: Batch) -> None:
            (x, ys), kept, roots = curves.read(batch)
            y = as_rows(in_units(ys, options.time_unit))
            if options.nonpositive == "omit":
                kept &= ~((y <= 0) | (log_x and x.reals() <= 0))
                roots[~kept] = 0
            elif log_x and (kept & (x.reals() < 0)).any():
                remedy = "a power law needs x >= 0; nonpositive='omit' skips the other pairs"
                source.refuse(lambda values: values < 0, remedy, ["x"])
            if source.weights is not None:
                roots /= np.fmax.reduce(roots, axis=1, initial=np.finfo(float).tiny, keepdims=True)
            found = np.empty((len(y), LAW_FIELDS + 1))
            u, found[:, _ORIGIN:] = _abscissae(x, kept, options)
            kernel(as_rows(u), y, roots, has_offset, found)
            records[batch.members] = found

        parallel_map(fit, curves.batches)
        if keepdims := pairs.keepdims and curves.groups is None:
            shape = np.expand_dims(np.broadcast_to(0, shape), axes).shape
        fields = records.T.reshape(LAW_FIELDS + 1, *shape)
        return cls(
            factor=fields[row.LAW_FACTOR],
            slope=fields[row.LAW_RATE],
            offset=fields[row.LAW_OFFSET],
            has_offset=has_offset,
            converged=fields[row.LAW_CONVERGED] == 1,
            n=fields[row.LAW_POINTS].astype(np.int64),
            groups=curves.groups,
            _records=fields,
            _kinds=source.kinds,
            _axis=axes[0] if len(axes) == 1 else None,
            _keepdims=keepdims,
            _time_unit=options.time_unit,
            _nan_policy=options.nan_policy,
            _origin=source.origin,
        )

    @lazy
    def _state(self) -> PairState:
        """All that `_along_x` asks for: the centre of u, which is the anchor, and its spread."""
        table = np.ones((row.LINE_FIELDS, *self._records.shape[1:]))
        anchor = self._records[row.LAW_ANCHOR], 0.0
        table[row.X], table[row.X_LOW] = double_double.add((self._records[_ORIGIN], 0.0), anchor)
        table[row.SXX] = self._records[row.LAW_SPAN] ** 2
        return PairState(table, None, self.groups, self._kinds)

    @property
    def _dof(self) -> Field:
        return np.maximum(self.n - 2.0 - self.has_offset, 0)

    @lazy
    def intercept(self) -> Field:
        anchor = self._records[_ORIGIN] + self._records[row.LAW_ANCHOR]
        return np.asarray(np.log(np.abs(self.factor)) - self.slope * anchor)

    @lazy
    def stderr(self) -> Field:
        return np.asarray(np.hypot.reduce(self._records[LAW_ROOT + 1 : LAW_FIELDS : 3]))

    @lazy
    def offset_stderr(self) -> Field:
        return np.asarray(np.hypot.reduce(self._records[LAW_ROOT + 2 : LAW_FIELDS : 3]))

    def _curve(
        self, x: Data, confidence_level: float | None, log: str, *, by: Data | None = None
    ) -> list[Floats]:
        """The law at x, or the two edges of its band, by the delta method."""
        fields = [self.factor, self.slope, self.offset]
        if confidence_level is not None:
            root = self._records[LAW_ROOT:LAW_FIELDS]
            fields += list(np.asarray(t_interval(0.0, root, self._dof, confidence_level).high))

        def at(
            out: list[Floats], u: Floats, factor: Floats, rate: Floats, c: Floats, *root: Floats
        ) -> None:
            growth = np.exp(rate * u)
            if not root:
                np.add(factor * growth, c, out=out[0])
                return
            u, scale = np.where(growth > 0, u, 0.0), growth if self.has_offset else 1 / factor
            changes = zip(root[::3], root[1::3], root[2::3], strict=True)
            margin = hypot(*(scale * (da + factor * u * db) + dc for da, db, dc in changes))
            for edge, side in zip(out, (-1, 1), strict=True):
                if self.has_offset:
                    edge[...] = factor * growth + c + side * margin
                else:
                    edge[...] = factor * growth * np.exp(side * np.sign(factor) * margin)

        answers = 1 if confidence_level is None else 2
        return list(self._along_x(x, "x" in log, at, *fields, answers=answers, by=by))


def _abscissae(x: Column, kept: Flags, options: FitOptions) -> tuple[Floats, Floats | float]:
    """u less an origin for each curve, which keeps the digits of long integers and close x."""
    log_x, shape = "x" in options.log, x.shape
    if x.is_real and not log_x:
        return x.values, 0.0
    x, tick = x.map(compact), tick_length(x.values.dtype, options.time_unit)
    values = x.reals()
    is_kept = True if kept.all() else kept
    values = values if is_kept is True else expanded(values, shape)
    high = np.fmax.reduce(values, 1, np.float64, keepdims=True, initial=-np.inf, where=is_kept)
    if not log_x:
        return expanded(deviations(x, (high * tick[0], np.zeros(1)), tick), shape), high * tick[0]
    low = np.fmin.reduce(values, 1, np.float64, keepdims=True, initial=np.inf, where=is_kept)
    origin = np.log(high * tick[0])
    is_narrow = bool((np.log(high / low) * 2.0**LOG_BITS < abs(origin)).any())
    return expanded(log_deviations(x, (origin, np.zeros(1)), tick, is_narrow), shape), origin
