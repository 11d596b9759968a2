"""The sums of all pairs of columns, a tile of the matrix at a time.

Each column is counted from a shift near its middle. Where a pair's common rows lie so far from that
that digits cancel, or are out of range, the pair is summed again as `pearsonr` would.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from fastfit.backends import parallel_feed, parallel_fold, parallel_map, select, split
from fastfit.double_double import two_sum
from fastfit.inputs.columns import Column
from fastfit.inputs.source import Place, Source
from fastfit.inputs.tiling import expanded
from fastfit.kernels import constants as row
from fastfit.kernels.constants import FIRST, MASS, PRESENT, REACH, SECOND, padded
from fastfit.states.pairs import FitOptions, PairState, accumulate
from fastfit.states.scatter_chunks import may_round, reals
from fastfit.states.scatter_state import quietly
from fastfit.typing import Flags, Floats, Integers, NanPolicy

Value = TypeVar("Value")

_WIDEST, _WIDEST_GAPPY = 1008, 432  # columns in a band: a tile's sums then take 8 or 10 MB
_NARROWEST = 240  # with fewer, packing costs as much as the products
_PART, _DEEP = 1 << 20, 2048  # a task's values, or its rows if those are more: it ends in a merge
_SAMPLE = 9  # rows, whose median is the shift
_NOTHING, _NO_WEIGHTS = np.empty((0, 0, 0)), np.empty(0)


class Band(NamedTuple):
    """Some neighbouring columns of a table."""

    source: Source
    span: slice
    shifts: Floats
    is_wide: bool = False  # whether float64 would round values before the shifts come off

    def shifted(self, shifts: Floats) -> "Band":
        return Band(self.source, self.span, shifts, may_round(self.source.sample(), shifts))

    def read(self, place: Place, gappy: bool = False, step: int = 1) -> tuple[np.ndarray, Floats]:
        """The rows at a place, with NaN for masked values, and the shifts still to come off."""
        source, shifts = self.source, self.shifts
        chunk = source.chunk(None if place.rows == slice(0, source.n) else place)
        if step > 1:
            chunk = chunk._replace(columns=tuple(c.map(lambda a: a[::step]) for c in chunk.columns))
        if self.is_wide:
            values, shifts = reals(chunk, shifts[None, None])[0], np.zeros(len(shifts))
        elif len(chunk.columns[0].shape) == 1:  # a frame's columns, which may be thousands
            values = np.array([column.reals() for column in chunk.columns]).T
        else:
            values = chunk.columns[0].reals()
        if gappy and self.source.nan_policy != "omit":  # NaN is no gap: it spoils, as infinity does
            values = np.where(np.isnan(values), np.inf, values)
        if (masked := chunk.columns[0].masked) is not None:
            values = np.where(masked, np.nan, values)
        return values, shifts


class Sums(NamedTuple):
    """What the kernel `sum_pairs` fills."""

    x_totals: Floats
    y_totals: Floats
    products: Floats
    of_x: Floats
    of_y: Floats

    @classmethod
    def zeros(cls, p: int, q: int, fields: int, same: bool) -> "Sums":
        """In one block: the system hands that out in large pages, at a tenth of the cost."""
        own, totals = not same, row.COLUMN_TOTALS
        shapes = (totals * own, p), (totals, q), (p, q), (fields * own, q, p), (fields, p, q)
        block = np.zeros(sum(map(math.prod, shapes)) + 7)
        at, parts = -block.ctypes.data % 64 // 8, []  # from the start of a cache line
        for shape in shapes:
            parts.append(block[at : (at := at + math.prod(shape))].reshape(shape))
        sums = cls(*parts)
        return sums._replace(x_totals=sums.y_totals, of_x=sums.of_y) if same else sums

    def add(self, other: "Sums") -> "Sums":
        """In place."""
        for name in (
            self._fields if self.of_x is not self.of_y else ("y_totals", "products", "of_y")
        ):
            getattr(self, name)[...] += getattr(other, name)
        return self


class Tile(NamedTuple):
    """All pairs of a column of x and one of y. On the diagonal of a matrix, x is y."""

    x: Band
    y: Band
    sums: Sums

    def finish(self, least: int, out: Floats, mirror: Floats | None = None) -> bool:
        """Write r as `finish_pairs` does, and tell whether some are doubtful."""
        same, mirror = self.x is self.y, _NOTHING if mirror is None else mirror
        return bool(select(out.size).finish_pairs(*self.sums, same, float(least), out, mirror))

    def places(self, chosen: Flags) -> tuple[Integers, Integers]:
        """Of the chosen pairs, each once."""
        places = np.flatnonzero(np.triu(chosen) if self.x is self.y else chosen).astype(np.int64)
        return (rows := places // chosen.shape[1]), places - rows * chosen.shape[1]

    @quietly
    def state(self, i: Integers, j: Integers) -> PairState:
        """Of the pairs of x[i] and y[j] that are not doubtful. The sums must allow for gaps."""
        _, _, products, of_x, of_y = self.sums
        (p, q), fields = products.shape, len(of_y)
        x = of_x.reshape(fields, -1).take(j * p + i, axis=1)
        y = of_y.reshape(fields, -1).take(own := i * q + j, axis=1)
        table, weight = np.empty((row.LINE_FIELDS, len(i))), y[-1]
        dx, dy = x[FIRST] / weight, y[FIRST] / weight
        sxx, sxy = x[SECOND] - x[FIRST] * dx, products.take(own) - x[FIRST] * dy
        table[row.COUNT], table[row.WEIGHT], table[row.SXX] = y[PRESENT], weight, sxx
        table[row.X], table[row.X_LOW] = two_sum(self.x.shifts[i], dx)
        table[row.Y], table[row.Y_LOW] = two_sum(self.y.shifts[j], dy)
        table[row.RAW_SLOPE] = slope = np.where(sxx == 0, 0, sxy / sxx)
        table[row.RSS] = np.maximum(y[SECOND] - y[FIRST] * dy - slope * sxy, 0)
        return PairState(table).refreshed()


def has_gaps(source: Source) -> bool:
    """Whether pairs may differ in their rows."""
    return source.nan_policy == "omit" or getattr(source.columns[0], "masked", None) is not None


def feed_tiles(
    x: Source, y: Source, task: Callable[[Tile], Value], consume: Callable[[Value], object]
) -> None:
    """consume(task(tile)) for tiles that cover x by y; or, if x is y, the upper triangle.

    The tasks run in parallel, and `consume` in order. Both tables have the same weights.
    """
    gappy, p, q = has_gaps(x) or has_gaps(y), x.p, y.p
    widest = _WIDEST_GAPPY if gappy else _WIDEST
    places = x.places(1, max(_PART // min(max(p, q), widest), _DEEP))
    if len(places) == 1:  # the threads share out tiles, so there should be several
        widest = min(max(max(p, q) // 4, _NARROWEST), widest)
    elif gappy and x is y and p <= 1.4 * widest:  # one tile on the diagonal has half the sums
        widest = p

    def bands(source: Source, width: int) -> list[Band]:
        count = -(-width // widest)
        step = -(-width // (24 * count)) * 24  # whole register tiles
        spans = [slice(at, min(at + step, width)) for at in range(0, width, step)]
        return parallel_map(lambda span: _band(source, span, places), spans)

    def work(pair: tuple[Band, Band]) -> Value:
        return task(_tile(*pair, places, gappy))

    lefts = bands(x, p)
    rights = lefts if x is y else bands(y, q)
    pairs = [(a, b) for k, a in enumerate(lefts) for b in rights[k * (x is y) :]]
    if len(places) == 1:
        parallel_feed(work, pairs, consume)
    else:
        for pair in pairs:
            consume(work(pair))


def _band(source: Source, span: slice, places: list[Place]) -> Band:
    """A shift is a median, so that it ignores an outlier and leaves 0 of a constant."""
    width = span.stop - span.start
    if width < source.p:
        names = (source.names or range(source.p))[span]
        source = source.picked(span)._replace(names=names)  # type: ignore[arg-type]
    unshifted, shifts = Band(source, span, np.zeros(width)), np.full(width, np.nan)
    for place in places[len(places) // 2 :] + places[: len(places) // 2] if source.n else ():
        for step in ((place.rows.stop - place.rows.start) // _SAMPLE + 1, 1):
            (sample, _), lacking = unshifted.read(place, step=step), np.isnan(shifts).nonzero()[0]
            ordered = np.sort(sample.T[lacking])
            middles = (ordered == ordered).sum(axis=1) >> 1
            shifts[lacking] = ordered[np.arange(len(lacking)), middles]
            if np.isfinite(shifts).all():
                return unshifted.shifted(shifts)
    return unshifted.shifted(np.where(np.isfinite(shifts), shifts, 0))


@quietly
def _tile(x: Band, y: Band, places: list[Place], gappy: bool) -> Tile:
    """If a shift proves far from its column's mean, the tile is summed once more from that."""

    def summed(x: Band, y: Band) -> Tile:
        return Tile(x, y, parallel_fold(lambda at: _sums(x, y, at, gappy), places, Sums.add))

    def recentred(band: Band, totals: Floats) -> Band:
        totals = totals[:, : len(band.shifts)]
        if band.source.nan_policy == "raise" and not totals[REACH].max() < np.inf:
            refuse(band, totals, np.isnan, "remove it, or pass nan_policy='omit' to skip it")
        steps = totals[FIRST] / totals[MASS]
        far = totals[FIRST] * steps > (1 - 1 / row.MOST_SHIFT) * totals[SECOND]
        return band.shifted(band.shifts + np.where(far, steps, 0)) if far.any() else band

    tile = summed(x, y)
    new_x = recentred(x, tile.sums.x_totals)
    new_y = new_x if x is y else recentred(y, tile.sums.y_totals)
    return tile if new_x is x and new_y is y else summed(new_x, new_y)


def refuse(band: Band, totals: Floats, is_bad: np.ufunc, remedy: str) -> None:
    """Raise an error for a bad value in a column whose totals are not finite."""
    source = band.source
    for j in np.flatnonzero(~np.isfinite(totals[REACH, : source.p])):
        names = (source.names[j] if source.names else int(j),)
        source.picked(slice(j, j + 1))._replace(names=names).refuse(is_bad, remedy)  # type: ignore[arg-type]


def _weights(source: Source, place: Place) -> Floats | None:
    if source.weights is None:
        return None
    chunk = source._replace(columns=(source.weights,), titles=("X",)).chunk(place)
    return chunk.factors(chunk.masked())[0]


def _sums(x: Band, y: Band, place: Place, gappy: bool) -> Sums:
    same, weights = x is y, _weights(x.source, place)
    p, q = padded(len(x.shifts)), padded(len(y.shifts))
    sums = Sums.zeros(p, q, gappy * (MASS + (weights is not None)), same)
    right, y_shifts = y.read(place, gappy)
    left, x_shifts = (right, y_shifts) if same else x.read(place, gappy)
    select(left.size).sum_pairs(
        left, right, _NO_WEIGHTS if weights is None else weights, x_shifts, y_shifts, same, *sums,
        row.pairs_scratch(len(left), q if same else p + q, gappy),
    )  # fmt: skip
    return sums


@quietly
def careful_pairs(x: Band, y: Band, i: Integers, j: Integers) -> PairState:
    """The state of the pairs of x[i] and y[j], by the route of `pearsonr`."""
    policy: NanPolicy = "omit" if x.source.nan_policy == "omit" else "propagate"

    def gatherer(band: Band, chosen: Integers, place: Place) -> Callable[[slice], Column]:
        """For some of the chosen columns, as series with all their digits."""
        chunk, (distinct, places) = band.source.chunk(place), np.unique(chosen, return_inverse=True)
        high, low = reals(chunk), None
        if may_round(chunk, np.full(len(band.shifts), np.inf)):
            low = np.nan_to_num(reals(chunk, high)[0], posinf=0, neginf=0)
        series = Column(high[0], chunk.columns[0].masked, low=low).map(lambda a: a.T[distinct])
        return lambda some: series.map(lambda a: a[places[some]])

    def summed(place: Place) -> PairState:
        xs, ys, weights = gatherer(x, i, place), gatherer(y, j, place), _weights(x.source, place)
        state, n = PairState.empty(len(i)), place.rows.stop - place.rows.start
        for some in split(len(i), max(_PART // 8 // max(n, 1), 1)):
            shape = (some.stop - some.start, n)
            factors = None if weights is None else Column(expanded(weights, shape))
            pairs = Source(
                (xs(some), ys(some)), shape, ("X", "Y"), None, factors, nan_policy=policy
            )
            state = state.with_members(some, accumulate(pairs, 1, FitOptions("", policy)))
        return state

    places = x.source.places(1, max(_PART // max(len(x.shifts), len(y.shifts)), _DEEP))
    return parallel_fold(summed, places, PairState.merge)
