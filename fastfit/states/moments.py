"""Moments: the state of a stream of pairs."""

from functools import partial
from typing import TYPE_CHECKING, Literal, Self, get_args

import numpy as np

from fastfit.inputs.arguments import check_axis, pair_source, reduced_axes
from fastfit.inputs.checks import check_choice
from fastfit.inputs.labels import Zones, common_zones, pack_labels, unpack_labels
from fastfit.inputs.source import Names, positions
from fastfit.inputs.times import Kind
from fastfit.kernels import constants as row
from fastfit.pickles import moved, versioned
from fastfit.states.archive import FilePath, write_state
from fastfit.states.pairs import FitOptions, PairState, accumulate, plain_pair
from fastfit.typing import Axis, Count, Data, Field, Floats, NanPolicy, Nonpositive, TimeUnit


@versioned
class Moments:
    """Centred sums of pairs (x, y), for one series, a batch of them, or groups.

    `update` adds a chunk, and `a + b` merges two states. `linregress` and `pearsonr` take a state
    in place of the data; so do `expfit` with log="y" and `powerfit` with log="xy", whose sums are
    of natural logarithms. `axis` runs along the pairs of each chunk.

    `columns` may be set to a dict of text that says what was summed, such as {"x": "speed"}. It is
    saved with the state, and two states that both have one merge only if they are equal.

    Examples
    --------
    >>> import fastfit as ff
    >>> state = ff.Moments().update([0, 1], [1, 3]) + ff.Moments().update([2, 3, 4], [2, 5, 4])
    >>> print(state.n, round(ff.linregress(state).slope, 3))
    5 0.8
    """

    _names: Names = None  # of the members, where those were the columns of a frame
    _zones: Zones = ()

    def __init__(
        self,
        *,
        log: Literal["y", "xy"] | None = None,
        axis: Axis = 0,
        nan_policy: NanPolicy = "raise",
        nonpositive: Nonpositive = "raise",
        time_unit: TimeUnit = "s",
    ) -> None:
        check_choice(log, "log", (None, "y", "xy"))
        check_axis(axis)
        self._options = FitOptions(log or "", nan_policy, nonpositive, time_unit).checked()
        self._axis = axis
        self._state = PairState.empty()  # its table is written in place, and never shared
        self.columns: dict[str, str] | None = None

    def update(
        self, x: Data, y: Data, *, weights: Data | None = None, by: Data | None = None
    ) -> Self:
        """Add a chunk of pairs, and return this state. After an error the state is as it was."""
        options, axis = self._options, self._axis
        if state := plain_pair(x, y, weights, by, axis, options):
            return self._merge(state)
        source = pair_source(x, y, weights=weights, by=by, axis=axis, nan_policy=options.nan_policy)
        state = accumulate(source, len(reduced_axes(axis, len(source.shape))), options, finite=True)
        names = source.origin.members
        return self._merge(
            state,
            names if names and state.shape == (len(names),) else None,
            source.labels.zones if source.labels and state.shape[0] else (),
        )

    def _merge(self, other: PairState, names: Names = None, zones: Zones = ()) -> Self:
        """Add a state, whose table this one may take over."""
        mine, zones = self._state, common_zones(self._zones, zones)
        if names and self._names and names != self._names:
            other = other.members(positions(names, self._names, "the added frame"))
        if _layout(mine) == _layout(other):
            self._state = mine.merge(other)
        elif _is_void(mine):
            self._state = other.map(np.ascontiguousarray)
        elif not _is_void(other):
            raise ValueError(
                f"cannot merge {_describe(other)} into a state of {_describe(mine)}: "
                "every chunk needs the same batch shape, and by= in all or in none"
            )
        self._names, self._zones = self._names or names, zones
        return self

    def __add__(self, other: "Moments") -> "Moments":
        if not isinstance(other, Moments):
            return NotImplemented
        for name in ("log", "time_unit"):
            ours, theirs = getattr(self, name), getattr(other, name)
            if ours != theirs:
                raise ValueError(f"cannot merge states with {name}={ours!r} and {name}={theirs!r}")
        if self.columns and other.columns and self.columns != other.columns:
            raise ValueError(f"cannot merge states of columns {self.columns} and {other.columns}")
        first, second = (other, self) if self._is_new else (self, other)
        merged = first.__copy__()
        merged.columns = self.columns or other.columns
        if not second._is_new:
            merged._merge(second._state.copy(), second._names, second._zones)
        return merged

    def __radd__(self, zero: int) -> "Moments":
        """So that sum(states) works."""
        return self.__copy__() if isinstance(zero, int) and zero == 0 else NotImplemented

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _state=self._state.copy())
        return twin

    def _adopt(self, fields: dict[str, object]) -> None:
        vars(self).update(fields)
        self._state = self._state.copy()  # a pickle's table may be shared or read-only

    def _some_groups(self, chosen: np.ndarray, labels: np.ndarray) -> Self:
        """A new state of some of its groups, under other sorted labels."""
        some = self.__copy__()
        some._state = self._state.members(chosen)._replace(groups=labels)
        some._zones = ()
        return some

    @property
    def _is_new(self) -> bool:
        return self._state.kinds is None and _is_void(self._state)

    @property
    def log(self) -> Literal["y", "xy"] | None:
        """Which variables enter as logarithms: None, "y" or "xy"."""
        return self._options.log or None

    @property
    def time_unit(self) -> TimeUnit:
        """The unit in which dates and durations are measured."""
        return self._options.time_unit

    @property
    def groups(self) -> np.ndarray | None:
        """The sorted labels, if the state was updated with `by`."""
        return None if self._state.groups is None else self._state.groups.copy()

    @property
    def n(self) -> Count:
        """The number of pairs."""
        counts: Count = self._state.table[row.COUNT].astype(np.int64)
        return counts

    @property
    def weight(self) -> Field:
        """The sum of the weights."""
        weight: Field = self._state.table[row.WEIGHT].copy()
        return self._state.unscaled(weight, w=1)

    @property
    def mean(self) -> Floats:
        """The weighted means of x and y, in the last axis."""
        state = self._state
        x, y = state.unscaled(state.table[row.X], x=1), state.unscaled(state.table[row.Y], y=1)
        return np.where(np.expand_dims(self.n, -1) > 0, np.stack([x, y], axis=-1), np.nan)

    @property
    def matrix(self) -> Floats:
        """The weighted, centred sums of products, in the last two axes."""
        return self._products(1.0, w=1)

    @np.errstate(all="ignore")
    def cov(self, ddof: float = 1) -> Floats:
        """The covariance matrix: `matrix` / (n - ddof), with the weights scaled to a mean of 1."""
        n, weight = self.n, self._state.table[row.WEIGHT]
        return self._products(np.where(n > ddof, weight * (n - ddof) / n, np.nan), w=0)

    def _products(self, divisor: float | Floats, w: int) -> Floats:
        state = self._state
        xx = state.unscaled(state.squares(0) / divisor, x=2, w=w)
        xy = state.unscaled(state.squares(0) * state.table[row.RAW_SLOPE] / divisor, x=1, y=1, w=w)
        return _symmetric(xx, xy, state.unscaled(state.squares(1) / divisor, y=2, w=w))

    def corr(self) -> Floats:
        """The correlation matrix; NaN for a variable that is constant."""
        xx, yy = (np.where(self._state.squares(axis) > 0, 1.0, np.nan) for axis in (0, 1))
        return _symmetric(xx, self._state.table[row.RVALUE], yy)

    def __repr__(self) -> str:
        held = "empty" if self._is_new else f"{self.n.sum()} pairs in {_describe(self._state)}"
        return f"<Moments: {held}{f', log={self.log!r}' if self.log else ''}>"

    def save(self, path: FilePath) -> None:
        """Write the state to `path`, whole or not at all. `fastfit.load` reads it."""
        table, exponents, groups, kinds = self._state
        arrays: dict[str, object] = {**self._options._asdict(), "axis": self._axis}
        arrays["columns"] = list(self.columns.items()) if self.columns else None
        if not self._is_new:
            arrays |= {"table": table, "exponents": exponents, "kinds": kinds}
            arrays |= {} if groups is None else pack_labels(groups, "groups")
            arrays |= {"members": self._names, "zones": self._zones or None}
        write_state(path, "Moments", arrays)

    @classmethod
    def _from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Moments":
        log, *others = (arrays[name].item() for name in FitOptions._fields)
        axis = arrays["axis"].tolist() if "axis" in arrays else None
        moments = cls(
            log=log or None,
            axis=tuple(axis) if isinstance(axis, list) else axis,
            **dict(zip(FitOptions._fields[1:], others, strict=True)),
        )
        if "columns" in arrays:
            moments.columns = dict(arrays["columns"].astype(str).tolist())
        moments._names = tuple(map(str, arrays.get("members", ()))) or None
        moments._zones = tuple(map(bool, arrays.get("zones", ())))
        if "table" in arrays:
            exponents, groups = arrays.get("exponents"), unpack_labels(arrays, "groups")
            moments._state = state = PairState(
                arrays["table"].astype(np.float64, casting="equiv", order="C"),
                None if exponents is None else exponents.astype(np.int32, casting="equiv"),
                groups,
                tuple(arrays["kinds"].tolist()) if "kinds" in arrays else None,
            )
            if (
                state.table.shape[:1] != (row.LINE_FIELDS,)
                or state.all_exponents().shape != (3, *state.shape)
                or (groups is not None and (groups.ndim != 1 or groups.shape != state.shape))
                or (moments._names and (len(moments._names),) != state.shape)
                or (state.kinds and [k in get_args(Kind) for k in state.kinds] != [True, True])
            ):
                raise ValueError("its arrays do not fit together")
        return moments


def _layout(state: PairState) -> tuple[int, ...] | None:
    return state.shape if state.groups is None else None


def _is_void(state: PairState) -> bool:
    """Whether it has seen nothing that would tell its layout."""
    return state.shape in ((), (0,)) and not state.table[row.COUNT].any()


def _describe(state: PairState) -> str:
    if state.groups is not None:
        return f"{len(state.groups)} groups"
    return f"a batch of shape {state.shape}" if state.shape else "one series"


def _symmetric(xx: Floats, xy: Floats, yy: Floats) -> Floats:
    return np.stack([np.stack([xx, xy], axis=-1), np.stack([xy, yy], axis=-1)], axis=-2)


if not TYPE_CHECKING:
    __getattr__ = partial(moved, __name__)
