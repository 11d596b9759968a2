"""Numba's disk cache must reach no user as a crash or as stale code."""

import pytest

pytest.importorskip("numba")


def test_a_read_only_install_without_a_home(run, package_copy, tmp_path):
    # A file in the place of each folder stops root too, as permissions would not.
    for folder in (package_copy / "kernels").glob("*/__init__.py"):
        folder.with_name("__pycache__").touch()
    (home := tmp_path / "home").touch()
    nowhere = {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
    assert run("job(9); print('done')", package_copy, FASTFIT_BACKEND="numba", **nowhere) == "done"
    assert not list(tmp_path.rglob("*.nbi"))


def test_processes_that_fill_a_cold_cache_together(start, finish, package_copy):
    code = "x = np.arange(9, dtype='{}'); print(ff.linregress(x, 2 * x).slope)"
    for _ in ("cold", "warm"):
        scripts = [code.format(dtype) for dtype in ("f4", "f8", "f8")]
        processes = [start(one, package_copy, FASTFIT_BACKEND="numba") for one in scripts]
        assert [finish(process) for process in processes] == ["2.0"] * 3
    assert len(list(package_copy.rglob("*.nbc"))) == 2


def test_a_damaged_cache_and_an_upgrade_of_a_helper(run, package_copy):
    def r():
        code = "print(ff.linregress(np.arange(3.0), np.arange(3.0)).rvalue)"
        return run(code, package_copy, FASTFIT_BACKEND="numba")

    assert r() == "1.0"
    helper = package_copy / "kernels" / "pairs" / "line.py"
    helper.write_text(helper.read_text().replace("t / root(", "-t / root("))
    assert r() == "-1.0"
    for path in package_copy.rglob("*.nbc"):
        path.write_bytes(path.read_bytes()[:100])
    assert r() == "-1.0"
