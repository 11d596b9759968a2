import threading
import time

import pytest

import fastfit as ff
from fastfit.backends import parallel_fold, parallel_map, split
from fastfit.backends.settings import backend_name, thread_count


@pytest.mark.parametrize(("longest", "multiple"), [(1, 1), (7, 1), (30, 8), (100, 1)])
def test_split_covers_everything_once(longest, multiple):
    for length in range(120):
        parts = split(length, longest, multiple)
        assert [k for part in parts for k in range(length)[part]] == list(range(length))
        assert all(part.start % multiple == 0 for part in parts)
        assert all(part.stop - part.start < longest + multiple for part in parts)


def test_results_merge_in_order_whichever_ends_first():
    def task(k):
        time.sleep(0.002 * (k % 3 == 0))
        return [k]

    with ff.use(threads=4):
        assert parallel_fold(task, range(50), list.__add__) == list(range(50))


def test_tasks_run_together_and_may_nest():
    together = threading.Barrier(3, timeout=60)

    def task(k):
        together.wait()
        return sum(parallel_map(abs, range(-k, 0)))

    with ff.use(threads=3):
        assert parallel_map(task, [2, 3, 4]) == [3, 6, 10]


def test_the_first_error_is_raised_and_stops_the_rest():
    started = []

    def task(k):
        started.append(k)
        if k >= 5:
            time.sleep(0.02 * (k == 5))
            raise KeyError(k)

    with ff.use(threads=3), pytest.raises(KeyError, match=r"^5$"):
        parallel_map(task, range(1000))
    assert len(started) < 20


def test_use_nests_and_stays_in_its_thread(monkeypatch):
    monkeypatch.setenv("FASTFIT_THREADS", "7")
    seen = []
    with ff.use(backend="auto", threads=2), ff.use(threads=3):
        other = threading.Thread(target=lambda: seen.append(thread_count()))
        other.start()
        other.join()
        assert (backend_name(), thread_count(), seen) == ("auto", 3, [7])
    assert thread_count() == 7


def test_bad_settings(monkeypatch):
    for options in ({"backend": "gpu"}, {"threads": 0}, {"threads": 1.5}):
        with pytest.raises(ValueError, match=next(iter(options))), ff.use(**options):
            pass
    for name, read in (("FASTFIT_BACKEND", backend_name), ("FASTFIT_THREADS", thread_count)):
        monkeypatch.setenv(name, "many")
        with pytest.raises(ValueError, match=f"{name} must be .* not 'many'"):
            read()
