"""Which backend runs, and what is said when there is none."""

import pytest

from fastfit.backends import is_available, select

pytestmark = pytest.mark.skipif(
    not (is_available("numba") and is_available("c")), reason="needs both backends"
)


def without(*modules):
    return f"import sys; sys.modules.update(dict.fromkeys({modules}))\n"


def test_import_loads_nothing_heavy_and_no_first_call_loads_numba(run):
    code = """
    heavy = {"numba", "scipy", "narwhals", "cffi", "_cffi_backend"}
    print(heavy & set(sys.modules))
    job(1000)
    job(5_000_000)
    print(heavy & set(sys.modules), ff.info()["compiled"])
    """
    assert run(code).split() == ["set()", "{'_cffi_backend'}", "[]"]


HAND_OVER = """
    from fastfit.backends import auto, numba

    x, y = np.random.default_rng(0).normal(size=(2, 1000))
    before = ff.linregress(x, y).slope
    auto.PATIENCE = 0.0
    print(ff.linregress(x, y).slope == before, len(ff.info()["compiled"]))
"""


def test_a_long_job_moves_to_numba_with_the_same_bits(run):
    code = """
    ff.linregress(x.astype("f4"), y)  # the time spent so far has paid for one set of dtypes
    auto.PATIENCE = 1e9
    (entries,) = filter(None, numba.compiled.values())
    (key, entry), calls = entries.popitem(), []
    entries[key] = lambda *arguments: calls.append(1) or entry(*arguments)
    print(ff.linregress(x, y).slope == before, len(entries), len(calls))
    """
    assert run(HAND_OVER + code).split() == ["True", "1", "True", "1", "1"]


def test_it_stays_in_c_where_the_bits_would_differ(run):
    if select(0).simd == "baseline":
        pytest.skip("this CPU has one vector width")
    assert run(HAND_OVER, NUMBA_CPU_NAME="generic") == "True 0"


def test_it_stays_in_c_if_numba_cannot_compile(run):
    assert run(HAND_OVER, before=without("fastfit.kernels.simd.compiling")) == "True 0"


def test_the_size_decides_if_c_has_no_vectors(run):
    code = """
    for rows in (1000, 5_000_000):
        job(rows)
        print(bool(ff.info()["compiled"]))
    """
    assert run(code, FASTFIT_SIMD="plain").split() == ["False", "True"]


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
