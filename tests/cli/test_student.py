import numpy as np
import pytest
from scipy import stats

from fastfit.cli.student import two_sided_pvalue


@pytest.mark.parametrize("dof", [1, 2, 3, 7, 30, 1000, 10**6, 10**8, 10**12])
def test_the_tail_is_scipys(dof):
    t = np.concatenate([np.geomspace(1e-6, 1e100, 300), np.linspace(-40, 40, 321)])
    expected = 2 * stats.t.sf(abs(t), dof)
    np.testing.assert_allclose(two_sided_pvalue(t, 1, dof), expected, rtol=1e-10, atol=1e-300)


def test_edges():
    t, dof = np.array([0, np.inf, np.nan, 1, 1e200, 1e-12]), np.array([5, 5, 5, 0, 1, 1])
    expected = [1, 0, np.nan, np.nan, 2e-200 / np.pi, 1 - 2e-12 / np.pi]
    np.testing.assert_allclose(two_sided_pvalue(t, 1, dof), expected, rtol=1e-13)
