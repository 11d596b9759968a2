"""Check that the contenders of each case agree, and time them in turns."""

import statistics
import time
from timeit import repeat

import numpy as np
import pytest

import fastfit as ff
from bench.agreement import TOLERANCE, check, fields
from bench.table import load_cases

TURN = 0.15  # seconds


def turn(call, once):
    """The seconds of at least three calls, or fewer of one that averages the noise out itself."""
    time.sleep(0.15)  # the threads of BLAS and OpenMP spin for a while after a call
    least = 3 if once < 2 * TURN else 2 if once < 2 else 1
    return repeat(call, number=1, repeat=max(round(TURN / once), least))


@pytest.mark.parametrize("case", load_cases().values(), ids=lambda case: case.build.__name__)
def test_speed(pytestconfig, timings, case):
    calls = case.build(np.random.default_rng(0))
    answer = calls["fastfit"]()
    expected = fields(case, answer)
    stderrs = calls["stderr"](*answer) if "stderr" in calls else None
    runs = [(name, backend) for name, backend in case.runs() if calls[name]]
    for name, backend in runs:  # this call also compiles
        with ff.use(backend=backend):
            found = fields(case, calls[name]())
        check(found, expected, case.rough.get(name, TOLERANCE), stderrs)
    if pytestconfig.getoption("--check-only"):
        return
    seconds = {backend or name: [] for name, backend in runs}
    for name, backend in runs + runs[::-1]:  # whoever comes first pays for fresh pages of memory
        with ff.use(backend=backend):
            own = seconds[backend or name]
            own += turn(calls[name], (own or repeat(calls[name], number=1, repeat=1))[-1])
    timings[case] = {name: statistics.median(own) for name, own in seconds.items()}
