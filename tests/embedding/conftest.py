import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import fastfit

PACKAGE = Path(fastfit.__file__).parent
PRELUDE = """
import os, sys
import numpy as np
import fastfit as ff

def job(rows=1_200_000):
    x = np.arange(rows, dtype=float)
    assert abs(ff.linregress(x, 3 * x + 1).slope - 3) < 1e-12
"""


@pytest.fixture
def start(tmp_path):
    """Start a script in a new interpreter, in which `job()` runs a fit on several threads."""

    def start(code, package=PACKAGE, before="", **settings):
        script = tmp_path / f"script{len(list(tmp_path.glob('script*')))}.py"
        script.write_text(before + PRELUDE + textwrap.dedent(code))
        ours = ("FASTFIT_", "NUMBA_CACHE", "OMP_")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        return subprocess.Popen(
            [sys.executable, "-W", "error", script],
            env=inherited | {"PYTHONPATH": str(package.parent), "FASTFIT_THREADS": "3"} | settings,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return start


@pytest.fixture
def finish():
    """The output of a started script, which must end well and without a warning."""

    def finish(process):
        try:
            output, errors = process.communicate(timeout=300)
        finally:
            process.kill()
        assert (process.returncode, errors) == (0, "")
        return output.strip()

    return finish


@pytest.fixture
def run(start, finish):
    return lambda *arguments, **settings: finish(start(*arguments, **settings))


@pytest.fixture
def package_copy(tmp_path):
    """Another installation, with no compiled cache."""
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(PACKAGE, tmp_path / "site" / "fastfit", ignore=ignore)
