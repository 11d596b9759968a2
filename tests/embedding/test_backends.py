"""Which backend runs, and what is said when there is none."""

import pytest

from fastfit.backends import is_available

pytestmark = pytest.mark.skipif(
    not (is_available("numba") and is_available("c")), reason="needs both backends"
)


def without(*modules):
    return f"import sys; sys.modules.update(dict.fromkeys({modules}))\n"


def test_small_calls_load_nothing_heavy_and_large_ones_load_numba(run):
    code = """
    heavy = {"numba", "scipy", "narwhals", "cffi", "_cffi_backend"}
    print(heavy & set(sys.modules))
    job(1000)
    print(heavy & set(sys.modules))
    job(5_000_000)
    print("numba" in sys.modules)
    """
    assert run(code).split() == ["set()", "{'_cffi_backend'}", "True"]


@pytest.mark.parametrize(
    ("missing", "left"), [("numba", "c"), ("fastfit.backends._native", "numba")]
)
def test_either_backend_does_all_the_work(run, missing, left):
    code = "job(9); job(5_000_000); print(*ff.info()['backends'])"
    assert run(code, before=without(missing)) == left


def test_c_takes_over_when_the_host_disables_numba(run):
    assert run("job(5_000_000); print(*ff.info()['backends'])", NUMBA_DISABLE_JIT="1") == "c"


def test_missing_backends_are_explained(run):
    code = """
    try:
        job(9)
    except ImportError as error:
        print(error)
    """
    neither = run(code, before=without("numba", "fastfit.backends._native"))
    assert "install numba" in neither
    assert "C compiler" in neither
    assert "numba backend is missing" in run(code, before=without("numba"), FASTFIT_BACKEND="numba")


def test_a_variant_can_be_forced(run):
    code = "job(); print(ff.info()['simd'])"
    found = run(code, FASTFIT_SIMD="plain", NUMBA_CPU_NAME="generic")
    assert found == "{'numba': 'baseline', 'c': 'plain'}"
