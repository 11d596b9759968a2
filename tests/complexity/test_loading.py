import json

import pytest

from fastfit.complexity import assert_at_most, fit, load


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / "t").write_bytes(text.encode() if isinstance(text, str) else text)
        return {
            name: dict(zip(each.sizes.tolist(), each.average.tolist(), strict=True))
            for name, each in load(tmp_path / "t", **options).items()
        }

    return read


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffn,seconds\r\n10,0.5\r\n2000,1.25\r\n",
        "n;seconds\r10;0,5\r2000;1,250\r",
        "Times, in seconds\n\n N \t Seconds \n10\t5e-1\n\n2000.0\t1.25\n\t\n",
        'seconds,n,remark\n"0.5","10",first\n1.25,2000,\n',
        ",n,seconds,\n0,10,0.5,\n,n,seconds,\n1,2000,1.25,\n",
    ],
)
def test_csv_as_people_save_it(read, text):
    assert read(text) == {"t": {10: 0.5, 2000: 1.25}}


def test_missing_cells_are_named(read):
    with pytest.warns(UserWarning, match="n = 2$|line 4") as caught:
        assert read("n,seconds\n1,2\n2,NA\n,3\n3 rows in all,\n") == {"t": {1: 2}}
    assert len(caught) == 2


def test_labelled_rows_are_not_pooled(read):
    rows = [f"{n},{name},{k * n}" for name, k in [("a", 1), ("b", 2)] for n in (1, 2, 3)]
    assert read("\n".join(["items,method,seconds", *rows]), size="items") == {
        "t[method=a]": {1: 1, 2: 2, 3: 3},
        "t[method=b]": {1: 2, 2: 4, 3: 6},
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header"),
        ("n,seconds\n", "no timings"),
        ("size,seconds\n1,2", "--size"),
        ("n,seconds,seconds\n1,2,3", "one column called 'seconds'"),
        ("n;seconds\n1.000;2", "line 2.*thousands"),
        ('n,seconds\n1,"1,200"', "line 2.*comma"),
        ("n,seconds\n1,0,5", "line 2 has 3 cells"),
        ("n,seconds\n\n1,2 ms", "line 3.*'2 ms'"),
        ("n,seconds\n1,-1", "not negative"),
        ("n,seconds".encode("utf-16"), "save the file as UTF-8"),
        ('{"benchmarks": [', "broken JSON"),
        ({"other": 1}, "(?s)the formats are.*pytest-benchmark.*asv"),
        ({"benchmarks": [{"stats": {}}]}, "fullname"),
        ({"benchmarks": [{"name": "A/1", "real_time": 1}, 7]}, "benchmark 2: the field 'name'"),
        ({"benchmarks": [{"name": "A/1", "real_time": 1, "time_unit": "h"}]}, "A/1.*'time_unit'"),
        ({"results": [{"command": "ls", "times": [1]}]}, "no benchmark has a numeric parameter"),
    ],
)
def test_the_cause_is_named(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize("time", [None, "fast", "0.5", True, [1], float("nan"), -1, 10**301])
def test_a_bad_time_names_benchmark_and_field(read, time):
    for field, export in {
        "times": {"results": [{"command": "A/1", "times": [1, time]}]},
        "mean": {"results": [{"command": "A/1", "mean": time}]},
        "median": {"benchmarks": [{"fullname": "A/1", "stats": {"median": time}}]},
        "real_time": {"benchmarks": [{"name": "A/1", "real_time": time}]},
    }.items():
        with pytest.raises(ValueError, match=f"A/1: the field '{field}' holds"):
            read(export)


def google(*rows):
    fields = ("name", "real_time", "family_index")
    return {"benchmarks": [dict(zip(fields, row, strict=False), time_unit="s") for row in rows]}


def pytest_benchmark(*params):
    return {
        "benchmarks": [
            {"fullname": f"t.py::f[p{i}]", "param": f"p{i}", "params": p, "stats": {"median": i}}
            for i, p in enumerate(params, 1)
        ]
    }


def test_sizes_with_a_suffix(read):
    rows = google(("A/512", 1), ("A/1.5k", 2), ("A/2M_mean", 3), ("A/2M_stddev", 9), ("A_RMS", 9))
    assert read(rows) == {"A": {512: 1, 1536: 2, 2**21: 3}}
    assert read(pytest_benchmark({"n": "1K"}, {"n": "1MiB"})) == {"f": {1000: 1, 2**20: 2}}


@pytest.mark.parametrize(
    "spelled",
    [
        lambda n: f"UNSERIALIZABLE[np.int64({n})]",
        lambda n: f"UNSERIALIZABLE[{n}]",
        lambda n: [f"UNSERIALIZABLE[np.float32({n}.0)]", "random"],
        lambda n: [n, n],
        lambda n: {"shape": [3, n]},
    ],
)
def test_sizes_inside_other_values(read, spelled):
    assert read(pytest_benchmark({"p": spelled(10)}, {"p": spelled(99)})) == {"f": {10: 1, 99: 2}}


def test_namesakes_are_not_averaged(read):
    apart = {"A": {1: 1, 2: 2}, "A #2": {1: 3, 2: 4}}
    assert read(google(("A/1", 1, 0), ("A/2", 2, 0), ("A/1", 3, 1), ("A/2", 4, 1))) == apart
    assert read(google(("A/1", 1, 0), ("A/2", 2, 1), ("A/1", 3, 2), ("A/2", 4, 3))) == apart
    runs = [(1, 1), (1, 3), (2, 2), (2, 4)]
    results = [{"command": "A", "times": [time], "parameters": {"n": n}} for n, time in runs]
    assert read({"results": results}) == apart
    tests = pytest_benchmark(*[{"n": n} for n in (1, 2, 1, 2)])
    assert list(read(tests).values()) == list(apart.values())


def test_a_benchmark_that_always_failed_does_not_pass(tmp_path):
    rows = [{"name": f"A/{n}", "error_occurred": True} for n in (1, 10, 100, 1000)]
    (tmp_path / "t").write_text(json.dumps({"benchmarks": rows}))
    with pytest.warns(UserWarning, match="failed"):
        (timings,) = load(tmp_path / "t").values()
    with pytest.raises(ValueError, match="arg0 = 1, 10, 100, 1000"):
        assert_at_most(timings, "n")


def test_google_benchmark(read):
    def row(name, time, unit="s", aggregate=None):
        extra = {"name": f"{name}_{aggregate}", "aggregate_name": aggregate} if aggregate else {}
        return {"name": name, "run_name": name, "real_time": time, "time_unit": unit} | extra

    rows = [
        row("A/8/real_time", 1000, "ms"),
        row("A/8/real_time", 3),
        row("A/8/real_time", 99, aggregate="stddev"),
        row("A/64/real_time", 4e6, "us"),
        {"name": "A_BigO", "run_name": "A", "aggregate_name": "BigO", "real_coefficient": 1},
        row("A/128/real_time", 0) | {"error_occurred": True},
        row("B<int>/len:8/repeats:3/threads:2", 7, aggregate="mean"),
        row("B<int>/len:8/repeats:3/threads:2", 5, aggregate="median"),
        row("B<int>/len:16/repeats:3/threads:2", 6, aggregate="mean"),
    ]
    with pytest.warns(UserWarning, match="A: runs failed.* arg0 = 128"):
        assert read({"benchmarks": rows}) == {"A": {8: 2, 64: 4}, "B<int>": {8: 5, 16: 6}}


def test_googles_run_settings_are_no_parameters(read):
    rows = google(("A/8/iterations:900", 1), ("A/64/iterations:50/repeats:3", 2), ("A/512", 3))
    assert read(rows) == {"A": {8: 1, 64: 2, 512: 3}}


def test_hyperfine_keeps_commands_apart(read):
    results = [
        {"command": f"python3 {script} {n}", "times": [n, n + 2], "parameters": {"N": str(n)}}
        for n in (2, 3, 4)
        for script in ("v2.py", "v3.py")
    ]
    times = {2: 3, 3: 4, 4: 5}
    assert read({"results": results}) == {"python3 v2.py {N}": times, "python3 v3.py {N}": times}


def test_pytest_benchmark_ignores_a_parameter_that_follows_the_size(read):
    benchmarks = [
        {"fullname": f"t.py::f[{n}]", "params": {"n": n, "square": n * n}, "stats": {"median": n}}
        for n in (1, 2, 3)
    ]
    with pytest.raises(ValueError, match=r"n \(3 values\), square \(3 values\).*--size"):
        read({"benchmarks": benchmarks})
    with pytest.raises(ValueError, match="those are: n, square"):
        read({"benchmarks": benchmarks}, size="m")
    assert read({"benchmarks": benchmarks}, size="n") == {"f": {1: 1, 2: 2, 3: 3}}


def test_the_quantum_simulator_doubles(reference):
    series = load(reference / "timings/pytest_benchmark_pyquest.json")
    assert len(series) == 5
    for growth in map(fit, series.values()):
        assert growth.law == "exponential"
        assert growth.base == pytest.approx(2, abs=0.12)


def test_the_travelling_salesman_is_not_polynomial(reference):
    (timings,) = load(reference / "timings/hyperfine_tsp_v3.json").values()
    assert fit(timings).law == "exponential"
    for law in ("n^3", "n^k"):
        with pytest.raises(AssertionError):
            assert_at_most(timings, law)


def test_real_exports_with_several_parameters(reference):
    semaphore = load(reference / "timings/pytest_benchmark_semaphore.json", size="tasks")
    assert len(semaphore) == 16
    assert len(semaphore["test_async_overhead[semaphore_factory=Fair]"].sizes) == 4
    with pytest.warns(UserWarning, match="left out FilterPoly"):
        lists = load(reference / "timings/gbench_offset_list.json", size="arg1")
    assert lists["Increment/bounded[arg0=5]"].average[0] == pytest.approx(782.138e-6)
    assert fit(lists["Copy"]).exponent == pytest.approx(1, abs=0.1)
    assert fit(lists["Filter/LessThan[arg0=5]"]).law == "1"
