"""Drawing rows without replacement, with indices as in resampling.py."""

import numpy as np

from fastfit.kernels.random.generator import (
    LOW_WORD,
    WORD_BATCH,
    WORD_SPACE,
    philox_openings,
    philox_words,
    words_for,
)
from fastfit.kernels.simd.compiling import inline, kernel
from fastfit.kernels.simd.elementary import BITS_OF_ONE
from fastfit.kernels.simd.lanes import signed
from fastfit.kernels.simd.memory import advance, as_words, load, prefetch, row, stack, store
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float1D, FloatPtr, Int1D, Int2D, WordPtr
from fastfit.kernels.simd.vector import (
    bits_of,
    counting_from,
    from_bits,
    lane_bits,
    splat_bits,
    widening_product,
)

_CACHED_POOL, _LOOKAHEAD = 1 << 18, 128  # in a longer pool, values are prefetched


@inline
def _words_to_picks(space: FloatPtr, count: int, bound: int, pick_space: FloatPtr) -> int:
    """Turn words into indices below bound, bound - 1, ... Returns how many, less those skipped."""
    bounds, doubts = bound - (counting_from(0) << 1), splat_bits(0)
    for k in range(0, (count + 1) // 2, LANES):
        both = bits_of(load(space, k))
        even = widening_product(both, bounds)
        odd = widening_product(both >> 32, bounds - 1)
        doubts |= ((even & LOW_WORD) - bounds) | ((odd & LOW_WORD) - (bounds - 1))
        store(pick_space, k, from_bits((even >> 32) | (odd >> 32 << 32)))
        bounds -= 2 * LANES
    # Only a low half below its bound can be one to skip, and those are rare.
    if not lane_bits(from_bits((doubts >> 63 << 63) | BITS_OF_ONE) < 0.0):
        return count
    words, picks, picked = as_words(space), as_words(pick_space), 0
    for k in range(count):
        left = bound - picked
        product = signed(np.uint64(words[k]) * np.uint64(left))
        low = product & LOW_WORD
        if low >= left or low >= (1 << 32) % left:
            picks[picked] = product >> 32
            picked += 1
    return picked


@inline
def _swapped_product(
    factors: FloatPtr, values: FloatPtr, picks: WordPtr, count: int, far: bool
) -> float:
    """Fisher and Yates: each place takes its own or a later value, and is then final."""
    products = 0.0
    for k in range(min(_LOOKAHEAD, count) if far else 0):
        prefetch(values, k + picks[k])
    for k in range(count):
        if far and k + _LOOKAHEAD < count:
            prefetch(values, k + _LOOKAHEAD + picks[k + _LOOKAHEAD])
        other = k + picks[k]
        taken = values[other]
        values[other], values[k] = values[k], taken
        products += factors[k] * taken
    return products


@kernel
def shuffle_products(
    key: int, stream: int, first: int, x: Float1D, pool: Float1D, out: Float1D
) -> None:
    """For repeats `first` to `first` + m, shuffle `pool` and add x @ pool[:n] to `out`.

    x: (n,). pool: at least n and fewer than 2**32 values; each repeat starts from the order
    that the last one left, and fills the first n places at random. out: (m,).
    """
    space = buffer = stack(WORD_SPACE)
    pick_space, opening, ready = stack(WORD_SPACE), min(WORD_BATCH, len(x)), 0
    picks = as_words(pick_space)
    for at in range(len(out)):
        space, ready = advance(space, words_for(opening) // 2), ready - 1
        if ready <= 0:
            space, ready = buffer, philox_openings(buffer, opening, key, stream, first + at)
        place = position = 0
        while place < len(x):
            count = min(WORD_BATCH, len(x) - place)
            if position:
                philox_words(space, count, key, position, stream, first + at)
            position += words_for(count) // 4
            count = _words_to_picks(space, count, len(pool) - place, pick_space)
            factors, values = advance(row(x, 0), place), advance(row(pool, 0), place)
            if len(pool) > _CACHED_POOL:
                product = _swapped_product(factors, values, picks, count, True)
            else:
                product = _swapped_product(factors, values, picks, count, False)
            out[at] += product
            place += count


@kernel
def shuffle_values(key: int, stream: int, first: int, pool: Int1D, out: Int2D) -> None:
    """The orders of `shuffle_products` themselves, for repeats `first` to `first` + m.

    pool: as there, but the bits of any 8-byte values. out: (m, n), for pool[:n] after each repeat.
    """
    space, pick_space, values = stack(WORD_SPACE), stack(WORD_SPACE), row(pool, 0)
    picks = as_words(pick_space)
    for at in range(out.shape[0]):
        order, place, position = row(out, at), 0, 0
        while place < out.shape[1]:
            count = min(WORD_BATCH, out.shape[1] - place)
            philox_words(space, count, key, position, stream, first + at)
            position += words_for(count) // 4
            for k in range(_words_to_picks(space, count, len(pool) - place, pick_space)):
                other = place + picks[k]
                taken = values[other]
                values[other] = values[place]
                values[place] = order[place] = taken
                place += 1
