import json
from pathlib import Path

import numpy as np
import pytest

from fastfit.cli import main
from fastfit.complexity import Timings

N = 10 ** np.arange(1, 8)
GATE = ["compare", "base", "new", "--fail-above", "5%"]


@pytest.fixture
def export(cli):
    """Writes pytest-benchmark's JSON: a number is a test without a size, a sequence one with."""
    rng = np.random.default_rng(0)

    def export(path, tests, noise=0.01, iqr=0.02):
        rows = []
        for name, times in tests.items():
            sizes = [{"n": n} for n in N.tolist()] if np.ndim(times) else [None]
            for params, time in zip(sizes, np.atleast_1d(times).tolist(), strict=False):
                stats = {"median": time * rng.lognormal(0, noise), "iqr": iqr * time}
                rows.append({"fullname": f"t.py::{name}", "params": params, "stats": stats})
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(json.dumps({"benchmarks": rows}))

    return export


@pytest.mark.parametrize(
    ("new", "status", "text"),
    [
        ({"f": N, "g": 1}, 0, "passed"),
        ({"f": N / 2, "g": 1, "h": 1}, 0, "faster"),
        ({"f": 1.15 * N, "g": 1}, 1, "slower; over the limit"),
        ({"f": N, "g": 1.3}, 1, "slower; over the limit"),
        ({"f": N**1.2 / 10, "g": 1}, 1, "slower at size 10000000; crosses near size"),
        ({"f": N}, 2, "g: it is missing in NEW"),
        ({"f": N[:-1], "g": 1}, 2, "n = 10000000"),
        ({"f": 2 * N}, 1, "g: it is missing in NEW"),
        ({"f": N * [1, 1, 1, 4, 1, 1, 1], "g": 1}, 2, "too noisy"),
    ],
)
def test_the_gate(export, capsys, new, status, text):
    export("base", {"f": N, "g": 1})
    export("new", new)
    assert main(GATE) == status
    printed = "".join(capsys.readouterr())
    assert text in printed
    assert ("passed" in printed) == (status == 0)
    assert main([*GATE, "--json"]) == status
    assert json.loads(capsys.readouterr().out)["passed"] == (status == 0)
    assert main(GATE[:3]) == 0


def test_repeated_runs_resolve_a_small_change_that_the_limit_allows(cli, export):
    for run in range(6):
        export(f"base/{run}.json", {"f": N, "g": 1}, noise=0.003)
        export(f"new/{run}.json", {"f": 1.02 * N, "g": 1.02}, noise=0.003)
    report = cli.json(*GATE)
    assert report["passed"]
    for row in [*report["benchmarks"].values(), report["geometric_mean"]["time"]]:
        assert row["verdict"] == "slower"
        assert 1 < row["overall_interval"][0] < 1.02 < row["overall_interval"][1] < 1.04
    assert main([*GATE[:-1], "1%"]) == 1


def test_a_lone_time_is_no_evidence(export, capsys):
    export("base", {"g": 1}, iqr=0)
    export("new", {"g": 9}, iqr=0)
    assert main(GATE) == 2
    assert "cannot tell" in (out := capsys.readouterr().out)
    assert "five times or more" in out


def test_a_failed_run_is_named_and_can_be_set_aside(cli, capsys):
    for side, code in [("base", 0), ("new", 1)]:
        results = [
            {"command": name, "times": [1, 1.01, 0.99], "exit_codes": [0, 0, code * (name == "b")]}
            for name in "ab"
        ]
        Path(side).write_text(json.dumps({"results": results}))
    assert main(GATE) == 2
    assert "b: runs failed" in capsys.readouterr().err
    assert "passed" in cli.text(*GATE, "--skip", "b")
    assert "passed" in cli.text(*GATE, "--only", "a")
    assert "matches none of: a, b" in cli.error(*GATE, "--skip", "c")


def test_csv_files_pair_up_and_memory_has_its_words(cli):
    Timings(N, 8 * N, metric="memory").save("before.csv")
    Timings(N, 4 * N, metric="memory").save("after.csv")
    assert "smaller" in cli.text("compare", "before.csv", "after.csv")
    Timings(N, N).save("time.csv")
    assert "no benchmark has times under one name" in cli.error("compare", "before.csv", "time.csv")


def test_a_variant_keeps_its_name_when_another_goes(cli, capsys):
    lines = [f"BenchmarkA/k={k}/n={n} 9 {k * n} ns/op" for k in (1, 2) for n in N]
    Path("base").write_text("\n".join(lines))
    Path("new").write_text("\n".join(lines[len(N) :]))
    main(["compare", "base", "new", "--json"])
    rows = json.loads(capsys.readouterr().out)["benchmarks"]
    assert rows["BenchmarkA[k=1]"]["verdict"] == "missing"
    assert rows["BenchmarkA[k=2]"]["overall"] == 1


def test_names_stay_text(cli, export):
    tests = {"a|b`<i>@me\n$\\frac$": N, "g": 1}
    export("base", tests)
    export("new", tests)
    lines = cli.text(*GATE, "--markdown", "--plot", "p.svg").splitlines()
    assert lines[2].startswith(r"| `` a\|b`<i>@me\n$\frac$ `` | ")
    assert r"$\frac$" in Path("p.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "text"),
    [
        (["--fail-above", "0.05"], "such as 5%"),
        (["--json", "--markdown"], "give one"),
        (["--size", "m"], "those are: n"),
        (["--plot", "photo.png"], "--force"),
    ],
)
def test_refusals(cli, export, options, text):
    export("base", {"f": N})
    Path("photo.png").write_text("mine")
    assert text in cli.error("compare", "base", "base", *options)


def test_csv_files_of_other_names_are_other_benchmarks(cli, capsys):
    for side, factor in (("base", 1), ("new", 2)):
        Path(side).mkdir()
        Timings(N, 1e-9 * factor * N).save(f"{side}/scan.csv")
        Timings(N, 1e-9 / factor * N).save(f"{side}/sum.csv")
    assert main([*GATE, "--json"]) == 1
    rows = json.loads(capsys.readouterr().out)["benchmarks"]
    assert {name: row["overall"] for name, row in rows.items()} == pytest.approx(
        {"scan": 2, "sum": 0.5}
    )


def test_a_failure_in_the_base_is_named(cli, capsys):
    for side, time in (("base", ""), ("new", "1")):
        Path(side).mkdir()
        Path(side, "mended.csv").write_text(f"n,seconds\n1,{time}\n")
        Timings(N, N).save(f"{side}/sum.csv")
    assert main(GATE) == 0
    assert "failed in BASE" in capsys.readouterr().out


def test_times_of_zero_beside_clear_ones_are_no_evidence(cli, capsys):
    Timings(N, N).save("whole")
    Timings(N, N * (N[-1] > N)).save("crashed")
    for files in (["whole", "crashed"], ["crashed", "whole"]):
        assert main(["compare", *files, "--fail-above", "5%"]) == 2
        assert "above 0 at size 10000000" in capsys.readouterr().err
    assert main(["growth", "crashed", "--at-most", "n"]) == 2
    assert "10000000, is 0" in capsys.readouterr().err
