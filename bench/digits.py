"""Correct digits on NIST's linear least-squares sets: `python -m bench.digits FOLDER`.

FOLDER holds the files Norris.dat to Wampler5.dat of NIST's Statistical Reference Datasets.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from sklearn.linear_model import LinearRegression
from statsmodels.api import OLS

from tests.nist_linear import SETS, by_fastfit, digits, read_set


def by_statsmodels(data):
    fit = OLS(data.y, data.design).fit()
    return fit.params, fit.bse


def by_numpy(data):
    if data.degree:
        return (np.polynomial.Polynomial.fit(data.x[:, 0], data.y, data.degree).convert().coef,)
    return (np.linalg.lstsq(data.design, data.y)[0],)


def by_sklearn(data):
    fit = LinearRegression(fit_intercept=data.intercept).fit(data.columns, data.y)
    return (np.r_[fit.intercept_, fit.coef_][int(not data.intercept) :],)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    warnings.simplefilter("ignore")
    print("| set | fastfit | statsmodels | NumPy | scikit-learn | fastfit, SE | statsmodels, SE |")
    print("| --- |" + " --: |" * 6)
    for name in SETS:
        data = read_set(folder, name)
        fits = [fit(data) for fit in (by_fastfit, by_statsmodels, by_numpy, by_sklearn)]
        row = [digits(fit[0], data.coef) for fit in fits]
        row += [digits(fit[1], data.stderr) for fit in fits[:2]]
        print(f"| {name} | " + " | ".join(f"{value:.1f}" for value in row) + " |")


if __name__ == "__main__":
    main()
