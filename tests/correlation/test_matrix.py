import math
import pickle
import tracemalloc
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import fastfit as ff


def table(n, p, gaps=0.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) * rng.normal(size=p)
    return np.where(rng.random((n, p)) < gaps, np.nan, X)


def exact(x, y, weights=None):
    """r over the common rows, in rational arithmetic."""
    given = zip(x, y, [1] * len(x) if weights is None else weights, strict=True)
    rows = [[*map(Fraction, row)] for row in given if all(v == v for v in row) and row[2]]
    if len(rows) < 2:
        return math.nan
    means = [sum(row[k] * row[2] for row in rows) / sum(row[2] for row in rows) for k in (0, 1)]
    xx, xy, yy = (
        sum(row[2] * (row[a] - means[a]) * (row[b] - means[b]) for row in rows)
        for a, b in ((0, 0), (0, 1), (1, 1))
    )
    return math.sqrt(xy * xy / (xx * yy)) * (1 if xy > 0 else -1) if xx and yy else math.nan


def assert_exact(found, X, weights=None):
    columns = np.asarray(X).T.tolist()
    expected = [[exact(x, y, weights) for y in columns] for x in columns]
    np.testing.assert_allclose(found.r, expected, 0, 1e-14)
    np.testing.assert_array_equal(found.r, found.r.T)
    assert not (abs(found.r) > 1).any()


def hard_table():
    """Each column has its own trouble, in rows that others lack."""
    X = table(60, 11, 0.1, seed=3)
    X[:, 0] += 1e15
    X[7, 1], X[7, 2:6] = 1e30, np.nan  # an outlier that only some partners see
    X[:20, 3], X[20:, 4] = 0.1, np.nan  # constant on the common rows alone
    X[:, 5] *= 1e200
    X[:, 6] *= 1e-200
    X[:20, 7] += 1e9  # a jump, with the common rows on its far side
    X[:, 8] = 0.3
    X[1:, 9], X[0, 9] = np.nan, 1.0
    X[:20, 10], X[20:, 10] = X[:20, 10] * 1e-180, 0.0
    X[-1, 10] = 1.0
    return X


@pytest.mark.parametrize("weights", [None, 1.0, 1e-300, 1e300])
def test_hard_columns_against_exact_arithmetic(backend, weights):
    X = hard_table()
    w = weights and weights * np.random.default_rng(1).integers(0, 5, len(X))
    assert_exact(ff.corr(X, nan_policy="omit", weights=w), X, w)
    whole = np.where(np.isnan(X), np.nanmax(X, axis=0), X)
    assert_exact(ff.corr(whole, weights=w), whole, w)
    for cuts in ([], [1, 2, 20, 21], range(1, 60)):
        parts = np.split(np.arange(60), cuts)
        state = sum(ff.Pairwise().update(X[k], weights=weights and w[k]) for k in parts)
        assert_exact(ff.corr(state), X, w)


def test_exact_numbers_beyond_float64(backend):
    small = np.random.default_rng(0).integers(0, 50, (30, 3))
    expected = np.corrcoef(small.T)
    decimals = pd.DataFrame(small.astype(object) + Decimal(10**20))
    for X in (small + 2**62, decimals, small.astype(np.longdouble) + 2**52):
        np.testing.assert_allclose(ff.corr(X).r, expected, 0, 1e-14)
        np.testing.assert_allclose(ff.corr(ff.Pairwise().update(X)).r, expected, 0, 1e-14)
        np.testing.assert_allclose(ff.corr(X, method="spearman").r, stats.spearmanr(small)[0])
    mixed = pl.DataFrame(
        {"a": [2**62 + 1, 2**62 + 2, 2**62 + 4, 0, 1, 2, 3], "b": [1.0, 3, 2] + [None] * 4}
    )
    assert ff.corr(mixed, nan_policy="omit").r[0, 1] == pytest.approx(exact([1, 2, 4], [1, 3, 2]))


@pytest.mark.parametrize("method", ["pearson", "spearman"])
@pytest.mark.parametrize(
    ("n", "p", "gaps"),
    [(5, 3, 0), (40, 530, 0), (30, 270, 0.1), (1100, 27, 0.5), (80, 9, 0.9), (70_000, 17, 0.02)],
)
def test_equals_pandas(backend, method, n, p, gaps):
    X = table(n, p, gaps).round(1)
    if n > 10_000 and method == "spearman":
        X = X[:, :3]
    frame, known = pd.DataFrame(X), (~np.isnan(X)).astype(float)
    expected = frame.corr(method, min_periods=3).to_numpy()
    options = {"method": method, "min_count": 3, "nan_policy": "omit" if gaps else "raise"}
    found = ff.corr(X, **options)
    np.testing.assert_allclose(found.r, expected, 0, 1e-13)
    np.testing.assert_array_equal(found.r, found.r.T)
    np.testing.assert_array_equal(found.n, known.T @ known)
    assert {*np.diag(found.r)[~np.isnan(np.diag(expected))]} == {1.0}
    if method == "pearson":
        np.testing.assert_allclose(found.cov, frame.cov(min_periods=3), 1e-12, 1e-13)
    cross = ff.corr(np.asfortranarray(X), X[:, :0:-1], **options)
    for name in ("r", "n", "cov"):
        np.testing.assert_allclose(
            getattr(cross, name), getattr(found, name)[:, :0:-1], 1e-12, 1e-13
        )


@pytest.mark.parametrize("gaps", [0, 0.1, 0.7])
def test_the_kernels_at_every_vector_width(kernels, monkeypatch, gaps):
    for module in ("states.pairwise_pass", "correlation.ranks", "correlation.strongest"):
        monkeypatch.setattr(f"fastfit.{module}.select", lambda size: kernels)
    X, policy = table(450, 35, gaps).round(1), "omit" if gaps else "raise"
    X[3, 4] = 1e4
    for method in ("pearson", "spearman"):
        expected, options = (
            pd.DataFrame(X).corr(method).to_numpy(),
            {"method": method, "nan_policy": policy},
        )
        np.testing.assert_allclose(ff.corr(X, **options).r, expected, 0, 1e-13)
        np.testing.assert_allclose(ff.corr(X, X[:, :9], **options).r, expected[:, :9], 0, 1e-13)
        strongest = -np.sort(-abs(expected))[:, 1:4].ravel()
        np.testing.assert_allclose(abs(ff.top_corr(X, k=3, **options).r), strongest, 0, 1e-13)


def test_tiles_of_several_tasks_with_weights(backend):
    X, w = table(2100, 720, 0.05).astype(np.float32), np.random.default_rng(1).random(2100)
    found = ff.corr(X, nan_policy="omit", weights=w)
    np.testing.assert_array_equal(found.r, found.r.T)
    for i in (0, 400, 719):
        expected = ff.pearsonr(X[:, i], X, nan_policy="omit", weights=w)
        np.testing.assert_allclose(found.r[i], expected.statistic, 0, 1e-14)
        np.testing.assert_allclose(found.pvalue[i], expected.pvalue, 1e-10, 1e-300)
        np.testing.assert_array_equal(found.n[i], expected.n)


@pytest.mark.parametrize("policy", ["omit", "propagate"])
def test_weighted_covariances_and_constant_columns(backend, policy):
    X, w = table(50, 4) * [1, 0, 1e-100, 1e100], np.arange(50.0)
    expected = np.cov(X.T, aweights=w, ddof=0) * 49 / 48
    np.testing.assert_allclose(ff.corr(X, weights=w, nan_policy=policy).cov, expected, 1e-13)


@pytest.mark.parametrize(
    ("method", "peer"), [("pearson", stats.pearsonr), ("spearman", stats.spearmanr)]
)
def test_p_and_q_values_equal_scipy(backend, method, peer):
    X = table(25, 5, 0.2)
    found, upper = ff.corr(X, method=method, nan_policy="omit"), np.triu_indices(5, 1)
    pairs = (X[:, pair][~np.isnan(X[:, pair]).any(axis=1)] for pair in np.transpose(upper))
    expected = [peer(*pair.T).pvalue for pair in pairs]
    np.testing.assert_allclose(found.pvalue.T[upper], expected, 1e-11)
    np.testing.assert_allclose(
        found.qvalue.T[upper], stats.false_discovery_control(expected), 1e-11
    )
    assert np.isnan(np.diag(found.qvalue)).all()
    assert ff.corr([[0, 1], [1, 3]]).pvalue[0, 1] == 1


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_nan_spoils_only_its_column_and_masks_are_gaps(backend, method):
    X, gaps = table(30, 4), np.isnan(table(30, 4, 0.2))
    expected = ff.corr(np.where(gaps, np.nan, X), method=method, nan_policy="omit").r
    np.testing.assert_allclose(
        ff.corr(np.ma.array(X, mask=gaps), method=method).r, expected, 0, 1e-15
    )
    X[np.flatnonzero(~gaps.any(axis=1))[0], 2] = np.nan
    spoilt = np.logical_or.outer(*[np.arange(4) == 2] * 2)
    for given in (X, np.ma.array(X, mask=gaps)):
        np.testing.assert_array_equal(np.isnan(ff.corr(given, method=method).r), spoilt)
        np.testing.assert_array_equal(np.isnan(ff.corr(X, given, method=method).r), spoilt)
    with pytest.raises(ValueError, match=r"Y contains NaN \(row \d+, column 2\)"):
        ff.corr(X[:, :2], X, method=method, nan_policy="raise")


def test_infinity_spoils_only_the_pairs_that_see_it(backend):
    X = table(20, 3)
    X[4, :2] = np.inf, np.nan
    r = ff.corr(X, nan_policy="omit").r
    assert np.isnan(r[0, 2])
    assert r[0, 1] == pytest.approx(np.corrcoef(np.delete(X, 4, 0).T)[0, 1])


@pytest.mark.parametrize("method", ["pearson", "spearman"])
@pytest.mark.parametrize("n", [0, 1])
def test_too_few_rows_give_nan(backend, method, n):
    found = ff.corr(np.ones((n, 2)), method=method)
    assert np.isnan([found.r, found.cov, found.pvalue, found.qvalue]).all()
    assert (found.n == n).all()


def test_frames_keep_their_names_and_list_pairs():
    frame = pd.DataFrame(table(20, 3), columns=["a", "b", "r"])
    found = pickle.loads(pickle.dumps(ff.corr(frame)))
    listed = found.to_frame()
    assert found.columns == ("a", "b", "r")
    assert listed[["row", "column"]].to_numpy().tolist() == [["a", "b"], ["a", "r"], ["b", "r"]]
    assert listed.qvalue.tolist() == found.qvalue[np.triu_indices(3, 1)].tolist()
    cross = ff.corr(frame.to_numpy(), pl.DataFrame({"z": frame.a.to_numpy()})).to_frame()
    assert cross.select("row", "column").rows() == [(0, "z"), (1, "z"), (2, "z")]
    np.testing.assert_allclose(ff.corr(frame, frame.b).r, found.r[:, [1]])
    np.testing.assert_allclose(ff.corr(frame, frame[["r", "b", "a"]]).r, found.r[:, ::-1])


def test_bad_input_names_the_remedy():
    frame = pd.DataFrame(table(9, 2))
    for arguments, options, message in [
        ((frame, frame[::-1]), {}, "different labels"),
        ((frame, frame[1:]), {}, "same rows"),
        ((np.ones((2, 3, 4)),), {}, "one table"),
        ((frame,), {"method": "kendall"}, "'pearson', 'spearman'"),
        ((frame,), {"weights": -np.ones(9)}, "not negative"),
        ((frame,), {"weights": np.ones(9), "method": "spearman"}, "no weights"),
        ((np.broadcast_to(1.0, (5, 10**7)),), {}, "top_corr"),
    ]:
        with pytest.raises(ValueError, match=message):
            ff.corr(*arguments, **options)


def test_float32_in_fortran_order_is_not_converted_whole():
    X = np.asfortranarray(table(300_000, 20, 0.01), np.float32)
    with ff.use(threads=1):
        ff.corr(X[:9], nan_policy="omit")
        tracemalloc.start()
        ff.corr(X, nan_policy="omit")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < X.nbytes / 10


@pytest.mark.parametrize("method", ["pearson", "spearman"])
@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("cross", [False, True])
def test_top_pairs_are_those_of_the_matrix(backend, method, gaps, cross):
    X = table(12, 520, gaps)
    X[:, 5], X[:, 300], X[:, 400] = 1.0, X[:, 7], -X[:, 7]
    Y = table(12, 260, gaps, seed=1) if cross else None
    options = {"method": method, "nan_policy": "omit" if gaps else "propagate", "min_count": 6}
    whole = ff.corr(X, Y, **options)
    sizes = np.nan_to_num(abs(whole.r), nan=-1) - (0 if cross else 9 * np.eye(520))
    order = np.argsort(-sizes, axis=1, kind="stable")
    for k, threshold in [(1, None), (7, None), (7, 0.8), (None, 0.8), (10**9, None)]:
        found = ff.top_corr(X, Y, k=k, threshold=threshold, **options)
        least = (threshold or 0) * (1 - 1e-13)  # some ranks have an r of exactly 4/5
        rows, columns = np.nonzero(np.take_along_axis(sizes, order, 1)[:, :k] >= least)
        columns = order[rows, columns]
        once = rows < columns if k is None and not cross else slice(None)
        np.testing.assert_array_equal([found.row, found.column], [rows[once], columns[once]])
        for name in ("r", "n", "pvalue"):
            expected = getattr(whole, name)[found.row, found.column]
            np.testing.assert_array_equal(getattr(found, name), expected)


def test_top_pairs_of_frames_states_and_one_column():
    frame = pl.DataFrame(table(30, 4, 0.1), list("abcd"))
    found = ff.top_corr(frame, k=2, nan_policy="omit").to_frame()
    streamed = ff.top_corr(ff.Pairwise().update(frame), k=2).to_frame("polars")
    assert found["row"].to_list() == list("aabbccdd")
    assert found.drop("r", "pvalue").equals(streamed.drop("r", "pvalue"))
    assert len(ff.top_corr(np.ones((5, 1)), k=3).to_frame()) == 0
    with pytest.raises(TypeError, match="k, threshold or both"):
        ff.top_corr(frame)
    with pytest.raises(ValueError, match="from 0 to 1"):
        ff.top_corr(frame, threshold=90)


def test_top_pairs_never_hold_the_matrix():
    X = table(8, 6000)
    with ff.use(threads=1):
        ff.top_corr(X[:, :9], k=3)
        tracemalloc.start()
        ff.top_corr(X, k=3)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 8 * 6000**2 / 10


def test_states_match_columns_by_name(backend, tmp_path):
    X = hard_table()
    frame = pd.DataFrame(X, columns=list("abcdefghijk"))
    mixed = frame[list("kcjadbiehfg")]
    ff.Pairwise().update(mixed[15:40]).save(tmp_path / "part.npz")
    state = ff.Pairwise().update(frame[:15]) + ff.load(tmp_path / "part.npz")
    assert_exact(ff.corr(state.update(mixed[40:])), X)
    assert state.columns == tuple(frame.columns)


def test_a_wide_state_equals_the_data(backend):
    X = table(40, 500, 0.3)
    found, expected = (
        ff.corr(ff.Pairwise().update(X[:9]).update(X[9:])),
        ff.corr(X, nan_policy="omit"),
    )
    for name in ("r", "n", "cov"):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), 1e-12, 1e-13)


def test_a_state_refuses_what_would_spoil_it(tmp_path):
    state = ff.Pairwise().update(table(9, 3))
    with pytest.raises(ValueError, match=r"infinity \(row 1, column 2\)"):
        state.update([[1, 2, 3], [np.nan, 1, np.inf]])
    with pytest.raises(ValueError, match="same 3 columns"):
        state.update(table(9, 2))
    with pytest.raises(ValueError, match="3 and 2 columns"):
        state + ff.Pairwise().update(table(9, 2))
    with pytest.raises(TypeError, match="only min_count"):
        ff.corr(state, method="spearman")
    assert (state.n == 9).all()
    ff.Pairwise().save(tmp_path / "empty.npz")
    with pytest.raises(ValueError, match="empty"):
        ff.corr(ff.load(tmp_path / "empty.npz"))


def test_results_name_their_columns():
    frame = pd.DataFrame(table(9, 3), columns=[*"abc"])
    assert ff.corr(frame, frame.b).to_frame().column.tolist() == ["b"] * 3
    found = ff.top_corr(frame, frame[[*"cba"]], k=1).to_dict()
    assert [found["y_columns"][j] for j in found["column"]] == [*found["columns"]] == [*"abc"]


def test_a_bad_weight_is_counted_once():
    with pytest.raises(ValueError, match=r"weights contains -1.0 \(row 2\): it must"):
        ff.corr(table(4, 3), weights=[1.0, 1, -1, 1])


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_a_threshold_of_one_finds_every_copy(gaps):
    X = table(200, 40, gaps)
    for k, count in ((None, 40), (3, 80)):
        found = ff.top_corr(np.c_[X, 1 - 3 * X], k=k, threshold=1, nan_policy="omit")
        assert abs(found.row - found.column).tolist() == [40] * count
