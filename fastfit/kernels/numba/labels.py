"""Kernels for labels. csrc/kernels/labels.h is the twin of this file."""

from typing import Any

import numpy as np

from fastfit.kernels.constants import WIDEST_KEY
from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.memory import advance, either, prefetch, row, stack
from fastfit.kernels.numba.words import address_of, bytes_at, copy_bytes, folded, set_word, word_at

__all__ = ["integer_range", "number_keys", "number_letters", "number_text", "renumber"]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio
_BLOCK = 128  # keys that are prepared and looked up at a time
_CACHED = 4096  # keys of a table in which they seldom collide or miss the cache
_KEY_WORDS, _WORDS = _BLOCK * WIDEST_KEY // 8, WIDEST_KEY // 8
_FILLER_WORDS = 2 * _WORDS
_UINT32 = (1 << 32) - 1


@kernel
def integer_range(values: Any, ends: Any) -> None:
    start = advance(values, 0)
    low = high = start[0]
    for i in range(len(values)):
        low, high = min(low, start[i]), max(high, start[i])
    ends[0], ends[1] = low, high


@kernel
def renumber(codes: Any, offset: int, table: Any, out: Any) -> None:
    old, entries, new = advance(codes, 0), advance(table, 0), advance(out, 0)
    for i in range(len(codes)):
        new[i] = entries[min(np.uint64(old[i] - offset), np.uint64(len(table) - 1))]


@inline
def _hash(key: Any, width: int, most: int, seed: Any) -> Any:
    """32 bits. `most` is 8, 16 or 32 for a width above half of that, and else the width. A constant
    there unrolls the loops. The last words of a key may overlap those before."""
    state = seed * _GOLDEN
    if most == 8:
        return np.int64(folded(word_at(key, 0) ^ state, _GOLDEN)) & _UINT32
    for at in range(0, most - 16, 16):
        state = folded(word_at(key, at) ^ seed, word_at(key, at + 8) ^ state)
    first = word_at(key, width - 16 if most > 16 else 0)
    return np.int64(folded(first ^ seed, word_at(key, width - 8) ^ state)) & _UINT32


@inline
def _differ(a: Any, b: Any, first: int, second: int) -> Any:
    return (word_at(a, first) ^ word_at(b, first)) | (word_at(a, second) ^ word_at(b, second))


@inline
def _equal(a: Any, b: Any, width: int, most: int) -> bool:
    for at in range(0, most - 16, 16):
        if _differ(a, b, at, at + 8):
            return False
    return not _differ(a, b, width - 16 if most > 16 else 0, width - 8)


@inline
def _table(known: Any, used: Any, slots: Any, seed: int) -> Any:
    """A key lies in the first free slot from `hash & last` on. The slot holds the other bits of
    the hash, and in place of those the code plus 1."""
    mixed = np.uint64(seed) * _GOLDEN + _GOLDEN
    return advance(known, 0), len(known), advance(used, 0), advance(slots, 0), len(slots) - 1, mixed


@inline
def _code(key: Any, width: int, most: int, table: Any) -> Any:
    """The code of a key, which is added if it is new; -1 if it finds no room."""
    known, room, used, slots, last, seed = table
    hashed = _hash(key, width, most, seed)
    slot = hashed & last
    while slots[slot]:
        held = slots[slot] & _UINT32
        code = (held & last) - 1
        if held ^ hashed <= last and _equal(key, advance(known, code * width), width, most):
            return code
        slot = (slot + 1) & last
    code = used[0]
    if code == room:
        return -1
    copy_bytes(advance(known, code * width), key, width)
    used[0], slots[slot] = code + 1, (hashed & ~last) | (code + 1)
    return code


@inline
def _guess(keys: Any, stride: int, count: int, width: int, most: int, table: Any, out: Any) -> None:
    """The likely codes of keys in a large table, without a jump, so that cache misses overlap."""
    known, _, used, slots, last, seed = table
    highest = np.uint32(used[0] - 1)
    for i in range(count):
        out[i] = hashed = _hash(advance(keys, i * stride), width, most, seed)
        prefetch(slots, hashed & last)
    for i in range(count):
        hashed, tag = out[i], out[i] & ~last
        first = np.uint32((slots[hashed & last] ^ tag) - 1)
        second = np.uint32((slots[(hashed + 1) & last] ^ tag) - 1)
        out[i] = code = min(first, second, highest)
        prefetch(known, code * width)


@inline
def _number_block(block: Any, width: Any, most: Any, table: Any) -> Any:
    """Number up to _BLOCK keys. Meanwhile fetch the source of later keys."""
    keys, stride, count, codes, source, step = block
    known, _, used, slots, last, seed = table
    ahead, large, i = bytes_at(source + 2 * _BLOCK * step), used[0] > _CACHED, 0
    if large:
        _guess(keys, stride, count, width, most, table, codes)
    while i < count:
        while large and i < count:
            prefetch(ahead, i * step)
            if not _equal(advance(keys, i * stride), advance(known, codes[i] * width), width, most):
                break
            i += 1
        while not large and i < count:
            prefetch(ahead, i * step)
            key = advance(keys, i * stride)
            code = (slots[_hash(key, width, most, seed) & last] & last) - 1
            if code < 0 or not _equal(key, advance(known, code * width), width, most):
                break
            codes[i], i = code, i + 1
        if i < count:
            codes[i] = _code(advance(keys, i * stride), width, most, table)
            if codes[i] < 0:
                return i
            i += 1
    return count


@inline
def _number_rows(block: Any, width: int, table: Any) -> Any:
    one, two, four = np.int64(8), np.int64(16), np.int64(32)  # a literal would be typed anew
    if width == one:
        return _number_block(block, one, one, table)
    if width <= two:
        return _number_block(block, width, two, table)
    if width <= four:
        return _number_block(block, width, four, table)
    return _number_block(block, width, width, table)


@kernel
def number_keys(keys: Any, known: Any, used: Any, slots: Any, seed: int, codes: Any) -> int:
    table, done, step = _table(known, used, slots, seed), 0, keys.strides[0]
    for first in range(0, len(keys), _BLOCK):
        count, source = min(_BLOCK, len(keys) - first), row(keys, first)
        block = source, step, count, advance(codes, first), address_of(source), step
        done += _number_rows(block, keys.shape[1], table)
        if done < first + count:
            break
    return done


@kernel
def number_letters(letters: Any, known: Any, used: Any, slots: Any, seed: int, codes: Any) -> int:
    table, done, width = _table(known, used, slots, seed), 0, letters.shape[1]
    keys = bytes_at(address_of(stack(_KEY_WORDS)))
    for first in range(0, len(letters), _BLOCK):
        count, wide, bits = min(_BLOCK, len(letters) - first), row(letters, first), np.uint32(0)
        for k in range(count * width):
            bits, keys[k] = np.uint32(bits | wide[k]), wide[k]
        if bits > 0xFF:
            break
        block = keys, width, count, advance(codes, first), address_of(wide), 4 * width
        done += _number_rows(block, width, table)
        if done < first + count:
            break
    return done


@inline
def _pad_block(block: Any, views: Any, nulls: Any, width: Any) -> Any:
    """Copy rows of text to keys filled up with 0xFF, until one is too long; returns how many."""
    records, count, buffers, filler, last, keys = block
    own, own_size = buffers[0], buffers[1]
    for i in range(count):
        record = advance(records, 4 * i if views else i)
        start = np.int64(record[3] if views else record[0])
        length = np.int64(record[0] if views else record[1] - start)
        if address_of(nulls) and nulls[i]:  # its record may hold anything
            length = np.int64(0)
        if length > width:
            return i
        address, room = own + start, own_size - start
        if views:  # without a jump, as lengths vary
            outside, inside = -np.int64(length > 12), address_of(record) + 4 - own
            buffer = advance(buffers, 2 * ((record[2] + 1) & outside))
            start = inside ^ ((inside ^ start) & outside)
            address, room = buffer[0] + start, buffer[1] - start
        text = bytes_at(address)
        prefetch(text, 4096)
        if room < width:  # whole words would pass the end
            copy_bytes(last, text, length)
            text = last
        for at in range(0, WIDEST_KEY, 8):  # a known end: unrolled, and quick to compile
            if at >= width:
                break
            set_word(keys, i * width + at, word_at(text, at) | word_at(filler, at - length))
    return count


@inline
def _pad_rows(block: Any, views: Any, nulls: Any, width: Any) -> Any:
    if width == 8:
        return _pad_block(block, views, nulls, np.int64(8))
    if width == 16:
        return _pad_block(block, views, nulls, np.int64(16))
    return _pad_block(block, views, nulls, width)


@kernel
def number_text(
    records: Any, buffers: Any, nulls: Any, known: Any, used: Any, slots: Any, seed: int, codes: Any
) -> int:
    table, done, width = _table(known, used, slots, seed), 0, known.shape[1]
    keys, last = bytes_at(address_of(stack(_KEY_WORDS))), bytes_at(address_of(stack(_WORDS)))
    filler = bytes_at(address_of(stack(_FILLER_WORDS)) + WIDEST_KEY)
    for at in range(0, WIDEST_KEY, 8):
        set_word(filler, at - WIDEST_KEY, np.uint64(0))
        set_word(filler, at, ~np.uint64(0))
        set_word(last, at, np.uint64(0))
    size = records.itemsize * records.shape[1]
    for first in range(0, len(codes), _BLOCK):
        whole, source = min(_BLOCK, len(codes) - first), row(records, first)
        gaps = bytes_at(0) if nulls is None else advance(either(nulls, known), first)
        text = source, whole, advance(buffers, 0), filler, last, keys
        if records.itemsize == 4 and size == 16:
            count = _pad_rows(text, np.bool_(True), gaps, width)
        else:
            count = _pad_rows(text, np.bool_(False), gaps, width)
        block = keys, width, count, advance(codes, first), address_of(source), size
        done += _number_rows(block, width, table)
        if done < first + whole:
            break
    return done
