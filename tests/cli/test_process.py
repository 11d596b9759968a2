"""What shows only in a process of its own: pipes, terminals, imports and the exit."""

import gzip
import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

import fastfit
from fastfit.backends import is_available

TEXT = b"x,y\n0,1\n1,3\n2,5\n"
FIT = ("fit", "-", "--x", "x", "--y", "y", "--json")


@pytest.fixture
def run(tmp_path):
    def run(*arguments, python=("-m", "fastfit"), env=(), **options):
        root = str(Path(fastfit.__file__).parents[1])
        environment = {**os.environ, "PYTHONPATH": root, "FASTFIT_BACKEND": "", **dict(env)}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [sys.executable, *python, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, timeout=120, **options)

    return run


def as_parquet():
    file = io.BytesIO()
    parquet.write_table(pa.table({"x": [0, 1, 2], "y": [1, 3, 5]}), file)
    return file.getvalue()


@pytest.mark.parametrize("content", [TEXT, gzip.compress(TEXT), as_parquet()], ids=[*"tgp"])
def test_standard_input(run, content):
    done = run(*FIT, input=content)
    assert (done.returncode, done.stderr, json.loads(done.stdout)["slope"]) == (0, b"", 2)


def test_scores_of_standard_input(run, tmp_path):
    assert run("pca", "-", "--output", "s.csv", input=TEXT).returncode == 0
    assert len((tmp_path / "s.csv").read_text().splitlines()) == 4


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdin")
def test_a_redirected_input_is_not_replaced(run, tmp_path):
    (tmp_path / "a.csv").write_bytes(TEXT)
    with (tmp_path / "a.csv").open("rb") as file:
        assert b"is also an input" in run("pca", "-", "--output", "a.csv", stdin=file).stderr


@pytest.mark.parametrize("row", [b"1,?\n", b"1,2,3\n"])
def test_an_early_error_in_a_long_stream_ends_cleanly(run, row):
    done = run(*FIT, input=TEXT + row + b"1.5,2.5\n" * 10_000_000)
    assert done.returncode == 2
    assert done.stderr.startswith(b"fastfit: standard input: ")
    assert done.stderr.count(b"\n") == 1


@pytest.mark.skipif(os.name != "posix", reason="needs SIGPIPE")
def test_a_closed_output_is_not_a_failed_gate(run):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as stdout:
        done = run(*FIT, input=TEXT, stdout=stdout)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


def test_output_survives_an_ascii_terminal(run):
    text = "x,y,g\n0,1,\u5317\n1,2,\u5317\n".encode()
    done = run(*FIT[:-1], "--by", "g", input=text, env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, b"\\u5317" in done.stdout) == (0, True)


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_progress_goes_to_a_terminal_only(run):
    screen, terminal = os.openpty()
    with os.fdopen(screen, "rb", 0) as shown, os.fdopen(terminal, "wb") as stderr:
        done = run(*FIT, input=TEXT, stderr=stderr, env={"TERM": "xterm"})
        assert b"Reading" in shown.read(4096)
    assert json.loads(done.stdout)["slope"] == 2


@pytest.mark.skipif(not is_available("c"), reason="the C backend is missing")
def test_a_run_imports_only_what_it_needs(run):
    def imported(*arguments, text=TEXT):
        report = run(*arguments, python=("-X", "importtime", "-m", "fastfit"), input=text).stderr
        return {line.split("|")[-1].strip() for line in report.decode().splitlines()}

    assert not imported("--help") & {"numpy", "pyarrow"}
    assert imported(*FIT) & {"numba", "pandas.core", "matplotlib", "pyarrow"} == {"pyarrow"}
    assert "scipy" not in imported(*FIT, text=TEXT + b"3,6\n4,9\n" * 10_000)  # p underflows


def test_info_and_the_choice_of_backend(run):
    found = json.loads(run("info", "--json").stdout)
    assert found["backend"] == ("c" if "c" in found["backends"] else "auto")
    forced = found["backends"][0]
    assert f"backend   {forced}" in run("info", env={"FASTFIT_BACKEND": forced}).stdout.decode()


def test_a_workbook_names_its_extra(run):
    code = "import sys; sys.modules['python_calamine'] = None; import fastfit.__main__"
    assert b"fastfit-stats[excel]" in run(*FIT, python=("-c", code), input=b"PK\3\4").stderr


@pytest.mark.parametrize("library", ["click", "pyarrow", "matplotlib"])
def test_a_missing_library_is_named(run, library):
    code = f"import sys; sys.modules[{library!r}] = None; import fastfit.__main__"
    done = run(*FIT, "--plot", "a.png", python=("-c", code), input=TEXT)
    assert (done.returncode, f"needs the library {library}:" in done.stderr.decode()) == (2, True)
