"""Drawing rows with and without replacement.

A word times the bound has an unbiased index in its high half, once the products whose low half is
below 2^32 mod bound are skipped: Lemire, "Fast random integer generation in an interval" (2019).
"""

import numpy as np

from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.generator import BATCH, LOW_WORD, as_words, philox_words
from fastfit.kernels.numba.memory import load, load_first, row, stack
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.vector import Vec, multiply_add, splat, total

_WORDS, _WORD_SPACE = 4 * BATCH, 2 * BATCH


@inline
def _count_draws(counts: Vec, rows: int, draws: int, key: int, stream: int, repeat: int) -> int:
    """Count how often each row is drawn, and return one that was, or 0.

    A word gives an index below rows^2, whose two digits are two draws.
    """
    words, threshold = as_words(stack(_WORD_SPACE)), (1 << 32) % (rows * rows)
    position = drawn = spare = 0
    for i in range(rows):
        counts[i] = 0
    while draws > 0:
        count = min(_WORDS, (draws + 1) // 2)
        position += philox_words(words, count, key, position, stream, repeat)
        draws -= 2 * count
        for k in range(count):
            one = words[k] * rows
            other = (one & LOW_WORD) * rows
            if other & LOW_WORD >= threshold:
                drawn, spare = one >> 32, other >> 32
                counts[drawn] += np.float32(1)
                counts[spare] += np.float32(1)
            else:
                draws += 2
    counts[spare] += draws  # -1 after an odd number
    return drawn


@inline
def _with_counted(sums: Vec, weight: Vec, u: Vec, v: Vec) -> Vec:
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


@kernel
def resample_pairs(
    key: int, stream: int, first: int, pairs: np.ndarray, counts: np.ndarray, sums: np.ndarray
) -> None:
    x, y, times, rows = row(pairs, 0), row(pairs, 1), row(counts, 0), pairs.shape[1]
    whole, rest = rows - rows % LANES, rows % LANES
    x0, y0, zero = x[0], y[0], splat(0.0)
    for at in range(sums.shape[1]):
        draws = sums[0, at]
        share = 1 / draws if draws > 0 else 0.0
        drawn = _count_draws(times, rows, int(draws), key, stream, first + at)
        # The last origin mostly serves. Where centring would cancel digits, a drawn row comes
        # next, around which a constant resample has no spread at all, and then the mean.
        for attempt in range(3):
            s = zero, zero, zero, zero, zero
            for i in range(0, whole, LANES):
                s = _with_counted(s, load(times, i), load(x, i) - x0, load(y, i) - y0)
            last_x, last_y = load_first(x, whole, rest), load_first(y, whole, rest)
            s = _with_counted(s, load_first(times, whole, rest), last_x - x0, last_y - y0)
            u, v, uu, vv = total(s[0]), total(s[1]), total(s[2]), total(s[3])
            mx, my = u * share, v * share
            xx, yy = uu - mx * u, vv - my * v
            if attempt == 2 or (8 * xx >= uu and 8 * yy >= vv):
                found = (x0, y0, mx, my, xx, yy, total(s[4]) - mx * v)
                for field in range(7):
                    sums[1 + field, at] = found[field]
                break
            x0, y0 = (x0 + mx, y0 + my) if attempt else (x[drawn], y[drawn])


@kernel
def shuffle_products(
    key: int, stream: int, first: int, x: np.ndarray, pool: np.ndarray, out: np.ndarray
) -> None:
    """Fisher and Yates: each place takes its own or a later value, and is then final."""
    words, factors, values = as_words(stack(_WORD_SPACE)), row(x, 0), row(pool, 0)
    for at in range(len(out)):
        place = position = 0
        while place < len(x):
            count, products = min(_WORDS, len(x) - place), 0.0
            position += philox_words(words, count, key, position, stream, first + at)
            for k in range(count):
                bound = len(pool) - place
                product = words[k] * bound
                low, other = product & LOW_WORD, place + ((product >> 32) & LOW_WORD)
                if low >= bound or low >= (1 << 32) % bound:
                    taken = values[other]
                    values[other], values[place] = values[place], taken
                    products += factors[place] * taken
                    place += 1
            out[at] += products
