import json
import os
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from fastfit.cli import main
from fastfit.cli.saving import Outputs
from fastfit.complexity import Timings, load

posix = pytest.mark.skipif(os.name != "posix", reason="times the system's own programs")
N = 10 ** np.arange(1, 6)
EARLIER = "n,instance,seconds\n7,0,1.5\n"
QUICK = ["measure", "--instances", "2", "--repeats", "1", "--save", "t.csv"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Timings(N, np.outer(1e-9 * N**2, [0.99, 1, 1.01])).save("square.csv")


@pytest.mark.parametrize(
    ("options", "status", "text"),
    [
        ([], 0, "n^2"),
        (["--at-most", "n^2"], 0, "passed"),
        (["--at-most", "n log n"], 1, "grows faster than n log n"),
        (["--at-most", "quick"], 2, "law must be"),
        (["--only", "cube"], 2, "matches none of: square"),
        (["--case", "worst"], 0, "worst"),
    ],
)
def test_growth(options, status, text, capsys):
    assert main(["growth", "square.csv", *options]) == status
    assert text in "".join(capsys.readouterr())


def test_a_failed_gate_still_reports_and_draws(capsys):
    assert main(["growth", "square.csv", "--at-most", "n", "--json", "--plot", "g.png"]) == 1
    report = json.loads(capsys.readouterr().out)["square"]
    assert (report["law"], report["passed"], report["sizes"]) == ("n^2", False, N.tolist())
    assert Path("g.png").read_bytes().startswith(b"\x89PNG")


def test_a_short_series_does_not_pass_a_gate(capsys):
    rows = [f"{n},{n},{name}" for name, sizes in [("long", N), ("short", N[:3])] for n in sizes]
    Path("two.csv").write_text("\n".join(["n,seconds,name", *rows]))
    assert main(["growth", "two.csv"]) == 0
    assert main(["growth", "two.csv", "--at-most", "n"]) == 2
    assert "two[name=short]: timings has 3" in capsys.readouterr().err
    assert main(["growth", "two.csv", "--at-most", "n", "--only", "long"]) == 0


def hyperfine(**last):
    runs = [{"times": [n**2] * 3, "exit_codes": [0] * 3} for n in N.tolist()] + [last]
    named = zip([*N, 10**6], runs, strict=True)
    return {"results": [{"command": f"a {n}", "parameters": {"n": f"{n}"}} | r for n, r in named]}


def google(*others):
    return {"benchmarks": [*({"name": f"A/{n}", "real_time": n**2} for n in N.tolist()), *others]}


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (hyperfine(times=[1, 1], exit_codes=[1, 1]), "n = 1000000"),
        (hyperfine(times=[1e12, 1], exit_codes=[0, None]), "n = 1000000"),
        (hyperfine(mean=1, exit_codes=[0, 139]), "n = 1000000"),
        (hyperfine(times=[], mean=1), "n = 1000000"),
        (google({"name": "A/1000000", "real_time": 0, "error_occurred": True}), "arg0 = 1000000"),
        (google({"name": "A/1000000", "real_time": 0, "skipped": True}), "arg0 = 1000000"),
        (google({"name": "B/8", "error_occurred": True}), "B: there are no times"),
        (google({"name": "B", "error_occurred": True}), "B: it failed"),
        (google({"name": "B/large", "real_time": 1}), "B/large: none of its parameters"),
        (Timings(N, N**2).to_csv() + "1e6,0,NA\n", "n = 1000000"),
        (Timings(N, N**2).to_csv() + ",0,1e15\n", "line 7"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "json",
)
def test_what_is_missing_is_named_and_decides(content, named, capsys):
    Path("t").write_text(content if isinstance(content, str) else json.dumps(content))
    for options, status in [([], 0), (["--at-most", "n"], 1), (["--at-most", "n^2"], 2)]:
        assert main(["growth", "t", *options]) == status
        out, err = capsys.readouterr()
        assert named in err
        assert "passed" not in out
    assert main(["growth", "t", "--at-most", "n^2", "--json"]) == 2
    assert not all(each["passed"] for each in json.loads(capsys.readouterr().out).values())


def test_benchmarks_can_be_set_aside(capsys):
    others = [{"name": name, "real_time": 1} for name in ("B/x", "C/1/2", "C/3/4", "Plain")]
    Path("t").write_text(json.dumps(google(*others)))
    gate = ["growth", "t", "--at-most", "n^2"]
    assert main([*gate, "--skip", "B", "--skip", "C"]) == 0
    assert "no parameters: Plain" in capsys.readouterr().err
    assert main([*gate, "--only", "A"]) == 0
    assert main([*gate, "--only", "B", "--only", "A"]) == 2
    assert main([*gate, "--only", "A", "--only", "absent"]) == 2
    assert main([*gate, "--only", "Plain"]) == 2


@posix
def test_only_a_finished_run_replaces_timings(capsys, monkeypatch):
    Path("t.csv").write_text(EARLIER)
    assert main([*QUICK, "--sizes", "1,2,3", "--force", "--", "test", "{n}", "=", "1"]) == 2
    assert "so far to t.unfinished-1.csv" in capsys.readouterr().err
    assert Path("t.unfinished-1.csv").read_text().endswith("\n2,,\n3,,\n")

    def full_disk(*arguments, **options):
        raise OSError("no space left")

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", full_disk)
    assert main([*QUICK, "--sizes", "1,2", "--plot", "t.png", "--", "true", "{n}"]) == 2
    assert load("t.unfinished-2.csv")["t.unfinished-2"].instances.tolist() == [2, 2]
    assert Path("t.csv").read_text() == EARLIER

    assert main([*QUICK, "--sizes", "1,2", "--", "true", "{n}"]) == 0
    assert load("t.csv")["t"].sizes.tolist() == [1, 2]


@pytest.mark.parametrize("command", ["growth square.csv", "bias-variance --sizes 3,5 --repeats 9"])
def test_a_photo_is_replaced_only_by_force(command):
    Path("photo.png").write_text("a photo")
    arguments = [*command.split(), "--plot", "photo.png"]
    assert main(arguments) == 2
    assert Path("photo.png").read_text() == "a photo"
    assert main([*arguments, "--force"]) == 0


@posix
def test_setup_feeds_the_program_and_no_shell_reads_the_words(capsys):
    script = 'echo "$(cat) / $0 $1 $2" >> log'
    command = ["--setup", "echo {n} {seed}", "--", "sh", "-c", script, "{n}", "{seed}", "$HOME;{}"]
    assert main([*QUICK, "--sizes", "1,2,4,1e1", "--json", "--plot", "t.svg", *command]) == 0
    runs = {tuple(line.split(" / ")) for line in Path("log").read_text().splitlines()}
    assert len(runs) == 4 * 2 + 1  # with the warm-up
    assert all(arguments == f"{fed} $HOME;{{}}" for fed, arguments in runs)
    assert json.loads(capsys.readouterr().out)["sizes"] == [1, 2, 4, 10]
    assert load("t.csv")["t"].instances.tolist() == [2] * 4


@posix
@pytest.mark.parametrize(
    ("trouble", "status", "text"),
    [
        ("echo out of cheese >&2; exit 3", 2, "exit status 3:\nout of cheese"),
        ("kill -KILL $$", 2, "signal 9"),
        ("sleep 30", 2, "timeout of 1 s"),
        ("sleep 0.2; kill -INT $PPID; sleep 30", 130, "so far"),
        ("sleep 0.2; kill -TERM $PPID; sleep 30", 130, "so far"),
    ],
)
def test_timings_so_far_are_saved(trouble, status, text, capsys):
    command = ["sh", "-c", f"if [ {{n}} = 3 ]; then {trouble}; fi"]
    assert main([*QUICK, "--sizes", "1,2,3", "--timeout", "1", "--", *command]) == status
    assert text in capsys.readouterr().err
    with pytest.warns(UserWarning, match="n = 3"):
        assert load("t.csv")["t"].sizes.tolist() == [1, 2]


@posix
def test_without_a_file_they_go_to_standard_output(capsys):
    assert main(["measure", "--sizes", "1,2", "--", "test", "{n}", "=", "1"]) == 2
    assert capsys.readouterr().out.startswith("n,instance,seconds\n1,0,")


@posix
def test_a_timeout_ends_the_whole_program():
    command = ["sh", "-c", "(sleep 0.5; touch {n}) & wait"]
    assert main([*QUICK, "--sizes", "1", "--timeout", "0.05", "--", *command]) == 2
    time.sleep(0.7)
    assert not Path("1").exists()


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["--sizes", "1,2", "--", "true"], "{n}"),
        (["--sizes", "1,000", "--", "true", "{n}"], "whole numbers"),
        (["--sizes", "1k", "--", "true", "{n}"], "whole numbers"),
        (["--sizes", "1", "--", "./absent {n}"], "a word of its own"),
        (["--sizes", "1", "--setup", "seq {n} | shuf", "--", "sort"], "without a shell"),
        (["--sizes", "1", "--timeout", "0", "--", "true", "{n}"], "--timeout"),
        (["--sizes", "1", "--", "head", "-{n}", "t.csv"], "also an input"),
    ],
)
def test_refusals_leave_an_earlier_file_alone(arguments, text, capsys):
    Path("t.csv").write_text(EARLIER)
    assert main([*QUICK, *arguments]) == 2
    assert text in capsys.readouterr().err
    assert Path("t.csv").read_text() == EARLIER


def test_no_gate_passes_rows_whose_status_is_a_failure(capsys):
    for name, last in (("base.csv", "ok"), ("new.csv", "timeout")):
        rows = "".join(f"{n},{n},{last if n == N[-1] else 'ok'}\n" for n in N)
        Path(name).write_text("n,seconds,status\n" + rows)
    assert main(["growth", "base.csv", "--at-most", "n"]) == 0
    assert main(["growth", "new.csv", "--at-most", "n"]) == 2
    assert main(["compare", "base.csv", "new.csv", "--fail-above", "5%"]) == 2
    assert f"failed or are missing in NEW at n = {N[-1]}" in capsys.readouterr().err


def test_timings_of_memory_may_be_saved_again():
    Timings(N, N, metric="memory").save("t.csv")
    Outputs(save=Path("t.csv")).check()


def test_several_files_and_another_column(capsys):
    Path("line.csv").write_text(Timings(N, N).to_csv())
    assert main(["growth", "square.csv", "line.csv", "--at-most", "n", "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert {name: each["law"] for name, each in report.items()} == {"square": "n^2", "line": "n"}
    Path("t.csv").write_text("n,seconds,cpu\n" + "".join(f"{n},{n},{n**3}\n" for n in N))
    assert main(["growth", "t.csv", "--time", "cpu", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["t"]["law"] == "n^3"


@posix
def test_the_memory_of_a_program_is_its_own(capsys):
    program = [sys.executable, "-I", "-S", "-c", "b'$x' * ({n} // 2)"]
    sizes = "100000,2000000,20000000,80000000"
    assert main([*QUICK, "--metric", "memory", "--sizes", sizes, "--", *program]) == 0
    assert "worst (B)" in capsys.readouterr().out
    peaks = load("t.csv")["t"]
    assert peaks.metric == "memory"
    assert peaks.worst[0] < 20e6  # far less than this process holds
    np.testing.assert_allclose(peaks.average - peaks.average[0], peaks.sizes, atol=2e6)


@posix
@pytest.mark.parametrize(
    ("command", "text"),
    [
        (["sh", "-c", "echo no >&2; exit {n}"], "exit status 3:\nno"),
        (["./absent", "{n}"], "absent"),
    ],
)
def test_a_failure_is_no_peak(command, text, capsys):
    assert main([*QUICK, "--metric", "memory", "--sizes", "3", "--", *command]) == 2
    assert text in capsys.readouterr().err
