import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_integer_range_finds_either_end_anywhere(kernels, dtype):
    limits, ends = np.iinfo(dtype), np.empty(2, np.int64)
    for length in range(1, 140):
        for place in {0, length // 2, length - 1}:
            for extreme in limits.min, limits.max:
                values = np.arange(length, dtype=dtype) - 9
                values[place] = extreme
                kernels.integer_range(values, ends)
                assert ends.tolist() == [values.min(), values.max()]


def new_table(room, width):
    slots = np.zeros(1 << room.bit_length(), np.int32)  # crowded, so that keys collide
    return np.empty((room, width), np.uint8), np.zeros(1, np.int64), slots


@pytest.mark.parametrize("width", [8, 9, 12, 15, 16, 17, 24, 40, 67])
@pytest.mark.parametrize("step", [1, -2])
def test_keys_that_differ_in_any_one_byte_are_told_apart(kernels, width, step):
    rng = np.random.default_rng(width)
    distinct = np.concatenate([np.eye(width, dtype=np.uint8) * k for k in (0, 1, 128)])
    unaligned = np.zeros((1500, width + 3), np.uint8)[::step, 1 : width + 1]
    unaligned[:] = distinct[rng.integers(len(distinct), size=len(unaligned))]
    numbers = {}
    expected = [numbers.setdefault(key.tobytes(), len(numbers)) for key in unaligned]
    for seed in 0, 2**56 - 1:
        known, used, slots = new_table(len(numbers), width)
        codes = np.empty(len(unaligned), np.int32)
        for rows in slice(0, 0), slice(0, 7), slice(7, None):
            keys = unaligned[rows]
            assert kernels.number_keys(keys, known, used, slots, seed, codes[rows]) == len(keys)
        assert_array_equal(codes, expected)
        assert used[0] == len(numbers)
        assert known.tobytes() == b"".join(numbers)


def test_numbering_stops_at_the_first_key_without_room(kernels):
    keys = np.array([5, 6, 5, 7, 6, 8, 5], np.int64)[:, None].view(np.uint8)
    known, used, slots = new_table(3, 8)
    codes = np.full(7, -1, np.int32)
    assert kernels.number_keys(keys, known, used, slots, 1, codes) == 5
    assert codes.tolist() == [0, 1, 0, 2, 1, -1, -1]
    assert used[0] == 3


def test_many_keys_that_differ_in_their_high_bits(kernels):
    values = np.random.default_rng(0).integers(50_000, size=100_000) << 40
    known, used, slots = new_table(50_000, 8)
    codes = np.empty(len(values), np.int32)
    kernels.number_keys(values[:, None].view(np.uint8), known, used, slots, 1, codes)
    assert_array_equal(known.view(np.int64)[codes, 0], values)
    assert used[0] == len(set(values.tolist()))


@pytest.mark.parametrize("width", [8, 16, 24, 64])
def test_text_of_every_length_is_padded(kernels, width):
    rng = np.random.default_rng(width)
    lengths = rng.permutation(np.arange(width + 1, dtype=np.int32))
    pieces = [rng.bytes(length) for length in lengths]
    text = np.frombuffer(b"".join(pieces) + bytes(width), np.uint8)
    filler = np.frombuffer(bytes(width) + b"\xff" * width, np.uint8)
    keys = np.empty((len(pieces), width // 8), np.uint64)
    kernels.pad_text(text, lengths, filler, keys)
    assert keys.tobytes() == b"".join(piece.ljust(width, b"\xff") for piece in pieces)
