"""The plots of fits, PCA and LDA, read back from their axes."""

import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib import dates
from matplotlib.collections import PathCollection, QuadMesh
from matplotlib.figure import Figure

import fastfit as ff
from fastfit import plot

X = np.linspace(1, 9, 40)
Y = 2 * X + 3 + np.sin(7 * X)


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.add_subplot()
    figure.savefig(io.BytesIO(), format="png", dpi=20)  # whatever was drawn must also render


def dots(ax):
    return [each.get_offsets() for each in ax.collections if isinstance(each, PathCollection)]


def names(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_the_band_is_statsmodels(ax, backend):
    assert plot.fit(ff.linregress(X, Y), X, Y, confidence_level=0.9, ax=ax) is ax
    grid, curve = ax.lines[0].get_data()
    expected = sm.OLS(Y, sm.add_constant(X)).fit().get_prediction(sm.add_constant(grid))
    assert curve == pytest.approx(expected.predicted_mean)
    outline = ax.collections[-1].get_paths()[0].vertices
    band = [np.unique(outline[outline[:, 0] == at, 1]) for at in grid]
    assert np.array(band) == pytest.approx(expected.conf_int(alpha=0.1))
    assert np.array_equal(dots(ax)[0], np.c_[X, Y])


@pytest.mark.parametrize(("law", "scale"), [("expfit", "linear"), ("powerfit", "log")])
def test_growth_laws_are_straight_on_their_axes(ax, law, scale):
    y = np.r_[-1, Y[1:]]
    plot.fit(getattr(ff, law)(X, y, nonpositive="omit"), X, y, ax=ax)
    assert (ax.get_xscale(), ax.get_yscale()) == (scale, "log")
    drawn = ax.transScale.transform(ax.lines[0].get_xydata())
    assert abs(np.corrcoef(drawn.T)[0, 1]) == pytest.approx(1, abs=1e-12)
    assert ax.lines[0].get_xdata()[0] == pytest.approx(X[1])


def test_many_points_become_a_density(ax):
    x, y = np.exp(np.random.default_rng(0).normal(size=(2, 600_000)))
    y[::3] = np.nan
    plot.fit(ff.powerfit(x, y, nan_policy="omit"), x, y, ax=ax)
    (mesh,) = (each for each in ax.collections if isinstance(each, QuadMesh))
    assert (mesh.get_array().sum(), dots(ax)) == (400_000, [])


def test_dates_and_named_columns(ax):
    days = pd.Series(pd.date_range("2024-01-01", periods=40, tz="Asia/Tokyo"), name="$day_{$")
    plot.fit(ff.linregress(days, Y, time_unit="D"), days, pd.Series(Y, name="y"), ax=ax)
    grid, curve = ax.lines[0].get_data()
    assert dates.num2date(grid[0]) == days[0]
    assert curve[[0, -1]] == pytest.approx(np.polyval(np.polyfit(range(40), Y, 1), [0, 39]))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("$day_{$", "y")


def test_masked_points_are_not_drawn(ax):
    y = np.ma.masked_where(X > 8, Y)
    plot.fit(ff.linregress(X, y), X, y, ax=ax)
    assert ax.lines[0].get_xdata()[-1] == X[X <= 8][-1]


def test_each_group_gets_its_own_line(ax):
    by = np.where(X < 5, "_low", "$high^$")
    plot.fit(ff.linregress(X, Y, by=by), X, Y, by=by, ax=ax)
    assert names(ax) == ["$high^$", "_low"]
    for line, rows in zip(ax.lines, (X >= 5, X < 5), strict=True):
        grid, curve = line.get_data()
        assert (grid[0], grid[-1]) == (X[rows][0], X[rows][-1])
        assert curve == pytest.approx(np.polyval(np.polyfit(X[rows], Y[rows], 1), grid))


def test_only_the_largest_groups_get_a_colour(ax):
    by = np.repeat(np.arange(15), np.arange(15) + 3)
    x = np.arange(len(by))
    plot.fit(ff.linregress(x, np.sin(x), by=by), x, np.sin(x), by=by, ax=ax)
    assert names(ax) == ["(others)", *map(str, range(5, 15))]
    assert sum(map(len, dots(ax))) == len(x)


def test_mistakes():
    with pytest.raises(TypeError, match=r"plot\.fit\(result, x, y\)"):
        plot.fit(X, Y, None)
    with pytest.raises(ValueError, match="same length"):
        plot.fit(ff.linregress(X, Y), X, Y[1:])
    with pytest.raises(ValueError, match="by must be given"):
        plot.fit(ff.linregress(X, Y, by=X > 3), X, Y)
    with pytest.raises(ValueError, match="batch"):
        plot.fit(ff.linregress(X, np.c_[Y, Y]), X, Y)
    with pytest.raises(TypeError, match=r"fastfit\.pca"):
        plot.pca(X)


@pytest.fixture
def table():
    classes = np.arange(60) % 3
    return np.random.default_rng(0).normal(size=(60, 4)) + np.eye(4)[classes] * 3, classes


def test_scree(ax, table):
    plot.pca(ff.pca(table[0]), ax=ax)
    variances = np.linalg.eigvalsh(np.cov(table[0].T))[::-1]
    assert [bar.get_height() for bar in ax.patches] == pytest.approx(variances / variances.sum())
    assert ax.lines[0].get_ydata()[-1] == pytest.approx(1)


def test_pca_scores(ax, table):
    result = ff.pca(table[0])
    plot.pca(result, table[0], ax=ax)
    assert np.array_equal(dots(ax)[0], result.transform(table[0])[:, :2])


def test_lda_by_class(ax, table):
    rows, classes = table
    result = ff.lda(rows, classes)
    plot.lda(result, rows, classes, ax=ax)
    assert names(ax) == ["0", "1", "2"]
    assert np.array_equal(dots(ax)[2], result.transform(rows)[classes == 2])


def test_two_classes_give_histograms(ax, table):
    rows, classes = table[0], table[1] == 0
    plot.lda(ff.lda(rows, classes), rows, classes, ax=ax)
    assert [steps.get_data().values.sum() for steps in ax.patches] == [40, 20]


@pytest.mark.parametrize(
    ("dtype", "start", "tick", "title"),
    [
        ("int64", 17 * 10**17, 1, "minus 1700000000000000000"),
        ("uint64", 2**63 + 2**62, 1, f"minus {2**63 + 2**62}"),
        ("datetime64[ns]", 17 * 10**17, 1e-9, "minus 2023-11-14T22:13:20.000000000"),
    ],
)
def test_values_that_float64_cannot_tell_apart_are_drawn_apart(ax, dtype, start, tick, title):
    steps = np.arange(40) * 3
    x = np.array([start + int(step) for step in steps], "u8").astype(dtype)
    plot.fit(ff.linregress(x, Y), x, Y, ax=ax)
    grid, curve = ax.lines[0].get_data()
    assert ax.get_xlabel() == title
    assert np.array_equal(dots(ax)[0], np.c_[steps * tick, Y])
    assert curve == pytest.approx(np.polyval(np.polyfit(steps, Y, 1), grid / tick))


@pytest.mark.parametrize("by", [None, np.arange(40) % 2])
def test_a_line_runs_through_heights_that_float64_cannot_tell_apart(ax, by):
    y = (3 * Y).astype(np.int64)
    plot.fit(ff.linregress(X, y + 10**18, by=by), X, y + 10**18, by=by, ax=ax)
    grid, curve = ax.lines[0].get_data()
    rows = slice(None) if by is None else by == 0
    assert ax.get_ylabel() == f"minus {10**18}"
    assert curve == pytest.approx(np.polyval(np.polyfit(X[rows], y[rows], 1), grid))


def test_a_law_keeps_its_logarithmic_axis_for_close_heights(ax):
    plot.fit(ff.expfit(X, Y + 1e12), X, Y + 1e12, ax=ax)
    assert (ax.get_yscale(), ax.get_ylabel()) == ("log", "")


def test_an_anchor_is_named_at_the_end_of_its_type(ax):
    x = np.uint64(2**64 - 1) - np.arange(40, dtype=np.uint64)
    plot.fit(ff.linregress(x, Y), x, Y, ax=ax)
    assert ax.get_xlabel() == f"minus {2**64}"


def test_a_line_spans_close_long_doubles(ax):
    step = 2 * np.finfo(np.longdouble).eps
    x = 1 + step * np.arange(40)
    plot.fit(ff.linregress(x, Y), x, Y, ax=ax)
    assert ax.lines[0].get_xdata()[[0, -1]].tolist() == [0, 39 * step]


def test_labels_that_disagree_are_refused(table):
    x, y, rows = pd.Series(X), pd.Series(Y), pd.DataFrame(table[0])
    classes = pd.Series(table[1])
    for draw in (
        lambda: plot.fit(ff.linregress(x, y), x, y[::-1]),
        lambda: plot.fit(ff.linregress(x, y, by=x > 5), x, y, by=(x > 5)[::-1]),
        lambda: plot.pca(ff.pca(rows), rows, by=classes[::-1]),
        lambda: plot.lda(ff.lda(rows, classes), rows, classes[::-1]),
    ):
        with pytest.raises(ValueError, match=r"align.*to_numpy"):
            draw()


def test_rows_without_a_label_are_grey(ax, table):
    by = [None, *table[1][1:]]
    plot.pca(ff.pca(table[0]), table[0], by=by, ax=ax)
    assert (names(ax), len(dots(ax)[0])) == (["(others)", "0", "1", "2"], 1)


def test_decimals_keep_their_digits(ax):
    steps = np.arange(40) * 3
    x = [Decimal(10**20) + Decimal(int(step)) / 4 for step in steps]
    plot.fit(ff.linregress(x, Y), x, Y, ax=ax)
    grid, curve = ax.lines[0].get_data()
    assert np.array_equal(dots(ax)[0], np.c_[steps / 4, Y])
    assert curve == pytest.approx(np.polyval(np.polyfit(steps / 4, Y, 1), grid))


def test_another_kind_of_x_is_refused():
    days = pd.date_range("2024", periods=40)
    for fitted, drawn in ((X, days), (days, days - days[0]), (days.tz_localize("UTC"), days)):
        with pytest.raises(TypeError, match="the fit was made with"):
            plot.fit(ff.linregress(fitted, Y), drawn, Y)


@pytest.mark.parametrize(
    ("fit", "y", "start", "end"),
    [
        (ff.linregress, 2 * X - 3, "y = (2 ± ", ") x - 3, r = 1"),
        (lambda x, y: ff.polyreg(x, y, 2), 1 + 2 * X - X**2, "y = 1 + 2 x - 1 x^2", ", r = 1"),
        (ff.expfit, 3 * 2**-X, "y = 3 · 2^((-1 ± ", ") x), r of logs = -1"),
        (lambda x, y: ff.powerfit(x, y, offset=True), 9 - X**2, "y = -1 · x^(2 ± ", ") + 9"),
        (lambda x, y: ff.curve_fit(lambda x, top: top / x, x, y), 4 / X, "top = 4 ± ", ""),
    ],
)
def test_the_legend_has_the_equation_and_every_point_is_drawn(ax, fit, y, start, end):
    result = fit(X, y)
    plot.fit(result, X, y, ax=ax)
    assert names(ax)[0].startswith(start)
    assert names(ax)[0].endswith(end)
    assert np.array_equal(dots(ax)[0], np.c_[X, y])
    assert ax.lines[0].get_ydata() == pytest.approx(result.predict(ax.lines[0].get_xdata()))
