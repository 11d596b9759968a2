import mpmath
import numpy as np
import pytest
from scipy import integrate, stats

import fastfit as ff
from fastfit.backends import select
from fastfit.kernels.constants import METRICS
from fastfit.montecarlo import quadrature
from fastfit.montecarlo.quadrature import expected_scores


def crossing_distances(metric, means, deviation):
    """The kernel's score of N(mean, deviation)."""
    scores = np.ones((3, 1, np.size(means)))
    scores[0] = means
    select(0).score_fits(METRICS.index(metric), np.array([2]), float(deviation), 1.0, scores)
    return scores[0, 0]


def exact_gaps(m, s):
    """By the schoolbook formula, in enough digits to bear its cancellation."""
    with mpmath.workdps(400):
        m, s = mpmath.mpf(m), mpmath.mpf(s)
        root = s * mpmath.sqrt(m * m + 2 * (s * s - 1) * mpmath.log(s))
        crossings = [m / 2] if s == 1 else [(m + side * root) / (1 - s * s) for side in (1, -1)]
        return [float(abs(mpmath.ncdf(x) - mpmath.ncdf(x, m, s))) for x in crossings]


@pytest.mark.parametrize("m", [0, 1e-9, -0.01, 0.7, -5])
@pytest.mark.parametrize(
    "s", [1e-99, 1e-6, 0.5, 1 - 1e-9, 1 - 2**-53, 1, 1 + 2**-52, 1.001, 3, 1e99]
)
def test_closed_forms_also_for_nearly_equal_deviations(backend, m, s):
    gaps = exact_gaps(m, s)
    for metric, expected in (("l1", 2 * sum(gaps)), ("ks", max(gaps))):
        assert abs(crossing_distances(metric, m, s)[0] - expected) < 1e-15


@pytest.mark.parametrize(("m", "s"), [(0.3, 0.8), (-1, 2), (0.5, 1), (0, 0.2)])
def test_closed_forms_follow_the_definitions(m, s):
    x = np.linspace(-20, 20, 400_001)
    l1 = np.trapezoid(np.abs(stats.norm.pdf(x) - stats.norm.pdf(x, m, s)), x)
    ks = np.abs(stats.norm.cdf(x) - stats.norm.cdf(x, m, s)).max()
    assert crossing_distances("l1", m, s) == pytest.approx(l1, abs=1e-8)
    assert crossing_distances("ks", m, s) == pytest.approx(ks, abs=1e-8)


@pytest.mark.parametrize(
    ("n", "expected"),
    {
        3: (0.0246388, 0.0394895),
        5: (0.0198131, 0.0281315),
        10: (0.0149423, 0.0188172),
        20: (0.0116090, 0.0129739),
        50: (0.0089110, 0.0080887),
        100: (0.0077600, 0.0056931),
        200: (0.0070986, 0.0040164),
        500: (0.0066638, 0.0025367),
        1000: (0.0065113, 0.0017929),
    }.items(),
)
def test_expected_grid_scores_of_the_default_study(backend, n, expected):
    assert expected_scores(n, 0.9, "grid") == pytest.approx(expected, abs=2e-7)


@pytest.mark.parametrize("metric", ["l1", "ks"])
@pytest.mark.parametrize("n", [2, 35])
def test_expected_scores_against_adaptive_quadrature(backend, metric, n):
    z, law = np.linspace(0, 8, 4001), stats.chi(n - 1, scale=(n - 1) ** -0.5)
    weights = 2 * stats.norm.pdf(z)

    def given(s):
        return integrate.simpson(crossing_distances(metric, z / n**0.5, s) * weights, x=z)

    flexible = integrate.quad(lambda s: given(s) * law.pdf(s), 0, 8, points=[1], epsabs=1e-9)[0]
    assert expected_scores(n, 0.9, metric) == pytest.approx((given(0.9), flexible), abs=1e-7)


@pytest.mark.parametrize("metric", ["grid", "l1", "ks"])
def test_a_finer_rule_changes_nothing(metric, monkeypatch):
    cases = [(n, guess, metric) for n in (2, 3, 8, 34, 1000, 10**8) for guess in (0.01, 0.999, 5)]
    found = [expected_scores(*case) for case in cases]
    monkeypatch.setitem(quadrature._NODES, metric, 150)
    np.testing.assert_allclose(found, [expected_scores(*case) for case in cases], rtol=0, atol=1e-7)


def test_the_default_crossover():
    assert ff.crossover() == ff.crossover(4.5, sigma=5) == 35
    assert ff.crossover(1) is ff.crossover(0.3, sigma=0.3, metric="ks") is None


@pytest.mark.parametrize("metric", ["grid", "l1", "ks"])
@pytest.mark.parametrize("guess", [1e-50, 0.3, 0.5, 0.8, 0.99, 1.001, 1.1, 1.5, 3, 1e50])
def test_the_crossover_is_the_first_win(metric, guess):
    found = ff.crossover(guess, metric=metric)
    for n in {*range(2, 8), max(found - 1, 2), found, found + 1, 3 * found}:
        restricted, flexible = expected_scores(n, guess, metric)
        assert (flexible < restricted) == (n >= found)


@pytest.mark.parametrize("error", [2.0**-16, -(2.0**-20), 2.0**-52])
def test_a_nearly_right_guess_loses_very_late(error):
    assert ff.crossover(1 + error) * error**2 == pytest.approx(ff.crossover(1.0001) / 1e8, rel=1e-3)


@pytest.mark.parametrize("options", [{"sigma_guess": 0}, {"sigma": np.inf}, {"metric": "KS"}])
def test_bad_arguments_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ff.crossover(**options)
