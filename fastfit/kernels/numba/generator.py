"""Philox4x32-10, one counter per lane.

Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
"""

import numpy as np
from numba import types

from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.elementary import from_bits
from fastfit.kernels.numba.memory import advance, row, store
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.vector import INT32, INT64, REALS, WORDS, Vec, operation

BATCH = 256  # counters per refill of a buffer
LOW_WORD = 0xFFFFFFFF

_TO_REALS, _TO_WORDS = types.CPointer(types.float64), types.CPointer(types.uint32)
as_words = operation(_TO_WORDS, (_TO_REALS,), lambda b, to: b.bitcast(to, INT32.as_pointer()))
_as_reals = operation(
    _TO_REALS, (_TO_WORDS,), lambda b, to: b.bitcast(to, REALS.llvm.element.as_pointer())
)
splat_bits = operation(WORDS, (WORDS,), lambda builder, value: value)
counting_from = operation(
    WORDS, (WORDS,), lambda b, first: b.add(first, WORDS.llvm(list(map(INT64, range(LANES)))))
)


@inline
def philox_fill(
    front: Vec, back: Vec, count: int, key: int, position: Vec, step: int, stream: int, repeat: Vec
) -> None:
    """Encrypt `count` vectors of counters (position, stream, repeat), `step` positions apart.

    Words 0 and 1 of each go to `front`, words 2 and 3 to `back`, as 64 bits a lane.
    """
    for k in range(count):
        # The high half of a lane holds leftovers, which no product reads.
        a, b, c, d = position, splat_bits(stream), repeat, repeat >> 32
        for turn in range(10):
            from_a, from_c = (a & LOW_WORD) * 0xD2511F53, (c & LOW_WORD) * 0xCD9E8D57
            a = (from_c >> 32) ^ (b ^ (splat_bits(key) + turn * 0x9E3779B9))
            c = (from_a >> 32) ^ (d ^ (splat_bits(key >> 32) + turn * 0xBB67AE85))
            b, d = from_c, from_a
        store(front, LANES * k, from_bits((a & LOW_WORD) | (b << 32)))
        store(back, LANES * k, from_bits((c & LOW_WORD) | (d << 32)))
        position += step


@inline
def philox_words(words: Vec, wanted: int, key: int, position: int, stream: int, repeat: int) -> int:
    """At least `wanted` words, the same at every vector width. Returns the counters used up."""
    counters, front = (wanted + 31) // 32 * 8, _as_reals(words)
    back, positions = advance(front, counters), counting_from(position)
    philox_fill(front, back, counters // LANES, key, positions, LANES, stream, splat_bits(repeat))
    return counters


@kernel
def philox(key: int, position: int, stream: int, repeat: int, out: np.ndarray) -> None:
    philox_words(row(out, 0), len(out), key, position, stream, repeat)
