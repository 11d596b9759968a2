import numpy as np
from matplotlib.figure import Figure

from fastfit import plot
from fastfit.complexity import Timings

N = 10 ** np.arange(1, 6)


def test_scatter_band_and_law():
    timings = Timings(N, np.outer(N**2, [0.9, 1, 1.1]), parameter="$rows")
    ax = plot.growth(timings, title="$^", ax=Figure().add_subplot())
    scatter, band = ax.collections
    np.testing.assert_allclose(scatter.get_offsets()[:, 1], timings.times.ravel())
    assert set(band.get_paths()[0].vertices[:, 1]) == {*timings.best, *timings.worst}
    n, fitted = ax.lines[0].get_data()
    np.testing.assert_allclose(fitted, n**2, rtol=1e-6)
    assert (ax.get_xscale(), ax.get_yscale(), ax.get_xlabel()) == ("log", "log", "$rows")
    assert ax.get_legend().get_texts()[-1].get_text() == "n^2"
    ax.figure.draw_without_rendering()


def test_too_few_sizes_are_drawn_without_a_law():
    ax = plot.growth(Timings([0, 1, 2], [[1], [1, 2], [3]]), ax=Figure().add_subplot())
    assert (len(ax.collections[0].get_offsets()), len(ax.lines)) == (3, 0)
