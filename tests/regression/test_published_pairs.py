"""NIST's certified values and R's printed ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastfit as ff

pytestmark = pytest.mark.usefixtures("backend")


def nist(reference, name):
    """x, y, and the numbers on each line of the header, by the line's first word."""
    lines = (reference / "nist" / name).read_text().splitlines()
    y, x = np.loadtxt(lines[60:]).T
    return x, y, {words[0]: words[1:] for words in map(str.split, lines[:60]) if words}


def classic(reference, name):
    return np.genfromtxt(reference / "classic" / name, delimiter=",", names=True)


def test_norris(reference):
    x, y, header = nist(reference, "lls/Norris.dat")
    fit = ff.linregress(x, y)
    found = [fit.intercept, fit.intercept_stderr, fit.slope, fit.stderr, fit.r2]
    assert_allclose(found, np.float64(header["B0"] + header["B1"] + header["R-Squared"]), 1e-12)


@pytest.mark.parametrize("name", ["NoInt1", "NoInt2"])
def test_through_the_origin(reference, name):
    x, y, header = nist(reference, f"lls/{name}.dat")
    fit = ff.linregress(x, y, intercept=False)
    certified = np.float64(header["B1"] + header["R-Squared"])
    assert_allclose([fit.slope, fit.stderr, fit.r2], certified, rtol=1e-13)


def test_danwood(reference):
    x, y, header = nist(reference, "nls/DanWood.dat")
    fit = ff.powerfit(x, y, method="nls")
    certified = np.float64([header["b1"][-2], *header["b2"][-2:]])
    assert_allclose([fit.a, fit.k, fit.stderr], certified, rtol=1e-9)


def test_cars(reference, published):
    cars, line = classic(reference, "cars.csv"), published["lm_cars"]
    fit = ff.linregress(cars["speed"], cars["dist"])
    found = [fit.intercept, fit.slope, fit.intercept_stderr, fit.stderr, fit.r2]
    assert_allclose(found, [*line["coef"], *line["stderr"], line["r2"]], rtol=0, atol=5e-5)
    assert fit.pvalue == pytest.approx(line["p"][1], abs=5e-15)
    law, line = ff.powerfit(cars["speed"], cars["dist"]), published["lm_cars_loglog"]
    assert_allclose([law.log_a, law.k, law.stderr], [*line["coef"], line["stderr"][1]], 0, 5e-5)


def test_anscombe(reference, published):
    data, fits = classic(reference, "anscombe.csv"), published["anscombe"]["fits"]
    fit = ff.linregress(*([data[f"{name}{k}"] for k in "1234"] for name in "xy"), axis=1)
    expected = [[*one["coef"], *one["stderr"], one["p"][1]] for one in fits]
    found = [fit.intercept, fit.slope, fit.intercept_stderr, fit.stderr, fit.pvalue]
    assert_allclose(found, np.transpose(expected), rtol=0, atol=5e-7)


@pytest.mark.parametrize(("name", "alternative"), [("tuna", "greater"), ("judges", "two-sided")])
def test_cor_test(reference, published, name, alternative):
    test = published[f"cor_test_{name}"]
    data = classic(reference, test["data"])
    result = ff.pearsonr(*(data[column] for column in data.dtype.names), alternative=alternative)
    found = [result.statistic, *result.confidence_interval()]
    assert_allclose(found, [test["r"], *test["ci95"]], rtol=0, atol=5e-8)
    assert result.pvalue == pytest.approx(test["p"], abs=5e-5)
