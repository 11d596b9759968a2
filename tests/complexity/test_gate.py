import numpy as np
import pytest

from fastfit.complexity import Timings, assert_at_most, fit

from .synthetic import series

N = np.geomspace(1000, 1e6, 7).round()


def agreeing(sizes, times):
    return Timings(sizes, np.outer(times, [0.98, 0.99, 1, 1.01, 1.02]))


@pytest.mark.parametrize("instances", [1, 10])
@pytest.mark.parametrize(
    ("law", "bound"),
    [("n", "log n"), ("n", "1"), ("n^2", "n log n"), ("n^3", "n^2"), ("exponential", "n^k")],
)
def test_faster_growth_is_caught(law, bound, instances):
    rng = np.random.default_rng(0)
    for _ in range(8):
        sizes = np.arange(8.0, 24, 2) if law == "exponential" else None
        with pytest.raises(AssertionError, match="grows faster"):
            assert_at_most(series(law, rng, instances=instances, sizes=sizes), bound)


def test_the_message_shows_the_evidence():
    with pytest.raises(AssertionError) as failure:
        assert_at_most(agreeing(N, 1e-9 * N**2), "n")
    lines = str(failure.value).splitlines()
    assert lines[0].endswith("the time grew 1,000,000.0-fold, where n allows 1,000.0-fold")
    assert lines[1].startswith("best fit: n^2;")
    assert lines[-1].split() == ["1000000", "1e+03", "1,000.00"]


def test_start_up_time_does_not_hide_a_square():
    n = np.array([250, 500, 1000, 2000, 4000])
    with pytest.raises(AssertionError, match="without its overhead"):
        assert_at_most(agreeing(n, 0.02 + 0.2 * (n / 4000) ** 2), "n log n")


def test_a_late_square_is_caught():
    with pytest.raises(AssertionError):
        assert_at_most(agreeing(N, N + N**2 / 20_000), "n log n")


@pytest.mark.parametrize(
    ("law", "work", "recorded"),
    [  # time per unit of work, as measured on inputs that outgrow the caches
        ("1", N**0, [1, 1.16, 1.98, 1.98, 3.02, 4.57, 13.6]),  # dictionary lookup
        ("log n", np.log(N), [1.09, 1, 1.28, 2.59, 3.37, 3.28, 8.67]),  # bisection
        ("log n", np.log(N), [1, 0.95, 1.1, 1.5, 2.4, 4.4, 10.2]),  # nearly a square root
        ("n", N, [1.16, 1, 1.02, 1.09, 1.13, 2.45, 6.85]),  # sum of scattered floats
        ("n", N, [1, 1.04, 1.12, 1.26, 1.41, 1.82, 2.46]),  # set of a list
    ],
)
def test_caches_raise_no_alarm_and_no_wrong_verdict(law, work, recorded):
    timings = agreeing(N, work * recorded)
    assert_at_most(timings, law)
    assert not fit(timings).conclusive


@pytest.mark.parametrize("sizes", [[10, 100, 1000], [1000, 1100, 1200, 1300, 1400], [2, 3, 4, 8]])
def test_weak_sizes_are_an_error(sizes):
    with pytest.raises(ValueError, match="at least"):
        assert_at_most(agreeing(sizes, sizes), "n")


def test_close_sizes_still_fail_on_clear_evidence():
    n = np.arange(20, 30)
    with pytest.raises(AssertionError, match=r"exponential, base 2\.00"):
        assert_at_most(agreeing(n, 2.0**n), "n^3")


@pytest.mark.parametrize("law", ["O(n log n)", "nlogn", "N*log(N)", "n**1.5", "O(sqrt(n))", "O(1)"])
def test_spellings(law):
    assert_at_most(agreeing(N, N**0), law)
    with pytest.raises(AssertionError):
        assert_at_most(agreeing(N, N**2), law)


@pytest.mark.parametrize("law", ["", "fast", "n*2", "n^-1", "2n", "0.5^n", "n^22^n", "2^(n/2)"])
def test_unknown_laws(law):
    with pytest.raises(ValueError, match="n log n"):
        assert_at_most(agreeing(N, N), law)


@pytest.mark.parametrize(
    ("work", "allowed", "exceeded"),
    [
        (lambda n: 2.0**n, ["2^n", "O(2**n)", "e^n", "n!", "exponential"], ["1.5^n", "n^k"]),
        (lambda n: n * n * 2.0**n, ["n^2 2^n", "n**2 * 2**n", "3^n"], ["1.618^n"]),
        (lambda n: 3.0**n, ["3^n"], ["2^n", "n 2^n"]),
        (lambda n: np.cumprod(n), ["n!", "O(n * n!)"], ["2^n", "exponential", "n^k", "n^3"]),
    ],
)
def test_bases_and_factorials(work, allowed, exceeded):
    n = np.arange(4.0, 19)
    timings = agreeing(n, 100 + work(n))
    for law in allowed:
        assert_at_most(timings, law)
    for law in exceeded:
        with pytest.raises(AssertionError, match="grows faster"):
            assert_at_most(timings, law)


def test_a_base_needs_a_span_of_sizes_and_does_not_overflow():
    assert_at_most(agreeing(N, N**2), "2^n")
    assert_at_most(agreeing(range(20, 26), 2.0 ** np.arange(6)), "2^n")
    with pytest.raises(ValueError, match="largest at least 25"):
        assert_at_most(agreeing(range(20, 24), [1, 2, 4, 8]), "2^n")


def test_a_gate_on_memory_speaks_of_memory():
    with pytest.raises(AssertionError, match="peak memory grows faster than n:") as failure:
        assert_at_most(Timings(N, N**2, metric="memory"), "n")
    assert "time" not in str(failure.value)
    assert_at_most(nothing := Timings(N, 0 * N, metric="memory"), "1")
    assert fit(nothing).verdict == "1"
