"""The null distribution of one statistic, and p-values."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastfit.backends import select
from fastfit.memory import reserve
from fastfit.montecarlo.orders import Chunks, Orders
from fastfit.montecarlo.resamples import CHUNK
from fastfit.montecarlo.sample import Sample, tie_slack
from fastfit.montecarlo.schedule import run_all
from fastfit.montecarlo.statistic import Statistic
from fastfit.montecarlo.sums import MEANS, ORIGINS, SQUARES
from fastfit.typing import Alternative, Field, Floats

# A null that is narrower than these shares of the data, or of its values, may be rounding alone.
_OF_DATA, _OF_VALUES = 1e-9, 1e-4
_PROBES = 16  # resamples, on which a function shows whether it heeds the pairing


def pvalue_of(
    less: Field | int, greater: Field | int, count: int, side: Alternative, exact: bool
) -> Floats:
    """From the numbers in each tail. Among random orders the observed one counts as one more, so
    that p is never 0."""
    tail, extra = less if side == "less" else greater, int(not exact)
    if side == "two-sided":  # twice the smaller tail
        return np.asarray(np.minimum(2 * (np.minimum(less, greater) + extra) / (count + extra), 1))
    return np.asarray((tail + extra) / (count + extra))


class Null(NamedTuple):
    """On a scale that rises with the statistic, and from which `in_units` leads to it."""

    orders: Orders
    observed: float
    values: Floats
    slack: float
    in_units: Callable[[Floats], Floats]

    def pvalue(self, side: Alternative) -> Floats:
        """An order without a statistic has no say."""
        orders, observed, values, slack, _ = self
        if math.isnan(observed):
            return np.array(np.nan)
        less = int(np.count_nonzero(values <= observed + slack))
        greater = int(np.count_nonzero(values >= observed - slack))
        count = len(values) - int(np.count_nonzero(np.isnan(values)))
        return pvalue_of(less, greater, count, side, orders.exact)


def null_of(statistic: Sample | Statistic, n_resamples: float, key: int) -> Null:
    if isinstance(statistic, Sample):
        return _of_line(statistic, Orders([statistic.counts], n_resamples, key))
    orders = Orders([part.counts for part in statistic.parts], n_resamples, key)
    null, (x, y) = orders.reserve(), statistic.values

    def fill(task: Chunks) -> None:
        for span, rows in task:
            if statistic.is_paired:
                null[span] = statistic(np.tile(x, (len(rows), 1)), rows)
            else:
                null[span] = statistic(rows[:, : len(x)], rows[:, len(x) :])

    moved = y if statistic.is_paired else np.concatenate([x, y])
    run_all(fill, orders.tasks(moved, CHUNK), statistic.is_serial)
    if statistic.is_paired and _ignores_pairing(statistic, null):
        raise ValueError(
            "statistic is the same however y is paired with x, so shuffling pairs tests nothing: "
            "pass paired=False to compare two independent samples"
        )
    return Null(orders, statistic.observed, null, statistic.slack(null), statistic.in_units)


@np.errstate(all="ignore")
def _ignores_pairing(statistic: Statistic, null: Floats) -> bool:
    """A null without spread may be due to the data: a constant, or events too rare to meet.

    It is due to the function if that varies among resamples of x and of y, while pairing them anew
    moves it no more than the rounding that a new order of the same pairs brings.
    """
    n, (x, y) = statistic.n, statistic.values
    narrow = _OF_DATA * max(abs(x).max(), abs(y).max()) + _OF_VALUES * abs(null[0])
    if n < 3 or not np.ptp(null) <= narrow:
        return False
    generator, probes = np.random.default_rng(0), []
    for _ in range(_PROBES):
        a, b = np.sort(generator.choice(x, n)), np.sort(generator.choice(y, n))
        if a[0] < a[-1] and b[0] < b[-1]:
            order = generator.permutation(n)
            pairings = (a, b), (a[order], b[order]), (a, b[order]), (a, b[::-1])
            probes.append([statistic(np.array([u]), np.array([v])).item() for u, v in pairings])
    if not (probes := [values for values in probes if np.isfinite(values).all()]):
        return False
    base, reordered, *repaired = np.transpose(probes)
    moved, rounding = np.abs(repaired - base).max(), np.abs(reordered - base).max()
    return bool(moved <= 8 * (rounding + np.spacing(abs(base).max())) < np.ptp(base) / 100)


def _of_line(sample: Sample, orders: Orders) -> Null:
    """Only the sum of products changes, so the slope and the intercept are linear in r."""
    null, (xx, yy, xy) = orders.reserve(), sample.sums[SQUARES.start :, 0].tolist()
    lengths = math.sqrt(xx) * math.sqrt(yy)
    r = min(max(xy / lengths, -1.0), 1.0) if lengths else math.nan
    observed = r if sample.name == "rvalue" else sample.observed
    if math.isnan(r):
        null.fill(np.nan)
        return Null(orders, r, null, 0.0, lambda v: sample.in_units(np.full_like(v, observed)))
    _add_products(sample, orders, null)
    null /= lengths
    np.minimum(np.maximum(null, -1.0, out=null), 1.0, out=null)
    # By r's range and not by r itself: ties at r = 0 are ties too.
    slack = float(tie_slack(1.0, sample.blur(), 1 / math.sqrt(sample.n - 1)))
    if sample.name == "rvalue":
        return Null(orders, r, null, slack, sample.in_units)
    (mean_x, sx), (_, sy) = sample.moments
    rate = sy / sx * (1 if sample.name == "slope" else -mean_x)
    null *= np.sign(rate)
    r *= np.sign(rate)
    return Null(orders, r, null, slack, lambda v: sample.in_units(observed + (v - r) * abs(rate)))


def _add_products(sample: Sample, orders: Orders, out: Floats) -> None:
    """Add the product of x and each order of y to `out`."""
    kernels, y = select(sample.n * len(out)), _centred(sample, 1)
    if orders.blocks[1:] and not orders.exact:  # no more memory than an order takes
        space = np.empty(max(sample.counts))
        for repeat in range(len(out)):
            rest, product = y, out[repeat : repeat + 1]
            for block, rows in enumerate(sample.counts):
                x = sample.x.fill(block, space[:rows])
                x -= sample.sums[ORIGINS].item(0)  # as y sums to 0, the mean's rest adds nothing
                kernels.shuffle_products(orders.key, block, repeat, x, rest, product)
                rest = rest[rows:]
        return
    x = _centred(sample, 0)

    def shuffle(span: slice) -> None:
        kernels.shuffle_products(orders.key, 0, span.start, x, y.copy(), out[span])

    if orders.exact:
        for span, rows_of_y in next(orders.tasks(y, CHUNK)):
            out[span] = rows_of_y @ x
    else:
        run_all(shuffle, orders.spans())


def _centred(sample: Sample, axis: int) -> Floats:
    """All of x (axis 0) or y (axis 1), less its mean."""
    whole, start = reserve((sample.n,), "shuffling all the pairs", "test a part of them"), 0
    for block, rows in enumerate(sample.counts):
        part = (sample.x, sample.y)[axis].fill(block, whole[start : start + rows])
        part -= sample.sums.item(ORIGINS.start + axis)
        part -= sample.sums.item(MEANS.start + axis)
        start += rows
    return whole
