"""`measure` on a clock that only the function under test advances."""

import gc
import math
import time
import tracemalloc

import numpy as np
import pytest

from fastfit.complexity import assert_at_most, fit, load, measure, meters

SIZES = [10, 30, 100, 300, 1000]


class Clock:
    def __init__(self, tick=None):
        self.now, self.tick = 0.0, tick

    def __call__(self):
        if not self.tick:
            return self.now
        self.now += self.tick / 100  # reading it takes time, too
        return self.now // self.tick * self.tick

    def spend(self, seconds):
        self.now += seconds


def size(n, generator):
    return n


def test_only_the_call_is_timed():
    clock = Clock()

    def build(n, generator):
        clock.spend(5)
        return n

    timings = measure(lambda n: clock.spend(1e-3 * n), build, SIZES, clock=clock)
    np.testing.assert_allclose(timings.times, np.outer(SIZES, [1e-3] * 10))


def test_every_call_gets_a_fresh_input_also_in_loops():
    clock, seen = Clock(), []

    def sort(values):
        assert values != sorted(values)
        values.sort()
        seen.append(values)
        clock.spend(1e-8)

    timings = measure(sort, lambda n, g: g.random(n).tolist(), [20, 40], instances=2, clock=clock)
    assert len(set(map(id, seen))) == len(seen) > 1000
    np.testing.assert_allclose(timings.times, 1e-8)


def test_fast_calls_are_looped_past_a_coarse_clock():
    clock = Clock(tick=1e-6)
    timings = measure(lambda n: clock.spend(1.3e-9 * n), size, SIZES, instances=2, clock=clock)
    np.testing.assert_allclose(timings.average, 1.3e-9 * np.array(SIZES), rtol=0.05)


def test_instances_are_seeded_and_independent_of_other_sizes():
    def run(sizes, rng):
        clock = Clock()
        return measure(clock.spend, lambda n, g: 1 + g.random(), sizes, rng=rng, clock=clock).times

    first = run(SIZES, 1)
    assert len(np.unique(first.round(9))) == first.size
    np.testing.assert_allclose(run(SIZES[2:], 1), first[2:])
    assert not np.allclose(run(SIZES, 2), first)


def test_repeats_remove_noise_and_the_cold_start():
    clock, calls = Clock(), iter(range(10**6))
    timings = measure(lambda n: clock.spend(1 if next(calls) % 70 else 9), size, SIZES, clock=clock)
    assert timings.worst.tolist() == [1] * 5


def test_drift_is_not_growth():
    clock = Clock()
    timings = measure(lambda n: clock.spend(1 + clock.now / 100), size, SIZES, rng=0, clock=clock)
    assert fit(timings).law == "1"


@pytest.mark.parametrize("cost", [lambda n: 1e-5 * n * n, lambda n: 2 ** (n / 8 - 12)])
def test_the_budget_drops_the_largest_sizes(cost):
    clock = Clock()
    sizes = [10, 20, 40, 80, 160, 320]
    with pytest.warns(UserWarning, match="dropped the sizes 160, 320") as caught:
        timings = measure(lambda n: clock.spend(cost(n)), size, sizes, budget=9, clock=clock)
    assert caught[0].filename == __file__
    assert (timings.sizes.tolist(), timings.dropped) == (sizes[:4], (160, 320))
    assert timings.instances.tolist() == [10] * 4
    assert clock.now < 9
    with pytest.raises(ValueError, match="n = 160, 320, which may hide"):
        assert_at_most(timings, "exponential")


def test_a_budget_too_small_for_anything_still_gives_a_timing():
    clock = Clock()
    with pytest.warns(UserWarning, match="only 1 of 30 runs"):
        assert measure(clock.spend, size, SIZES, budget=1, clock=clock).times.tolist() == [[10]]


def test_the_collector_comes_back_after_an_error():
    with pytest.raises(ZeroDivisionError):
        measure(lambda n: n / 0, size, SIZES)
    assert gc.isenabled()


@pytest.mark.parametrize("stop", [ZeroDivisionError, KeyboardInterrupt])
def test_an_error_carries_the_timings_so_far(stop):
    clock = Clock()

    def work(n):
        if n == 3:
            raise stop
        clock.spend(n)

    with pytest.raises(stop) as caught:
        measure(work, size, [1, 2, 3, 4], clock=clock)
    timings = caught.value.timings
    assert (timings.average.tolist(), timings.dropped) == ([1, 2], (3, 4))


def test_lazy_work_is_refused():
    with pytest.raises(TypeError, match="generator"):
        measure(lambda n: (i for i in range(n)), size, SIZES)


@pytest.mark.parametrize(
    "bad",
    [
        {"sizes": []},
        {"sizes": 100},
        {"sizes": [0, 10]},
        {"sizes": [1.5]},
        {"instances": 0},
        {"repeats": -1},
        {"budget": float("nan")},
        {"func": None},
        {"func": {}},
        {"func": {"a": abs, "b": 1}},
        {"metric": "bytes"},
    ],
    ids=str,
)
def test_bad_arguments_are_named(bad):
    with pytest.raises((ValueError, TypeError), match=next(iter(bad)).rstrip("s")):
        measure(**{"func": abs, "make_input": size, "sizes": SIZES} | bad)


def test_any_lazy_result_is_refused():
    with pytest.raises(TypeError, match="returned a map, whose work would not be timed"):
        measure(lambda values: map(abs, values), lambda n, generator: range(n), [10])


class Machine(Clock):
    """A call costs 100 ns, and more on a table that was just built or read through."""

    def __init__(self, miss):
        super().__init__()
        self.miss = miss

    def build(self, n, generator):
        return Table(n)

    def look_up(self, table):
        self.spend(1e-7 + self.miss(table.n) * table.cold)
        table.cold = False


class Table:
    def __init__(self, n):
        self.n, self.cold = n, True

    def __reduce__(self):
        self.cold = True
        return Table, (self.n,)


def test_a_quick_call_that_only_reads_is_timed_in_the_cache():
    machine = Machine(miss=lambda n: 1e-7 * n**0.5)
    timings = measure(machine.look_up, machine.build, SIZES, instances=2, clock=machine)
    np.testing.assert_allclose(timings.times, 1e-7)


@pytest.mark.parametrize("obstacle", ["change", "rare change", "hidden work", "no pickle", "slow"])
def test_any_other_call_is_timed_on_fresh_inputs(obstacle, monkeypatch):
    machine = Machine(miss=lambda n: (1e-7 if obstacle == "slow" else 3e-9) * n)
    if obstacle == "hidden work":  # like a string's hash, which is kept but not pickled
        monkeypatch.setattr(Table, "__reduce__", lambda table: (Table, (table.n,)))

    def build(n, generator):
        return Table(n), [generator.random()], (lambda: 0) if obstacle == "no pickle" else None

    def work(given):
        table, values, _ = given
        machine.look_up(table)
        if obstacle == "change" or (obstacle == "rare change" and values[0] < 0.1):
            values.pop()  # a second call would raise

    timings = measure(work, build, SIZES, rng=0, clock=machine)
    np.testing.assert_allclose(timings.average, 1e-7 + machine.miss(np.array(SIZES)))


def test_functions_are_all_warm_or_all_cold():
    machine = Machine(miss=lambda n: 1e-9 * n)
    functions = {"quick": machine.look_up, "slow": lambda table: machine.spend(1)}
    quick = measure(functions, machine.build, SIZES, instances=1, clock=machine)["quick"]
    np.testing.assert_allclose(quick.average, 1e-7 + 1e-9 * np.array(SIZES), rtol=1e-5)


def test_a_dict_of_functions_takes_turns_on_the_same_instances():
    clock, calls = Clock(), []

    def costing(factor):
        def work(values):
            calls.append(factor)
            clock.spend(factor * values.pop())

        return work

    functions = {"a": costing(1), 2: costing(2)}
    found = measure(functions, lambda n, g: [n + g.random()], SIZES, rng=0, clock=clock)
    assert list(found) == ["a", 2]
    np.testing.assert_allclose(found[2].times, 2 * found["a"].times)
    assert len(np.unique(found["a"].times)) == 50
    assert set(zip(calls[-100::2], calls[-99::2], strict=True)) == {(1, 2), (2, 1)}


def test_an_error_carries_the_timings_of_every_function():
    clock = Clock()
    with pytest.raises(ZeroDivisionError) as caught:
        measure(
            {"a": clock.spend, "b": lambda n: clock.spend(1 / (3 - n))}, size, [1, 3], clock=clock
        )
    assert [each.dropped for each in caught.value.timings.values()] == [(3,), (3,)]


@pytest.mark.parametrize(("sleeps", "is_cpu_time"), [(0, True), (1, False)])
def test_the_wait_for_a_core_is_not_counted_but_sleep_is(sleeps, is_cpu_time, monkeypatch):
    usages = (np.array([1e-4, sleeps, 1]) * k for k in range(10**6))
    monkeypatch.setattr(meters, "_usage", lambda: next(usages))
    timings = measure(time.sleep, lambda n, g: 1e-3, [1], instances=1, repeats=1)
    assert math.isclose(timings.best[0], 1e-4) == is_cpu_time


@pytest.mark.parametrize(
    ("func", "law", "bytes_per_item"),
    [
        (lambda values: (values * 2).sum(), "n", 8),  # freed before the call ends
        (lambda values: values.tolist(), "n", 32),  # a pointer and a float
        (lambda values: values.fill(0), "1", 0),  # the input does not count
    ],
)
def test_peak_memory(func, law, bytes_per_item, tmp_path):
    sizes = np.array([100, 1000, 10_000, 100_000])
    peaks = measure(func, lambda n, g: g.random(n), sizes, instances=1, repeats=1, metric="memory")
    np.testing.assert_allclose(peaks.average, bytes_per_item * sizes, atol=2000)
    assert (fit(peaks).law, fit(peaks).metric) == (law, "memory")
    assert not tracemalloc.is_tracing()
    peaks.save(tmp_path / "peaks.csv")
    assert load(tmp_path / "peaks.csv")["peaks"].metric == "memory"


def test_memory_is_read_inside_the_users_own_trace():
    tracemalloc.start()
    try:
        peaks = measure(
            len, lambda n, g: bytes(n), [10**6], instances=1, repeats=1, metric="memory"
        )
        assert tracemalloc.is_tracing()
    finally:
        tracemalloc.stop()
    assert peaks.worst[0] < 1000
