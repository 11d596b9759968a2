"""curve_fit: the model is evaluated here, and a kernel tells where to evaluate it next."""

import math

import numpy as np

from fastfit.backends import parallel_map, select
from fastfit.inputs.arguments import pair_source, reduced_axes
from fastfit.inputs.checks import NAN_POLICIES, check_choice
from fastfit.inputs.frames import named_columns
from fastfit.inputs.source import Source
from fastfit.inputs.times import TIME_UNITS
from fastfit.kernels import constants as search
from fastfit.regression.nonlinear.batches import Batch, Curves, as_rows
from fastfit.regression.nonlinear.models import Function, Model, parameter_names
from fastfit.regression.nonlinear.predictors import in_units, predictors_of, stacked
from fastfit.regression.nonlinear.results import ModelFit, records_of
from fastfit.typing import Axis, Data, Flags, Floats, NanPolicy, TimeUnit

_VALUES = 1 << 16  # of the model at a time: they stay in cache, and threads seldom want the GIL
_NO_VALUES = np.empty((0, 0, 0))


def curve_fit(
    model: Function,
    x: Data,
    y: Data,
    p0: Data | None = None,
    *,
    bounds: tuple[Data, Data] | None = None,
    weights: Data | None = None,
    axis: Axis = 0,
    by: Data | None = None,
    nan_policy: NanPolicy = "propagate",
    time_unit: TimeUnit = "s",
) -> ModelFit:
    """Fit y = model(x, a, b, ...) by least squares, to each series along `axis` or each group.

    Parameters
    ----------
    model
        The function that SciPy's `curve_fit` takes.
    x, y
        As in `linregress`. Several predictors are a tuple of such x, or an array with one more
        axis in front; the model gets them as x[0], x[1], ...
    p0
        One start (p,), or one for each member (..., p). By default ones, or a point within bounds.
    bounds
        (low, high), each a number or one for each parameter.
    weights, axis, by, nan_policy, time_unit
        As in `linregress`. Weights are 1 / variance.

    Returns
    -------
    ModelFit
        It unpacks as (params, cov). A curve that cannot be fitted has NaN, and spares the rest.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.arange(8.0)
    >>> fit = curve_fit(lambda x, top, half: top * x / (half + x), x, 6 * x / (2 + x))
    >>> fit.names, fit.params.round(6).tolist(), bool(fit.converged)
    (('top', 'half'), [6.0, 2.0], True)
    """
    check_choice(nan_policy, "nan_policy", NAN_POLICIES)
    check_choice(time_unit, "time_unit", TIME_UNITS)
    start = None if p0 is None else _numbers(p0, "p0")
    names = parameter_names(model, None if start is None else start.shape[-1])
    limits, p = _limits(bounds, names), len(names)
    xs, predictors = predictors_of(x, y, axis)
    source, *others = [
        pair_source(one, y, weights=weights, by=by, axis=axis, nan_policy=nan_policy) for one in xs
    ]
    source = _joined(source, others) if others else source
    axes = reduced_axes(axis, len(source.shape))
    if by is None and (n := math.prod(source.shape[-len(axes) :])) < p:
        raise ValueError(f"{p} parameters need as many points, but y has {n} along axis={axis}")
    curves, function = Curves(source, len(axes)), Model(model, predictors, p)
    starts = _starts(start, limits, curves.shape)
    records = np.empty((len(starts), records_of(p)))

    def read(batch: Batch) -> tuple[Floats, Flags, Floats, Floats]:
        (*xs, ys), kept, roots = curves.read(batch)
        return stacked(xs, time_unit), kept, as_rows(in_units(ys, time_unit)), roots

    def fit(batch: Batch) -> None:
        records[batch.members] = _search(function, *read(batch), starts[batch.members], limits)

    with np.errstate(all="ignore"):
        if function.formula or function.prepare((read(b)[:2] for b in curves.batches), starts):
            parallel_map(fit, curves.batches)
        else:
            for batch in curves.batches:
                fit(batch)
    return ModelFit(
        model=model,
        names=names,
        groups=curves.groups,
        _records=records.reshape(*curves.shape, records.shape[1]),
        _predictors=predictors,
        _x_names=tuple(named_columns(x, "x") or ()) if predictors else (),
        _nan_policy=nan_policy,
        _kinds=source.kinds[:-1],
        _axis=axes[0] if len(axes) == 1 else None,
        _time_unit=time_unit,
        _origin=source.origin,
    )


def _search(
    model: Model, x: Floats, kept: Flags, y: Floats, roots: Floats, starts: Floats, bounds: Floats
) -> Floats:
    """The records of some curves, when the search of each has come to its end."""
    (m, p), n, step = starts.shape, y.shape[1], select(0).step_curves
    q, head = p + 1, search.SEARCH_FIELDS
    searches = np.zeros((m, head + search.SEARCH_VECTORS * p + q * q))
    searches[:, head : head + p] = starts
    trials, phases = np.empty((p, p + q, m)), searches[:, search.PHASE]
    rest = y, roots, bounds, searches, trials, np.empty(q * (4 * q + 22 + search.CURVE_BLOCK) + 8)
    step(_NO_VALUES, np.arange(m), *rest)
    for phase, sides in (search.ONE_SIDED, 1), (search.TWO_SIDED, 2):
        evaluate, points = model.evaluator(x, kept, sides), trials[:, : 1 + sides * p]
        at_a_time = max(_VALUES // (points.shape[1] * n or 1), 1)
        while len(moving := (phases == phase).nonzero()[0]):
            for first in range(0, len(moving), at_a_time):
                curves = moving[first : first + at_a_time]
                staying = count = len(curves)
                while staying == count:  # their data are in cache
                    staying = step(evaluate(points.take(curves, 2), curves), curves, *rest)
    return ModelFit._recorded(searches, p)


def _joined(first: Source, others: list[Source]) -> Source:
    """The predictors and then y, from a source of pairs for each."""
    if any(one.shape != first.shape for one in others):
        raise ValueError("each predictor must have the shape of y, or lie along its axis")
    columns = (first.columns[0], *(one.columns[0] for one in others), first.columns[1])
    return first._replace(columns=columns, titles=("x",) * len(others) + first.titles)


def _numbers(value: Data, name: str) -> Floats:
    try:
        return np.array(value, np.float64, copy=None, ndmin=1)
    except (TypeError, ValueError):
        raise TypeError(
            f"{name} must hold numbers, in the order of the model's parameters"
        ) from None


def _limits(bounds: tuple[Data, Data] | None, names: tuple[str, ...]) -> Floats:
    """(2, p)."""
    limits = np.empty((2, len(names)))
    limits[0], limits[1] = -np.inf, np.inf
    if bounds is None:
        return limits
    try:
        low, high = (bounds.lb, bounds.ub) if hasattr(bounds, "lb") else bounds  # type: ignore[attr-defined]
        limits[0], limits[1] = _numbers(low, "bounds"), _numbers(high, "bounds")
    except (TypeError, ValueError):
        raise ValueError(
            f"bounds must be (low, high), each a number or one for each of {names}, not {bounds!r}"
        ) from None
    if not (is_ordered := limits[0] < limits[1]).all():
        raise ValueError(
            f"the low bound of {names[is_ordered.argmin()]!r} must be below its high one; "
            "for no bound pass -np.inf or np.inf, and to fix a parameter make it a constant"
        )
    return limits


def _starts(start: Floats | None, limits: Floats, shape: tuple[int, ...]) -> Floats:
    """(members, p). The default is SciPy's: 1, the middle of two bounds, or 1 away from one."""
    low, high = limits[0], limits[1]
    if start is None:
        has_low, has_high = np.isfinite(limits)
        start = np.where(has_low, low + 1, np.where(has_high, high - 1, 1.0))
        start[has_low & has_high] = limits[:, has_low & has_high].sum(axis=0) / 2
    if np.count_nonzero(outside := (start < low) | (start > high)):
        raise ValueError(f"p0 must lie within the bounds, but holds {start[outside][0]}")
    if start.ndim == 1 and not all(map(math.isfinite, start.tolist())):
        raise ValueError(f"p0 must be finite, not {start}")
    if start.shape[:-1] != shape:
        try:
            start = np.broadcast_to(start, (*shape, len(low)))
        except ValueError:
            raise ValueError(
                f"p0 must be one start, or have the shape {(*shape, len(low))} with one for each "
                f"member, not {start.shape}"
            ) from None
    return start.reshape(-1, len(low))
