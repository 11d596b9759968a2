"""Drawing rows without replacement, with indices as in resampling.py."""

import numpy as np

from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.elementary import BITS_OF_ONE, bits_of, from_bits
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
from fastfit.kernels.numba.memory import (
    advance,
    load,
    load_first,
    prefetch,
    row,
    stack,
    store,
    store_first,
)
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.vector import Vec, first_lanes, lane_bits, splat, total, where

_CACHED_POOL, _LOOKAHEAD = 1 << 18, 128  # in a longer pool, values are prefetched


@inline
def _words_to_picks(space: Vec, count: int, bound: int, pick_space: Vec) -> int:
    """Turn words into indices below bound, bound - 1, ... Returns how many, less those skipped."""
    bounds, doubts = bound - (counting_from(0) << 1), splat_bits(0)
    for k in range(0, (count + 1) // 2, LANES):
        both = bits_of(load(space, k))
        even = (both & LOW_WORD) * (bounds & LOW_WORD)
        odd = (both >> 32) * ((bounds - 1) & LOW_WORD)
        doubts |= ((even & LOW_WORD) - bounds) | ((odd & LOW_WORD) - (bounds - 1))
        store(pick_space, k, from_bits((even >> 32) | (odd >> 32 << 32)))
        bounds -= 2 * LANES
    # Only a low half below its bound can be one to skip, and those are rare.
    if not lane_bits(from_bits((doubts >> 63 << 63) | BITS_OF_ONE) < 0.0):
        return count
    words, picks, picked = as_words(space), as_words(pick_space), 0
    for k in range(count):
        left = bound - picked
        product = words[k] * left
        low = product & LOW_WORD
        if low >= left or low >= (1 << 32) % left:
            picks[picked] = product >> 32
            picked += 1
    return picked


@inline
def _swapped_product(factors: Vec, values: Vec, picks: Vec, count: int, far: bool) -> float:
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
    key: int, stream: int, first: int, x: np.ndarray, pool: np.ndarray, out: np.ndarray
) -> None:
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
                out[at] += _swapped_product(factors, values, picks, count, True)
            else:
                out[at] += _swapped_product(factors, values, picks, count, False)
            place += count


@kernel
def count_tails(values: np.ndarray, low: float, high: float, out: np.ndarray) -> None:
    below = above = splat(0.0)
    for at in range(0, len(values), LANES):
        left = len(values) - at
        value, one = load_first(values, at, left), where(first_lanes(left), 1.0, 0.0)
        value = where(value < -1.0, -1.0, where(value > 1.0, 1.0, value))
        below += where(value <= high, one, 0.0)
        above += where(value >= low, one, 0.0)
        store_first(values, at, value, left)
    out[0], out[1] = total(below), total(above)
