"""Drawing rows with replacement.

A word times the bound has an unbiased index in its high half, once the products whose low half is
below 2^32 mod bound are skipped: Lemire, "Fast random integer generation in an interval" (2019).
"""

import numpy as np

from fastfit.kernels.random.generator import (
    LOW_WORD,
    WORD_BATCH,
    WORD_SPACE,
    philox_openings,
    philox_words,
    words_for,
)
from fastfit.kernels.simd.compiling import inline, kernel, unrolled
from fastfit.kernels.simd.memory import advance, as_words, load, load_first, row, stack, store
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Counts, Float2D, Float32Ptr, FloatPtr, Int1D, Int2D, Vec
from fastfit.kernels.simd.vector import (
    bits_of,
    counting_from,
    from_bits,
    multiply_add,
    splat,
    splat_bits,
    total,
    widening_product,
)

Moments = tuple[Vec, Vec, Vec, Vec, Vec]  # of u, v, uu, vv and uv


@inline
def _words_to_digits(space: FloatPtr, count: int, rows: int, threshold: int) -> int:
    """A word gives an index below rows^2, whose two digits are two draws: put them in its halves.

    A skipped word becomes 0. Returns how many of the first `count` were skipped.
    """
    skipped, beyond = splat_bits(0), (counting_from(0) << 1) - count
    factor = splat_bits(rows)
    for k in range(0, (count + 1) // 2, LANES):
        both, digits = bits_of(load(space, k)), splat_bits(0)
        for half in unrolled(2):
            one = widening_product(both >> 32 * half, factor)
            other = widening_product(one, factor)
            skip = ((other & LOW_WORD) - threshold) >> 63
            digits |= (((one >> 32) | (other >> 32 << 16)) & (skip - 1)) << 32 * half
            skipped += skip & ((beyond + half) >> 63)
        store(space, k, from_bits(digits))
        beyond += 2 * LANES
    return int(total(from_bits(skipped | bits_of(2.0**52)) - 2.0**52))


@inline
def _count_draws(
    counts: Float32Ptr, rows: int, threshold: int, draws: int, space: FloatPtr, key: int,
    stream: int, repeat: int,
) -> int:  # fmt: skip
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
            last = words[k] & LOW_WORD
            counts[last & 0xFFFF] += np.float32(1)
            counts[last >> 16] += np.float32(1)
        draws -= 2 * (count - skipped)
        if skipped:
            counts[0] -= np.float32(2 * skipped)
    if draws:  # after an odd number
        counts[last >> 16] -= np.float32(1)
    return last & 0xFFFF


@inline
def _with_counted(sums: Moments, weight: Vec, u: Vec, v: Vec) -> Moments:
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
def _sum_counted(
    times: Float32Ptr, x: FloatPtr, y: FloatPtr, rows: int, x0: float, y0: float
) -> Moments:
    """Around (x0, y0). Two sets of sums take turns, as each waits for its last addition."""
    zero, whole = splat(0.0), rows - rows % (2 * LANES)
    a = b = zero, zero, zero, zero, zero
    for i in range(0, whole, 2 * LANES):
        j = i + LANES
        a = _with_counted(a, load(times, i), load(x, i) - x0, load(y, i) - y0)
        b = _with_counted(b, load(times, j), load(x, j) - x0, load(y, j) - y0)
    for i in range(whole, rows, LANES):
        u, v = load_first(x, i, rows - i) - x0, load_first(y, i, rows - i) - y0
        a = _with_counted(a, load_first(times, i, rows - i), u, v)
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3], a[4] + b[4]


@kernel
def resample_pairs(
    key: int, stream: int, first: int, pairs: Float2D, counts: Counts, sums: Float2D
) -> None:
    """Draw columns of `pairs` with replacement, for repeats `first` to `first` + m.

    pairs: (2, n), finite x and y, n from 1 to 2**15. counts: float32 (n,), left holding how
    often the last repeat drew each pair. sums: (8, m), whose row 0 gives the number of draws,
    from 0 to 2**24. The others take an origin for x and y, their means less that, and the
    centred sums of xx, yy and xy, which are exactly 0 for constant values.
    """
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
                for field in unrolled(7):
                    sums[1 + field, at] = found[field]
                break
            x0, y0 = (x0 + mx, y0 + my) if attempt else (x[drawn], y[drawn])


@kernel
def resample_middles(
    key: int, first: int, blocks: Int1D, ends: Int2D, order: Int1D, counts: Counts, out: Int2D
) -> None:
    """The two middle ranks of resamples `first` to `first` + m, from counts in sorted order.

    blocks: (b,), rows from 1 to 2**15, n in all. ends: (b + 1, m), the running sum from 0 to n of
    the draws from each block, which are those of `resample_pairs` with the block as its stream.
    order: (n,), the rows by rank. counts: float32 (n,), scratch. out: (m, 2).
    """
    space, times, ranked, n = stack(WORD_SPACE), row(counts, 0), row(order, 0), len(order)
    for at in range(out.shape[0]):
        start = 0
        for block in range(len(blocks)):
            rows, draws = blocks[block], ends[block + 1, at] - ends[block, at]
            philox_words(space, min(WORD_BATCH, (draws + 1) // 2), key, 0, block, first + at)
            threshold = (1 << 32) % (rows * rows)
            _count_draws(
                advance(times, start), rows, threshold, draws, space, key, block, first + at
            )
            start += rows
        rank = seen = 0
        for side in range(2):
            while seen <= (n - 1 + side) // 2:
                seen += int(times[ranked[rank]])
                rank += 1
            out[at, side] = rank - 1


@kernel
def draw_values(key: int, stream: int, first: int, values: Int1D, ends: Int2D, out: Int2D) -> None:
    """The draws of `resample_pairs` themselves, for repeats `first` to `first` + m.

    values: (n,), the bits of any 8-byte values, n from 1 to 2**15. ends: (2, m). out: (m, width),
    whose row k is filled from ends[0, k] up to ends[1, k].
    """
    space, source, rows = stack(WORD_SPACE), row(values, 0), len(values)
    words, threshold = as_words(space), (1 << 32) % (rows * rows)
    for at in range(out.shape[0]):
        drawn, place, stop, position = row(out, at), ends[0, at], ends[1, at], 0
        while place < stop:
            count = min(WORD_BATCH, (stop - place + 1) // 2)
            philox_words(space, count, key, position, stream, first + at)
            position += words_for(count) // 4
            for k in range(count):
                one = (words[k] & LOW_WORD) * rows
                other = (one & LOW_WORD) * rows
                if other & LOW_WORD >= threshold:
                    # After an odd number of draws, the first of the two takes the last place.
                    drawn[min(place + 1, stop - 1)] = source[other >> 32]
                    drawn[place] = source[one >> 32]
                    place += 2
