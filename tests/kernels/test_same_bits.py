"""Both backends give the same bits. The `kernels` fixture compares them in every test here."""

import re
from pathlib import Path

import numpy as np
import pytest
from same_bits import compared

import fastfit as ff
from fastfit.backends import is_available, selection
from fastfit.kernels.table import HOMES, Kernels

REFINING = {"correct_models", "to_powers"}


def test_no_kernel_escapes_the_comparison():
    tests = "".join(path.read_text("utf-8") for path in Path(__file__).parent.glob("*.py"))
    assert set(HOMES) - set(re.findall(r"kernels\.(\w+)", tests)) - REFINING == set()


@pytest.mark.skipif(not (is_available("numba") and is_available("c")), reason="needs both")
def test_numba_refines_a_long_polynomial_as_c_does(monkeypatch):
    numba, c, called = selection._load("numba"), selection._load("c"), set()
    if numba.simd != c.simd:
        pytest.skip("the backends are set to different instruction sets")
    monkeypatch.setattr(selection, "_chosen", lambda *_: compared(numba, c, called))
    x = np.random.default_rng(0).uniform(5, 6, 1_000_000)
    with ff.use(threads=1):
        assert ff.polyreg(x, x**3 + np.sin(1e3 * x), 3).coef.size
    assert called >= REFINING


def test_the_comparison_sees_one_bit():
    def backend(zero):
        return Kernels("any", lambda name: lambda vectors: vectors.fill(zero))

    pytest.importorskip("numba")
    compared(backend(0.0), backend(0.0), set()).orient(np.ones((1, 1)))
    with pytest.raises(AssertionError, match="vectors"):
        compared(backend(0.0), backend(-0.0), set()).orient(np.ones((1, 1)))
