import io

import numpy as np
import pytest
from matplotlib.figure import Figure

import fastfit as ff
from fastfit import plot


def drawn(*arguments, **options):
    result = ff.bias_variance(*arguments, rng=0, **options)
    figure = plot.bias_variance(result, figure=Figure())
    figure.draw_without_rendering()
    return result, figure.axes


def test_a_panel_per_size_and_the_crossover():
    result, (*panels, summary) = drawn()
    assert panels[0].get_subplotspec().get_geometry()[:2] == (3, 3)
    assert [ax.get_title() for ax in panels] == [f"n = {n:,}" for n in result.sizes]
    for row, ax in enumerate(panels):
        means = [result.restricted.mean[row], result.flexible.mean[row]]
        assert [line.get_xdata()[0] for line in ax.lines] == means
        areas = [patch.get_data().values @ np.diff(patch.get_data().edges) for patch in ax.patches]
        assert areas == pytest.approx([1, 1], abs=0.01)
    assert summary.lines[-1].get_xdata()[0] == 35
    np.testing.assert_array_equal(summary.lines[1].get_ydata(), result.flexible.mean)


def test_scores_that_were_not_kept_are_drawn_again():
    kept, dropped = (drawn([5], 200, keep=keep)[1][0].patches[1] for keep in (True, False))
    np.testing.assert_array_equal(kept.get_data().values, dropped.get_data().values)


def test_many_sizes_one_repeat_and_no_crossover():
    _, (*panels, summary) = drawn(range(60, 1, -1), 1, sigma_guess=1, metric="ks")
    assert (len(panels), panels[0].get_title(), panels[-1].get_title()) == (25, "n = 2", "n = 60")
    assert not any("crossover" in text.get_text() for text in summary.get_legend().get_texts())


def test_another_result_is_refused():
    with pytest.raises(TypeError, match="bias_variance"):
        plot.bias_variance(ff.linregress([1, 2, 3], [1, 3, 2]))


def test_a_simulation_has_a_panel_per_figure_and_condition():
    study = ff.simulate(
        {"_mean": np.mean, "$max$": np.max},
        lambda generator, shape, top, law: law(generator, 0, top, shape),
        [9, 3],
        50,
        truth=0,
        conditions={"top": [1, 5], "law": [np.random.Generator.uniform]},
        tests={"first": lambda x, axis: x[:, 0] / 5},
    )
    figure = plot.simulation(study, figure=Figure())
    figure.draw_without_rendering()
    panels = np.reshape(figure.axes, (3, 2))
    assert [ax.get_ylabel() for ax in panels[:, 0]] == ["bias", "mse", "rejection rate"]
    assert panels[0, 1].get_title() == "top = 5, law = uniform"
    assert [text.get_text() for text in panels[0, 1].get_legend().get_texts()] == list(study)
    expected = [[3, 9], study["$max$"].mse[1, 0, ::-1]]
    np.testing.assert_array_equal(panels[1, 1].lines[1].get_data(), expected)
    with pytest.raises(TypeError, match="simulate"):
        plot.simulation(study["first"])


def test_a_study_is_drawn_with_any_text_and_without_any_value():
    study = ff.simulate(
        {"never": lambda x: np.nan},
        lambda generator, shape, cost: generator.random(shape),
        [3, 9],
        5,
        truth=0,
        conditions={"cost": [r"$\q$"]},
    )
    figure = plot.simulation(study, figure=Figure(layout="constrained"))
    figure.savefig(io.BytesIO())
    assert figure.axes[0].get_title() == r"cost = $\q$"
    assert figure.axes[1].get_yscale() == "linear"
