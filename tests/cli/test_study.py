import json
from contextlib import contextmanager

import pytest

import fastfit as ff
from fastfit.cli import main, study


def test_the_table_gives_means_errors_and_winners(capsys):
    assert main(["bias-variance", "--seed", "1"]) == 0
    lines = capsys.readouterr().out.splitlines()
    result, rows = ff.bias_variance(rng=1), [line.split() for line in lines[3:-1]]
    models = result.restricted, result.flexible
    expected = [value[0] for scores in models for value in (scores.mean, scores.stderr)]
    assert [int(row[0]) for row in rows] == result.sizes.tolist()
    assert list(map(float, rows[0][1:5])) == pytest.approx(expected, rel=1e-5)
    assert [row[5] for row in rows] == ["restricted"] * 4 + ["flexible"] * 5
    assert "n = 35" in lines[-1]


def test_a_close_race_and_a_right_guess_are_told(capsys):
    assert main(["bias-variance", "--sizes", "34", "--seed", "1"]) == 0
    assert "(unsure)" in capsys.readouterr().out
    assert main(["bias-variance", "--sigma-guess", "1", "--repeats", "5"]) == 0
    assert "wins at every size" in capsys.readouterr().out


def test_json_and_plot(capsys, tmp_path):
    options = "--sizes 4,90 --repeats 300 --sigma 2 --sigma-guess 1.6 --metric ks --seed 3 --json"
    assert main(["bias-variance", *options.split(), "--plot", str(tmp_path / "study.png")]) == 0
    fields = json.loads(capsys.readouterr().out)
    result = ff.bias_variance([4, 90], 300, sigma=2, sigma_guess=1.6, metric="ks", rng=3)
    assert fields["flexible"]["mean"] == pytest.approx(result.flexible.mean)
    assert fields["winner"] == ["restricted", "flexible"]
    assert fields["crossover"] == ff.crossover(0.8, metric="ks")
    assert (tmp_path / "study.png").read_bytes().startswith(b"\x89PNG")


def test_the_progress_bar_fills(monkeypatch):
    left = []

    @contextmanager
    def bar(description, total):
        left.append(total)
        yield lambda amount: left.append(left[-1] - amount)

    monkeypatch.setattr(study, "progress", bar)
    assert main(["bias-variance"]) == 0
    assert len(left) > 3
    assert left[-1] == pytest.approx(0)


@pytest.mark.parametrize(
    "option", ["--sizes 3,x", "--sizes 1", "--repeats 0", "--sigma 0", "--metric l2", "--seed -1"]
)
def test_bad_options_exit_with_2(capsys, option):
    assert main(["bias-variance", *option.split()]) == 2
    assert option.split()[0][2:] in capsys.readouterr().err
