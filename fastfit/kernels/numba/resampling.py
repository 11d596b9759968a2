"""Drawing rows with replacement.

A word times the bound has an unbiased index in its high half, once the products whose low half is
below 2^32 mod bound are skipped: Lemire, "Fast random integer generation in an interval" (2019).
"""

import numpy as np

from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.elementary import bits_of, from_bits
from fastfit.kernels.numba.generator import (
    LOW_WORD,
    WORD_BATCH,
    WORD_SPACE,
    as_words,
    counting_from,
    philox_openings,
    philox_words,
    splat_bits,
    words_for,
)
from fastfit.kernels.numba.memory import advance, load, load_first, row, stack, store
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.vector import Vec, multiply_add, splat, total


@inline
def _words_to_digits(space: Vec, count: int, rows: int, threshold: int) -> int:
    """A word gives an index below rows^2, whose two digits are two draws: put them in its halves.

    A skipped word becomes 0. Returns how many of the first `count` were skipped.
    """
    skipped, beyond = splat_bits(0), (counting_from(0) << 1) - count
    factor = splat_bits(rows) & LOW_WORD
    for k in range(0, (count + 1) // 2, LANES):
        both, digits = bits_of(load(space, k)), splat_bits(0)
        for half in range(2):
            one = ((both >> 32 * half) & LOW_WORD) * factor
            other = (one & LOW_WORD) * factor
            skip = ((other & LOW_WORD) - threshold) >> 63
            digits |= (((one >> 32) | (other >> 32 << 16)) & (skip - 1)) << 32 * half
            skipped += skip & ((beyond + half) >> 63)
        store(space, k, from_bits(digits))
        beyond += 2 * LANES
    return int(total(from_bits(skipped | bits_of(2.0**52)) - 2.0**52))


@inline
def _count_draws(
    counts: Vec,
    rows: int,
    threshold: int,
    draws: int,
    space: Vec,
    key: int,
    stream: int,
    repeat: int,
) -> int:
    """Count how often each row is drawn, and return one that was, or 0. `space` starts filled."""
    words, position, last = as_words(space), 0, 0
    for i in range(rows):
        counts[i] = 0
    while draws > 0:
        count = min(WORD_BATCH, (draws + 1) // 2)
        if position:
            philox_words(space, count, key, position, stream, repeat)
        position += words_for(count) // 4
        skipped = _words_to_digits(space, count, rows, threshold)
        for k in range(count):
            last = words[k]
            counts[last & 0xFFFF] += np.float32(1)
            counts[last >> 16] += np.float32(1)
        draws -= 2 * (count - skipped)
        if skipped:
            counts[0] -= 2 * skipped
    if draws:  # after an odd number
        counts[last >> 16] -= 1
    return last & 0xFFFF


@inline
def with_counted(sums: Vec, weight: Vec, u: Vec, v: Vec) -> Vec:
    """The sums of u, v, uu, vv and uv, with one more vector."""
    su, sv, uu, vv, uv = sums
    wu, wv = weight * u, weight * v
    return (
        su + wu,
        sv + wv,
        multiply_add(wu, u, uu),
        multiply_add(wv, v, vv),
        multiply_add(wu, v, uv),
    )


@inline
def _sum_counted(times: Vec, x: Vec, y: Vec, rows: int, x0: float, y0: float) -> Vec:
    """Around (x0, y0). Two sets of sums take turns, as each waits for its last addition."""
    zero, whole = splat(0.0), rows - rows % (2 * LANES)
    a = b = zero, zero, zero, zero, zero
    for i in range(0, whole, 2 * LANES):
        j = i + LANES
        a = with_counted(a, load(times, i), load(x, i) - x0, load(y, i) - y0)
        b = with_counted(b, load(times, j), load(x, j) - x0, load(y, j) - y0)
    for i in range(whole, rows, LANES):
        u, v = load_first(x, i, rows - i) - x0, load_first(y, i, rows - i) - y0
        a = with_counted(a, load_first(times, i, rows - i), u, v)
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3], a[4] + b[4]


@kernel
def resample_pairs(
    key: int, stream: int, first: int, pairs: np.ndarray, counts: np.ndarray, sums: np.ndarray
) -> None:
    x, y, times, rows = row(pairs, 0), row(pairs, 1), row(counts, 0), pairs.shape[1]
    space = buffer = stack(WORD_SPACE)
    x0, y0, threshold, ready, each = x[0], y[0], (1 << 32) % (rows * rows), 0, 0
    for at in range(sums.shape[1]):
        draws = sums[0, at]
        share = 1 / draws if draws > 0 else 0.0
        wanted = words_for(min(WORD_BATCH, (int(draws) + 1) // 2))
        space, ready = advance(space, each // 2), ready - 1
        if ready <= 0 or wanted != each:
            space, each = buffer, wanted
            ready = philox_openings(space, each, key, stream, first + at)
        drawn = _count_draws(times, rows, threshold, int(draws), space, key, stream, first + at)
        # The last origin mostly serves. Where centring would cancel digits, a drawn row comes
        # next, around which a constant resample has no spread at all, and then the mean.
        for attempt in range(3):
            s = _sum_counted(times, x, y, rows, x0, y0)
            u, v, uu, vv = total(s[0]), total(s[1]), total(s[2]), total(s[3])
            mx, my = u * share, v * share
            xx, yy = uu - mx * u, vv - my * v
            if attempt == 2 or (8 * xx >= uu and 8 * yy >= vv):
                found = (x0, y0, mx, my, xx, yy, total(s[4]) - mx * v)
                for field in range(7):
                    sums[1 + field, at] = found[field]
                break
            x0, y0 = (x0 + mx, y0 + my) if attempt else (x[drawn], y[drawn])
