"""Permutation tests of many columns under the same orders, adjusted by the single-step max-T.

A column's adjusted p-value is the share of the orders in which any column is as extreme: Westfall
and Young, "Resampling-Based Multiple Testing" (1993).
"""

import math
from functools import partial, reduce
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from fastfit.backends import parallel_fold, parallel_map, select, split
from fastfit.backends.blas import serial_blas
from fastfit.inputs.source import Source
from fastfit.inputs.tiling import CHUNK, compact
from fastfit.memory import reserve
from fastfit.montecarlo.nulls import null_of, pvalue_of
from fastfit.montecarlo.orders import Chunks, Orders
from fastfit.montecarlo.sample import NOT_FINITE, Sample, rounding_of, tie_slack
from fastfit.montecarlo.statistic import Choice, measured, prepared
from fastfit.states.scale import choose_scale, column_lengths, scaled, unscaled
from fastfit.typing import Alternative, Floats

_SIGNS = {"less": -1.0, "greater": 1.0, "two-sided": 0.0}
_TILE_ROWS, _TILE_COLUMNS = 512, 512  # of a product: enough for BLAS, and within the cache
_MOST_WEIGHTS = 1 << 22  # values in the orders that are multiplied at once


class Many(NamedTuple):
    orders: Orders
    statistic: Floats
    pvalue: Floats
    bars: Floats  # what the largest score must reach to be as extreme as each column
    largest: Floats  # the largest score among the columns, for each order

    def pvalue_maxt(self) -> Floats:
        """Never below the column's own p-value, as it might be where the tails are uneven."""
        count = len(self.largest)
        reached = count - np.sort(self.largest).searchsorted(self.bars).astype(np.float64)
        found = pvalue_of(0, reached, count, "greater", self.orders.exact)
        return np.asarray(np.maximum(found, self.pvalue))


def many(
    sources: list[Source], choice: Choice, n_resamples: float, key: int, side: Alternative
) -> Many:
    """The tests of the columns of y. A 1-D x serves them all."""
    batch = sources[-1].batch
    if len(batch) > 1 or not batch[0] or sources[0].batch not in (batch, ()):
        raise ValueError("y must be n by q, with at least one column, and x 1-D or with the same q")
    for source in sources:
        if (masked := source.chunk().masked()) is not None and source.batch:
            masked = np.broadcast_to(masked, source.shape)
            if (masked != masked[0]).any():
                raise ValueError(
                    "columns that are tested together need the same rows: mask whole rows"
                )
        source.refuse(lambda values: ~np.isfinite(values), NOT_FINITE)
    x = sources[0].chunk().columns[0].values
    if choice == "mean" or (choice == "rvalue" and len(compact(x)) == 1):
        return _by_products(sources, n_resamples, key, side)
    return _one_by_one(sources, choice, n_resamples, key, side)


def _column(source: Source, j: int) -> Source:
    return source.map(itemgetter(j), (source.n,)) if source.batch else source


def _score(values: Floats, side: Alternative) -> Floats:
    return _SIGNS[side] * values if _SIGNS[side] else np.abs(values)


def _one_by_one(
    sources: list[Source], choice: Choice, n_resamples: float, key: int, side: Alternative
) -> Many:
    """Each column is scored in the deviations of its own null, so that units do not count."""
    statistic, pvalue, bars = np.full((3, *sources[-1].batch), np.nan)
    largest = np.array(-np.inf)
    for j in range(len(bars)):
        null = null_of(prepared([_column(one, j) for one in sources], choice), n_resamples, key)
        statistic[j], pvalue[j] = null.in_units(np.array(null.observed)), null.pvalue(side)
        values = np.append(null.observed, null.values)
        finite = values[null.orders.exact :][np.isfinite(values[null.orders.exact :])]
        if finite.size and np.ptp(finite) > null.slack:
            deviation = column_lengths((finite - finite.mean())[:, None]) / math.sqrt(finite.size)
            scores = _score((values - finite.mean()) / deviation, side)
            bars[j] = scores[0] - null.slack / deviation.item()
            largest = np.fmax(largest, scores[1:])
    return Many(null.orders, statistic, pvalue, bars, np.resize(largest, null.orders.count))


def _by_products(sources: list[Source], n_resamples: float, key: int, side: Alternative) -> Many:
    """r is the product of two unit vectors. A difference of means is a multiple of r, for the x
    that tells the two samples apart."""
    firsts = [Sample(_column(source, 0)) for source in sources]
    orders = Orders([one.counts for one in firsts], n_resamples, key)
    if sources[1:]:
        x, x_length, _ = _unit_rows(
            np.repeat([[1 / firsts[0].n, -1 / firsts[1].n]], orders.sizes, 1)
        )
        x_blur = np.zeros(1)
    else:
        x, x_length, x_blur = _standardised([_column(sources[0], 0)], 0, orders.n)
    y, y_lengths, y_blur = _standardised(sources, -1, orders.n)
    r = np.clip(np.vecdot(y, x[0]), -1, 1)
    slack = tie_slack(1.0, x_blur + y_blur, 1 / math.sqrt(orders.n - 1))
    varying = np.flatnonzero(~np.isnan(r))
    y = y if len(varying) == len(y) else y[varying]
    bounds, tails = np.array([(r + slack)[varying], (r - slack)[varying]]), np.zeros((2, len(y)))
    largest, count_tails = orders.reserve(), select(len(y) * orders.count).count_tails
    largest -= 1

    def tested(weights: Floats, some: slice) -> Floats:
        found = np.full(len(weights), -1.0)
        count_tails(weights @ y[some].T, bounds[:, some], _SIGNS[side], tails[:, some], found)
        return found

    with serial_blas(_TILE_COLUMNS):  # each thread counts its own tile, while that is in cache
        for span, weights in _moved(x[0], orders) if len(y) else ():
            parts = split(len(y), _TILE_COLUMNS)
            largest[span] = parallel_fold(
                partial(tested, weights), parts, lambda a, b: np.maximum(a, b)
            )
    pvalue = np.full(len(r), 1.0 if sources[1:] else np.nan)  # for a constant column
    pvalue[varying] = pvalue_of(tails[0], tails[1], orders.count, side, orders.exact)
    statistic = np.where(y_lengths, r * x_length * y_lengths, 0) if sources[1:] else r
    return Many(
        orders, statistic, pvalue, _score(r, side) - slack, largest.clip(max=1, out=largest)
    )


def _moved(x: Floats, orders: Orders) -> Chunks:
    """For each order, x in the places of its partners: so y can stay where it is."""
    chunk = min(_TILE_ROWS * orders.n, _MOST_WEIGHTS)
    for span, order in chain.from_iterable(orders.tasks(np.arange(orders.n), chunk)):
        weights = np.empty(order.shape)
        np.put_along_axis(weights, order, x, axis=1)
        for rows in split(len(order), _TILE_ROWS):
            yield slice(span.start + rows.start, span.start + rows.stop), weights[rows]


def _standardised(sources: list[Source], axis: int, n: int) -> tuple[Floats, Floats, Floats]:
    """x (axis 0) or y (axis -1) of the sources, end to end, as centred unit rows; their lengths
    before that; and their `Sample.blur`."""
    (q,) = batch = sources[-1].batch or (1,)
    chunks = [source.broadcast(batch).chunk() for source in sources]
    kept = [... if one.masked() is None else one.kept()[0] for one in chunks]
    rows = reserve((q, n), "standardising y", "test fewer columns at a time")
    lengths, blur = np.empty((2, q))

    @np.errstate(all="ignore")
    def fill(some: slice) -> None:
        pairs = zip(chunks, kept, strict=True)
        columns = [chunk.columns[axis].map(itemgetter((some, own))) for chunk, own in pairs]
        values, shift = measured(columns, "s")
        rows[some], lengths[some], means = _unit_rows(np.concatenate(values, axis=1))
        ratio = (means + shift[:, 0]) / lengths[some] * math.sqrt(n)
        blur[some] = reduce(np.maximum, map(rounding_of, columns)) * np.hypot(1, ratio)

    parallel_map(fill, split(q, max(CHUNK // n, 1)))
    return rows, lengths, blur


@np.errstate(all="ignore")
def _unit_rows(rows: Floats) -> tuple[Floats, Floats, Floats]:
    """The rows, centred and of length 1 (NaN for a constant); their lengths; and their means."""
    exponents = choose_scale(np.abs(rows).max(axis=1))
    rows = scaled(rows, None if exponents is None else exponents[:, None])
    first = rows[:, :1].copy()
    rows -= first
    rows -= (means := rows.mean(axis=1, keepdims=True))
    rows /= (lengths := column_lengths(rows.T))[:, None]
    return rows, unscaled(lengths, exponents), unscaled((first + means)[:, 0], exponents)
