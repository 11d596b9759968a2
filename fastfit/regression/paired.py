"""What the fits of pairs share: how data or a state become lines, and their results' base."""

import math
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self

import numpy as np

from fastfit import doubled
from fastfit.backends import select
from fastfit.inputs.columns import as_column
from fastfit.inputs.pairs import Axis
from fastfit.inputs.tiling import CHUNK, compact, expanded, tiles
from fastfit.inputs.times import tick_length
from fastfit.kernels import constants as field
from fastfit.regression.centres import deviations, has_narrow_x, log_deviations
from fastfit.results import Result, stored
from fastfit.states.coordinates import Recipe
from fastfit.states.lines import Lines
from fastfit.states.moments import Moments
from fastfit.states.series import add_series
from fastfit.states.shortcut import if_short, plain_summary, short_length
from fastfit.states.summing import plan, summarise, summarise_slabs

_FITS = {"": "linregress or pearsonr", "y": "expfit", "xy": "powerfit"}


class PairResult(Result):
    """Reads its fields off a table of lines, each when it is first asked for."""

    groups: np.ndarray | None = None
    _lines: Lines
    _axis: Axis = None  # where the pairs lay among the batch axes
    _keepdims = False
    _fewest_pairs = 0
    _alternative = "two-sided"
    _time_unit: str

    @classmethod
    def _fitted(
        cls,
        x: Any,
        y: Any,
        weights: Any,
        by: Any,
        axis: Axis,
        keepdims: bool,
        recipe: Recipe,
        alternative: str = "two-sided",
    ) -> Self:
        """The result for data, or for a state in `x`."""
        if not type(x) is type(y) is np.ndarray:
            x, y = if_short(x, "x"), if_short(y, "y")
        result = cls.__new__(cls)
        mine = result.__dict__
        mine["_alternative"], mine["_time_unit"] = alternative, recipe.time_unit
        if by is None and not keepdims and (length := short_length(y, axis)):
            table = np.zeros(field.LINE_FIELDS)
            if add_series(table, x, y, weights, recipe, select(length)):
                mine["_lines"] = Lines(table)
                return result
        elif not keepdims and (summary := plain_summary(x, y, weights, by, axis, recipe)):
            mine["_lines"], mine["_axis"] = summary.lines, axis
            if by is not None:
                Result.__init__(result, groups=summary.groups, _axis=0)
            return result
        if isinstance(x, Moments):
            _check_state(x, y, weights, by, axis, keepdims, recipe)
            lines, groups = x._snapshot()
            job_axis, mine["_time_unit"] = x._axis, x.time_unit
        elif not keepdims and (summary := summarise_slabs(x, y, weights, by, axis, recipe)):
            (lines, groups), job_axis = summary, 0
        else:
            job = plan(x, y, weights, by, axis, recipe)
            shape, job_axis = job.pairs.shape, job.axes[0] if len(job.axes) == 1 else None
            if by is None and math.prod(shape[k] for k in job.axes) < cls._fewest_pairs:
                raise ValueError(
                    f"x and y must have at least {cls._fewest_pairs} values along axis={axis}, "
                    f"but have shape {shape}"
                )
            lines, groups = summarise(job)
            if keepdims and groups is None:
                kept = tuple(1 if k in job.axes else length for k, length in enumerate(shape))
                lines, mine["_keepdims"] = lines.reshaped(kept), True
        Result.__init__(result, _lines=lines, groups=groups, _axis=job_axis)
        return result

    def _row(self, row: int) -> Any:
        return self._lines.table[row]

    @stored
    def n(self) -> Any:
        """The number of pairs that were used."""
        return self._row(field.COUNT).astype(np.int64)

    def _aligned(self, value: Any, ndim: int) -> Any:
        """A field of a batch, with the axis of pairs put back for an x of `ndim` axes."""
        batch = len(self._lines.shape)
        if batch and not self._keepdims and isinstance(self._axis, int) and ndim in (1, batch + 1):
            return np.expand_dims(value, self._axis)
        return value

    def _centre(self, axis: int) -> doubled.Doubled:
        """The x (0) or y (1) of the point that the fit turns around."""
        mean = (field.X, field.Y)[axis]
        high, low = (self._lines.unscaled(self._row(mean + k), 1 - axis, axis) for k in (0, 1))
        return high, low

    def _along_x(self, x: Any, log: bool, formula: Callable[..., Any], *fields: Any) -> Any:
        """formula(x - centre, *fields) for new x (or log x), chunk by chunk, stacked."""
        column = as_column(x, "x", dates=True)
        ndim, tick = column.values.ndim, tick_length(column.values.dtype, self._time_unit)
        arrays = [np.asarray(self._aligned(one, ndim)) for one in (*self._centre(0), *fields)]
        if ndim == 1 and arrays[0].ndim and isinstance(self._axis, int):
            along = [1] * arrays[0].ndim
            along[self._axis] = -1
            column = column.map(lambda array: array.reshape(along))
        try:
            shape = np.broadcast_shapes(column.values.shape, arrays[0].shape)
        except ValueError:
            shapes = f"x has shape {column.values.shape}, and the fits {self._lines.shape}"
            raise ValueError(f"{shapes}: they must broadcast, or x must be 1-D") from None
        narrow, found = log and has_narrow_x(self._lines), None
        for part, _ in tiles(shape, CHUNK):

            def cut(array: np.ndarray, part: Any = part) -> np.ndarray:
                return compact(expanded(array, shape)[(*part, ...)])

            mine, (high, low, *rest) = column.map(cut), map(cut, arrays)
            with np.errstate(all="ignore"):
                if log:
                    offsets = log_deviations(mine, (high, low), tick, narrow)
                else:
                    offsets = deviations(mine, (high, low), tick)
                if mine.masked is not None:
                    offsets = np.where(mine.masked, np.nan, offsets)
                answers = formula(offsets, *rest)
            found = np.empty((len(answers), *shape)) if found is None else found
            for k, answer in enumerate(answers):
                found[(k, *part)] = answer
        return found


def _check_state(
    state: Moments, y: Any, weights: Any, by: Any, axis: Axis, keepdims: bool, recipe: Recipe
) -> None:
    log = state.log or ""
    if log != recipe.log:
        raise ValueError(
            f"this state has log={state.log!r}, which is for {_FITS[log]}; "
            f"this fit needs Moments(log={recipe.log or None!r})"
        )
    given = {
        "y": y is not None,
        "weights": weights is not None,
        "by": by is not None,
        "axis": axis not in (0, state._axis),
        "keepdims": keepdims,
        "time_unit": recipe.time_unit not in ("s", state.time_unit),
        "nan_policy": recipe.nan_policy not in ("propagate", state._recipe.nan_policy),
    }
    if names := [name for name, is_given in given.items() if is_given]:
        raise TypeError(
            f"{' and '.join(names)} cannot be applied to a state, which holds only sums: "
            "give such options to Moments() or to its update()"
        )


class Unpackable:
    """Unpacks and indexes as the tuple of `_fields`, as SciPy's results do."""

    _fields: ClassVar[tuple[str, ...]]

    def __len__(self) -> int:
        return len(self._fields)

    def __iter__(self) -> Iterator[Any]:
        return iter([getattr(self, name) for name in self._fields])

    def __getitem__(self, index: int | slice) -> Any:
        names = self._fields[index]
        if isinstance(names, str):
            return getattr(self, names)
        return tuple(getattr(self, name) for name in names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple | Unpackable) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=True))
