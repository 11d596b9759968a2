"""NIST's non-linear regressions: the digits that fastfit and SciPy get right by default.

FASTFIT_REFERENCE_DATA=folder python -m bench.certified
"""

import os
import warnings
from pathlib import Path

import numpy as np
from scipy import optimize

import fastfit as ff
from tests.nist_nonlinear import MODELS, certified, digits


def row(name, folder):
    problem, cells = certified(folder, name), [name]
    for start in problem.near, problem.far:
        for fit in ff.curve_fit, optimize.curve_fit:
            try:
                params, cov = fit(MODELS[name], problem.x, problem.y, start)
            except RuntimeError:
                cells.append("gives up")
                continue
            errors = np.sqrt(np.diag(cov))
            found = digits(params, problem.params), digits(errors, problem.stderr)
            cells.append("{:.1f} / {:.1f}".format(*found) if found[0] > 1 else "elsewhere")
    return cells


def main():
    warnings.simplefilter("ignore")
    folder = Path(os.environ["FASTFIT_REFERENCE_DATA"])
    head = ["set", "fastfit, near", "SciPy, near", "fastfit, far", "SciPy, far"]
    for cells in [head, ["---"] * len(head), *(row(name, folder) for name in MODELS)]:
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
