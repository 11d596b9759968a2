import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastfit.cli.reading import columnar, delimited

pd = pytest.importorskip("pandas")
formulas = pytest.importorskip("statsmodels.formula.api")

MODEL = ("--x", "a,b", "--y", "y")
ERRORS = {
    "classical": (),
    "HC1": (),
    "HC3": (),
    "HAC": ("--lags", 3),
    "cluster": ("--cluster", "firm"),
}


@pytest.fixture
def rows(cli):
    """Also as rows.csv, and as the folder rows/, in twelve parts."""
    rng, n = np.random.default_rng(0), 600
    rows = pd.DataFrame(rng.normal(size=(n, 2)), columns=["a", "b"]).assign(
        w=rng.uniform(1, 3, n), firm=rng.integers(20, size=n), day=np.arange(n) // 50
    )
    rows = rows.assign(shop=rng.choice(["=x", "y"], n), size=rng.integers(9, 11, n))
    rows["y"] = (rows.a + rows.b * rng.normal(size=n).cumsum()).mask(rng.random(n) < 0.05)
    rows.to_csv("rows.csv", index=False)
    rows.to_parquet("rows", partition_cols=["day"], index=False)
    return rows.dropna()


def reference(rows, cov_type="classical", formula="y ~ a + b", weighted=False):
    model = formulas.wls(formula, rows, weights=rows.w if weighted else 1)
    options = {"HAC": {"maxlags": 3}, "cluster": {"groups": rows.firm}}.get(cov_type)
    return model.fit(
        cov_type=cov_type.replace("classical", "nonrobust"), cov_kwds=options, use_t=True
    )


@pytest.mark.parametrize("cov_type", ERRORS)
@pytest.mark.parametrize("source", ["rows.csv", "rows"])
def test_one_fit_equals_statsmodels(cli, rows, source, cov_type, monkeypatch, each_backend):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 1 << 10)
    found = cli.json("ols", source, *MODEL, "--cov-type", cov_type, *ERRORS[cov_type])
    right = reference(rows, cov_type)
    assert_allclose([found["intercept"], *found["coef"]], right.params, rtol=1e-9)
    assert_allclose([found["intercept_stderr"], *found["stderr"]], right.bse, rtol=1e-9)
    assert_allclose(found["pvalue"], right.pvalues[1:], rtol=1e-8)
    assert (found["cov_type"], found["rows_skipped"]) == (cov_type, 600 - len(rows))


@pytest.mark.parametrize("cov_type", ERRORS)
def test_weighted_fits_by_two_keys(cli, rows, cov_type):
    options = ("--by", "shop,size", "--weights", "w", "--cov-type", cov_type, *ERRORS[cov_type])
    text = cli.text("ols", "rows", *MODEL, *options, "--output", "fits.parquet")
    assert text.splitlines()[3].split()[:3] == ["=x", "9", "intercept"]
    fits, groups = pd.read_parquet("fits.parquet"), rows.groupby(["shop", "size"])
    assert fits[["shop", "size"]].values.tolist()[::3] == [list(key) for key, _ in groups]
    right = [reference(part, cov_type, weighted=True) for _, part in groups]
    assert_allclose(fits.coef, np.ravel([one.params for one in right]), rtol=1e-9)
    assert_allclose(fits.stderr, np.ravel([one.bse for one in right]), rtol=1e-9)


def test_through_the_origin_and_printed(cli, rows):
    text = cli.text("ols", "rows.csv", *MODEL, "--no-intercept")
    right = reference(rows, formula="y ~ a + b - 1")
    assert f"{right.params['b']:.6g}" in text
    assert "intercept" not in text


def test_spellings_are_joined_in_both_passes(cli, rows):
    rows[:300].to_csv("whole.csv", index=False)
    rows[300:].astype({"firm": float, "size": float}).to_csv("float.csv", index=False)
    options = (*MODEL, "--by", "size", "--cov-type", "cluster", "--cluster", "firm")
    found, right = (cli.json("ols", *f, *options) for f in (["whole.csv", "float.csv"], ["rows"]))
    assert found["groups"] == right["groups"]
    assert_allclose(found["stderr"], right["stderr"], rtol=1e-10)


def test_a_pipe_is_read_twice(rows):
    command = [sys.executable, "-m", "fastfit", "ols", "-", *MODEL, "--cov-type", "HC1"]
    output = subprocess.check_output(command, input=Path("rows.csv").read_text(), text=True)
    assert f"{reference(rows, 'HC1').bse['a']:.6g}" in output


def test_states_merge_and_must_agree(cli, rows):
    once = cli.json("ols", "rows", *MODEL, "--by", "shop", "--save-state", "a.npz")
    assert cli.text("ols", "a.npz", *MODEL).splitlines()[1].startswith("shop")
    twice = cli.json("ols", "a.npz", "rows.csv", "--x", "B,A", "--y", "Y", "--by", "SHOP")
    assert twice["columns"] == ["b", "a"]
    assert_allclose(twice["coef"], np.fliplr(once["coef"]))
    assert twice["n"] == [2 * n for n in once["n"]]
    for message, arguments in {
        "made with --by 'shop'": ("rows", *MODEL, "--by", "size"),
        "--by must be given": ("rows", *MODEL),
        "saved states hold": ("--x", "a", "--y", "y"),
        "which states lack; give the tables": (*MODEL, "--cov-type", "HC1"),
        "--weights applies only to rows": (*MODEL, "--weights", "w"),
    }.items():
        assert message in cli.error("ols", "a.npz", *arguments)


def test_names_stay_text(cli, save):
    save("a.csv", **{"=a": [1, 2, 4, 3], "\x1b[2Jb": [0, 1, 1, 5], "y": [1, 3, 2, 5]})
    for _ in range(2):
        text = cli.text("ols", "a.csv", "--x", "=a,\x1b[2Jb", "--y", "y", "--output", "fits.csv")
    assert "\x1b" not in text
    assert Path("fits.csv").read_text().splitlines()[2].startswith('"\'=a",')


@pytest.mark.parametrize("cov_type", ["HC1", "HAC"])
def test_memory_does_not_grow_with_the_rows(cli, save, cov_type, monkeypatch):
    monkeypatch.setattr(columnar, "_REPORT_ROWS", 0)
    a, b, y = np.random.default_rng(0).normal(size=(3, 20_000))
    save("a.parquet", a=a, b=b, y=y)
    peaks = []
    for copies in (1, 3, 30):
        tracemalloc.start()
        cli.text("ols", *["a.parquet"] * copies, *MODEL, "--cov-type", cov_type)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 2**20


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--x", "a,y", "--y", "y"), "also among --x"),
        (("--x", "a,shop", "--y", "y"), "column 'shop', data row 1"),
        ((*MODEL, "--lags", 2), "--lags applies only"),
        ((*MODEL, "--cluster", "firm"), "go together"),
        ((*MODEL, "--cov-type", "cluster"), "go together"),
        ((*MODEL, "--output", "rows.csv"), "also an input"),
        ((*MODEL, "--weights", "a"), "is negative"),
    ],
)
def test_mistakes(cli, rows, arguments, message):
    assert message in cli.error("ols", "rows.csv", *arguments)


def test_a_column_of_categories_gets_advice(cli, save):
    save("a.csv", x=[0, 1, 2], g=list("aba"), y=[1, 2, 4])
    assert "columns of 0 and 1" in cli.error("ols", "a.csv", "--x", "x,g", "--y", "y")
