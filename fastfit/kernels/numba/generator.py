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
WORD_BATCH, WORD_SPACE = 4 * BATCH, 2 * BATCH  # their words, and the doubles that hold those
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
def _round(counter: Vec, key: int, turn: int) -> Vec:
    """Of four words. The high half of a lane holds leftovers, which no product reads."""
    a, b, c, d = counter
    from_a, from_c = (a & LOW_WORD) * 0xD2511F53, (c & LOW_WORD) * 0xCD9E8D57
    a = (from_c >> 32) ^ (b ^ (splat_bits(key) + turn * 0x9E3779B9))
    c = (from_a >> 32) ^ (d ^ (splat_bits(key >> 32) + turn * 0xBB67AE85))
    return a, from_c, c, from_a


@inline
def _each(four: Vec, key: int, turn: int) -> Vec:
    """A round waits for the one before, so four vectors take turns."""
    a, b, c, d = four
    return _round(a, key, turn), _round(b, key, turn), _round(c, key, turn), _round(d, key, turn)


@inline
def _five_rounds(four: Vec, key: int, turn: int) -> Vec:
    """Spelt out, as LLVM would not unroll the loop for AVX2."""
    four = _each(_each(four, key, turn), key, turn + 1)
    return _each(_each(_each(four, key, turn + 2), key, turn + 3), key, turn + 4)


@inline
def _store_words(front: Vec, back: Vec, at: int, counter: Vec) -> None:
    a, b, c, d = counter
    store(front, at, from_bits((a & LOW_WORD) | (b << 32)))
    store(back, at, from_bits((c & LOW_WORD) | (d << 32)))


@inline
def _counter(walk: Vec, k: int) -> Vec:
    position, step, stream, repeat, hop = walk
    repeat += k * hop
    return position + k * step, splat_bits(stream), repeat, repeat >> 32


@inline
def _encrypt(front: Vec, back: Vec, stride: int, count: int, key: int, walk: Vec) -> None:
    """Encrypt `count` vectors of counters (position, stream, repeat).

    `walk` is (position, step, stream, repeat, hop): the position advances by `step`, and the repeat
    by `hop`. Words 0 and 1 go to `front` and words 2 and 3 to `back`, as 64 bits a lane, one vector
    every `stride` doubles.
    """
    for k in range(0, count - 3, 4):
        four = (
            _counter(walk, k),
            _counter(walk, k + 1),
            _counter(walk, k + 2),
            _counter(walk, k + 3),
        )
        four = _five_rounds(_five_rounds(four, key, 0), key, 5)
        for way in range(4):
            _store_words(front, back, (k + way) * stride, four[way])
    for k in range(count - count % 4, count):
        one = _counter(walk, k)
        for turn in range(10):
            one = _round(one, key, turn)
        _store_words(front, back, k * stride, one)


@inline
def philox_fill(
    front: Vec, back: Vec, count: int, key: int, position: Vec, step: int, stream: int, repeat: Vec
) -> None:
    """Vectors side by side, all of the same repeats."""
    _encrypt(front, back, LANES, count, key, (position, step, stream, repeat, 0))


@inline
def words_for(wanted: int) -> int:
    """Words come in multiples of 32, so that every vector width draws the same."""
    return (wanted + 31) // 32 * 32


@inline
def philox_words(
    space: Vec, wanted: int, key: int, position: int, stream: int, repeat: int
) -> None:
    """At least `wanted` words."""
    counters = words_for(wanted) // 4
    back, positions = advance(space, counters), counting_from(position)
    philox_fill(space, back, counters // LANES, key, positions, LANES, stream, splat_bits(repeat))


@inline
def philox_openings(space: Vec, wanted: int, key: int, stream: int, repeat: int) -> int:
    """The first words of several repeats, one after the other, where each wants too few to keep
    the generator busy. Returns of how many repeats: 1, or a multiple of 4."""
    each = words_for(wanted)
    repeats = BATCH // each * 4 if wanted else 0
    if not repeats:
        philox_words(space, wanted, key, 0, stream, repeat)
        return 1
    for at in range(0, each // 4, LANES):
        walk = counting_from(at), 0, stream, splat_bits(repeat), 1
        _encrypt(advance(space, at), advance(space, at + each // 4), each // 2, repeats, key, walk)
    return repeats


@kernel
def philox(key: int, position: int, stream: int, repeat: int, out: np.ndarray) -> None:
    philox_words(_as_reals(row(out, 0)), len(out), key, position, stream, repeat)
