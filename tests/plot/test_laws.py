import numpy as np
import pytest
from matplotlib.figure import Figure

from fastfit import plot
from fastfit.complexity import Timings, fit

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


def test_several_series_at_a_case():
    mixed = Timings(N, np.outer(N, [1, 2]), metric="memory")
    series = {"_a$": mixed, 2: Timings([1, 2], [0, 5], metric="memory")}
    for case, factor in [("best", 1), ("worst", 2)]:
        ax = plot.growth(series, case=case, ax=Figure().add_subplot())
        names = [text.get_text() for text in ax.get_legend().get_texts()]
        assert (names[0][:7], names[0].rpartition(", ")[2]) == ("_a$: n ", f"{case} case")
        assert (names[1], ax.get_ylabel()) == ("2", "bytes")
        n, fitted = ax.lines[0].get_data()
        np.testing.assert_allclose(fitted, factor * n)
    ax.figure.draw_without_rendering()


def test_an_exponential_is_straight():
    n = np.arange(10, 20)
    ax = plot.growth(Timings(n, 2.0**n), ax=Figure().add_subplot())
    assert (ax.get_xscale(), ax.get_yscale()) == ("linear", "log")
    drawn = ax.transScale.transform(ax.lines[0].get_xydata())
    assert np.corrcoef(drawn.T)[0, 1] == pytest.approx(1, abs=1e-6)


def test_no_memory_at_all_is_drawn():
    ax = plot.growth(Timings(N, 0 * N, metric="memory"), ax=Figure().add_subplot())
    ax.figure.draw_without_rendering()
    assert ax.get_yscale() == "linear"


def test_what_does_not_belong_together_is_refused():
    line = Timings(N, N)
    with pytest.raises(ValueError, match="mixes time and memory"):
        plot.growth({"a": line, "b": Timings(N, N, metric="memory")})
    with pytest.raises(ValueError, match="of one Timings"):
        plot.growth({"a": line}, fit(line))
    with pytest.raises(ValueError, match="its own case"):
        plot.growth(line, fit(line), case="best")
    with pytest.raises(TypeError, match="or a dict"):
        plot.growth([line, line])
