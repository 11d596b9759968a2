from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import stats

import fastfit as ff

Y = [1, 3, 2, 5, 4]
XY = ("--x", "x", "--y", "y")


def write(name, **columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    Path(name).write_text("".join(",".join(map(str, row)) + "\n" for row in rows), "utf-8")
    return name


def test_cars_as_r_fits_them(cli, reference, each_backend):
    fit = cli.json("fit", reference / "classic" / "cars.csv", "--x", "speed", "--y", "dist")
    assert (fit["slope"], fit["intercept"]) == pytest.approx((3.9324, -17.5791), abs=5e-5)


def test_many_batches_of_several_formats_equal_scipy(cli, each_backend):
    x, noise = np.random.default_rng(0).normal(size=(2, 700_000))
    y = 2 * x + noise
    x[::1000] = np.nan
    write("a.csv", x=x[:100_000].tolist(), y=y[:100_000].tolist())
    parquet.write_table(pa.table({"y": y[100_000:], "x": x[100_000:]}), "b.parquet")
    fit = cli.json("fit", "a.csv", "b.parquet", *XY)
    expected = stats.linregress(x[~np.isnan(x)], y[~np.isnan(x)])
    for name in ("slope", "intercept", "rvalue", "stderr", "intercept_stderr"):
        assert fit[name] == pytest.approx(getattr(expected, name), rel=1e-10)
    assert (fit["n"], fit["rows_read"], fit["rows_skipped"]) == (699_300, 700_000, 700)


def test_growth_laws_and_weights(cli):
    x = np.arange(1, 6)
    write("a.csv", x=x, e=3 * 2.0 ** (x / 2), p=3 * x**2, y=Y, w=[1, 2, 0, 4, 5])
    fit = cli.json("fit", "a.csv", "--x", "x", "--y", "e", "--model", "exponential")
    assert (fit["a"], fit["b"]) == pytest.approx((3, 0.5))
    fit = cli.json("fit", "a.csv", "--x", "x", "--y", "p", "--model", "power")
    assert (fit["a"], fit["k"]) == pytest.approx((3, 2))
    fit = cli.json("fit", "a.csv", *XY, "--weights", "w")
    assert fit["slope"] == pytest.approx(np.polyfit(x, Y, 1, w=np.sqrt([1, 2, 0, 4, 5]))[0])
    assert (fit["n"], fit["rows_omitted"]) == (4, 1)


def test_values_without_a_logarithm(cli):
    command = ("fit", write("a.csv", x=[1, 2, 3, 4], y=[1, 4, 0, 16]), *XY, "--model", "power")
    assert "a.csv: column 'y', data row 3: '0.0' has no logarithm" in cli.error(*command)
    fit = cli.json(*command, "--nonpositive", "omit")
    assert (fit["k"], fit["rows_omitted"]) == pytest.approx((2, 1))


@pytest.mark.parametrize("kind", ["integers", "dates"])
@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_nanoseconds_reach_the_core_exactly(cli, each_backend, kind, name):
    x = 1_700_000_000_000_000_000 + 100 * np.arange(5)
    x = x.astype("datetime64[ns]") if kind == "dates" else x
    write("a.csv", x=x, y=Y)
    parquet.write_table(pa.table({"x": x, "y": Y}), "a.parquet")
    fit = cli.json("fit", name, *XY, *["--time-unit", "ns"] * (kind == "dates"))
    assert (fit["slope"], fit["rvalue"]) == pytest.approx((1 / 125, 0.8), rel=1e-12)


def test_a_saved_state_does_not_decide_how_new_rows_are_read(cli):
    cli.text(
        "fit", write("a.csv", x=[1, 2], y=[1, 4]), *XY, "--model", "power", "--save-state", "s"
    )
    fit = cli.json("fit", "s", write("b.csv", x=[3, 4], y=[9, 0]), *XY, "--nonpositive", "omit")
    assert (fit["k"], fit["n"], fit["rows_omitted"]) == pytest.approx((2, 3, 1))


def test_dates_and_numbers_do_not_mix(cli):
    write("a.csv", x=["2024-01-01", "2024-01-03"], y=[1, 2])
    fit = cli.json("fit", "a.csv", *XY, "--time-unit", "D")
    assert (fit["slope"], fit["time_unit"]) == (pytest.approx(0.5), "D")
    message = cli.error("fit", "a.csv", write("b.csv", x=[45296], y=[3]), *XY)
    assert "b.csv: column 'x' holds numbers here, but dates before" in message


def test_groups_join_across_files_and_undefined_values_are_null(cli, each_backend):
    write("a.csv", x=[0, 1, 5], y=[0, 2, 5], g=[7, 7, "007"])
    parquet.write_table(pa.table({"x": [2, 3], "y": [4, 0], "g": [7, None]}), "b.parquet")
    fit = cli.json("fit", "a.csv", "b.parquet", *XY, "--by", "g")
    assert (fit["groups"], fit["slope"], fit["n"]) == (
        ["007", "7"],
        [None, pytest.approx(2)],
        [1, 3],
    )
    assert fit["rows_skipped"] == 1


def test_daily_states_merge_into_the_whole(cli, each_backend):
    days = [write(f"{k}.csv", x=np.arange(5) + 1 + k, y=Y, g=["a"] * 3 + [k] * 2) for k in range(3)]
    options = (*XY, "--by", "g", "--model", "power")
    for day in days[:2]:
        cli.text("fit", day, *options, "--save-state", f"{day}.npz")
    cli.text("fit", "0.csv.npz", "1.csv.npz", "--save-state", "both")
    merged = cli.json("fit", "both", days[2], *options[:-2])
    whole = cli.json("fit", *days, *options)
    assert (merged["model"], merged["groups"]) == ("power", whole["groups"])
    assert merged["k"] == pytest.approx(whole["k"], rel=1e-12)
    assert "holds the model power" in cli.error("fit", "both", "--model", "linear")
    assert "--by" in cli.error("fit", "both", days[2], *XY)
    assert "for fastfit fit" in cli.error("pca", "both")


def test_states_of_other_columns_do_not_merge(cli):
    write("a.csv", x=range(5), y=Y, z=Y[::-1])
    write("dated.csv", x=["2024-01-01", "2024-01-02"], y=[1, 2])
    cli.text("fit", "a.csv", *XY, "--save-state", "xy")
    cli.text("fit", "a.csv", "--x", "X", "--y", " Y", "--save-state", "respelled")
    cli.text("fit", "a.csv", "--x", "x", "--y", "z", "--save-state", "xz")
    cli.text("fit", "dated.csv", *XY, "--save-state", "dated")
    assert ff.load("xz").columns == {"x": "x", "y": "z", "x_holds": "numbers"}
    assert cli.json("fit", "xy", "respelled", "a.csv", *XY)["n"] == 15
    assert cli.text("fit", "xz").startswith("z = intercept + slope * x")
    assert cli.json("fit", "dated")["time_unit"] == "s"
    for other in ("xz", "dated"):
        assert f"{other} does not go with the states before it" in cli.error("fit", "xy", other)
    assert "made with --y 'z'" in cli.error("fit", "xz", "a.csv", *XY)
    assert "made with --y 'z'" in cli.error("fit", "xz", *XY)
    assert "made without --weights" in cli.error("fit", "xy", "a.csv", *XY, "--weights", "z")
    assert "holds dates here, but numbers before" in cli.error("fit", "xy", "dated.csv", *XY)


def test_tables_show_text_as_text(cli):
    labels = ["[bold]a[/]", "\x1b[31mred", "x" * 200]
    write("a.csv", x=[0, 1] * 3, y=[0, 1.5] * 3, g=np.repeat(labels, 2))
    text = cli.text("fit", "a.csv", *XY, "--by", "g")
    assert "\x1b" not in text
    assert all(label in text for label in ("[bold]a[/]", "\\x1b[31mred", "x" * 200, " 1.5 "))
    assert "6 rows read, 0 skipped" in text


@pytest.mark.parametrize("option", ["--plot", "--save-state"])
def test_outputs_never_replace_an_input(cli, option):
    before = Path(write("a.svg", x=range(5), y=Y)).read_bytes()
    Path("link.svg").symlink_to("a.svg")
    Path("twin.svg").hardlink_to("a.svg")
    for name in ("a.svg", "./a.svg", "link.svg", "twin.svg"):
        assert "is also an input" in cli.error("fit", "a.svg", *XY, option, name)
    assert Path("a.svg").read_bytes() == before


def test_a_forgotten_name_costs_no_data(cli):
    files = [write(f"{k}.csv", x=range(5), y=Y, g=list("aabbb")) for k in range(2)]
    before = Path(files[0]).read_bytes()
    for command in (
        ("fit", *XY, "--save-state"),
        ("pca", "--output"),
        ("lda", "--label", "g", "--output"),
        ("lda", "--label", "g", "--save-state"),
    ):
        assert "--force" in cli.error(*command, *files)
        assert Path(files[0]).read_bytes() == before
    cli.text("fit", *XY, "--force", "--save-state", *files)
    assert ff.load(files[0]).n == 5


@pytest.mark.parametrize(
    "command",
    [("fit", *XY), ("pca", "--output", "s.csv"), ("lda", "--label", "g", "--output", "s.csv")],
)
def test_only_a_finished_run_replaces_its_files(cli, monkeypatch, command):
    def run(y):
        write("a.csv", x=range(5), y=y, g=list("aabbb"))
        return (*command, "a.csv", "--plot", "a.svg", "--save-state", "a.npz")

    def outputs():
        return {path.name: path.read_bytes() for path in Path().iterdir() if path.name != "a.csv"}

    def full_disk(*arguments, **options):
        raise OSError("no space left")

    cli.text(*run(Y))
    before = outputs()
    cli.error(*run([*Y[:4], "?"]))
    for writer in ("matplotlib.figure.Figure.savefig", "numpy.savez"):
        with monkeypatch.context() as patch:
            patch.setattr(writer, full_disk)
            assert "no space left" in cli.error(*run([2, 1, 7, 3, 9]))
    assert outputs() == before
    cli.text(*run([2, 1, 7, 3, 9]))
    assert all(content != before[name] for name, content in outputs().items())


def test_plot(cli):
    write("a.csv", **{"$x_{$": range(5), "y": Y, "g": ["_a"] * 3 + ["$\\b$"] * 2})
    cli.text("fit", "a.csv", "--x", "$x_{$", "--y", "y", "--by", "g", "--plot", "fit.svg")
    picture = Path("fit.svg").read_text()
    assert all(f"<!-- {text} -->" in picture for text in ("$x_{$", "_a", "$\\b$"))


def test_a_plot_of_many_rows_says_that_it_is_a_sample(cli):
    parquet.write_table(pa.table({"x": np.arange(10**6), "y": np.ones(10**6)}), "a.parquet")
    assert cli.json("fit", "a.parquet", *XY, "--plot", "fit.svg")["n"] == 10**6
    assert "a random sample of 2" in Path("fit.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("none.csv", *XY), "none.csv: there is no such file"),
        ((".", *XY), "is not Parquet"),
        (("a.csv",), "--x and --y"),
        (("a.csv", *XY, "--model", "cubic"), "cubic"),
        (("a.csv", *XY, "--time-unit", "week"), "week"),
        (("a.csv", *XY, "--encoding", "hex"), "--encoding"),
        (("a.csv", *XY, "--separator", "ab"), "--separator"),
        (("a.csv", *XY, "--decimal", ";"), "--decimal"),
        (("a.csv", *XY, "--date-format", "%d%d"), "--date-format"),
        (("a.csv", *XY, "--weights", "w"), "column 'w', data row 2: '-1.0' is negative"),
        (("a.csv", *XY, "--by", "gap"), "each of the 2 rows has an empty or NA cell"),
        (("a.csv", *XY, "--plot", "a.pgf"), ".png"),
        (("a.csv", *XY, "--plot", "no/a.png"), "does not exist"),
        (("a.csv", *XY, "--plot", "a.png", "--save-state", "a.png"), "another output"),
        (("bad.npz",), "bad.npz is not a saved fastfit state"),
        (("batch.npz",), "batch of shape (2,)"),
        (("-", "-", *XY), "only once"),
    ],
)
def test_mistakes_get_a_message(cli, arguments, message):
    write("a.csv", x=[1, 2], y=[1, 2], w=[1, -1], gap=["", ""])
    ff.Moments().update([1, 2], np.eye(2)).save("batch.npz")
    Path("bad.npz").write_text("cut short")
    assert message in cli.error("fit", *arguments)


def test_least_squares_on_y_with_an_offset(cli):
    x = np.tile(np.arange(8), 2)
    y, labels = np.repeat([3, -5], 8) * 2.0**-x - 1, ["1", "1.0"] * 4 + ["2"] * 8
    write("a.csv", x=x, y=y, g=labels, w=1 * (x != 3), up=y + 1)
    law = ("fit", "a.csv", "--x", "x", "--by", "g", "--model", "exponential")
    fit = cli.json(*law, "--y", "y", "--offset", "--weights", "w", "--plot", "a.png")
    assert fit["a"] + fit["b"] + fit["c"] == pytest.approx([3, -5, -1, -1, -1, -1])
    assert (fit["groups"], fit["converged"], fit["rows_omitted"]) == (["1", "2"], [True] * 2, 2)
    assert Path("a.png").stat().st_size
    assert cli.json(*law, "--y", "up", "--method", "nls")["a"] == pytest.approx([3, -5])
    assert "y = a * 2^(b * x) + c" in cli.text(*law, "--y", "y", "--method", "nls", "--offset")
    assert "have no state" in cli.error(*law, "--y", "y", "--offset", "--save-state", "a.npz")
    assert "--model exponential" in cli.error("fit", "a.csv", *XY, "--offset")
