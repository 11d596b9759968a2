"""`measure` on a clock that only the function under test advances."""

import gc

import numpy as np
import pytest

from fastfit.complexity import assert_at_most, fit, measure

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
    ],
    ids=str,
)
def test_bad_arguments_are_named(bad):
    with pytest.raises((ValueError, TypeError), match=next(iter(bad)).rstrip("s")):
        measure(**{"func": abs, "make_input": size, "sizes": SIZES} | bad)


def test_any_lazy_result_is_refused():
    with pytest.raises(TypeError, match="returned a map, whose work would not be timed"):
        measure(lambda values: map(abs, values), lambda n, generator: range(n), [10])
