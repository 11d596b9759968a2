"""Philox4x32-10, one counter per lane.

Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).

Randomness is a pure function of a 64-bit `key` (passed as a signed integer) and the counter
(position, stream, low and high word of the repeat). Every vector width draws the same.
"""

from typing import NamedTuple

from fastfit.kernels.simd.compiling import called, inline, unrolled
from fastfit.kernels.simd.memory import advance, store
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Bits, FloatPtr
from fastfit.kernels.simd.vector import counting_from, from_bits, splat_bits, widening_product

BATCH = 256  # counters per refill of a buffer
WORD_BATCH, WORD_SPACE = 4 * BATCH, 2 * BATCH  # their words, and the doubles that hold those
LOW_WORD = 0xFFFFFFFF


class Counter(NamedTuple):
    """Four words. The high half of a lane holds leftovers, which no product reads."""

    a: Bits
    b: Bits
    c: Bits
    d: Bits


class Walk(NamedTuple):
    """From one vector of counters to the next, the position moves by `step` and the repeat by
    `hop`."""

    position: Bits
    step: int
    stream: int
    repeat: Bits
    hop: int


FourCounters = tuple[Counter, Counter, Counter, Counter]


@inline
def _round(counter: Counter, key: int, turn: int) -> Counter:
    a, b, c, d = counter
    from_a, from_c = widening_product(a, 0xD2511F53), widening_product(c, 0xCD9E8D57)
    a = (from_c >> 32) ^ (b ^ (splat_bits(key) + turn * 0x9E3779B9))
    c = (from_a >> 32) ^ (d ^ (splat_bits(key >> 32) + turn * 0xBB67AE85))
    return Counter(a, from_c, c, from_a)


@inline
def _each(four: FourCounters, key: int, turn: int) -> FourCounters:
    """A round waits for the one before, so four vectors take turns."""
    a, b, c, d = four
    return _round(a, key, turn), _round(b, key, turn), _round(c, key, turn), _round(d, key, turn)


@inline
def _five_rounds(four: FourCounters, key: int, turn: int) -> FourCounters:
    """Spelt out, as LLVM would not unroll the loop for AVX2."""
    four = _each(_each(four, key, turn), key, turn + 1)
    return _each(_each(_each(four, key, turn + 2), key, turn + 3), key, turn + 4)


@inline
def _store_words(front: FloatPtr, back: FloatPtr, at: int, counter: Counter) -> None:
    a, b, c, d = counter
    store(front, at, from_bits((a & LOW_WORD) | (b << 32)))
    store(back, at, from_bits((c & LOW_WORD) | (d << 32)))


@inline
def _counter(walk: Walk, k: int) -> Counter:
    position, step, stream, repeat, hop = walk
    repeat += k * hop
    return Counter(position + k * step, splat_bits(stream), repeat, repeat >> 32)


@inline
def _encrypt(
    front: FloatPtr, back: FloatPtr, stride: int, count: int, key: int, walk: Walk
) -> None:
    """Encrypt `count` vectors of counters (position, stream, repeat).

    Words 0 and 1 go to `front` and words 2 and 3 to `back`, as 64 bits a lane, one vector every
    `stride` doubles.
    """
    for k in range(0, count - 3, 4):
        four = (
            _counter(walk, k),
            _counter(walk, k + 1),
            _counter(walk, k + 2),
            _counter(walk, k + 3),
        )
        four = _five_rounds(_five_rounds(four, key, 0), key, 5)
        for way in unrolled(4):
            _store_words(front, back, (k + way) * stride, four[way])
    for k in range(count - count % 4, count):
        one = _counter(walk, k)
        for turn in unrolled(10):
            one = _round(one, key, turn)
        _store_words(front, back, k * stride, one)


@called
def philox_fill(
    front: FloatPtr, back: FloatPtr, count: int, key: int, position: Bits, step: int, stream: int,
    repeat: Bits,
) -> None:  # fmt: skip
    """Vectors side by side, all of the same repeats."""
    _encrypt(front, back, LANES, count, key, Walk(position, step, stream, repeat, 0))


@inline
def words_for(wanted: int) -> int:
    """Words come in multiples of 32, so that every vector width draws the same."""
    return (wanted + 31) // 32 * 32


@inline
def philox_words(
    space: FloatPtr, wanted: int, key: int, position: int, stream: int, repeat: int
) -> None:
    """At least `wanted` words."""
    counters = words_for(wanted) // 4
    back, positions = advance(space, counters), counting_from(position)
    philox_fill(space, back, counters // LANES, key, positions, LANES, stream, splat_bits(repeat))


@called
def philox_openings(space: FloatPtr, wanted: int, key: int, stream: int, repeat: int) -> int:
    """The first words of several repeats, one after the other, where each wants too few to keep
    the generator busy. Returns of how many repeats: 1, or a multiple of 4."""
    each = words_for(wanted)
    repeats = BATCH // each * 4 if wanted else 0
    if not repeats:
        philox_words(space, wanted, key, 0, stream, repeat)
        return 1
    for at in range(0, each // 4, LANES):
        walk = Walk(counting_from(at), 0, stream, splat_bits(repeat), 1)
        _encrypt(advance(space, at), advance(space, at + each // 4), each // 2, repeats, key, walk)
    return repeats
