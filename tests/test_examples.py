"""The programs in examples/ and the README's first command run, and print what they promise."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import fastfit
from fastfit.cli import main

ROOT = Path(__file__).parents[1]
PRINTS = {
    "cluster.py": "slope",
    "coexpression.py": "significant pairs of 1,999,000",
    "clustered_wages.py": "sector[services]",
    "complexity_gate.py": "unique_by_list",
    "cube_modes.py": "first mode",
    "cube_trend.py": "degrees a decade",
    "interval_coverage.py": "coverage",
    "parquet_pca.py": "2 components",
    "stock_panel.py": "Newey-West errors",
    "partitioned_fits.py": "the same 12 fits",
}


@pytest.mark.parametrize("program", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_programs(program, tmp_path):
    settings = os.environ | {"PYTHONPATH": str(Path(fastfit.__file__).parents[1])}
    command = [sys.executable, program]
    output = subprocess.check_output(command, cwd=tmp_path, env=settings, text=True, timeout=300)
    assert PRINTS[program.name] in output


def test_the_first_command(capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    command = Path("README.md").read_text().split(" && fastfit ")[1].splitlines()[0]
    assert main([*shlex.split(command), "--json"]) == 0
    (found,) = json.loads(capsys.readouterr().out).values()
    assert (found["law"], round(1000 * found["overhead"], 1)) == ("n log n", 0.8)
