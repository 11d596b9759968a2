"""The hash behind NumPy's SeedSequence, which is O'Neill's seed_seq_fe with a pool of 4 words."""

import numpy as np
from numba import types

from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.generator import LOW_WORD, as_words
from fastfit.kernels.numba.memory import row, stack
from fastfit.kernels.numba.vector import INT32, operation

_halves = operation(
    types.CPointer(types.uint32),
    (types.CPointer(types.uint64),),
    lambda builder, place: builder.bitcast(place, INT32.as_pointer()),
)


@inline
def _hashed(word: int, constant: int, factor: int) -> tuple[int, int]:
    """The hash, and the next constant."""
    following = constant * factor & LOW_WORD
    word = (word ^ constant) * following & LOW_WORD
    return word ^ word >> 16, following


@kernel
def mix_seed(count: int, state: np.ndarray) -> None:
    words, pool, constant = _halves(row(state, 0)), as_words(stack(2)), 0x43B0D7E5
    for k in range(4):
        pool[k], constant = _hashed(words[k], constant, 0x931E8875)
    for source in range(2 * count):
        for to in range(4):
            if to != source:
                word = pool[source] if source < 4 else words[source]
                hashed, constant = _hashed(word, constant, 0x931E8875)
                mixed = (0xCA01F9DD * pool[to] - 0x4973F715 * hashed) & LOW_WORD
                pool[to] = mixed ^ mixed >> 16
    constant = 0x8B51F9DD
    for k in range(2 * len(state)):
        words[k], constant = _hashed(pool[k % 4], constant, 0x58F38DED)
