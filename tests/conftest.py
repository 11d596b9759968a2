import json
import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from same_bits import compared

import fastfit as ff
from fastfit.backends import is_available, select

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, which some tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)


def c_variants():
    if not is_available("c"):
        return {}
    from fastfit.backends.c import variants

    return variants()


@pytest.fixture(params=["numba", "c"])
def backend(request):
    """Run the test on each backend."""
    if not is_available(request.param):
        pytest.skip(f"the {request.param} backend is missing")
    with ff.use(backend=request.param):
        yield request.param


@pytest.fixture(params=["numba", *c_variants()])
def kernels(request):
    """Every C variant that this CPU can run, and Numba's kernels, whose bits C must match."""
    if request.param != "numba":
        return c_variants()[request.param]
    if not is_available("numba"):
        pytest.skip("the numba backend is missing")
    with ff.use(backend="numba"):
        numba = select(0)
    c = c_variants().get(numba.simd)
    return compared(numba, c, set()) if c else numba


@pytest.fixture(scope="session")
def reference():
    """The folder of NIST's certified sets, classic data and benchmark exports."""
    folder = os.environ.get("FASTFIT_REFERENCE_DATA")
    if not folder:
        pytest.skip("FASTFIT_REFERENCE_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def published(reference):
    """R's printed results on the classic data."""
    return json.loads((reference / "classic" / "published.json").read_text())
