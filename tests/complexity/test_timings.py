import numpy as np
import pandas as pd
import pytest

from fastfit.complexity import Timings, assert_at_most, compare, fit, load

N = 10 ** np.arange(1, 6)


def test_rows_are_sorted_joined_and_summarized():
    timings = Timings([20, 10, 20], [[4, 8], [1], [3]])
    assert timings.sizes.tolist() == [10, 20]
    assert timings.instances.tolist() == [1, 3]
    assert np.array([timings.best, timings.average, timings.worst]).T[1].tolist() == [3, 5, 8]


def test_frames_and_masks():
    assert Timings([1, 2], pd.DataFrame([[1, 3], [5, 7]])).average.tolist() == [2, 6]
    assert Timings([1], np.ma.masked_less([[1, -1, 3]], 0)).average.tolist() == [2]


@pytest.mark.parametrize(
    ("sizes", "times", "message"),
    [
        ([1, 2], [[1]], "1 rows for 2 sizes"),
        ([], [], "at least one"),
        ([-1], [1], "not negative"),
        ([1], [-1], "size 1 has -1"),
        ([1], [np.inf], "finite"),
        ([1], [np.nan], "no run"),
        ([1], ["slow"], "plain numbers"),
        (range(6000), np.ones(6000), "limit"),
    ],
)
def test_bad_tables(sizes, times, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Timings(sizes, times)


def test_saving_loses_no_bit(tmp_path):
    timings = Timings(N, np.random.default_rng(0).random((5, 3)) * 1e-7)
    timings.save(tmp_path / "runs.csv")
    np.testing.assert_array_equal(load(tmp_path / "runs.csv")["runs"].times, timings.times)


def test_dropped_sizes_are_saved_and_repeated_by_results(tmp_path):
    Timings(N, N, dropped=[10**6, 10]).save(tmp_path / "runs.csv")
    with pytest.warns(UserWarning, match="n = 10, 1000000"):
        timings = load(tmp_path / "runs.csv")["runs"]
    assert timings.sizes.tolist() == N.tolist()
    assert timings.dropped == fit(timings).dropped == (10, 10**6)
    assert compare(Timings(N, N), timings).dropped == (10, 10**6)


def test_a_time_of_zero_is_a_run_below_the_resolution():
    times = np.outer(N, [0.99, 1, 1.01])
    times[0, 0] = 0
    timings = Timings([1, *N], [[0, 0], *times])
    assert timings.instances.tolist() == [2, 3, 3, 3, 3, 3]
    assert timings.gaps() == ["runs were below the clock's resolution at n = 1, 10"]
    for case in ("best", "average", "worst"):
        assert fit(timings, case=case).verdict == "n"


@pytest.mark.parametrize("last", [0, 1])
def test_zeros_do_not_pass_for_a_flat_series(last):
    with pytest.raises(ValueError, match="below the clock's resolution"):
        assert_at_most(Timings(N, [0, 0, 0, 0, last]), "1")


@pytest.mark.parametrize("unit", ["ms", "ns"])
def test_durations_count_in_seconds(unit):
    times = np.array([[500, "NaT"], [2000, 3000]], "m8[ms]").astype(f"m8[{unit}]")
    assert list(Timings([1, 2], times).average) == [0.5, 2.5]


@pytest.mark.parametrize("times", [{1: 0.5, 2: 0.7}, {0.5, 0.7}, "12", [1j, 2j]])
def test_times_that_would_be_misread_are_refused(times):
    with pytest.raises(TypeError, match="times must"):
        Timings([1, 2], times)


def test_memory_is_saved_in_bytes():
    peaks = Timings([1, 2], [0, 64], metric="memory")
    assert peaks.to_csv() == "n,instance,bytes\n1,0,0.0\n2,0,64.0\n"
    assert peaks.to_dict()["metric"] == "memory"
    assert not peaks.gaps()
    assert Timings([1], [1]).metric == "time"
    with pytest.raises(ValueError, match="metric must be one of 'time', 'memory', not 'bytes'"):
        Timings([1], [1], metric="bytes")
