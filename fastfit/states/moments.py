"""Moments: the state of a stream of pairs."""

from typing import Any, Literal, Self

import numpy as np

from fastfit.backends import select
from fastfit.inputs.checks import check_choice
from fastfit.inputs.labels import pack_labels, unpack_labels
from fastfit.inputs.pairs import Axis, check_axis
from fastfit.kernels import constants as field
from fastfit.states.archive import FilePath, write_state
from fastfit.states.coordinates import Recipe
from fastfit.states.lines import Lines, Summary
from fastfit.states.series import add_series
from fastfit.states.shortcut import if_short, plain_summary, short_length
from fastfit.states.summing import plan, recipe_for, summarise, summarise_slabs

_SETTINGS = ("log", "nan_policy", "nonpositive", "time_unit")


class Moments:
    """Centred sums of pairs (x, y), for one series, a batch of them, or groups.

    `update` adds a chunk, and `a + b` merges two states. `linregress` and `pearsonr` take a state
    in place of the data; so do `expfit` with log="y" and `powerfit` with log="xy", whose sums are
    of natural logarithms. `axis` runs along the pairs of each chunk.

    `columns` may be set to a dict of text that says what was summed, such as {"x": "speed"}. It is
    saved with the state, and two states that both have one merge only if they are equal.
    """

    def __init__(
        self,
        *,
        log: Literal["y", "xy"] | None = None,
        axis: Axis = 0,
        nan_policy: str = "raise",
        nonpositive: str = "raise",
        time_unit: str = "s",
    ) -> None:
        check_choice(log, "log", (None, "y", "xy"))
        self._recipe = recipe_for(log or "", nan_policy, nonpositive, time_unit)._replace(
            finite=True
        )
        check_axis(axis)
        self._axis = axis
        self._summary: Summary | None = None
        self.columns: dict[str, str] | None = None

    def update(self, x: Any, y: Any, *, weights: Any = None, by: Any = None) -> Self:
        """Add a chunk of pairs, and return this state. After an error the state is as it was."""
        if not type(x) is type(y) is np.ndarray:
            x, y = if_short(x, "x"), if_short(y, "y")
        if by is None and (length := short_length(y, self._axis)):
            summary = self._summary or Summary(Lines.empty())
            table, exponents = summary.lines
            fits = table.ndim == 1 and exponents is None
            if fits and add_series(table, x, y, weights, self._recipe, select(length)):
                self._summary = summary
                return self
        given = x, y, weights, by, self._axis, self._recipe
        summary = plain_summary(*given) or summarise_slabs(*given) or summarise(plan(*given))
        if self._summary is None and summary.lines.exponents is None:  # nobody else holds it
            self._summary = Summary(
                Lines(np.ascontiguousarray(summary.lines.table)), summary.groups
            )
        else:
            self._absorb(summary)
        return self

    def _absorb(self, other: Summary) -> None:
        mine = self._summary
        if mine is not None and _layout(mine) == _layout(other):
            self._summary = mine.absorb(other)
        elif mine is None or _is_void(mine):
            self._summary = Summary(other.lines.copy(), other.groups)
        elif not _is_void(other):
            raise ValueError(
                f"cannot merge {_describe(other)} into a state of {_describe(mine)}: "
                "every chunk needs the same batch shape, and by= in all or in none"
            )

    def __add__(self, other: "Moments") -> "Moments":
        if not isinstance(other, Moments):
            return NotImplemented
        for name in ("log", "time_unit"):
            ours, theirs = getattr(self, name), getattr(other, name)
            if ours != theirs:
                raise ValueError(f"cannot merge states with {name}={ours!r} and {name}={theirs!r}")
        if self.columns and other.columns and self.columns != other.columns:
            raise ValueError(f"cannot merge states of columns {self.columns} and {other.columns}")
        merged = (other if self._summary is None else self).__copy__()
        merged.columns = self.columns or other.columns
        if self._summary is not None and other._summary is not None:
            merged._absorb(other._summary)
        return merged

    def __radd__(self, zero: int) -> "Moments":
        """So that sum(states) works."""
        return self.__copy__() if isinstance(zero, int) and zero == 0 else NotImplemented

    def __copy__(self) -> "Moments":
        return _restored(self._recipe, self._axis, self._summary, self.columns)

    def _snapshot(self) -> Summary:
        """A copy that later updates leave alone."""
        return Summary(self._lines.copy(), self.groups)

    @property
    def _lines(self) -> Lines:
        return Lines.empty() if self._summary is None else self._summary.lines

    @property
    def log(self) -> str | None:
        """Which variables enter as logarithms: None, "y" or "xy"."""
        return self._recipe.log or None

    @property
    def time_unit(self) -> str:
        """The unit in which dates and durations are measured."""
        return self._recipe.time_unit

    @property
    def groups(self) -> np.ndarray | None:
        """The sorted labels, if the state was updated with `by`."""
        groups = None if self._summary is None else self._summary.groups
        return None if groups is None else groups.copy()

    @property
    def n(self) -> Any:
        """The number of pairs."""
        return self._lines.table[field.COUNT].astype(np.int64)

    @property
    def weight(self) -> Any:
        """The sum of the weights."""
        return self._lines.unscaled(self._lines.table[field.WEIGHT].copy(), w=1)

    @property
    def mean(self) -> np.ndarray:
        """The weighted means of x and y, in the last axis."""
        lines = self._lines
        x, y = lines.unscaled(lines.table[field.X], x=1), lines.unscaled(lines.table[field.Y], y=1)
        return np.where(self.n[..., None] > 0, np.stack([x, y], axis=-1), np.nan)

    @property
    def matrix(self) -> np.ndarray:
        """The weighted, centred sums of products, in the last two axes."""
        return self._products(1.0, w=1)

    def cov(self, ddof: float = 1) -> np.ndarray:
        """The covariance matrix: `matrix` / (n - ddof), with the weights scaled to a mean of 1."""
        n, weight = self.n, self._lines.table[field.WEIGHT]
        with np.errstate(all="ignore"):
            return self._products(np.where(n > ddof, weight * (n - ddof) / n, np.nan), w=0)

    def _products(self, divisor: Any, w: int) -> np.ndarray:
        lines = self._lines
        xx = lines.unscaled(lines.squares(0) / divisor, x=2, w=w)
        xy = lines.unscaled(lines.squares(0) * lines.table[field.TILT] / divisor, x=1, y=1, w=w)
        return _symmetric(xx, xy, lines.unscaled(lines.squares(1) / divisor, y=2, w=w))

    def corr(self) -> np.ndarray:
        """The correlation matrix; NaN for a variable that is constant."""
        xx, yy = (np.where(self._lines.squares(axis) > 0, 1.0, np.nan) for axis in (0, 1))
        return _symmetric(xx, self._lines.table[field.RVALUE], yy)

    def __repr__(self) -> str:
        held = (
            "empty"
            if self._summary is None
            else f"{self.n.sum()} pairs in {_describe(self._summary)}"
        )
        return f"<Moments: {held}{f', log={self.log!r}' if self.log else ''}>"

    def save(self, path: FilePath) -> None:
        """Write the state to `path`, whole or not at all. `fastfit.load` reads it."""
        arrays: dict[str, Any] = {name: getattr(self._recipe, name) for name in _SETTINGS}
        arrays["axis"] = self._axis
        arrays["columns"] = list(self.columns.items()) if self.columns else None
        if self._summary is not None:
            (table, exponents), groups = self._summary
            arrays |= {"table": table, "exponents": exponents}
            arrays |= {} if groups is None else pack_labels(groups, "groups")
        write_state(path, "Moments", arrays)

    @classmethod
    def _from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Moments":
        settings: dict[str, Any] = {name: str(arrays[name]) for name in _SETTINGS}
        axis = arrays["axis"].tolist() if "axis" in arrays else None
        settings |= {
            "log": settings["log"] or None,
            "axis": tuple(axis) if isinstance(axis, list) else axis,
        }
        state = cls(**settings)
        if "columns" in arrays:
            state.columns = dict(arrays["columns"].astype(str).tolist())
        if "table" in arrays:
            table, exponents, groups = (
                arrays["table"],
                arrays.get("exponents"),
                unpack_labels(arrays, "groups"),
            )
            lines = Lines(
                table.astype(np.float64, casting="equiv", order="C"),
                None if exponents is None else exponents.astype(np.int32, casting="equiv"),
            )
            if (
                table.shape[:1] != (field.LINE_FIELDS,)
                or lines.all_exponents().shape != (3, *lines.shape)
                or (groups is not None and (groups.ndim != 1 or groups.shape != lines.shape))
            ):
                raise ValueError("its arrays do not fit together")
            state._summary = Summary(lines, groups)
        return state

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self._recipe, self._axis, self._summary, self.columns)


def _restored(
    recipe: Recipe, axis: Axis, summary: Summary | None, columns: dict[str, str] | None
) -> Moments:
    """A state with a table of its own: it is written in place, and a pickle's may be shared."""
    state = Moments.__new__(Moments)
    state._recipe, state._axis, state._summary = recipe, axis, None
    state.columns = columns
    if summary is not None:
        state._absorb(summary)
    return state


def _layout(summary: Summary) -> tuple[int, ...] | None:
    return summary.lines.shape if summary.groups is None else None


def _is_void(summary: Summary) -> bool:
    """Whether it has seen nothing that would tell its layout."""
    single = summary.groups is None and not summary.lines.shape
    return not summary.lines.table[field.COUNT].any() and (single or summary.lines.shape == (0,))


def _describe(summary: Summary) -> str:
    if summary.groups is not None:
        return f"{len(summary.groups)} groups"
    return f"a batch of shape {summary.lines.shape}" if summary.lines.shape else "one series"


def _symmetric(xx: Any, xy: Any, yy: Any) -> np.ndarray:
    return np.stack([np.stack([xx, xy], axis=-1), np.stack([xy, yy], axis=-1)], axis=-2)
