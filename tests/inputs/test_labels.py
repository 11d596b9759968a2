import datetime
import enum
import io
import tracemalloc
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastfit as ff
from fastfit.backends import parallel_map, select, split
from fastfit.inputs.labels import Labels, join_labels, pack_labels, unpack_labels

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")


def encoded(by, rows=slice(None)):
    return Labels(by, "by", len(by)).encode(rows, select(0))


def decoded(by, longest=10**9):
    """Each row's label by way of its code, or None."""
    labels = Labels(by, "by", len(by))
    assert 1 <= labels.estimate() <= max(len(by), 1)

    def decode(rows):
        codes, offset, names = labels.encode(rows, select(0))
        if names.dtype == "M8[ns]":  # as in pandas 2; they would be listed as integers
            names = names.astype("M8[us]")
        assert type(codes) is np.ndarray
        assert codes.dtype in (np.int32, np.int64)
        assert codes.flags.c_contiguous
        assert type(offset) is int
        assert np.unique(names).tolist() == names.tolist()
        names = dict(enumerate(names.tolist(), offset))
        return [names.get(code) for code in codes.tolist()]

    return [label for part in parallel_map(decode, split(len(by), longest)) for label in part]


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", ">i4", ">u8"])
def test_integers_at_the_ends_of_their_type(backend, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    middle = [high // 2 + 1, high // 2, high // 2 + 2]
    for items in [3, 1, 3], [low + 1, low], [high, high - 2], [high, low, 0, high], middle, []:
        by = np.array(items, dtype)
        assert decoded(by) == items
        assert decoded(by[::-1]) == items[::-1]
        assert encoded(by).labels.dtype == by.dtype.newbyteorder("=")
        masked = np.ma.array(by, mask=np.arange(len(by)) == 0)
        assert decoded(masked) == [None, *items[1:]][: len(items)]


@pytest.mark.parametrize("dtype", ["i4", "i8"])
def test_dense_integers_are_their_own_codes(dtype):
    by = np.random.default_rng(0).integers(-50, 20_000, 100_000).astype(dtype)
    assert np.shares_memory(encoded(by).codes, by)
    assert len(encoded(by % 10 * 5000).labels) == 10


@pytest.mark.parametrize(
    "dtype", ["i8", "f8", "f4", "U12", ">U12", "S11", "T", "M8[s]", "m8[D]", "O"]
)
@pytest.mark.parametrize("count", [3, 3000, 40_000])
def test_many_sparse_labels(backend, dtype, count):
    by = (np.random.default_rng(1).integers(count, size=50_000) * 997 - 5000).astype(dtype)
    assert decoded(by, 30_000) == by.tolist()
    assert decoded(by[::-3]) == by[::-3].tolist()


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        (np.array([True, False, True]), [True, False, True]),
        (np.array([1.5, np.nan, -0.0, 0.0, -np.nan, np.inf]), [1.5, None, 0, 0, None, np.inf]),
        (np.array([np.nan, 2], "f2"), [None, 2]),
        (np.array(["1970-01-02", "NaT"], ">M8[D]"), [datetime.date(1970, 1, 2), None]),
        (np.array(["NaT", "NaT"], "m8[s]"), [None, None]),
        (np.array(["é", "", "a"]), ["é", "", "a"]),
        (np.array([b"a", b"", b"a\0b"]), [b"a", b"", b"a\0b"]),
        (np.array(["a", None], np.dtypes.StringDType(na_object=None)), ["a", None]),
        (np.ma.array(["a", 1, "b"], object, mask=[0, 1, 0]), ["a", None, "b"]),
        (["a", None, np.nan, pd.NA, pd.NaT, Decimal("NaN")], ["a", *[None] * 5]),
        ([2**62 + 1, np.nan, 2**62], [2**62 + 1, None, 2**62]),
        ([2**62 + 1, 2.0, np.int8(2)], [2**62 + 1, 2, 2]),
        ([2**64 - 1, 1], [2**64 - 1, 1]),
        ([1, 2.5, Decimal("0.1")], [1, 2.5, 0.1]),
        ([True, None, np.False_], [True, None, False]),
        ([None, None], [None, None]),
        (list(np.ma.array([4, 5], mask=[0, 1])), [4, None]),
        (list(enum.Enum("Colour", {"RED": "r"}, type=str)), ["r"]),
        (
            [datetime.date(2020, 1, 1), datetime.datetime(2020, 1, 1), np.datetime64("NaT", "D")],
            [datetime.datetime(2020, 1, 1)] * 2 + [None],
        ),
        (range(3), [0, 1, 2]),
        (pd.cut(pd.Series([1, 7, 20]), [0, 5, 10]), ["(0, 5]", "(5, 10]", None]),
        (pd.PeriodIndex(["2020-02", None], freq="M"), [datetime.datetime(2020, 2, 1), None]),
        (pd.Categorical(["z"], ["q", "z", "a"]), ["z"]),
        (pl.Series([2**63 + 1, 2**63 + 2, None], dtype=pl.Int128), [2**63 + 1, 2**63 + 2, None]),
        (pl.Series(["a", None, "z"], dtype=pl.Enum(["z", "m", "a"])), ["a", None, "z"]),
        (
            pa.DictionaryArray.from_arrays([0, 1, 2, 3], ["a", None, "b", "a"]),
            ["a", None, "b", "a"],
        ),
        (pa.DictionaryArray.from_arrays([0, 1, 2, None], ["a", "b", "a"]), ["a", "b", "a", None]),
        (pa.array(["a", None, "a"], pa.string_view()), ["a", None, "a"]),
    ],
)
def test_missing_and_odd_labels(backend, by, expected):
    assert decoded(by) == expected


def in_pieces(array, change=lambda piece: piece):
    return pa.chunked_array([change(array[k : k + 130]) for k in range(0, len(array), 130)])


def as_pandas(array):
    return array.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)


HOLDERS = {
    "list": lambda array: array.to_pylist(),
    "arrow": lambda array: array,
    "arrow pieces": in_pieces,
    "arrow dictionaries": lambda array: in_pieces(array, pa.Array.dictionary_encode),
    "polars": pl.Series,
    "polars categorical": lambda array: pl.Series(array).cast(
        pl.Categorical if array.type == pa.string() else pl.Series(array).dtype
    ),
    "pandas": as_pandas,
    "pandas index": lambda array: pd.Index(as_pandas(array)),
    "pandas objects": lambda array: pd.Series(array.to_pylist(), dtype=object),
    "pandas on arrow": lambda array: pd.Series(array, dtype=pd.ArrowDtype(array.type)),
    "pandas categorical": lambda array: pd.Series(pd.Categorical(pd.array(array.to_pylist()))),
}
CHOICES = {
    "text": ["b", "a", "", "ünï", "a longer label than twelve bytes"],
    "ascii": ["b", "", "nine char"],
    "long text": ["a", "b" * 65],
    "dense": [3, 1, 2, 7],
    "large": [2**62 + 1, 2**62, -5],
    "floats": [0.5, -1.0],
    "booleans": [True, False],
    "instants": [datetime.datetime(2020, 1, 1), datetime.datetime(1960, 1, 1, 5)],
    "bytes": [b"a", b"\xff\x01"],
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
@pytest.mark.parametrize("choices", CHOICES.values(), ids=CHOICES)
@pytest.mark.parametrize("share_missing", [0, 0.2, 1])
def test_every_container(hold, choices, share_missing):
    rng = np.random.default_rng(2)
    picks = rng.integers(len(choices), size=700)
    items = [None if rng.random() < share_missing else choices[k] for k in picks]
    by = hold(pa.array(items, pa.array(choices).type))
    assert decoded(by) == decoded(by, 200) == items
    assert decoded(by[:0]) == []


@pytest.mark.parametrize("hold", [pa.array, pd.Series, pl.Series])
@pytest.mark.parametrize("last", ["longer than those before it", "x" * 100])
def test_text_that_grows_longer_in_late_rows(backend, hold, last):
    items = [*(str(k % 30_000) for k in range(140_000)), last, None, "7", "é", "", "7\0"]
    assert decoded(hold(items)) == items


@pytest.mark.parametrize("count", [5, 3000])
def test_views_that_share_their_text_and_views_that_do_not(backend, count):
    names = [f"{k:x}é" * (k % 7) + "\0" * (k % 3) for k in range(count)] + ["over twelve bytes"]
    picks = np.random.default_rng(5).integers(len(names), size=40_000)
    shared, others = pl.Series(names).gather(picks), pl.Series(names[::-1]).gather(picks)
    by = pl.concat([shared, others, pl.Series(shared.to_list()), others], rechunk=False)
    assert decoded(by[3:]) == decoded(by[3:].to_arrow(compat_level=pl.CompatLevel.newest()))
    assert decoded(by[3:]) == by[3:].to_list()


@pytest.mark.parametrize("last", ["ÿ", "Ā", "\U0001f600"])
def test_letters_beyond_one_byte_in_a_late_row(backend, last):
    by = np.array(
        [*(f"label {k * 7919 % 3001}\0a" for k in range(5000)), f"label {last}", "label "]
    )
    assert decoded(by) == by.tolist()


@pytest.mark.parametrize("choices", [*CHOICES.values(), ["a", "a\0"]], ids=[*CHOICES, "NUL"])
def test_groups_through_a_stream_a_file_and_into_frames(backend, choices, tmp_path):
    rng = np.random.default_rng(4)
    x, y = rng.normal(size=(2, 60))
    picks = np.sort(rng.integers(len(choices), size=60))
    by, state = pa.array(choices).take(picks), ff.Moments()
    for start, hold in enumerate([pl.Series, as_pandas, pa.Array.to_pylist]):
        rows = slice(20 * start, 20 * start + 20)
        state.update(x[rows], y[rows], by=hold(by[rows]))
    state.save(tmp_path / "state.npz")
    fields = ff.linregress(ff.load(tmp_path / "state.npz")).to_dict()
    order = sorted(range(len(choices)), key=choices.__getitem__)
    assert fields["groups"].tolist() == sorted(choices)
    slopes = [np.polyfit(x[picks == k], y[picks == k], 1)[0] for k in order]
    for table in pd.DataFrame, pl.DataFrame, pa.table:
        np.testing.assert_allclose(table(fields)["slope"].to_numpy(), slopes, rtol=1e-10)
        assert pa.table(table(fields))["groups"].to_pylist() == sorted(choices)


def test_zoned_labels_are_instants():
    times = pd.Series(pd.to_datetime(["2024-11-03 05:30", "2024-11-03 06:30"], utc=True))
    twice_half_past_one = times.dt.tz_convert("America/New_York")
    for by in twice_half_past_one, pl.Series(twice_half_past_one), twice_half_past_one.tolist():
        assert [label.hour for label in decoded(by)] == [5, 6]


def saved_and_loaded(labels):
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **pack_labels(labels, "groups"))
    return unpack_labels(np.load(io.BytesIO(file.getvalue())), "groups")


@pytest.mark.parametrize("hold", [list, pl.Series, pa.array, pd.Series])
@pytest.mark.parametrize(
    "items",
    [["a", "a\0", "a\0\0", "\0", ""], [b"a", b"a\0"], ["é" * 100_000, *map(str, range(5000))]],
    ids=["final NULs", "bytes", "one long label"],
)
def test_text_that_a_fixed_width_would_change_or_inflate(hold, items):
    assert decoded(hold(items)) == items
    labels = np.sort(encoded(hold(items)).labels)
    assert labels.nbytes < 10**6
    assert saved_and_loaded(labels).tolist() == sorted(items)


def test_ordinary_text_is_a_plain_array():
    labels = encoded(pl.Series(["b", "aa"])).labels
    assert labels.dtype == "U2"
    assert pack_labels(labels, "groups") == {"groups": labels}
    assert unpack_labels({}, "groups") is None


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ([1, "1"], r"by mixes numbers \(1\) and text \('1'\)"),
        ([1, "1"] * 500, "by mixes numbers"),
        ([1, True], "by mixes booleans"),
        (["a", b"a"], "by mixes bytes"),
        (pd.Categorical([1, "1"]), "by mixes numbers"),
        ([datetime.date(2020, 1, 1), 3], "by mixes dates"),
        ([(1, 2), (1, 3)], r"not \(1, 2\)"),
        ([[1], [2]], r"not \[1\]"),
        (np.array([1j]), "not complex128"),
        ([2**64 + 1, 2**64], "no 64-bit type"),
        ([2**53 + 1, 0.5], "no 64-bit type"),
        ([2**63 + 1, -1], "no 64-bit type"),
        ("city", "pass the column"),
        (np.ones((2, 2)), r"one label for each of 2 rows, but has shape \(2, 2\)"),
        (pd.DataFrame({"a": [1], "b": [1j]}), "key 'b' of by must hold"),
    ],
)
def test_bad_labels_are_refused(by, message):
    with pytest.raises((TypeError, ValueError), match=message):
        encoded(by)


@pytest.mark.parametrize("count", [2, 100, 10_000, 300_000, 2_000_000])
@pytest.mark.parametrize("order", ["sorted", "cyclic", "random"])
def test_the_estimate_is_roughly_right(count, order):
    rows = np.arange(2_000_000)
    by = rows * count // len(rows) if order == "sorted" else rows % count
    by = np.random.default_rng(3).permutation(by) if order == "random" else by
    assert count / 1.5 <= Labels(by * 1001, "by", len(by)).estimate() <= count * 1.5


@given(st.one_of(*(st.tuples(st.sets(s), st.sets(s)) for s in (st.integers(-9, 9), st.text()))))
def test_joined_labels_are_the_sorted_union(sets):
    a, b = (np.sort(encoded(list(items)).labels) for items in sets)
    union, a_places, b_places = join_labels(a, b)
    assert union.tolist() == sorted(sets[0] | sets[1])
    assert union[a_places].tolist() == a.tolist()
    assert union[b_places].tolist() == b.tolist()


@pytest.mark.parametrize(
    ("a", "b", "union"),
    [
        (np.array([-1, 2**62 + 1]), np.array([2**62], "u8"), np.array([-1, 2**62, 2**62 + 1])),
        (np.array([1]), np.array([2**63 + 1], "u8"), np.array([1, 2**63 + 1], "u8")),
        (np.array([2**53 + 1]), np.array([2.0**53]), np.array([2**53, 2**53 + 1])),
        (np.array([1, 2]), np.array([1, 1.5]), np.array([1, 1.5, 2])),
        (np.array([1], "i1"), np.array([1, 300], "i2"), np.array([1, 300], "i2")),
        (np.array([1], "M8[D]"), np.array([24, 25], "M8[h]"), np.array([24, 25], "M8[h]")),
        (np.array(["3000"], "M8[D]"), np.array([0], "M8[ns]"), np.array([0, "3000"], "M8[D]")),
        (np.array([], "U1"), np.array([1]), np.array([1])),
    ],
)
def test_unlike_types_are_joined_by_exact_value(a, b, union):
    assert_array_equal(join_labels(a, b)[0], union, strict=True)
    assert_array_equal(join_labels(b, a)[0], union, strict=True)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ([1], ["1"]),
        ([1], [True]),
        (["a"], [b"a"]),
        ([1], np.array([1], "M8[D]")),
        (np.array([1], "m8[D]"), np.array([1], "M8[D]")),
        ([-1], [2**64 - 1]),
        ([2**53 + 1], [0.5]),
        (np.array(["3000"], "M8[D]"), np.array([1], "M8[ns]")),
    ],
)
def test_labels_that_no_type_holds_are_not_joined(a, b):
    with pytest.raises((TypeError, ValueError), match="cannot join groups labelled with"):
        join_labels(np.asarray(a), np.asarray(b))


def test_joining_one_long_label_inflates_no_other():
    many = np.sort(np.arange(50_000).astype("U5"))
    union, _, _ = join_labels(many, np.array(["z" * 10_000]))
    assert union.nbytes < 10**6
    assert union.tolist() == [*many.tolist(), "z" * 10_000]


@pytest.mark.parametrize("hold", [np.array, list, pl.Series])
def test_few_labels_in_many_rows_give_sorted_groups(hold):
    x, picks = np.arange(600_000.0), np.arange(600_000) % 3
    fit = ff.linregress(x, x * picks, by=hold(np.array(["b", "c", "a"])[picks].tolist()))
    assert fit.groups.tolist() == ["a", "b", "c"]
    np.testing.assert_allclose(fit.slope, [2, 0, 1])


@pytest.mark.parametrize("dtype", ["i2", "i4", "u4", "i8", ">u8", ">M8[s]"])
@pytest.mark.parametrize("step", [1, 2])
def test_masked_codes_take_four_bytes_a_row_and_spare_the_input(dtype, step):
    numbers = np.arange(step * 400_000) % 99 + 7
    values = numbers.astype(dtype)[::step]
    by, kernels = np.ma.array(values, mask=numbers[::step] == 9), select(0)
    labels = Labels(by, "by", len(by))
    labels.encode(slice(9), kernels)
    tracemalloc.start()
    found = labels.encode(slice(None), kernels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * len(by)
    assert_array_equal(found.places(), np.where(by.mask, -1, numbers[::step] - 7))
    assert_array_equal(found.labels, np.arange(7, 106).astype(dtype))
    assert_array_equal(values, numbers.astype(dtype)[::step])


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
@pytest.mark.parametrize("choices", CHOICES.values(), ids=CHOICES)
def test_a_required_label_that_is_missing(hold, choices):
    items = choices * 200
    labels = Labels(hold(pa.array([*items, None, *items])), "by", 2 * len(items) + 1, True)
    assert labels.encode(slice(len(items)), select(0)).places().min() >= 0
    with pytest.raises(ValueError, match=rf'by has a missing label \(row {len(items)}\).*"omit"'):
        labels.encode(slice(3, None), select(0))


def test_masked_labels_are_never_required():
    by = np.ma.array([1.0, np.nan, 2, np.nan], mask=[0, 1, 1, 0])
    labels = Labels(by, "by", 4, required=True)
    assert_array_equal(labels.encode(slice(3), select(0)).places(), [0, -1, -1])
    with pytest.raises(ValueError, match="row 3"):
        labels.encode(slice(None), select(0))


@pytest.mark.parametrize("bits", [32, 64, 128, 256])
@pytest.mark.parametrize("scale", [0, 2])
def test_decimal_labels(bits, scale):
    if not hasattr(pa, f"decimal{bits}"):
        pytest.skip("this pyarrow lacks the type")
    items = [None if k is None else Decimal(k).scaleb(-scale) for k in (110, None, -7, 110)]
    by = pa.array(items, getattr(pa, f"decimal{bits}")(9, scale))
    assert decoded(by) == [item and float(item) for item in items]


def test_a_dictionary_of_string_views():
    words = pa.array(["b", None, "more than twelve bytes"], pa.string_view())
    pieces = [pa.DictionaryArray.from_arrays([2, 0, None, 1], w) for w in (words, words.slice(0))]
    expected = ["more than twelve bytes", "b", None, None]
    assert decoded(pieces[0]) == expected
    assert decoded(pa.chunked_array(pieces)) == expected * 2
    assert decoded(pieces[0][:1]) == expected[:1]


def test_naive_beside_zoned_labels_are_refused():
    noon = datetime.datetime(2024, 1, 1, 12)
    with pytest.raises(TypeError, match="by mixes times with and without a time zone"):
        encoded([noon, noon.replace(tzinfo=datetime.UTC)])


def test_a_zoned_coordinate_is_not_joined_with_naive_labels():
    xr = pytest.importorskip("xarray")
    times = pd.date_range("2024", periods=2, tz="Asia/Tokyo")
    state = ff.Moments().update([1, 2], [1, 2], by=xr.DataArray([0, 0], {"t": times}).t)
    assert_array_equal(state.groups, times.to_numpy("M8[us]"))
    with pytest.raises(ValueError, match="with and without a time zone"):
        state.update([1, 2], [1, 2], by=times.tz_localize(None))
