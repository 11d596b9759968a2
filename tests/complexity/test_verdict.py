import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import least_squares

from fastfit.complexity import Timings, assert_at_most, fit, load
from fastfit.complexity.series import summarize

from .synthetic import SHAPES, TEXTBOOK_SIZES, series

N = np.geomspace(100, 100_000, 10).round()


def noisy(sizes, times, noise=0.02, instances=10, seed=0):
    factors = np.random.default_rng(seed).lognormal(0, noise, (len(sizes), instances))
    return Timings(sizes, np.asarray(times)[:, None] * factors)


@pytest.mark.parametrize("options", [{"instances": 1}, {}, {"sizes": TEXTBOOK_SIZES}], ids=str)
def test_synthetic_series_are_named_and_pass_their_own_gate(options):
    rng = np.random.default_rng(0)
    right = []
    for law in list(SHAPES) * 15:
        timings = series(law, rng, **options)
        growth = fit(timings)
        right.append(growth.law == law)
        assert growth.law == law or not growth.conclusive
        assert_at_most(timings, law)
    assert np.mean(right) >= 0.95


@pytest.mark.parametrize("law", SHAPES)
def test_exact_times_are_reproduced(law, backend):
    work = SHAPES[law](N)
    times = 1e-3 * (0.5 + work / work[0])
    growth = fit(Timings(N, times))
    assert (growth.law, growth.conclusive, growth.ranking[0]) == (law, True, law)
    assert sorted(growth.ranking) == sorted([*SHAPES, "n^k", "n!"])
    np.testing.assert_allclose(growth.predict(N), times, rtol=1e-3)


def test_parameters_match_an_independent_fit_of_relative_error(backend):
    timings = noisy(N, 3e-4 + 2e-8 * N**1.5, noise=0.03)
    growth = fit(timings)
    reference = least_squares(
        lambda p: np.log((p[0] * 1e-4 + p[1] * 1e-8 * N ** p[2]) / timings.average), [1, 1, 1]
    ).x
    assert (growth.law, growth.conclusive, growth.verdict) == ("n^k", True, "n^1.50")
    assert growth.exponent == pytest.approx(reference[2], abs=0.002)
    assert growth.overhead == pytest.approx(reference[0] * 1e-4, rel=0.01)
    assert growth.coefficient == pytest.approx(reference[1] * 1e-8, rel=0.02)


def test_logarithms_are_to_base_two():
    assert fit(Timings(N, 3 * N * np.log2(N))).coefficient == pytest.approx(3)


@pytest.mark.parametrize("k", [0.75, 1.585, 2.5, 2.807, 4])
def test_other_powers(k):
    growth = fit(noisy(N, N**k))
    assert growth.law == "n^k"
    assert growth.exponent == pytest.approx(k, abs=0.01)


@pytest.mark.parametrize("first", [5, 2000])
def test_base_of_an_exponential(first):
    n = np.arange(first, first + 16)
    growth = fit(Timings(n, 1e-5 + 1e-6 * 1.618 ** (n - first)))
    assert growth.base == pytest.approx(1.618, rel=1e-4)
    assert growth.predict(first + 20) == pytest.approx(1e-5 + 1e-6 * 1.618**20, rel=1e-3)
    assert math.isnan(growth.coefficient) == (first == 2000)


@pytest.mark.parametrize("unit", [1e-200, 1e-6, 1e9, 1e200])
def test_the_unit_of_time_does_not_matter(unit, backend):
    t = np.arange(1, 9)
    plain, scaled = (fit(noisy(100 * t, s * (t * t + 5.0), 0.01, instances=1)) for s in (1, unit))
    assert plain.law == scaled.law == "n^2"
    assert plain.conclusive == scaled.conclusive
    assert scaled.overhead == pytest.approx(plain.overhead * unit)


def test_the_exponent_interval_covers():
    rng = np.random.default_rng(3)
    intervals = np.array(
        [fit(series("n^2", rng, instances=3)).exponent_interval for _ in range(60)]
    )
    assert np.mean((intervals[:, 0] < 2) & (intervals[:, 1] > 2)) >= 0.9
    assert np.median(np.diff(intervals)) < 0.1


def test_overhead_is_never_negative():
    assert fit(noisy(N, N - 30)).overhead == 0


def test_falling_times_are_not_growth():
    growth = fit(noisy(N, N**-0.3))
    assert (growth.law, growth.conclusive) == ("1", False)


@pytest.mark.parametrize("instances", [1, 2, 10])
@pytest.mark.parametrize("where", [0, 4, -1])
def test_one_slow_run_changes_nothing(instances, where):
    times = noisy(N, N, instances=instances).times.copy()
    times[where, 0] *= 30
    growth = fit(Timings(N, times))
    assert growth.law == "n"
    assert growth.coefficient == pytest.approx(1, rel=0.05)
    if (instances, where) == (1, -1):  # nothing shows that it is an accident
        with pytest.raises(ValueError, match="leaps beyond n at the largest size"):
            assert_at_most(Timings(N, times), "n")
    else:
        assert_at_most(Timings(N, times), "n")


def test_hard_instances_at_every_size_count():
    times = noisy(N, N).times.copy()
    times[:, 3] = N**2
    laws = [fit(Timings(N, times), case=case).law for case in ("best", "average", "worst")]
    assert laws == ["n", "n^2", "n^2"]


@pytest.mark.parametrize(
    ("sizes", "times", "reason"),
    [
        (N, N * np.where(N > 5000, 3, 1), "no law fits"),
        (N, N * np.log(N) + 3e4, "fits about as well"),
        (N, 30 + np.log(N), "log n fits about as well"),
        (N, N**1.3, "caches can bend"),
        (N, N + N**2 / 3000, "no law fits"),
        (np.arange(1000, 1050, 10), np.arange(1000, 1050, 10), "fits about as well"),
        (np.arange(1000, 1050, 10), np.ones(5), "too close"),
    ],
)
def test_doubts(sizes, times, reason):
    growth = fit(noisy(sizes, times))
    assert not growth.conclusive
    assert reason in growth.reason


def test_an_exact_power_is_not_a_logarithm():
    growth = fit(Timings(TEXTBOOK_SIZES, 1e-8 * TEXTBOOK_SIZES**1.25))
    assert (growth.law, growth.exponent) == ("n^k", pytest.approx(1.25, abs=1e-3))


def test_a_name_agrees_with_the_exponent_and_predicts_the_times():
    rng = np.random.default_rng(1)
    for _ in range(200):
        n = np.geomspace(100, 10 ** rng.uniform(4, 6), rng.integers(5, 10))
        caches = np.cumprod(1 + rng.exponential(0.25, len(n)))
        growth = fit(Timings(n, times := n ** rng.choice([0.5, 1, 2]) * caches))
        low, high = growth.exponent_interval
        power = {"sqrt n": 0.5, "n": 1, "n^2": 2}.get(growth.law, growth.exponent)
        assert growth.law in ("sqrt n", "n", "n log n", "n^2", "n^k")
        assert low <= power <= high
        assert np.median(np.abs(np.log(growth.predict(n) / times))) < 0.3


def test_a_line_with_a_large_step_is_no_square():
    assert fit(Timings(TEXTBOOK_SIZES, TEXTBOOK_SIZES * [1, 1, 1.3, 3, 4])).law in (
        "n log n",
        "n^k",
    )


@pytest.mark.parametrize("instances", [1, 5])
def test_noise_around_a_constant_is_no_growth(instances):
    for seed in range(100):
        assert fit(noisy(TEXTBOOK_SIZES, np.ones(5), 0.08, instances, seed)).law == "1"


@pytest.mark.parametrize("law", ["n", "n log n", "n^2"])
def test_start_up_time_gives_no_wrong_verdict(law):
    work = SHAPES[law](N) / SHAPES[law](N)[-1]
    for seed, share in enumerate(np.geomspace(0.2, 300, 30)):
        growth = fit(noisy(N, 1 + share * work, seed=seed))
        assert growth.law == law or not growth.conclusive
    assert (growth.law, growth.overhead) == (law, pytest.approx(1, rel=0.05))


def test_the_sort_program_is_n_log_n():
    (timings,) = load(Path(__file__).parents[2] / "examples/sort_timings.csv").values()
    assert fit(timings).law == "n log n"


def test_factorials(backend):
    n = np.arange(3, 11)
    orders = np.cumprod(np.arange(1.0, 11))[2:]
    growth = fit(Timings(n, 1e-6 + 1e-7 * orders))
    assert (growth.law, growth.conclusive, growth.base) == ("n!", True, None)
    assert growth.coefficient == pytest.approx(1e-7)
    assert growth.predict(12) == pytest.approx(1e-7 * math.factorial(12))
    laws = [fit(noisy(n, work)).law for work in (orders * n, orders / n, 7.0**n)]
    assert laws == ["n!", "n!", "exponential"]


def test_lower_order_terms_do_not_make_an_odd_power():
    n = np.geomspace(5, 50, 8).round()
    recorded = [2.12, 1.67, 1.39, 1.25, 1.12, 1.06, 1.03, 1]  # a matrix product's time over n^3
    assert fit(noisy(n, n**3 * recorded, noise=0.005)).law == "n^3"


def test_size_zero_is_left_out_and_size_one_is_fine():
    n = np.array([0, 1, 10, 100, 1000, 10000])
    assert fit(Timings(n, 5.0 + n)).law == "n"


def test_the_result_pickles_and_prints():
    growth = pickle.loads(pickle.dumps(fit(noisy(N, N**2))))
    assert "n^2" in repr(growth)
    assert "base" not in growth.to_dict()


def test_the_interval_reaches_the_named_law_after_pickling():
    growth = pickle.loads(pickle.dumps(fit(noisy(N, N**3 * (1 + 150 / N), noise=0.005))))
    assert growth.law == "n^3"
    assert growth.exponent < growth.exponent_interval[1] == 3


def test_bad_input():
    with pytest.raises(ValueError, match="at least 4"):
        fit(Timings([1, 10, 100], [1, 2, 3]))
    with pytest.raises(ValueError, match="'best', 'average', 'worst'"):
        fit(Timings(N, N), case="median")
    with pytest.raises(TypeError, match="pick one"):
        fit({"a": Timings(N, N)})


@pytest.mark.parametrize("unit", [1, 1e-3, 1e-6, 1e-9])
def test_equal_runs_have_no_noise_in_any_unit(unit):
    n = np.geomspace(1000, 2000, 100).round()
    times = unit * (n * np.log2(n) + 1e5)
    timings = Timings(n, np.repeat(times[:, None], 7, axis=1))
    assert summarize(timings, "average").noise == 0
    assert fit(timings).law in ("n", "n log n")
