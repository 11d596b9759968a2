import numpy as np
import pytest
from matplotlib.figure import Figure

from fastfit import plot
from fastfit.complexity import Timings, compare

N = 10 ** np.arange(1, 6)
CROSSING = compare(Timings(N, N**2), Timings(N, 300 * N))


def test_the_ratio_and_its_crossover():
    ax = plot.comparison(CROSSING, ax=Figure().add_subplot())
    np.testing.assert_allclose(ax.lines[0].get_xydata(), np.c_[N, N / 300])
    assert ax.lines[-1].get_xdata()[0] == pytest.approx(300)
    assert ax.get_ylabel() == "time, a / b"


def test_overall_ratios_with_an_interval_that_has_no_end():
    lone = compare(Timings([1], [2]), Timings([1], [1]))
    ax = plot.comparison({r"$\bad$": CROSSING, "lone": lone}, ax=Figure().add_subplot())
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_yticklabels()] == [r"$\bad$", "lone"]
    np.testing.assert_allclose(ax.collections[1].get_offsets()[:, 0], [10 / 3, 2])
    assert np.isfinite(ax.collections[0].get_segments()).all()
