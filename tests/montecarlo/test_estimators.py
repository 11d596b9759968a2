from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import fastfit as ff

VARIANCES = {"unbiased": partial(np.var, ddof=1), "likelihood": np.var}


def normal(generator, shape):
    return generator.standard_normal(shape)


def test_the_variance_estimators_follow_theory():
    n = np.array([2, 10, 300])
    result = ff.simulate(VARIANCES, normal, n, 20_000, truth=1, rng=0)
    laws = {"unbiased": (0, 2 / (n - 1)), "likelihood": (-1 / n, 2 * (n - 1) / n**2)}
    assert list(result) == list(laws)
    for name, (bias, variance) in laws.items():
        found = result[name]
        assert (abs(found.bias - bias) < 4 * found.bias_stderr).all()
        assert (abs(found.variance - variance) < 4 * found.variance_stderr).all()
        assert (abs(found.mse - bias**2 - variance) < 4 * found.mse_stderr).all()


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1e6, 1), (0, 1e-120), (0, 1e120)])
def test_chunks_merge_to_the_statistics_of_all_estimates(offset, scale):
    seen = []

    def first(samples, axis):
        seen.append(offset + scale * samples[:, 0])
        return seen[-1]

    def skewed(generator, shape):
        return generator.exponential(size=shape)

    found = ff.simulate({"first": first}, skewed, 6000, 3001, truth=0, rng=0)["first"]
    errors = np.concatenate(seen) / scale
    assert len(seen) > 128
    assert len(np.unique(errors)) == 3001
    terms = {"bias": errors, "variance": (errors - errors.mean()) ** 2, "mse": errors**2}
    for name, values in terms.items():
        unit = scale if name == "bias" else scale**2
        assert_allclose(getattr(found, name) / unit, values.mean(), rtol=1e-9)
        assert_allclose(getattr(found, f"{name}_stderr") / unit, stats.sem(values), rtol=1e-9)


def test_a_size_has_the_same_bits_for_any_threads_and_other_sizes():
    found = []
    for threads, sizes in ((1, [3, 500]), (4, [3, 500]), (2, [3, 500, 4, 5])):
        with ff.use(threads=threads):
            result = ff.simulate(VARIANCES, normal, sizes, 2000, truth=1, rng=9)
        found.append([values[:2] for values in result["unbiased"].to_dict().values()])
    np.testing.assert_array_equal(found[1:], found[:2])


def test_estimators_share_samples_and_may_have_their_own_truth():
    result = ff.simulate({"a": np.mean, "b": np.mean}, normal, 4, 50, truth={"a": 0, "b": 2}, rng=0)
    assert_allclose(result["a"].bias - result["b"].bias, 2)
    assert set(result.to_dict()["estimators"]) == {"a", "b"}
    assert "variance_stderr" in repr(result)


def test_a_sample_may_have_several_variables():
    def r(samples, axis):
        return stats.pearsonr(*samples, axis=axis).statistic

    found = ff.simulate({"r": r}, lambda g, s: normal(g, (2, *s)), 11, 4000, truth=0, rng=0)["r"]
    assert abs(found.variance - 1 / 10) < 4 * found.variance_stderr


def test_a_constant_has_no_variance_and_a_failure_spares_the_others():
    estimators = {
        "constant": lambda s, axis: np.full(len(s), 0.1),
        "nan": lambda s, axis: np.where(s[:, 0] > 2, np.nan, 0),
        "masked": lambda s, axis: np.ma.masked_greater(s[:, 0], 2),
    }
    result = ff.simulate(estimators, normal, 100, 5000, truth=0, rng=0)
    constant = result["constant"]
    assert (constant.bias, constant.variance, constant.mse_stderr) == (0.1, 0, 0)
    assert np.isnan([result["nan"].mse, result["masked"].mse]).all()


def test_no_estimator_can_change_the_samples():
    with pytest.raises(ValueError, match="read-only"):
        ff.simulate({"f": lambda s, axis: s.sort(axis)}, normal, 5, 10, truth=0)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"estimators": np.mean}, TypeError, "dict of functions"),
        ({"estimators": {}}, ValueError, "estimators is empty"),
        ({"estimators": {"f": lambda s, axis: s.mean()}}, ValueError, "one number per sample"),
        ({"estimators": {"f": lambda s, axis: s[:, 0] * 1j}}, TypeError, "real numbers"),
        ({"estimators": {"f": lambda s, axis: 1 / 0}}, ZeroDivisionError, "zero"),
        ({"sampler": None}, TypeError, "sampler"),
        ({"sampler": lambda g, shape: g.normal(size=shape[1])}, ValueError, "sampler returned"),
        ({"sizes": [0]}, ValueError, "sizes"),
        ({"repeats": 0}, ValueError, "repeats"),
        ({"truth": np.nan}, ValueError, "truth"),
        ({"truth": {"g": 0}}, ValueError, "truth has no value"),
    ],
)
def test_bad_arguments_are_named(changes, error, message):
    good = {"estimators": {"f": np.mean}, "sampler": normal, "sizes": 5, "repeats": 9, "truth": 0}
    with pytest.raises(error, match=message):
        ff.simulate(**{**good, **changes})
