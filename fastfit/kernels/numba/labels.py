"""Kernels for labels. csrc/kernels/labels.h is the twin of this file."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.memory import advance, emit_address, row
from fastfit.kernels.numba.vector import Typing, intrinsic

__all__ = ["integer_range", "number_keys", "pad_text"]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio
_HALF = np.uint64(32)


@kernel
def integer_range(values: Any, ends: Any) -> None:
    start = advance(values, 0)
    low = high = start[0]
    for i in range(len(values)):
        low, high = min(low, start[i]), max(high, start[i])
    ends[0], ends[1] = low, high


@intrinsic
def _word(typing: Any, key: Any, at: Any) -> Typing:
    """The eight bytes from key[at] on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = emit_address(context, builder, key, *values)
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(key, types.intp), generate


@inline
def _mixed(state: Any, word: Any) -> Any:
    product = (state + word) * _GOLDEN
    return product ^ (product >> _HALF)


@inline
def _hash(key: Any, width: int, seed: int) -> Any:
    """32 bits. The last word of a key overlaps the one before, unless 8 divides the width."""
    state = np.uint64(seed)
    for at in range(0, width - 8, 8):
        state = _mixed(state, _word(key, at))
    return np.int64((_mixed(state, _word(key, width - 8)) * _GOLDEN) >> _HALF)


@inline
def _equal(a: Any, b: Any, width: int) -> Any:
    difference = _word(a, width - 8) ^ _word(b, width - 8)
    for at in range(0, width - 8, 8):
        difference |= _word(a, at) ^ _word(b, at)
    return difference == 0


@inline
def _number(keys: Any, width: int, known: Any, used: Any, slots: Any, seed: int, codes: Any) -> int:
    """A slot holds a code plus 1, or 0; a key lies in the first free slot from its hash on."""
    table, out, stored = advance(slots, 0), advance(codes, 0), advance(known, 0)
    last = len(slots) - 1
    for i in range(len(keys)):
        key = row(keys, i)
        slot = _hash(key, width, seed) & last
        while table[slot] and not _equal(key, advance(stored, (table[slot] - 1) * width), width):
            slot = (slot + 1) & last
        if not table[slot]:
            if used[0] == len(known):
                return i
            for at in range(width):
                stored[used[0] * width + at] = key[at]
            used[0] += 1
            table[slot] = used[0]
        out[i] = table[slot] - 1
    return len(keys)


@kernel
def number_keys(keys: Any, known: Any, used: Any, slots: Any, seed: int, codes: Any) -> int:
    if keys.shape[1] == 8:  # compiled without the loops over words
        return _number(keys, 8, known, used, slots, seed, codes)
    return _number(keys, keys.shape[1], known, used, slots, seed, codes)


@kernel
def pad_text(text: Any, lengths: Any, filler: Any, keys: Any) -> None:
    start, words = 0, keys.shape[1]
    for i in range(len(lengths)):
        key, blank = row(keys, i), 8 * words - lengths[i]
        for k in range(words):
            key[k] = _word(text, start + 8 * k) | _word(filler, blank + 8 * k)
        start += lengths[i]
