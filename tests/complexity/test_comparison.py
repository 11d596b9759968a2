import numpy as np
import pytest
from scipy import stats

from fastfit.complexity import Timings, compare
from fastfit.complexity.suite import judge

N = 10 ** np.arange(1, 6)
TRIALS = 400
TAILS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy": lambda rng, shape: rng.standard_t(2, shape),
    "disturbed": lambda rng, shape: rng.normal(size=shape) + 20 * (rng.random(shape) < 0.05),
}


def test_compare_finds_the_crossing():
    result = compare(Timings(N, N**2), Timings(N, 300 * N))
    np.testing.assert_allclose(result.ratio, N / 300)
    assert (result.crossover, result.faster) == (pytest.approx(300), "b")


def test_compare_interpolates_within_the_common_range():
    result = compare(Timings(N, N), Timings(3 * N, 6 * N))
    assert result.sizes[[0, -1]].tolist() == [30, 100_000]
    np.testing.assert_allclose(result.ratio, 0.5)
    assert (result.crossover, result.faster) == (None, "a")


def test_noise_is_no_crossing():
    rng = np.random.default_rng(0)
    result = compare(*(Timings(N, N[:, None] * rng.lognormal(0, 0.1, (5, 10))) for _ in "ab"))
    assert (result.crossover, result.faster) == (None, None)


def test_compare_needs_a_common_range():
    with pytest.raises(ValueError, match="common range"):
        compare(Timings([1, 2], [1, 2]), Timings([3, 4], [1, 2]))


def test_compare_needs_timings_of_one_metric():
    with pytest.raises(ValueError, match="seconds and b bytes"):
        compare(Timings(N, N), Timings(N, N, metric="memory"))
    with pytest.raises(TypeError, match="pick one of its values"):
        compare({"a": Timings(N, N)}, Timings(N, N))


def test_one_size_is_welchs_test():
    a, b = np.array([1.0, 1.1, 1.05, 0.98]), np.array([0.8, 0.95, 0.9, 0.85, 0.99, 0.8])
    result = compare(Timings([1], [a]), Timings([1], [b]))
    welch = stats.ttest_ind(a / a.mean(), b / b.mean(), equal_var=False).confidence_interval(0.97)
    np.testing.assert_allclose(result.overall_interval, a.mean() / b.mean() * np.exp(welch))


def test_one_time_per_size_is_a_paired_test():
    lead = np.array([0.1, 0.3, 0.2, 0.5, 0.4])
    result = compare(Timings(N, N * np.exp(lead)), Timings(N, N))
    expected = stats.ttest_1samp(lead, 0).confidence_interval(0.97)
    np.testing.assert_allclose(np.log(result.overall_interval), expected)


def test_a_clear_trend_is_no_noise():
    lead = np.array([0.1, 0.31, 0.48, 0.72, 0.89])
    result = compare(Timings(N, N * np.exp(lead)), Timings(N, N))
    line = stats.linregress(np.arange(-2, 3), lead)
    expected = stats.t.interval(0.97, 3, line.intercept, line.intercept_stderr)
    np.testing.assert_allclose(np.log(result.overall_interval), expected)


def test_without_a_sign_of_the_noise_there_is_no_winner():
    result = compare(Timings([1, 2], [9, 9]), Timings([1, 2], [1, 1]))
    assert (result.overall, result.overall_interval) == (pytest.approx(9), (0, np.inf))
    assert result.faster is None
    assert "repeat each run" in result.advice


def test_size_zero_and_no_bytes_count():
    a, b = (Timings([0, 1], [[x] * 3, [8] * 3], metric="memory") for x in (64, 0))
    result = compare(a, b)
    assert (result.ratio.tolist(), result.faster) == (pytest.approx([64, 1]), "b")


def noisy(rng, sizes, times, noise, *, runs=1, tails="normal", shared=None, files=0):
    """`shared` is the shape of a second noise: (1, runs) moves a run, (sizes, 1) a size."""
    logs = TAILS[tails](rng, (len(sizes), runs)) + (rng.normal(size=shared) if shared else 0)
    return Timings(sizes, times[:, None] * np.exp(noise * logs.clip(-50, 50)), files=files)


def holds(interval, truth):
    return (interval.low <= truth) & (truth <= interval.high)


def at_most_5_percent(errors):
    """The count is not beyond what a rate of 5% gives 99 times in 100."""
    return np.sum(errors) <= stats.binom.ppf(0.99, TRIALS, 0.05)


@pytest.mark.parametrize("tails", TAILS)
@pytest.mark.parametrize(
    ("count", "design"),
    [
        (3, {}),
        (7, {}),
        (20, {}),
        (1, {"runs": 10}),
        (7, {"runs": 10}),
        (7, {"runs": 10, "shared": (7, 1)}),
        (7, {"runs": 5, "shared": (1, 5)}),
        (7, {"runs": 3, "shared": (1, 3), "files": 3}),
    ],
    ids=str,
)
def test_equals_have_no_winner_and_intervals_cover(count, design, tails):
    rng, sizes = np.random.default_rng(count), np.geomspace(10, 1e5, count)
    results = [
        compare(*(noisy(rng, sizes, sizes, 0.1, tails=tails, **design) for _ in "ab"))
        for _ in range(TRIALS)
    ]
    assert at_most_5_percent([bool(each.faster or each.crossover) for each in results])
    if design or tails != "disturbed":  # a lone time that is 7 times too long misleads at its size
        assert at_most_5_percent([1 - holds(each.ratio_interval, 1).mean() for each in results])


@pytest.mark.parametrize(("other", "runs"), [(3 * N, 1), (3 * N, 4), (N, 4), (N[::2], 1)])
def test_equals_with_different_sizes_or_runs_have_no_winner(other, runs):
    rng = np.random.default_rng(1)
    pairs = (
        (noisy(rng, N, N, 0.1), noisy(rng, other, other, 0.1, runs=runs)) for _ in range(TRIALS)
    )
    assert at_most_5_percent([bool(compare(*pair).faster) for pair in pairs])


@pytest.mark.parametrize("files", [0, 1])
def test_8_percent_is_found_from_seven_sizes(files):
    rng, sizes = np.random.default_rng(2), np.geomspace(10, 1e4, 7)
    results = [
        compare(*(noisy(rng, sizes, factor * sizes, 0.02, files=files) for factor in (1.08, 1)))
        for _ in range(TRIALS)
    ]
    assert np.mean([each.faster == "b" for each in results]) >= 0.9
    assert at_most_5_percent([not holds(each.overall_interval, 1.08) for each in results])


@pytest.mark.parametrize("design", [{}, {"runs": 5}, {"runs": 5, "files": 5}], ids=str)
@pytest.mark.parametrize("overhead", [0, 2e4])
def test_the_crossover_is_found_and_covered(overhead, design):
    rng, sizes = np.random.default_rng(3), np.geomspace(10, 1e5, 9)
    curves = overhead + sizes**2, 2 * overhead + 500 * sizes
    truth = np.roots([1, -500, -overhead]).max()
    results = [
        compare(*(noisy(rng, sizes, times, 0.05, **design) for times in curves))
        for _ in range(TRIALS)
    ]
    found = [each.crossover_interval for each in results if each.crossover]
    assert at_most_5_percent([not holds(each, truth) for each in found])
    assert len(found) >= (0.7 if overhead else 0.99) * TRIALS  # a bend may pass for noise


@pytest.mark.parametrize(
    "design", [{"files": 1}, {"files": 5, "runs": 5, "shared": (1, 5)}], ids=str
)
def test_a_suite_of_equals_has_no_verdict(design):
    rng = np.random.default_rng(4)
    alarms = []
    for _ in range(TRIALS // 4):
        pairs = {name: tuple(noisy(rng, N, N, 0.05, **design) for _ in "ab") for name in "abcdef"}
        rows, means = judge(pairs, 1.0)
        alarms.append(any(row.regressed for row in [*rows.values(), *means.values()]))
    assert np.mean(alarms) <= 0.05
