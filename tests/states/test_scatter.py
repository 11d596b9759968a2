import copy
import pickle
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastfit as ff

B = np.array([(i % 5, 3 * i % 7) for i in range(20)])
NEARLY_COLLINEAR = np.column_stack([B[:, 0], B[:, 0] + B[:, 1] * 2.0**-30])


def two_passes(X, weights=None):
    weights = np.ones(len(X)) if weights is None else weights
    centred = X - np.average(X, axis=0, weights=weights)
    return (centred.T * weights) @ centred


def streamed(X, size, by=None, **options):
    state = ff.Scatter(**options)
    for at in range(0, len(X), size):
        state.update(X[at : at + size], by=None if by is None else by[at : at + size])
    return state


LAYOUTS = {
    "float32": lambda X: X.astype(np.float32),
    "float16": lambda X: X.astype(np.float16),
    "int16": lambda X: X.astype(np.int16),
    "big-endian": lambda X: X.astype(">f8"),
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[::-1, ::2],
    "unaligned": lambda X: np.frombuffer(b"." + X.tobytes(), offset=1).reshape(X.shape),
    "pandas": lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "float32"}),
    "polars": pl.DataFrame,
    "arrow": lambda X: pl.DataFrame(X).to_arrow(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("p", [2, 13])
def test_every_layout_over_several_tasks(backend, layout, p):
    X = np.random.default_rng(0).integers(1000, 2000, (70_001, p)) * 1.0
    state = ff.Scatter().update(LAYOUTS[layout](X))
    assert state.n == len(X)
    assert_allclose(state.mean, X.mean(axis=0), rtol=1e-15)
    assert_allclose(state.cov(), np.cov(X.T), atol=1e-9)
    assert_allclose(state.corr(), np.corrcoef(X.T), atol=1e-14)


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, pl.DataFrame])
@pytest.mark.parametrize("p", [1, 2, 3, 4])
def test_long_narrow_rows_far_from_zero(backend, layout, p):
    X = np.random.default_rng(p).integers(-99, 99, (1 << 16, p)).cumsum(axis=0) * 1.0
    X[:, 2:3] = 5
    state = ff.Scatter().update(layout(X + 1e15))
    assert state.n == len(X)
    assert_allclose(state.mean, X.mean(axis=0) + 1e15, rtol=2e-16)
    assert_allclose(state.matrix, two_passes(X), rtol=1e-12)  # and exactly 0 for the constant


@pytest.mark.parametrize("size", [1e-300, 1.5e308])
def test_long_narrow_rows_that_alternate_at_the_ends_of_the_range(backend, size):
    signs = np.tile([1.0, -1.0], 1 << 15)
    X = np.column_stack([signs, signs + np.random.default_rng(0).normal(size=len(signs))])
    assert_allclose(ff.Scatter().update(X * [size, 1]).corr(), np.corrcoef(X.T), rtol=1e-13)


def test_a_batch_of_long_narrow_members(backend):
    X = np.random.default_rng(0).normal(size=(3, 1 << 16, 2))
    for layout in (X, np.ascontiguousarray(X.mT).mT):
        assert_allclose(ff.Scatter().update(layout).matrix, list(map(two_passes, X)), atol=1e-9)


@given(st.integers(0, 1 << 30), st.lists(st.integers(0, 60), max_size=6), st.booleans())
def test_merged_equals_whole(backend, seed, cuts, collinear):
    rng = np.random.default_rng(seed)
    X, by = rng.integers(-99, 99, (2, 60, 4)) / 8, rng.choice(["a", "b", "c"], 60)
    weights, frequencies = rng.random(60), rng.integers(1, 4, 60)
    if collinear:
        X[..., 3] = X[..., 0] - X[..., 1]
    parts = [
        ff.Scatter().update(
            X[:, r] + 1e12, weights=weights[r], frequencies=frequencies[r], by=by[r]
        )
        for r in np.split(rng.permutation(60), sorted(cuts))
    ]
    state, both = sum(parts), weights * frequencies
    assert state.groups.tolist() == sorted(set(by))
    for group, label in enumerate(state.groups):
        rows = by == label
        assert state.n[1, group] == frequencies[rows].sum()
        assert_allclose(state.weight[1, group], both[rows].sum())
        assert_allclose(state.matrix[1, group], two_passes(X[1, rows], both[rows]), atol=1e-10)
    assert_allclose(state.ungrouped().matrix[1], two_passes(X[1], both), atol=1e-10)


def test_weights_are_precisions_and_frequencies_are_counts(backend):
    counts = np.arange(20) % 3
    counted = ff.Scatter().update(B, frequencies=counts)
    assert_allclose(counted.cov(), np.cov(np.repeat(B, counts, axis=0).T))
    for scale in (1, 1e-300, 1e300):
        weighted = ff.Scatter().update(B[:9], weights=scale * counts[:9])
        weighted.update(B[9:], weights=scale * counts[9:])
        assert weighted.n == np.count_nonzero(counts)
        assert_allclose(weighted.cov(0), counted.cov(0))


@pytest.mark.parametrize("size", [1, 7, 20])
def test_constants_stay_exact(backend, size):
    state = streamed(np.column_stack([np.full(20, 0.1), NEARLY_COLLINEAR]), size)
    assert state.mean[0] == 0.1
    assert_array_equal(state.matrix[0], 0)
    assert np.isnan(state.corr()[0]).all()


@pytest.mark.parametrize("size", [1, 7, 20])
def test_squares_out_of_range(backend, size):
    for scales in ([1e160, 1e-170], [1e-300, 1e-170], [1e300, 1]):
        state = streamed(B * scales, size)
        assert_allclose(state.corr(), np.corrcoef(B.T))
        assert_allclose(state.mean, B.mean(axis=0) * scales)
        assert_allclose(state.cov()[0, 1], np.cov(B.T)[0, 1] * scales[0] * scales[1])
    by = np.arange(20) % 2
    state = streamed(B * np.where(by, 1e160, 1e-170)[:, None], size, by)
    assert_allclose(state.corr(), [np.corrcoef(B[::2].T), np.corrcoef(B[1::2].T)], atol=1e-15)


@pytest.mark.parametrize("size", [1, 7, 20])
def test_integers_beyond_float64(backend, size):
    for X in (B + 1_700_000_000_000_000_001, B + -(2**63), B.astype(np.uint64) + (2**64 - 9)):
        assert_allclose(streamed(X, size).cov(), np.cov(B.T), atol=1e-12)
    by = np.arange(20) % 2
    frame = pd.DataFrame({"t": B[:, 0] + by * 2**62, "x": B[:, 1] / 1, "u": B[:, 1]})
    assert_allclose(
        streamed(frame, size, by).cov()[:, :2, :2], [np.cov(B[k::2].T) for k in (0, 1)], atol=1e-12
    )


def test_missing_values(backend):
    X, kept = B * 1.0, np.delete(B, [3, 8], axis=0)
    X[3, 0] = X[8, 1] = np.nan
    states = [
        ff.Scatter(nan_policy="omit").update(X),
        ff.Scatter(nan_policy="omit").update(pd.DataFrame(X).astype("Int32")),
        ff.Scatter(nan_policy="omit").update(B, weights=X.sum(axis=1) * 0 + 1),
        ff.Scatter().update(np.ma.masked_invalid(X)),
        ff.Scatter().update(X, weights=np.isfinite(X).all(axis=1)),
        ff.Scatter(nan_policy="omit")
        .update(B, by=[None if i in (3, 8) else "a" for i in range(20)])
        .ungrouped(),
    ]
    for state in states:
        assert state.n == 18
        assert_allclose(state.cov(), np.cov(kept.T))
    both = ff.Scatter(nan_policy="propagate").update([X, B]).update([B, B]).cov(0)
    assert np.isnan(both[0]).all()
    assert_allclose(both[1], np.cov(B.T, ddof=0))


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[1, 2], [3, np.nan]], {}, r"NaN \(row 1, column 1\).*omit"),
        ([[np.inf, 2]], {}, "infinity"),
        ([[1, 2, 3]], {}, "same 2 columns, but has 3"),
        ([1, 2], {}, r"shape \(2,\)"),
        ([["a", "b"]], {}, "text"),
        ([[1j, 2]], {}, "complex"),
        ([B, B], {}, "same batch shape"),
        (B, {"by": B[:, 0]}, "by= in all or in none"),
        (B, {"weights": B[:, 0] - 1}, r"weights contains -1.0 \(row 0\)"),
        (B, {"frequencies": [1, 2]}, r"frequencies.*\(20,\), not \(2,\)"),
        (B, {"weights": np.full(20, 1e308)}, "weights add up"),
    ],
)
def test_a_failed_update_changes_nothing(X, options, message):
    state = ff.Scatter().update(B)
    with pytest.raises((ValueError, TypeError), match=message):
        state.update(X, **options)
    assert_array_equal(state.matrix, ff.Scatter().update(B).matrix)


@pytest.mark.parametrize("X", [B, NEARLY_COLLINEAR])
def test_columns_are_matched_by_name(X):
    frame = pd.DataFrame(X * [1, 10], columns=["a", "b"])
    first, second = ff.Scatter().update(frame[:9]), ff.Scatter().update(frame[9:][["b", "a"]])
    for state in (first + second, copy.copy(first).update(frame[9:][["b", "a"]])):
        assert state.columns == ("a", "b")
        assert_allclose(state.cov(), frame.cov())
    assert (first.n, second.n) == (9, 11)
    with pytest.raises(ValueError, match=r"lacks columns \['b'\] and has the extra.*\['c'\]"):
        first + ff.Scatter().update(frame.rename(columns={"b": "c"}))


def test_a_long_frame_in_pieces_is_read_chunk_by_chunk():
    rng = np.random.default_rng(2)
    X, y = rng.integers(99, size=(300_000, 16)), rng.integers(3, size=300_000)
    frame = pl.DataFrame(X).to_arrow()
    table = pa.concat_tables([frame.slice(at, 10_000) for at in range(0, len(X), 10_000)])
    assert_allclose(
        ff.Scatter().update(table, by=y).matrix, ff.Scatter().update(X, by=y).matrix, atol=1e-5
    )
    assert_allclose(ff.pca(table, 2).transform(table), ff.pca(X, 2).transform(X), atol=1e-8)
    assert_array_equal(ff.lda(table, y).predict(table), ff.lda(X, y).predict(X))
    state, holed = (
        ff.Scatter(),
        table.append_column("h", pa.array(y, mask=np.arange(len(y)) == 299_000)),
    )
    with pytest.raises(ValueError, match="row 299000, column 'h'"):
        state.update(holed)
    assert state.n == 0


def test_states_without_rows_are_neutral():
    state = ff.Scatter().update(B, by=B[:, 0].astype(str))
    for nothing in (ff.Scatter(), ff.Scatter().update(B[:0], by=[])):
        assert "Scatter" in repr(nothing)
        assert np.sum(nothing.n) == nothing.ungrouped().n == 0
        assert_array_equal((nothing + state + nothing).matrix, state.matrix)
    assert np.isnan(ff.Scatter().update(B[:0]).mean).all()
    assert np.isnan(ff.Scatter().update(B[:1]).cov()).all()
    assert ff.Scatter().update(np.empty((0, 5, 2))).cov().shape == (0, 2, 2)


def fixture_state():
    frame = pd.DataFrame(NEARLY_COLLINEAR * 2.0**300, columns=["a", "ß"])
    return ff.Scatter(nan_policy="omit").update(frame, by=["x", "y"] * 10)


def test_saved_and_pickled_states_keep_every_bit(tmp_path):
    for state in (ff.Scatter(), ff.Scatter().update([B, B + 1e9]), fixture_state()):
        state.save(tmp_path / "state")
        for twin in (ff.load(tmp_path / "state"), pickle.loads(pickle.dumps(state))):
            for name in ("n", "mean", "matrix", "groups", "columns", "nan_policy"):
                assert_array_equal(getattr(twin, name), getattr(state, name))


def test_a_file_of_version_1_still_loads():
    state = ff.load(Path(__file__).with_name("scatter_v1.npz"))
    assert (state.columns, state.groups.tolist()) == (("a", "ß"), ["x", "y"])
    small = ff.pca(state.ungrouped()).explained_variance[1]
    assert_allclose(small, 1.8568388782161533e-18 * 2.0**600, rtol=1e-5)


@pytest.mark.parametrize("name", ["counts", "means", "matrices", "exponents", "batch", "groups"])
def test_a_damaged_file_is_refused(tmp_path, name):
    fixture_state().save(tmp_path / "state.npz")
    arrays = dict(np.load(tmp_path / "state.npz"))
    np.savez(tmp_path / "state.npz", **arrays | {name: np.full(3, 2, arrays[name].dtype)})
    with pytest.raises(ValueError, match="damaged"):
        ff.load(tmp_path / "state.npz")


def test_a_state_too_large_is_refused_with_its_size():
    with pytest.raises(ValueError, match=r"1,000,000 x 1,000,000 values, 8,000\.0 GB"):
        ff.Scatter().update(np.broadcast_to(1.0, (40, 1_000_000)))
    with pytest.raises(ValueError, match="matrices of 6,000 x 6,000"):
        ff.Scatter().update(np.broadcast_to(1.0, (5000, 6000)), by=np.arange(5000))
    with pytest.raises(ValueError, match="matrices of 2,000 x 2,000"):
        ff.Scatter().update(np.broadcast_to(1.0, (100_000, 2000)), by=np.arange(100_000))


@pytest.mark.parametrize("value", [np.int8(1), np.float64(1e200), np.int64(2**60)])
def test_memory_does_not_grow_with_the_rows(value):
    series = np.resize(np.arange(1, 4, dtype=value.dtype) * value, 3_000_000)
    X = np.lib.stride_tricks.sliding_window_view(series, 8)
    with ff.use(threads=2):
        ff.Scatter().update(X[:600_000])  # loads the backend
        tracemalloc.start()
        ff.Scatter().update(X, by=np.broadcast_to(1, len(X)))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 64e6


def nist(path):
    lines = path.read_text().splitlines()
    return "\n".join(lines[:60]), np.loadtxt(lines[60:], ndmin=2)


# The digits that the data keep once they are rounded to float64.
UNIVARIATE = {"Lew": 14, "Lottery": 14, "Mavro": 12, "Michelso": 13, "PiDigits": 14}
UNIVARIATE |= {"NumAcc1": 15, "NumAcc2": 14, "NumAcc3": 9, "NumAcc4": 8}
ANOVA = {"SiRstv": 12, "AtmWtAg": 10} | {f"SmLs0{k + 1}": (14, 9, 3.9)[k // 3] for k in range(9)}


@pytest.mark.parametrize("name", UNIVARIATE)
def test_nist_univariate(backend, reference, name):
    header, X = nist(reference / "nist" / "univariate" / f"{name}.dat")
    mean, deviation = (float(re.search(rf" {key}: +(\S+)", header)[1]) for key in ("ybar", "s"))
    for state in (ff.Scatter().update(X), streamed(X, 97)):
        assert_allclose(state.mean, mean, rtol=4e-15)
        assert_allclose(np.sqrt(state.cov()), deviation, rtol=10.0 ** -UNIVARIATE[name])


@pytest.mark.parametrize("name", ANOVA)
def test_nist_anova(backend, reference, name):
    header, data = nist(reference / "nist" / "anova" / f"{name}.dat")
    certified = [
        float(re.search(rf"{k} \w+ +\d+ +(\S+)", header)[1]) for k in ("Between", "Within")
    ]
    y, X = data[:, 0], data[:, 1:]
    stored = X - X[0]  # exact, or nearly so
    within = sum(two_passes(stored[y == label]) for label in np.unique(y))
    for fit in (ff.lda(X, y), ff.lda(streamed(X, 997, y))):
        found = [fit.between[0, 0], fit.within[0, 0]]
        assert_allclose(found, certified, rtol=10.0 ** -ANOVA[name])
        assert_allclose(found, np.ravel([two_passes(stored) - within, within]), rtol=1e-12)
        assert_allclose(fit.eigenvalues, found[0] / found[1], rtol=1e-13)


@pytest.mark.parametrize("p", [1, 2, 3, 4])
def test_long_narrow_tables_in_every_layout(backend, p):
    whole = (
        np.random.default_rng(p).integers(-99, 99, (20_003, p)) + np.arange(20_003)[:, None] // 99
    )
    whole[:, 1:2] = 7
    columns = pl.DataFrame(whole + 2.0**45)
    for X in whole + 2.0**45, np.asfortranarray(whole + 2**45), columns, whole + 2**62:
        state = ff.Scatter().update(X)
        assert state.n == len(whole)
        np.testing.assert_allclose(state.cov(), np.atleast_2d(np.cov(whole.T)), rtol=1e-13)
    for row in 10_000, 20_002:
        with pytest.raises(ValueError, match=f"row {row}, column 0"):
            ff.pca(np.where(np.arange(20_003)[:, None] == row, np.nan, whole))
