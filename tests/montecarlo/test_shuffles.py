import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import fastfit as ff
from fastfit.montecarlo import sample

ALTERNATIVES = ("two-sided", "less", "greater")
K, Y = np.arange(5), np.array([1, 3, 2, 5, 4])


def scipy_test(x, y, **options):
    def r(shuffled, axis):
        return stats.pearsonr(x, shuffled, axis=axis).statistic

    return stats.permutation_test((y,), r, permutation_type="pairings", **options)


@pytest.fixture(params=["copies", "one pool"])
def layout(request, monkeypatch):
    if request.param == "one pool":
        monkeypatch.setattr(sample, "_BLOCK", 6)
        monkeypatch.setattr(sample, "_COPIED_ROWS", 0)


@pytest.mark.parametrize("alternative", ALTERNATIVES)
@pytest.mark.parametrize("n", range(2, 9))
def test_all_orders_give_scipys_exact_value(n, alternative):
    x, y = np.random.default_rng(n).normal(size=(2, n))
    y[2:] = y[2:].round()  # ties
    options = {"n_resamples": math.factorial(n), "alternative": alternative}
    ours, theirs = ff.permutation_test(x, y, **options), scipy_test(x, y, **options)
    assert ours.exact
    assert ours.pvalue == theirs.pvalue
    assert ours.statistic == pytest.approx(theirs.statistic, rel=1e-13)
    assert_allclose(np.sort(ours.null_distribution), np.sort(theirs.null_distribution), atol=1e-14)


def test_orders_are_enumerated_just_when_they_are_few_enough():
    assert not ff.permutation_test(K, Y, n_resamples=119).exact
    every = ff.permutation_test(np.arange(9), np.arange(9) ** 2, n_resamples=np.inf)
    assert len(every.null_distribution) == 362_880
    assert every.pvalue == 2 / 362_880


@pytest.mark.parametrize("y", [[1, 2, 3, 3, 2, 1], [1, 1, 2, 1, 3, 2]])
def test_ties_count_in_both_tails_also_at_zero(y):
    x = np.arange(6)
    products = np.array(list(itertools.permutations(y))) @ x
    for alternative, extreme in (("less", products <= x @ y), ("greater", products >= x @ y)):
        found = ff.permutation_test(0.1 * x, 0.7 * np.array(y), alternative=alternative)
        assert found.pvalue == extreme.mean()


@pytest.mark.usefixtures("layout")
def test_random_orders_agree_with_scipy(backend):
    x, noise = np.random.default_rng(1).exponential(size=(2, 20))
    options = {"n_resamples": 5000, "alternative": "greater", "rng": 0}
    ours, theirs = (
        test(x, 0.3 * x + noise, **options) for test in (ff.permutation_test, scipy_test)
    )
    assert abs(ours.pvalue - theirs.pvalue) < 4 * np.sqrt(2 * theirs.pvalue / 5000)
    assert stats.ks_2samp(ours.null_distribution, theirs.null_distribution).pvalue > 0.001
    assert abs(np.corrcoef(ours.null_distribution[1:], ours.null_distribution[:-1])[0, 1]) < 0.06


@pytest.mark.parametrize("n", [40, 16_000, 40_000])
def test_binary_data_follow_the_hypergeometric_law_with_their_ties(backend, n):
    x, y = np.arange(n) < 0.3 * n, np.arange(n) % 4 == 0
    less, greater = (
        ff.permutation_test(x, y, n_resamples=1999, alternative=side, rng=0)
        for side in ("less", "greater")
    )
    law, both = stats.hypergeom(n, x.sum(), y.sum()), (x & y).sum()
    assert less.pvalue == pytest.approx(law.cdf(both), abs=0.04)
    ties = np.count_nonzero(np.abs(less.null_distribution - less.statistic) < 1e-9)
    assert ties > 5
    assert less.pvalue + greater.pvalue == pytest.approx((2001 + ties) / 2000)


def test_a_p_value_is_never_zero_and_threads_change_no_bit(backend):
    x, found = np.arange(500.0), []
    for threads in (1, 3):
        with ff.use(threads=threads):
            found.append(ff.permutation_test(x, x**2, rng=0).to_dict())
    assert found[0]["pvalue"] == 2 / 10_000
    np.testing.assert_equal(*found)


@pytest.mark.parametrize("n_resamples", [100, 120])
@pytest.mark.parametrize(
    ("x", "y"),
    [
        (1.7e9 + 60 * K, Y + 1e15),
        (1_700_000_000_000_000_000 + 100 * K, Y),
        ((1_700_000_000_000_000_000 + 100 * K).astype("M8[ns]"), Y),
        ((K + 1) * 1e160, Y * 1e160),
        ((K + 1) * 1e-170, Y * 1e-170),
        ((28_000 + 1000 * K).astype(np.int16), Y.astype(">f4")),
        (np.append(K, np.nan), np.ma.masked_less([*Y, -999], 0)),
    ],
)
def test_hard_inputs_give_the_plain_answer(backend, x, y, n_resamples):
    found, plain = (
        ff.permutation_test(*pairs, n_resamples=n_resamples, rng=0) for pairs in ((x, y), (K, Y))
    )
    assert found.statistic == pytest.approx(0.8, rel=1e-15)
    assert (found.n, found.pvalue) == (5, plain.pvalue)
    assert_allclose(found.null_distribution, plain.null_distribution, atol=1e-15)


def test_a_constant_has_no_p_value():
    for pairs in (([0.1] * 3, [1, 2, 4]), (np.arange(30), [0.1] * 30)):
        result = ff.permutation_test(*pairs)
        assert np.isnan([result.statistic, result.pvalue, *result.null_distribution]).all()


def test_a_constant_y_has_the_slope_0_in_every_order():
    result = ff.permutation_test(K, [0.1] * 5, statistic="slope")
    assert (result.statistic, result.pvalue, np.ptp(result.null_distribution)) == (0, 1, 0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"alternative": "both"}, "alternative"),
        ({"n_resamples": 0}, "n_resamples"),
        ({"x": np.arange(30), "y": np.arange(30), "n_resamples": np.inf}, "n_resamples.*GB"),
        ({"y": [1, 2, None, 4, 5]}, "y contains NaN"),
    ],
)
def test_bad_arguments_are_named(changes, message):
    with pytest.raises(ValueError, match=message):
        ff.permutation_test(**{"x": K, "y": Y, **changes})


@pytest.mark.parametrize("dtype", ["f4", "f8", "g"])
@pytest.mark.parametrize("offset", [0, 101.3, 1013, -2048.6])
def test_ties_survive_the_rounding_of_decimals_at_an_offset(dtype, offset):
    steps, y = np.arange(1, 7), np.array([1, 3, 2, 5, 4, 6])
    products = np.array(list(itertools.permutations(y))) @ steps
    x = np.array([f"{offset + k / 10:.1f}" for k in steps]).astype(dtype)
    for side, extreme in (("less", products <= steps @ y), ("greater", products >= steps @ y)):
        assert ff.permutation_test(x, y, alternative=side).pvalue == extreme.mean()
        assert ff.permutation_test(y, x, alternative=side).pvalue == extreme.mean()


@pytest.mark.usefixtures("layout")
def test_random_orders_tie_at_an_offset_as_they_do_without(backend):
    x, y = np.random.default_rng(2).integers(4, size=(2, 40))
    expected = ff.permutation_test(x, y, n_resamples=500, rng=0).pvalue
    for moved in 1.7e9 + x / 10, 1e15 + x:
        assert (
            ff.permutation_test(moved, y * 0.1 + 273.15, n_resamples=500, rng=0).pvalue == expected
        )
