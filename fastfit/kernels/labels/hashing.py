"""Group labels to small integer codes, through a hash table."""

from typing import NamedTuple

import numpy as np

from fastfit.kernels.constants import WIDEST_KEY
from fastfit.kernels.simd.compiling import called, inline, kernel, specialised, unrolled
from fastfit.kernels.simd.lanes import group_of, signed
from fastfit.kernels.simd.memory import (
    address,
    advance,
    as_words,
    byte_stack,
    bytes_at,
    copy_bytes,
    either,
    folded_product,
    prefetch,
    row,
    set_word,
    word_at,
)
from fastfit.kernels.simd.types import (
    Byte1D,
    Byte2D,
    BytePtr,
    Codes,
    Int1D,
    Int2D,
    Int32Ptr,
    Integer1D,
    Integer2D,
    IntegerPtr,
    IntPtr,
)

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio
_BLOCK = 128  # keys that are prepared and looked up at a time
_CACHED = 4096  # keys of a table in which they seldom collide or miss the cache
_KEY_BYTES, _FILLER_BYTES = _BLOCK * WIDEST_KEY, 2 * WIDEST_KEY
_UINT32 = (1 << 32) - 1


class Table(NamedTuple):
    """A key lies in the first free slot from `hash & last` on. The slot holds the other bits of
    the hash, and in place of those the code plus 1."""

    known: BytePtr
    room: int
    used: IntPtr
    slots: Int32Ptr
    last: int
    seed: np.uint64


class Keys(NamedTuple):
    """Up to _BLOCK keys, and the address and stride of the rows that they were made from."""

    keys: BytePtr
    stride: int
    length: int
    codes: Int32Ptr
    source: int
    step: int


class Texts(NamedTuple):
    """Up to _BLOCK of Arrow's records, and the place for their keys."""

    records: IntegerPtr
    length: int
    buffers: IntPtr
    filler: BytePtr  # zeros before it, and 0xFF from it on
    last: BytePtr  # room for a text at the very end of its buffer
    keys: BytePtr


@specialised("values")
@kernel
def integer_range(values: Integer1D, ends: Int1D) -> None:
    """ends[:] = the least and the greatest of the values.

    values: (n,) int32 or int64, n >= 1. ends: (2,) int64.
    """
    start = row(values, 0)
    low = high = start[0]
    for i in range(len(values)):
        low, high = min(low, start[i]), max(high, start[i])
    ends[0], ends[1] = low, high


@specialised("codes")
@kernel
def renumber(codes: Integer1D, offset: int, table: Codes, out: Codes) -> None:
    """out[i] = table[codes[i] - offset], or table[-1] where that index is out of range.

    codes: (n,) int32 or int64. table: (at least 1,) int32. out: (n,) int32; may be `codes`.
    """
    old, entries, new = row(codes, 0), row(table, 0), row(out, 0)
    for i in range(len(codes)):
        new[i] = entries[min(group_of(old[i], offset), np.uint64(len(table) - 1))]


@inline
def _hash(key: BytePtr, width: int, most: int, seed: np.uint64) -> int:
    """32 bits. `most` is 8, 16 or 32 for a width above half of that, and else the width. A constant
    there unrolls the loops. The last words of a key may overlap those before."""
    state = seed * _GOLDEN
    if most == 8:
        return signed(folded_product(word_at(key, 0) ^ state, _GOLDEN)) & _UINT32
    for at in range(0, most - 16, 16):
        state = folded_product(word_at(key, at) ^ seed, word_at(key, at + 8) ^ state)
    first = word_at(key, width - 16 if most > 16 else 0)
    return signed(folded_product(first ^ seed, word_at(key, width - 8) ^ state)) & _UINT32


@inline
def _differ(a: BytePtr, b: BytePtr, first: int, second: int) -> np.uint64:
    return (word_at(a, first) ^ word_at(b, first)) | (word_at(a, second) ^ word_at(b, second))


@inline
def _equal(a: BytePtr, b: BytePtr, width: int, most: int) -> bool:
    for at in range(0, most - 16, 16):
        if _differ(a, b, at, at + 8):
            return False
    return not _differ(a, b, width - 16 if most > 16 else 0, width - 8)


@inline
def _table(known: Byte2D, used: Int1D, slots: Codes, seed: int) -> Table:
    mixed = np.uint64(seed) * _GOLDEN + _GOLDEN
    return Table(row(known, 0), len(known), row(used, 0), row(slots, 0), len(slots) - 1, mixed)


@inline
def _code(key: BytePtr, width: int, most: int, table: Table) -> int:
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
def _guess(
    keys: BytePtr, stride: int, count: int, width: int, most: int, table: Table, out: Int32Ptr
) -> None:
    """The likely codes of keys in a large table, without a jump, so that cache misses overlap."""
    known, _, used, slots, last, seed = table
    highest = (used[0] - 1) & _UINT32
    for i in range(count):
        out[i] = hashed = _hash(advance(keys, i * stride), width, most, seed)
        prefetch(slots, hashed & last)
    for i in range(count):
        hashed, tag = out[i], out[i] & ~last
        first = ((slots[hashed & last] ^ tag) - 1) & _UINT32
        second = ((slots[(hashed + 1) & last] ^ tag) - 1) & _UINT32
        out[i] = code = min(min(first, second), highest)
        prefetch(known, code * width)


@inline
def _number_block(block: Keys, width: int, most: int, table: Table) -> int:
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


@called
def _number_rows(block: Keys, width: int, table: Table) -> int:
    if width == 8:
        return _number_block(block, 8, 8, table)
    if width <= 16:
        return _number_block(block, width, 16, table)
    if width <= 32:
        return _number_block(block, width, 32, table)
    return _number_block(block, width, width, table)


@kernel
def number_keys(
    keys: Byte2D, known: Byte2D, used: Int1D, slots: Codes, seed: int, codes: Codes
) -> int:
    """Number keys in the order of their first appearance, through a hash table.

    codes[i] becomes the row of `known` that equals keys[i]; a new key is appended to `known`.
    Returns how many keys were numbered: all, or those before the first that found no room.
    A table serves any number of calls with one seed, and the codes do not depend on the seed.

    keys: (n, width), width >= 8, at any alignment. Or (n, 4 width), contiguous and with a width of
        WIDEST_KEY at most: the bytes of uint32 letters, each of which gives a byte of the key. The
        kernel then also stops at, or somewhat before, the first row with a letter above 0xFF.
    known: (room, width) uint8, contiguous, room >= 1.
    used: (1,) int64, how many rows of `known` are filled; 0 for a new table.
    slots: (2**k,) int32, room < 2**k <= 2**32; zeros for a new table.
    codes: (at least n,) int32.
    """
    table, done, step = _table(known, used, slots, seed), 0, keys.strides[0]
    width, narrowed = known.shape[1], byte_stack(_KEY_BYTES)
    for first in range(0, len(keys), _BLOCK):
        count, source = min(_BLOCK, len(keys) - first), row(keys, first)
        start, stride = source, step
        if keys.shape[1] > width:
            start, stride, letters, bits = narrowed, width, as_words(source), 0
            for k in range(count * width):
                bits, narrowed[k] = bits | letters[k], letters[k]
            if bits > 0xFF:
                break
        block = Keys(start, stride, count, row(codes, first), address(source), step)
        done += _number_rows(block, width, table)
        if done < first + count:
            break
    return done


@inline
def _pad_block(block: Texts, views: bool, nulls: BytePtr, width: int) -> int:
    """Copy rows of text to keys filled up with 0xFF, until one is too long; returns how many."""
    records, count, buffers, filler, last, keys = block
    own, own_size = buffers[0], buffers[1]
    for i in range(count):
        record = advance(records, 4 * i if views else i)
        start = record[3] if views else record[0]
        length = record[0] if views else record[1] - start
        if address(nulls) and nulls[i]:  # its record may hold anything
            length = 0
        if length > width:
            return i
        place, room = own + start, own_size - start
        if views:  # without a jump, as lengths vary
            outside, inside = -int(length > 12), address(record) + 4 - own
            buffer = advance(buffers, 2 * ((record[2] + 1) & outside))
            start = inside ^ ((inside ^ start) & outside)
            place, room = buffer[0] + start, buffer[1] - start
        text = bytes_at(place)
        prefetch(text, 4096)
        if room < width:  # whole words would pass the end
            copy_bytes(last, text, length)
            text = last
        for at in unrolled(0, WIDEST_KEY, 8):  # a known end: unrolled, and quick to compile
            if at >= width:
                break
            set_word(keys, i * width + at, word_at(text, at) | word_at(filler, at - length))
    return count


@specialised("block.records", "views")
@inline
def _pad_rows(block: Texts, views: bool, nulls: BytePtr, width: int) -> int:
    if width == 8:
        return _pad_block(block, views, nulls, 8)
    if width == 16:
        return _pad_block(block, views, nulls, 16)
    return _pad_block(block, views, nulls, width)


@kernel
def number_text(
    records: Integer2D, buffers: Int2D, nulls: Byte1D | None, known: Byte2D, used: Int1D,
    slots: Codes, seed: int, codes: Codes,
) -> int:  # fmt: skip
    """As number_keys, for text in one of Arrow's layouts. A key is a text filled up with 0xFF.

    Also stops at the first text that is longer than the keys. A null counts as an empty text.

    records: contiguous; (n + 1, 1) int32 or int64, offsets into the first buffer; or (n, 4)
        int32, views: a length, then up to 12 bytes, or else a prefix, a buffer and an offset.
    buffers: (at least 1, 2) int64, contiguous, the address and size of each buffer of text.
        Before those of views comes the buffer in which the views themselves lie.
    nulls: (n,) uint8, contiguous, not 0 for a null.
    known: (room, width) uint8, width a multiple of 8 up to WIDEST_KEY.
    codes: (n,) int32.
    """
    table, done, width = _table(known, used, slots, seed), 0, known.shape[1]
    keys, last = byte_stack(_KEY_BYTES), byte_stack(WIDEST_KEY)
    filler = advance(byte_stack(_FILLER_BYTES), WIDEST_KEY)
    for at in range(0, WIDEST_KEY, 8):
        set_word(filler, at - WIDEST_KEY, np.uint64(0))
        set_word(filler, at, ~np.uint64(0))
        set_word(last, at, np.uint64(0))
    size = records.itemsize * records.shape[1]
    for first in range(0, len(codes), _BLOCK):
        whole, source = min(_BLOCK, len(codes) - first), row(records, first)
        gaps = bytes_at(0) if nulls is None else advance(row(either(nulls, known), 0), first)
        text = Texts(source, whole, row(buffers, 0), filler, last, keys)
        count = _pad_rows(text, records.itemsize == 4 and size == 16, gaps, width)
        block = Keys(keys, width, count, row(codes, first), address(source), size)
        done += _number_rows(block, width, table)
        if done < first + whole:
            break
    return done
