import numpy as np
import pytest
from scipy.stats import false_discovery_control

import fastfit as ff


@pytest.mark.parametrize("method", ["bh", "by"])
def test_equals_scipy_on_the_entries_that_are_not_nan(method):
    p = np.random.default_rng(0).random((30, 7)).round(2) ** 3
    p[::4, 2] = np.nan
    before, known = p.copy(), ~np.isnan(p)
    q = ff.fdr(p, method=method)
    assert np.array_equal(np.isnan(q), ~known)
    assert np.allclose(q[known], false_discovery_control(p[known], method=method), 1e-14, 0)
    assert np.array_equal(p, before, equal_nan=True)


def test_few_values_and_masks():
    assert ff.fdr([]).shape == (0,)
    assert ff.fdr(0.25) == 0.25
    masked = np.ma.array([0.25, 7.0, 0.5], mask=[False, True, False])
    assert np.array_equal(ff.fdr(masked), [0.5, np.nan, 0.5], equal_nan=True)


@pytest.mark.parametrize("bad", [-0.1, 1.5, np.inf])
def test_refuses_what_is_no_probability(bad):
    with pytest.raises(ValueError, match=f"from 0 to 1, not {bad}"):
        ff.fdr([0.5, bad])
