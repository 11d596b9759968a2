"""Time every contender of every case, and check that their answers agree."""

import time
from functools import lru_cache

import numpy as np
import pytest

import fastfit as ff
from bench.table import load_cases

CASES = load_cases()
RUNS = [
    pytest.param(case, name, backend, id=f"{case.build.__name__}-{name}-{backend or 'peer'}")
    for case in CASES.values()
    for name, backend in case.runs()
]


@lru_cache(maxsize=1)  # one case's data at a time
def prepared(case):
    """The calls, and a place for the first answer."""
    return case.build(np.random.default_rng(0)), []


def as_arrays(answer):
    return [np.asarray(part, float) for part in (answer if type(answer) is tuple else [answer])]


@pytest.mark.parametrize(("case", "name", "backend"), RUNS)
def test_speed(benchmark, timings, case, name, backend):
    calls, answers = prepared(case)
    if calls[name] is None:
        pytest.skip(f"{name} is not installed")
    benchmark.group = case.name
    time.sleep(0.15)  # the threads of BLAS and OpenMP spin for a while after a call
    with ff.use(backend=backend):
        answer = as_arrays(calls[name]())  # also compiles and warms up
        benchmark(calls[name])
    answers[:] = answers or answer
    for found, expected in zip(answer, answers, strict=False):
        np.testing.assert_allclose(found, expected, rtol=case.rtol, atol=case.atol)
    timings.setdefault(case, {})[name, backend] = benchmark.stats["median"]
