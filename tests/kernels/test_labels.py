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


@pytest.mark.parametrize("width", [8, 9, 12, 15, 16, 17, 24, 32, 33, 40, 67])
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
    assert codes[:5].tolist() == [0, 1, 0, 2, 1]
    assert used[0] == 3


@pytest.mark.parametrize("width", [8, 13, 29, 40])
def test_many_keys_that_differ_in_their_high_bits(kernels, width):
    values = np.random.default_rng(0).integers(50_000, size=100_000) << 40
    keys = np.zeros((len(values), width), np.uint8)
    keys[:, -8:] = values[:, None].view(np.uint8)
    known, used, slots = new_table(50_000, width)
    codes = np.empty(len(values), np.int32)
    assert kernels.number_keys(keys, known, used, slots, 1, codes) == len(keys)
    assert_array_equal(known[codes], keys)
    assert used[0] == len(set(values.tolist()))


@pytest.mark.parametrize("width", [8, 14, 64])
def test_letters_are_numbered_until_one_needs_a_second_byte(kernels, width):
    letters = np.random.default_rng(width).choice([0, 255], (1000, width), p=[0.9, 0.1])
    letters, codes = letters.astype(np.uint32), np.empty(1000, np.int32)
    known, used, slots = new_table(1000, width)
    assert kernels.number_keys(letters.view(np.uint8), known, used, slots, 1, codes) == 1000
    assert_array_equal(known[codes], letters)
    assert used[0] == len(np.unique(letters, axis=0))
    letters[700, -1] = 256
    assert kernels.number_keys(letters.view(np.uint8), known, used, slots, 1, codes) <= 700


def arrow_records(layout, pieces):
    """The records, and the buffers that they point into."""
    text = np.frombuffer(b"".join(pieces), np.uint8).copy()
    ends = np.cumsum([0, *map(len, pieces)])
    if layout != "views":
        return ends.astype(layout)[:, None], [text]
    views = np.zeros((len(pieces), 4), np.int32)
    for view, piece, start in zip(views, pieces, ends, strict=False):
        view[:] = len(piece), 0, 1, start
        if len(piece) <= 12:
            view[1:] = np.frombuffer(piece.ljust(12, b"?"), np.int32)
    return views, [views, text[:0], text]


@pytest.mark.parametrize("layout", ["int32", "int64", "views"])
@pytest.mark.parametrize("width", [8, 16, 24, 64])
def test_text_of_every_length_is_numbered(kernels, layout, width):
    rng = np.random.default_rng(width)
    distinct = [rng.bytes(length).replace(b"\xff", b"\0") for length in range(width + 1)]
    pieces = [*(distinct[k] for k in rng.integers(width + 1, size=400)), bytes(width + 1), b"ab"]
    records, held = arrow_records(layout, pieces)
    buffers = np.array([(one.ctypes.data, one.nbytes) for one in held], np.int64)
    nulls = (np.arange(len(pieces)) % 5 == 0).view(np.uint8)
    for gaps, count in (None, 400), (nulls, 402):
        known, used, slots = new_table(100, width)
        codes = np.empty(len(pieces), np.int32)
        if gaps is not None:
            pieces[::5] = [b""] * len(pieces[::5])
            records[:: 5 if layout == "views" else None, 2:] = 2**31 - 1
        assert kernels.number_text(records, buffers, gaps, known, used, slots, 1, codes) == count
        padded = [piece.ljust(width, b"\xff") for piece in pieces[:count]]
        assert known[codes[:count]].tobytes() == b"".join(padded)
        assert used[0] == len(set(padded))


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_codes_are_renumbered(kernels, dtype):
    limits, out = np.iinfo(dtype), np.empty(7, np.int32)
    codes = np.array([-3, -2, -1, 0, 1, limits.min, limits.max], dtype)
    kernels.renumber(codes, -2, np.array([7, 5, 6, -1], np.int32), out)
    assert out.tolist() == [-1, 7, 5, 6, -1, -1, -1]
