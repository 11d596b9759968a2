"""Drawing rows with and without replacement.

A word times the bound has an unbiased index in its high half, once the products whose low half is
below 2^32 mod bound are skipped: Lemire, "Fast random integer generation in an interval" (2019).
"""

import numpy as np

from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.generator import BATCH, LOW_WORD, as_words, philox_words
from fastfit.kernels.numba.memory import load_first, row, stack
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.vector import Vec, multiply_add, splat, total

_WORDS, _WORD_SPACE = 4 * BATCH, 2 * BATCH


@inline
def _index_below(bound: int, word: int) -> tuple[int, bool]:
    """An index, and whether it may be used."""
    product = int(np.int64(word)) * bound
    low = product & LOW_WORD
    return (product >> 32) & LOW_WORD, low >= bound or low >= (1 << 32) % bound


@inline
def _count_draws(counts: Vec, rows: int, draws: int, key: int, stream: int, repeat: int) -> int:
    """Count how often each row is drawn. Returns one that was, or 0."""
    words, position, drawn = as_words(stack(_WORD_SPACE)), 0, 0
    for i in range(rows):
        counts[i] = 0
    while draws > 0:
        count = min(_WORDS, draws)
        position += philox_words(words, count, key, position, stream, repeat)
        draws -= count
        for k in range(count):
            index, unbiased = _index_below(rows, words[k])
            if unbiased:
                counts[index] += np.float32(1)
                drawn = index
            else:
                draws += 1
    return drawn


@kernel
def resample_pairs(
    key: int, stream: int, first: int, pairs: np.ndarray, counts: np.ndarray, sums: np.ndarray
) -> None:
    x, y, times, rows = row(pairs, 0), row(pairs, 1), row(counts, 0), pairs.shape[1]
    for at in range(sums.shape[1]):
        draws = sums[0, at]
        drawn = _count_draws(times, rows, int(draws), key, stream, first + at)
        # Around a row that was drawn, a constant resample has no spread at all.
        x0, y0 = x[drawn], y[drawn]
        sx = sy = sxx = sxy = syy = splat(0.0)
        for i in range(0, rows, LANES):
            weight = load_first(times, i, rows - i)
            sx = multiply_add(weight, load_first(x, i, rows - i) - x0, sx)
            sy = multiply_add(weight, load_first(y, i, rows - i) - y0, sy)
        mx, my = total(sx) / max(draws, 1.0), total(sy) / max(draws, 1.0)
        for i in range(0, rows, LANES):
            weight = load_first(times, i, rows - i)
            dx, dy = load_first(x, i, rows - i) - x0 - mx, load_first(y, i, rows - i) - y0 - my
            sxx = multiply_add(weight * dx, dx, sxx)
            sxy = multiply_add(weight * dx, dy, sxy)
            syy = multiply_add(weight * dy, dy, syy)
        found = (x0, y0, mx, my, total(sxx), total(syy), total(sxy))
        for field in range(7):
            sums[1 + field, at] = found[field]


@inline
def _shuffle_front(
    values: Vec, length: int, steps: int, key: int, stream: int, repeat: int
) -> None:
    """Fisher and Yates: each of the first `steps` places takes its own or a later value."""
    words, position, place = as_words(stack(_WORD_SPACE)), 0, 0
    while place < steps:
        count = min(_WORDS, steps - place)
        position += philox_words(words, count, key, position, stream, repeat)
        for k in range(count):
            index, unbiased = _index_below(length - place, words[k])
            if unbiased:
                values[place + index], values[place] = values[place], values[place + index]
                place += 1


@kernel
def shuffle_products(
    key: int, stream: int, first: int, x: np.ndarray, pool: np.ndarray, out: np.ndarray
) -> None:
    steps = len(x)
    for at in range(len(out)):
        _shuffle_front(row(pool, 0), len(pool), steps, key, stream, first + at)
        products = splat(0.0)
        for i in range(0, steps, LANES):
            factor = load_first(x, i, steps - i)
            products = multiply_add(factor, load_first(pool, i, steps - i), products)
        out[at] += total(products)
