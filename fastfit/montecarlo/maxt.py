"""Permutation tests of many columns under the same orders, adjusted by the single-step max-T.

A column's adjusted p-value is the share of the orders in which any column is as extreme: Westfall
and Young, "Resampling-Based Multiple Testing" (1993).
"""

import math
from functools import partial
from itertools import chain
from operator import itemgetter

import numpy as np

from fastfit.backends import parallel_fold, parallel_map, select, split
from fastfit.backends.blas import serial_blas
from fastfit.inputs.columns import Column
from fastfit.inputs.source import Source
from fastfit.inputs.tiling import CHUNK, compact
from fastfit.memory import reserve
from fastfit.montecarlo.arguments import Choice, prepared
from fastfit.montecarlo.orders import Chunks, Orders
from fastfit.montecarlo.rounding import standardised, tie_slack
from fastfit.montecarlo.sample import NOT_FINITE, Sample
from fastfit.states.scale import column_lengths
from fastfit.typing import Alternative, Floats

_SIGNS = {"less": -1.0, "greater": 1.0, "two-sided": 0.0}
_TILE_ROWS, _TILE_COLUMNS = 512, 512  # of a product: enough for BLAS, and within the cache
_MOST_WEIGHTS = 1 << 22  # values in the orders that are multiplied at once


# Each column's statistic and p-value, and what the largest score must reach to be as extreme as
# it; and for each order, that largest score among the columns.
_Tests = tuple[Floats, Floats, Floats, Floats]


def many(
    sources: list[Source], choice: Choice, n_resamples: float, key: int, side: Alternative
) -> tuple[Orders, dict[str, Floats]]:
    """The orders, and the fields of the tests of the columns of y. A 1-D x serves them all."""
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
    orders = Orders([Sample(_column(source, 0)) for source in sources], n_resamples, key)
    x = sources[0].chunk().columns[0].values
    if choice == "mean" or (choice == "rvalue" and len(compact(x)) == 1):
        statistic, pvalue, bars, largest = _by_products(sources, orders, side)
    else:
        statistic, pvalue, bars, largest = _one_by_one(sources, choice, orders, side)
    # Never below the column's own p-value, as it might be where the tails are uneven.
    reached = orders.count - np.sort(largest).searchsorted(bars).astype(np.float64)
    adjusted = np.maximum(orders.pvalue(0, reached, "greater"), pvalue)
    fields = {"statistic": statistic, "pvalue": pvalue, "pvalue_maxt": adjusted}
    return orders, {**fields, "null_distribution": largest}


def _column(source: Source, j: int) -> Source:
    return source.map(itemgetter(j), (source.n,)) if source.batch else source


def _score(values: Floats, side: Alternative) -> Floats:
    return _SIGNS[side] * values if _SIGNS[side] else np.abs(values)


def _one_by_one(sources: list[Source], choice: Choice, orders: Orders, side: Alternative) -> _Tests:
    """Each column is scored in the deviations of its own null, so that units do not count."""
    statistic, pvalue, bars = np.full((3, *sources[-1].batch), np.nan)
    largest = orders.reserve() - np.inf
    for j in range(len(bars)):
        null = prepared([_column(source, j) for source in sources], choice).null(orders)
        statistic[j], pvalue[j] = null.in_units(np.array(null.observed)), null.pvalue(orders, side)
        values = np.append(null.observed, null.values)
        finite = values[orders.exact :][np.isfinite(values[orders.exact :])]
        if finite.size and np.ptp(finite) > null.slack:
            deviation = column_lengths((finite - finite.mean())[:, None]) / math.sqrt(finite.size)
            scores = _score((values - finite.mean()) / deviation, side)
            bars[j] = scores[0] - null.slack / deviation.item()
            np.fmax(largest, scores[1:], out=largest)
    return statistic, pvalue, bars, largest


def _by_products(sources: list[Source], orders: Orders, side: Alternative) -> _Tests:
    """r is the product of two unit vectors. A difference of means is a multiple of r, for the x
    that tells the two samples apart."""
    if sources[1:]:
        x, x_length, x_blur = standardised([Column(np.repeat([[1, 0]], orders.sizes, 1))])
    else:
        x, x_length, x_blur = _unit_rows([_column(sources[0], 0)], 0, orders.n)
    y, y_lengths, y_blur = _unit_rows(sources, -1, orders.n)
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
    pvalue[varying] = orders.pvalue(tails[0], tails[1], side)
    statistic = np.where(y_lengths, r * y_lengths / x_length, 0) if sources[1:] else r
    return statistic, pvalue, _score(r, side) - slack, largest.clip(max=1, out=largest)


def _moved(x: Floats, orders: Orders) -> Chunks:
    """For each order, x in the places of its partners: so y can stay where it is."""
    chunk = min(_TILE_ROWS * orders.n, _MOST_WEIGHTS)
    for span, order in chain.from_iterable(orders.tasks(np.arange(orders.n), chunk)):
        weights = np.empty(order.shape)
        np.put_along_axis(weights, order, x, axis=1)
        for rows in split(len(order), _TILE_ROWS):
            yield slice(span.start + rows.start, span.start + rows.stop), weights[rows]


def _unit_rows(sources: list[Source], axis: int, n: int) -> tuple[Floats, Floats, Floats]:
    """x (axis 0) or y (axis -1) of the sources, `standardised` a few columns at a time."""
    (q,) = batch = sources[-1].batch or (1,)
    chunks = [source.broadcast(batch).chunk() for source in sources]
    kept = [... if one.masked() is None else one.kept()[0] for one in chunks]
    rows = reserve((q, n), "standardising y", "test fewer columns at a time")
    lengths, blur = np.empty((2, q))

    def fill(some: slice) -> None:
        pairs = zip(chunks, kept, strict=True)
        columns = [chunk.columns[axis].map(itemgetter((some, own))) for chunk, own in pairs]
        rows[some], lengths[some], blur[some] = standardised(columns)

    parallel_map(fill, split(q, max(CHUNK // n, 1)))
    return rows, lengths, blur
