"""Run times, or peaks of memory, by size and instance."""

import os
from collections.abc import Iterable, Mapping, Set

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastfit.atomic import replacing
from fastfit.complexity.metrics import WORDS, Metric, Words
from fastfit.inputs.checks import check_choice
from fastfit.results import Result
from fastfit.typing import Flags, Floats

MAX_SIZES = 5_000
MAX_CELLS = 5_000_000


class Timings(Result):
    """Run times: one row of `times` per size, one entry per instance.

    Rows may differ in length, and are padded with NaN, which stands for a missing run. Sizes are
    sorted, and the rows of a repeated size are joined. `best`, `average` and `worst` are each
    row's minimum, mean and maximum. A time of 0 is a run below the clock's resolution. `dropped`
    holds the sizes at which runs failed or were not made, and `parameter` is what sizes are called.
    With `metric="memory"`, the "times" are peak bytes.

    `files` counts the separate runs of a harness that the times were read from; if there are
    several, each is a column of `times`. `spread` is the relative standard deviation of the rounds
    behind a time, where a harness kept only their summary. `compare` takes the noise from both.

    Examples
    --------
    >>> from fastfit import complexity
    >>> complexity.Timings([10, 100], [[1, 3], [8, 9, 13]]).average.tolist()
    [2.0, 10.0]
    """

    _shown = ("sizes", "instances", "best", "average", "worst", "dropped", "metric")

    sizes: NDArray[np.int64 | np.float64]
    times: Floats
    instances: NDArray[np.intp]
    best: Floats
    average: Floats
    worst: Floats
    dropped: tuple[float, ...]
    parameter: str
    metric: Metric = "time"
    files: int = 0
    spread: float = 0.0

    def __init__(
        self,
        sizes: ArrayLike,
        times: Iterable[ArrayLike],
        *,
        dropped: Iterable[float] = (),
        parameter: str = "n",
        metric: Metric = "time",
        files: int = 0,
        spread: float = 0.0,
    ) -> None:
        check_choice(metric, "metric", WORDS)
        distinct, table = _tabulate(_sizes(sizes), times)
        lost = np.unique(_sizes(list(dropped)))
        if not len(distinct) + len(lost):
            raise ValueError("sizes is empty: give at least one size")
        super().__init__(
            sizes=_whole(distinct),
            times=table,
            instances=np.count_nonzero(~np.isnan(table), axis=1),
            best=np.nanmin(table, axis=1),
            average=np.nanmean(table, axis=1),
            worst=np.nanmax(table, axis=1),
            dropped=tuple(_whole(lost).tolist()),
            parameter=parameter,
            metric=metric,
            files=files,
            spread=spread,
        )

    @property
    def words(self) -> Words:
        """The metric's noun, unit and adjectives, for messages and labels."""
        return WORDS[self.metric]

    @property
    def resolved(self) -> Flags:
        """The sizes with a reading. No time at all says nothing, unlike no bytes at all."""
        return (self.worst > 0) | (self.metric == "memory")

    def gaps(self) -> list[str]:
        """What the times leave untold, in words."""
        unresolved = self.sizes[self.best == 0].tolist() if self.metric == "time" else []
        kinds = {
            f"runs failed, have no {self.words.noun} or were not made": self.dropped,
            "runs were below the clock's resolution": unresolved,
        }
        return [
            f"{kind} at {self.parameter} = {', '.join(map(str, sizes))}"
            for kind, sizes in kinds.items()
            if sizes
        ]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a CSV file that `load` reads back, whole or not at all."""
        with replacing(path) as scratch:
            scratch.write_text(self.to_csv(), encoding="utf-8")

    def to_csv(self) -> str:
        """Under the header `n,instance,seconds` (or `bytes`), a line per run and dropped size."""
        lines = [
            f"{n},{instance},{seconds}\n"
            for n, row in zip(self.sizes, self.times, strict=True)
            for instance, seconds in enumerate(row)
            if not np.isnan(seconds)
        ]
        header = f"n,instance,{self.words.unit}\n"
        return "".join([header, *lines, *(f"{n},,\n" for n in self.dropped)])


def _whole(sizes: Floats) -> NDArray[np.int64 | np.float64]:
    return sizes.astype(np.int64) if np.all((sizes % 1 == 0) & (sizes < 2**53)) else sizes


def _sizes(values: ArrayLike) -> Floats:
    sizes = _numbers(values, "sizes")
    if (bad := ~np.isfinite(sizes) | (sizes < 0)).any():
        raise ValueError(f"sizes must be finite and not negative, but one is {sizes[bad][0]:g}")
    return sizes


def _numbers(values: ArrayLike, name: str) -> Floats:
    try:
        given: np.ma.MaskedArray = np.ma.asarray(values)
        if given.dtype.kind in "cM":
            raise TypeError(f"found {given.dtype}")
        if given.dtype.kind == "m":
            given = np.ma.array(given.data / np.timedelta64(1, "s"), mask=given.mask)
        numbers: Floats = np.ma.filled(given.astype(np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must hold plain numbers: {error}") from None
    if numbers.ndim > 1:
        raise ValueError(f"{name} must be a flat sequence, not of shape {numbers.shape}")
    return np.atleast_1d(numbers)


def _tabulate(sizes: Floats, times: Iterable[ArrayLike]) -> tuple[Floats, Floats]:
    """The distinct sizes in order, and their times in rows of equal length."""
    if not np.iterable(times) or isinstance(times, Mapping | Set | str):
        raise TypeError(f"times must be a sequence with one row per size, not {times!r:.80}")
    # A data frame iterates over its columns, so it is read as an array.
    rows = np.asanyarray(times) if hasattr(times, "__array__") else list(times)
    if len(rows) != len(sizes):
        raise ValueError(f"times has {len(rows)} rows for {len(sizes)} sizes: give one per size")

    runs: dict[float, list[Floats]] = {}
    for n, row in zip(sizes, rows, strict=True):
        runs.setdefault(n, []).append(_numbers(row, "each row of times"))
    joined = {n: np.concatenate(runs[n]) for n in sorted(runs)}
    width = max(map(len, joined.values()), default=1)
    if len(joined) > MAX_SIZES or len(joined) * width > MAX_CELLS:
        raise ValueError(
            f"{len(joined):,} sizes with up to {width:,} times each are past the limit of "
            f"{MAX_SIZES:,} sizes and {MAX_CELLS:,} cells: pass a sample of them"
        )

    table = np.full((len(joined), width), np.nan)
    for padded, (n, row) in zip(table, joined.items(), strict=True):
        if np.isnan(row).all():
            raise ValueError(f"times has no run for size {n:.15g}: leave that size out")
        if (bad := (row < 0) | np.isinf(row)).any():
            raise ValueError(
                f"times must be finite and not negative, but size {n:.15g} has {row[bad][0]:g}"
            )
        padded[: len(row)] = row
    return np.array(list(joined)), table
