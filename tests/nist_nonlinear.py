"""The models of NIST's non-linear regressions, and a reader of their files."""

from typing import NamedTuple

import numpy as np
from numpy import exp


def two_peaks(x, a, b, c, d, e, f, g, h):
    return a * exp(-b * x) + c * exp(-((x - d) ** 2) / e**2) + f * exp(-((x - g) ** 2) / h**2)


def cubic_ratio(x, a, b, c, d, e, f, g):
    return (a + b * x + c * x**2 + d * x**3) / (1 + e * x + f * x**2 + g * x**3)


def three_decays(x, a, b, c, d, e, f):
    return a * exp(-b * x) + c * exp(-d * x) + e * exp(-f * x)


def saturation(x, a, b):
    return a * (1 - exp(-b * x))


MODELS = {
    "Bennett5": lambda x, a, b, c: a * (b + x) ** (-1 / c),
    "BoxBOD": saturation,
    "Chwirut1": lambda x, a, b, c: exp(-a * x) / (b + c * x),
    "DanWood": lambda x, a, b: a * x**b,
    "Eckerle4": lambda x, a, b, c: a / b * exp(-0.5 * ((x - c) / b) ** 2),
    "Gauss1": two_peaks,
    "Gauss2": two_peaks,
    "Hahn1": cubic_ratio,
    "Lanczos1": three_decays,
    "Lanczos3": three_decays,
    "MGH09": lambda x, a, b, c, d: a * (x**2 + x * b) / (x**2 + x * c + d),
    "MGH10": lambda x, a, b, c: a * exp(b / (x + c)),
    "Misra1a": saturation,
    "Misra1b": lambda x, a, b: a * (1 - (1 + b * x / 2) ** -2),
    "Misra1d": lambda x, a, b: a * b * x / (1 + b * x),
    "Nelson": lambda x, a, b, c: a - b * x[0] * exp(-c * x[1]),
    "Rat42": lambda x, a, b, c: a / (1 + exp(b - c * x)),
    "Thurber": cubic_ratio,
}


class Problem(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    far: np.ndarray
    near: np.ndarray
    params: np.ndarray
    stderr: np.ndarray


def certified(folder, name):
    lines = (folder / "nist" / "nls" / f"{name}.dat").read_text().splitlines()
    y, *x = np.loadtxt(lines[60:]).T
    rows = [words[2:] for words in map(str.split, lines[38:60]) if words[1:2] == ["="]]
    return Problem(np.squeeze(x), np.log(y) if name == "Nelson" else y, *np.float64(rows).T)


def digits(found, right):
    """The fewest that agree, up to the 11 that are certified."""
    return -np.log10(np.max(np.abs(found / right - 1), initial=1e-11))
