"""Read NIST's linear least-squares sets, fit them, and count correct digits."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

import fastfit as ff

SETS = [
    *("Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"),
    *(f"Wampler{k}" for k in range(1, 6)),
]
CERTIFIED_DIGITS = 15


class Certified(NamedTuple):
    x: np.ndarray  # (n, predictors)
    y: np.ndarray
    intercept: bool
    coef: np.ndarray  # the intercept first
    stderr: np.ndarray
    residual_std: float
    r2: float

    @property
    def degree(self):
        """Of a polynomial with an intercept; 0 for any other model."""
        return len(self.coef) - 1 if self.intercept and self.x.shape[1] == 1 else 0

    @property
    def columns(self):
        return self.x ** np.arange(1, self.degree + 1) if self.degree else self.x

    @property
    def design(self):
        return np.column_stack([np.ones(len(self.y))] * self.intercept + [self.columns])


def read_set(folder, name):
    text = Path(folder, f"{name}.dat").read_text()
    first, last = map(int, re.search(r"Data\s+\(lines (\d+) to (\d+)\)", text).groups())
    data = np.loadtxt(text.splitlines()[first - 1 : last])
    terms = np.array(re.findall(r"^\s+B(\d+) +(\S+) +(\S+)\s*$", text, re.MULTILINE), float)
    spread, r2 = (
        float(re.search(rf"{label} +([-\d.E+]+)", text)[1])
        for label in ("Standard Deviation", "R-Squared")
    )
    return Certified(data[:, 1:], data[:, 0], bool(terms[0, 0] == 0), *terms.T[1:], spread, r2)


def digits(found, certified):
    """The log relative error of the worst value; absolute where the certified value is 0."""
    error = np.abs(found - certified) / np.where(certified == 0, 1, np.abs(certified))
    return float(np.clip(-np.log10(max(np.max(error), 1e-99)), 0, CERTIFIED_DIGITS))


def by_fastfit(data):
    if data.degree:
        fit = ff.polyreg(data.x[:, 0], data.y, data.degree)
        return fit.coef, fit.stderr
    return with_intercept(ff.ols(data.x, data.y, intercept=data.intercept), data)


def with_intercept(fit, data):
    start = int(not data.intercept)
    return np.r_[fit.intercept, fit.coef][start:], np.r_[fit.intercept_stderr, fit.stderr][start:]
