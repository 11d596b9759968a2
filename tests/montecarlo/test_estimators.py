import pickle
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
    assert result["nan"].failures == result["masked"].failures > constant.failures == 0
    assert result["nan"].mse == 0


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
        ({"intervals": {"f": np.mean}}, ValueError, r"intervals\['f'\].*\(low, high\)"),
        ({"intervals": {"f": lambda x: 1}}, ValueError, r"\(low, high\)"),
        ({"tests": {"f": lambda x: 2.5}}, ValueError, "p-values"),
        ({"conditions": {"df": 3}}, TypeError, "dict of lists"),
        ({"conditions": {"df": []}}, ValueError, "at least one value"),
        ({"keep": True, "repeats": 10**14}, ValueError, "GB.*keep=False"),
        ({"truth": None}, TypeError, "truth"),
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


def shifted(generator, shape, mean, spread):
    return mean + {"narrow": 1, "wide": 3}[spread] * normal(generator, shape)


def t_interval(x, axis):
    return stats.ttest_1samp(x, 0, axis=axis).confidence_interval()


def z_interval(x):
    return x.mean() - 1.96 / len(x) ** 0.5, x.mean() + 1.96 / len(x) ** 0.5


def t_test(x, axis):
    return stats.ttest_1samp(x, 0, axis=axis).pvalue


@pytest.fixture(scope="module")
def study():
    return ff.simulate(
        {"mean": np.mean},
        shifted,
        [4, 9],
        2000,
        truth=lambda mean, spread: mean,
        conditions={"mean": [0, 0.5, 1], "spread": ["narrow", "wide"]},
        intervals={"t": t_interval},
        tests={"t": t_test},
        keep=True,
        rng=0,
    )


def test_coverage_width_and_power_follow_theory(study):
    mean, sigma, n = np.ix_([0, 0.5, 1], [1, 3], [4, 9])
    critical, t = stats.t.isf(0.025, n - 1), study["t"]
    expected = {
        "coverage": 0.95,
        "width": 2 * critical * sigma * stats.chi.mean(n - 1) / np.sqrt(n * (n - 1)),
        "rejection_rate": sum(
            stats.nct.sf(critical, n - 1, sign * mean * n**0.5 / sigma) for sign in (1, -1)
        ),
    }
    for name, value in expected.items():
        assert getattr(t, name).shape == (3, 2, 2)
        assert (abs(getattr(t, name) - value) < 4 * getattr(t, f"{name}_stderr")).all()
    assert t.bias is t.estimates is study["mean"].coverage is None
    assert_allclose(t.width, (t.high - t.low).mean(-1))
    assert_allclose(t.rejection_rate_stderr, stats.sem(t.pvalues <= 0.05, axis=-1))
    assert_allclose(study["mean"].bias, study["mean"].estimates.mean(-1) - mean, atol=1e-14)


def test_a_condition_has_the_draws_of_a_study_of_its_own(study):
    sampler = partial(shifted, mean=0.5, spread="wide")
    alone = ff.simulate({"mean": np.mean}, sampler, 9, 2000, truth=0.5, rng=0)["mean"]
    assert (alone.mse, alone.estimates) == (study["mean"].mse[1, 1, 1], None)


def test_a_study_is_a_table_with_a_row_per_condition_size_and_name(study):
    _, header, *rows = repr(pickle.loads(pickle.dumps(study))).splitlines()
    assert header.split()[:5] == ["mean", "spread", "size", "estimator", "bias"]
    assert len(rows) == 24
    assert rows[-1].split()[:8] == [
        *["1", "wide", "9", "t", "-", "-", "-"],
        f"{study['t'].coverage[2, 1, 1]:.4f}",
    ]
    pytest.importorskip("pandas")
    table = study.to_frame().set_index(["mean", "spread", "size", "estimator"])
    assert len(table) == 24
    assert table.loc[(0.5, "wide", 4, "t"), "width"] == study["t"].width[1, 1, 0]
    assert table.loc[(1, "narrow", 9, "mean"), "mse_stderr"] == study["mean"].mse_stderr[2, 0, 1]


def test_functions_of_one_sample_see_the_same_samples():
    def chunked(x, **options):
        return x.mean(**options) - 0.98, x.mean(**options) + 0.98

    intervals = {"chunked": chunked, "plain": z_interval}
    intervals["njit"] = pytest.importorskip("numba").njit(z_interval)
    first, *others = ff.simulate(
        {}, normal, 4, 500, truth=0, intervals=intervals, keep=True
    ).values()
    for found in others:
        assert_allclose([found.low, found.high], [first.low, first.high], atol=1e-15)


@pytest.mark.parametrize("rate", [0.01, 0.97])
def test_failures_are_counted_and_left_out_of_all_of_a_names_figures(rate):
    result = ff.simulate(
        {"a": lambda x, axis: np.where(x[:, 0] < rate, np.nan, x[:, 1]), "b": np.mean},
        np.random.Generator.random,
        [2, 4000],
        900,
        truth=0.5,
        intervals={"a": lambda x, axis: (-1, np.ma.masked_greater(x[:, 1], 0.9))},
        tests={"never": lambda x, axis: x[:, 0] * np.nan},
        keep=True,
        rng=0,
    )
    a, never = result["a"], result["never"]
    failed = np.isnan(a.estimates + a.high)
    errors = np.ma.array(a.estimates - 0.5, mask=failed)
    assert a.failures.tolist() == failed.sum(1).tolist()
    assert_allclose([a.bias, a.variance], [errors.mean(1), errors.var(1)])
    assert_allclose(
        [a.coverage, a.bias_stderr], [(errors >= 0).mean(1), stats.mstats.sem(errors, 1)]
    )
    assert np.isnan(never.rejection_rate).all()
    assert [*never.failures, *result["b"].failures] == [900, 900, 0, 0]
    assert "failures" in repr(result)


@pytest.mark.parametrize("test", [lambda x: x[0] > 2, lambda x, axis: x.mean(axis) > 2])
def test_a_decision_is_no_pvalue(test):
    with pytest.raises(TypeError, match="p-value, not whether"):
        ff.simulate({}, normal, 5, 10, tests={"z": test})


def test_a_square_chunk_hides_no_wrong_axis():
    with pytest.raises(ValueError, match="one number per sample"):
        ff.simulate({"mean": lambda x, axis: x.mean(0)}, normal, 5, 5, truth=0)
    ends = {"range": lambda x, axis: np.c_[x.min(axis), x.max(axis)]}
    with pytest.raises(ValueError, match="low, high"):
        ff.simulate({}, normal, 5, 2, truth=0, intervals=ends)


def test_each_names_table_tells_the_conditions_apart():
    grid = {"size": [2], "law": [lambda z: z, lambda z: z + 9]}
    result = ff.simulate(
        {"mean": np.mean},
        lambda generator, shape, size, law: law(size * normal(generator, shape)),
        [5, 7],
        100,
        truth=0,
        conditions=grid,
        rng=0,
    )
    table = result["mean"].to_frame()
    assert table.equals(result.to_frame().drop(columns="estimator"))
    assert table["size"].tolist() == [5, 7, 5, 7]
    assert table.size_.tolist() == [2] * 4
    assert table.law[table.bias > 5].tolist() == ["<lambda> 1"] * 2


@pytest.mark.filterwarnings("error")
def test_a_masked_estimate_of_one_sample_is_a_failure():
    def hidden(generator, shape):
        return np.ma.masked_less(normal(generator, shape), 9)

    result = ff.simulate({"first": lambda x: x[0]}, hidden, 3, 10, truth=0, rng=0)
    assert result["first"].failures.tolist() == [10]
