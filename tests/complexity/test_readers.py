"""Each harness's own spelling, units and failures, and several files at once."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from fastfit.complexity import Timings, compare, load


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return path


def runs(content, **options):
    """Every time, by name and size."""
    return {
        name: {n: row[~np.isnan(row)].tolist() for n, row in zip(t.sizes, t.times, strict=True)}
        for name, t in load(write("t", content), **options).items()
    }


HYPERFINE = """command,mean,stddev,median,user,system,min,max,parameter_N
"cut -d, -f 10",0.5,0.05,0.4,0.3,0.1,0.3,0.9,10
"cut -d, -f 20",1.5,0.05,1.4,1.3,0.1,1.3,1.9,20
"""


def test_hyperfines_csv():
    assert runs(HYPERFINE) == {"cut -d, -f {N}": {10: [0.5], 20: [1.5]}}
    assert runs(HYPERFINE, size="N", time="min") == {"cut -d, -f {N}": {10: [0.3], 20: [1.3]}}
    assert load("t")["cut -d, -f {N}"].spread == approx(0.1)
    with pytest.raises(ValueError, match=r"'wall' is missing.*The fields are: .*median"):
        load("t", time="wall")
    with pytest.raises(ValueError, match="'mean' is missing"):
        runs(HYPERFINE.replace(",1.5,", ",,"))


GO = """goos: linux
pkg: example.com/a
BenchmarkSort/n=100-8    \t 4003\t  1311 ns/op\t 610.42 MB/s\t 64 B/op\t 1 allocs/op
BenchmarkSort/n=100-8    \t 4003\t  1400 ns/op\t 571.43 MB/s\t 64 B/op\t 1 allocs/op
BenchmarkSort/n=1000-8   \twhat it printed
     400\t 2.5e+04 ns/op\t 320.00 MB/s\t 0 B/op\t 0 allocs/op
PASS
ok  \texample.com/a\t1.2s
"""


def test_go():
    times = {100: approx([1311e-9, 1400e-9]), 1000: approx([25e-6])}
    for text in (GO, GO.replace("-8 ", " "), GO.replace("\n", "\r\n"), GO.replace("n=", "size-")):
        assert runs(text) == {"BenchmarkSort": times}
    assert runs(GO, time="B/op") == {"BenchmarkSort": {100: [64, 64], 1000: [0]}}
    assert load("t", time="B/op")["BenchmarkSort"].metric == "memory"
    with pytest.raises(ValueError, match="ns/op or"):
        load("t", time="MB/s")


def test_go_keeps_packages_and_processor_counts_apart():
    assert list(runs(GO + GO.replace("com/a", "com/b"))) == ["BenchmarkSort", "BenchmarkSort #2"]
    names = list(runs(GO + GO.replace("-8 ", "-4 "), size="n"))
    assert names == ["BenchmarkSort[procs=8]", "BenchmarkSort[procs=4]"]


@pytest.mark.parametrize(
    ("ending", "remark"),
    [
        ("--- FAIL: BenchmarkSort/n=5000\n--- FAIL: BenchmarkSort\n", "n = 5000"),
        ("BenchmarkSort/n=5000-8 \t--- FAIL: BenchmarkSort/n=5000-8\n", "n = 5000"),
        ("panic: index out of range\n", "package example.com/a: it failed"),
    ],
)
def test_go_failures(ending, remark):
    with pytest.warns(UserWarning, match=remark) as caught:
        runs(GO.partition("PASS")[0] + ending + "exit status 1\nFAIL\texample.com/a\t1s\n")
    assert len(caught) == 1


def test_pyperf():
    calibration = {"warmups": [[1, 9.0]]}
    processes = [calibration, {"values": [1, 3], "warmups": [[8, 9.0]]}, {"values": [4, 6]}]
    suite = [{"metadata": {"name": f"sort_{n}", "loops": 8}, "runs": processes} for n in (10, 20)]
    assert runs({"benchmarks": suite, "metadata": {"unit": "second"}}) == {
        "sort": {10: [2, 5], 20: [2, 5]}
    }
    lone = {"benchmarks": [{"runs": processes[:2]}], "metadata": {"name": "sha256", "unit": "byte"}}
    assert runs(lone, size=False) == {"sha256": {1: [1, 3]}}
    assert load("t", size=False)["sha256"].metric == "memory"
    with pytest.raises(ValueError, match="leave out time="):
        load("t", time="min")


def jmh(mode, unit, **result):
    metric = {"score": 4.0, "scoreError": "NaN", "scoreUnit": unit} | result
    return {"benchmark": "a.B.run", "mode": mode, "params": {"n": "10"}, "primaryMetric": metric}


@pytest.mark.parametrize(
    ("result", "seconds"),
    [
        (jmh("avgt", "us/op", rawData=[[1.0, 3.0], [5.0, 7.0]]), [2e-6, 6e-6]),
        (jmh("thrpt", "ops/ms", rawData=[[2.0, 4.0]]), [5e-4, 2.5e-4]),
        (jmh("thrpt", "ops/min", rawData=[]), [15]),
        (jmh("ss", "s/op", rawData=[[3.0], [5.0]]), [3, 5]),
        (jmh("sample", "ns/op", rawDataHistogram=[[[[4.0, 9]]]]), [4e-9]),
    ],
)
def test_jmh(result, seconds):
    assert runs([result]) == {"a.B.run": {10: approx(seconds)}}


def test_jmh_keeps_modes_apart():
    names = list(runs([jmh("avgt", "s/op"), jmh("thrpt", "ops/s")]))
    assert names == ["a.B.run (avgt)", "a.B.run (thrpt)"]


def test_criterions_messages():
    messages = [
        {"reason": "benchmark-complete", "id": f"sum/iter/{n}", "unit": "ns"}
        | {"throughput": [{"per_iteration": n}], "median": {"estimate": 2.0 * n}}
        for n in (10, 20)
    ]
    text = "\n".join(map(json.dumps, [*messages, {"reason": "group-complete"}]))
    assert runs(text) == {"sum/iter": {10: approx([2e-8]), 20: approx([4e-8])}}


def test_criterions_folder_is_one_run():
    for run, n, kind in [(r, n, k) for r in (1, 2) for n in (10, 20) for k in ("new", "base")]:
        place, time = f"runs/{run}/sum/{n}/{kind}", run * n if kind == "new" else 99
        write(f"{place}/benchmark.json", {"full_id": f"sum/{n}", "directory_name": f"sum/{n}"})
        write(f"{place}/estimates.json", {"median": {"point_estimate": time}, "slope": None})
    np.testing.assert_allclose(load("runs/1")["sum"].times, [[1e-8], [2e-8]])
    np.testing.assert_allclose(load("runs")["sum"].times, [[1e-8, 2e-8], [2e-8, 4e-8]])


def test_asv():
    grid = [["10", "20"], ["'a'", "'b'"]]
    results = {
        "m.Suite.time_sum": [[1.0, math.nan, 3.0, None], grid],
        "m.PeakMemSet": [[800, 900], grid[:1]],
        "m.TimeSuite.track_count": [[5, 6], grid[:1]],
        "m.time_broken": [None, []],
    }
    with pytest.warns(UserWarning, match=r"arg1=b.*arg0 = 20|time_broken: it failed") as caught:
        found = runs({"result_columns": ["result", "params", "version"], "results": results})
    assert len(caught) == 2
    assert found == {
        "m.Suite.time_sum[arg1=a]": {10: [1], 20: [3]},
        "m.Suite.time_sum[arg1=b]": {},
        "m.PeakMemSet": {10: [800], 20: [900]},
    }


@pytest.mark.parametrize(
    ("column", "factor"),
    [("elapsed", 1), ("time_ms", 1e-3), ("Time (µs)", 1e-6), ("nanoseconds", 1e-9), ("min", 1)],
)
def test_a_column_of_times_names_its_unit(column, factor):
    assert runs(f"n,{column}\n10,5\n", time=column) == {"t": {10: approx([5 * factor])}}


def test_saved_memory_stays_memory():
    Timings([1, 2], [0, 2048], metric="memory").save("peak.csv")
    timings = load("peak.csv")["peak"]
    assert (timings.metric, timings.average.tolist()) == ("memory", [0, 2048])


def test_each_file_is_one_instance():
    write("runs/1.txt", GO)
    write("runs/2.txt", GO.replace("n=1000", "n=500"))
    write("runs/.DS_Store", "")
    for timings in (load("runs"), load("runs/1.txt", "runs/2.txt")):
        expected = [[1355.5e-9] * 2, [np.nan, 25e-6], [25e-6, np.nan]]
        np.testing.assert_allclose(timings["BenchmarkSort"].times, expected)
        assert timings["BenchmarkSort"].files == 2


def test_csv_files_are_pooled_only_in_a_folder():
    text = "n,seconds,commit\n1,2,?\n2,2,?\n3,2,?\n"
    paths = [write(f"runs/{name}.csv", text.replace("?", name)) for name in ("heap1", "heap2")]
    assert list(load(*paths)) == ["heap1", "heap2"]
    assert load(path="runs")["runs"].instances.tolist() == [2, 2, 2]
    write("runs/merge.csv", text)
    assert {name: each.files for name, each in load("runs").items()} == {"heap": 2, "merge": 1}


def test_csv_files_of_one_name_in_different_places_stay_apart():
    for place, time in (("x/runs", 1), ("y/runs", 5)):
        write(f"{place}/t.csv", f"n,seconds\n1,{time}\n")
    for paths, names in (
        (["x/runs/t.csv", "y/runs/t.csv", "x/runs/t.csv"], ["x/runs/t.csv", "y/runs/t.csv"]),
        (["x/runs", "y/runs"], ["x/runs/runs", "y/runs/runs"]),
    ):
        found = {name: each.times.tolist() for name, each in load(*paths).items()}
        assert found == dict(zip(names, ([[1]], [[5]]), strict=True))


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        ("status", "ok", "timeout"),
        ("Run Status", "optimal", "Timed out"),
        ("status", "200", "504"),
        ("result", "42", "ERROR: no memory"),
        ("status", "0", "255"),
        ("status", "done", "SIGSEGV"),
        ("status", "default", "Segmentation fault"),
        ("exit_code", "0", "-9"),
        ("exit_code", "0", "201"),
        ("error", "-inf", "[Errno 12] Cannot allocate memory"),
        ("timed_out", "False", "True"),
        ("timeout", "1", "yes"),
        ("error", "None", "MemoryError"),
        ("error", "1", "diverged"),
        ("success", "1", "0"),
    ],
)
def test_a_row_that_says_it_failed_has_no_time(column, good, bad):
    rows = [f"{n},{min(n, 4)},{good if n < 4 else bad}\n" for n in range(1, 7)]
    with pytest.warns(UserWarning, match="runs failed.* at n = 4, 5, 6"):
        assert runs(f"n,seconds,{column}\n" + "".join(rows)) == {"t": {1: [1], 2: [2], 3: [3]}}


@pytest.mark.parametrize(
    "content",
    ["hello", "[1, 2]", '{"a": 1}', "<xml/>", "{", "x" * 200_000],
    ids=lambda text: text[:8],
)
def test_an_unknown_file_gets_the_formats(content):
    with pytest.raises(ValueError, match=r"(?s)the formats are.*go test -bench.*JMH"):
        runs(content)


def test_15_percent_is_found_in_a_real_export(reference):
    rng = np.random.default_rng(0)
    export = json.loads((path := reference / "timings/pytest_benchmark_pyquest.json").read_text())
    for each in export["benchmarks"]:
        each["stats"]["median"] *= 1.15 * rng.lognormal(0, 0.05)
    for old, new in zip(load(path).values(), load(write("t", export)).values(), strict=True):
        result = compare(new, old)
        assert result.faster == "b"
        assert result.overall_interval.low < 1.15 < result.overall_interval.high


def test_go_that_was_cut_off_lacks_its_last_size():
    text = "goos: linux\nBenchmarkSum/10-4 \t 9\t 5 ns/op\nBenchmarkSum/100-4 \t"
    with pytest.warns(UserWarning, match="arg0 = 100"):
        assert load(write("cut.txt", text))["BenchmarkSum"].dropped == (100,)


def test_a_column_of_units_counts():
    text = "n,time,unit\n1,500,µs\n2,40,ms\n3,2,seconds\n4,1,min\n"
    np.testing.assert_allclose(
        load(write("t.csv", text), time="time")["t"].best, [5e-4, 0.04, 2, 60]
    )
    with pytest.raises(ValueError, match=r"line 5.*ticks"):
        load(write("t.csv", text.replace("min", "ticks")), time="time")


def test_names_that_hold_the_size_tell_series_apart():
    rows = [
        f"{name}/{n},{n},{n**k}\n" for name, k in (("scan", 1), ("join", 2)) for n in (1, 2, 30)
    ]
    found = load(write("t.csv", "name,n,seconds\n" + "".join(rows)))
    assert {name: each.best.tolist() for name, each in found.items()} == {
        "t[name=scan/{n}]": [1, 2, 30],
        "t[name=join/{n}]": [1, 4, 900],
    }
