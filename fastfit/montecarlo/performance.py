"""What a simulation study finds, and its table."""

from collections.abc import Callable, Iterator, Mapping
from itertools import product
from numbers import Real
from typing import Any

import numpy as np

from fastfit.montecarlo.tally import MEAN, SCALE, SECOND, stderr_of
from fastfit.results import Result, lazy, stored
from fastfit.text import printable
from fastfit.tidy import Keys, unused
from fastfit.typing import Floats, Integers

FIGURES = ("bias", "variance", "mse", "coverage", "width", "rejection_rate")
LEVEL = 0.05  # of the tests


class _figure(lazy[Floats]):
    """A field that is read off one of a result's tallies. It is None without that tally."""

    def __init__(self, tally: str, read: Callable[[Floats], Floats]) -> None:
        super().__init__(lambda r: None if (found := vars(r).get(tally)) is None else read(found))  # type: ignore[arg-type,return-value]

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name


def _mean(found: Floats) -> Floats:
    return np.asarray(found[MEAN])


def _variance(found: Floats) -> Floats:
    return np.asarray(found[SECOND] * found[SCALE] * found[SCALE])


def _stderr_of_squares(found: Floats, offset: Floats | float = 0.0) -> Floats:
    """Of the mean of (offset + d)^2, for the centred values d."""
    size, _, scale, second, third, fourth = found
    # Var (b + d)^2 = Var d^2 + 4 b E d^3 + 4 b^2 E d^2, in a unit that holds both b and d
    unit = np.maximum(scale, np.abs(offset))
    b, d = 2 * offset / unit, scale / unit
    spread = d * d * np.maximum(fourth - second * second, 0) + b * (2 * d * third + b * second)
    return np.asarray(np.sqrt(np.maximum(spread, 0) / (size - 1)) * scale * unit)


class Performance(Result):
    """The figures of one name, per condition and sample size. Those that do not apply are None.

    They are `bias`, `variance`, `mse`, `coverage`, `width` and `rejection_rate`, each with its
    Monte Carlo error, such as `bias_stderr`.
    """

    _shown = (
        *(f"{figure}{end}" for figure in FIGURES for end in ("", "_stderr")),
        *("failures", "estimates", "low", "high", "pvalues"),
    )
    bias, bias_stderr = _figure("_errors", _mean), _figure("_errors", stderr_of)
    variance = _figure("_errors", _variance)
    variance_stderr = _figure("_errors", _stderr_of_squares)
    mse = _figure("_errors", lambda found: _mean(found) ** 2 + _variance(found))
    mse_stderr = _figure("_errors", lambda found: _stderr_of_squares(found, found[MEAN]))
    coverage, coverage_stderr = _figure("_covered", _mean), _figure("_covered", stderr_of)
    width, width_stderr = _figure("_widths", _mean), _figure("_widths", stderr_of)
    rejection_rate = _figure("_rejected", _mean)
    rejection_rate_stderr = _figure("_rejected", stderr_of)
    failures: Integers | None = None  # not known in a pickle of format version 1
    # What the functions returned, with the repeats last, if kept.
    estimates: Floats | None = None
    low: Floats | None = None
    high: Floats | None = None
    pvalues: Floats | None = None
    _axes: list[Keys] | None = None  # not known in a pickle of format version 1

    def _table(self) -> tuple[list[Keys], dict[str, object]]:
        shape = np.shape(self.bias if self.failures is None else self.failures)
        return self._axes or self._origin.axes(shape, None), self._fields_of(shape)


class SimulationResult(Result, Mapping[Any, Performance]):
    """Maps the name of each estimator, interval and test to its performance."""

    _shown = ("sizes", "repeats", "conditions")
    repeats: int
    conditions: dict[str, tuple[object, ...]] | None = None
    _sizes: list[int]
    _estimators: dict[Any, Performance]

    @stored
    def sizes(self) -> Integers:
        return np.array(self._sizes, np.int64)

    def __getitem__(self, name: Any) -> Performance:
        return self._estimators[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._estimators)

    def __len__(self) -> int:
        return len(self._estimators)

    def to_dict(self) -> dict[str, Any]:
        estimators = {str(name): found.to_dict() for name, found in self.items()}
        return {**super().to_dict(), "estimators": estimators}

    def _table(self) -> tuple[list[Keys], dict[str, object]]:
        """A row for each condition, size and name. A figure that a name lacks is NaN."""
        axes = study_axes(self.conditions or {}, self._sizes)
        axes.append({"estimator": labels_of(tuple(self))})
        tables: list[dict[str, Any]] = [found._table()[1] for found in self.values()]
        fields: dict[str, object] = {}
        for field in Performance._shown:
            if any(field in table for table in tables):
                columns = np.broadcast_arrays(*(table.get(field, np.nan) for table in tables))
                fields[field] = np.stack(columns, axis=-1)
        return axes, fields

    def __repr__(self) -> str:
        axes, fields = self._table()
        flat = {name: np.ravel(values) for name, values in fields.items()}  # type: ignore[call-overload]
        titles, labels = zip(*(pair for keys in axes for pair in keys.items()), strict=True)
        columns = [*zip(titles, zip(*product(*labels), strict=True), strict=True)]
        for name in (name for name in FIGURES if name in flat):
            pairs = zip(flat[name], flat[f"{name}_stderr"], strict=True)
            columns.append(
                (name, tuple("-" if a != a else f"{a:#.4g} ({b:.2g})" for a, b in pairs))
            )
        if np.any(flat.get("failures")):
            columns.append(("failures", flat["failures"]))
        cells = [[printable(cell) for cell in (title, *column)] for title, column in columns]
        padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in cells]
        lines = ("  ".join(("", *row)).rstrip() for row in zip(*padded, strict=True))
        title = f"SimulationResult of {self.repeats:,} repeats (Monte Carlo standard errors)"
        return "\n".join((title, *lines))


def study_axes(conditions: dict[str, tuple[object, ...]], sizes: list[int]) -> list[Keys]:
    taken = ("size", "estimator")
    axes: list[Keys] = [{unused(key, taken): labels_of(grid)} for key, grid in conditions.items()]
    return [*axes, {"size": sizes}]


def labels_of(values: tuple[Any, ...]) -> list[object]:
    """Numbers as they are, and anything else as text, with its place if another reads the same."""
    if all(isinstance(value, Real | np.bool_) for value in values):
        return list(values)
    texts = [str(getattr(value, "__name__", value)) for value in values]
    return [f"{text} {k}" if texts.count(text) > 1 else text for k, text in enumerate(texts)]
