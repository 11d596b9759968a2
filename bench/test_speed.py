"""Time every contender of every case, and check that their answers agree."""

import time
from functools import lru_cache
from timeit import timeit

import numpy as np
import pytest

import fastfit as ff
from bench.agreement import TOLERANCE, check, fields
from bench.table import load_cases

SECONDS = 0.3  # for each contender, unless the fewest rounds take longer
RUNS = [
    pytest.param(case, name, backend, id=f"{case.build.__name__}-{name}-{backend or 'peer'}")
    for case in load_cases().values()
    for name, backend in case.runs()
]


@lru_cache(maxsize=1)  # one case's data at a time
def prepared(case):
    """The calls, fastfit's answer, and its standard errors if it is random."""
    calls = case.build(np.random.default_rng(0))
    answer = calls["fastfit"]()
    return calls, fields(case, answer), calls["stderr"](*answer) if "stderr" in calls else None


def rounds(call):
    """At least five, or three of a call so long that it averages the noise out by itself."""
    once = timeit(call, number=1)
    return max(round(SECONDS / once), 5 if once < SECONDS else 3)


@pytest.mark.parametrize(("case", "name", "backend"), RUNS)
def test_speed(benchmark, timings, case, name, backend):
    with ff.use(backend=backend):
        calls, expected, stderrs = prepared(case)
        if (call := calls[name]) is None:
            pytest.skip(f"{name} is not installed")
        # This call also compiles and warms up.
        check(fields(case, call()), expected, case.rough.get(name, TOLERANCE), stderrs)
        if benchmark.enabled:
            benchmark.group = case.name
            time.sleep(0.15)  # the threads of BLAS and OpenMP spin for a while after a call
            benchmark.pedantic(call, rounds=rounds(call))
            timings.setdefault(case, {})[backend or name] = benchmark.stats["median"]
