"""The kernels around the Monte Carlo draws, at every small length and on hard values."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

LENGTHS = [*range(1, 19), 300]
exact = np.vectorize(Fraction)


def hard_values(kind, shape):
    values = np.random.default_rng(shape).exponential(size=shape)
    values[..., 0] *= 1e15 if kind == "outlier" else 1
    return np.full(shape, 0.1) if kind == "constant" else values + 1e15 * (kind == "offset")


@pytest.mark.parametrize("kind", ["plain", "offset", "outlier", "constant"])
@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_tallies(kernels, kind, unit):
    for n in LENGTHS:
        values, out = unit * hard_values(kind, (1, 2, n + 1)), np.empty((6, 1, 2))
        kernels.tally_values(values[:, :, :n], out)
        size, mean, scale, *moments = out[:, 0, 1]
        series = exact(values[0, 1, :n])
        gaps = (series - series.mean()) / Fraction(scale)
        assert size == n
        assert abs(mean - series.mean()) <= 4e-16 * max(scale, mean)
        assert_allclose(moments, [float((gaps**k).mean()) for k in (2, 3, 4)], 1e-13, 1e-15)
        assert kind != "constant" or (mean, *moments) == (0.1 * unit, 0, 0, 0)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_one_value_that_is_not_finite_is_found_anywhere(kernels, bad):
    for place in range(11):
        values, out = -np.arange(11.0), np.empty((6, 1, 1))
        assert kernels.largest_magnitude(values[: place + 1]) == place
        values[place] = bad
        kernels.tally_values(values[None, None], out)
        assert np.isnan([kernels.largest_magnitude(values), *out.ravel()[1:]]).all()


@pytest.mark.parametrize("exponent", [-541, 0, 1543])
def test_rescaling_is_exact_over_the_whole_range(kernels, exponent):
    for n in LENGTHS:
        out = np.full(n + 1, 7.0)
        values = np.ldexp(np.arange(float(n)), 470 - exponent)
        kernels.rescale_values(values, exponent, 2.0**471, 2.0**470, 2.0**-470, out[:-1])
        assert_array_equal(out, [*range(-3, n - 3), 7])


def centred_sums(pairs):
    x, y = exact(pairs)
    dx, dy = x - x.mean(), y - y.mean()
    return [x.mean(), y.mean(), *(float((a * b).sum()) for a, b in ((dx, dx), (dy, dy), (dx, dy)))]


@pytest.mark.parametrize("kind", ["plain", "offset", "outlier", "constant"])
def test_centred_sums_with_and_without_a_pair(kernels, kind):
    for n in LENGTHS[3:]:
        pairs, sums, left = hard_values(kind, (2, n)), np.empty((8, 1)), np.empty((8, n))
        kernels.centre_pairs(pairs, sums)
        lost = kernels.leave_each_out(pairs, sums, left)
        assert lost == (left[5:7] < sums[5:7] / 64).any() >= (kind == "outlier")
        spread = np.sqrt(sums[5:7].max())
        for found, kept in ((sums[:, 0], pairs), (left[:, -1], pairs[:, :-1])):
            mx, my, *products = centred_sums(kept)
            assert found[0] == kept.shape[1]
            assert (abs(exact(found[1:3]) + exact(found[3:5]) - [mx, my]) <= 1e-15 * spread).all()
            assert_allclose(found[5:], products, rtol=0, atol=2e-15 * spread**2)


def test_tails_are_counted_after_clipping(kernels):
    for n in LENGTHS:
        values, out = np.arange(n + 1) % 7 / 2 - 1.5, np.empty(2)
        clipped = np.append(values[:-1].clip(-1, 1), values[-1])
        kernels.count_tails(values[:-1], 0.0, 1.0, out)
        assert_array_equal(values, clipped)
        assert out.tolist() == [n, np.count_nonzero(clipped[:-1] >= 0)]
