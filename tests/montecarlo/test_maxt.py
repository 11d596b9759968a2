import itertools
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastfit as ff
from fastfit.montecarlo import maxt

SCORES = {"two-sided": np.abs, "less": np.negative, "greater": np.positive}


def data(n, q):
    rng = np.random.default_rng(n)
    x = rng.normal(size=n)
    return x, rng.exponential(size=(n, q)) + np.outer(x, np.linspace(-1, 1, q))


def r(x, y, axis=-1):
    return stats.pearsonr(x, y, axis=axis).statistic


@pytest.mark.parametrize("side", SCORES)
@pytest.mark.parametrize("statistic", ["rvalue", "slope", r])
def test_all_orders_follow_the_definition(side, statistic, monkeypatch):
    monkeypatch.setattr(maxt, "_TILE_COLUMNS", 2)
    x, y = data(6, 5)
    null = r(x[:, None], np.array(list(itertools.permutations(y))), axis=1)
    scores = SCORES[side](null)
    expected = (scores.max(1)[:, None] >= scores[0] - 1e-12).mean(0)
    found = ff.permutation_test(x, y * [1, 1e3, 1, 1e-9, 1], statistic=statistic, alternative=side)
    assert found.exact
    assert_array_equal(found.pvalue_maxt, np.maximum(expected, found.pvalue))
    assert (found.pvalue_maxt == expected).sum() >= 4
    unit = 1 if statistic == "rvalue" else 5**0.5  # the deviation of r is 1 / sqrt(n - 1)
    assert_allclose(found.null_distribution, scores.max(1) * unit, atol=1e-13)


@pytest.mark.parametrize("side", SCORES)
@pytest.mark.parametrize("n", [8, 50])
@pytest.mark.parametrize("statistic", ["rvalue", "intercept", "mean", "median"])
def test_each_column_is_tested_as_if_alone(backend, statistic, n, side):
    x, y = data(n, 7)
    y[:, 1], y[:, 2], y[:, 3] = 0.1, 1013 + y[:, 2].round(1), 1e15 + y[:, 3].round()
    y[:, 4:6] *= [1e-300, 1e300]
    paired = statistic in ("rvalue", "intercept")
    first, second = (x, y) if paired else (y[:3], y[3:])
    run = partial(ff.permutation_test, statistic=statistic, paired=paired, alternative=side, rng=0)
    together = run(first, second, n_resamples=999)
    for j in range(7):
        alone = run(first if paired else first[:, j], second[:, j], n_resamples=999)
        assert_allclose(together.statistic[j], alone.statistic, rtol=1e-11)
        assert_array_equal(together.pvalue[j], alone.pvalue)
    assert_array_equal(np.isnan(together.pvalue_maxt), np.isnan(together.pvalue))
    assert not (together.pvalue_maxt < together.pvalue).any()


def test_a_difference_of_means_is_adjusted_like_its_function():
    _, y = data(10, 6)
    run = partial(ff.permutation_test, y[:4], y[4:], paired=False)
    by_hand = run(statistic=lambda a, b, axis: a.mean(axis) - b.mean(axis))
    assert_array_equal(run().pvalue_maxt, by_hand.pvalue_maxt)


def test_the_chance_of_any_false_rejection_is_the_level():
    rng, rejected = np.random.default_rng(0), []
    for _ in range(400):
        y = rng.exponential(size=(20, 30)) + rng.normal(size=(20, 1))
        test = ff.permutation_test(rng.normal(size=20), y, n_resamples=199, rng=rng)
        rejected.append([test.pvalue_maxt.min() <= 0.1, test.pvalue.min() <= 0.1])
    adjusted, raw = np.mean(rejected, axis=0)
    assert adjusted == pytest.approx(0.1, abs=0.045)
    assert raw > 0.5


def test_threads_change_no_bit(backend):
    found = []
    for threads in (1, 3):
        with ff.use(threads=threads):
            found.append(ff.permutation_test(*data(40, 1500), n_resamples=600, rng=0).to_dict())
    np.testing.assert_equal(*found)


def test_a_frame_names_the_rows_of_the_table():
    x, y = data(9, 3)
    frame = pytest.importorskip("pandas").DataFrame(y, columns=[*"abc"])
    for test in ff.permutation_test(x, frame), ff.permutation_test(frame, -frame, paired=False):
        table = test.to_frame()
        assert list(table) == ["column", "statistic", "pvalue", "pvalue_maxt", "n", "exact"]
        assert table["column"].tolist() == [*"abc"]
        assert_array_equal(table["pvalue_maxt"], test.pvalue_maxt)


def test_masked_rows_are_skipped_and_other_gaps_refused():
    x, y = data(7, 3)
    y[2] = np.nan
    plain = ff.permutation_test(np.delete(x, 2), np.delete(y, 2, 0))
    masked = ff.permutation_test(x, np.ma.masked_invalid(y))
    np.testing.assert_equal(masked.to_dict(), plain.to_dict())
    y[2, 0] = 0
    with pytest.raises(ValueError, match=r"y contains NaN \(index 2, 1\)"):
        ff.permutation_test(x, y)
    with pytest.raises(ValueError, match="whole rows"):
        ff.permutation_test(x, np.ma.masked_invalid(y))
    for bad in np.ones((7, 0)), np.ones((7, 2, 2)):
        with pytest.raises(ValueError, match="n by q"):
            ff.permutation_test(x, bad)


@pytest.mark.parametrize("statistic", ["rvalue", "slope"])
def test_a_constant_x_has_no_p_values(statistic):
    found = ff.permutation_test(np.full(9, 0.1), data(9, 3)[1], statistic=statistic)
    assert np.isnan([found.statistic, found.pvalue, found.pvalue_maxt]).all()


def test_two_tables_must_have_their_columns_in_one_order():
    frame = pd.DataFrame(data(12, 3)[1], columns=[*"abc"])
    x, y = frame[:6], frame[6:]
    with pytest.raises(ValueError, match="another order"):
        ff.permutation_test(x, y[[*"cba"]], paired=False)
    for other in (y, y.to_numpy()):
        table = ff.permutation_test(x, other, paired=False).to_frame()
        assert table.column.tolist() == [*"abc"]
        assert_allclose(table.statistic, x.mean() - y.mean())
