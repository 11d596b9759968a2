"""`bootstrap` and `permutation_test` of summaries and of users' functions."""

import itertools
import pickle
import tracemalloc
from functools import cache, partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastfit as ff
from fastfit.montecarlo import sample

NAMES = {"mean": np.mean, "median": np.median, "std": partial(np.std, ddof=1)}
SIDES = ("two-sided", "less", "greater")
X, Y = np.random.default_rng(0).exponential(size=(2, 24)) * [[1], [2]]
K = np.array([1, 3, 2, 5, 4, 8, 6, 9])


def difference(name):
    return lambda x, y, axis=-1: NAMES[name](x, axis=axis) - NAMES[name](y, axis=axis)


def slope(x, y):
    return ((x - x.mean()) * y).sum() / ((x - x.mean()) ** 2).sum()


def slopes(x, y, axis):
    return stats.pearsonr(x, y, axis=axis).statistic * y.std(axis) / x.std(axis)


@cache
def compiled(function):
    return pytest.importorskip("numba").njit(function)


@pytest.fixture(params=[1 << 14, 5], ids=["whole", "blocks"])
def blocks(request, monkeypatch):
    monkeypatch.setattr(sample, "_BLOCK", request.param)
    monkeypatch.setattr(sample, "_COPIED_ROWS", request.param)


def assert_same(found, expected):
    for name, value in expected.to_dict().items():
        value = list(value.values()) if isinstance(value, dict) else value
        assert_allclose(getattr(found, name), value, rtol=1e-9, atol=1e-12, err_msg=name)


@pytest.mark.usefixtures("blocks")
@pytest.mark.parametrize("resample", [ff.bootstrap, ff.permutation_test])
@pytest.mark.parametrize("kind", ["axis", "plain", "njit"])
def test_a_function_of_pairs_sees_the_resamples_of_a_name(backend, resample, kind):
    function = slopes if kind == "axis" else slope if kind == "plain" else compiled(slope)
    run = partial(resample, X, X + Y, n_resamples=300, rng=1)
    assert_same(run(statistic=function), run(statistic="slope"))


@pytest.mark.usefixtures("blocks")
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("n", [23, 24])
def test_a_function_of_samples_sees_the_resamples_of_a_name(backend, name, n):
    one = partial(ff.bootstrap, X[:n], n_resamples=300, rng=1)
    assert_same(one(statistic=NAMES[name]), one(statistic=name))
    for resample in ff.bootstrap, ff.permutation_test:
        two = partial(resample, X[:n], Y[:12], paired=False, n_resamples=300, rng=1)
        assert_same(two(statistic=difference(name)), two(statistic=name))


@pytest.mark.parametrize("resample", [ff.bootstrap, ff.permutation_test])
@pytest.mark.parametrize(("n", "count"), [(700, 2000), (40_000, 30)])
def test_many_chunks_on_any_threads_have_the_same_resamples(backend, resample, n, count):
    x, y = np.random.default_rng(1).exponential(size=(2, n))
    field = "bootstrap_distribution" if resample is ff.bootstrap else "null_distribution"
    options = {"n_resamples": count, "rng": 2} | ({"method": "basic"} if "boot" in field else {})
    found = []
    for threads, statistic in (1, compiled(slope)), (3, compiled(slope)), (2, "slope"):
        with ff.use(threads=threads):
            found.append(getattr(resample(x, y, statistic=statistic, **options), field))
    assert_array_equal(found[0], found[1])
    assert_allclose(found[0], found[2], atol=1e-13)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("data", [(X,), (X, Y[:9])], ids=["one", "two"])
@pytest.mark.parametrize("method", ["percentile", "basic", "BCa"])
def test_intervals_agree_with_scipy(name, data, method):
    options = {"method": method, "confidence_level": 0.9, "rng": 0, "n_resamples": 5000}
    scipy = partial(stats.bootstrap, data, difference(name) if data[1:] else NAMES[name])
    ours, theirs = ff.bootstrap(*data, statistic=name, paired=False, **options), scipy(**options)
    assert stats.ks_2samp(ours.bootstrap_distribution, theirs.bootstrap_distribution).pvalue > 0.001
    # From the same distribution, SciPy reads the same interval.
    theirs.bootstrap_distribution = ours.bootstrap_distribution
    same = scipy(**{**options, "n_resamples": 0}, bootstrap_result=theirs)
    assert_allclose(ours.confidence_interval, same.confidence_interval, rtol=1e-9)
    assert_allclose(ours.standard_error, same.standard_error, rtol=1e-12)


def test_a_long_sample_has_a_jackknife_of_groups():
    x, calls = np.sort(np.random.default_rng(0).lognormal(0, 2, 7001)), []

    def mean(values, axis):
        calls.append(len(values))
        return values.mean(axis)

    run = partial(ff.bootstrap, x, n_resamples=1500, rng=0)
    named, plain = run(), run(method="percentile")
    gain = np.subtract(named.confidence_interval, plain.confidence_interval)
    assert_allclose(
        run(statistic=mean).confidence_interval, named.confidence_interval, atol=gain.min() / 5
    )
    assert sum(calls) <= 1 + 2 * 1500


@pytest.mark.usefixtures("blocks")
def test_each_place_of_a_resample_is_any_row():
    first = ff.bootstrap(np.arange(12), statistic=lambda x, axis: x[:, 0], rng=0)
    counts = np.bincount(first.bootstrap_distribution.astype(int), minlength=12)
    assert stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("n", "m"), [(4, 7), (7, 3), (5, 5)])
def test_exact_tests_of_two_samples_equal_scipys(n, m, name, side):
    x, y = X[:n], Y[:m]
    theirs = stats.permutation_test((x, y), difference(name), alternative=side)
    for statistic in name, difference(name):
        ours = ff.permutation_test(x, y, statistic=statistic, paired=False, alternative=side)
        assert (ours.exact, ours.n, ours.pvalue) == (True, n + m, theirs.pvalue)
        assert_allclose(
            np.sort(ours.null_distribution), np.sort(theirs.null_distribution), atol=1e-14
        )


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("shift", [-9, 9])
@pytest.mark.parametrize("name", ["slope", "intercept", "rvalue"])
def test_exact_tests_of_pairs_equal_scipys(name, shift, side):
    x, y = X[:5] + shift, Y[:5]

    def field(x, y):
        return getattr(stats.linregress(x, y), name)

    theirs = stats.permutation_test(
        (y,), partial(field, x), permutation_type="pairings", alternative=side
    )
    for statistic in name, field:
        ours = ff.permutation_test(x, y, statistic=statistic, alternative=side)
        assert (ours.exact, ours.pvalue) == (True, theirs.pvalue)
        assert_allclose(ours.null_distribution, theirs.null_distribution, atol=1e-13)


@pytest.mark.parametrize("statistic", ["mean", difference("mean")])
@pytest.mark.parametrize(("offset", "dtype"), [(0, "f8"), (1013, "f8"), (101.3, "f4"), (1e9, "f8")])
@pytest.mark.parametrize("steps", [[1, 5, 3, 7, 2, 6, 4, 4], [1, 2, 3, 7, 2, 6, 5, 4]])
def test_ties_survive_rounding_also_at_zero(statistic, offset, dtype, steps):
    sums = np.array(list(itertools.combinations(steps, 4))).sum(1)
    x, y = (offset + np.reshape(steps, (2, 4)) / 10).astype(dtype)
    for side, tail in ("less", sums <= sums[0]), ("greater", sums >= sums[0]):
        found = ff.permutation_test(x, y, statistic=statistic, paired=False, alternative=side)
        assert found.pvalue == tail.mean()


EPOCH = 1_700_000_000_000_000_000


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("x", "offset", "unit"),
    [
        (K + 1e15, 1e15, 1),
        (K + EPOCH, EPOCH, 1),
        ([10**20 + int(k) for k in K], 1e20, 1),
        ((K + EPOCH).astype("M8[ns]"), 1.7e9, 1e-9),
        (K.astype("m8[m]"), 0, 60),
        (K * 1.9e307, 0, 1.9e307),
        (K * 1e-300, 0, 1e-300),
        ((3000 * K).astype(">i2"), 0, 3000),
        (K.astype(np.float32), 0, 1),
    ],
)
def test_hard_inputs_resample_like_their_plain_twins(name, x, offset, unit):
    options = {"statistic": name, "n_resamples": 300, "rng": 0, "paired": False}
    found, plain = (ff.bootstrap(one, **options) for one in (x, 1.0 * K))
    ends = np.multiply(plain.confidence_interval, unit) + float(offset) * (name != "std")
    assert_allclose(found.confidence_interval, ends, rtol=1e-14)
    assert_allclose(found.standard_error / unit, plain.standard_error)
    found, plain = (ff.permutation_test(one[:3], one[3:], **options) for one in (x, 1.0 * K))
    assert found.pvalue == plain.pvalue
    assert_allclose(found.null_distribution / unit, plain.null_distribution, atol=1e-13)


def test_dates_of_different_units_compare_and_other_kinds_do_not():
    days = np.datetime64("2024-01-01") + K
    later = ff.bootstrap(days.astype("M8[s]") + 43_200, days, paired=False, time_unit="h", rng=0)
    assert later.statistic == pytest.approx(12, rel=1e-12)
    with pytest.raises(TypeError, match="dates and numbers"):
        ff.bootstrap(days, K, paired=False)


def test_a_function_gets_copies_of_the_unmasked_rows_in_their_own_kind():
    x, y = np.ma.masked_equal((3000 * K).astype(np.int16), 6000), K > 3

    def spoiling(values, chosen):
        assert (values.dtype, chosen.dtype) == (np.int64, bool)
        assert 6000 not in values
        total = (values[chosen] ** 2).sum()
        values[:] = 6000
        return total

    for resample in ff.bootstrap, ff.permutation_test:
        found = resample(x, y, statistic=spoiling, n_resamples=50, rng=0)
        assert (found.n, found.statistic) == (7, 3000**2 * (K[y] ** 2).sum())
    assert_array_equal(x.data, 3000 * K)


def test_resamples_without_a_statistic_have_no_say():
    def picky(x, y=None):
        return np.nan if 9 in x else x.sum()

    test = ff.permutation_test(K[:3], K[3:], statistic=picky, paired=False, alternative="less")
    assert test.pvalue == 1 / 35
    interval = ff.bootstrap(K, statistic=picky, method="percentile", n_resamples=500, rng=0)
    assert interval.n_degenerate == np.isnan(interval.bootstrap_distribution).sum() > 0
    assert np.isfinite(interval.confidence_interval).all()
    assert np.isnan(ff.bootstrap(K, statistic=picky, n_resamples=99).confidence_interval).all()
    unbounded = ff.bootstrap(K, statistic=lambda x: x.sum() if 9 in x else np.inf, rng=0)
    assert unbounded.confidence_interval.high == np.inf


@pytest.mark.parametrize("name", NAMES)
def test_a_constant_sample_has_no_spread(name):
    found = ff.bootstrap([0.1] * 7, statistic=name, n_resamples=50)
    assert (*found.confidence_interval, found.standard_error) == (0.1 * (name != "std"),) * 2 + (0,)
    assert ff.permutation_test([0.1] * 7, [0.1] * 9, statistic=name, paired=False).pvalue == 1


def test_intervals_cover_and_tests_keep_their_size():
    def interval(x, name):
        return ff.bootstrap(
            x, statistic=name, n_resamples=299, confidence_level=0.9, rng=seed(x)
        ).confidence_interval

    def pvalue(x, name):
        return ff.permutation_test(
            x[:25], x[25:], statistic=name, paired=False, n_resamples=199, rng=seed(x)
        ).pvalue

    def seed(x):
        return int(abs(x[0]) * 1e9)

    study = ff.simulate(
        {},
        lambda generator, shape: generator.uniform(0, 12, shape),
        sizes=60,
        repeats=400,
        truth={"mean": 6, "median": 6, "std": 12**0.5},
        intervals={name: partial(interval, name=name) for name in NAMES},
        tests={name: partial(pvalue, name=name) for name in NAMES},
        rng=0,
    )
    for found in study.values():  # three standard errors
        assert found.coverage == pytest.approx(0.9, abs=0.045)
        assert found.rejection_rate == pytest.approx(0.05, abs=0.033)


@pytest.mark.parametrize("resample", [ff.bootstrap, ff.permutation_test])
def test_memory_does_not_grow_with_the_resamples(resample):
    x, y = np.random.default_rng(0).random((2, 100))
    run = partial(resample, x, y, statistic="median", paired=False)
    run(n_resamples=9)
    tracemalloc.start()
    with ff.use(threads=2):
        run(n_resamples=100_000)  # whose values would take 160 MB
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


def test_the_errors_of_compiled_functions_are_plain():
    numba = pytest.importorskip("numba")

    def picky(x):
        if x[0] == 9:
            raise ValueError("nine")
        return len(x)

    with pytest.raises(ValueError, match="nine"):
        ff.bootstrap(K, statistic=numba.njit("i8(i8[::1])")(picky), rng=0)
    with pytest.raises(ValueError, match="one number per sample"):
        ff.bootstrap(K, statistic=numba.njit(lambda x: x))


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ((K, "median"), {}, TypeError, "pass statistic='median'"),
        ((K, K, "mean"), {}, ValueError, "paired=False"),
        ((K, K[1:]), {}, ValueError, "paired=False"),
        ((K, K, np.mean), {}, TypeError, r"f\(x, y\)"),
        ((K,), {"statistic": slope}, TypeError, r"f\(x\)"),
        ((K,), {"statistic": "slope"}, ValueError, "one of pairs"),
        ((K,), {"statistic": "mode"}, ValueError, "statistic.*'median'"),
        ((K,), {"statistic": np.sort}, ValueError, "one number per sample"),
        ((K,), {"statistic": lambda x: None}, TypeError, "real numbers"),
        ((np.ones((4, 2)),), {}, ValueError, "x must be 1-D"),
        ((K, [1]), {"paired": False}, ValueError, "y must hold at least 2"),
        ((K, [1, np.nan]), {"paired": False}, ValueError, r"y contains NaN \(row 1\): "),
        ((K, ["a", "b"]), {"paired": False}, TypeError, "y must hold real"),
    ],
)
def test_bad_arguments_are_named(arguments, options, error, message):
    with pytest.raises(error, match=message):
        ff.bootstrap(*arguments, **options)


def test_a_result_holds_no_function_and_is_one_row():
    pytest.importorskip("pandas")
    interval, test = ff.bootstrap(K, statistic=lambda x: x.max()), ff.permutation_test(X, Y)
    table = pickle.loads(pickle.dumps(interval)).to_frame()
    assert table.iloc[:, :3].values.tolist() == [[9, *interval.confidence_interval]]
    assert test.to_frame().values.tolist() == [[test.statistic, test.pvalue, 24, False]]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("outlier", [1e12, 1.7e308])
def test_resamples_without_an_outlier_are_unaffected_by_it(name, outlier):
    calm, wild, marked = (
        ff.bootstrap(
            [first, *(X * 1e-20)], None, one, n_resamples=300, rng=0
        ).bootstrap_distribution
        for first, one in ((1, name), (outlier, name), (1, np.max))
    )
    assert 50 < (marked < 1).sum() < 200
    assert_allclose(wild[marked < 1], calm[marked < 1], rtol=1e-13)


def welch(x, y, axis):
    return stats.ttest_ind(x, y, axis=axis, equal_var=False).statistic


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("f", [*map(difference, NAMES), welch])
def test_a_statistic_of_two_samples_is_refused_for_pairs(f, offset):
    for y in (Y, X, np.c_[Y, X], Y.round()):
        with pytest.raises(ValueError, match="paired=False"):
            ff.permutation_test(X + offset, y + offset, statistic=f, n_resamples=99, rng=0)


def test_data_may_leave_a_statistic_of_pairs_no_choice():
    def pvalue(x, y, f):
        return ff.permutation_test(x, y, statistic=f, n_resamples=24, rng=0).pvalue

    rare = np.arange(10_000) == 0
    assert pvalue(rare, rare[::-1], lambda x, y: (x & y).sum()) == 1
    assert pvalue(X, np.ones(24), lambda x, y: x @ y) == 1
    assert pvalue([0, 0, 1, 1], [0, 0, 0, 1], lambda x, y: abs(np.corrcoef(x, y)[0, 1])) == 1
    assert pvalue(X + 1e5, X + 1e5, lambda x, y: x @ y) == 2 / 25


def test_two_deviations_may_lie_at_different_offsets():
    found = ff.bootstrap(X, K + 2**60, "std", paired=False, rng=0)
    assert_allclose(found.statistic, difference("std")(X, K), 1e-14)
    near = ff.bootstrap(X, K, "std", paired=False, rng=0)
    assert_allclose(found.confidence_interval, near.confidence_interval, 1e-12)


def test_rounding_in_float32_is_no_pairing():
    with pytest.raises(ValueError, match="paired=False"):
        ff.permutation_test(X, Y, statistic=lambda x, y: (x - y).astype("f4").mean(), rng=0)


@pytest.mark.parametrize("n", [1000, 12_000])
@pytest.mark.parametrize("statistic", ["std", lambda x, y, axis: x.std(axis) - y.std(axis)])
def test_a_small_difference_of_large_terms_keeps_its_ties(statistic, n):
    """The deviation of binary values falls as their count leaves n / 2, so whole numbers tell."""
    x, y = np.arange(n) % 2.0, np.arange(n) % 2.0
    x[:20], y[:8] = 1, 0
    options = {"paired": False, "n_resamples": 999, "rng": 0}

    def in_counts(a, b, axis):
        return (b.sum(axis) - n / 2) ** 2 - (a.sum(axis) - n / 2) ** 2

    exact = ff.permutation_test(x, y, statistic=in_counts, **options)
    assert (exact.null_distribution == exact.statistic).sum() > 2
    for side in ("less", "greater"):
        found = ff.permutation_test(x, y, statistic=statistic, alternative=side, **options)
        tail = np.sign(exact.null_distribution - exact.statistic) != (1 if side == "less" else -1)
        assert found.pvalue == (1 + tail.sum()) / 1000
