"""Laws that every statistic obeys. A new statistic joins with one line of STATISTICS."""

import copy
import pickle
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import fastfit as ff
from fastfit.backends import is_available


class Sample(NamedTuple):
    """Positive values, with the rows in the first axis."""

    x: np.ndarray
    y: np.ndarray
    w: np.ndarray
    X: np.ndarray
    Y: np.ndarray  # three series beside x
    by: np.ndarray

    def map(self, change):
        return Sample(*map(change, self))


class Statistic(NamedTuple):
    whole: Callable  # of a Sample
    state: Callable | None = None  # of a part of one; `finalize` of their sum equals `whole`
    finalize: Callable | None = None
    long: int = 1_200_000  # rows that are work for several threads


def of_pairs(fit, y="y", log=None, *, options=(), **columns):
    """A fit of x and y. `columns` maps its other arguments to those of the Sample."""

    def given(call, d, **more):
        return call(d.x, getattr(d, y), **{k: getattr(d, c) for k, c in columns.items()}, **more)

    return Statistic(
        partial(given, fit, **dict(options)),
        lambda d: given(ff.Moments(log=log).update, d),
        partial(fit, **dict(options)),
    )


def of_state(make):
    return Statistic(make, make, lambda state: state)


def scatter(d, **options):
    return ff.Scatter().update(d.X, **options)


def with_target(d):
    return ff.Scatter().update(np.column_stack([d.X, d.y]), weights=d.w)


def power(x, a, k):
    return a * x**k


def simulation(d):
    estimators = {"mean": np.mean, "max": np.max}
    return ff.simulate(estimators, np.random.Generator.random, [9], len(d.x), truth=0.5, rng=1)


STATISTICS = {
    "line": of_pairs(ff.linregress),
    "weighted line": of_pairs(ff.linregress, weights="w"),
    "line through 0": of_pairs(ff.linregress, options={"intercept": False}),
    "batch of lines": of_pairs(ff.linregress, "Y", weights="w"),
    "lines by group": of_pairs(ff.linregress, by="by", weights="w"),
    "r": of_pairs(ff.pearsonr),
    "exponential": of_pairs(ff.expfit, log="y"),
    "power by group": of_pairs(ff.powerfit, log="xy", by="by"),
    "exponential by nls": Statistic(lambda d: ff.expfit(d.x, d.y, method="nls")),
    "curve": Statistic(lambda d: ff.curve_fit(power, d.x, d.Y, weights=d.w)),
    "rolling": Statistic(lambda d: ff.rolling(d.x, d.y, 20, stats=("slope", "stderr"))),
    "rolling_ols": Statistic(lambda d: ff.rolling_ols(d.X, d.y, 20)),
    "rolling half-life": Statistic(lambda d: ff.rolling(d.x, d.y, halflife=50, stats="slope")),
    "rolling batch": Statistic(lambda d: ff.rolling(d.x, d.Y, 20, stats="rvalue"), long=400_000),
    "rolling by group": Statistic(lambda d: ff.rolling(d.x, d.y, 20, by=d.by, stats="slope")),
    "ols": Statistic(lambda d: ff.ols(d.X, d.y, weights=d.w), with_target, lambda s: ff.ols(s, -1)),
    "ols by group": Statistic(lambda d: ff.ols(d.X, d.y, by=d.by, cov_type="HAC")),
    "ols, clustered": Statistic(lambda d: ff.ols(d.X, d.y, cov_type="cluster", cluster=d.by)),
    "ols of series": Statistic(lambda d: ff.ols(d.X, d.Y, axis=0, weights=d.w, cov_type="HC3")),
    "robust line": Statistic(lambda d: ff.linregress(d.x, d.Y, cov_type="HC1")),
    "polyreg": Statistic(lambda d: ff.polyreg(d.x, d.y, 3)),
    "pca": Statistic(lambda d: ff.pca(d.X), scatter, ff.pca),
    "lda": Statistic(lambda d: ff.lda(d.X, d.by), lambda d: scatter(d, by=d.by), ff.lda),
    "corr": Statistic(
        lambda d: ff.corr(d.X, weights=d.w, nan_policy="omit"),
        lambda d: ff.Pairwise().update(d.X, weights=d.w),
        ff.corr,
    ),
    "cross corr": Statistic(lambda d: ff.corr(d.X, d.Y)),
    "top_corr of ranks": Statistic(lambda d: ff.top_corr(d.X, k=2, method="spearman"), long=90_000),
    "Moments": of_state(lambda d: ff.Moments().update(d.x, d.y, weights=d.w, by=d.by)),
    "Scatter": of_state(lambda d: scatter(d, frequencies=d.w)),
    "Scatter by group": of_state(lambda d: scatter(d, weights=d.w, by=d.by)),
    "bootstrap": Statistic(lambda d: ff.bootstrap(d.x, d.y, n_resamples=999, rng=1), long=9000),
    "permutation": Statistic(lambda d: ff.permutation_test(d.x, d.y, rng=1), long=900),
    "simulate": Statistic(simulation),
    "bias_variance": Statistic(lambda d: ff.bias_variance([3, 40], len(d.x), rng=1), long=90_000),
}
STREAMED = [name for name, statistic in STATISTICS.items() if statistic.state]


def spread_out(a):
    return np.repeat(a, 3, axis=0)[::3]


def unaligned(a):
    moved = np.zeros(a.nbytes + 1, np.uint8)[1:].view(a.dtype).reshape(a.shape)
    moved[...] = a
    return moved


def read_only(a):
    return np.broadcast_to(a, a.shape)


def in_pieces(a):
    if a.ndim == 1:
        return pa.chunked_array(np.split(a, [1, 70]))
    return pa.table({f"c{j}": in_pieces(column) for j, column in enumerate(a.T)})


FORMS = {
    **{
        dtype: partial(np.asarray, dtype=dtype)
        for dtype in ("float16", "float32", "longdouble", ">f8", "int8", "uint16", "int64", "O")
    },
    "Fortran order": np.asfortranarray,
    "strided": spread_out,
    "backwards": lambda a: np.flip(np.flip(a).copy()),
    "unaligned": unaligned,
    "read-only": read_only,
    "list": np.ndarray.tolist,
    "masked": lambda a: np.ma.array(a, mask=np.zeros(a.shape, bool)),
    "pandas": lambda a: pd.Series(a) if a.ndim == 1 else pd.DataFrame(a),
    "nullable pandas": lambda a: (pd.Series if a.ndim == 1 else pd.DataFrame)(a, dtype="Int64"),
    "Polars": lambda a: pl.Series(a) if a.ndim == 1 else pl.DataFrame(a),
    "Arrow in pieces": in_pieces,
    "xarray": xr.DataArray,
}


@cache
def sample(n=300, whole_numbers=True):
    """Whole numbers up to 127 are the same in every dtype; sums of others show their order."""
    rng = np.random.default_rng(n)
    by = rng.integers(1, 4, n)
    X = rng.uniform(1, 30, (n, 3)) * [1, 2, 3] + np.outer(by, [9, 0, 3]) + np.outer(by == 2, 7)
    x, w = rng.uniform(1, 60, n), rng.uniform(1, 5, n)
    Y = x[:, None] * [1, 0.5, 0.25] + rng.uniform(1, 60, (n, 3))
    made = Sample(x, Y[:, 0].copy(), w, X, Y, by.astype(float))
    return made.map(np.floor) if whole_numbers else made


def numbers(result, path=""):
    """The public numbers of a result or a state, by name."""
    if isinstance(result, ff.Moments | ff.Scatter):
        result = {name: getattr(result, name) for name in ("n", "weight", "mean", "matrix")}
    result = ff.corr(result) if isinstance(result, ff.Pairwise) else result
    result = result.to_dict() if hasattr(result, "to_dict") else result
    if isinstance(result, dict):
        return {k: v for name in result for k, v in numbers(result[name], f"{path}.{name}").items()}
    return {path: np.asarray(result)} if np.asarray(result).dtype.kind in "biuf" else {}


def assert_same(found, expected, tolerance=0.0, note=""):
    """Equal fields, within `tolerance` of the largest value of each."""
    found, expected = numbers(found), numbers(expected)
    assert any(np.isfinite(values).any() for values in expected.values())
    assert found.keys() == expected.keys(), note
    for name, values in expected.items():
        sizes = np.abs(values[np.isfinite(values)], dtype=float)
        # A p-value magnifies the rounding of its statistic by its own logarithm.
        margin = tolerance * sizes.max(initial=0) * (1000 if name.endswith("pvalue") else 1)
        np.testing.assert_allclose(found[name], values, 0, margin, err_msg=f"{note}{name}")


@pytest.mark.parametrize(("offset", "power"), [(0, 0), (1e9, 400), (1e4, -400)])
@pytest.mark.parametrize("name", STREAMED)
def test_merged_equals_whole_in_any_chunks_and_order(name, offset, power, backend):
    statistic, data = STATISTICS[name], sample(whole_numbers=False)
    data = data._replace(x=np.ldexp(data.x + offset, power), X=np.ldexp(data.X + offset, power))
    expected, rng = statistic.whole(data), np.random.default_rng(0)
    for cuts in ([], [0, 0, 300], [1], range(1, 12), *np.sort(rng.integers(0, 300, (4, 5)))):
        parts = np.split(rng.permutation(300) if len(cuts) % 2 else np.argsort(data.by), cuts)
        states = [statistic.state(Sample(*(a[rows] for a in data))) for rows in parts]
        while len(states) > 1:  # in a random tree
            states.append(sum(states.pop(rng.integers(len(states))) for _ in range(2)))
        assert_same(statistic.finalize(states[0]), expected, 1e-12, f"cut at {cuts}: ")


@pytest.mark.parametrize("name", STREAMED)
def test_merging_and_reading_leave_a_state_as_it_was(name, backend):
    statistic = STATISTICS[name]
    a, b = statistic.state(sample()), statistic.state(sample(40))
    before = copy.deepcopy((a, b))
    statistic.finalize(a + b), statistic.finalize(a)
    assert_same(a, before[0])
    assert_same(b, before[1])


@pytest.mark.parametrize("name", STREAMED)
def test_a_saved_state_goes_on_as_the_original(name, backend, tmp_path):
    statistic = STATISTICS[name]
    state, more = statistic.state(sample()), statistic.state(sample(40))
    state.save(tmp_path / "state.npz")
    for opened in (ff.load(tmp_path / "state.npz"), pickle.loads(pickle.dumps(state))):
        assert_same(statistic.finalize(opened + more), statistic.finalize(state + more))


@pytest.mark.parametrize("name", STATISTICS)
def test_a_pickled_result_is_the_same_before_and_after_it_is_read(name, backend):
    result = STATISTICS[name].whole(sample())
    assert_same(pickle.loads(pickle.dumps(result)), result)
    assert_same(pickle.loads(pickle.dumps(result)), result)


@pytest.mark.parametrize("name", STATISTICS)
def test_the_same_bits_for_any_number_of_threads(name, backend):
    statistic, results = STATISTICS[name], []
    for threads in (1, 2, 5):
        with ff.use(threads=threads):
            results.append(numbers(statistic.whole(sample(statistic.long, whole_numbers=False))))
    np.testing.assert_equal(results[1:], [results[0]] * 2)


@pytest.mark.parametrize("name", STATISTICS)
def test_any_dtype_layout_and_container(name, backend):
    whole = STATISTICS[name].whole
    expected = whole(sample())
    for form, change in FORMS.items():
        data = sample().map(change)
        if form == "longdouble":  # no type for labels
            data = data._replace(by=sample().by)
        assert_same(whole(data), expected, 1e-12, f"{form}: ")


@pytest.mark.parametrize("name", STATISTICS)
def test_inputs_are_neither_changed_nor_kept(name, backend):
    whole, data = STATISTICS[name].whole, sample().map(np.copy)
    result = whole(data)
    np.testing.assert_equal(data, sample())
    for array in data:
        array[...] = 0
    assert_same(result, whole(sample()), 1e-14)


@pytest.mark.skipif(not (is_available("numba") and is_available("c")), reason="one is missing")
@pytest.mark.parametrize("name", STATISTICS)
def test_numba_and_c_agree(name):
    results = []
    for backend in ("numba", "c"):
        with ff.use(backend=backend):
            results.append(numbers(STATISTICS[name].whole(sample(whole_numbers=False))))
    assert_same(*results, 1e-12)
