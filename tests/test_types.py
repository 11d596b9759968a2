"""What a type checker tells a client."""

import subprocess
import sys
from pathlib import Path

import pytest

import fastfit

pytest.importorskip("mypy")

RIGHT = """
import numpy as np
import fastfit as ff
from fastfit import complexity

x, X = np.ones(5), np.ones((5, 2))
"""
FIELDS = [
    "ff.linregress(x, [1, 2], 'less', nan_policy='omit').slope",
    "ff.pearsonr(ff.Moments().update(x, x)).confidence_interval().low",
    "ff.expfit(x, x, method='nls').predict(x)",
    "ff.rolling(x, x, 3)['slope']",
    "ff.ols(X, x).coef",
    "ff.polyreg(x, x, 2).stderr",
    "ff.pca(X, 0.9).transform(X)",
    "ff.lda(X, x, shrinkage='oas').scalings",
    "ff.Scatter().update(X).cov()",
    "ff.bootstrap(x, x).standard_error",
    "ff.permutation_test(x, x).pvalue",
    "ff.bias_variance().flexible.mean",
    "complexity.fit(complexity.Timings([1], [1])).exponent",
]
MISSPELT = [
    "ff.linregress(x, x, nan_policy='omitt')",
    "ff.pearsonr(x, x, alternative='two_sided')",
    "ff.powerfit(x, x, method='NLS')",
    "ff.expfit(x, x, nonpositive='skip')",
    "ff.rolling(x, x, 3, stats=['slop'])",
    "ff.polyreg(x, x, 2, time_unit='day')",
    "ff.ols(X, x, nan_policy='drop')",
    "ff.lda(X, x, shrinkage='OAS')",
    "ff.Moments(log='x')",
    "ff.Scatter(nan_policy='skip')",
    "ff.bootstrap(x, x, method='basis')",
    "ff.bias_variance(metric='KS')",
    "ff.use(backend='C')",
    "ff.linregress(x, x).sloep",
    "complexity.fit(complexity.Timings([1], [1]), case='mean')",
]


def test_fields_have_real_types_and_misspelt_options_fail(tmp_path):
    lines = [*RIGHT.splitlines(), *(f"reveal_type({field})" for field in FIELDS), *MISSPELT]
    (client := tmp_path / "client.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", client]
    home = Path(fastfit.__file__).parents[1]
    report = subprocess.run(command, cwd=home, capture_output=True, text=True).stdout.splitlines()
    failed = {lines[int(line.split(":")[1]) - 1] for line in report if ": error:" in line}
    assert failed == set(MISSPELT)
    revealed = [line for line in report if "Revealed type" in line]
    assert len(revealed) == len(FIELDS)
    assert [line for line in revealed if "float" not in line] == []
