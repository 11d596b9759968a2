"""Laws that every fit of pairs obeys."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import fastfit as ff


@st.composite
def batches(draw):
    """x, y and weights of shape (pairs, 3), at any offset and scale."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    x, noise = rng.standard_t(2, (2, draw(st.integers(4, 70)), 3))
    y = draw(st.floats(-3, 3)) * x + 10.0 ** draw(st.integers(-3, 1)) * noise
    offset, scale = draw(st.sampled_from([0, 1e4, -1e9])), 2.0 ** draw(st.integers(-400, 400))
    return (x + offset) * scale, y - offset, rng.uniform(0.1, 5, x.shape)


def assert_same_lines(found, expected):
    assert_allclose(found.rvalue, expected.rvalue, rtol=0, atol=1e-13)
    assert_allclose(found.stderr, expected.stderr, rtol=1e-9)
    assert_allclose(found.slope / found.stderr, expected.slope / expected.stderr, 1e-9, 1e-11)


@given(batches())
def test_batch_equals_loop_and_groups(backend, batch):
    x, y, w = batch
    whole = ff.linregress(x, y, weights=w)
    loop = [ff.linregress(x[:, k], y[:, k], weights=w[:, k]).stderr for k in range(3)]
    assert_allclose(loop, whole.stderr, rtol=1e-9)
    labels = np.arange(x.size) % 3
    assert_same_lines(ff.linregress(x.ravel(), y.ravel(), weights=w.ravel(), by=labels), whole)


@given(st.integers(0, 2**32), st.integers(-(2**62), 2**62), st.integers(-900, 900))
def test_shifting_and_scaling(backend, seed, shift, power):
    x, y = np.random.default_rng(seed).integers(-999, 999, (2, 12))
    plain, moved = ff.linregress(x, y), ff.linregress(x + shift, np.ldexp(-y, power))
    assert_allclose(moved.rvalue, -plain.rvalue, rtol=0, atol=1e-13)
    assert_allclose(np.ldexp(moved.stderr, -power), plain.stderr, rtol=1e-12)


finite = st.floats(allow_nan=False, allow_infinity=False)


@given(st.lists(st.tuples(finite, finite), min_size=2, max_size=9))
def test_r_lies_within_one_and_is_nan_only_for_a_constant(backend, points):
    x, y = np.transpose(points)
    r = ff.pearsonr(x, y).statistic
    assert np.isnan(r) if (x == x[0]).all() or (y == y[0]).all() else abs(r) <= 1
