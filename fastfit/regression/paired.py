"""What the fits of pairs share: how data or a state become lines, and their results' base."""

import math
from collections.abc import Callable, Iterator
from typing import ClassVar, NamedTuple, Self, overload

import numpy as np

from fastfit import double_double
from fastfit.backends import parallel_map
from fastfit.inputs.arguments import pair_source, reduced_axes
from fastfit.inputs.columns import Column, as_column
from fastfit.inputs.labels import Labels
from fastfit.inputs.source import Source
from fastfit.inputs.tiling import CHUNK, Tile, compact, expanded, tiles
from fastfit.inputs.times import check_kind, tick_length
from fastfit.kernels import constants as row
from fastfit.regression.centres import deviations, has_narrow_x, log_deviations
from fastfit.regression.own_groups import answer_shape, check_by, check_members
from fastfit.results import Result, stored
from fastfit.states.moments import Moments
from fastfit.states.pairs import FitOptions, PairState, accumulate, plain_pair
from fastfit.states.scatter_state import quietly
from fastfit.tidy import Origin
from fastfit.typing import Alternative, Axis, Count, Data, Field, Floats, NanPolicy, TimeUnit

_FITS = {"": "linregress or pearsonr", "y": "expfit", "xy": "powerfit"}


class Pairs(NamedTuple):
    """The data of a fit, as they were passed."""

    x: Data | Moments
    y: Data | None
    weights: Data | None
    by: Data | None
    axis: Axis
    keepdims: bool

    def source(self, options: FitOptions) -> tuple[Source, tuple[int, ...]]:
        """Their source, and the axes along which they form a series."""
        x, y, weights, by, axis, _ = self
        assert not isinstance(x, Moments)
        source = pair_source(x, y, weights=weights, by=by, axis=axis, nan_policy=options.nan_policy)
        return source, reduced_axes(axis, len(source.shape))


class PairResult(Result):
    """Reads its fields off a state, each when it is first asked for."""

    _state: PairState
    _axis: Axis = None  # where the pairs lay among the batch axes
    _keepdims = False
    _alternative: Alternative = "two-sided"
    _time_unit: TimeUnit = "s"
    _nan_policy: NanPolicy = "propagate"
    _parameters: ClassVar[int] = 2
    _fewest_pairs: ClassVar[int] = 0  # of a single series; with fewer, SciPy raises an error too

    @classmethod
    def _fitted(cls, pairs: Pairs, options: FitOptions, alternative: Alternative) -> Self:
        """The result for data, or for a `Moments` state in `x`."""
        x, y, weights, by, axis, keepdims = pairs
        result = cls.__new__(cls)
        fields = result.__dict__
        fields["_alternative"], fields["_nan_policy"] = alternative, options.nan_policy
        fields["_time_unit"], fields["_axis"] = options.time_unit, axis
        if not keepdims and (plain := plain_pair(x, y, weights, by, axis, options)):
            fields["_state"] = plain
        elif isinstance(x, Moments):
            _check_state(x, pairs, options)
            fields |= {"_state": x._state.copy(), "_axis": x._axis, "_time_unit": x.time_unit}
            fields["_origin"] = Origin(members=x._names)
        else:
            source, axes = pairs.source(options)
            cls._check_length(source, axes, axis)
            state = accumulate(source, len(axes), options)
            if keepdims := keepdims and by is None:
                state = state.map(lambda array: np.expand_dims(array, [1 + k for k in axes]))
            fields |= {"_state": state, "_axis": axes[0] if len(axes) == 1 else axes}
            fields |= {"_keepdims": keepdims, "_origin": source.origin}
        return result

    @classmethod
    def _check_length(cls, source: Source, axes: tuple[int, ...], axis: Axis) -> None:
        length = math.prod(source.shape[-len(axes) :])
        is_turned = length == 1 < math.prod(source.shape)  # a row, where a column was meant
        fewest = cls._parameters if is_turned else cls._fewest_pairs
        if source.labels is None and length < fewest:
            raise ValueError(
                f"x and y must have at least {fewest} values along axis={axis}, but have {length}"
                + is_turned * ": give the axis along which their series run"
            )

    def _row(self, number: int) -> Floats:
        values: Floats = self._state.table[number]
        return values

    @stored
    def groups(self) -> np.ndarray | None:
        """The sorted labels, for a fit with `by`."""
        return self._state.groups

    @stored
    def n(self) -> Count:
        """The number of pairs that were used."""
        return self._row(row.COUNT).astype(np.int64)

    def _centre(self, axis: int) -> double_double.DoubleDouble:
        """The x (0) or y (1) of the point that the fit turns around."""
        mean = (row.X, row.Y)[axis]
        high, low = (self._state.unscaled(self._row(mean + k), 1 - axis, axis) for k in (0, 1))
        return high, low

    def _along_x(
        self, x: Data, log: bool, formula: Callable[..., object], *fields: Field,
        answers: int = 1, by: Data | None = None, y: Data | None = None, dtype: type = float,
    ) -> Floats:  # fmt: skip
        """The stacked arrays that formula(out, x - centre, *fields) writes, chunk by chunk.

        With `log`, x counts as its logarithm. With `by`, a row has the fields of its group. With y,
        y - centre comes after x - centre.
        """
        columns, labels = self._new_pairs(x, y, by)
        centres = [part for axis in range(len(columns)) for part in self._centre(axis)]
        ticks = [tick_length(column.values.dtype, self._time_unit) for column in columns]
        arrays = [np.asarray(field) for field in (*centres, *fields)]
        if labels is None:
            columns, arrays = self._laid_out(columns, arrays)
            shape = answer_shape([column.shape for column in columns], arrays[0].shape, self.groups)
        else:  # the two places before the first stand for rows without a group
            arrays = [np.append(expanded(one, self._state.shape), [np.nan] * 2) for one in arrays]
            shape = answer_shape([column.shape for column in columns], ())
        narrow = log and has_narrow_x(self._state)
        found: Floats = np.empty((answers, *shape), dtype)
        columns = [column.map(compact) for column in columns]

        @quietly
        def task(tile: Tile) -> None:
            if labels and self.groups is not None:
                places = labels.fitted(self.groups, tile.flat, self._nan_policy).astype(np.intp)
                own = [array.take(places, mode="wrap") for array in arrays]
            else:
                own = list(map(tile.of, arrays))
            offsets = []
            for column, tick in zip(columns, ticks, strict=True):
                mine, centre = column.map(tile.of), (own.pop(0), own.pop(0))
                if log:
                    offsets.append(log_deviations(mine, centre, tick, narrow))
                else:
                    offsets.append(deviations(mine, centre, tick))
                if mine.masked is not None:
                    offsets[-1] = np.where(mine.masked, np.nan, offsets[-1])
            formula([found[(k, *tile.part, ...)] for k in range(answers)], *offsets, *own)

        parallel_map(task, list(tiles(shape, max(CHUNK, len(arrays[0]) if labels else 0))))
        return found

    def _new_pairs(
        self, x: Data, y: Data | None, by: Data | None
    ) -> tuple[list[Column], Labels | None]:
        """x and any y, of the kinds that were fitted, and the labels of their rows."""
        check_by(by, self.groups, needed=y is not None)
        given, kinds = {"x": x} if y is None else {"x": x, "y": y}, self._state.kinds
        columns = [as_column(value, name, dates=True) for name, value in given.items()]
        for k, (name, column) in enumerate(zip(given, columns, strict=True)):
            check_kind(kinds[k] if kinds else None, column.kind, name)
            check_members(given[name], self._origin.members, name)
        if by is None and (y is None or not all(column.shape for column in columns)):
            return columns, None
        if not self._state.shape and columns[0].shape != columns[-1].shape:
            shapes = f"x has shape {columns[0].shape}, and y {columns[-1].shape}"
            raise ValueError(f"{shapes}: for the residuals of one line they must have the same")
        axis, policy = self._axis if self._state.shape else None, self._nan_policy
        source = pair_source(x, x if y is None else y, by=by, axis=axis, nan_policy=policy)
        return columns, source.labels

    def _laid_out(
        self, columns: list[Column], fields: list[np.ndarray]
    ) -> tuple[list[Column], list[np.ndarray]]:
        """So that they broadcast. A batch gets its axis of pairs back, and 1-D lies along it."""
        batch, axis = len(self._state.shape), self._axis
        ndim = max(column.values.ndim for column in columns)
        if not batch or axis is None:
            return columns, fields
        is_series = ndim in (1, batch + 1) if isinstance(axis, int) else len(columns) > 1
        if is_series and not self._keepdims:
            fields = [np.expand_dims(expanded(field, self._state.shape), axis) for field in fields]
        if isinstance(axis, int):
            along = [1] * fields[0].ndim
            columns = [
                one.map(lambda a: a.reshape(*along[:axis], -1, *along[axis:][1:]))
                if len(one.shape) == 1
                else one
                for one in columns
            ]
        return columns, fields


def _check_state(state: Moments, pairs: Pairs, options: FitOptions) -> None:
    _, y, weights, by, axis, keepdims = pairs
    log = state.log or ""
    if log != options.log:
        raise ValueError(
            f"this state has log={state.log!r}, which is for {_FITS[log]}; "
            f"this fit needs Moments(log={options.log or None!r})"
        )
    given = {
        "y": y is not None,
        "weights": weights is not None,
        "by": by is not None,
        "axis": axis not in (0, state._axis),
        "keepdims": keepdims,
        "time_unit": options.time_unit not in ("s", state.time_unit),
        "nan_policy": options.nan_policy not in ("propagate", state._options.nan_policy),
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

    def __iter__(self) -> Iterator[Field]:
        return iter([getattr(self, name) for name in self._fields])

    @overload
    def __getitem__(self, index: int) -> Field: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Field, ...]: ...
    def __getitem__(self, index: int | slice) -> Field | tuple[Field, ...]:
        names = self._fields[index]
        fields = tuple(getattr(self, name) for name in ([names] if type(names) is str else names))
        return fields if isinstance(index, slice) else fields[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple | Unpackable) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def _asdict(self) -> dict[str, Field]:
        return dict(zip(self._fields, self, strict=True))
