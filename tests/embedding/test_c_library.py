"""C and C++ programs on the library. .ci/c-checks and .ci/installs run them under sanitizers."""

import shutil
import subprocess
from pathlib import Path

import pytest

import fastfit as ff

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
STRICT = "-pedantic-errors -Wall -Wextra -Werror"

pytestmark = pytest.mark.skipif(not shutil.which("c++"), reason="needs compilers for C and C++")


@pytest.mark.parametrize(
    ("compiler", "source", "printed"),
    [
        ("cc -std=c11", "example.c", "slope 0.8000 +- 0.3464, p 0.1041\n"),
        ("cc -std=c11", "checks.c", ""),
        ("c++ -std=c++11 -pthread", "threads.cpp", ""),
    ],
)
def test_programs_on_the_installed_library(tmp_path, compiler, source, printed):
    try:
        library = [f"-I{ff.get_include()}", ff.get_library(), "-lm"]
    except FileNotFoundError as error:
        pytest.skip(str(error))
    command = [*compiler.split(), *STRICT.split(), HERE / source, *library]
    subprocess.run(command, cwd=tmp_path, check=True)
    run = subprocess.run([tmp_path / "a.out"], capture_output=True, text=True)
    assert (run.stdout, run.returncode) == (printed, 0)


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_cmake_builds_plain_c11_without_python(tmp_path):
    flags = f"-DCMAKE_C_FLAGS=-DFF_PLAIN {STRICT}"
    source = f"-DFASTFIT_SOURCE={ROOT / 'csrc'}"
    subprocess.run(["cmake", "-S", HERE, "-B", tmp_path, source, flags], check=True)
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    for program in ("checks", "threads"):
        subprocess.run([tmp_path / program], check=True)


def test_the_manual_shows_the_example():
    assert (HERE / "example.c").read_text() in (ROOT / "docs/embedding.md").read_text("utf-8")


def test_an_install_without_a_compiler_says_so(run, package_copy):
    shutil.rmtree(package_copy / "lib", ignore_errors=True)
    code = "try: ff.get_library()\nexcept FileNotFoundError as error: print(error)"
    assert "C compiler" in run(code, package_copy)
